// ONNX Runtime's attention operators, as plain ones.

#include <algorithm>
#include <array>
#include <limits>

#include "core/shape.h"
#include "formats/onnx/import/attention_parts.h"
#include "formats/onnx/import/integer_products.h"
#include "formats/onnx/import/layers.h"

namespace octavo::onnx_io {
namespace {

/// All but the first three may be null.
struct AttentionOperands {
  Value queries;
  Value keys;
  Value values;
  Value mask;
  Value bias;
  /// The keys that come before the first query's.
  Value past_keys;
};

Value Between(NodeImport& in, const Value& x, int axis, int64_t begin, int64_t end) {
  return in.Apply("slice_axis", {x},
                  {{"axis", FormatAttribute(axis)},
                   {"begin", FormatAttribute(begin)},
                   {"end", FormatAttribute(end)}});
}

/// x[..., index, ...], without the axis.
Value PartAt(NodeImport& in, const Value& x, int axis, int64_t index) {
  return in.Apply("squeeze", {Between(in, x, axis, index, index + 1)},
                  {{"axis", FormatAttribute(axis)}});
}

/// Whether a mask of rank 1 is sure to hold one number for each sample.
bool HoldsOnlyLengths(const NodeImport& in, const Value& mask, const Value& keys) {
  const int64_t batch = in.DeclaredShape(keys)[0];
  if (batch != kUnknownDim && in.DeclaredShape(mask)[0] == batch) return true;
  const Node* source = mask.node.get();
  while (source->Is("Cast") || source->Is("_copy")) source = source->inputs()[0].node.get();
  return source->Is("sum");
}

/// By a mask of rank 1: each sample's end, and then maybe each sample's start.
Value KeysWithinBounds(NodeImport& in, const Value& mask, const Value& keys) {
  const Value places = in.Indices(keys, 2);
  if (HoldsOnlyLengths(in, mask, keys)) return in.Compare("lesser", places, PerSample(in, mask));
  const Value shape =
      in.Apply("Concat", {in.IntList({-1}), in.Extent(keys, 0)}, {{"dim", "0"}, {"num_args", "2"}});
  const Value rows = in.Apply("onnx_Reshape", {mask, shape});
  const Value ends = PartAt(in, rows, 0, 0);
  const Value starts = in.Apply("broadcast_sub", {in.Reduce("sum", rows, {0}, false), ends});
  return in.Compare("logical_and", in.Compare("lesser", places, PerSample(in, ends)),
                    in.Compare("greater_equal", places, PerSample(in, starts)));
}

Value AllowedKeys(NodeImport& in, const Value& mask, const Value& keys) {
  const int rank = in.RankOf(mask);
  OCTAVO_REQUIRE(rank >= 1 && rank <= 3, "a mask of the shape ", in.DeclaredShape(mask),
                 " is not supported");
  if (rank == 1) return KeysWithinBounds(in, mask, keys);
  Value allowed = in.Compare("greater", mask, in.Scalar(0, in.TypeOf(mask)));
  for (int axes = rank; axes < 4; ++axes) {
    allowed = in.Apply("expand_dims", {allowed}, {{"axis", "1"}});
  }
  return allowed;
}

Value PaddingAndCausalBias(NodeImport& in, const AttentionOperands& operands) {
  Value bias;
  if (operands.mask.node != nullptr) {
    bias = BiasFrom(in, AllowedKeys(in, operands.mask, operands.keys),
                    in.Float("mask_filter_value", -10000));
  }
  if (in.Int("unidirectional", 0) == 0) return bias;
  const Value past =
      operands.past_keys.node != nullptr ? in.Extent(operands.past_keys, 2) : in.IntList({0});
  const Value earlier =
      in.Compare("lesser_equal", KeyDistances(in, operands.queries, operands.keys), past);
  return in.Apply("_npi_where", {earlier, bias.node != nullptr ? bias : in.Scalar(0),
                                 in.Scalar(std::numeric_limits<float>::lowest())});
}

Value Attend(NodeImport& in, const AttentionOperands& operands) {
  const float scale = in.Float("scale", 0);
  Value scores =
      Scores(in, operands.queries, operands.keys, scale != 0 ? std::optional(scale) : std::nullopt,
             in.ShapeOf(operands.queries)[3]);
  scores = AddIfGiven(in, scores, operands.bias);
  scores = AddIfGiven(in, scores, PaddingAndCausalBias(in, operands));
  const Value weights = in.Apply("softmax", {scores}, {{"axis", "-1"}});
  return MergeHeads(in, in.Apply("_npi_matmul", {weights, operands.values}));
}

/// Where the queries', keys' and values' columns of the weights begin, and where the last end.
std::array<int64_t, 4> ProjectionBounds(const NodeImport& in) {
  const Shape& weights = in.DeclaredShape(in.Input(1));
  OCTAVO_REQUIRE(Rank(weights) == 2 && IsKnown(weights), "the weights have the shape ", weights,
                 ", but must be a matrix of a known size");
  Shape sizes = in.Ints("qkv_hidden_sizes");
  if (sizes.empty()) sizes.assign(3, weights[1] / 3);
  const auto fits = [&](int64_t size) { return size > 0 && size <= weights[1]; };
  OCTAVO_REQUIRE(sizes.size() == 3 && std::ranges::all_of(sizes, fits) &&
                     sizes[0] + sizes[1] + sizes[2] == weights[1],
                 "the weights' ", weights[1], " columns do not split into ", sizes);
  return {0, sizes[0], sizes[0] + sizes[1], weights[1]};
}

/// `project(begin, end)` is the input times those columns of the weights.
Values SelfAttention(NodeImport& in, const std::function<Value(int64_t, int64_t)>& project,
                     const Value& mask, const Value& past, const Value& bias) {
  OCTAVO_REQUIRE(in.Int("do_rotary", 0) == 0 && in.Int("past_present_share_buffer", 0) == 0,
                 "do_rotary and past_present_share_buffer are not supported");
  const std::array<int64_t, 4> bounds = ProjectionBounds(in);
  const auto heads = [&](int part) {
    const Value product = project(bounds[part], bounds[part + 1]);
    const Value shift =
        in.Has(2) ? Between(in, in.Input(2), 0, bounds[part], bounds[part + 1]) : Value{};
    return SplitHeads(in, AddIfGiven(in, product, shift), in.Attribute<int64_t>("num_heads"));
  };
  AttentionOperands operands = {heads(0), heads(1), heads(2), mask, bias};
  if (past.node != nullptr) {
    operands.past_keys = PartAt(in, past, 0, 0);
    operands.keys = AppendTokens(in, operands.past_keys, operands.keys);
    operands.values = AppendTokens(in, PartAt(in, past, 0, 1), operands.values);
  }
  Values outputs = {Attend(in, operands)};
  if (in.HasOutput(1)) {
    const auto layer = [&](const Value& x) {
      return in.Apply("expand_dims", {x}, {{"axis", "0"}});
    };
    outputs.push_back(in.Apply("Concat", {layer(operands.keys), layer(operands.values)},
                               {{"dim", "0"}, {"num_args", "2"}}));
  }
  return outputs;
}

Values FloatSelfAttention(NodeImport& in) {
  const auto project = [&](int64_t begin, int64_t end) {
    return MatrixProduct(in, in.Input(0), Between(in, in.Input(1), 1, begin, end));
  };
  return SelfAttention(in, project, in.InputIfGiven(3), in.InputIfGiven(4), in.InputIfGiven(5));
}

Values QuantizedSelfAttention(NodeImport& in) {
  const Value product = RealProduct(in, {in.Input(0), in.Input(3), in.InputIfGiven(6)},
                                    {in.Input(1), in.Input(4), in.InputIfGiven(7)});
  const auto project = [&](int64_t begin, int64_t end) {
    return Between(in, product, 2, begin, end);
  };
  return SelfAttention(in, project, in.InputIfGiven(5), in.InputIfGiven(8), {});
}

/// MultiHeadAttention's queries, keys and values, each as (batch, tokens, channels) or as heads.
Values Unpacked(NodeImport& in) {
  // The last may be (batch, tokens, heads, parts, channels), with a part for each that is left.
  Values parts;
  for (size_t index = 0; parts.size() < 3; ++index) {
    const Value x = in.Input(index);
    if (in.RankOf(x) != 5) parts.push_back(x);
    for (int64_t part = 0; in.RankOf(x) == 5 && parts.size() < 3; ++part) {
      parts.push_back(in.Reshape(Between(in, x, 3, part, part + 1), {0, 0, -1}));
    }
  }
  return parts;
}

Values MultiHeadAttention(NodeImport& in) {
  OCTAVO_REQUIRE(!in.Has(8) && !in.Has(9),
                 "past_sequence_length and cache_indirection are not supported");
  Values parts = Unpacked(in);
  int64_t width = in.DeclaredShape(parts[0]).empty() ? 0 : in.DeclaredShape(parts[0]).back();
  if (in.Has(3) && width == kUnknownDim) width = NumElements(in.DeclaredShape(in.Input(3))) / 3;
  for (int64_t i = 0; i < 3; ++i) {
    // Heads come from a cache, and have had their bias.
    if (in.RankOf(parts[i]) == 4) continue;
    if (in.Has(3)) {
      const int64_t end = i < 2 ? (i + 1) * width : NumElements(in.DeclaredShape(in.Input(3)));
      parts[i] = AddIfGiven(in, parts[i], Between(in, in.Input(3), 0, i * width, end));
    }
    parts[i] = SplitHeads(in, parts[i], in.Attribute<int64_t>("num_heads"));
  }
  if (in.Has(6) || in.Has(7)) {
    parts[1] = AppendTokens(in, in.Input(6), parts[1]);
    parts[2] = AppendTokens(in, in.Input(7), parts[2]);
  }
  const AttentionOperands operands = {.queries = parts[0],
                                      .keys = in.AsOutput(1, parts[1]),
                                      .values = in.AsOutput(2, parts[2]),
                                      .mask = in.InputIfGiven(4),
                                      .bias = in.InputIfGiven(5),
                                      .past_keys = in.InputIfGiven(6)};
  return {Attend(in, operands), operands.keys, operands.values};
}

}  // namespace

void AddFusedAttentionRules(ImportRules& rules) {
  rules["com.microsoft.Attention"] = FloatSelfAttention;
  rules["com.microsoft.QAttention"] = QuantizedSelfAttention;
  rules["com.microsoft.MultiHeadAttention"] = MultiHeadAttention;
}

}  // namespace octavo::onnx_io
