#include <algorithm>
#include <cmath>

#include "core/check.h"
#include "evaluation/scoring.h"
#include "octavo/evaluate.h"

namespace octavo {
namespace {

/// So that a drop of exactly one sample in a hundred meets a limit of 0.01.
constexpr double kRoundingSlack = 1e-9;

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
    OCTAVO_REQUIRE(evaluation.accuracy && evaluation.reference_accuracy,
                   "max_accuracy_drop needs labels that name the model's classes, or a metric");
    const double drop = evaluation.reference_accuracy->top1 - evaluation.accuracy->top1;
    if (drop > *limit + kRoundingSlack) {
      misses.push_back(Cat("top-1 accuracy drops by ", FormatFixed(drop, 4),
                           ", and max_accuracy_drop is ", *limit));
    }
  }
  return misses;
}

}  // namespace octavo
