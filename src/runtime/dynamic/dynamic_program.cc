#include "runtime/dynamic/dynamic_program.h"

#include <algorithm>
#include <chrono>
#include <cstring>

#include "core/check.h"
#include "core/fork_guard.h"
#include "core/shape.h"
#include "runtime/dynamic/eager_node.h"
#include "runtime/dynamic/room_pool.h"
#include "runtime/dynamic/segment.h"

namespace octavo {
namespace {

/// `info` is of the result, and says what no iteration can.
Tensor Stacked(const std::vector<Tensor>& parts, const ValueInfo& info) {
  if (parts.empty()) {
    Shape shape = info.shape.value_or(Shape{0});
    std::ranges::replace(shape, kUnknownDim, 0);
    return {*info.dtype, shape};
  }
  Shape shape = parts[0].shape();
  shape.insert(shape.begin(), std::ssize(parts));
  Tensor stacked = Tensor::Uninitialized(parts[0].dtype(), shape);
  auto* place = static_cast<std::byte*>(stacked.data());
  for (const Tensor& part : parts) {
    OCTAVO_REQUIRE(part.shape() == parts[0].shape() && part.dtype() == parts[0].dtype(),
                   "a scanned output has the shape ", parts[0].shape(), " in one iteration and ",
                   part.shape(), " in another");
    place = std::copy_n(static_cast<const std::byte*>(part.data()), part.size_bytes(), place);
  }
  return stacked;
}

template <class T>
Tensor ScalarTensor(T number) {
  Tensor scalar = Tensor::Uninitialized(DTypeOf<T>(), {});
  scalar.values<T>()[0] = number;
  return scalar;
}

}  // namespace

/// The values and working memory of one call at a time. kMaxNesting bounds its recursion.
class DynamicProgram::Interpreter {
 public:
  explicit Interpreter(DynamicProgram& program)
      : program_(program),
        graph_(program.graph_),
        plan_(program.plan_),
        values_(plan_.values.size()),
        states_(plan_.num_tasks) {
    for (size_t id = 0; id < values_.size(); ++id) {
      const ValueInfo& info = plan_.infos[id];
      if (info.constant)
        values_[id] = {{*info.constant}, Layout::kPlain, false, true, info.explicit_params};
    }
  }

