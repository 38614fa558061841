#include "evaluation/tasks/boxes.h"

#include <algorithm>

namespace octavo {

double OverlapOf(const Detection& box, const Detection& truth) {
  const double width = double{std::min(box.right, truth.right)} - std::max(box.left, truth.left);
  const double height = double{std::min(box.bottom, truth.bottom)} - std::max(box.top, truth.top);
  if (width <= 0 || height <= 0) return 0;
  const auto area = [](const Detection& b) {
    return (double{b.right} - b.left) * (double{b.bottom} - b.top);
  };
  return width * height / (area(box) + (truth.is_crowd ? 0 : area(truth) - width * height));
}

Detections WithoutOverlaps(const Detections& boxes, double most) {
  Detections kept;
  for (const Detection& box : boxes) {
    const auto hides = [&](const Detection& better) {
      return better.label == box.label && OverlapOf(box, better) > most;
    };
    if (std::ranges::none_of(kept, hides)) kept.push_back(box);
  }
  return kept;
}

Detections ConfidentOnes(Detections boxes) {
  std::erase_if(boxes, [](const Detection& box) { return box.score < kConfidentScore; });
  return boxes;
}

BoxCounts CountMatches(const Detections& actual, const Detections& expected) {
  BoxCounts counts;
  Detections unmatched = ConfidentOnes(expected);
  for (const Detection& box : ConfidentOnes(actual)) {
    const auto overlap = [&](const Detection& truth) {
      return truth.label == box.label ? OverlapOf(box, truth) : 0;
    };
    const auto best = std::ranges::max_element(unmatched, {}, overlap);
    if (best == unmatched.end() || overlap(*best) < 0.5) {
      ++counts.invented;
      continue;
    }
    ++counts.kept;
    unmatched.erase(best);
  }
  counts.lost = std::ssize(unmatched);
  return counts;
}

}  // namespace octavo
