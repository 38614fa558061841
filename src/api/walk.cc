#include <algorithm>
#include <utility>

#include "api/walked_graph.h"
#include "core/check.h"
#include "graph/attributes.h"
#include "graph/graph_text.h"
#include "graph/operator.h"
#include "graph/passes.h"

namespace octavo::pass {
namespace {

InfoMap CheckedShapes(const Graph& graph, const ShapeMap& shapes) {
  std::vector<std::string> names;
  for (const NodePtr& input : graph.inputs()) names.push_back(input->name());
  for (const auto& [name, shape] : shapes) {
    OCTAVO_REQUIRE(std::ranges::count(names, name) > 0, "the graph has no input ", Quote(name),
                   Suggestion(name, names));
  }
  return WithShapes(shapes);
}

std::vector<View> ViewsOf(const std::shared_ptr<const WalkedGraph>& graph,
                          const std::vector<Value>& values) {
  std::vector<View> views;
  for (const Value& value : values) views.emplace_back(graph, value);
  return views;
}

std::vector<View> WalkGraph(const Graph& graph, const ShapeMap& shapes) {
  std::vector<Value> values;
  for (const NodePtr& node : graph.nodes()) values.push_back({node});
  return ViewsOf(std::make_shared<WalkedGraph>(graph, shapes), values);
}

template <class Parse>
auto ReadAttribute(const View& view, const std::string& key, const Parse& parse) {
  return WithContext(Cat("the attribute ", Quote(key), " of node ", Quote(view.name())), [&] {
    const Attributes all = view.attributes();
    OCTAVO_REQUIRE(all.contains(key), "there is none");
    return parse(all.at(key));
  });
}

}  // namespace

WalkedGraph::WalkedGraph(Graph walked, const ShapeMap& shapes)
    : graph(std::move(walked)), facts(InferBothWays(graph, CheckedShapes(graph, shapes))) {}

Graph ToGraph(const Symbol& symbol) { return MakeNamesUnique(Graph(NameOutputs(symbol.values()))); }

Symbol ToSymbol(const Graph& graph) {
  std::vector<Value> values;
  for (const GraphOutput& output : graph.outputs()) values.push_back(output.value);
  return Symbol(std::move(values));
}

View::View(std::shared_ptr<const WalkedGraph> graph, Value value)
    : graph_(std::move(graph)), value_(std::move(value)) {}

std::string View::name() const { return value_.node->name(); }

std::string View::op() const { return value_.node->op() == nullptr ? "" : value_.node->op()->name; }

Attributes View::attributes() const {
  if (value_.node->op() == nullptr) return {};
  Attributes all = CanonicalAttributes(*value_.node);
  for (const ParameterInfo& field : value_.node->op()->parameters.fields) {
    if (field.default_value) all.emplace(field.name, *field.default_value);
  }
  return all;
}

Shape View::Ints(const std::string& attribute) const {
  return ReadAttribute(*this, attribute, [](const std::string& text) {
    return ParseAttribute<std::optional<Shape>>(text).value_or(Shape());
  });
}

double View::Number(const std::string& attribute) const {
  return ReadAttribute(*this, attribute, [](const std::string& text) {
    if (text == "True" || text == "False") return text == "True" ? 1.0 : 0.0;
    return ParseAttribute<double>(text);
  });
}

std::vector<View> View::inputs() const { return ViewsOf(graph_, value_.node->inputs()); }

std::optional<View> View::input(const std::string& slot) const {
  const int index = value_.node->FindSlot(slot);
  return index < 0 ? std::nullopt : std::optional(View(graph_, value_.node->inputs()[index]));
}

std::vector<View> View::outputs() const { return ViewsOf(graph_, OutputsOf(value_.node)); }

std::vector<View> View::readers() const {
  std::vector<Value> values;
  for (const Use& use : graph_->graph.UsesOf(value_)) {
    if (values.empty() || values.back().node != use.node) values.push_back({use.node});
  }
  return ViewsOf(graph_, values);
}

bool View::is_output() const { return graph_->graph.IsOutput(value_); }
DType View::dtype() const { return *graph_->facts[value_].dtype; }
std::optional<Shape> View::shape() const { return graph_->facts[value_].shape; }
std::optional<Tensor> View::constant() const { return graph_->facts[value_].constant; }

std::vector<View> Walk(const Model& model, const ShapeMap& input_shapes) {
  return WalkGraph(model.graph(), input_shapes);
}

std::vector<View> Walk(const Symbol& symbol, const ShapeMap& input_shapes) {
  return WalkGraph(ToGraph(symbol), input_shapes);
}

}  // namespace octavo::pass
