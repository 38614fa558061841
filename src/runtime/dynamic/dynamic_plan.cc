#include "runtime/dynamic/dynamic_plan.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <unordered_map>

#include "core/check.h"
#include "core/shape.h"
#include "graph/control_flow.h"

namespace octavo {
namespace {

using Kind = Task::Kind;

bool HasKnownShape(const ValueInfo& info) { return info.shape && IsKnown(*info.shape); }

/// Infers scope by scope, and gives each node a task of its own. kMaxNesting bounds the recursion.
class BlockInference {
 public:
  BlockInference(const Graph& graph, DynamicPlan& plan)
      : graph_(graph), scopes_(FindScopes(graph)), plan_(plan) {}

  Block InferBlock(int scope, std::span<const Value> results) {
    Block block;
    try {
      InferScope(scope, block);
    } catch (const Error& error) {
      return {.failure = error.what()};
    }
    for (const Value& result : results) block.results.push_back(HolderOf(result));
    return block;
  }

 private:
  int HolderOf(const Value& value) const { return plan_.holders[graph_.IdOf(value)]; }
  ValueInfo& InfoOf(const Value& value) const { return plan_.infos[graph_.IdOf(value)]; }

  void InferScope(int scope, Block& block) {
    for (const int id : scopes_.scopes[scope].nodes) {
      const NodePtr& node = graph_.nodes()[id];
      if (node->op() == nullptr || ControlOf(*node) == Control::kLoopBegin) continue;
      if (ControlOf(*node) == Control::kBranch) {
        InferBranch(node, block);
      } else if (ControlOf(*node) == Control::kLoopEnd) {
        InferLoop(node, block);
      } else {
        InferPlainNode(node, block);
      }
    }
  }

  void InferPlainNode(const NodePtr& node, Block& block) {
    std::vector<ValueInfo> inputs;
    bool is_static = !IsDynamic(*node);
    for (size_t slot = 0; slot < node->inputs().size(); ++slot) {
      inputs.push_back(InfoOf(node->inputs()[slot]));
      is_static &= node->slots()[slot].kind == SlotKind::kLabel || HasKnownShape(inputs.back());
    }
    std::vector<ValueInfo> outputs = InferNode(*node, std::move(inputs), Evaluate::kAllConstants);
    is_static &= std::ranges::all_of(outputs, HasKnownShape);
    const bool is_constant = std::ranges::all_of(
        outputs, [](const ValueInfo& info) { return info.constant.has_value(); });
    std::ranges::move(outputs, &InfoOf({node}));
    block.tasks.push_back({is_constant ? Kind::kShow
                           : is_static ? Kind::kSegment
                                       : Kind::kNode,
                           {node}});
  }

  void InferBranch(const NodePtr& node, Block& block) {
    const int first_side = scopes_.inner_of[graph_.IdOf(*node)];
    const auto values_of = [&](int side) {
      return std::span(node->inputs()).subspan(BranchSlot(*node, side, 0), node->num_outputs());
    };
    if (const std::optional<Tensor>& condition = InfoOf(node->inputs()[0]).constant) {
      const int side = WithContext(Describe(*node), [&] { return IsTrue(*condition) ? 0 : 1; });
      InferScope(first_side + side, block);
      for (const Value& output : OutputsOf(node)) {
        InfoOf(output) = InfoOf(values_of(side)[output.index]);
        plan_.holders[graph_.IdOf(output)] = HolderOf(values_of(side)[output.index]);
      }
      block.tasks.push_back({Kind::kShow, {node}});
      return;
    }
    Task task{Kind::kBranch, {node}};
    for (const int side : {0, 1})
      task.blocks.push_back(InferBlock(first_side + side, values_of(side)));
    OCTAVO_REQUIRE(task.blocks[0].failure.empty() || task.blocks[1].failure.empty(),
                   task.blocks[0].failure);
    // Nothing comes out of a side that fails.
    const int first = task.blocks[0].failure.empty() ? 0 : 1;
    const int last = task.blocks[1].failure.empty() ? 1 : 0;
    for (const Value& output : OutputsOf(node)) {
      const ValueInfo& a = InfoOf(values_of(first)[output.index]);
      const ValueInfo& b = InfoOf(values_of(last)[output.index]);
      InfoOf(output) = {a.dtype, EitherShape(a.shape, b.shape)};
      plan_.holders[graph_.IdOf(output)] = graph_.IdOf(output);
    }
    block.tasks.push_back(std::move(task));
  }

