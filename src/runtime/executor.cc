#include "runtime/executor.h"

#include <algorithm>
#include <list>
#include <mutex>
#include <numeric>

#include "core/check.h"
#include "core/dtype.h"
#include "core/float_mode.h"
#include "core/fork_guard.h"
#include "core/parallel.h"
#include "graph/infer.h"
#include "runtime/runner.h"
#include "runtime/tokens/token_regions.h"

namespace octavo {
namespace {

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

bool Overlap(const Tensor& a, const Tensor& b) {
  const auto start = [](const Tensor& tensor) {
    return reinterpret_cast<uintptr_t>(tensor.data());
  };
  return std::max(start(a), start(b)) <
         std::min(start(a) + a.size_bytes(), start(b) + b.size_bytes());
}

}  // namespace

struct Executor::State {
  Graph graph;
  ExecutorOptions options;
  std::vector<DType> input_types;
  WeightCache weights;
  ArenaPool arenas;
  /// Found at the first compile.
  std::optional<std::optional<TokenGraph>> tokens;
  /// Held while compiling, so that calls whose Program is ready need not wait.
  std::mutex compile_mutex;
  std::mutex cache_mutex;
  /// The most recently used first.
  std::list<std::shared_ptr<Runner>> cache;

  State(Graph runs, const ExecutorOptions& given) : graph(std::move(runs)), options(given) {}

  std::shared_ptr<Runner> Find(std::span<const Tensor> inputs) {
    const ForkSafeLock lock(cache_mutex);
    const auto found =
        std::ranges::find_if(cache, [&](const auto& entry) { return entry->Fits(inputs); });
    if (found == cache.end()) return nullptr;
    cache.splice(cache.begin(), cache, found);
    return cache.front();
  }

  std::shared_ptr<Runner> Compile(std::span<const Tensor> inputs) {
    const ScheduleOptions schedule{options.kernels == Kernels::kOneDnn, options.observable};
    if (!tokens && !schedule.prefer_onednn && !schedule.observable) {
      tokens = FuseTokenRegions(graph, weights);
    }
    try {
      if (tokens && *tokens)
        return std::make_shared<Runner>((*tokens)->graph, inputs, schedule, weights, arenas);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // The plain graph either runs at these shapes, or names the user's node that does not.
    }
    return std::make_shared<Runner>(graph, inputs, schedule, weights, arenas);
  }

  void CheckCount(std::span<const Tensor> inputs) const {
    OCTAVO_REQUIRE(inputs.size() == graph.inputs().size(), "the model takes ",
                   graph.inputs().size(), " inputs, not ", inputs.size());
  }

  std::shared_ptr<Runner> RunnerFor(std::span<const Tensor> inputs) {
    CheckCount(inputs);
    if (auto runner = Find(inputs)) return runner;
    const ForkSafeLock compiling(compile_mutex);
    if (auto runner = Find(inputs)) return runner;
    std::shared_ptr<Runner> runner = Compile(inputs);
    const ForkSafeLock lock(cache_mutex);
    cache.push_front(runner);
    if (std::ssize(cache) > options.max_programs) cache.pop_back();
    return runner;
  }
};

Executor::Executor(const Graph& graph, const ExecutorOptions& options)
    : state_(std::make_unique<State>(graph, options)) {
  OCTAVO_REQUIRE(options.threads >= 0 && options.threads <= kMostThreads,
                 "threads must lie between 0 and ", kMostThreads, ", not ", options.threads);
  OCTAVO_REQUIRE(options.max_programs > 0, "max_programs must be positive");
  const ThreadScope scope(options.threads);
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
  const FloatModeScope mode;
  return state_->RunnerFor(inputs)->Run(inputs, observer);
}

bool Executor::TakesAsTheyAre(std::span<const Tensor> inputs) const {
  state_->CheckCount(inputs);
  return std::ranges::equal(inputs, state_->input_types, {}, &Tensor::dtype);
}

void Executor::RunInto(std::span<const Tensor> inputs, std::span<Tensor> outputs) const {
  const std::vector<GraphOutput>& named = graph().outputs();
  OCTAVO_REQUIRE(outputs.size() == named.size(), "the model has ", named.size(),
                 " outputs, but there are buffers for ", outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto overlaps = [&](const Tensor& other) { return Overlap(outputs[i], other); };
    OCTAVO_REQUIRE(
        std::ranges::none_of(inputs, overlaps) && std::ranges::none_of(outputs.first(i), overlaps),
        "the buffer for the output ", Quote(named[i].name), " overlaps an input or another output");
  }
  const ThreadScope team(threads());
  const FloatModeScope mode;
  state_->RunnerFor(inputs)->RunInto(inputs, outputs);
}

Profile Executor::RunProfiled(std::span<const Tensor> inputs, int repeats) const {
  OCTAVO_REQUIRE(repeats > 0, "a profile needs at least one run, not ", repeats);
  const ThreadScope team(threads());
  const FloatModeScope mode;
  const std::shared_ptr<Runner> runner = state_->RunnerFor(inputs);
  runner->Run(inputs, nullptr);

  std::vector<std::vector<double>> by_step(runner->num_parts());
  std::vector<double> totals;
  std::vector<double> seconds(runner->num_parts());
  for (int repeat = 0; repeat < repeats; ++repeat) {
    runner->Run(inputs, nullptr, seconds);
    for (size_t step = 0; step < seconds.size(); ++step) by_step[step].push_back(seconds[step]);
    totals.push_back(std::accumulate(seconds.begin(), seconds.end(), 0.0));
  }
  Profile profile{.seconds = Median(totals),
                  .working_bytes = runner->working_bytes(),
                  .packed_weight_bytes = state_->weights.size_bytes()};
  for (size_t step = 0; step < seconds.size(); ++step) {
    LayerProfile layer = runner->DescriptionOf(step);
    layer.seconds = Median(by_step[step]);
    if (!layer.kernel.empty()) profile.layers.push_back(std::move(layer));
  }
  return profile;
}

}  // namespace octavo
