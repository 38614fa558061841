#include "runtime/program.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <utility>

#include "core/check.h"
#include "core/fork_guard.h"
#include "core/shape.h"
#include "graph/candidates.h"
#include "runtime/arena_pool.h"
#include "runtime/compound_kernel.h"
#include "runtime/memory_plan.h"
#include "runtime/nan_tracker.h"
#include "runtime/share_buffers.h"

namespace octavo {
namespace {

GraphFacts InferForInputs(const Graph& graph, std::span<const Tensor> inputs) {
  InfoMap known;
  std::vector<std::string> shapes;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::string& name = graph.inputs()[i]->name();
    known[name] = {.dtype = inputs[i].dtype(), .shape = inputs[i].shape()};
    shapes.push_back(Cat(Quote(name), " of shape ", inputs[i].shape()));
  }
  return WithContext("cannot run on " + Join(shapes, " and "),
                     [&] { return Infer(graph, known, Evaluate::kAllConstants); });
}

void CopyOut(const StoredValue& stored, const void* data, void* result) {
  const size_t size = SizeOf(stored.dtype);
  if (data == result) return;
  if (stored.layout != Layout::kPlain) {
    ChangeLayout(data, stored.layout, result, stored.shape, size);
  } else if (NumElements(stored.shape) > 0) {
    std::memcpy(result, data, NumElements(stored.shape) * size);
  }
}

const CompoundKernel* AsCompound(const std::unique_ptr<Kernel>& kernel) {
  return dynamic_cast<const CompoundKernel*>(kernel.get());
}

}  // namespace

std::vector<Tensor> Allocate(std::span<const Port> ports) {
  std::vector<Tensor> tensors;
  for (const Port& port : ports) tensors.push_back(Tensor::Uninitialized(port.dtype, port.shape));
  return tensors;
}

void Workspace::PointAt(std::span<const Tensor> input_tensors, std::span<Tensor> result_tensors) {
  for (size_t i = 0; i < given.size(); ++i) given[i] = input_tensors[i].data();
  for (size_t i = 0; i < results.size(); ++i) results[i] = result_tensors[i].data();
}

Program::Program(const Graph& graph, std::span<const Tensor> inputs, const ScheduleOptions& options,
                 WeightCache& weights)
    : Program(graph, InferForInputs(graph, inputs), options, weights) {}

Program::Program(const Graph& graph, const GraphFacts& facts, const ScheduleOptions& options,
                 WeightCache& weights)
    : graph_outputs_(graph.outputs()),
      graph_inputs_(graph.inputs()),
      tracks_nans_(!options.observable) {
  Schedule schedule = MakeSchedule(graph, facts, options, weights);
  ShareBuffers(schedule);
  steps_ = std::move(schedule.steps);
  buffers_ = std::move(schedule.buffers);
  BuildKernels();
  LayOutArena();
  scans_inputs_ = tracks_nans_ && InputsNeedNanScan(steps_, buffers_);
  for (const NodePtr& input : graph_inputs_) {
    inputs_.push_back({*facts[{input}].dtype, *facts[{input}].shape});
  }
  results_.resize(graph_outputs_.size());
  for (const Step& step : steps_) {
    if (step.result) results_[step.result_index] = {step.result->dtype, step.result->shape};
  }
  FindCallersEntries();
}

void Program::FindCallersEntries() {
  std::vector<bool> is_shared(buffers_.size());
  for (size_t id = 0; id < buffers_.size(); ++id) {
    if (buffers_[id].host != kNoBuffer) is_shared[id] = is_shared[buffers_[id].host] = true;
  }
  std::vector<size_t> output_entries(buffers_.size());
  size_t input_entry = 0;
  size_t output_entry = 0;
  for (const Step& step : steps_) {
    for (const int id : step.outputs) output_entries[id] = output_entry++;
    if (step.result &&
        (step.result->layout == Layout::kPlain || !LayoutMatters(step.result->shape))) {
      const int id = step.inputs[0];
      if (buffers_[id].writer >= 0 && buffers_[id].readers.size() == 1 && !is_shared[id]) {
        direct_results_.push_back({step.result_index, id, output_entries[id], input_entry});
      }
    }
    for (const int id : step.inputs) {
      if (id != kNoBuffer && buffers_[id].input >= 0) {
        caller_inputs_.push_back({input_entry, buffers_[id].input});
      }
      ++input_entry;
    }
  }
}

