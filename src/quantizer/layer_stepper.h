#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "calibration/samples.h"
#include "evaluation/scoring.h"
#include "graph/infer.h"

namespace octavo {

/// Changes to what one node reads.
struct InputEdits {
  /// By slot position: replaces a constant.
  std::map<int, Tensor> constants;
  /// Gives what a slot that is no constant reads in place of its value.
  std::function<Tensor(int slot, const Tensor&)> values;
};

/// Runs a graph one node at a time over a set of samples, and holds only the values that are still
/// to be read. Trying a node several ways then costs that node alone.
///
///   for (const NodePtr& node : graph.nodes()) {
///     if (stepper.Computes(*node)) stepper.Advance(node, stepper.Run(node));
///   }
class LayerStepper {
 public:
  /// The graph must outlive it.
  LayerStepper(const Graph& graph, std::span<const Sample> samples);

  /// False for variables, and for nodes that are the same in every run or that nothing needs.
  bool Computes(const Node& node) const { return computes_[graph_.IdOf(node)]; }
  /// Whether it lies in a loop, of which only the last iteration is run.
  bool Repeats(const Node& node) const { return !repeats_.empty() && repeats_[graph_.IdOf(node)]; }
  /// Every output of the node for each sample, or none for a sample that does not reach it.
  Outputs Run(const NodePtr& node, const InputEdits& edits = {}) const;
  /// Takes these as the node's outputs, and moves on.
  void Advance(const NodePtr& node, Outputs outputs);

 private:
  class NodeProgram;

  /// Branches, loops and whatever is no real number are taken from a run of the whole graph, so
  /// that no edit changes a path or a shape.
  void FollowTraces(std::span<const Sample> samples);

  const Graph& graph_;
  /// One for each set of input shapes.
  std::vector<GraphFacts> facts_;
  /// By sample: its place in `facts_`.
  std::vector<size_t> shape_sets_;
  std::vector<bool> computes_;
  /// By node id, and then by sample. Empty for a graph with no dynamic node.
  std::vector<bool> repeats_;
  std::vector<std::vector<bool>> reached_;
  /// By value id.
  std::vector<int> reads_left_;
  /// By value id, then by sample.
  std::vector<std::vector<Tensor>> values_;
};

/// The first samples, from one to `most`, that fit in a fixed budget of memory if each takes
/// `bytes_an_element` for every element of its largest value.
std::span<const Sample> SamplesThatFit(const Graph& graph, std::span<const Sample> samples,
                                       size_t most, size_t bytes_an_element);

}  // namespace octavo
