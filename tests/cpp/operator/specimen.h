#pragma once

#include <algorithm>

#include "core/dtype.h"
#include "core/shape.h"
#include "core/text.h"
#include "graph/infer.h"
#include "graph/operator.h"
#include "graph/properties.h"
#include "graph/quantize_graph_pass.h"
#include "operator/record_cases.h"
#include "support/testing.h"

namespace octavo {

inline constexpr double kTolerance = 1e-4;

/// A node with its inputs and what it makes of them.
class Specimen {
 public:
  Specimen(const Operator& op, const RecordCase& given) {
    Attributes attributes = given.attributes;
    if (std::ranges::count(op.parameters.fields, "num_args", &ParameterInfo::name) > 0) {
      attributes.emplace("num_args", Cat(given.inputs.size()));
    }
    std::vector<Value> variables;
    InfoMap known;
    for (const Slot& slot : SlotsOf(op, attributes)) {
      if (variables.size() < given.inputs.size()) {
        const CaseInput& input = given.inputs[variables.size()];
        known[slot.name] =
            input.constant ? ValueInfo::Of(*input.constant) : ValueInfo{.shape = input.shape};
      }
      variables.push_back(MakeVariable(slot.name));
    }
    node = MakeNode({.op = &op, .name = "node", .attributes = attributes, .inputs = variables});
    FillInputs(known);
    outputs = Run(inputs);
    output_infos_ = InferNode(*node, input_infos_, Evaluate::kSmallConstants);
  }

  NodeFacts facts() {
    std::vector<ValueInfo*> pointers;
    for (ValueInfo& info : input_infos_) pointers.push_back(&info);
    return {*node, pointers, output_infos_};
  }
  std::vector<Tensor> Run(const std::vector<Tensor>& values) const {
    return EvaluateNode(*node, values);
  }
  bool IsData(int slot) const { return node->slots()[slot].kind == SlotKind::kData; }

  /// These take codes for what they stand for.
  Tensor RealInput(int slot) const {
    const int low = RangeSlotOf(*node, slot);
    return low < 0 ? inputs[slot].As(DType::kFloat32)
                   : Decoded(inputs[slot], inputs[low], inputs[low + 1]);
  }
  Tensor RealOutput(int index = 0) const {
    return WritesRange(*node) ? Decoded(outputs[0], outputs[1], outputs[2])
                              : outputs[index].As(DType::kFloat32);
  }
  double tolerance() const {
    return kTolerance +
           (WritesRange(*node) ? ParamsOf(outputs[0], outputs[1], outputs[2]).scale : 0);
  }

  NodePtr node;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;

 private:
  static QuantParams ParamsOf(const Tensor& codes, const Tensor& low, const Tensor& high) {
    return ToQuantParams({Floats(low)[0], Floats(high)[0]}, codes.dtype());
  }
  static Tensor Decoded(const Tensor& codes, const Tensor& low, const Tensor& high) {
    if (codes.dtype() == DType::kFloat32) return codes;
    const QuantParams params = ParamsOf(codes, low, high);
    Tensor real = codes.As(DType::kFloat32);
    for (float& x : real.values<float>()) x = (x - params.zero_point) * params.scale;
    return real;
  }

  void FillInputs(InfoMap known) {
    const Graph graph(NameOutputs(OutputsOf(node)));
    // What is left out of the data has the shape of the output, or one that inference gives.
    for (int slot = 0; slot < std::ssize(node->inputs()); ++slot) {
      const std::string& name = node->slots()[slot].name;
      if (!IsData(slot) || known.contains(name)) continue;
      for (int rank = 1; rank <= 5 && !known.contains(name); ++rank) {
        InfoMap trial = known;
        for (const Slot& other : node->slots()) {
          if (other.kind == SlotKind::kData)
            trial.try_emplace(other.name, ValueInfo{.shape = Shape(rank, kUnknownDim)});
        }
        try {
          known[name].shape = Infer(graph, trial)[node->inputs()[slot]].shape;
        } catch (const Error&) {
          known.erase(name);
        }
      }
    }
    const GraphFacts facts = Infer(graph, known);
    for (int slot = 0; slot < std::ssize(node->inputs()); ++slot) {
      ValueInfo info = facts[node->inputs()[slot]];
      inputs.push_back(info.constant ? *info.constant
                                     : MadeUp(slot, *info.dtype, info.shape.value()));
      if (!IsData(slot)) info.constant = inputs.back();
      input_infos_.push_back(info);
    }
  }

  Tensor MadeUp(int slot, DType dtype, const Shape& shape) const {
    if (node->slots()[slot].kind == SlotKind::kRange) {
      const bool is_low = slot == RangeSlotOf(*node, node->SlotIndex(node->slots()[slot].range_of));
      return Tensor(shape, std::vector(NumElements(shape), is_low ? -1.0F : 1.0F));
    }
    if (Is8Bit(dtype)) return RandomCodes(dtype, shape, slot);
    // Variances must be positive.
    const bool is_signed = IsData(slot) || Rank(shape) > 1;
    return RandomFloats(shape, slot, is_signed ? -1 : 0.1F, 1).As(dtype);
  }

  std::vector<ValueInfo> input_infos_;
  std::vector<ValueInfo> output_infos_;
};

}  // namespace octavo
