#pragma once

#include <cstdint>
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
};

struct EpilogueStep {
  StepKind kind = StepKind::kRelu;
  float alpha = 0;
  float beta = 0;
  bool operator==(const EpilogueStep&) const = default;
};

/// What a layer does, in order, after its bias. The attribute "epilogue" spells it "add,relu" or
/// "clip:0:6". Each step stands for one of the node's last origins that have an `output`; those
/// without one are the inner nodes of the step that follows them.
using Epilogue = std::vector<EpilogueStep>;

Epilogue ParseEpilogue(std::string_view text);
std::string FormatEpilogue(const Epilogue& epilogue);
bool HasStep(const Epilogue& epilogue, StepKind kind);
/// One step on one number. `operand` is the addend or the slope.
float ApplyStep(const EpilogueStep& step, float x, float operand = 0);

}  // namespace octavo
