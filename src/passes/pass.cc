#include "passes/pass.h"

#include <algorithm>

#include "core/check.h"
#include "core/shape.h"
#include "graph/passes.h"

namespace octavo {
namespace {

/// By value id: the rank that some later convolution needs, or 0.
std::vector<int> NeededRanks(const Graph& graph) {
  std::vector<int> ranks(graph.num_values());
  for (auto at = graph.nodes().rbegin(); at != graph.nodes().rend(); ++at) {
    const Node& node = **at;
    int rank = 0;
    if (const std::optional<LinearForm> form = LinearFormOf(node); form && form->window) {
      rank = form->window_rank + 2;
    } else if (KeepsShape(node) || IsAnyOf(node, {"Pad", "transpose", "Pooling", "Concat"}) ||
               (IsBinaryPointwise(node) && node.inputs()[1].node->is_constant())) {
      rank = ranks[graph.IdOf(Value{*at})];
    }
    if (rank > 0) ranks[graph.IdOf(node.inputs()[0])] = rank;
  }
  return ranks;
}

}  // namespace

const ValueInfo& Pass::InfoOf(const Value& value) {
  if (!facts_) facts_ = InferWithInputRanks(graph_, /*keep_sizes=*/true);
  return (*facts_)[value];
}

std::optional<int> Pass::RankOf(const Value& value) {
  const std::optional<Shape>& shape = InfoOf(value).shape;
  return shape ? std::optional(Rank(*shape)) : std::nullopt;
}

void Pass::Replace(const NodePtr& last, Replacement replacement) {
  replacements_[last.get()] = std::move(replacement);
}

Graph Pass::Finish(std::string_view name) const {
  if (replacements_.empty()) return graph_;
  const auto rule = [&](const NodePtr& node, const Rewriter& rewriter) -> std::vector<Value> {
    const auto found = replacements_.find(node.get());
    if (found == replacements_.end()) return {};
    return {found->second(rewriter)};
  };
  return Verified(name, graph_, Rewrite(graph_, rule));
}

GraphFacts InferWithInputRanks(const Graph& graph, bool keep_sizes) {
  const std::vector<int> ranks = NeededRanks(graph);
  InfoMap known;
  for (const NodePtr& node : graph.nodes()) {
    if (!node->is_variable()) continue;
    std::optional<Shape>& shape = known[node->name()].shape;
    shape = DeclaredInfo(*node).shape;
    const NodePtr reader = graph.SoleConsumer({node});
    const int rank = ranks[graph.IdOf(Value{node})];
    if (shape && !keep_sizes) {
      std::ranges::fill(*shape, kUnknownDim);
    } else if (!shape && rank > 0) {
      shape = Shape(rank, kUnknownDim);
    } else if (!shape && reader && reader->Is("Flatten")) {
      shape = Shape(2, kUnknownDim);  // Nothing else can tell what the real rank is.
    }
  }
  return Infer(graph, known);
}

bool IsAnyOf(const Node& node, std::initializer_list<std::string_view> op_names) {
  return node.op() != nullptr && std::ranges::find(op_names, node.op()->name) != op_names.end();
}

bool IsUnaryPointwise(const Node& node) {
  return node.inputs().size() == 1 && node.num_outputs() == 1 &&
         (ScalarFormOf(node) || MovementOf(node) == Movement::kConvert);
}

bool IsBinaryPointwise(const Node& node) {
  return node.inputs().size() == 2 &&
         (node.op()->shape_rule == ShapeRule::kElementwise || Broadcasts(node));
}

bool Broadcasts(const Node& node) { return node.op()->shape_rule == ShapeRule::kBroadcast; }

bool IsReshape(const Node& node) {
  return IsAnyOf(node, {"Reshape", "onnx_Reshape", "Flatten", "expand_dims", "squeeze"});
}

std::optional<LinearForm> FloatLayerForm(const Node& node) {
  std::optional<LinearForm> form = LinearFormOf(node);
  const bool fits = form && node.op()->reference_op.empty() && !form->view.channels_last &&
                    !form->with_bias.empty();
  return fits ? form : std::nullopt;
}

const Tensor* FloatConstant(const Value& value) {
  const Tensor* constant = ConstantOf(value);
  return constant != nullptr && constant->dtype() == DType::kFloat32 ? constant : nullptr;
}

void StandFor(NodeSpec& spec, std::span<const NodePtr> nodes) {
  spec.origins.clear();
  for (const NodePtr& node : nodes) {
    spec.origins.insert(spec.origins.end(), node->origins().begin(), node->origins().end());
  }
  spec.output_names = {nodes.back()->output_name(0)};
}

void NameInnerValue(NodeSpec& spec, std::string_view suffix) {
  spec.output_names = {Cat(spec.name, '_', suffix, "_output")};
  spec.origins.back().output = spec.output_names[0];
}

NodeSpec Respecify(const Node& node, const Rewriter& rewriter, const Attributes& attributes,
                   const std::map<std::string, Value>& inputs) {
  NodeSpec spec = node.spec();
  for (const auto& [key, value] : attributes) spec.attributes[key] = value;
  spec.inputs.clear();
  for (const Slot& slot : SlotsOf(*spec.op, spec.attributes)) {
    const auto given = inputs.find(slot.name);
    spec.inputs.push_back(given != inputs.end() ? given->second
                                                : rewriter.Map(node.input(slot.name)));
  }
  return spec;
}

}  // namespace octavo
