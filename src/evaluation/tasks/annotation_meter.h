#pragma once

#include <array>

#include "evaluation/tasks/annotations.h"
#include "evaluation/tasks/task.h"
#include "octavo/image_set.h"

namespace octavo {

/// Scores a model's results against annotations, in the pixels of the image files.
class AnnotationMeter {
 public:
  AnnotationMeter(const Annotations& annotations, Preprocess preprocess)
      : annotations_(annotations), preprocess_(std::move(preprocess)) {}

  void Add(const Sample& sample, const TaskResult& result, const TaskDecoder& decoder);
  /// Throws if there was nothing to score.
  AnnotationScore Result() const;

 private:
  void AddBoxes(const Sample& sample, Detections boxes);
  void AddMask(const Sample& sample, const ClassMask& mask, int64_t classes);

  const Annotations& annotations_;
  Preprocess preprocess_;
  /// One for each way in which models number their classes. No file says which it is.
  std::array<PrecisionMeter, 3> precisions_;
  IouMeter iou_;
  bool has_task_ = false;
};

}  // namespace octavo
