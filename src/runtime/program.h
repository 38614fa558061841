#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/executor.h"
#include "runtime/schedule.h"

namespace octavo {

/// The working memory of one call at a time, with every kernel's arguments laid out.
struct Workspace {
  Tensor arena;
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
  /// `seconds` is empty, or has an entry for each part to hold its time.
  std::vector<Tensor> Run(std::span<const Tensor> inputs, Workspace& workspace,
                          const ValueObserver& observer, std::span<double> seconds = {}) const;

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

  void BuildKernels();
  void LayOutArena();
  void RunStep(size_t index, const KernelArgs& args, const ValueObserver& observer,
               std::vector<Tensor>& results, std::span<double> seconds) const;

  std::vector<Step> steps_;
  std::vector<Buffer> buffers_;
  /// By step. Null where nothing runs.
  std::vector<std::unique_ptr<Kernel>> kernels_;
  /// By step, and then the number of all.
  std::vector<size_t> first_parts_ = {0};
  /// By buffer, and then each step's scratch.
  std::vector<size_t> offsets_;
  std::vector<CallerInput> caller_inputs_;
  size_t arena_bytes_ = 0;
  /// Enough to make the graph again, which only a call with a NaN needs.
  std::vector<GraphOutput> graph_outputs_;
  std::vector<NodePtr> graph_inputs_;
  /// An observer is left to judge NaNs itself.
  bool tracks_nans_;
  bool scans_inputs_ = false;
};

}  // namespace octavo
