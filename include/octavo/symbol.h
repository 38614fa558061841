#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "octavo/tensor.h"

namespace octavo {

class Node;

/// An operator's parameters as text, in MXNet's spelling: {"kernel", "(3, 3)"}.
using Attributes = std::map<std::string, std::string>;

/// One output of one node.
struct Value {
  std::shared_ptr<const Node> node;
  int index = 0;
  auto operator<=>(const Value&) const = default;
};

/// In the order of ListArguments, ListOutputs and ListAuxiliaryStates. What could not be inferred
/// is nullopt.
template <class T>
struct Inferred {
  std::vector<std::optional<T>> arguments;
  std::vector<std::optional<T>> outputs;
  std::vector<std::optional<T>> auxiliary_states;
};

/// The outputs of an immutable graph that has no weights yet. Cheap to copy.
class OCTAVO_API Symbol {
 public:
  /// No outputs. As an operator's input it means "make the variable for me".
  Symbol() = default;
  explicit Symbol(std::vector<Value> values) : values_(std::move(values)) {}

  const std::vector<Value>& values() const { return values_; }
  size_t size() const { return values_.size(); }
  /// The node's name. Throws for a group of several nodes.
  std::string name() const;

  Symbol operator[](size_t index) const;
  /// By output name, such as "conv0_output".
  Symbol operator[](const std::string& output_name) const;
  /// Every value of the graph, variables too, in post-order.
  Symbol GetInternals() const;

  std::vector<std::string> ListInputs() const;
  std::vector<std::string> ListArguments() const;
  std::vector<std::string> ListAuxiliaryStates() const;
  std::vector<std::string> ListOutputs() const;

  /// Works out every shape that follows from those given, forward and backward. kUnknownDim leaves
  /// a size open. A contradiction is an error that names the node and both shapes.
  Inferred<Shape> InferShape(const ShapeMap& known) const;
  /// Variables whose type nothing settles are float32.
  Inferred<DType> InferType(const std::map<std::string, DType>& known = {}) const;

 private:
  std::vector<Value> values_;
};

struct VariableOptions {
  std::optional<Shape> shape;
  std::optional<DType> dtype;
  /// For each axis of the shape, a name such as "batch" if it is open.
  std::vector<std::string> dim_names;
};

OCTAVO_API Symbol Variable(const std::string& name, const VariableOptions& options = {});
OCTAVO_API Symbol Group(const std::vector<Symbol>& symbols);

struct CallOptions {
  /// By default the operator's name in lower case and a count: "convolution0".
  std::string name;
  /// Inputs by slot name, beside the positional ones.
  std::map<std::string, Symbol> inputs;
};

/// Applies any registered operator. A missing input becomes the variable `<node>_<slot>`.
OCTAVO_API Symbol Call(const std::string& op, const std::vector<Symbol>& inputs,
                       const Attributes& attributes = {}, const CallOptions& options = {});

/// While one lives, automatic names on this thread count from 0 and start with `prefix`.
class OCTAVO_API NameScope {
 public:
  explicit NameScope(std::string prefix = "");
  ~NameScope();
  NameScope(const NameScope&) = delete;
  NameScope& operator=(const NameScope&) = delete;
};

struct ParameterInfo {
  std::string name;
  /// "int", "float", "bool", "str", "ints", "floats" or "optional ints"; "?" follows if None is
  /// valid.
  std::string type;
  std::vector<std::string> choices;
  /// nullopt for a required parameter.
  std::optional<std::string> default_value;
  std::string doc;
};

struct OperatorInfo {
  std::string name;
  std::vector<std::string> aliases;
  std::string doc;
  /// Every input slot that the operator can have, in order. Empty if it takes any number.
  std::vector<std::string> inputs;
  bool variadic = false;
  std::vector<ParameterInfo> parameters;
  bool has_int8_form = false;
  /// The inputs that are no data: weights, their ranges, and labels.
  std::vector<std::string> weights;
};

OCTAVO_API std::vector<OperatorInfo> ListOperators();

}  // namespace octavo
