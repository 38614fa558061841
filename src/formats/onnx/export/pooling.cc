#include "operator/nn/pooling.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/shape.h"
#include "formats/onnx/export/exporter.h"
#include "formats/onnx/export/window.h"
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

bool IsPadded(const Window& window) {
  const Shape none(window.rank(), 0);
  return window.pad_begin != none || window.pad_end != none;
}

/// Moves the window's padding into a Pad node.
Name PadFirst(NodeExport& out, const Name& x, Window& window, float fill) {
  if (!IsPadded(window)) return x;
  Shape pads = Prepend(0, 0, window.pad_begin);
  for (const int64_t pad : Prepend(0, 0, window.pad_end)) pads.push_back(pad);
  window.pad_begin = window.pad_end = Shape(window.rank(), 0);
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

/// The window with enough padding at the end that none of its outputs needs rounding up.
Window WindowWithoutOverhang(const NodeExport& out, const PoolingParams& params) {
  if (params.auto_pad == AutoPad::kNone && params.pooling_convention <= Convention::kFull) {
    Window window = PoolingWindow(params, out.facts().shape(0));
    for (int axis = 0; axis < window.rank(); ++axis) {
      if (params.pooling_convention == Convention::kFull)
        window.pad_end[axis] += window.stride[axis] - 1;
    }
    return window;
  }
  Window window = PoolingWindow(params, out.declared().shape(0));
  OCTAVO_REQUIRE(IsKnown(window.input), "this pooling", kNeedsSize);
  for (int axis = 0; axis < window.rank(); ++axis) window.pad_end[axis] += window.Overhang(axis);
  return window;
}

Name Pool(NodeExport& out, const PoolingParams& params, const Name& x, OnnxAttributes attributes) {
  if (params.pool_type == Type::kMax) return out.Emit("MaxPool", {x}, std::move(attributes));
  if (params.pool_type != Type::kLp) return out.Emit("AveragePool", {x}, std::move(attributes));
  attributes["p"] = *params.p_value;
  return out.Emit("LpPool", {x}, std::move(attributes));
}

/// For pooling to which padding and overhang are just so many elements that hold `fill`.
Name PoolPadded(NodeExport& out, const PoolingParams& params, const Name& x, float fill) {
  Window window = WindowWithoutOverhang(out, params);
  const Name padded = PadFirst(out, x, window, fill);
  Name pooled = Pool(out, params, padded, WindowAttributes(window, AutoPad::kNone));
  if (params.pool_type != Type::kSum) return pooled;
  return out.Emit("Mul", {pooled, out.Scalar(static_cast<double>(NumElements(window.kernel)))});
}

/// Whether a window of a `full` average may reach neither the data nor padding that counts.
bool MayAverageNothing(const NodeExport& out, const PoolingParams& params) {
  const Window window = PoolingWindow(params, out.declared().shape(0));
  const bool counts_padding = params.count_include_pad.value_or(true);
  for (int axis = 0; axis < window.rank(); ++axis) {
    const int64_t uncounted = counts_padding ? 0 : window.pad_end[axis];
    if (window.stride[axis] + uncounted <= window.Extent(axis)) continue;
    if (window.input[axis] == kUnknownDim ||
        window.Overhang(axis) + uncounted >= window.Extent(axis))
      return true;
  }
  return false;
}

/// Averages over zeros too, and divides by the share of each window that counts. ONNX's own
/// pooling would drop an empty window, which here gives 0.
Name AverageByShares(NodeExport& out, const PoolingParams& params, Name x) {
  Window window = PoolingWindow(params, out.facts().shape(0));
  if (params.count_include_pad.value_or(true)) x = PadFirst(out, x, window, 0);
  for (int axis = 0; axis < window.rank(); ++axis) window.pad_end[axis] += window.stride[axis] - 1;
  const auto average = [&](const Name& terms) {
    Window unpadded = window;
    const Name padded = PadFirst(out, terms, unpadded, 0);
    return Pool(out, params, padded, WindowAttributes(unpadded, AutoPad::kNone));
  };
  const Name shares = average(out.Emit("Expand", {out.Scalar(1), out.Emit("Shape", {x})}));
  const Name least = out.Scalar(1 / static_cast<double>(NumElements(window.kernel)));
  return out.Emit("Div", {average(x), out.Emit("Max", {shares, least})});
}

Name WindowPool(NodeExport& out, const PoolingParams& params, Name x) {
  const Type type = params.pool_type;
  if (type == Type::kSum || out.node().Is("Pooling_v1")) return PoolPadded(out, params, x, 0);
  Window window = PoolingWindow(params, out.facts().shape(0));
  if (type != Type::kAvg && MayKeepEmptyWindow(params, window)) {
    return PoolPadded(out, params, x,
                      type == Type::kMax ? std::numeric_limits<float>::lowest() : 0);
  }

  const Convention convention =
      params.auto_pad == AutoPad::kNone ? params.pooling_convention : Convention::kValid;
  bool counts_padding = type == Type::kAvg && params.count_include_pad.value_or(true);
  if (convention == Convention::kSame) {
    window = WindowWithoutOverhang(out, params);
    counts_padding = false;
  } else if (convention == Convention::kFull && type == Type::kAvg) {
    if (MayAverageNothing(out, params)) return AverageByShares(out, params, x);
    // Runtimes disagree on whether an overhang counts along with the padding.
    if (counts_padding) x = PadFirst(out, x, window, 0);
  }
  OnnxAttributes attributes = WindowAttributes(window, params.auto_pad);
  if (convention == Convention::kFull || convention == Convention::kCeil) {
    attributes["ceil_mode"] = int64_t{1};
  }
  if (counts_padding && (params.auto_pad != AutoPad::kNone || IsPadded(window))) {
    attributes["count_include_pad"] = int64_t{1};
  }
  return Pool(out, params, x, std::move(attributes));
}

Names Pooling(NodeExport& out) {
  const auto& params = out.node().params<PoolingParams>();
  const Name x = ToChannelsFirst(out, params, out.In());
  const Name pooled = params.global_pool ? GlobalPool(out, params, x) : WindowPool(out, params, x);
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

/// Row i averages the inputs along an axis that output i of an adaptive pooling covers.
Name AveragingMatrix(NodeExport& out, int axis) {
  const Name inputs = out.Dimension(0, axis);
  const Name outputs = out.Ints({out.facts().output_shape()[axis]});
  // In steps of which an input has `outputs`, and an output `inputs`.
  const Name begins = out.Reshape(out.Emit("Mul", {out.Count(outputs), inputs}), {-1, 1});
  const Name places = out.Emit("Mul", {out.Count(inputs), outputs});
  const Name covered =
      out.Cast(out.Emit("And", {out.Emit("Greater", {out.Emit("Add", {places, outputs}), begins}),
                                out.Emit("Less", {places, out.Emit("Add", {begins, inputs})})}),
               DType::kBool, DType::kFloat32);
  return out.Emit("Div", {covered, out.Emit("ReduceSum", {covered, out.Ints({1})})});
}

Names AdaptivePooling(NodeExport& out) {
  const Shape& output = out.facts().output_shape();
  if (output[2] == 1 && output[3] == 1) return {out.Emit("GlobalAveragePool", {out.In()})};
  const Name columns = out.Transpose(AveragingMatrix(out, 3), {1, 0});
  return {out.Emit("MatMul", {AveragingMatrix(out, 2), out.Emit("MatMul", {out.In(), columns})})};
}

}  // namespace

void AddPoolingRules(ExportRules& rules) {
  rules["Pooling"] = rules["Pooling_v1"] = Pooling;
  rules["onnx_MaxPoolIndices"] = MaxPoolIndices;
  rules["_contrib_AdaptiveAvgPooling2D"] = AdaptivePooling;
}

}  // namespace octavo::onnx_io