void Program::BuildKernels() {
  for (Step& step : steps_) {
    std::unique_ptr<Kernel>& kernel = kernels_.emplace_back();
    if (step.candidate.build) {
      kernel = WithContext(step.node ? Describe(*step.node) : Quote(step.description.name),
                           [&] { return step.candidate.build(step.placement); });
      step.description.kernel = kernel->name();
    }
    const CompoundKernel* compound = AsCompound(kernel);
    first_parts_.push_back(first_parts_.back() + (compound != nullptr ? compound->num_parts() : 1));
    step.candidate = {};
    step.context.reset();
  }
}

LayerProfile Program::DescriptionOf(size_t part) const {
  const size_t step = std::ranges::upper_bound(first_parts_, part) - first_parts_.begin() - 1;
  const CompoundKernel* compound = AsCompound(kernels_[step]);
  return compound != nullptr ? compound->Part(part - first_parts_[step]) : steps_[step].description;
}

void Program::LayOutArena() {
  // Hosts are resolved in order: an overwritten input comes earlier, and a concatenation has none.
  std::vector<Lifetime> lifetimes(buffers_.size(), {.first_step = INT32_MAX});
  for (int id = 0; id < std::ssize(buffers_); ++id) {
    Buffer& buffer = buffers_[id];
    if (!buffer.in_arena()) continue;
    if (buffer.host == kNoBuffer) {
      lifetimes[id].bytes = buffer.bytes;
    } else if (const Buffer& host = buffers_[buffer.host]; host.host != kNoBuffer) {
      buffer.offset += host.offset;
      buffer.host = host.host;
    }
    Lifetime& lifetime = lifetimes[buffer.host == kNoBuffer ? id : buffer.host];
    lifetime.first_step = std::min(lifetime.first_step, buffer.writer);
    lifetime.last_step = std::max(
        {lifetime.last_step, buffer.writer, buffer.readers.empty() ? 0 : buffer.readers.back()});
  }
  for (int step = 0; step < std::ssize(steps_); ++step) {
    lifetimes.push_back({kernels_[step] ? kernels_[step]->scratch_bytes() : 0, step, step});
  }
  MemoryPlan plan = PlanMemory(lifetimes);
  offsets_ = std::move(plan.offsets);
  arena_bytes_ = plan.bytes + kBufferSlack;
  for (size_t id = 0; id < buffers_.size(); ++id) {
    const Buffer& buffer = buffers_[id];
    if (buffer.host != kNoBuffer) offsets_[id] = offsets_[buffer.host] + buffer.offset;
  }
}

std::unique_ptr<Workspace> Program::NewWorkspace() const {
  const ForkGuard guard;
  auto workspace = std::make_unique<Workspace>();
  workspace->given.resize(inputs_.size());
  workspace->results.resize(results_.size());
  for (const Step& step : steps_) {
    workspace->inputs.resize(workspace->inputs.size() + step.inputs.size());
    workspace->outputs.resize(workspace->outputs.size() + step.outputs.size());
  }
  std::span<const void* const> inputs = workspace->inputs;
  std::span<void* const> outputs = workspace->outputs;
  for (size_t i = 0; i < steps_.size(); ++i) {
    const Step& step = steps_[i];
    workspace->states.push_back(kernels_[i] ? kernels_[i]->NewState() : nullptr);
    workspace->arguments.push_back({inputs.first(step.inputs.size()),
                                    outputs.first(step.outputs.size()), nullptr,
                                    workspace->states.back().get()});
    inputs = inputs.subspan(step.inputs.size());
    outputs = outputs.subspan(step.outputs.size());
  }
  return workspace;
}

void Program::Bind(Tensor& memory, Workspace& workspace) const {
  auto* arena = static_cast<std::byte*>(memory.data());
  if (std::exchange(workspace.arena, arena) == arena) return;
  auto input = workspace.inputs.begin();
  auto output = workspace.outputs.begin();
  for (size_t i = 0; i < steps_.size(); ++i) {
    for (const int id : steps_[i].inputs) {
      if (id != kNoBuffer) {
        *input = buffers_[id].constant ? buffers_[id].constant->data() : arena + offsets_[id];
      }
      ++input;
    }
    for (const int id : steps_[i].outputs) *output++ = arena + offsets_[id];
    workspace.arguments[i].scratch = arena + offsets_[buffers_.size() + i];
  }
}

