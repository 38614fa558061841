// Operators that work along the tokens of a sequence.

#include "core/dtype.h"
#include "formats/onnx/export/exporter.h"
#include "operator/nn/rotary_embedding.h"

namespace octavo::onnx_io {
namespace {

Names Cumulative(NodeExport& out) {
  const auto axis = out.Parameter<std::optional<int64_t>>("axis");
  const DType dtype = out.facts().output_dtype();
  // ONNX sums no integers narrower than 32 bits.
  const DType wide = SizeOf(dtype) < 4 && !IsFloat(dtype) ? DType::kInt64 : dtype;
  const Name x =
      out.Cast(axis ? out.In() : out.Reshape(out.In(), {-1}), out.facts().dtype(0), wide);
  const Name sums = out.Emit(out.node().Is("cumsum") ? "CumSum" : "CumProd",
                             {x, out.Scalar(static_cast<double>(axis.value_or(0)), DType::kInt64)},
                             {{"exclusive", int64_t{out.Parameter<bool>("exclusive")}},
                              {"reverse", int64_t{out.Parameter<bool>("reverse")}}});
  return {out.Cast(sums, wide, dtype)};
}

Names SequenceMask(NodeExport& out) {
  if (!out.facts().Has("sequence_length")) return {out.In()};
  const int64_t axis = out.Axis("axis");
  Shape along_samples(out.RankOf(0), 1);
  along_samples[1 - axis] = -1;
  const Name lengths = out.Cast(out.In(1), out.facts().dtype(1), DType::kInt64);
  return {out.Emit("Where", {out.WithinLengths(axis, out.Reshape(lengths, along_samples)), out.In(),
                             out.Scalar(out.Parameter<float>("value"))})};
}

/// Written out, since the operator needs opset 23.
Names RotaryEmbedding(NodeExport& out) {
  const auto& params = out.node().params<RotaryEmbeddingParams>();
  const bool heads_first = out.RankOf(0) == 4;
  const Name x = heads_first ? out.In() : out.Reshape(out.In(), {0, 0, params.num_heads, -1});
  const auto per_token = [&](const char* slot) {
    Name angles = out.In(slot);
    if (params.use_positions) {
      angles = out.Emit(
          "Gather",
          {angles, out.Cast(out.In("positions"), out.facts().dtype("positions"), DType::kInt64)});
    }
    return out.Emit("Unsqueeze", {angles, out.Ints({heads_first ? 1 : 2})});
  };
  const Name cos = per_token("cos");
  const Name sin = per_token("sin");

  const auto channels = [&](const Name& begin, const Name& end, int64_t step) {
    return out.Emit("Slice", {x, begin, end, out.Ints({3}), out.Ints({step})});
  };
  const Name pairs = out.Dimension("cos", out.RankOf("cos") - 1);
  const Name rotated = out.Emit("Add", {pairs, pairs});
  const int64_t step = params.interleaved ? 2 : 1;
  const Name a = channels(out.Ints({0}), params.interleaved ? rotated : pairs, step);
  const Name b = channels(params.interleaved ? out.Ints({1}) : pairs, rotated, step);
  Names parts = {out.Emit("Sub", {out.Emit("Mul", {a, cos}), out.Emit("Mul", {b, sin})}),
                 out.Emit("Add", {out.Emit("Mul", {a, sin}), out.Emit("Mul", {b, cos})})};
  if (params.interleaved) {
    for (Name& part : parts) part = out.Emit("Unsqueeze", {part, out.Ints({4})});
    parts = {out.Reshape(out.Emit("Concat", parts, {{"axis", int64_t{4}}}), {0, 0, 0, -1})};
  }
  if (params.rotary_embedding_dim > 0) parts.push_back(channels(rotated, out.Ints({INT32_MAX}), 1));
  const Name y = out.Emit("Concat", parts, {{"axis", int64_t{3}}});
  return {heads_first ? y : out.Reshape(y, {0, 0, -1})};
}

}  // namespace

void AddSequenceRules(ExportRules& rules) {
  rules["cumsum"] = rules["cumprod"] = Cumulative;
  rules["SequenceMask"] = SequenceMask;
  rules["rotary_embedding"] = RotaryEmbedding;
}

}  // namespace octavo::onnx_io
