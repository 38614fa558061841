#pragma once

#include <any>
#include <functional>
#include <string>
#include <vector>

#include "graph/node.h"
#include "graph/prepare_context.h"
#include "graph/quantize_rule.h"
#include "graph/value_info.h"

namespace octavo {

/// The parameters that an operator declares. operator/parameters.h makes one from a struct.
struct ParameterSet {
  std::vector<ParameterInfo> fields;
  /// Empty for an operator without parameters, which ignores all attributes.
  std::function<std::any(const Attributes&)> parse;
};

/// All that Octavo knows about one operator.
struct Operator {
  std::string name;
  std::vector<std::string> aliases;
  /// The formula first. It becomes the Python docstring and the operator reference.
  std::string doc;
  ParameterSet parameters;

  /// Every slot that a node can have, in order.
  std::vector<Slot> inputs = {{"data"}};
  /// Whether a node has one of those slots, given its parameters. By default it has all.
  std::function<bool(const Node&, const std::string& slot)> has_input;
  /// Replaces the two above for an operator that takes any number of inputs. `num_args` is set for
  /// it when a call leaves that out.
  std::function<std::vector<Slot>(const Node&)> variadic_inputs;
  /// The output slots. By default one, "output".
  std::function<std::vector<std::string>(const Node&)> outputs;

  /// Runs first and needs no shapes. Data inputs have types by then (float32 unless declared), and
  /// parameters still open afterwards become float32. By default outputs take input 0's type.
  std::function<void(InferContext&)> infer_type;
  /// Sets each output's shape, and its contents if they follow from what is known, and fills in the
  /// shapes of parameters. Runs once every kData input has a rank; dimensions may be unknown.
  std::function<void(InferContext&)> infer;
  /// Whether `infer` also runs while only some data inputs have a rank, to fill in the others.
  bool infers_inputs = false;
  /// The ways to run a node, best first.
  std::function<std::vector<KernelCandidate>(const PrepareContext&)> prepare;
  /// Multiply-adds in one run. Called only with known shapes.
  std::function<int64_t(const NodeFacts&)> multiplies;

  /// Empty if the operator has no INT8 form. Registry::SetQuantizeRule can add one later.
  QuantizeFunction quantize;
  /// Of a quantized operator: the float one whose result it approximates.
  std::string reference_op;
};

}  // namespace octavo
