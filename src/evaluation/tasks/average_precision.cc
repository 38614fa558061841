#include "evaluation/tasks/average_precision.h"

#include <algorithm>

namespace octavo {

void PrecisionMeter::Add(const Detections& found, Detections truths) {
  constexpr int kMostOfAClass = 100;
  std::ranges::stable_sort(truths, {}, &Detection::is_crowd);
  for (const Detection& truth : truths) classes_[truth.label].truths += !truth.is_crowd;
  std::vector<std::bitset<kThresholds>> is_taken(truths.size());
  std::map<int64_t, int> counts;
  for (const Detection& box : found) {
    if (++counts[box.label] > kMostOfAClass) continue;
    Verdict& verdict = classes_[box.label].verdicts.emplace_back(Verdict{box.score});
    for (int t = 0; t < kThresholds; ++t) {
      // Rounded as pycocotools has it, since boxes of whole pixels meet a threshold exactly.
      double least = 0.5 + t * ((0.95 - 0.5) / (kThresholds - 1));
      std::optional<size_t> match;
      for (size_t i = 0; i < truths.size(); ++i) {
        const Detection& truth = truths[i];
        if (truth.label != box.label || (is_taken[i][t] && !truth.is_crowd)) continue;
        if (truth.is_crowd && match && !truths[*match].is_crowd) break;
        if (const double overlap = OverlapOf(box, truth); overlap >= least) {
          least = overlap;
          match = i;
        }
      }
      if (!match) continue;
      is_taken[*match][t] = true;
      (truths[*match].is_crowd ? verdict.is_in_crowd : verdict.is_right)[t] = true;
    }
  }
}

double PrecisionMeter::AveragePrecision(const Class& sorted, int threshold) {
  std::vector<double> recalls;
  std::vector<double> precisions;
  double right = 0;
  double all = 0;
  for (const Verdict& verdict : sorted.verdicts) {
    if (verdict.is_in_crowd[threshold]) continue;
    right += verdict.is_right[threshold] ? 1 : 0;
    recalls.push_back(right / static_cast<double>(sorted.truths));
    precisions.push_back(right / ++all);
  }
  for (size_t i = precisions.size(); i-- > 1;) {
    precisions[i - 1] = std::max(precisions[i - 1], precisions[i]);
  }
  constexpr int kRecalls = 101;
  double sum = 0;
  for (int i = 0; i < kRecalls; ++i) {
    const size_t reached = std::ranges::lower_bound(recalls, i * 0.01) - recalls.begin();
    if (reached < precisions.size()) sum += precisions[reached];
  }
  return sum / kRecalls;
}

std::optional<double> PrecisionMeter::Result(int thresholds) const {
  double sum = 0;
  int count = 0;
  for (const auto& entry : classes_) {
    if (entry.second.truths == 0) continue;
    Class sorted = entry.second;
    std::ranges::stable_sort(sorted.verdicts, std::greater(), &Verdict::score);
    for (int t = 0; t < thresholds; ++t, ++count) sum += AveragePrecision(sorted, t);
  }
  return count > 0 ? std::optional(sum / count) : std::nullopt;
}

}  // namespace octavo
