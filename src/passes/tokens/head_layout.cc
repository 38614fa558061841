#include "passes/tokens/head_layout.h"

#include <algorithm>
#include <numeric>
#include <span>

#include "core/shape.h"
#include "operator/tensor/elementwise.h"
#include "passes/pass.h"
#include "passes/tokens/token_readers.h"

namespace octavo {
namespace {

constexpr size_t kLongestPath = 16;
constexpr int64_t kMostTracedElements = 1 << 24;

/// For each element at the end of the moves, its place in the value that the first one reads.
std::optional<Tensor> TraceElements(const Value& start, std::span<const Value> moves,
                                    const GraphFacts& probe) {
  if (NumElements(*probe[start].shape) > kMostTracedElements) return std::nullopt;
  Tensor places = Tensor::Uninitialized(DType::kInt32, *probe[start].shape);
  std::iota(places.values<int32_t>().begin(), places.values<int32_t>().end(), 0);
  for (const Value& moved : moves) {
    std::vector<Tensor> inputs = {places};
    for (const Value& other : std::span(moved.node->inputs()).subspan(1))
      inputs.push_back(*probe[other].constant);
    try {
      places = EvaluateNode(*moved.node, inputs)[moved.index];
    } catch (const Error&) {
      return std::nullopt;
    }
  }
  return places;
}

bool OnlyMoves(const Value& value, const ShapeProbes& probes) {
  const Node& node = *value.node;
  const Movement movement = MovementOf(node);
  if (movement != Movement::kRearrange && movement != Movement::kSelect) return false;
  // A slice that takes all of a short text may cut a long one.
  if (movement == Movement::kSelect && !node.Is("onnx_Expand") &&
      probes.SameShape(value, node.inputs()[0]))
    return false;
  return probes.RankOf(node.inputs()[0]) > 0 && probes.RankOf(value) > 0 &&
         probes.All([&](const GraphFacts& probe) {
           return std::ranges::all_of(std::span(node.inputs()).subspan(1), [&](const Value& other) {
             return probe[other].constant.has_value();
           });
         });
}

/// Reads the places of split heads as channels of a value of the shape `whole`.
std::optional<HeadChannels> AsChannels(const Tensor& places, bool transposed, const Shape& whole) {
  const Shape& shape = places.shape();
  const int64_t tokens = shape.end()[transposed ? -1 : -2];
  const int64_t size = shape.end()[transposed ? -2 : -1];
  const int64_t batch = whole[0];
  if (places.size() == 0 || tokens != whole[1] ||
      (Rank(shape) == 4 ? shape[0] != batch : shape[0] % batch != 0))
    return std::nullopt;
  const int32_t* place = places.values<int32_t>().data();
  HeadChannels found = {.first_channel = place[0],
                        .head_size = size,
                        .heads = places.size() / (batch * tokens * size)};
  int64_t sharers = 1;
  while (sharers < found.heads && place[sharers * tokens * size] == place[0]) ++sharers;
  found.distinct_heads = found.heads / sharers;
  if (found.heads % sharers != 0 || found.first_channel + found.width() > whole[2])
    return std::nullopt;
  const int64_t token_stride = transposed ? 1 : size;
  const int64_t channel_stride = transposed ? tokens : 1;
  for (int64_t matrix = 0; matrix < batch * found.heads; ++matrix, place += tokens * size) {
    for (int64_t token = 0; token < tokens; ++token) {
      const int64_t start = (matrix / found.heads * tokens + token) * whole[2] +
                            found.first_channel + matrix % found.heads / sharers * size;
      for (int64_t i = 0; i < size; ++i) {
        if (place[token * token_stride + i * channel_stride] != start + i) return std::nullopt;
      }
    }
  }
  return found;
}

bool AreMerged(const Tensor& places, const Shape& split, int64_t heads) {
  const int64_t tokens = split.end()[-2];
  const int64_t size = split.back();
  if (places.size() == 0 ||
      places.shape() != Shape{places.size() / (tokens * heads * size), tokens, heads * size})
    return false;
  const int32_t* place = places.values<int32_t>().data();
  for (int64_t row = 0; row < places.size() / size; ++row) {
    const int64_t start =
        ((row / heads / tokens * heads + row % heads) * tokens + row / heads % tokens) * size;
    for (int64_t i = 0; i < size; ++i) {
      if (*place++ != start + i) return false;
    }
  }
  return true;
}

}  // namespace

std::optional<ScaledValue> ScaledBy(const Node& node, const ShapeProbes& probes) {
  std::optional<ScaledValue> scaled;
  if (IsAnyOf(node, {"_mul_scalar", "_div_scalar"})) {
    scaled = {node.inputs()[0], static_cast<float>(node.params<ScalarParams>().scalar)};
  } else if (IsAnyOf(node, {"broadcast_mul", "broadcast_div"})) {
    for (int slot = node.Is("broadcast_div") ? 1 : 0; slot < 2; ++slot) {
      const Value& other = node.inputs()[1 - slot];
      const std::optional<float> number = probes.ScalarOf(node.inputs()[slot]);
      if (number && probes.RankOf(node.inputs()[slot]) <= probes.RankOf(other))
        scaled = {other, *number};
    }
  }
  if (scaled && IsAnyOf(node, {"_div_scalar", "broadcast_div"}))
    scaled->factor = 1 / scaled->factor;
  return scaled && std::isnormal(scaled->factor) && scaled->factor > 0 ? scaled : std::nullopt;
}

std::optional<HeadChannels> FindSplit(const HeadsValue& split, const ShapeProbes& probes) {
  std::optional<HeadChannels> earliest;
  std::vector<Value> moves;
  ScaledValue at = {split.value};
  for (size_t step = 0; step < kLongestPath; ++step) {
    const auto as_channels = [&](const GraphFacts& probe) {
      const std::optional<Tensor> places = TraceElements(at.source, moves, probe);
      return places ? AsChannels(*places, split.transposed, *probe[at.source].shape) : std::nullopt;
    };
    if (probes.RankOf(at.source) == 3 && probes.FixedDim(at.source, 2)) {
      if (std::optional<HeadChannels> found = probes.Agreed(as_channels)) {
        found->tokens = at.source;
        found->factor = at.factor;
        earliest = std::move(found);
      }
    }
    if (const std::optional<ScaledValue> scaled = ScaledBy(*at.source.node, probes)) {
      at = {scaled->source, at.factor * scaled->factor};
    } else if (OnlyMoves(at.source, probes)) {
      moves.insert(moves.begin(), at.source);
      at.source = moves.front().node->inputs()[0];
    } else {
      break;
    }
  }
  return earliest;
}

std::vector<NodePtr> FindMerge(const Graph& graph, const Value& mixed, int64_t heads,
                               const ShapeProbes& probes) {
  std::vector<NodePtr> merge;
  std::vector<Value> moves;
  for (NodePtr next = SoleReader(graph, mixed); next != nullptr && moves.size() < kLongestPath;
       next = SoleReader(graph, {next})) {
    if (MovementOf(*next) != Movement::kRearrange || !OnlyMoves({next}, probes)) break;
    moves.push_back({next});
    const auto merges = [&](const GraphFacts& probe) {
      const std::optional<Tensor> places = TraceElements(mixed, moves, probe);
      return places && AreMerged(*places, *probe[mixed].shape, heads);
    };
    if (probes.RankOf({next}) != 3 || !probes.All(merges)) continue;
    for (size_t i = merge.size(); i < moves.size(); ++i) merge.push_back(moves[i].node);
  }
  return merge;
}

}  // namespace octavo
