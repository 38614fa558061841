#include "api/custom_properties.h"

#include <algorithm>
#include <map>
#include <utility>

#include "api/builtin_operators.h"
#include "core/check.h"
#include "core/shape.h"
#include "graph/infer.h"
#include "graph/properties.h"
#include "kernels/codes/lookup.h"

namespace octavo {
namespace {

bool RegisteredBefore(const Operator& op, const std::string& other) {
  const std::vector<const Operator*> all = Operators().List();
  return std::ranges::find(all, &op) < std::ranges::find(all, &Operators().Get(other));
}

/// What `decompose` builds, over a variable for each input. Automatic names start with `prefix`.
Graph BodyOf(const OperatorDefinition& definition, const Parameters& parameters,
             const std::string& prefix = "") {
  std::vector<Symbol> inputs;
  std::vector<NodePtr> variables;
  for (const std::string& name : definition.inputs) {
    inputs.push_back(Variable(name));
    variables.push_back(inputs.back().values()[0].node);
  }
  const NameScope scope(prefix);
  const Symbol result = definition.decompose(parameters, inputs);
  OCTAVO_REQUIRE(result.size() == 1, "`decompose` must give one output, not ", result.size());
  Graph body(NameOutputs(result.values()), variables);
  OCTAVO_REQUIRE(body.inputs().size() == variables.size(), "`decompose` reads ",
                 Quote(body.inputs().back()->name()), ", which is none of the operator's inputs");
  for (const NodePtr& node : body.nodes()) {
    // That rules out every cycle.
    OCTAVO_REQUIRE(node->op() == nullptr || !node->op()->is_composite ||
                       RegisteredBefore(*node->op(), definition.name),
                   "`decompose` uses ", Quote(node->op()->name),
                   ", which is itself or was registered after it");
  }
  return body;
}

/// The body's nodes over the node's inputs. They stand for it, and the last gives its value.
Value Inlined(const Graph& body, const Node& node, const std::vector<Value>& inputs) {
  const Value& result = body.outputs()[0].value;
  std::map<NodePtr, std::vector<Value>> copies;
  for (size_t i = 0; i < inputs.size(); ++i) copies[body.inputs()[i]] = {inputs[i]};
  for (const NodePtr& inner : body.nodes()) {
    if (copies.contains(inner)) continue;
    NodeSpec spec = inner->spec();
    for (Value& input : spec.inputs) input = copies.at(input.node)[input.index];
    if (inner == result.node) spec.output_names[result.index] = node.output_name(0);
    spec.origins = node.origins();
    spec.origins.back().output = spec.output_names[0];
    copies[inner] = OutputsOf(MakeNode(std::move(spec)));
  }
  return copies.at(result.node)[result.index];
}

void InferFromBody(const OperatorDefinition& definition, InferContext& context) {
  const Graph body = BodyOf(definition, context.params<CustomParams>().own);
  InfoMap known;
  for (int slot = 0; slot < context.num_inputs(); ++slot) {
    known[definition.inputs[slot]].shape = context.input(slot).shape;
  }
  const GraphFacts facts = Infer(body, known);
  for (int slot = 0; slot < context.num_inputs(); ++slot) {
    if (const auto& shape = facts[{body.inputs()[slot]}].shape) context.ExpectShape(slot, *shape);
  }
  if (const auto& shape = facts[body.outputs()[0].value].shape) context.SetShape(0, *shape);
}

void RunBody(const Graph& body, const std::vector<Tensor>& inputs, Tensor& output) {
  InfoMap known;
  for (size_t i = 0; i < inputs.size(); ++i)
    known[body.inputs()[i]->name()] = ValueInfo::Of(inputs[i]);
  const Tensor result =
      Infer(body, known, Evaluate::kAllConstants)[body.outputs()[0].value].constant.value();
  std::ranges::copy(result.values<float>(), output.values<float>().begin());
}

void RunThroughTable(const std::function<float(float)>& function, const QuantizedTensor& input,
                     QuantizedTensor& output) {
  RealTable table = RealValues(ExplicitEncoding(input.codes.dtype(), input.params));
  for (float& value : table) value = function(value);
  const int64_t count = input.codes.size();
  LookUp(Rounded(table, ExplicitEncoding(output.codes.dtype(), output.params)),
         static_cast<const uint8_t*>(input.codes.data()),
         static_cast<uint8_t*>(output.codes.data()), 1, count, count);
}

AxisLink CheckedLink(const IndependentAxis& declared, const std::vector<Shape>& inputs,
                     const Shape& output) {
  OCTAVO_REQUIRE(declared.input_axes.size() <= inputs.size(), "it names ",
                 declared.input_axes.size(), " inputs, and the operator has ", inputs.size());
  AxisLink link{0, NormalizeAxis(declared.axis, Rank(output)), declared.input_axes,
                declared.passes_scale};
  for (size_t slot = 0; slot < link.input_axes.size(); ++slot) {
    std::optional<int>& axis = link.input_axes[slot];
    if (!axis) continue;
    axis = NormalizeAxis(*axis, Rank(inputs[slot]));
    OCTAVO_REQUIRE(Unify({inputs[slot][*axis]}, {output[link.axis]}), "axis ", *axis, " of ",
                   inputs[slot], " is not as long as axis ", link.axis, " of the output ", output);
  }
  return link;
}

std::vector<AxisLink> DeclaredAxes(const OperatorDefinition& definition, const NodeFacts& facts) {
  std::vector<Shape> shapes;
  for (int i = 0; i < std::ssize(definition.inputs); ++i) shapes.push_back(facts.shape(i));
  return WithContext(Describe(facts.node()) + ": `axes`", [&] {
    std::vector<AxisLink> links;
    for (const IndependentAxis& axis : definition.axes(facts.params<CustomParams>().own, shapes)) {
      links.push_back(CheckedLink(axis, shapes, facts.output_shape()));
    }
    return links;
  });
}

}  // namespace

OperatorDefinition Completed(OperatorDefinition definition) {
  if (const auto function_of = definition.scalar_function) {
    if (!definition.run) {
      definition.run = [=](const Parameters& parameters, const std::vector<Tensor>& inputs,
                           Tensor& output) {
        std::ranges::transform(inputs[0].values<float>(), output.values<float>().begin(),
                               function_of(parameters));
      };
    }
    if (!definition.run_quantized && !definition.decompose) {
      definition.run_quantized = [=](const Parameters& parameters,
                                     const std::vector<QuantizedTensor>& inputs,
                                     QuantizedTensor& output) {
        RunThroughTable(function_of(parameters), inputs[0], output);
      };
    }
  }
  if (!definition.run && definition.decompose) {
    definition.run = [definition](const Parameters& parameters, const std::vector<Tensor>& inputs,
                                  Tensor& output) {
      RunBody(BodyOf(definition, parameters), inputs, output);
    };
  }
  return definition;
}

void DeclareProperties(const std::shared_ptr<const OperatorDefinition>& definition, Operator& op) {
  if (definition->scalar_function) {
    op.axes = ElementwiseAxes;
    op.scalar_function = [definition](const NodeFacts& facts) {
      return ScalarForm{definition->scalar_function(facts.params<CustomParams>().own)};
    };
  }
  if (definition->axes) {
    op.axes = [definition](const NodeFacts& facts) { return DeclaredAxes(*definition, facts); };
  }
  if (!definition->decompose) {
    if (!definition->infer_shape) op.shape_rule = ShapeRule::kLikeData;
    return;
  }
  op.is_composite = true;
  op.decompose = [definition](const Node& node, const std::vector<Value>& inputs,
                              const Registry& /*registry*/) {
    const Graph body = BodyOf(*definition, node.params<CustomParams>().own, node.name() + "_");
    return std::vector{Inlined(body, node, inputs)};
  };
  if (definition->infer_shape) return;
  op.infer = [definition](InferContext& context) { InferFromBody(*definition, context); };
  op.infers_inputs = true;
}

}  // namespace octavo
