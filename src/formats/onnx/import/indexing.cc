// Operators that write or mark elements by their indices.

#include <numeric>

#include "core/shape.h"
#include "formats/onnx/import/formulas.h"

namespace octavo::onnx_io {
namespace {

Values ScatterElements(NodeImport& in) {
  return in.ApplyAll(
      "onnx_ScatterElements", in.inputs(),
      {{"axis", FormatAttribute(in.Int("axis", 0))}, {"reduction", in.Text("reduction", "none")}});
}

/// The index of each element along an axis, in a shape that broadcasts against the value.
Term PlacesAlong(NodeImport& in, const Value& value, int axis) {
  return AlongAxis(TermOf(in, in.Indices(value, axis)), axis, in.RankOf(value));
}

Values TensorScatter(NodeImport& in) {
  const Term cache = InputTerm(in, 0);
  const Term update = InputTerm(in, 1);
  const int rank = in.RankOf(cache);
  const int axis = NormalizeAxis(in.Int("axis", -2), rank);
  const std::string mode = in.Text("mode", "linear");
  OCTAVO_REQUIRE(mode == "linear" || mode == "circular", "unknown mode ", Quote(mode));
  OCTAVO_REQUIRE(axis > 0 && in.RankOf(update) == rank,
                 "the update needs the cache's rank, and an axis after the batch");
  Term places = PlacesAlong(in, update, axis);
  if (in.Has(2)) places = places + AlongAxis(InputTerm(in, 2), 0, rank);
  if (mode == "circular") places = places.Apply("broadcast_mod", {in.Extent(cache, axis)});
  return {cache.Apply("onnx_ScatterElements", {places.ExpandTo(update.Dimensions()), update},
                      {{"axis", FormatAttribute(axis)}})};
}

Values OneHot(NodeImport& in) {
  const int rank = in.RankOf(in.Input(0)) + 1;
  const int axis = NormalizeAxis(in.Int("axis", -1), rank);
  const Term depth = TermOf(in, in.Cast(in.Input(1), DType::kInt64)).Reshape({});
  Term indices = TermOf(in, in.Cast(in.Input(0), DType::kInt64)).Unsqueeze(axis);
  if (in.opset() >= 11) indices = indices + indices.Is("lesser", 0) * depth;
  const Term values = InputTerm(in, 2);
  return {indices.Is("equal", AlongAxis(depth.Count(), axis, rank))
              .Where(values.At(0, 1), values.At(0, 0))};
}

Values EyeLike(NodeImport& in) {
  const Value x = in.Input(0);
  OCTAVO_REQUIRE(in.RankOf(x) == 2, "the shape ", in.DeclaredShape(x), " is no matrix");
  const Term diagonals = PlacesAlong(in, x, 1) - PlacesAlong(in, x, 0);
  return {in.Cast(diagonals.Is("equal", diagonals.List({in.Int("k", 0)})),
                  TypeAttribute(in, "dtype", in.TypeOf(x)))};
}

Values Hardmax(NodeImport& in) {
  Term x = InputTerm(in, 0);
  const bool merges = in.opset() < 13;
  const int axis = NormalizeAxis(in.Int("axis", merges ? 1 : -1), in.RankOf(x));
  if (merges) {
    Shape merged(axis + 1, 0);
    merged.back() = -1;
    x = x.Reshape(merged);
  }
  const Term best = x.Apply(
      "argmax", {}, {{"axis", FormatAttribute(axis)}, {"keepdims", "True"}, {"dtype", "int64"}});
  const Term marks = best.Is("equal", PlacesAlong(in, x, axis)).Cast(DType::kFloat32);
  return {merges ? marks.Apply("reshape_like", {in.Input(0)}) : marks};
}

Values ReverseSequence(NodeImport& in) {
  const Term x = InputTerm(in, 0);
  const int64_t time = in.Int("time_axis", 0);
  const int64_t batch = in.Int("batch_axis", 1);
  OCTAVO_REQUIRE((time == 0 || time == 1) && batch == 1 - time && in.RankOf(x) >= 2,
                 "time_axis and batch_axis must be the data's first two axes");
  const Term steps = PlacesAlong(in, x, static_cast<int>(time));
  const Term lengths = AlongAxis(InputTerm(in, 1), static_cast<int>(batch), in.RankOf(x));
  const Term sources = steps.Is("lesser", lengths).Where(lengths - steps - 1, steps);
  return {x.Apply("onnx_GatherElements", {sources.ExpandTo(x.Dimensions())},
                  {{"axis", FormatAttribute(time)}})};
}

Values CenterCropPad(NodeImport& in) {
  const Term x = InputTerm(in, 0);
  Shape axes = in.Ints("axes");
  if (axes.empty()) {
    axes.resize(in.RankOf(x));
    std::iota(axes.begin(), axes.end(), 0);
  }
  const Term growth =
      TermOf(in, in.Cast(in.Input(1), DType::kInt64)) - x.Dimensions().Take(0, x.List(axes));
  // Division rounds toward zero, and a negative width crops.
  const Term before = growth / 2;
  return {x.Apply("onnx_Pad", {Concatenated({before, growth - before}, 0)},
                  {{"axes", FormatAttribute(axes)}})};
}

}  // namespace

void AddIndexingRules(ImportRules& rules) {
  rules["Scatter"] = rules["ScatterElements"] = ScatterElements;
  rules["TensorScatter"] = TensorScatter;
  rules["OneHot"] = OneHot;
  rules["EyeLike"] = EyeLike;
  rules["Hardmax"] = Hardmax;
  rules["ReverseSequence"] = ReverseSequence;
  rules["CenterCropPad"] = CenterCropPad;
}

}  // namespace octavo::onnx_io
