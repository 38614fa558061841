#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "graph/infer.h"
#include "graph/prepare_context.h"
#include "octavo/session.h"

namespace octavo {

inline constexpr int kNoBuffer = -1;

/// The bytes of a value in one layout. Unless it is an input or a constant, it lies in the arena.
struct Buffer {
  size_t bytes = 0;
  DType dtype = DType::kUInt8;
  /// False for an output whose contents are known beforehand, which its kernel may leave out.
  bool is_written = true;
  /// Which of the caller's inputs it is, or -1.
  int input = -1;
  std::optional<Tensor> constant;
  /// The buffer that it lies inside, `offset` bytes in.
  int host = kNoBuffer;
  size_t offset = 0;
  /// The step that writes it, and each that reads it, once for every slot.
  int writer = -1;
  std::vector<int> readers;

  bool in_arena() const { return input < 0 && !constant; }
};

/// A value's buffer, with all that is needed to read it.
struct StoredValue {
  Value value;
  DType dtype = DType::kFloat32;
  Shape shape;
  Layout layout = Layout::kPlain;
  int buffer = kNoBuffer;
};

struct Step {
  /// Null for a step that the runtime added.
  NodePtr node;
  LayerProfile description;
  std::vector<int> inputs;
  std::vector<int> outputs;
  /// The candidate refers to the context until its kernel is built.
  std::unique_ptr<PrepareContext> context;
  /// Has no `build` if nothing needs to run.
  KernelCandidate candidate;
  Placement placement;
  bool reports_nans = false;
  /// In place of a kernel: a value to show to an observer.
  std::optional<StoredValue> shown;
  /// In place of a kernel: a result to copy out, and its place among the graph's outputs.
  std::optional<StoredValue> result;
  int result_index = 0;
};

struct ScheduleOptions {
  bool prefer_onednn = false;
  bool observable = false;
};

/// The steps of one run, before kernels are built and memory is laid out.
struct Schedule {
  std::vector<Step> steps;
  std::vector<Buffer> buffers;
};

/// Chooses each node's kernel, in order, and adds the changes of layout that they need. The facts
/// must outlive the result.
Schedule MakeSchedule(const Graph& graph, const GraphFacts& facts, const ScheduleOptions& options,
                      WeightCache& weights);

}  // namespace octavo
