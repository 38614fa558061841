// Operators that work along the tokens of a sequence.

#include "core/shape.h"
#include "formats/onnx/import/computed_axes.h"

namespace octavo::onnx_io {
namespace {

Values Cumulative(NodeImport& in) {
  const auto along = [&](const Term& x, int64_t axis) {
    Attributes attributes = {{"axis", FormatAttribute(axis)}};
    for (const char* flag : {"exclusive", "reverse"}) {
      if (in.Int(flag, 0) != 0) attributes[flag] = "True";
    }
    return x.Apply(ToLower(in.node().op), {}, attributes);
  };
  if (IsComputed(in, 1)) {
    return {AlongComputedAxis(in, in.Input(0), in.Input(1),
                              [&](const Term& x) { return along(x, 1); })};
  }
  const Shape axis = ToInts(in.ConstantInput(1, "axis"));
  OCTAVO_REQUIRE(axis.size() == 1, "axis must be one number");
  return {along(InputTerm(in, 0), axis[0])};
}

Values Trilu(NodeImport& in) {
  const Value x = in.Input(0);
  const int rank = in.RankOf(x);
  OCTAVO_REQUIRE(rank >= 2, "the shape ", in.DeclaredShape(x), " holds no matrix");
  const Value diagonals = in.Apply(
      "broadcast_sub", {in.Indices(x, rank - 1), in.Reshape(in.Indices(x, rank - 2), {0, 1})});
  const Value k = in.Has(1) ? in.Reshape(in.Input(1), {}) : in.Scalar(0, DType::kInt64);
  const Value kept =
      in.Compare(in.Int("upper", 1) != 0 ? "greater_equal" : "lesser_equal", diagonals, k);
  // ONNX Runtime has no Where of booleans.
  if (in.TypeOf(x) == DType::kBool) return {in.Compare("logical_and", kept, x)};
  return {in.Apply("_npi_where", {kept, x, in.Scalar(0, in.TypeOf(x))})};
}

/// `inputs` are the data, cos, sin and maybe positions.
Value Rotate(NodeImport& in, const Values& inputs, int64_t heads) {
  return in.Apply("rotary_embedding", inputs,
                  {{"num_heads", FormatAttribute(heads)},
                   {"rotary_embedding_dim", FormatAttribute(in.Int("rotary_embedding_dim", 0))},
                   {"interleaved", FormatAttribute(in.Int("interleaved", 0) != 0)},
                   {"use_positions", FormatAttribute(inputs.size() == 4)}});
}

Values RotaryEmbedding(NodeImport& in) {
  Values inputs = {in.Input(0), in.Input(1), in.Input(2)};
  if (in.Has(3)) inputs.push_back(in.Input(3));
  return {Rotate(in, inputs, in.Int("num_heads", 0))};
}

/// ONNX Runtime's may give only the first position, and leave the heads to follow from the tables.
Values MicrosoftRotaryEmbedding(NodeImport& in) {
  OCTAVO_REQUIRE(in.Int("is_packed_batching", 0) == 0 && in.Float("scale", 1) == 1,
                 "is_packed_batching and scale are not supported");
  const Value x = in.Input(0);
  const int rank = in.RankOf(x);
  OCTAVO_REQUIRE(rank >= 3 && in.RankOf(in.Input(2)) == 2,
                 "it needs an input of rank 3 or 4, and tables of rank 2");
  Value positions = in.Input(1);
  if (in.RankOf(positions) < 2) {
    positions = in.Apply("broadcast_add", {in.Reshape(positions, {1, 1}), in.Indices(x, rank - 2)});
  }
  const int64_t heads = in.Int("num_heads", 0);
  if (rank == 4 || heads > 0) return {Rotate(in, {x, in.Input(2), in.Input(3), positions}, heads)};
  const int64_t pairs = in.DeclaredShape(in.Input(2))[1];
  OCTAVO_REQUIRE(pairs > 0, "it needs num_heads, or tables of a known width");
  const Value split = in.Transpose(in.Reshape(x, {0, 0, -1, 2 * pairs}), {0, 2, 1, 3});
  const Value rotated = Rotate(in, {split, in.Input(2), in.Input(3), positions}, 0);
  return {in.Reshape(in.Transpose(rotated, {0, 2, 1, 3}), {0, 0, -1})};
}

}  // namespace

void AddSequenceRules(ImportRules& rules) {
  rules["CumSum"] = rules["CumProd"] = Cumulative;
  rules["Trilu"] = Trilu;
  rules["RotaryEmbedding"] = RotaryEmbedding;
  rules["com.microsoft.RotaryEmbedding"] = MicrosoftRotaryEmbedding;
}

}  // namespace octavo::onnx_io
