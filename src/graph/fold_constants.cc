#include "graph/infer.h"
#include "graph/operator.h"
#include "graph/passes.h"
#include "graph/quantize_graph_pass.h"
#include "graph/rewrite.h"

namespace octavo {

Graph FoldConstants(const Graph& graph) {
  return Rewrite(graph, [](const NodePtr& node, const Rewriter& rewriter) -> std::vector<Value> {
    if (node->op() == nullptr || node->op()->control != Control::kNone) return {};
    std::vector<Tensor> inputs;
    for (const Value& input : node->inputs()) {
      const Tensor* constant = ConstantOf(rewriter.Map(input));
      if (constant == nullptr) return {};
      inputs.push_back(*constant);
    }
    // A bare constant would lose the range. Compiling evaluates these with it.
    if (WritesRange(*node)) return {};
    std::vector<Value> constants;
    for (Tensor& value : EvaluateNode(*node, inputs)) {
      const std::string& name = node->output_name(static_cast<int>(constants.size()));
      constants.push_back(MakeConstant(name, std::move(value)));
    }
    return constants;
  });
}

}  // namespace octavo
