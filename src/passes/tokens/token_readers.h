#pragma once

#include <functional>
#include <set>
#include <vector>

#include "graph/infer.h"

namespace octavo {

/// Whether a node's result follows from the shape of its input, whatever that holds.
bool ReadsOnlyShape(const Node& node);
/// The same, or whether it only rearranges its input for such nodes, in a few steps.
bool ServesOnlyShapes(const Graph& graph, const NodePtr& node, int steps = 4);
/// The one node that reads what a value holds, if it is no output. Otherwise null.
NodePtr SoleReader(const Graph& graph, const Value& value);
/// By value id: whether it only goes into the scores of a softmax, where -inf is a mask.
std::vector<bool> FindScoreValues(const Graph& graph);
/// Whether a graph has attention, or a layer with a range for each token.
bool HasTokenLayers(const Graph& graph);
/// What holds at any size of the inputs. One that declares no rank is taken to have the least with
/// which attention has sequences to work on.
GraphFacts InferForTokens(const Graph& graph);

/// Which tokens of a (sequences, tokens, channels) value are read.
struct TokenNeeds {
  bool first = false;
  /// Those that are no padding. A model's outputs count as this.
  bool real = false;
  bool all = false;
};

/// Tells what the nodes after some attention layers would miss if padding were left out.
class TokenReaders {
 public:
  /// `attention_terms` has the masks and biases of each layer.
  TokenReaders(const Graph& graph, const GraphFacts& facts,
               const std::vector<std::vector<Value>>& attention_terms);

  /// Whether each layer has a term that follows from what the model's inputs hold.
  bool has_padding() const { return has_padding_; }
  TokenNeeds NeedsOf(const Value& value, const std::function<bool(const Node&)>& ignores) const;

 private:
  /// The model's inputs whose contents a value follows from.
  std::set<const Node*> SourcesOf(const Value& value, bool& computes) const;
  bool IsMask(const Value& value) const;
  bool Masks(const Use& use, int axis) const;
  bool TakesFirst(const Use& use, int axis) const;

  const Graph& graph_;
  const GraphFacts& facts_;
  std::set<const Node*> mask_inputs_;
  bool has_padding_;
};

}  // namespace octavo
