#pragma once

#include <bitset>
#include <map>
#include <optional>

#include "evaluation/tasks/boxes.h"

namespace octavo {

/// COCO's mean average precision, over all areas and with 100 boxes of a class in an image.
class PrecisionMeter {
 public:
  /// The IoUs from 0.5 to 0.95.
  static constexpr int kThresholds = 10;

  void Add(const Detections& found, Detections truths);
  /// Over the first `thresholds`. nullopt if there was nothing to find.
  std::optional<double> Result(int thresholds = kThresholds) const;

 private:
  struct Verdict {
    float score = 0;
    std::bitset<kThresholds> is_right;
    std::bitset<kThresholds> is_in_crowd;
  };
  struct Class {
    int64_t truths = 0;
    std::vector<Verdict> verdicts;
  };

  /// `verdicts` are by falling score.
  static double AveragePrecision(const Class& sorted, int threshold);

  std::map<int64_t, Class> classes_;
};

}  // namespace octavo
