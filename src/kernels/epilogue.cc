#include "kernels/epilogue.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "core/check.h"

namespace octavo {
namespace {

/// Well within oneDNN's limit on post-ops.
constexpr size_t kMaxSteps = 16;

struct Spelling {
  std::string_view name;
  /// How many of alpha and beta follow the name.
  size_t numbers;
};

/// In the order of StepKind.
constexpr std::array<Spelling, 12> kSpellings = {{{"add", 0},
                                                  {"relu", 0},
                                                  {"clip", 2},
                                                  {"leaky", 1},
                                                  {"prelu", 0},
                                                  {"sigmoid", 0},
                                                  {"tanh", 0},
                                                  {"swish", 1},
                                                  {"hard_sigmoid", 2},
                                                  {"hard_swish", 2},
                                                  {"linear", 2},
                                                  {"scale", 0}}};

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t begin = 0; begin <= text.size();) {
    const size_t end = std::min(text.find(separator, begin), text.size());
    pieces.push_back(Trim(text.substr(begin, end - begin)));
    begin = end + 1;
  }
  return pieces;
}

float ParseNumber(std::string_view text) {
  float value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  OCTAVO_REQUIRE(error == std::errc() && end == text.end() && !std::isnan(value),
                 "the epilogue holds ", Quote(text), " in place of a number");
  return value;
}

EpilogueStep ParseStep(std::string_view text) {
  const std::vector<std::string_view> words = Split(text, ':');
  const auto* spelling = std::ranges::find(kSpellings, words[0], &Spelling::name);
  OCTAVO_REQUIRE(spelling != kSpellings.end(), "unknown epilogue step ", Quote(words[0]));
  if (static_cast<StepKind>(spelling - kSpellings.begin()) == StepKind::kScale) {
    OCTAVO_REQUIRE(words.size() > 1, "the epilogue step 'scale' takes a factor for each channel");
    EpilogueStep step{StepKind::kScale};
    for (size_t i = 1; i < words.size(); ++i) step.factors.push_back(ParseNumber(words[i]));
    return step;
  }
  OCTAVO_REQUIRE(words.size() == spelling->numbers + 1, "the epilogue step ", Quote(words[0]),
                 " takes ", spelling->numbers, " numbers, not ", words.size() - 1);
  return {.kind = static_cast<StepKind>(spelling - kSpellings.begin()),
          .alpha = words.size() > 1 ? ParseNumber(words[1]) : 0,
          .beta = words.size() > 2 ? ParseNumber(words[2]) : 0};
}

float Sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

}  // namespace

Epilogue ParseEpilogue(std::string_view text) {
  Epilogue epilogue;
  if (Trim(text).empty()) return epilogue;
  for (const std::string_view piece : Split(text, ',')) {
    const EpilogueStep step = ParseStep(piece);
    const bool reads_input = step.kind == StepKind::kAdd || step.kind == StepKind::kPrelu;
    OCTAVO_REQUIRE(!reads_input || !HasStep(epilogue, step.kind), "the epilogue holds ",
                   Quote(piece), " twice");
    OCTAVO_REQUIRE(epilogue.size() < kMaxSteps, "the epilogue has over ", kMaxSteps, " steps");
    epilogue.push_back(step);
  }
  OCTAVO_REQUIRE(epilogue.size() - CountOriginalSteps(epilogue) <= kMaxScaleSteps,
                 "the epilogue has over ", kMaxScaleSteps, " scale steps");
  return epilogue;
}

std::string FormatEpilogue(const Epilogue& epilogue) {
  std::vector<std::string> steps;
  for (const EpilogueStep& step : epilogue) {
    const Spelling& spelling = kSpellings[static_cast<size_t>(step.kind)];
    steps.emplace_back(spelling.name);
    if (spelling.numbers > 0) steps.back() += Cat(':', step.alpha);
    if (spelling.numbers > 1) steps.back() += Cat(':', step.beta);
    for (const float factor : step.factors) steps.back() += Cat(':', factor);
  }
  return Join(steps, ",");
}

bool HasStep(const Epilogue& epilogue, StepKind kind) {
  return std::ranges::find(epilogue, kind, &EpilogueStep::kind) != epilogue.end();
}

void CheckFactorCounts(std::span<const EpilogueStep> steps, int64_t channels) {
  for (const EpilogueStep& step : steps) {
    OCTAVO_REQUIRE(step.kind != StepKind::kScale || std::ssize(step.factors) == channels,
                   "the epilogue has ", step.factors.size(), " factors for ", channels,
                   " channels");
  }
}

std::vector<float> ProductOfScales(const Epilogue& epilogue, int64_t channels) {
  CheckFactorCounts(epilogue, channels);
  std::vector<float> product(channels, 1);
  for (const EpilogueStep& step : epilogue) {
    for (size_t c = 0; c < step.factors.size(); ++c) product[c] *= step.factors[c];
  }
  return product;
}

size_t CountOriginalSteps(const Epilogue& epilogue) {
  return epilogue.size() - std::ranges::count(epilogue, StepKind::kScale, &EpilogueStep::kind);
}

float ApplyStep(const EpilogueStep& step, float x, float operand) {
  switch (step.kind) {
    case StepKind::kAdd:
      return x + operand;
    case StepKind::kRelu:
      return std::max(x, 0.0F);
    case StepKind::kClip:
      return std::min(std::max(x, step.alpha), step.beta);
    case StepKind::kLeaky:
      return x > 0 ? x : step.alpha * x;
    case StepKind::kPrelu:
      return x > 0 ? x : operand * x;
    case StepKind::kSigmoid:
      return Sigmoid(x);
    case StepKind::kTanh:
      return std::tanh(x);
    case StepKind::kSwish:
      return x * Sigmoid(step.alpha * x);
    case StepKind::kHardSigmoid:
      return std::clamp(step.alpha * x + step.beta, 0.0F, 1.0F);
    case StepKind::kHardSwish:
      return x * std::clamp(step.alpha * x + step.beta, 0.0F, 1.0F);
    case StepKind::kLinear:
      return step.alpha * x + step.beta;
    case StepKind::kScale:
      return x * operand;
  }
  return x;
}

}  // namespace octavo
