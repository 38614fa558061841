#include "operator/nn/rotary_embedding.h"

#include <algorithm>

#include "core/parallel.h"
#include "graph/properties.h"
#include "graph/registry.h"
#include "operator/nn/families.h"
#include "operator/parameters.h"
#include "operator/tensor/converting.h"
#include "operator/tensor/dims.h"
#include "operator/tensor/index_error.h"

namespace octavo {
namespace {

/// Any size may be unknown.
struct RotaryGeometry {
  int64_t batch;
  int64_t heads;
  int64_t tokens;
  int64_t head_size;
  /// How many pairs of a head's channels are rotated.
  int64_t pairs;
  bool heads_first;
};

RotaryGeometry RotaryGeometryOf(const NodeFacts& facts) {
  const auto& params = facts.params<RotaryEmbeddingParams>();
  const Shape& data = facts.shape(0);
  const bool heads_first = Rank(data) == 4;
  OCTAVO_REQUIRE(heads_first || (Rank(data) == 3 && params.num_heads > 0),
                 "expected data of rank 4, or of rank 3 with num_heads, but got ", data);
  const int64_t head_size = heads_first ? data[3] : DividedExactly(data[2], params.num_heads);
  const int64_t rotated = params.rotary_embedding_dim > 0 ? params.rotary_embedding_dim : head_size;
  OCTAVO_REQUIRE(head_size == kUnknownDim || rotated <= head_size, "rotary_embedding_dim is ",
                 rotated, ", but a head has ", head_size, " channels");
  return {.batch = data[0],
          .heads = heads_first ? data[1] : params.num_heads,
          .tokens = data.end()[-2],
          .head_size = head_size,
          .pairs = DividedExactly(rotated, 2),
          .heads_first = heads_first};
}

/// The input whose first two axes are the samples and the tokens.
const char* PerTokenSlot(const NodeFacts& facts) {
  return facts.Has("positions") ? "positions" : "cos";
}

void InferRotaryTypes(InferContext& context) {
  for (const char* slot : {"data", "cos", "sin"}) context.ExpectType(slot, DType::kFloat32);
}

void InferRotary(InferContext& context) {
  const RotaryGeometry geometry = RotaryGeometryOf(context);
  const bool has_positions = context.Has("positions");
  context.ExpectShape("cos", has_positions ? Shape{kUnknownDim, geometry.pairs}
                                           : Shape{kUnknownDim, geometry.tokens, geometry.pairs});
  context.ExpectShape("sin", Shape(context.shape("cos")));
  if (has_positions) context.ExpectShape("positions", {kUnknownDim, geometry.tokens});
  const int64_t samples = context.shape(PerTokenSlot(context))[0];
  OCTAVO_REQUIRE(samples == 1 || Unify({samples}, {geometry.batch}), PerTokenSlot(context), " has ",
                 samples, " samples, and the data ", geometry.batch);
  context.SetShape(0, context.shape(0));
}

/// Pair i is x[i * kStep] and the channel `apart` after it.
template <int kStep>
void RotatePairs(const float* x, const float* cos, const float* sin, int64_t pairs, int64_t apart,
                 float* y) {
#pragma omp simd
  for (int64_t i = 0; i < pairs; ++i) {
    const float first = x[i * kStep];
    const float second = x[i * kStep + apart];
    y[i * kStep] = cos[i] * first - sin[i] * second;
    y[i * kStep + apart] = sin[i] * first + cos[i] * second;
  }
}

struct Rotator {
  RotaryGeometry geometry;
  bool interleaved;
  /// Whether all samples read the first one's angles.
  bool shares_angles;
  /// Null if there are none.
  Value positions;
  int64_t table_rows;

  void operator()(const KernelArgs& args) const {
    ParallelFor(geometry.batch * geometry.heads * geometry.tokens, GrainFor(geometry.head_size),
                [&](int64_t begin, int64_t end, int /*thread*/) {
                  for (int64_t row = begin; row < end; ++row) Rotate(args, row);
                });
  }