void Program::RunStep(size_t index, const KernelArgs& args, const ValueObserver& observer,
                      std::span<void* const> results, std::span<double> seconds) const {
  const Step& step = steps_[index];
  if (const CompoundKernel* compound = AsCompound(kernels_[index])) {
    compound->RunParts(args, seconds);
  } else if (kernels_[index]) {
    try {
      kernels_[index]->Run(args);
    } catch (const std::exception&) {
      RethrowWithContext(step.node ? Describe(*step.node) : Quote(step.description.name));
    }
  } else if (step.result) {
    CopyOut(*step.result, args.inputs[0], results[step.result_index]);
  } else if (step.shown && observer) {
    const StoredValue& shown = *step.shown;
    observer({shown.value, shown.dtype, shown.shape, shown.layout, args.inputs[0]});
  }
}

std::vector<Tensor> Program::Run(std::span<const Tensor> inputs, Workspace& workspace,
                                 const ValueObserver& observer, std::span<double> seconds) const {
  if (!workspace.own_arena)
    Bind(workspace.own_arena.emplace(AllocateArena(arena_bytes_)), workspace);
  std::vector<Tensor> results = Allocate(results_);
  workspace.PointAt(inputs, results);
  Run(workspace, observer, seconds);
  return results;
}

void Program::Run(Workspace& workspace, const ValueObserver& observer,
                  std::span<double> seconds) const {
  using Clock = std::chrono::steady_clock;
  for (const auto& [entry, input] : caller_inputs_)
    workspace.inputs[entry] = workspace.given[input];
  for (const DirectResult& direct : direct_results_) {
    void* place = workspace.results[direct.result];
    // Kernels may count on the arena's alignment.
    if (reinterpret_cast<uintptr_t>(place) % 64 != 0)
      place = workspace.arena + offsets_[direct.buffer];
    workspace.inputs[direct.input_entry] = workspace.outputs[direct.output_entry] = place;
  }
  NanTracker nans(buffers_, workspace.given, scans_inputs_);
  for (size_t i = 0; i < steps_.size(); ++i) {
    const Clock::time_point start = seconds.empty() ? Clock::time_point() : Clock::now();
    const Step& step = steps_[i];
    KernelArgs args = workspace.arguments[i];
    bool saw_nan = false;
    if (tracks_nans_ && (step.reports_nans || nans.ReadsNan(step))) args.saw_nan = &saw_nan;
    // A kernel's first run may set up statics, and oneDNN's may generate code.
    std::optional<ForkGuard> guard;
    if (!workspace.has_run && kernels_[i] && !step.description.kernel.starts_with("custom:")) {
      guard.emplace();
    }
    const std::span<double> parts =
        seconds.empty() ? seconds
                        : seconds.subspan(first_parts_[i], first_parts_[i + 1] - first_parts_[i]);
    RunStep(i, args, observer, workspace.results, parts);
    nans.Follow(step, args, saw_nan);
    if (parts.size() == 1) parts[0] = std::chrono::duration<double>(Clock::now() - start).count();
  }
  workspace.has_run = true;
  if (!nans.spoiled_results().empty()) RestoreNans(workspace, nans.spoiled_results());
}

void Program::RestoreNans(const Workspace& workspace, std::span<const int> spoiled) const {
  const auto view = [](const std::vector<Port>& ports, const auto& places) {
    std::vector<Tensor> tensors;
    for (size_t i = 0; i < ports.size(); ++i) {
      tensors.push_back(Tensor::View(ports[i].dtype, ports[i].shape, places[i]));
    }
    return tensors;
  };
  const std::vector<Tensor> inputs = view(inputs_, workspace.given);
  std::vector<Tensor> results = view(results_, workspace.results);
  const Graph graph(graph_outputs_, graph_inputs_);
  octavo::RestoreNans(InferForInputs(graph, inputs), graph, inputs, spoiled, results);
}

}  // namespace octavo
