#include "passes/tokens/shape_probe.h"

#include <algorithm>

#include "core/shape.h"
#include "passes/pass.h"

namespace octavo {

InfoMap RankedInputs(const Graph& graph) {
  const GraphFacts facts = InferWithInputRanks(graph, /*keep_sizes=*/true);
  InfoMap inputs;
  for (const NodePtr& input : graph.inputs()) inputs[input->name()].shape = facts[{input}].shape;
  if (std::ranges::all_of(inputs, [](const auto& input) { return input.second.shape.has_value(); }))
    return inputs;
  for (const int rank : {2, 3}) {
    InfoMap guessed = inputs;
    for (auto& [name, info] : guessed) info.shape = info.shape.value_or(Shape(rank, kUnknownDim));
    try {
      const GraphFacts tried = Infer(graph, guessed);
      const auto reads_sequences = [&](const NodePtr& node) {
        const std::optional<Shape>& shape = tried[{node}].shape;
        return LinearFormOf(*node) && shape && Rank(*shape) > 2;
      };
      if (std::ranges::any_of(graph.nodes(), reads_sequences)) return guessed;
    } catch (const Error&) {
      continue;
    }
  }
  return inputs;
}

GraphFacts ProbeShapes(const Graph& graph, int64_t batch, int64_t length) {
  const GraphFacts always = Infer(graph, RankedInputs(graph));
  const auto sized = [&](ValueInfo info) {
    for (size_t axis = 0; info.shape && axis < info.shape->size(); ++axis) {
      if ((*info.shape)[axis] == kUnknownDim) (*info.shape)[axis] = axis == 0 ? batch : length;
    }
    return info;
  };
  std::vector<ValueInfo> infos(graph.num_values());
  for (const NodePtr& node : graph.nodes()) {
    std::vector<ValueInfo> inputs;
    for (const Value& input : node->inputs()) inputs.push_back(infos[graph.IdOf(input)]);
    std::vector<ValueInfo> outputs;
    try {
      if (node->op() != nullptr)
        outputs = InferNode(*node, std::move(inputs), Evaluate::kSmallConstants);
    } catch (const Error&) {
      outputs.clear();
    }
    for (const Value& value : OutputsOf(node)) {
      infos[graph.IdOf(value)] = outputs.empty() ? sized(always[value]) : outputs[value.index];
    }
  }
  return {graph, std::move(infos)};
}

int ShapeProbes::RankOf(const Value& value) const {
  const auto rank = [&](const GraphFacts& probe) {
    const std::optional<Shape>& shape = probe[value].shape;
    return shape && IsKnown(*shape) ? std::optional(Rank(*shape)) : std::nullopt;
  };
  return Agreed(rank).value_or(0);
}

std::optional<int64_t> ShapeProbes::FixedDim(const Value& value, int axis) const {
  const int rank = RankOf(value);
  if (axis >= rank || axis < -rank) return std::nullopt;
  return Agreed([&](const GraphFacts& probe) {
    return std::optional((*probe[value].shape)[NormalizeAxis(axis, rank)]);
  });
}

std::optional<float> ShapeProbes::ScalarOf(const Value& value) const {
  return Agreed([&](const GraphFacts& probe) -> std::optional<float> {
    const std::optional<Tensor>& constant = probe[value].constant;
    if (!constant || constant->size() != 1 || constant->dtype() != DType::kFloat32)
      return std::nullopt;
    return constant->values<float>()[0];
  });
}

bool ShapeProbes::SameShape(const Value& a, const Value& b) const {
  return RankOf(a) > 0 &&
         All([&](const GraphFacts& probe) { return probe[a].shape == probe[b].shape; });
}

}  // namespace octavo
