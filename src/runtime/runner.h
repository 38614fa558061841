#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "runtime/arena_pool.h"
#include "runtime/dynamic/dynamic_program.h"
#include "runtime/program.h"

namespace octavo {

/// Runs a graph at one set of input shapes and one thread count: a Program, for the whole batch or
/// for a slice of it, and the workspaces that no call is using. Safe to call from many threads.
class Runner {
 public:
  /// The graph, the weights and the arenas must outlive it.
  Runner(const Graph& graph, std::span<const Tensor> inputs, const ScheduleOptions& options,
         WeightCache& weights, ArenaPool& arenas);

  bool Fits(std::span<const Tensor> inputs) const;
  /// `seconds` is empty, or has an entry for each part to hold its share of the run's time.
  std::vector<Tensor> Run(std::span<const Tensor> inputs, const ValueObserver& observer,
                          std::span<double> seconds = {});
  /// Throws unless the tensors have the types and shapes of the results.
  void RunInto(std::span<const Tensor> inputs, std::span<Tensor> results);

  size_t num_parts() const { return dynamic_ ? dynamic_->num_parts() : program_->num_parts(); }
  /// For the whole batch.
  LayerProfile DescriptionOf(size_t part) const;
  size_t working_bytes() const;

 private:
  class Lease;

  void RunProgram(std::span<const Tensor> inputs, std::span<Tensor> results,
                  const ValueObserver& observer, std::span<double> seconds);
  void RunInSlices(std::span<const Tensor> inputs, std::span<Tensor> results,
                   std::span<double> seconds);
  /// Runs the slice that ends with the batch, and keeps the results from sample `first` on.
  void RunLastSlice(std::span<const Tensor> inputs, int64_t first, Workspace& workspace,
                    std::span<Tensor> results, std::span<double> seconds) const;
  void PointAtSlice(std::span<const Tensor> inputs, int64_t first, Workspace& workspace) const;
  void CheckResult(size_t index, const Tensor& given, DType dtype, const Shape& shape) const;

  const Graph& graph_;
  ArenaPool& arenas_;
  int threads_;
  /// Samples in a slice, or 0 if the batch runs whole.
  int64_t slice_;
  /// It has the second in place of the first if the graph has control flow, or shapes that depend
  /// on data.
  std::optional<Program> program_;
  std::unique_ptr<DynamicProgram> dynamic_;
  std::vector<std::pair<DType, Shape>> signature_;
  /// For the whole batch.
  std::vector<Port> results_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Workspace>> idle_;
};

}  // namespace octavo
