#include "formats/onnx/import/attention_parts.h"

#include <cmath>

#include "core/shape.h"

namespace octavo::onnx_io {

Value SplitHeads(NodeImport& in, const Value& x, int64_t heads) {
  OCTAVO_REQUIRE(heads > 0, "the number of heads must be positive, not ", heads);
  OCTAVO_REQUIRE(in.RankOf(x) == 3, "expected (batch, tokens, channels), but got the shape ",
                 in.DeclaredShape(x));
  return in.Transpose(in.Reshape(x, {0, 0, heads, -1}), {0, 2, 1, 3});
}

Value MergeHeads(NodeImport& in, const Value& x) {
  return in.Reshape(in.Transpose(x, {0, 2, 1, 3}), {0, 0, -1});
}

Value AppendTokens(NodeImport& in, const Value& past, const Value& x) {
  return in.Apply("Concat", {past, x}, {{"dim", "2"}, {"num_args", "2"}});
}

Value Scores(NodeImport& in, const Value& queries, const Value& keys, std::optional<float> scale,
             int64_t head_size) {
  const Value products = in.Apply("_npi_matmul", {queries, in.Transpose(keys, {0, 1, 3, 2})});
  if (!scale && head_size > 0) scale = 1 / std::sqrt(static_cast<float>(head_size));
  if (scale) return *scale == 1 ? products : in.ApplyScalar("_mul_scalar", products, *scale);
  const Value size = in.Cast(in.Extent(queries, 3), DType::kFloat32);
  return in.Apply("broadcast_div", {products, in.Apply("sqrt", {size})});
}

Value BiasFrom(NodeImport& in, const Value& allowed, float fill) {
  return in.Apply("_npi_where", {allowed, in.Scalar(0), in.Scalar(fill)});
}

Value KeyDistances(NodeImport& in, const Value& queries, const Value& keys) {
  return in.Apply("broadcast_sub",
                  {in.Indices(keys, 2), in.Reshape(in.Indices(queries, 2), {0, 1})});
}

Value PerSample(NodeImport& in, const Value& numbers) {
  return in.Reshape(in.Cast(numbers, DType::kInt64), {0, 1, 1, 1});
}

Value AddIfGiven(NodeImport& in, const Value& a, const Value& b) {
  if (a.node == nullptr) return b;
  return b.node == nullptr ? a : in.Apply("broadcast_add", {a, b});
}

}  // namespace octavo::onnx_io
