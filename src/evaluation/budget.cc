#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "core/check.h"
#include "evaluation/scoring.h"
#include "octavo/evaluate.h"

namespace octavo {
namespace {

/// So that a drop of exactly one sample in a hundred meets a limit of 0.01.
constexpr double kRoundingSlack = 1e-9;

/// A limit on what a user keeps.
struct TaskLimit {
  const char* name;
  std::optional<double> Budget::* limit;
  const char* figure;
  std::optional<double> Fidelity::* score;
  const char* needs;
};

constexpr std::array<TaskLimit, 3> kTaskLimits = {
    {{"min_map", &Budget::min_map, "mAP", &Fidelity::map,
      "a detector that finds boxes in the data"},
     {"min_iou", &Budget::min_iou, "mask IoU", &Fidelity::mask_iou, "a segmenter"},
     {"max_edit_distance", &Budget::max_edit_distance, "edit distance", &Fidelity::edit_distance,
      "a recognizer"}}};

void CheckTaskLimits(const std::optional<Fidelity>& fidelity, const Budget& budget,
                     std::vector<std::string>& misses) {
  for (const TaskLimit& task : kTaskLimits) {
    const std::optional<double> limit = budget.*task.limit;
    if (!limit) continue;
    OCTAVO_REQUIRE(*limit >= 0 && *limit <= 1, task.name, " is a share from 0 to 1, not ", *limit);
    OCTAVO_REQUIRE(fidelity, task.name, " needs a reference model");
    const std::optional<double> score = (*fidelity).*task.score;
    OCTAVO_REQUIRE(score, task.name, " needs ", task.needs, "; use min_sqnr");
    const double margin =
        task.limit == &Budget::max_edit_distance ? *limit - *score : *score - *limit;
    if (margin >= -kRoundingSlack) continue;
    misses.push_back(Cat("the ", task.figure, " is ", FormatFixed(*score, 4), ", and ", task.name,
                         " is ", *limit));
  }
}

/// What falls, and by how much.
std::pair<const char*, double> AccuracyDrop(const Evaluation& evaluation) {
  if (const auto& [own, reference] = std::tie(evaluation.annotated, evaluation.reference_annotated);
      own && reference) {
    if (own->map) return {"mAP", reference->map.value_or(0) - *own->map};
    return {"mIoU", reference->miou.value_or(0) - own->miou.value_or(0)};
  }
  OCTAVO_REQUIRE(evaluation.accuracy && evaluation.reference_accuracy,
                 "max_accuracy_drop needs labels that name the model's classes, or a metric");
  return {"top-1 accuracy", evaluation.reference_accuracy->top1 - evaluation.accuracy->top1};
}

}  // namespace

std::vector<std::string> MissedLimits(const Evaluation& evaluation, const Budget& budget) {
  std::vector<std::string> misses;
  const std::optional<Fidelity>& fidelity = evaluation.fidelity;
  if (const std::optional<double> limit = budget.min_sqnr) {
    OCTAVO_REQUIRE(std::isfinite(*limit), "min_sqnr must be a number of decibels, not ", *limit);
    OCTAVO_REQUIRE(fidelity, "min_sqnr needs a reference model");
    for (const OutputScore& output : fidelity->outputs) {
      if (output.sqnr_db >= *limit) continue;
      misses.push_back(Cat("the SQNR of ", Quote(output.name), " is ",
                           FormatFixed(output.sqnr_db, 2), " dB, and min_sqnr is ", *limit));
    }
  }
  if (const std::optional<double> limit = budget.min_agreement) {
    OCTAVO_REQUIRE(*limit >= 0 && *limit <= 1, "min_agreement is a share from 0 to 1, not ",
                   *limit);
    OCTAVO_REQUIRE(fidelity, "min_agreement needs a reference model");
    OCTAVO_REQUIRE(fidelity->agreement,
                   "min_agreement needs an output of class scores; use min_sqnr");
    if (*fidelity->agreement < *limit - kRoundingSlack) {
      misses.push_back(Cat("the agreement is ", FormatPercent(*fidelity->agreement, 2),
                           ", and min_agreement is ", FormatPercent(*limit, 2)));
    }
  }
  if (const std::optional<double> limit = budget.max_accuracy_drop) {
    OCTAVO_REQUIRE(*limit >= 0, "max_accuracy_drop must not be negative, as ", *limit, " is");
    OCTAVO_REQUIRE(fidelity, "max_accuracy_drop needs a reference model");
    const auto [figure, drop] = AccuracyDrop(evaluation);
    if (drop > *limit + kRoundingSlack) {
      misses.push_back(
          Cat(figure, " drops by ", FormatFixed(drop, 4), ", and max_accuracy_drop is ", *limit));
    }
  }
  CheckTaskLimits(fidelity, budget, misses);
  return misses;
}

}  // namespace octavo
