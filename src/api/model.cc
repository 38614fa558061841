#include "octavo/model.h"

#include <algorithm>

#include "api/builtin_operators.h"
#include "api/dimension_names.h"
#include "api/intermediate_outputs.h"
#include "core/check.h"
#include "formats/mxnet/restore_int8.h"
#include "graph/node_summary.h"
#include "graph/passes.h"
#include "graph/rewrite.h"

namespace octavo {
namespace {

InfoMap GivenShapes(const Graph& graph, const ShapeMap& input_shapes) {
  std::vector<std::string> names;
  for (const NodePtr& input : graph.inputs()) names.push_back(input->name());
  InfoMap known;
  for (const auto& [given, shape] : input_shapes) {
    const std::string& name = given.empty() && names.size() == 1 ? names[0] : given;
    OCTAVO_REQUIRE(std::ranges::count(names, name) > 0, "the model has no input ", Quote(name),
                   Suggestion(name, names));
    known[name].shape = shape;
  }
  return known;
}

}  // namespace

Model::Model(const Symbol& symbol, const TensorMap& params)
    : graph_(std::make_shared<Graph>(
          RestoreInt8(BindParameters(Graph(NameOutputs(symbol.values())), params), Operators()))) {}

std::vector<ValueSummary> Model::inputs() const {
  const GraphFacts facts = Infer(*graph_);
  std::vector<ValueSummary> summaries;
  for (const NodePtr& input : graph_->inputs()) {
    ValueSummary& summary = summaries.emplace_back(Summarize(Value{input}, facts));
    summary.dim_names = DeclaredNames(*graph_, summary.name, {input}, summary.shape);
  }
  return summaries;
}

std::vector<ValueSummary> Model::outputs() const {
  const GraphFacts facts = Infer(*graph_);
  std::vector<ValueSummary> summaries;
  for (const GraphOutput& output : graph_->outputs()) {
    summaries.push_back(Summarize(output.value, facts));
    summaries.back().name = output.name;
    summaries.back().dim_names =
        DeclaredNames(*graph_, output.name, output.value, summaries.back().shape);
  }
  return summaries;
}

Symbol Model::symbol() const {
  const Graph unbound = Rewrite(*graph_, [](const NodePtr& node, const Rewriter&) {
    const Tensor* constant = ConstantOf({node});
    if (constant == nullptr) return std::vector<Value>{};
    return Variable(node->name(), {constant->shape(), constant->dtype()}).values();
  });
  std::vector<Value> values;
  for (const GraphOutput& output : unbound.outputs()) values.push_back(output.value);
  return Symbol(std::move(values));
}

TensorMap Model::params() const {
  TensorMap params;
  for (const NodePtr& node : graph_->nodes()) {
    if (node->is_constant()) params.emplace(node->name(), *node->spec().constant);
  }
  return params;
}

bool Model::is_quantized() const { return IsQuantized(*graph_); }

const std::map<std::string, std::string>& Model::metadata() const { return graph_->metadata(); }

Model Model::WithMetadata(const std::string& key, const std::string& text) const {
  Metadata metadata = graph_->metadata();
  metadata[key] = text;
  return Model(std::make_shared<Graph>(graph_->WithMetadata(std::move(metadata))));
}

Model Model::WithOutputs(const std::vector<std::string>& names) const {
  std::vector<GraphOutput> outputs;
  for (const std::string& name : names)
    outputs.push_back(IntermediateOutput(*graph_, Operators(), name));
  return Model(std::make_shared<Graph>(MakeNamesUnique(graph_->WithOutputs(std::move(outputs)))));
}

std::vector<NodeSummary> Model::Nodes(const ShapeMap& input_shapes) const {
  const InfoMap known = GivenShapes(*graph_, input_shapes);
  const GraphFacts facts = Infer(*graph_, known);
  const DimensionNames names(*graph_, facts, known);
  std::vector<NodeSummary> summaries;
  for (const NodePtr& node : graph_->nodes()) {
    if (node->op() == nullptr) continue;
    NodeSummary& summary = summaries.emplace_back(Summarize(node, facts));
    for (const Value& value : OutputsOf(node)) {
      ValueSummary& output = summary.outputs[value.index];
      output.dim_names = names.Of(value);
      if (!output.shape && !output.dim_names.empty())
        output.shape = Shape(output.dim_names.size(), kUnknownDim);
    }
  }
  return summaries;
}

std::string Model::ToDot(const ShapeMap& input_shapes) const {
  return octavo::ToDot(*graph_, Infer(*graph_, GivenShapes(*graph_, input_shapes)));
}

}  // namespace octavo
