#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/executor.h"
#include "runtime/schedule.h"

namespace octavo {

/// An input or a result.
struct Port {
  DType dtype;
  Shape shape;
};

std::vector<Tensor> Allocate(std::span<const Port> ports);

/// Every kernel's arguments and state, for one call at a time.
struct Workspace {
  /// Where the call's inputs are, and where its results go.
  std::vector<const void*> given;
  std::vector<void*> results;
  void PointAt(std::span<const Tensor> input_tensors, std::span<Tensor> result_tensors);

  /// For a caller that has none of its own.
  std::optional<Tensor> own_arena;
  std::vector<Tensor> spare_results;

  std::byte* arena = nullptr;
  std::vector<const void*> inputs;
  std::vector<void*> outputs;
  std::vector<std::unique_ptr<KernelState>> states;
  /// By step.
  std::vector<KernelArgs> arguments;
  bool has_run = false;
};

/// A graph compiled for one set of input shapes and one thread count. Immutable.
class Program {
 public:
  Program(const Graph& graph, std::span<const Tensor> inputs, const ScheduleOptions& options,
          WeightCache& weights);
  /// The facts give the shape of every value.
  Program(const Graph& graph, const GraphFacts& facts, const ScheduleOptions& options,
          WeightCache& weights);

  std::unique_ptr<Workspace> NewWorkspace() const;
  /// Has the workspace use this memory, of at least arena_bytes().
  void Bind(Tensor& arena, Workspace& workspace) const;
  /// `seconds` is empty, or has an entry for each part to hold its time.
  void Run(Workspace& workspace, const ValueObserver& observer, std::span<double> seconds) const;
  /// The same in the workspace's own arena, and with new tensors for the results.
  std::vector<Tensor> Run(std::span<const Tensor> inputs, Workspace& workspace,
                          const ValueObserver& observer, std::span<double> seconds = {}) const;
  const std::vector<Port>& results() const { return results_; }

  /// A step is one part of a profile, unless its kernel is a compound one.
  size_t num_parts() const { return first_parts_.back(); }
  /// Has no kernel name for a part that a profile leaves out.
  LayerProfile DescriptionOf(size_t part) const;
  size_t arena_bytes() const { return arena_bytes_; }

 private:
  /// An entry of Workspace::inputs that points at one of the caller's tensors.
  struct CallerInput {
    size_t entry;
    int input;
  };

  /// A kernel's output that nothing reads but the copy to a result. It can go straight there.
  struct DirectResult {
    int result;
    int buffer;
    /// In Workspace::outputs, and of the copy in Workspace::inputs.
    size_t output_entry;
    size_t input_entry;
  };

  void FindCallersEntries();
  void RestoreNans(const Workspace& workspace, std::span<const int> spoiled) const;
  void BuildKernels();
  void LayOutArena();
  void RunStep(size_t index, const KernelArgs& args, const ValueObserver& observer,
               std::span<void* const> results, std::span<double> seconds) const;

  std::vector<Step> steps_;
  std::vector<Buffer> buffers_;
  /// By step. Null where nothing runs.
  std::vector<std::unique_ptr<Kernel>> kernels_;
  /// By step, and then the number of all.
  std::vector<size_t> first_parts_ = {0};
  /// By buffer, and then each step's scratch.
  std::vector<size_t> offsets_;
  std::vector<CallerInput> caller_inputs_;
  std::vector<DirectResult> direct_results_;
  std::vector<Port> inputs_;
  std::vector<Port> results_;
  size_t arena_bytes_ = 0;
  /// Enough to make the graph again, which only a call with a NaN needs.
  std::vector<GraphOutput> graph_outputs_;
  std::vector<NodePtr> graph_inputs_;
  /// An observer is left to judge NaNs itself.
  bool tracks_nans_;
  bool scans_inputs_ = false;
};

}  // namespace octavo
