#include "operator/nn/attention.h"

#include <cmath>

#include "core/check.h"
#include "core/parallel.h"
#include "core/shape.h"
#include "graph/row_form.h"
#include "kernels/tokens/attention.h"
#include "operator/nn/families.h"
#include "operator/nn/float_operator.h"
#include "operator/parameters.h"

namespace octavo {
namespace {

constexpr int64_t kMostHeads = 1 << 16;

int64_t HeadSize(const NodeFacts& facts, int slot, int64_t heads) {
  const int64_t width = facts.shape(slot).back();
  if (width == kUnknownDim) return kUnknownDim;
  OCTAVO_REQUIRE(width > 0 && width % heads == 0, facts.node().slots()[slot].name, " of shape ",
                 facts.shape(slot), " cannot be cut into ", heads, " heads");
  return width / heads;
}

/// A size is kUnknownDim while the shape that tells it is open.
kernels::AttentionHeads HeadsOf(const NodeFacts& facts) {
  const auto& params = facts.params<AttentionParams>();
  const int64_t size = HeadSize(facts, 0, params.num_heads);
  return {.heads = params.num_heads,
          .key_heads = params.key_heads(),
          .key_size = size,
          .value_size = HeadSize(facts, 2, params.key_heads()),
          .scale = params.scale.value_or(1 / std::sqrt(static_cast<float>(std::abs(size))))};
}

void InferAttention(InferContext& context) {
  for (int slot = 0; slot < kFirstScoreTerm; ++slot) {
    OCTAVO_REQUIRE(Rank(context.shape(slot)) == 3, context.node().slots()[slot].name,
                   " must have the shape (batch, tokens, channels), not ", context.shape(slot));
  }
  const kernels::AttentionHeads heads = HeadsOf(context);
  const auto times = [](int64_t count, int64_t size) {
    return size == kUnknownDim ? size : count * size;
  };
  const Shape query = context.shape(0);
  context.ExpectShape(1, {query[0], kUnknownDim, times(heads.key_heads, heads.key_size)});
  const Shape key = context.shape(1);
  context.ExpectShape(2, {key[0], key[1], kUnknownDim});
  const Shape scores = {key[0], heads.heads, query[1], key[1]};
  for (int slot = kFirstScoreTerm; slot < context.num_inputs(); ++slot) {
    OCTAVO_REQUIRE(kernels::FitsScores(context.shape(slot), scores),
                   context.node().slots()[slot].name, " of shape ", context.shape(slot),
                   " cannot be added to scores of shape ", scores);
  }
  context.SetShape(0, {key[0], query[1], times(heads.heads, heads.value_size)});
}

std::vector<KernelCandidate> PrepareAttention(const PrepareContext& context) {
  const kernels::RowKernels& rows = kernels::BestRowKernels();
  const kernels::AttentionHeads heads = HeadsOf(context);
  const int64_t queries = context.shape(0)[1];
  const int64_t keys = context.shape(1)[1];
  std::vector<kernels::AttendedSequence> sequences;
  for (int64_t i = 0; i < context.shape(0)[0]; ++i)
    sequences.push_back({i, {i * queries, queries}, {i * keys, keys}});
  std::vector<Shape> shapes;
  for (int slot = 0; slot < context.num_inputs(); ++slot) shapes.push_back(context.shape(slot));
  const size_t bytes = kernels::AttentionScratchBytes(rows, heads, keys);
  const auto run = [=, &rows](const KernelArgs& args) {
    const auto input = [&](int slot) {
      return kernels::ConstRows{args.in<float>(slot), shapes[slot][2]};
    };
    std::array<kernels::ScoreTerm, kernels::kMostScoreTerms> terms;
    const size_t count = shapes.size() - kFirstScoreTerm;
    for (size_t i = 0; i < count; ++i) {
      const auto slot = static_cast<int>(kFirstScoreTerm + i);
      terms[i] = {args.in<float>(slot), shapes[slot]};
    }
    kernels::RunAttention(rows,
                          {heads,
                           input(0),
                           input(1),
                           input(2),
                           std::span(terms).first(count),
                           sequences,
                           {args.out<float>(), heads.heads * heads.value_size}},
                          args.scratch, bytes);
  };
  return {FunctionCandidate("highway:attention", run, bytes * AvailableThreads())};
}

int64_t AttentionMultiplies(const NodeFacts& facts) {
  const int64_t each_pair = facts.shape(0)[2] + facts.output_shape()[2];
  return CountMultiplies(Product(facts.shape(0), 0, 2), facts.shape(1)[1] * each_pair);
}

/// Sequences are apart, and so are queries.
std::vector<AxisLink> AttentionAxes(const NodeFacts& facts) {
  std::vector<AxisLink> links = {{0, 0, {0, 0, 0}}, {0, 1, {1, std::nullopt, std::nullopt}}};
  for (int slot = kFirstScoreTerm; slot < facts.num_inputs(); ++slot) {
    const Shape& shape = facts.shape(slot);
    for (const auto [link, from_end] : {std::pair(0, 4), std::pair(1, 2)}) {
      const int axis = Rank(shape) - from_end;
      links[link].input_axes.push_back(axis >= 0 && shape[axis] != 1 ? std::optional(axis)
                                                                     : std::nullopt);
    }
  }
  return links;
}

std::optional<RowForm> AttentionRows(const NodeFacts& facts) {
  RowStep step = {HeadsOf(facts), {0, 1, 2}};
  if (facts.shape(0).back() == kUnknownDim) return std::nullopt;
  for (int slot = kFirstScoreTerm; slot < facts.num_inputs(); ++slot)
    step.score_terms.push_back(slot);
  return RowForm{{std::move(step)}};
}

std::vector<Value> SpellOutAttention(const Node& node, const std::vector<Value>& inputs,
                                     const Registry& registry) {
  const auto& params = node.params<AttentionParams>();
  const auto apply = [&](const char* op, const std::string& part, std::vector<Value> operands,
                         Attributes attributes = {}) {
    return registry.Apply(op, Cat(node.name(), '_', part), std::move(operands),
                          std::move(attributes));
  };
  const auto split = [&](int slot, int64_t heads, const Shape& order) {
    const std::string& part = node.slots()[slot].name;
    Value x = apply("Reshape", part + "_split", {inputs[slot]},
                    {{"shape", FormatAttribute(Shape{0, 0, heads, -1})}});
    if (heads != params.num_heads) {
      x = apply("repeat", part + "_shared", {x},
                {{"repeats", FormatAttribute(params.num_heads / heads)}, {"axis", "2"}});
    }
    return apply("transpose", part + "_heads", {x}, {{"axes", FormatAttribute(order)}});
  };
  Value scores =
      apply("_npi_matmul", "scores",
            {split(0, params.num_heads, {0, 2, 1, 3}), split(1, params.key_heads(), {0, 2, 3, 1})});
  if (params.scale) {
    scores = apply("_mul_scalar", "scaled", {scores}, {{"scalar", FormatAttribute(*params.scale)}});
  } else {
    const Value width = apply("slice_axis", "width", {apply("shape_array", "shape", {inputs[0]})},
                              {{"axis", "0"}, {"begin", "2"}, {"end", "3"}});
    const Value size =
        apply("_div_scalar", "size", {apply("Cast", "real_width", {width}, {{"dtype", "float32"}})},
              {{"scalar", FormatAttribute(params.num_heads)}});
    scores = apply("broadcast_div", "scaled", {scores, apply("sqrt", "root", {size})});
  }
  for (size_t slot = inputs.size(); slot-- > kFirstScoreTerm;) {
    scores = apply("broadcast_add", node.slots()[slot].name, {scores, inputs[slot]});
  }
  Value weights = apply("softmax", "weights", {scores});
  if (inputs.size() > kFirstScoreTerm) {
    // A row of -inf has become NaN.
    const Value is_number =
        apply("Cast", "is_number", {apply("broadcast_equal", "same", {weights, weights})},
              {{"dtype", "bool"}});
    weights = apply(
        "_npi_where", "safe_weights",
        {is_number, weights, MakeConstant(node.name() + "_zero", Tensor(DType::kFloat32, {}))});
  }
  const Value mixed =
      apply("_npi_matmul", "mixed", {weights, split(2, params.key_heads(), {0, 2, 1, 3})});
  return {apply("Reshape", "merged",
                {apply("transpose", "tokens", {mixed}, {{"axes", "(0, 2, 1, 3)"}})},
                {{"shape", "(0, 0, -3)"}})};
}

}  // namespace

void AttentionParams::Declare(Fields& fields) {
  fields.Required("num_heads", num_heads, "The heads of the query.");
  fields.Optional("num_key_heads", num_key_heads,
                  "The heads of the key and the value, if there are fewer.");
  fields.Optional("scale", scale, "Multiplies the products. By default 1 / sqrt(a head's size).");
  fields.Optional("use_mask", use_mask, "Adds the input `mask`.");
  fields.Optional("use_bias", use_bias, "Adds the input `bias`.");
}

void AttentionParams::Check() const {
  OCTAVO_REQUIRE(num_heads > 0 && num_heads <= kMostHeads, "num_heads is ", num_heads,
                 ", which is not between 1 and ", kMostHeads);
  OCTAVO_REQUIRE(key_heads() > 0 && num_heads % key_heads() == 0, "num_key_heads is ", key_heads(),
                 ", which does not divide ", num_heads);
}

void RegisterAttention(Registry& registry) {
  AddFloatOperator(
      registry,
      {.name = "attention",
       .doc =
           "softmax(scale * query @ key.T + bias + mask) @ value, for each head.\n\n"
           "The query, key, value and output are (batch, tokens, heads * size). The mask and the "
           "bias broadcast to (batch, heads, queries, keys). A mask hides a key with -9000 or "
           "less. A query that gets -inf for every key gives zeros.",
       .parameters = ParametersOf<AttentionParams>(),
       .inputs = {{"query"}, {"key"}, {"value"}, {"mask"}, {"bias"}},
       .has_input =
           [](const Node& node, const std::string& slot) {
             const auto& params = node.params<AttentionParams>();
             return slot == "mask" ? params.use_mask : slot != "bias" || params.use_bias;
           },
       .infer = InferAttention,
       .prepare = PrepareAttention,
       .multiplies = AttentionMultiplies,
       .axes = AttentionAxes,
       .decompose = SpellOutAttention,
       .rows = AttentionRows});
}

}  // namespace octavo
