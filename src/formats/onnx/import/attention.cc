// ONNX's Attention, as plain operators.

#include <limits>

#include "core/shape.h"
#include "formats/onnx/import/attention_parts.h"

namespace octavo::onnx_io {
namespace {

constexpr float kHidden = -std::numeric_limits<float>::infinity();

enum AttentionInput : uint8_t { kQ, kK, kV, kMask, kPastKey, kPastValue, kKeyCounts };

Value HeadsOf(NodeImport& in, AttentionInput input) {
  Value x = in.Input(input);
  if (in.RankOf(x) == 4) return x;
  return SplitHeads(in, x, in.Attribute<int64_t>(input == kQ ? "q_num_heads" : "kv_num_heads"));
}

/// It may be unknown.
int64_t HeadCount(const NodeImport& in, AttentionInput input) {
  const int64_t given = in.Int(input == kQ ? "q_num_heads" : "kv_num_heads", kUnknownDim);
  return in.RankOf(in.Input(input)) == 4 && given <= 0 ? in.StatedDim(input, 1) : given;
}

/// Repeats each head of the keys or values for the group of query heads that shares it.
Value ForEachQueryHead(NodeImport& in, const Value& shared, const Value& queries) {
  const int64_t query_heads = HeadCount(in, kQ);
  const int64_t shared_heads = HeadCount(in, kK);
  if (query_heads > 0 && shared_heads > 0) {
    OCTAVO_REQUIRE(query_heads % shared_heads == 0, shared_heads,
                   " heads of keys cannot be shared by ", query_heads, " of queries");
    if (query_heads == shared_heads) return shared;
    return in.Apply("repeat", {shared},
                    {{"repeats", FormatAttribute(query_heads / shared_heads)}, {"axis", "1"}});
  }
  const Value group = in.Apply("broadcast_div", {in.Extent(queries, 1), in.Extent(shared, 1)});
  return in.Apply("take", {shared, in.Apply("broadcast_div", {in.Indices(queries, 1), group})},
                  {{"axis", "1"}, {"mode", "raise"}});
}

Value MaskBias(NodeImport& in, const Value& keys) {
  const Value mask = in.Input(kMask);
  Value bias = in.TypeOf(mask) == DType::kBool ? BiasFrom(in, mask, kHidden)
                                               : in.Cast(mask, DType::kFloat32);
  const int last = in.RankOf(bias) - 1;
  if (in.opset() < 24 || last < 0) return bias;
  // From opset 24 on, a mask that is too short hides the keys past its end.
  const Value missing = in.Apply("broadcast_sub", {in.Extent(keys, 2), in.Extent(bias, last)});
  const std::optional<Tensor>& count = in.Declared(missing).constant;
  if (count && ToFloat(*count) == 0) return bias;
  const Value widths =
      in.Apply("Concat", {in.IntList({0}), in.ApplyScalar("_maximum_scalar", missing, 0)},
               {{"dim", "0"}, {"num_args", "2"}});
  return in.Apply(
      "onnx_Pad", {bias, widths},
      {{"axes", FormatAttribute(Shape{last})}, {"constant_value", FormatAttribute(kHidden)}});
}

/// Hides the keys that lie too far before or after their query. Null if none does.
Value WindowBias(NodeImport& in, const Value& queries, const Value& keys) {
  const int64_t before = in.Int("left_window_size", -1);
  const int64_t after = in.Int("is_causal", 0) != 0 ? 0 : in.Int("right_window_size", -1);
  if (before < 0 && after < 0) return {};
  Value distances = KeyDistances(in, queries, keys);
  // The queries follow the keys of the past, or are the last of the real ones.
  if (in.Has(kPastKey)) {
    distances = in.Apply("broadcast_sub", {distances, in.Extent(in.Input(kPastKey), 2)});
  } else if (in.Has(kKeyCounts)) {
    const Value first =
        in.Apply("broadcast_sub", {PerSample(in, in.Input(kKeyCounts)), in.Extent(queries, 2)});
    distances = in.Apply("broadcast_sub", {distances, first});
  }
  const auto bound = [&](const char* relation, int64_t limit) {
    return BiasFrom(in, in.Compare(relation, distances, in.IntList({limit})), kHidden);
  };
  return AddIfGiven(in, before < 0 ? Value{} : bound("greater_equal", -before),
                    after < 0 ? Value{} : bound("lesser_equal", after));
}

Value AttentionBias(NodeImport& in, const Value& queries, const Value& keys) {
  Value bias = WindowBias(in, queries, keys);
  if (in.Has(kMask)) bias = AddIfGiven(in, bias, MaskBias(in, keys));
  if (!in.Has(kKeyCounts)) return bias;
  const Value real = in.Compare("lesser", in.Indices(keys, 2), PerSample(in, in.Input(kKeyCounts)));
  return AddIfGiven(in, bias, BiasFrom(in, real, kHidden));
}

Value Softcapped(NodeImport& in, const Value& scores) {
  const float cap = in.Float("softcap", 0);
  if (cap <= 0) return scores;
  const Value bounded =
      in.Apply("Activation", {in.ApplyScalar("_div_scalar", scores, cap)}, {{"act_type", "tanh"}});
  return in.ApplyScalar("_mul_scalar", bounded, cap);
}

/// A query that sees no key gets weights of 0, in the form that PyTorch's exporters write.
Value AttentionWeights(NodeImport& in, const Value& scores) {
  Value weights = in.Apply("softmax", {scores}, {{"axis", "-1"}});
  if (!in.Has(kMask) && !in.Has(kKeyCounts) && in.Int("left_window_size", -1) < 0) return weights;
  return in.Apply("_npi_where", {in.Compare("not_equal", weights, weights), in.Scalar(0), weights});
}

Values Attention(NodeImport& in) {
  OCTAVO_REQUIRE(in.Has(kPastKey) == in.Has(kPastValue), "past_key and past_value go together");
  const bool split_already = in.RankOf(in.Input(kQ)) == 4;
  const Value queries = HeadsOf(in, kQ);
  Value keys = HeadsOf(in, kK);
  Value values = HeadsOf(in, kV);
  if (in.Has(kPastKey)) {
    keys = AppendTokens(in, in.Input(kPastKey), keys);
    values = AppendTokens(in, in.Input(kPastValue), values);
  }
  keys = in.AsOutput(1, keys);
  values = in.AsOutput(2, values);

  const int64_t shown_stage = in.Int("qk_matmul_output_mode", 0);
  OCTAVO_REQUIRE(shown_stage >= 0 && shown_stage <= 3, "unknown qk_matmul_output_mode ",
                 shown_stage);
  Value shown;
  const auto stage = [&](int number, const Value& value) {
    return number == shown_stage ? shown = in.AsOutput(3, value) : value;
  };
  const std::optional<float> scale =
      in.HasAttribute("scale") ? std::optional(in.Attribute<float>("scale")) : std::nullopt;
  const int64_t head_size =
      split_already ? in.StatedDim(kQ, 3) : in.StatedDim(kQ, 2) / HeadCount(in, kQ);
  Value scores =
      stage(0, Scores(in, queries, ForEachQueryHead(in, keys, queries), scale, head_size));
  scores = stage(1, Softcapped(in, scores));
  scores = stage(2, AddIfGiven(in, scores, AttentionBias(in, queries, keys)));
  const Value weights = stage(3, AttentionWeights(in, scores));
  const Value mixed = in.Apply("_npi_matmul", {weights, ForEachQueryHead(in, values, queries)});
  return {split_already ? mixed : MergeHeads(in, mixed), keys, values, shown};
}

}  // namespace

void AddAttentionRules(ImportRules& rules) { rules["Attention"] = Attention; }

}  // namespace octavo::onnx_io
