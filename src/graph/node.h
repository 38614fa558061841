#pragma once

#include <any>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "octavo/symbol.h"
#include "octavo/tensor.h"

namespace octavo {

struct Operator;
using NodePtr = std::shared_ptr<const Node>;

enum class SlotKind : uint8_t {
  kData,
  /// Weights. Inference fills in their shapes.
  kParameter,
  /// A parameter that MXNet lists as an auxiliary state.
  kAuxiliary,
  /// For training only: it needs no value, and kernels get a null pointer.
  kLabel,
  /// One end of a quantized input's range.
  kRange,
};

struct Slot {
  std::string name;
  SlotKind kind = SlotKind::kData;
  /// For kRange: the name of the slot whose range it is. The low end comes first.
  std::string range_of;
  /// The annotation without which a node lacks this input. A call that gives the input adds it.
  std::string enabled_by;
};

/// A node of the user's model, which a rewritten node stands for.
struct Origin {
  std::string name;
  /// The operator as the user's file spells it.
  std::string op;
  /// The name that its first output had. Empty inside a group of nodes that became one step.
  std::string output;
  bool operator==(const Origin&) const = default;
};

/// What a node is made from. To change a node, copy its spec, edit that and call MakeNode.
struct NodeSpec {
  /// Null for a variable or a constant.
  const Operator* op = nullptr;
  std::string name;
  Attributes attributes;
  std::vector<Value> inputs;
  /// The names of its values. Those left out or empty are `<node>_<output slot>`.
  std::vector<std::string> output_names;
  /// Left empty, an operator node stands for itself.
  std::vector<Origin> origins;
  /// Makes a node without an operator a constant.
  std::optional<Tensor> constant;
};

/// An operator applied to values, a variable or a constant. Immutable and shared.
class Node {
 public:
  explicit Node(NodeSpec spec);
  ~Node();
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  const NodeSpec& spec() const { return spec_; }
  const Operator* op() const { return spec_.op; }
  /// Whether it applies the operator of this canonical name.
  bool Is(std::string_view op_name) const;
  bool is_constant() const { return spec_.constant.has_value(); }
  bool is_variable() const { return op() == nullptr && !is_constant(); }

  const std::string& name() const { return spec_.name; }
  const Attributes& attributes() const { return spec_.attributes; }
  const std::vector<Origin>& origins() const { return spec_.origins; }
  /// The parsed attributes, as the struct that the operator declared.
  template <class Params>
  const Params& params() const {
    return std::any_cast<const Params&>(params_);
  }

  const std::vector<Value>& inputs() const { return spec_.inputs; }
  const std::vector<Slot>& slots() const { return slots_; }
  /// The position of the input with this slot name, or -1 if the node has none.
  int FindSlot(std::string_view slot) const;
  /// The same, for a slot that must exist.
  int SlotIndex(std::string_view slot) const;
  const Value& input(std::string_view slot) const { return inputs()[SlotIndex(slot)]; }

  int num_outputs() const { return static_cast<int>(spec_.output_names.size()); }
  const std::string& output_name(int index) const { return spec_.output_names[index]; }

 private:
  friend std::vector<Slot> SlotsOf(const Operator& op, const Attributes& attributes);
  /// Stops before the inputs are looked at.
  Node(const Operator& op, const Attributes& attributes);
  void ParseParameters();

  NodeSpec spec_;
  std::any params_;
  std::vector<Slot> slots_;
};

/// Parses the attributes and checks the number of inputs. An error names the node.
NodePtr MakeNode(NodeSpec spec);
/// Annotates a variable with the names of its open dimensions, between semicolons.
inline constexpr const char* kDimensionNamesKey = "__dims__";
/// `attributes` may declare `__shape__` (0 or -1 for an open dimension) and `__dtype__`.
Value MakeVariable(std::string name, Attributes attributes = {});
Value MakeConstant(std::string name, Tensor value);

/// The input slots that a node of this operator and attributes would have.
std::vector<Slot> SlotsOf(const Operator& op, const Attributes& attributes);
/// The name that a node's output has unless `output_names` gives another.
std::string DefaultOutputName(const Node& node, int index);

inline const std::string& NameOf(const Value& value) {
  return value.node->output_name(value.index);
}
/// The contents of a constant, or null for any other value.
inline const Tensor* ConstantOf(const Value& value) {
  const std::optional<Tensor>& constant = value.node->spec().constant;
  return constant ? &*constant : nullptr;
}
std::vector<Value> OutputsOf(const NodePtr& node);

/// "node 'conv0' (Convolution)", for messages.
std::string Describe(const Node& node);

}  // namespace octavo