  /// Opens what a carried value's shape does not share with `next`. It stays open when an outer
  /// loop comes round again, or the work would multiply with each level.
  static bool Widen(ValueInfo& carried, const ValueInfo& next) {
    if (!carried.dtype) {
      carried = {next.dtype, next.shape};
      return true;
    }
    const std::optional<Shape> before = carried.shape;
    carried.shape = EitherShape(before, next.shape);
    return carried.shape != before;
  }

  void InferLoop(const NodePtr& end, Block& block) {
    const NodePtr& begin = end->inputs()[0].node;
    const int slots = begin->num_outputs();
    InfoOf({begin, 0}) = {DType::kInt64, Shape()};
    InfoOf({begin, 1}) = {DType::kBool, Shape()};
    for (int i = kLoopHeader; i < slots; ++i) Widen(InfoOf({begin, i}), InfoOf(begin->inputs()[i]));
    Block body;
    for (bool changed = true; changed;) {
      body = InferBlock(scopes_.inner_of[graph_.IdOf(*end)], std::span(end->inputs()).subspan(1));
      changed = false;
      for (int i = kLoopHeader; i < slots && body.failure.empty(); ++i) {
        changed |= Widen(InfoOf({begin, i}), InfoOf(end->inputs()[i]));
      }
    }
    for (const Value& output : OutputsOf(end)) {
      const int slot = kLoopHeader + output.index;
      if (slot < slots) {
        InfoOf(output) = InfoOf({begin, slot});
        continue;
      }
      const ValueInfo& scanned = InfoOf(end->inputs()[slot]);
      ValueInfo& stacked = InfoOf(output) = {scanned.dtype.value_or(DType::kFloat32)};
      if (!scanned.shape || !body.failure.empty()) continue;
      stacked.shape = scanned.shape;
      stacked.shape->insert(stacked.shape->begin(), kUnknownDim);
    }
    block.tasks.push_back({Kind::kLoop, {end}, {std::move(body)}});
  }

  const Graph& graph_;
  Scopes scopes_;
  DynamicPlan& plan_;
};

/// Drops the tasks that nothing needs, joins the static ones and finds when values die.
class BlockScheduler {
 public:
  BlockScheduler(const Graph& graph, DynamicPlan& plan, bool observable)
      : graph_(graph), plan_(plan), observable_(observable) {}

  /// Returns what the block reads from outside itself.
  std::set<int> Schedule(Block& block) {
    std::set<int> outside = Prune(block);
    JoinSegments(block);
    FindLifetimes(block);
    return outside;
  }

 private:
  void AddRead(int value, std::set<int>& reads) const {
    if (!plan_.infos[value].constant) reads.insert(plan_.holders[value]);
  }

  std::set<int> ReadsOf(Task& task) {
    const NodePtr& node = task.nodes[0];
    std::set<int> reads;
    for (Block& inner : task.blocks) reads.merge(Schedule(inner));
    std::span<const Value> inputs = node->inputs();
    if (task.kind == Kind::kBranch) inputs = inputs.first(1);
    if (task.kind == Kind::kLoop) {
      for (const Value& own : OutputsOf(inputs[0].node)) reads.erase(graph_.IdOf(own));
      inputs = inputs[0].node->inputs();
    }
    for (size_t slot = 0; slot < inputs.size() && task.kind != Kind::kShow; ++slot) {
      if (node->slots()[slot].kind != SlotKind::kLabel) AddRead(graph_.IdOf(inputs[slot]), reads);
    }
    for (const Value& output : OutputsOf(node)) {
      if (task.kind == Kind::kShow) AddRead(graph_.IdOf(output), reads);
    }
    return reads;
  }

  std::set<int> Prune(Block& block) {
    std::set<int> needed;
    for (const int result : block.results) AddRead(result, needed);
    std::vector<Task> kept;
    for (auto task = block.tasks.rbegin(); task != block.tasks.rend(); ++task) {
      bool is_needed = task->kind == Kind::kShow && observable_;
      for (const Value& output : OutputsOf(task->nodes[0])) {
        const int id = graph_.IdOf(output);
        if (task->kind == Kind::kShow || plan_.infos[id].constant) continue;
        is_needed |= needed.erase(id) > 0;
        task->writes.push_back(id);
      }
      if (!is_needed) continue;
      const std::set<int> reads = ReadsOf(*task);
      task->reads.assign(reads.begin(), reads.end());
      needed.insert(reads.begin(), reads.end());
      kept.push_back(std::move(*task));
    }
    std::ranges::reverse(kept);
    block.tasks = std::move(kept);
    return needed;
  }

