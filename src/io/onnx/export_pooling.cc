#include <algorithm>
#include <limits>
#include <numeric>

#include "core/shape.h"
#include "io/onnx/export_window.h"
#include "io/onnx/exporter.h"
#include "operator/nn/pooling.h"
#include "operator/onnx/pool_indices.h"

namespace octavo::onnx_io {
namespace {

using Convention = PoolingParams::Convention;
using Type = PoolingParams::Type;

Name GlobalPool(NodeExport& out, const PoolingParams& params, const Name& x) {
  if (params.pool_type == Type::kMax) return out.Emit("GlobalMaxPool", {x});
  if (params.pool_type == Type::kAvg) return out.Emit("GlobalAveragePool", {x});
  if (params.pool_type == Type::kLp) return out.Emit("GlobalLpPool", {x}, {{"p", *params.p_value}});
  Shape axes(out.RankOf(0) - 2);
  std::iota(axes.begin(), axes.end(), 2);
  return out.Emit("ReduceSum", {x, out.Ints(axes)});
}

/// Moves the window's padding into a Pad node.
Name PadFirst(NodeExport& out, const Name& x, Window& window, float fill) {
  const Shape none(window.rank(), 0);
  if (window.pad_begin == none && window.pad_end == none) return x;
  Shape pads = Prepend(0, 0, window.pad_begin);
  for (const int64_t pad : Prepend(0, 0, window.pad_end)) pads.push_back(pad);
  window.pad_begin = window.pad_end = none;
  const Name padded = out.Emit("Pad", {x, out.Ints(pads), out.Scalar(fill)});
  const std::optional<Grid> grid = out.GridOf(x);
  return grid && fill == 0 ? out.Round(padded, *grid) : padded;
}

/// ONNX's ceil_mode drops a last window that holds no data, and `full` keeps it.
bool MayKeepEmptyWindow(const PoolingParams& params, const Window& window) {
  for (int axis = 0; axis < window.rank(); ++axis) {
    if (window.stride[axis] + window.pad_end[axis] > window.Extent(axis)) {
      return params.pooling_convention == Convention::kFull;
    }
  }
  return false;
}

/// The window at the declared size, with padding at the end in place of its overhang.
Window WindowWithoutOverhang(const NodeExport& out, const PoolingParams& params) {
  Window window = PoolingWindow(params, out.declared().shape(0));
  OCTAVO_REQUIRE(IsKnown(window.input),
                 "this pooling can be written only for an input of a declared size");
  for (int axis = 0; axis < window.rank(); ++axis) window.pad_end[axis] += window.Overhang(axis);
  return window;
}

/// Sums count nothing but the data, so any padding and overhang can be zeros.
Name SumPool(NodeExport& out, const PoolingParams& params, const Name& x, bool divide) {
  const bool plain =
      params.pooling_convention == Convention::kValid && params.auto_pad == AutoPad::kNone;
  Window window =
      plain ? PoolingWindow(params, out.facts().shape(0)) : WindowWithoutOverhang(out, params);
  const Name padded = PadFirst(out, x, window, 0);
  const Name mean = out.Emit("AveragePool", {padded}, WindowAttributes(window, AutoPad::kNone));
  if (divide) return mean;
  return out.Emit("Mul", {mean, out.Scalar(static_cast<double>(NumElements(window.kernel)))});
}

Name WindowPool(NodeExport& out, const PoolingParams& params, Name x, bool legacy) {
  const Type type = params.pool_type;
  if (type == Type::kSum || (legacy && type == Type::kAvg)) {
    return SumPool(out, params, x, type == Type::kAvg);
  }
  Window window = PoolingWindow(params, out.facts().shape(0));
  const bool same = params.pooling_convention == Convention::kSame;
  const bool rounds_up =
      !same && params.pooling_convention != Convention::kValid && params.auto_pad == AutoPad::kNone;
  bool counts_padding = type == Type::kAvg && params.count_include_pad.value_or(true) && !same;
  const bool may_keep_empty = MayKeepEmptyWindow(params, window);
  if (same) {
    window = WindowWithoutOverhang(out, params);
  } else if (legacy || may_keep_empty) {
    const bool is_max = type == Type::kMax && !legacy;
    OCTAVO_REQUIRE(
        type != Type::kAvg || counts_padding || window.pad_end == Shape(window.rank(), 0),
        "ONNX has no average that keeps a last window of nothing but padding");
    x = PadFirst(out, x, window, is_max ? std::numeric_limits<float>::lowest() : 0);
  } else if (counts_padding && params.pooling_convention == Convention::kFull) {
    // Runtimes disagree on whether an overhang counts along with the padding.
    x = PadFirst(out, x, window, 0);
  }
  const Shape none(window.rank(), 0);
  if (params.auto_pad == AutoPad::kNone && window.pad_begin == none && window.pad_end == none) {
    counts_padding = false;
  }

  OnnxAttributes attributes = WindowAttributes(window, params.auto_pad);
  if (rounds_up) attributes["ceil_mode"] = int64_t{1};
  if (counts_padding) attributes["count_include_pad"] = int64_t{1};
  if (type == Type::kLp) attributes["p"] = *params.p_value;
  return out.Emit(type == Type::kMax   ? "MaxPool"
                  : type == Type::kAvg ? "AveragePool"
                                       : "LpPool",
                  {x}, attributes);
}

Names Pooling(NodeExport& out) {
  const auto& params = out.node().params<PoolingParams>();
  const Name x = ToChannelsFirst(out, params, out.In());
  const Name pooled = params.global_pool ? GlobalPool(out, params, x)
                                         : WindowPool(out, params, x, out.node().Is("Pooling_v1"));
  return {FromChannelsFirst(out, params, pooled)};
}

Names MaxPoolIndices(NodeExport& out) {
  const auto& [pooling, column_major] = out.node().params<PoolIndicesParams>();
  const Window window = PoolingWindow(pooling, out.facts().shape(0));
  OCTAVO_REQUIRE(
      pooling.pooling_convention != Convention::kSame && !MayKeepEmptyWindow(pooling, window),
      "ONNX has no indices for this pooling convention");
  OnnxAttributes attributes = WindowAttributes(window, pooling.auto_pad);
  attributes["ceil_mode"] = int64_t{pooling.pooling_convention != Convention::kValid};
  attributes["storage_order"] = int64_t{column_major};
  return {out.EmitAll("MaxPool", {out.In()}, attributes, 2)[1]};
}

/// Row i averages the inputs that output i of an adaptive pooling covers.
Tensor AveragingMatrix(int64_t outputs, int64_t inputs) {
  Tensor matrix(DType::kFloat32, {outputs, inputs});
  for (int64_t i = 0; i < outputs; ++i) {
    const int64_t begin = i * inputs / outputs;
    const int64_t count = CeilDiv((i + 1) * inputs, outputs) - begin;
    std::fill_n(&matrix.values<float>()[i * inputs + begin], count,
                1.0F / static_cast<float>(count));
  }
  return matrix;
}

Names AdaptivePooling(NodeExport& out) {
  const Shape& output = out.facts().output_shape();
  if (output[2] == 1 && output[3] == 1) return {out.Emit("GlobalAveragePool", {out.In()})};
  const Shape input = out.declared().shape(0);
  OCTAVO_REQUIRE(input[2] > 0 && input[3] > 0,
                 "adaptive pooling can be written only for an input of a declared size");
  const Name rows = out.Constant(AveragingMatrix(output[2], input[2]));
  const Name columns = out.Transpose(out.Constant(AveragingMatrix(output[3], input[3])), {1, 0});
  return {out.Emit("MatMul", {rows, out.Emit("MatMul", {out.In(), columns})})};
}

}  // namespace

void AddPoolingRules(ExportRules& rules) {
  rules["Pooling"] = rules["Pooling_v1"] = Pooling;
  rules["onnx_MaxPoolIndices"] = MaxPoolIndices;
  rules["_contrib_AdaptiveAvgPooling2D"] = AdaptivePooling;
}

}  // namespace octavo::onnx_io
