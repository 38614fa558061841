#pragma once

#include <span>
#include <string>
#include <vector>

#include "graph/infer.h"

namespace octavo {

struct Block;

/// One step of a dynamic run. Values go by their ids in the graph.
struct Task {
  enum class Kind : uint8_t {
    /// Nodes whose shapes follow from those of the model's inputs, as one Program.
    kSegment,
    /// A node whose shapes are found in the run.
    kNode,
    kBranch,
    kLoop,
    /// Shows an observer the outputs of a node that need not run.
    kShow,
  };

  Kind kind = Kind::kNode;
  /// One, except in a segment. A loop has its end.
  std::vector<NodePtr> nodes;
  /// A branch's two sides, or a loop's body.
  std::vector<Block> blocks;
  /// What it takes from outside itself, less constants.
  std::vector<int> reads;
  /// A segment lists only what is read outside it.
  std::vector<int> writes;
  /// What its block has computed and no longer needs after it.
  std::vector<int> releases;
  /// Dense over the whole plan.
  int id = 0;
};

struct Block {
  std::vector<Task> tasks;
  /// Those of a body start with its condition.
  std::vector<int> results;
  /// Why it cannot run at these input shapes. It has no tasks then.
  std::string failure;
};

/// What follows from the shapes of a model's inputs about how it runs. A branch whose condition
/// follows from them is gone, and the side that it takes has joined the nodes round it.
struct DynamicPlan {
  /// By value id.
  std::vector<Value> values;
  std::vector<ValueInfo> infos;
  /// The value that holds it: itself, unless it is the output of a branch that is gone.
  std::vector<int> holders;
  Block main;
  int num_tasks = 0;
};

DynamicPlan PlanDynamicRun(const Graph& graph, std::span<const Tensor> inputs, bool observable);

/// Whether the graph takes these inputs, but some shape in it depends on what they hold.
bool HasOpenShapes(const Graph& graph, std::span<const Tensor> inputs);

}  // namespace octavo
