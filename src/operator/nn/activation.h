#pragma once

#include <functional>
#include <optional>
#include <string>

#include "graph/properties.h"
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

std::vector<AxisLink> LeakyReluAxes(const NodeFacts& facts);

struct HardSigmoidParams {
  float alpha = 0.2F;
  float beta = 0.5F;

  void Declare(Fields& fields);
};

/// The ordinary operator for a step. `operand` is the addend or the slope.
Value ApplyStepAsNode(const Registry& registry, const EpilogueStep& step, const std::string& name,
                      const Value& x, const Value& operand = {});

/// What a node with these parameters does to one number. Empty for PReLU.
std::function<float(float)> ActivationFunction(const ActivationParams& params);
std::function<float(float)> ActivationFunction(const LeakyReluParams& params);

}  // namespace octavo