  /// A static node joins the first segment that can have all its inputs.
  static void JoinSegments(Block& block) {
    struct Round {
      Task segment{Kind::kSegment};
      std::vector<Task> others;
    };
    std::map<int, Round> rounds;
    // Twice the round of its writer, plus one if that is no segment.
    std::unordered_map<int, int> times;
    for (Task& task : block.tasks) {
      int time = 0;
      for (const int value : task.reads) time = std::max(time, times[value]);
      const bool is_static = task.kind == Kind::kSegment;
      time += time % 2 == (is_static ? 1 : 0);
      for (const int value : task.writes) times[value] = time;
      Round& round = rounds[time / 2];
      if (!is_static) {
        round.others.push_back(std::move(task));
        continue;
      }
      round.segment.nodes.push_back(task.nodes[0]);
      for (const int value : task.reads) round.segment.reads.push_back(value);
      for (const int value : task.writes) round.segment.writes.push_back(value);
    }
    block.tasks.clear();
    for (auto& [index, round] : rounds) {
      std::set<int> outside(round.segment.reads.begin(), round.segment.reads.end());
      for (const int value : round.segment.writes) outside.erase(value);
      round.segment.reads.assign(outside.begin(), outside.end());
      if (!round.segment.nodes.empty()) block.tasks.push_back(std::move(round.segment));
      std::ranges::move(round.others, std::back_inserter(block.tasks));
    }
  }

  void FindLifetimes(Block& block) {
    std::set<int> own;
    for (const Task& task : block.tasks) own.insert(task.writes.begin(), task.writes.end());
    std::set<int> read_later(block.results.begin(), block.results.end());
    for (auto task = block.tasks.rbegin(); task != block.tasks.rend(); ++task) {
      task->id = plan_.num_tasks++;
      const auto is_unread = [&](int value) { return !read_later.contains(value); };
      if (task->kind == Kind::kSegment) std::erase_if(task->writes, is_unread);
      std::ranges::copy_if(task->writes, std::back_inserter(task->releases), is_unread);
      for (const int value : task->reads) {
        if (read_later.insert(value).second && own.contains(value)) task->releases.push_back(value);
      }
    }
  }

  const Graph& graph_;
  DynamicPlan& plan_;
  bool observable_;
};

}  // namespace

DynamicPlan PlanDynamicRun(const Graph& graph, std::span<const Tensor> inputs, bool observable) {
  DynamicPlan plan;
  for (const NodePtr& node : graph.nodes()) {
    for (const Value& value : OutputsOf(node)) {
      plan.holders.push_back(static_cast<int>(plan.values.size()));
      plan.values.push_back(value);
      plan.infos.push_back(node->is_constant() ? ValueInfo::Of(*ConstantOf(value)) : ValueInfo());
    }
  }
  std::vector<std::string> shapes;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const NodePtr& input = graph.inputs()[i];
    plan.infos[graph.IdOf(Value{input})] = {inputs[i].dtype(), inputs[i].shape()};
    shapes.push_back(Cat(Quote(input->name()), " of shape ", inputs[i].shape()));
  }
  std::vector<Value> results;
  for (const GraphOutput& output : graph.outputs()) results.push_back(output.value);
  plan.main = BlockInference(graph, plan).InferBlock(0, results);
  OCTAVO_REQUIRE(plan.main.failure.empty(), "cannot run on ", Join(shapes, " and "), ": ",
                 plan.main.failure);
  BlockScheduler(graph, plan, observable).Schedule(plan.main);
  return plan;
}

bool HasOpenShapes(const Graph& graph, std::span<const Tensor> inputs) {
  try {
    const DynamicPlan plan = PlanDynamicRun(graph, inputs, /*observable=*/false);
    return std::ranges::any_of(plan.values, [&](const Value& value) {
      return value.node->op() != nullptr && !HasKnownShape(plan.infos[graph.IdOf(value)]);
    });
  } catch (const Error&) {
    return false;
  }
}

}  // namespace octavo
