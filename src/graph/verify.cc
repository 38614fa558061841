#include "core/check.h"
#include "core/shape.h"
#include "graph/infer.h"
#include "graph/passes.h"

namespace octavo {
namespace {

std::vector<std::string> InputNames(const Graph& graph) {
  std::vector<std::string> names;
  for (const NodePtr& input : graph.inputs()) names.push_back(input->name());
  return names;
}

void CompareOutputs(const Graph& before, const Graph& after) {
  OCTAVO_REQUIRE(before.outputs().size() == after.outputs().size(),
                 "the number of outputs changed");
  const GraphFacts old_facts = Infer(before);
  const GraphFacts new_facts = Infer(after);
  for (size_t i = 0; i < before.outputs().size(); ++i) {
    const std::string& name = before.outputs()[i].name;
    const ValueInfo& was = old_facts[before.outputs()[i].value];
    const ValueInfo& is = new_facts[after.outputs()[i].value];
    OCTAVO_REQUIRE(after.outputs()[i].name == name, "the output ", Quote(name), " was renamed");
    OCTAVO_REQUIRE(was.dtype == is.dtype, "the output ", Quote(name), " went from ", *was.dtype,
                   " to ", *is.dtype);
    OCTAVO_REQUIRE(!was.shape || !is.shape || Unify(*was.shape, *is.shape), "the output ",
                   Quote(name), " went from ", *was.shape, " to ", *is.shape);
  }
}

}  // namespace

Graph Verified(std::string_view pass, const Graph& before, const Graph& after) {
  if (after.nodes() == before.nodes()) return after;
  return WithContext(Cat("after the pass '", pass, "'"), [&] {
    Graph result = MakeNamesUnique(after);
    OCTAVO_REQUIRE(InputNames(result) == InputNames(before), "the inputs changed from (",
                   Join(InputNames(before)), ") to (", Join(InputNames(result)), ")");
    CompareOutputs(before, result);
    return result;
  });
}

}  // namespace octavo