  std::vector<Tensor> Run(std::span<const Tensor> inputs, const ValueObserver& observer,
                          std::span<double> seconds) {
    const RoomPool::Scope scope(rooms_);
    observer_ = observer ? &observer : nullptr;
    seconds_ = seconds;
    iterations_ = 0;
    std::ranges::fill(seconds, 0);
    for (size_t i = 0; i < inputs.size(); ++i) Write(IdOf({graph_.inputs()[i]}), {{inputs[i]}});
    RunBlock(plan_.main);
    std::vector<Tensor> results;
    for (const int id : plan_.main.results) {
      OCTAVO_REQUIRE(!values_[id].sequence, "the output ",
                     Quote(graph_.outputs()[results.size()].name), " is a sequence, not a tensor");
      // It may be an input, a constant or another output.
      results.push_back(values_[id].In(Layout::kPlain).Clone());
    }
    for (const int id : plan_.main.results) Release(id);
    for (const NodePtr& input : graph_.inputs()) Release(IdOf({input}));
    return results;
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct TaskState {
    SharedTask shared;
    std::unique_ptr<Workspace> workspace;
    std::unique_ptr<EagerNode> eager;
    std::vector<const HeldValue*> inputs;
    int first_output = 0;
  };

  int IdOf(const Value& value) const { return graph_.IdOf(value); }
  const HeldValue& Read(const Value& value) const { return values_[plan_.holders[IdOf(value)]]; }

  void Release(int id) {
    HeldValue& value = values_[id];
    if (value.is_constant) return;
    value.tensor = {};
    value.sequence.reset();
  }

  void Write(int id, HeldValue value) {
    value.is_constant = false;
    values_[id] = std::move(value);
    Show(id);
  }

  void Show(int id) const {
    const HeldValue& held = values_[plan_.holders[id]];
    if (observer_ == nullptr || held.sequence) return;
    const Tensor& tensor = held.tensor;
    (*observer_)({plan_.values[id], tensor.dtype(), tensor.shape(), held.layout, tensor.data()});
  }

  void ShowOutputs(const NodePtr& node) const {
    for (int i = 0; i < node->num_outputs() && observer_ != nullptr; ++i) Show(IdOf({node, i}));
  }

  void RunBlock(const Block& block) {
    OCTAVO_REQUIRE(block.failure.empty(), block.failure);
    for (const Task& task : block.tasks) {
      switch (task.kind) {
        case Task::Kind::kSegment:
          RunSegment(task, states_[task.id]);
          break;
        case Task::Kind::kNode:
          RunNode(task, states_[task.id]);
          break;
        case Task::Kind::kBranch:
          RunBranch(task);
          break;
        case Task::Kind::kLoop:
          RunLoop(task);
          break;
        case Task::Kind::kShow:
          ShowOutputs(task.nodes[0]);
      }
      for (const int id : task.releases) Release(id);
    }
  }

  void AddSeconds(size_t step, double seconds) const {
    if (step < seconds_.size()) seconds_[step] += seconds;
  }

  void RunSegment(const Task& task, TaskState& state) {
    if (!state.workspace) {
      state.shared = program_.Compile(task);
      state.workspace = state.shared.segment->program().NewWorkspace();
    }
    const Segment& segment = *state.shared.segment;
    std::vector<Tensor> inputs;
    inputs.reserve(task.reads.size());
    for (const int id : task.reads) {
      const Tensor& tensor = values_[id].tensor;
      OCTAVO_REQUIRE(!values_[id].sequence && tensor.shape() == plan_.infos[id].shape &&
                         tensor.dtype() == plan_.infos[id].dtype,
                     Quote(NameOf(plan_.values[id])), " should be a ", *plan_.infos[id].dtype,
                     " tensor of the shape ", *plan_.infos[id].shape);
      inputs.push_back(values_[id].In(Layout::kPlain));
    }
    ValueObserver observer;
    if (observer_ != nullptr) {
      observer = [&](const LiveValue& live) {
        const int id = segment.OriginalOf(live.value);
        if (id >= 0)
          (*observer_)({plan_.values[id], live.dtype, live.shape, live.layout, live.data});
      };
    }
    std::vector<double> seconds(seconds_.empty() ? 0 : segment.program().num_parts());
    std::vector<Tensor> results =
        segment.program().Run(inputs, *state.workspace, observer, seconds);
    for (size_t i = 0; i < seconds.size(); ++i) AddSeconds(state.shared.first_step + i, seconds[i]);
    for (size_t i = 0; i < results.size(); ++i) {
      const int id = task.writes[i];
      values_[id] = {
          {std::move(results[i])}, Layout::kPlain, false, false, plan_.infos[id].explicit_params};
    }
  }

  void RunNode(const Task& task, TaskState& state) {
    const NodePtr& node = task.nodes[0];
    if (!state.eager) {
      state.eager = std::make_unique<EagerNode>(node, program_.options_, program_.weights_);
      state.first_output = IdOf({node});
      for (size_t slot = 0; slot < node->inputs().size(); ++slot) {
        const bool is_label = node->slots()[slot].kind == SlotKind::kLabel;
        state.inputs.push_back(is_label ? nullptr : &Read(node->inputs()[slot]));
      }
    }
    const Clock::time_point start = seconds_.empty() ? Clock::time_point() : Clock::now();
    state.eager->Run(state.inputs,
                     std::span(values_).subspan(state.first_output, node->num_outputs()));
    int& step = state.shared.first_step;
    if (step < 0) step = program_.Register(task, state.eager->Description());
    if (!seconds_.empty())
      AddSeconds(step, std::chrono::duration<double>(Clock::now() - start).count());
    ShowOutputs(node);
  }

  static bool Holds(const HeldValue& condition, const Node& reader) {
    OCTAVO_REQUIRE(!condition.sequence && condition.tensor.size() == 1, Describe(reader),
                   ": its condition must be one value, but has the shape ",
                   condition.tensor.shape());
    return IsTrue(condition.tensor);
  }

  void RunBranch(const Task& task) {
    const NodePtr& node = task.nodes[0];
    const Block& side = task.blocks[Holds(Read(node->inputs()[0]), *node) ? 0 : 1];
    RunBlock(side);
    for (int i = 0; i < node->num_outputs(); ++i) Write(IdOf({node, i}), values_[side.results[i]]);
    ReleaseOwnResults(task, side);
  }

  void ReleaseOwnResults(const Task& task, const Block& block) {
    for (const int id : block.results) {
      if (!std::ranges::binary_search(task.reads, id)) Release(id);
    }
  }

  void RunLoop(const Task& task) {
    const NodePtr& end = task.nodes[0];
    const NodePtr& begin = end->inputs()[0].node;
    const Block& body = task.blocks[0];
    const Tensor& count = Read(begin->inputs()[0]).tensor;
    OCTAVO_REQUIRE(count.size() == 1, Describe(*end),
                   ": its trip count must be one number, but has the shape ", count.shape());
    const int64_t trips = count.As(DType::kInt64).values<int64_t>()[0];
    std::vector<HeldValue> carried;
    for (const Value& initial : std::span(begin->inputs()).subspan(kLoopHeader)) {
      carried.push_back(Read(initial));
    }
    std::vector<std::vector<Tensor>> scanned(end->num_outputs() - carried.size());

    const int first_argument = IdOf({begin});
    bool goes_on = Holds(Read(begin->inputs()[1]), *end);
    Write(first_argument + 1, {{ScalarTensor(true)}});
    for (int64_t iteration = 0; iteration < trips && goes_on; ++iteration) {
      OCTAVO_REQUIRE(++iterations_ <= kMaxIterations, Describe(*end),
                     ": the run is past the limit of ", kMaxIterations, " iterations");
      Write(first_argument, {{ScalarTensor(iteration)}});
      for (int i = 0; i < std::ssize(carried); ++i) {
        Write(first_argument + kLoopHeader + i, std::move(carried[i]));
      }
      RunBlock(body);
      auto result = body.results.begin();
      goes_on = Holds(values_[*result++], *end);
      for (HeldValue& value : carried) value = values_[*result++];
      for (std::vector<Tensor>& parts : scanned)
        parts.push_back(values_[*result++].In(Layout::kPlain));
    }

    int output = IdOf({end});
    for (HeldValue& value : carried) Write(output++, std::move(value));
    for (const std::vector<Tensor>& parts : scanned) {
      Write(output,
            {{WithContext(Describe(*end), [&] { return Stacked(parts, plan_.infos[output]); })}});
      ++output;
    }
    for (int i = 0; i < begin->num_outputs(); ++i) Release(first_argument + i);
    ReleaseOwnResults(task, body);
  }

  DynamicProgram& program_;
  const Graph& graph_;
  const DynamicPlan& plan_;
  /// By value id.
  std::vector<HeldValue> values_;
  /// By task id.
  std::vector<TaskState> states_;
  RoomPool rooms_;
  // Of the current call.
  const ValueObserver* observer_ = nullptr;
  std::span<double> seconds_;
  int64_t iterations_ = 0;
};

DynamicProgram::DynamicProgram(const Graph& graph, std::span<const Tensor> inputs,
                               const ScheduleOptions& options, WeightCache& weights)
    : graph_(graph),
      options_(options),
      weights_(weights),
      plan_(PlanDynamicRun(graph, inputs, options.observable)),
      tasks_(plan_.num_tasks) {}

DynamicProgram::~DynamicProgram() = default;

std::vector<Tensor> DynamicProgram::Run(std::span<const Tensor> inputs,
                                        const ValueObserver& observer, std::span<double> seconds) {
  std::unique_ptr<Interpreter> interpreter;
  if (const ForkSafeLock lock(idle_mutex_); !idle_.empty()) {
    interpreter = std::move(idle_.back());
    idle_.pop_back();
  }
  if (!interpreter) interpreter = std::make_unique<Interpreter>(*this);
  std::vector<Tensor> results = interpreter->Run(inputs, observer, seconds);
  const ForkSafeLock lock(idle_mutex_);
  idle_.push_back(std::move(interpreter));
  return results;
}

DynamicProgram::SharedTask DynamicProgram::Compile(const Task& task) {
  const ForkSafeLock lock(compile_mutex_);
  SharedTask& shared = tasks_[task.id];
  if (shared.segment) return shared;
  shared = {std::make_shared<Segment>(graph_, plan_, task, options_, weights_),
            static_cast<int>(steps_.size())};
  const Program& program = shared.segment->program();
  for (size_t step = 0; step < program.num_parts(); ++step)
    steps_.push_back(program.DescriptionOf(step));
  arena_bytes_ += program.arena_bytes();
  return shared;
}

int DynamicProgram::Register(const Task& task, LayerProfile description) {
  const ForkSafeLock lock(compile_mutex_);
  int& step = tasks_[task.id].first_step;
  if (step < 0) {
    step = static_cast<int>(steps_.size());
    steps_.push_back(std::move(description));
  }
  return step;
}

size_t DynamicProgram::num_parts() const {
  const ForkSafeLock lock(compile_mutex_);
  return steps_.size();
}

LayerProfile DynamicProgram::DescriptionOf(size_t step) const {
  const ForkSafeLock lock(compile_mutex_);
  return steps_.at(step);
}

size_t DynamicProgram::arena_bytes() const {
  const ForkSafeLock lock(compile_mutex_);
  return arena_bytes_;
}

}  // namespace octavo
