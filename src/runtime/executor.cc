#include "runtime/executor.h"

#include <algorithm>
#include <list>
#include <mutex>
#include <numeric>

#include "core/check.h"
#include "core/dtype.h"
#include "core/parallel.h"
#include "graph/infer.h"
#include "runtime/program.h"

namespace octavo {
namespace {

constexpr int kMostThreads = 1024;

/// A Program with the workspaces that no call is using.
class CachedProgram {
 public:
  CachedProgram(const Graph& graph, std::span<const Tensor> inputs, const ScheduleOptions& options,
                WeightCache& weights)
      : program_(graph, inputs, options, weights), threads_(AvailableThreads()) {
    for (const Tensor& input : inputs) signature_.emplace_back(input.dtype(), input.shape());
  }

  const Program& program() const { return program_; }

  bool Fits(std::span<const Tensor> inputs) const {
    const auto same = [](const Tensor& input, const std::pair<DType, Shape>& compiled) {
      return input.dtype() == compiled.first && input.shape() == compiled.second;
    };
    return threads_ == AvailableThreads() && std::ranges::equal(inputs, signature_, same);
  }

  std::vector<Tensor> Run(std::span<const Tensor> inputs, const ValueObserver& observer,
                          std::span<double> seconds = {}) {
    std::unique_ptr<Workspace> workspace = TakeWorkspace();
    std::vector<Tensor> results = program_.Run(inputs, *workspace, observer, seconds);
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(workspace));
    return results;
  }

 private:
  std::unique_ptr<Workspace> TakeWorkspace() {
    if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
      std::unique_ptr<Workspace> workspace = std::move(idle_.back());
      idle_.pop_back();
      return workspace;
    }
    return program_.NewWorkspace();
  }

  Program program_;
  int threads_;
  std::vector<std::pair<DType, Shape>> signature_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Workspace>> idle_;
};

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace

struct Executor::State {
  Graph graph;
  ExecutorOptions options;
  std::vector<DType> input_types;
  WeightCache weights;
  /// Held while compiling, so that calls whose Program is ready need not wait.
  std::mutex compile_mutex;
  std::mutex cache_mutex;
  /// The most recently used first.
  std::list<std::shared_ptr<CachedProgram>> cache;

  State(Graph runs, const ExecutorOptions& given) : graph(std::move(runs)), options(given) {}

  std::shared_ptr<CachedProgram> Find(std::span<const Tensor> inputs) {
    const std::scoped_lock lock(cache_mutex);
    const auto found =
        std::ranges::find_if(cache, [&](const auto& entry) { return entry->Fits(inputs); });
    if (found == cache.end()) return nullptr;
    cache.splice(cache.begin(), cache, found);
    return cache.front();
  }

  std::shared_ptr<CachedProgram> ProgramFor(std::span<const Tensor> inputs) {
    OCTAVO_REQUIRE(inputs.size() == graph.inputs().size(), "the model takes ",
                   graph.inputs().size(), " inputs, not ", inputs.size());
    if (auto program = Find(inputs)) return program;
    const std::scoped_lock compiling(compile_mutex);
    if (auto program = Find(inputs)) return program;
    auto program = std::make_shared<CachedProgram>(
        graph, inputs, ScheduleOptions{options.kernels == Kernels::kOneDnn, options.observable},
        weights);
    const std::scoped_lock lock(cache_mutex);
    cache.push_front(program);
    if (std::ssize(cache) > options.max_programs) cache.pop_back();
    return program;
  }
};

Executor::Executor(const Graph& graph, const ExecutorOptions& options)
    : state_(std::make_unique<State>(graph, options)) {
  OCTAVO_REQUIRE(options.threads >= 0 && options.threads <= kMostThreads,
                 "threads must lie between 0 and ", kMostThreads, ", not ", options.threads);
  OCTAVO_REQUIRE(options.max_programs > 0, "max_programs must be positive");
  if (options.threads == 0) state_->options.threads = AvailableThreads();
  const GraphFacts facts = Infer(graph);
  for (const NodePtr& input : graph.inputs()) state_->input_types.push_back(*facts[{input}].dtype);
}

Executor::~Executor() = default;

const Graph& Executor::graph() const { return state_->graph; }
int Executor::threads() const { return state_->options.threads; }

std::vector<Tensor> Executor::OrderInputs(const TensorMap& inputs) const {
  const std::vector<NodePtr>& wanted = graph().inputs();
  const auto list_names = [&] {
    std::vector<std::string> names;
    for (const NodePtr& input : wanted) names.push_back(Quote(input->name()));
    return Join(names);
  };
  const bool unnamed = inputs.contains("");
  OCTAVO_REQUIRE(!unnamed || wanted.size() == 1, "the model has ", wanted.size(), " inputs (",
                 list_names(), "), so each tensor needs a name");
  for (const auto& [name, tensor] : inputs) {
    if (name.empty() || std::ranges::count(wanted, name, &Node::name) > 0) continue;
    // A label may be given, though it is never read.
    const std::optional<Value> other = graph().FindValue(name);
    OCTAVO_REQUIRE(other && other->node->is_variable(), "the model has no input ", Quote(name),
                   "; it takes ", list_names());
  }
  std::vector<Tensor> ordered;
  ordered.reserve(wanted.size());
  for (size_t i = 0; i < wanted.size(); ++i) {
    const auto given = inputs.find(unnamed ? "" : wanted[i]->name());
    OCTAVO_REQUIRE(given != inputs.end(), "the input ", Quote(wanted[i]->name()), " has no value");
    // Codes whose type is not declared may come as either 8-bit type.
    const DType dtype = state_->input_types[i];
    const bool as_given =
        Is8Bit(dtype) && Is8Bit(given->second.dtype()) && !DeclaredInfo(*wanted[i]).dtype;
    ordered.push_back(as_given ? given->second : given->second.As(dtype));
  }
  return ordered;
}

std::vector<Tensor> Executor::Run(std::span<const Tensor> inputs,
                                  const ValueObserver& observer) const {
  OCTAVO_REQUIRE(!observer || state_->options.observable, "this executor is not observable");
  const ThreadScope team(threads());
  return state_->ProgramFor(inputs)->Run(inputs, observer);
}

Profile Executor::RunProfiled(std::span<const Tensor> inputs, int repeats) const {
  OCTAVO_REQUIRE(repeats > 0, "a profile needs at least one run, not ", repeats);
  const ThreadScope team(threads());
  const std::shared_ptr<CachedProgram> cached = state_->ProgramFor(inputs);
  const Program& program = cached->program();
  cached->Run(inputs, nullptr);

  std::vector<std::vector<double>> by_step(program.num_steps());
  std::vector<double> totals;
  std::vector<double> seconds(program.num_steps());
  for (int repeat = 0; repeat < repeats; ++repeat) {
    cached->Run(inputs, nullptr, seconds);
    for (size_t step = 0; step < seconds.size(); ++step) by_step[step].push_back(seconds[step]);
    totals.push_back(std::accumulate(seconds.begin(), seconds.end(), 0.0));
  }
  Profile profile{.seconds = Median(totals),
                  .working_bytes = program.arena_bytes(),
                  .packed_weight_bytes = state_->weights.size_bytes()};
  for (size_t step = 0; step < seconds.size(); ++step) {
    if (program.DescriptionOf(step).kernel.empty()) continue;
    profile.layers.push_back(program.DescriptionOf(step));
    profile.layers.back().seconds = Median(by_step[step]);
  }
  return profile;
}

}  // namespace octavo
