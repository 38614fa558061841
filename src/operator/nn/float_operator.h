#pragma once

#include <string>

#include "graph/operator.h"
#include "graph/properties.h"
#include "graph/registry.h"

namespace octavo {

class Fields;

/// Registers an operator whose parameters and outputs take the floating-point type of its data, and
/// whose kernels compute in float32.
void AddFloatOperator(Registry& registry, Operator op);

/// The `infer` of an operator whose output has the shape of input 0.
void InferLikeData(InferContext& context);

/// Throws unless the shape is (N, C, H, W) with some pixels.
void RequireImage(const Shape& data);

/// data, weight, bias, addend and slope.
std::vector<Slot> LayerSlots();
/// Declares the attribute "epilogue".
void DeclareEpilogue(Fields& fields, Epilogue& epilogue);
/// Throws if the epilogue holds an add.
void CheckActivationEpilogue(const Epilogue& epilogue);
/// The parameters of a float operator, or those that a quantized one has from it.
template <class Params>
const auto& FloatParams(const Node& node) {
  if constexpr (requires(Params params) { params.reference; }) {
    return node.params<Params>().reference;
  } else {
    return node.params<Params>();
  }
}
/// The `epilogue` of an operator whose parameters have one, and whose slots are as LayerSlots'.
template <class Params, bool kTakesAddend, bool kTakesSlope = true>
EpilogueForm StepsOf(const Node& node) {
  return {FloatParams<Params>(node).epilogue, node.FindSlot("addend"), node.FindSlot("slope"),
          kTakesAddend, kTakesSlope};
}
/// The `decompose` of such an operator.
std::vector<Value> WithoutEpilogue(const Node& node, const std::vector<Value>& inputs,
                                   const Registry& registry);
/// The same, where `plain` does the node's work before its epilogue.
std::vector<Value> SpellOutEpilogue(const Node& node, const Operator& plain,
                                    const std::vector<Value>& inputs, const Registry& registry);
/// The shapes of output 0 and of the slots bias, addend and slope, where the node has them.
void InferLayerOutput(InferContext& context, Shape output, int64_t channels);

/// The multiply-adds of so many positions that each take `each`, saturating.
int64_t CountMultiplies(int64_t positions, int64_t each);

/// A value as it lies in memory, seen from one of its axes.
struct AxisView {
  int64_t outer = 1;
  int64_t size = 1;
  int64_t inner = 1;
};

/// Channels last is possible only for axis 1.
AxisView ViewAlong(const Shape& shape, int axis, Layout layout = Layout::kPlain);

/// Has the candidate take input 0 and give output 0 in `layout`.
KernelCandidate InLayout(KernelCandidate candidate, Layout layout);

}  // namespace octavo
