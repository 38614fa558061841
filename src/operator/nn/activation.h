#pragma once

#include <functional>
#include <optional>
#include <string>

#include "graph/node.h"
#include "kernels/epilogue.h"

namespace octavo {

class Fields;
class InferContext;
class Registry;

struct ActivationParams {
  enum class Type : uint8_t {
    kRelu,
    kSigmoid,
    kTanh,
    kSoftRelu,
    kSoftSign,
    kLogSigmoid,
    kMish,
    kSwish,
    kHardSwish,
    kGelu,
    kGeluTanh,
  };

  Type act_type = Type::kRelu;
  /// By default 1 for swish and 1/6 for hard_swish.
  std::optional<float> alpha;
  float beta = 0.5F;

  void Declare(Fields& fields);
};

/// With `prelu` it has the slot "gamma": one slope for each index of axis 1, or one for all.
struct LeakyReluParams {
  enum class Type : uint8_t { kLeaky, kPrelu, kRrelu, kElu, kSelu, kGelu };

  Type act_type = Type::kLeaky;
  float slope = 0.25F;
  float lower_bound = 0.125F;
  float upper_bound = 0.334F;

  void Declare(Fields& fields);
};

/// The shapes of output 0 and of the slot "gamma", if the node has it.
void InferLeakyRelu(InferContext& context);

struct HardSigmoidParams {
  float alpha = 0.2F;
  float beta = 0.5F;

  void Declare(Fields& fields);
};

/// The epilogue step that a node applies to its input 0, if it is one: Activation, LeakyReLU,
/// hard_sigmoid, relu, sigmoid, tanh, clip, _maximum_scalar or _minimum_scalar.
std::optional<EpilogueStep> ActivationStep(const Node& node);
/// The reverse: the ordinary operator for a step. `operand` is the addend or the slope.
Value ApplyStepAsNode(const Registry& registry, const EpilogueStep& step, const std::string& name,
                      const Value& x, const Value& operand = {});

/// What any of those nodes does to one number, whether or not an epilogue can. Empty for PReLU and
/// for every other operator.
std::function<float(float)> ActivationFunction(const Node& node);
std::function<float(float)> ActivationFunction(const ActivationParams& params);
std::function<float(float)> ActivationFunction(const LeakyReluParams& params);

}  // namespace octavo
