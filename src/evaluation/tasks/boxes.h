#pragma once

#include <span>
#include <vector>

#include "octavo/evaluate.h"

namespace octavo {

/// The score from which a user would keep a box.
inline constexpr float kConfidentScore = 0.25F;

struct Detection {
  float left = 0;
  float top = 0;
  float right = 0;
  float bottom = 0;
  int64_t label = 0;
  float score = 1;
  /// An annotation of many objects, inside which a box is neither right nor wrong.
  bool is_crowd = false;
};
/// By falling score.
using Detections = std::vector<Detection>;

/// Intersection over union, or over the box's own area if the truth is a crowd.
double OverlapOf(const Detection& box, const Detection& truth);

/// Drops each box that overlaps a better one of its class by more than `most`.
Detections WithoutOverlaps(const Detections& boxes, double most);

Detections ConfidentOnes(Detections boxes);

/// Of confident boxes.
BoxCounts CountMatches(const Detections& actual, const Detections& expected);

}  // namespace octavo
