#include "runtime/batch_slices.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "core/shape.h"
#include "graph/axis_roles.h"
#include "graph/infer.h"

namespace octavo {
namespace {

/// Less work than this in one slice would go on starting layers.
constexpr int64_t kLeastSliceBytes = 512 << 10;

int64_t ByteCount(const ValueInfo& info) {
  return NumElements(*info.shape) * static_cast<int64_t>(SizeOf(*info.dtype));
}

GraphFacts InferForBatch(const Graph& graph, std::span<const Tensor> inputs, int64_t batch) {
  InfoMap known;
  for (size_t i = 0; i < inputs.size(); ++i) {
    Shape shape = inputs[i].shape();
    if (HasBatch(inputs[i], inputs)) shape[0] = batch;
    known[graph.inputs()[i]->name()] = {.dtype = inputs[i].dtype(), .shape = shape};
  }
  return Infer(graph, known);
}

/// A run on the whole batch, which is axis 0 of the inputs that have it.
class WholeBatch {
 public:
  WholeBatch(const Graph& graph, std::span<const Tensor> inputs)
      : graph_(graph),
        inputs_(inputs),
        batch_(inputs[0].shape()[0]),
        facts_(InferForBatch(graph, inputs, batch_)),
        roles_(FindAxisRoles(graph, facts_)) {}

  /// The bytes that are computed for each sample, or 0 unless the samples provably stay apart.
  int64_t BytesASample() const {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const std::optional<int> axis = SampleAxis({graph_.inputs()[i]});
      if (HasBatch(inputs_[i], inputs_) ? axis != 0 : axis.has_value()) return 0;
    }
    for (const GraphOutput& output : graph_.outputs()) {
      if (SampleAxis(output.value) != 0 || facts_[output.value].shape->front() != batch_) return 0;
    }
    int64_t bytes = 0;
    for (const NodePtr& node : graph_.nodes()) {
      if (node->op() == nullptr) continue;
      for (const Value& output : OutputsOf(node)) {
        const ValueInfo& info = facts_[output];
        if (!info.shape || !IsKnown(*info.shape)) return 0;
        if (!info.constant && SampleAxis(output)) bytes += ByteCount(info);
      }
    }
    return bytes / batch_;
  }

  int64_t WeightBytes() const {
    int64_t bytes = 0;
    for (const NodePtr& node : graph_.nodes()) {
      if (node->is_constant()) bytes += ByteCount(facts_[{node}]);
    }
    return bytes;
  }

  /// Whether the graph does the same to so few samples. Attributes may have been written for one
  /// size of batch, and constants may be computed from it.
  bool ScalesDownTo(int64_t slice) const {
    const GraphFacts part = InferForBatch(graph_, inputs_, slice);
    for (const NodePtr& node : graph_.nodes()) {
      if (node->op() == nullptr) continue;
      for (const Value& output : OutputsOf(node)) {
        const std::optional<int> axis = SampleAxis(output);
        if (!axis && facts_[output].constant) continue;
        Shape shape = *facts_[output].shape;
        if (axis && shape[*axis] * slice % batch_ != 0) return false;
        if (axis) shape[*axis] = shape[*axis] * slice / batch_;
        const auto reads_alike = [&](const Value& input) {
          return ReadsAlike(input, output, part);
        };
        if (part[output].shape != shape || !std::ranges::all_of(node->inputs(), reads_alike))
          return false;
      }
    }
    return true;
  }

 private:
  std::optional<int> SampleAxis(const Value& value) const {
    return roles_[graph_.IdOf(value)].sample;
  }

  /// A constant may change with the batch only as the shape of the output that it gives.
  bool ReadsAlike(const Value& input, const Value& output, const GraphFacts& part) const {
    const std::optional<Tensor>& all = facts_[input].constant;
    const std::optional<Tensor>& few = part[input].constant;
    if (SampleAxis(input) || input.node->op() == nullptr || (!all && !few)) return true;
    if (!all || !few || all->shape() != few->shape()) return false;
    if (all->size() == 0 || std::memcmp(all->data(), few->data(), all->size_bytes()) == 0)
      return true;
    const std::optional<int> axis = SampleAxis(output);
    if (!axis || all->dtype() != DType::kInt64 || facts_[output].dtype == DType::kInt64 ||
        all->shape() != Shape{Rank(*facts_[output].shape)}) {
      return false;
    }
    Shape list(few->values<int64_t>().begin(), few->values<int64_t>().end());
    list[*axis] = all->values<int64_t>()[*axis];
    return std::ranges::equal(list, all->values<int64_t>());
  }

  const Graph& graph_;
  std::span<const Tensor> inputs_;
  int64_t batch_;
  GraphFacts facts_;
  std::vector<AxisRoles> roles_;
};

/// Whether slices keep the threads busy, given that the last one overlaps the one before.
bool DividesWell(int64_t batch, int64_t slice, int threads) {
  return 8 * batch >= 7 * RoundUp(batch, slice * threads);
}

}  // namespace

int64_t ChooseSliceSize(const Graph& graph, std::span<const Tensor> inputs, int threads) {
  if (inputs.empty() || inputs[0].rank() == 0) return 0;
  const int64_t batch = inputs[0].shape()[0];
  if (batch < std::max(threads, 2)) return 0;
  try {
    const WholeBatch whole(graph, inputs);
    const int64_t sample_bytes = whole.BytesASample();
    if (sample_bytes == 0) return 0;
    // Each slice reads all the weights, which should not outweigh its own values.
    const int64_t wanted =
        std::max<int64_t>(std::max(whole.WeightBytes(), kLeastSliceBytes) / sample_bytes, 1);
    for (int64_t slice = std::min({wanted, batch / threads, batch / 2}); 2 * slice >= wanted;
         --slice) {
      if (DividesWell(batch, slice, threads)) return whole.ScalesDownTo(slice) ? slice : 0;
    }
  } catch (const Error&) {
    // If the fault is in the caller's shapes, compiling for them will report it.
    return 0;
  }
  return 0;
}

}  // namespace octavo
