#pragma once

#include <any>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "graph/node.h"
#include "graph/prepare_context.h"
#include "graph/quantize_rule.h"
#include "graph/value_info.h"

namespace octavo {

// graph/properties.h has what the record says of an operator, and graph/row_form.h its row form.
struct AxisLink;
struct Datum;
struct EpilogueForm;
struct Head;
struct LinearForm;
struct RowForm;
struct ScalarForm;
enum class Movement : uint8_t;
class Registry;

/// A question to an operator about one of its nodes. Shapes may be partly or wholly unknown.
template <class Answer>
using Ask = std::function<Answer(const NodeFacts&)>;

/// The parameters that an operator declares. operator/parameters.h makes one from a struct.
struct ParameterSet {
  std::vector<ParameterInfo> fields;
  /// Empty for an operator without parameters, which ignores all attributes.
  std::function<std::any(const Attributes&)> parse;
};

/// How the shape of output 0 follows from the inputs', for passes that work before ranks are known.
enum class ShapeRule : uint8_t {
  kOwn,
  /// It is that of input 0. A scalar function, an identity and a conversion need not say so.
  kLikeData,
  /// The kData inputs have it too, and are combined element by element.
  kElementwise,
  /// They are combined so, and broadcast as in NumPy.
  kBroadcast,
};

/// An operator's part in control flow. graph/control_flow.h says what its slots mean.
enum class Control : uint8_t { kNone, kBranch, kLoopBegin, kLoopEnd, kSequence };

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
  /// In place of `prepare`, for outputs whose shapes are known only once they are computed.
  std::function<std::vector<Datum>(const Node&, const std::vector<Datum>&)> evaluate;
  Control control = Control::kNone;
  /// Multiply-adds in one run. Called only with known shapes.
  std::function<int64_t(const NodeFacts&)> multiplies;

  /// Empty if the operator has no INT8 form. Registry::SetQuantizeRule can add one later.
  QuantizeFunction quantize;
  /// Of a quantized operator: the float one whose result it approximates.
  std::string reference_op;

  // What the rest of the library may assume. An empty member means "nothing".

  /// The output axes along which slices do not affect each other.
  Ask<std::vector<AxisLink>> axes;
  /// Of a layer with weights.
  Ask<std::optional<LinearForm>> linear;
  /// Of an operator that maps each element of its data on its own.
  Ask<std::optional<ScalarForm>> scalar_function;
  /// Of an operator that makes up no value.
  Ask<Movement> movement;
  /// Of an operator that turns scores into an answer.
  Ask<std::optional<Head>> head;
  /// A fused node as plain ones over `inputs`: a value for each output, or none if it is plain.
  std::function<std::vector<Value>(const Node&, const std::vector<Value>& inputs, const Registry&)>
      decompose;
  /// How a node runs on any number of tokens, if it can.
  Ask<std::optional<RowForm>> rows;
  /// Of an operator that can take in the steps that follow it.
  std::function<EpilogueForm(const Node&)> epilogue;
  ShapeRule shape_rule = ShapeRule::kOwn;
  /// Folding replaces every node by what `decompose` gives.
  bool is_composite = false;
};

}  // namespace octavo
