#include "runtime/batch_slices.h"

#include <algorithm>
#include <optional>
#include <string_view>

#include "core/shape.h"
#include "graph/attributes.h"
#include "graph/infer.h"
#include "graph/operator.h"

namespace octavo {
namespace {

/// These compute each sample from that sample alone, provided that all their varying inputs and
/// outputs have the batch first, and that they are not told to work along it. So do their
/// quantized twins; a range that is found at run time is an output without the batch.
constexpr std::string_view kSamplewise[] = {
    "Activation",    "BatchNorm",  "Concat",         "Convolution",   "Deconvolution",
    "Dropout",       "Flatten",    "FullyConnected", "InstanceNorm",  "L2Normalization",
    "LRN",           "LeakyReLU",  "Pooling",        "Reshape",       "SoftmaxActivation",
    "SoftmaxOutput", "UpSampling", "_div_scalar",    "_minus_scalar", "_mul_scalar",
    "_plus_scalar",  "add_n",      "broadcast_add",  "broadcast_div", "broadcast_mul",
    "broadcast_sub", "clip",       "dequantize",     "elemwise_add",  "elemwise_mul",
    "elemwise_sub",  "fused_add",  "hard_sigmoid",   "log_softmax",   "quantize_v2",
    "relu",          "requantize", "sigmoid",        "softmax",       "tanh",
    "(pixels)"};

/// Less work than this in one slice would go on starting layers.
constexpr int64_t kLeastSliceBytes = 512 << 10;

struct Footprint {
  int64_t weight_bytes = 0;
  int64_t value_bytes = 0;
};

int64_t ByteCount(const ValueInfo& info) {
  return NumElements(*info.shape) * static_cast<int64_t>(SizeOf(*info.dtype));
}

bool IsSamplewise(const Node& node, int rank) {
  const Operator& op = *node.op();
  if (std::ranges::count(kSamplewise, op.reference_op.empty() ? op.name : op.reference_op) == 0) {
    return false;
  }
  const auto axis = node.attributes().find("axis");
  return axis == node.attributes().end() || ParseAttribute<int64_t>(axis->second) % rank != 0;
}

/// Of a run on `batch` samples, or nullopt unless they provably stay apart.
std::optional<Footprint> MeasureApart(const Graph& graph, std::span<const Tensor> inputs,
                                      int64_t batch) {
  InfoMap known;
  for (size_t i = 0; i < inputs.size(); ++i) {
    Shape shape = inputs[i].shape();
    shape[0] = batch;
    known[graph.inputs()[i]->name()] = {.dtype = inputs[i].dtype(), .shape = shape};
  }
  const GraphFacts facts = Infer(graph, known);
  const auto has_batch_first = [&](const Value& value) {
    const ValueInfo& info = facts[value];
    return !info.constant && info.shape && IsKnown(*info.shape) && Rank(*info.shape) > 1 &&
           info.shape->front() == batch;
  };

  Footprint footprint;
  for (const NodePtr& node : graph.nodes()) {
    if (node->is_constant()) footprint.weight_bytes += ByteCount(facts[{node}]);
    if (node->op() == nullptr) continue;
    for (const Value& output : OutputsOf(node)) {
      if (facts[output].constant) continue;
      if (!has_batch_first(output)) return std::nullopt;
      footprint.value_bytes += ByteCount(facts[output]);
    }
    std::optional<int> rank;
    for (size_t slot = 0; slot < node->inputs().size(); ++slot) {
      const Value& input = node->inputs()[slot];
      const SlotKind kind = node->slots()[slot].kind;
      if (facts[input].constant || kind == SlotKind::kLabel) continue;
      if (kind != SlotKind::kData || !has_batch_first(input)) return std::nullopt;
      // Broadcasting would line up the batch of a lower rank with another axis.
      if (rank && *rank != Rank(*facts[input].shape)) return std::nullopt;
      rank = Rank(*facts[input].shape);
    }
    if (rank && !IsSamplewise(*node, *rank)) return std::nullopt;
  }
  for (const GraphOutput& output : graph.outputs()) {
    if (!has_batch_first(output.value)) return std::nullopt;
  }
  return footprint;
}

/// Whether slices keep the threads busy, given that the last one overlaps the one before.
bool DividesWell(int64_t batch, int64_t slice, int threads) {
  return 8 * batch >= 7 * RoundUp(batch, slice * threads);
}

}  // namespace

int64_t ChooseSliceSize(const Graph& graph, std::span<const Tensor> inputs, int threads) {
  if (inputs.empty() || inputs[0].rank() < 2) return 0;
  const int64_t batch = inputs[0].shape()[0];
  const auto differs = [&](const Tensor& input) {
    return input.rank() < 2 || input.shape()[0] != batch;
  };
  if (batch < std::max(threads, 2) || std::ranges::any_of(inputs, differs)) return 0;
  try {
    const std::optional<Footprint> whole = MeasureApart(graph, inputs, batch);
    if (!whole || whole->value_bytes == 0) return 0;
    // Each slice reads all the weights, which should not outweigh its own values.
    const int64_t wanted = std::max<int64_t>(
        std::max(whole->weight_bytes, kLeastSliceBytes) / (whole->value_bytes / batch), 1);
    for (int64_t slice = std::min({wanted, batch / threads, batch / 2}); 2 * slice >= wanted;
         --slice) {
      // The second look finds constants that were made for one size of batch.
      if (DividesWell(batch, slice, threads)) return MeasureApart(graph, inputs, slice) ? slice : 0;
    }
  } catch (const Error&) {
    // If the fault is in the caller's shapes, compiling for them will report it.
    return 0;
  }
  return 0;
}

}  // namespace octavo
