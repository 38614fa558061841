#include "operator/composite.h"

#include <algorithm>
#include <memory>

#include "core/text.h"
#include "graph/infer.h"

namespace octavo {
namespace {

/// Its nodes stand for `node`, but hold none of its values.
NodeMaker MakerFor(const Node& node, const Registry& registry) {
  const auto next_name = [&node, count = std::make_shared<int>(0)] {
    return Cat(node.name(), "_part", (*count)++);
  };
  return {[=, &node, &registry](const std::string& op, std::vector<Value> inputs,
                                Attributes attributes) {
            NodeSpec spec = {.op = &registry.Get(op),
                             .name = next_name(),
                             .attributes = std::move(attributes),
                             .inputs = std::move(inputs),
                             .origins = node.origins()};
            for (Origin& origin : spec.origins) origin.output.clear();
            return OutputsOf(MakeNode(std::move(spec)));
          },
          [=](const Tensor& tensor) { return MakeConstant(next_name(), tensor); }};
}

/// The value under the name of one of the node's outputs.
Value NamedAsOutput(const Value& value, const Node& node, int output, const Registry& registry) {
  return {MakeNode({.op = &registry.Get("_copy"),
                    .name = output == 0 ? node.name() : Cat(node.name(), '_', output),
                    .inputs = {value},
                    .output_names = {node.output_name(output)},
                    .origins = node.origins()})};
}

/// A node's decomposition over a variable for each of its inputs.
class Body {
 public:
  Body(const Node& node, const Registry& registry) : graph_(Build(node, registry)) {}

  /// What follows for each output from what is known of each input.
  std::vector<ValueInfo> Outputs(const std::vector<ValueInfo>& inputs, Evaluate evaluate) const {
    InfoMap known;
    for (size_t i = 0; i < inputs.size(); ++i) known[graph_.inputs()[i]->name()] = inputs[i];
    const GraphFacts facts = Infer(graph_, known, evaluate);
    std::vector<ValueInfo> outputs;
    for (const GraphOutput& output : graph_.outputs()) outputs.push_back(facts[output.value]);
    return outputs;
  }

 private:
  static Graph Build(const Node& node, const Registry& registry) {
    std::vector<Value> inputs;
    std::vector<NodePtr> variables;
    for (const Slot& slot : node.slots()) {
      variables.push_back(inputs.emplace_back(MakeVariable(slot.name)).node);
    }
    return Graph(NameOutputs(node.op()->decompose(node, inputs, registry)), variables);
  }

  Graph graph_;
};

std::vector<ValueInfo> InputInfos(const NodeFacts& facts) {
  std::vector<ValueInfo> infos;
  for (int i = 0; i < facts.num_inputs(); ++i) {
    infos.push_back({.dtype = facts.input(i).dtype, .shape = facts.input(i).shape});
  }
  return infos;
}

/// Only a node whose inputs are all constants is run as it stands.
KernelCandidate EvaluatingCandidate(const PrepareContext& context, const Registry& registry) {
  return FunctionCandidate(
      "plain:composite",
      [body = Body(context.node(), registry), infos = InputInfos(context)](const KernelArgs& args) {
        std::vector<ValueInfo> inputs;
        for (size_t i = 0; i < infos.size(); ++i) {
          inputs.push_back(
              ValueInfo::Of(Tensor::View(*infos[i].dtype, *infos[i].shape, args.inputs[i])));
        }
        size_t index = 0;
        for (const ValueInfo& output : body.Outputs(inputs, Evaluate::kAllConstants)) {
          const Tensor& result = output.constant.value();
          std::copy_n(static_cast<const std::byte*>(result.data()), result.size_bytes(),
                      static_cast<std::byte*>(args.outputs[index++]));
        }
      });
}

}  // namespace

decltype(Operator::decompose) ByFormula(Formula formula) {
  return [formula = std::move(formula)](const Node& node, const std::vector<Value>& inputs,
                                        const Registry& registry) {
    const NodeMaker maker = MakerFor(node, registry);
    std::vector<Term> terms;
    for (const Value& input : inputs) terms.emplace_back(maker, input);
    const std::vector<Term> results = formula(node, terms);
    std::vector<Value> outputs;
    for (int i = 0; i < node.num_outputs(); ++i) {
      outputs.push_back(NamedAsOutput(results.at(i), node, i, registry));
    }
    return outputs;
  };
}

void AddComposite(Registry& registry, Operator op, Formula formula) {
  // Every Registry is a handle on the one table.
  static const Registry kAll;
  op.is_composite = true;
  op.decompose = ByFormula(std::move(formula));
  op.infer_type = [](InferContext& context) {
    std::vector<ValueInfo> inputs = InputInfos(context);
    for (ValueInfo& input : inputs) input.shape.reset();
    int index = 0;
    for (const ValueInfo& output :
         Body(context.node(), kAll).Outputs(inputs, Evaluate::kSmallConstants)) {
      context.SetType(index++, *output.dtype);
    }
  };
  if (!op.infer) {
    op.infer = [](InferContext& context) {
      const std::vector<ValueInfo> outputs =
          Body(context.node(), kAll).Outputs(InputInfos(context), Evaluate::kSmallConstants);
      for (int i = 0; i < context.num_outputs(); ++i) {
        if (outputs[i].shape) context.SetShape(i, *outputs[i].shape);
      }
    };
  }
  op.prepare = [](const PrepareContext& context) {
    return std::vector{EvaluatingCandidate(context, kAll)};
  };
  registry.Add(std::move(op));
}

}  // namespace octavo
