#include "graph/graph_text.h"

#include <algorithm>

#include "core/dtype.h"
#include "core/text.h"
#include "graph/attributes.h"
#include "graph/operator.h"

namespace octavo {
namespace {

template <class T>
std::string Respelled(const std::string& text) {
  return FormatAttribute(ParseAttribute<T>(text));
}

std::string CanonicalText(const ParameterInfo& field, const std::string& text) {
  if (text == "None") return text;
  if (field.type.starts_with("ints")) return Respelled<Shape>(text);
  if (field.type.starts_with("floats")) return Respelled<std::vector<float>>(text);
  if (field.type.starts_with("optional ints")) return Respelled<OptionalInts>(text);
  if (field.type.starts_with("int")) return Respelled<int64_t>(text);
  // Kernels compute in float32, so further digits are no difference.
  if (field.type.starts_with("float")) return Respelled<float>(text);
  return field.type.starts_with("bool") ? Respelled<bool>(text) : text;
}

/// A few whole numbers are shapes or indices, and so part of the structure.
std::optional<std::string> AsLiteral(const Tensor* constant) {
  constexpr int64_t kMostEntries = 8;
  if (constant == nullptr || constant->size() > kMostEntries ||
      (constant->dtype() != DType::kInt64 && constant->dtype() != DType::kInt32)) {
    return std::nullopt;
  }
  const Tensor wide = constant->As(DType::kInt64);
  return FormatAttribute(Shape(wide.values<int64_t>().begin(), wide.values<int64_t>().end()));
}

bool IsWeight(const Graph& graph, const NodePtr& leaf) {
  const std::vector<Use>& uses = graph.UsesOf({leaf});
  const auto as_data = [](const Use& use) {
    return use.node->slots()[use.slot].kind == SlotKind::kData;
  };
  return leaf->is_constant() || (!uses.empty() && std::ranges::none_of(uses, as_data));
}

}  // namespace

Attributes CanonicalAttributes(const Node& node) {
  Attributes attributes;
  for (const ParameterInfo& field : node.op()->parameters.fields) {
    const auto given = node.attributes().find(field.name);
    if (given == node.attributes().end()) continue;
    std::string text = CanonicalText(field, given->second);
    if (!field.default_value || text != CanonicalText(field, *field.default_value)) {
      attributes[field.name] = std::move(text);
    }
  }
  return attributes;
}

std::vector<GraphLine> GraphLines(const Graph& graph, std::span<const std::string> ignored) {
  std::vector<std::string> labels(graph.num_values());
  std::vector<GraphLine> lines;
  int weights = 0;
  for (const NodePtr& node : graph.nodes()) {
    if (node->op() == nullptr) {
      const std::optional<std::string> literal = AsLiteral(ConstantOf({node}));
      labels[graph.IdOf(Value{node})] = literal                 ? *literal
                                        : IsWeight(graph, node) ? Cat('w', weights++)
                                                                : node->name();
      continue;
    }
    std::vector<std::string> inputs;
    for (const Value& input : node->inputs()) inputs.push_back(labels[graph.IdOf(input)]);
    const std::string label = Cat('%', lines.size());
    std::string text = Cat(label, " = ", node->op()->name, '(', Join(inputs), ')');
    for (const auto& [key, value] : CanonicalAttributes(*node)) {
      if (std::ranges::count(ignored, key) == 0) text += Cat(' ', key, '=', value);
    }
    for (const Value& output : OutputsOf(node)) {
      labels[graph.IdOf(output)] = output.index == 0 ? label : Cat(label, '.', output.index);
    }
    lines.push_back({node, std::move(text)});
  }
  std::vector<std::string> outputs;
  for (const GraphOutput& output : graph.outputs())
    outputs.push_back(labels[graph.IdOf(output.value)]);
  lines.push_back({nullptr, "return " + Join(outputs)});
  return lines;
}

}  // namespace octavo
