#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace octavo {

enum class StepKind : uint8_t {
  /// x + the input "addend", which has the output's shape. At most once.
  kAdd,
  kRelu,
  /// min(max(x, alpha), beta)
  kClip,
  /// x > 0 ? x : alpha * x
  kLeaky,
  /// The same with the input "slope", one for each channel. At most once.
  kPrelu,
  kSigmoid,
  kTanh,
  /// x * sigmoid(alpha * x)
  kSwish,
  /// min(max(alpha * x + beta, 0), 1)
  kHardSigmoid,
  /// x * min(max(alpha * x + beta, 0), 1)
  kHardSwish,
  /// alpha * x + beta
  kLinear,
  /// x times its channel's factor. It only changes a value's units, so it stands for no origin.
  kScale,
};

/// Enough for other units before an add, after it, and at the end.
inline constexpr int kMaxScaleSteps = 3;

struct EpilogueStep {
  StepKind kind = StepKind::kRelu;
  float alpha = 0;
  float beta = 0;
  /// Of kScale.
  std::vector<float> factors;
  bool operator==(const EpilogueStep&) const = default;
};

/// What a layer does, in order, after its bias. The attribute "epilogue" spells it "add,relu" or
/// "clip:0:6". Each step stands for one of the node's last origins that have an `output`; those
/// without one are the inner nodes of the step that follows them.
using Epilogue = std::vector<EpilogueStep>;

Epilogue ParseEpilogue(std::string_view text);
std::string FormatEpilogue(const Epilogue& epilogue);
bool HasStep(const Epilogue& epilogue, StepKind kind);
/// Throws unless each scale step has a factor for so many channels.
void CheckFactorCounts(std::span<const EpilogueStep> steps, int64_t channels);
/// By channel: what all the scale steps come to.
std::vector<float> ProductOfScales(const Epilogue& epilogue, int64_t channels);
/// How many of the steps stand for an origin.
size_t CountOriginalSteps(const Epilogue& epilogue);
/// One step on one number. `operand` is the addend, the slope or the factor.
float ApplyStep(const EpilogueStep& step, float x, float operand = 0);

}  // namespace octavo
