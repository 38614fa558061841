#include "octavo/symbol.h"

#include <algorithm>

#include "core/check.h"
#include "core/dtype.h"
#include "graph/attributes.h"
#include "graph/infer_both_ways.h"

namespace octavo {
namespace {

struct Variables {
  std::vector<Value> all;
  std::vector<Value> arguments;
  std::vector<Value> auxiliary;

  explicit Variables(const Graph& graph) {
    const auto as_state = [](const Use& use) {
      return use.node->slots()[use.slot].kind == SlotKind::kAuxiliary;
    };
    for (const NodePtr& node : graph.nodes()) {
      if (node->op() != nullptr) continue;
      all.push_back({node});
      (std::ranges::any_of(graph.UsesOf({node}), as_state) ? auxiliary : arguments)
          .push_back({node});
    }
  }
};

Graph GraphOf(const Symbol& symbol) { return Graph(NameOutputs(symbol.values())); }

std::vector<std::string> NamesOf(const std::vector<Value>& values) {
  std::vector<std::string> names;
  for (const Value& value : values) names.push_back(NameOf(value));
  return names;
}

template <class T>
Inferred<T> InferField(const Symbol& symbol, const std::map<std::string, T>& known,
                       std::optional<T> ValueInfo::* field) {
  const Graph graph = GraphOf(symbol);
  const Variables variables(graph);
  std::vector<std::string> names = NamesOf(variables.all);
  std::ranges::sort(names);
  InfoMap given;
  for (const auto& [name, fact] : known) {
    OCTAVO_REQUIRE(std::ranges::binary_search(names, name), "the graph has no variable ",
                   Quote(name), Suggestion(name, names));
    given[name].*field = fact;
  }
  const GraphFacts facts =
      std::is_same_v<T, Shape> ? InferBothWays(graph, given) : Infer(graph, given);
  const auto collect = [&](const std::vector<Value>& values) {
    std::vector<std::optional<T>> result;
    for (const Value& value : values) result.push_back(facts[value].*field);
    return result;
  };
  return {collect(variables.arguments), collect(symbol.values()), collect(variables.auxiliary)};
}

}  // namespace

std::string Symbol::name() const {
  const auto elsewhere = [&](const Value& value) { return value.node != values_[0].node; };
  OCTAVO_REQUIRE(!values_.empty() && std::ranges::none_of(values_, elsewhere),
                 "a group of symbols has no name");
  return values_[0].node->name();
}

Symbol Symbol::operator[](size_t index) const {
  OCTAVO_REQUIRE(index < size(), "the symbol has ", size(), " outputs, so none at index ", index);
  return Symbol({values_[index]});
}

Symbol Symbol::operator[](const std::string& output_name) const {
  const std::vector<std::string> names = ListOutputs();
  const auto count = std::ranges::count(names, output_name);
  OCTAVO_REQUIRE(count > 0, "the symbol has no output ", Quote(output_name),
                 Suggestion(output_name, names));
  OCTAVO_REQUIRE(count == 1, "the symbol has ", count, " outputs named ", Quote(output_name));
  return (*this)[std::ranges::find(names, output_name) - names.begin()];
}

Symbol Symbol::GetInternals() const {
  std::vector<Value> internals;
  for (const NodePtr& node : PostOrder(values_)) {
    for (Value& value : OutputsOf(node)) internals.push_back(std::move(value));
  }
  return Symbol(std::move(internals));
}

std::vector<std::string> Symbol::ListInputs() const {
  return NamesOf(Variables(GraphOf(*this)).all);
}

std::vector<std::string> Symbol::ListArguments() const {
  return NamesOf(Variables(GraphOf(*this)).arguments);
}

std::vector<std::string> Symbol::ListAuxiliaryStates() const {
  return NamesOf(Variables(GraphOf(*this)).auxiliary);
}

std::vector<std::string> Symbol::ListOutputs() const { return NamesOf(values_); }

Inferred<Shape> Symbol::InferShape(const ShapeMap& known) const {
  return InferField(*this, known, &ValueInfo::shape);
}

Inferred<DType> Symbol::InferType(const std::map<std::string, DType>& known) const {
  return InferField(*this, known, &ValueInfo::dtype);
}

Symbol Variable(const std::string& name, const VariableOptions& options) {
  OCTAVO_REQUIRE(!name.empty(), "a variable needs a name");
  Attributes attributes;
  if (options.shape) {
    Shape shape = *options.shape;
    std::ranges::replace(shape, kUnknownDim, 0);  // MXNet's spelling.
    attributes["__shape__"] = FormatAttribute(shape);
  }
  if (!options.dim_names.empty()) {
    OCTAVO_REQUIRE(options.shape && options.shape->size() == options.dim_names.size(),
                   "the variable ", Quote(name), " needs a shape with an axis for each name");
    attributes[kDimensionNamesKey] = Join(options.dim_names, ";");
  }
  if (options.dtype) attributes["__dtype__"] = std::to_string(TypeFlag(*options.dtype));
  return Symbol({MakeVariable(name, std::move(attributes))});
}

Symbol Group(const std::vector<Symbol>& symbols) {
  std::vector<Value> values;
  for (const Symbol& symbol : symbols) {
    values.insert(values.end(), symbol.values().begin(), symbol.values().end());
  }
  return Symbol(std::move(values));
}

}  // namespace octavo
