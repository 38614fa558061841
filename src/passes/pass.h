#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/attributes.h"
#include "graph/infer.h"
#include "graph/properties.h"
#include "graph/registry.h"
#include "graph/rewrite.h"

namespace octavo {

/// One pass over a graph: it looks for patterns, says what replaces each, and then finishes.
class Pass {
 public:
  using Replacement = std::function<Value(const Rewriter&)>;

  Pass(const Graph& graph, const Registry& registry) : graph_(graph), registry_(registry) {}

  const Graph& graph() const { return graph_; }
  const Registry& registry() const { return registry_; }
  /// Inferred at the first call, by InferWithInputRanks.
  const ValueInfo& InfoOf(const Value& value);
  bool IsFloat32(const Value& value) { return InfoOf(value).dtype == DType::kFloat32; }
  std::optional<int> RankOf(const Value& value);

  /// `last` has one output. The rest of its pattern drops out once nothing reads it.
  void Replace(const NodePtr& last, Replacement replacement);
  /// The rewritten and verified graph.
  Graph Finish(std::string_view name) const;

 private:
  const Graph& graph_;
  const Registry& registry_;
  std::optional<GraphFacts> facts_;
  std::unordered_map<const Node*, Replacement> replacements_;
};

/// Infers with the rank of each input, which is declared or else follows from the layers that read
/// it. A model also runs at sizes other than the declared ones, so `keep_sizes` can leave them out.
GraphFacts InferWithInputRanks(const Graph& graph, bool keep_sizes);

bool IsAnyOf(const Node& node, std::initializer_list<std::string_view> op_names);
/// Whether it maps each element of its only input on its own.
bool IsUnaryPointwise(const Node& node);
/// Whether it combines its two inputs element by element, with or without broadcasting.
bool IsBinaryPointwise(const Node& node);
bool Broadcasts(const Node& node);
/// Whether it gives the elements of input 0, in their order, under another shape.
bool IsReshape(const Node& node);
/// Of a float layer whose channels come before its window, and which can take a bias.
std::optional<LinearForm> FloatLayerForm(const Node& node);

/// The contents of a float32 constant, or null.
const Tensor* FloatConstant(const Value& value);

/// Makes `spec` stand for these nodes, in order, and give the value that the last one gave.
void StandFor(NodeSpec& spec, std::span<const NodePtr> nodes);
/// For a node whose value is none that the user knows: names it `<node>_<suffix>_output`.
void NameInnerValue(NodeSpec& spec, std::string_view suffix);
/// Changes the attributes and inputs, and finds the slots anew: `inputs` is by slot name, and the
/// other slots keep the values that `node` had, mapped.
NodeSpec Respecify(const Node& node, const Rewriter& rewriter, const Attributes& attributes,
                   const std::map<std::string, Value>& inputs);

// Each is described in docs/graph-passes.md. Fold runs them in this order.
void RemoveIdentities(Pass& pass);
void JoinNorms(Pass& pass);
Graph MoveChannelsFirst(const Graph& graph, const Registry& registry);
void UseLayerOperators(Pass& pass);
void FoldPadding(Pass& pass);
void JoinActivations(Pass& pass);
void JoinTanhGelu(Pass& pass);
void FoldScalesBackward(Pass& pass);
void FoldScalesForward(Pass& pass);
void KeepTokenAxes(Pass& pass);
void PutBatchFirst(Pass& pass);
void FindAttention(Pass& pass);
void DropIdleReshapes(Pass& pass);
void NarrowMasks(Pass& pass);
void ReadShapesEarly(Pass& pass);
Graph MergeRepeats(const Graph& graph);
void CancelSoftmaxTransposes(Pass& pass);
void FindResidualAdds(Pass& pass);

void FuseEpilogues(Pass& pass);

}  // namespace octavo
