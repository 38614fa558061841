#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "graph/node.h"

namespace octavo {

/// What is known about a value before it is computed.
struct ValueInfo {
  std::optional<DType> dtype;
  /// nullopt while even the rank is open. Any dimension may be kUnknownDim, except at `prepare`.
  std::optional<Shape> shape;
  /// Its contents, if they are the same in every run.
  std::optional<Tensor> constant;
  /// For quantized data: an explicit scale and zero point, which win over its range.
  std::optional<QuantParams> explicit_params;

  static ValueInfo Of(const Tensor& constant) {
    return {.dtype = constant.dtype(), .shape = constant.shape(), .constant = constant};
  }
};

/// Picks one of a node's inputs by position or by slot name.
class SlotRef {
 public:
  SlotRef(int index) : index_(index) {}              // NOLINT(google-explicit-constructor)
  SlotRef(const char* name) : name_(name) {}         // NOLINT(google-explicit-constructor)
  SlotRef(const std::string& name) : name_(name) {}  // NOLINT(google-explicit-constructor)
  int In(const Node& node) const { return name_.empty() ? index_ : node.SlotIndex(name_); }

 private:
  int index_ = 0;
  std::string_view name_;
};

/// A node with what is known of its inputs and outputs: what an operator's callbacks look at.
/// The accessors that return no optional throw an Error if the fact is not known.
class NodeFacts {
 public:
  NodeFacts(const Node& node, std::vector<ValueInfo*> inputs, std::span<ValueInfo> outputs)
      : node_(&node), inputs_(std::move(inputs)), outputs_(outputs) {}

  const Node& node() const { return *node_; }
  template <class Params>
  const Params& params() const {
    return node_->params<Params>();
  }

  int num_inputs() const { return static_cast<int>(inputs_.size()); }
  bool Has(std::string_view slot) const { return node_->FindSlot(slot) >= 0; }
  const ValueInfo& input(SlotRef slot) const { return *inputs_[slot.In(*node_)]; }
  const Shape& shape(SlotRef slot) const;
  DType dtype(SlotRef slot) const;
  /// Null unless the input is the same in every run.
  const Tensor* constant(SlotRef slot) const;

  int num_outputs() const { return static_cast<int>(outputs_.size()); }
  const ValueInfo& output(int index = 0) const { return outputs_[index]; }
  const Shape& output_shape(int index = 0) const;
  DType output_dtype(int index = 0) const;

 protected:
  ValueInfo& mutable_input(int index) const { return *inputs_[index]; }
  ValueInfo& mutable_output(int index) const { return outputs_[index]; }

 private:
  const Node* node_;
  std::vector<ValueInfo*> inputs_;
  std::span<ValueInfo> outputs_;
};

/// Lets an operator state what it needs and what it gives. Errors gain the node's name on their
/// way.
class InferContext : public NodeFacts {
 public:
  using NodeFacts::NodeFacts;

  /// Fills in what is open about an input. A conflict is an error that gives both sides.
  void ExpectShape(SlotRef slot, const Shape& shape);
  void ExpectType(SlotRef slot, DType dtype);

  void SetShape(int output, Shape shape) { mutable_output(output).shape = std::move(shape); }
  void SetType(int output, DType dtype) { mutable_output(output).dtype = dtype; }
  /// Readers then take this tensor, and the kernel need not write the output.
  void SetConstant(int output, const Tensor& value) {
    mutable_output(output) = ValueInfo::Of(value);
  }
  void SetExplicitParams(int output, std::optional<QuantParams> params) {
    mutable_output(output).explicit_params = params;
  }
};

}  // namespace octavo
