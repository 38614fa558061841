#pragma once

#include <optional>
#include <span>
#include <vector>

#include "calibration/samples.h"
#include "evaluation/tasks/average_precision.h"
#include "evaluation/tasks/box_layout.h"
#include "evaluation/tasks/masks.h"

namespace octavo {

/// The first input of a sample that is an image.
struct InputImage {
  /// One image of its batch.
  Tensor pixels;
  Size size;
  int64_t channels = 3;
  bool channels_last = false;
  int64_t batch = 1;
};
std::optional<InputImage> ImageOf(const Sample& sample);

/// What a user keeps of one sample's outputs. At most one is set.
struct TaskResult {
  std::optional<Detections> boxes;
  std::optional<ClassMask> mask;
  std::optional<std::vector<int64_t>> symbols;
};

/// Tells from a model's float32 outputs whether it detects, segments or recognizes, and reads them.
class TaskDecoder {
 public:
  /// Goes by the first sample whose outputs are not blank.
  void Learn(const Sample& sample, std::span<const Tensor> outputs);
  TaskResult Decode(const Sample& sample, std::span<const Tensor> outputs) const;

  /// Whether more samples would change nothing.
  bool is_settled() const { return is_settled_; }
  const std::optional<MaskLayout>& mask_layout() const { return mask_; }

 private:
  bool is_settled_ = false;
  size_t num_outputs_ = 0;
  std::optional<BoxLayout> boxes_;
  std::optional<MaskLayout> mask_;
  std::optional<int64_t> blank_;
};

/// Scores a model's results with a reference's as the truth.
class TaskMeter {
 public:
  void Add(const TaskResult& actual, const TaskResult& expected);
  /// Sets the figures that suit the task.
  void AddTo(Fidelity& fidelity) const;

 private:
  std::optional<BoxCounts> counts_;
  PrecisionMeter precision_;
  IouMeter iou_;
  std::optional<int64_t> edits_;
  int64_t symbols_ = 0;
};

}  // namespace octavo