  void Rotate(const KernelArgs& args, int64_t row) const {
    const auto [batch, heads, tokens, head_size, pairs, heads_first] = geometry;
    const int64_t sample = shares_angles ? 0 : row / (heads * tokens);
    int64_t angles = sample * tokens + (heads_first ? row : row / heads) % tokens;
    if (positions.node != nullptr) {
      angles = args.in<int64_t>(3)[angles];
      if (angles < 0 || angles >= table_rows) FailForIndex(angles, table_rows, positions);
    }
    const float* x = args.in<float>(0) + row * head_size;
    const float* cos = args.in<float>(1) + angles * pairs;
    const float* sin = args.in<float>(2) + angles * pairs;
    float* y = args.out<float>() + row * head_size;
    if (interleaved) {
      RotatePairs<2>(x, cos, sin, pairs, 1, y);
    } else {
      RotatePairs<1>(x, cos, sin, pairs, pairs, y);
    }
    std::copy(x + 2 * pairs, x + head_size, y + 2 * pairs);
  }
};

std::vector<KernelCandidate> PrepareRotary(const PrepareContext& context) {
  Rotator rotator = {.geometry = RotaryGeometryOf(context),
                     .interleaved = context.params<RotaryEmbeddingParams>().interleaved,
                     .shares_angles = context.shape(PerTokenSlot(context))[0] == 1,
                     .table_rows = context.shape("cos")[0]};
  KernelTypes types = {.inputs = std::vector(3, DType::kFloat32)};
  if (context.Has("positions")) {
    rotator.positions = context.node().input("positions");
    types.inputs.push_back(DType::kInt64);
  }
  return {ConvertingCandidate("plain:rotary_embedding", context, types, rotator)};
}

std::vector<AxisLink> RotaryAxes(const NodeFacts& facts) {
  std::vector<AxisLink> links = AxesBeside(facts, {-1});
  const auto link_angles = [&](AxisLink& link, int axis) {
    link.input_axes.resize(facts.num_inputs());
    for (int slot = facts.Has("positions") ? 3 : 1; slot < facts.num_inputs(); ++slot)
      link.input_axes[slot] = axis;
  };
  if (facts.shape(PerTokenSlot(facts))[0] != 1) link_angles(links.front(), 0);
  link_angles(links.back(), 1);
  return links;
}

}  // namespace

void RotaryEmbeddingParams::Declare(Fields& fields) {
  fields.Optional("num_heads", num_heads, "How many heads data of rank 3 holds.");
  fields.Optional("rotary_embedding_dim", rotary_embedding_dim,
                  "How many of a head's first channels are rotated. 0 means all.");
  fields.Optional("interleaved", interleaved,
                  "Pairs neighbouring channels, and not the first half with the second.");
  fields.Optional("use_positions", use_positions,
                  "Adds the input `positions`, (batch, tokens), which picks rows of cos and sin.");
}

void RotaryEmbeddingParams::Check() const {
  RequireBetween("num_heads", num_heads, 0);
  RequireBetween("rotary_embedding_dim", rotary_embedding_dim, 0);
}

void RegisterRotaryEmbedding(Registry& registry) {
  registry.Add(
      {.name = "rotary_embedding",
       .doc = "(a, b) becomes (a * cos - b * sin, a * sin + b * cos), for each pair of a head's "
              "channels.\n\n"
              "The data is (batch, heads, tokens, channels) or (batch, tokens, heads * channels). "
              "cos and sin are (batch, tokens, pairs), or tables of (positions, pairs). A batch of "
              "1 serves every sample.",
       .parameters = ParametersOf<RotaryEmbeddingParams>(),
       .inputs = {{"data"}, {"cos"}, {"sin"}, {"positions"}},
       .has_input =
           [](const Node& node, const std::string& slot) {
             return slot != "positions" || node.params<RotaryEmbeddingParams>().use_positions;
           },
       .infer_type = InferRotaryTypes,
       .infer = InferRotary,
       .prepare = PrepareRotary,
       .axes = RotaryAxes,
       .shape_rule = ShapeRule::kLikeData});
}

}  // namespace octavo
