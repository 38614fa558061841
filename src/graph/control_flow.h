#pragma once

// Branches and loop bodies lie in the graph itself, so passes, calibration and files treat their
// nodes like any other. Which nodes make up each follows from who reads them.
//
//   Control::kBranch     (condition, then..., else...) -> the values of one side, the only one that
//                        is computed
//   Control::kLoopBegin  (trip count, condition, initial...) -> (iteration, condition, carried...)
//   Control::kLoopEnd    (the begin's iteration, condition, carried..., scanned...) -> (carried...,
//                        stacked...)

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "graph/operator.h"

namespace octavo {

/// Branches and bodies within each other.
inline constexpr int kMaxNesting = 64;
/// Of all loops together in one run, so that one with no end is an error.
inline constexpr int64_t kMaxIterations = 10'000'000;
/// The slots of a loop's begin and end, and the begin's outputs, before the carried values.
inline constexpr int kLoopHeader = 2;

/// What a value holds in a run. What inference says of a sequence holds for each of its tensors.
struct Datum {
  Tensor tensor;
  /// Null for a tensor.
  std::shared_ptr<const std::vector<Tensor>> sequence;
};

inline Control ControlOf(const Node& node) {
  return node.op() == nullptr ? Control::kNone : node.op()->control;
}
/// Whether it is control flow, or finds the shapes of its outputs as it runs.
bool IsDynamic(const Node& node);
bool HasDynamicNodes(const Graph& graph);

/// The slot that gives a branch's output on side 0 (then) or 1 (else).
inline int BranchSlot(const Node& branch, int side, int output) {
  return 1 + side * branch.num_outputs() + output;
}
/// The one element of a condition.
bool IsTrue(const Tensor& condition);
/// What holds of a value that may have either shape.
std::optional<Shape> EitherShape(const std::optional<Shape>& a, const std::optional<Shape>& b);

/// The nodes that run together: those of the model itself, of one side of a branch, or of a body.
struct Scope {
  int parent = -1;
  /// The branch or the loop's end.
  int owner = -1;
  int depth = 0;
  /// In order. A loop's begin is in the scope of its end.
  std::vector<int> nodes;
};

struct Scopes {
  /// The first is the model's own.
  std::vector<Scope> scopes;
  /// By node.
  std::vector<int> scope_of;
  /// By node: a loop's body, or a branch's first side, which the second follows.
  std::vector<int> inner_of;
};

/// A node of any graph, with the earlier node that each of its slots reads.
struct FlowNode {
  Control control = Control::kNone;
  std::vector<int> sources;
};

/// A node lies in the innermost scope that holds all its readers, but outside the loops whose
/// values it does not depend on. Loops that do not nest properly are an error.
Scopes FindScopes(std::span<const FlowNode> nodes, std::span<const int> outputs,
                  const std::function<std::string(int)>& describe);
/// By the graph's node ids.
Scopes FindScopes(const Graph& graph);

}  // namespace octavo
