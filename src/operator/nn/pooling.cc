#include "operator/nn/pooling.h"

#include <algorithm>
#include <numeric>

#include "core/check.h"
#include "core/shape.h"
#include "graph/properties.h"
#include "kernels/float/span_pooling.h"
#include "operator/nn/families.h"
#include "operator/nn/float_operator.h"
#include "operator/nn/onednn_kernels.h"
#include "operator/parameters.h"

namespace octavo {
namespace {

using Type = PoolingParams::Type;
using Convention = PoolingParams::Convention;

Window GlobalWindow(const PoolingParams& params, const Shape& data) {
  OCTAVO_REQUIRE(Rank(data) >= 3 && Rank(data) <= 5, "expected data of rank 3 to 5, but got ",
                 data);
  Window window =
      DeclaredWindow({.kernel = Shape(data.size() - 2, 1), .layout = params.layout}, data);
  window.output = window.kernel;
  window.kernel = window.input;
  return window;
}

/// The outputs of one axis when the last window may hang over the padding.
int64_t OverhangingOutputs(const Window& window, int axis, Convention convention) {
  const int64_t stride = window.stride[axis];
  const int64_t data_end = window.pad_begin[axis] + window.input[axis];
  if (convention == Convention::kSame) return CeilDiv(window.input[axis], stride);
  const int64_t room = data_end + window.pad_end[axis] - window.Extent(axis);
  if (room <= -stride) return 0;
  const int64_t outputs = CeilDiv(room, stride) + 1;
  const bool last_is_empty = (outputs - 1) * stride >= data_end;
  return convention == Convention::kCeil && last_is_empty ? outputs - 1 : outputs;
}

/// oneDNN's algorithm, if one gives this node's results.
std::optional<dnnl::algorithm> OneDnnAlgorithm(const PoolingParams& params, const Window& window) {
  bool padded = false;
  bool overhangs = false;
  for (int axis = 0; axis < window.rank(); ++axis) {
    if (window.kernel[axis] > kMaxWindow) return std::nullopt;
    for (const WindowSpan& span : WindowSpans(window, axis)) {
      if (span.count == 0) return std::nullopt;
      padded |= span.padded_count > span.count;
    }
    overhangs |= window.Overhang(axis) > 0;
  }
  if (params.pool_type == Type::kMax) return dnnl::algorithm::pooling_max;
  if (params.pool_type != Type::kAvg) return std::nullopt;
  if (!padded || !params.count_include_pad.value_or(true)) {
    return dnnl::algorithm::pooling_avg_exclude_padding;
  }
  // It would count an overhang as padding.
  if (overhangs) return std::nullopt;
  return dnnl::algorithm::pooling_avg_include_padding;
}

KernelCandidate SpanCandidate(const PrepareContext& context, bool legacy) {
  const auto& params = context.params<PoolingParams>();
  const Window window = WithThreeAxes(PoolingWindow(params, context.shape(0)));
  const Shape data = params.ToChannelsFirst(context.shape(0));
  SpanPooling pooling{.type = params.pool_type,
                      .batch = data[0],
                      .channels = data[1],
                      .counts_padding = params.count_include_pad.value_or(true),
                      .legacy_divisor = legacy ? NumElements(window.kernel) : 0,
                      .power = static_cast<float>(params.p_value.value_or(2))};
  for (int axis = 0; axis < 3; ++axis) {
    pooling.input[axis] = window.input[axis];
    pooling.dilation[axis] = window.dilation[axis];
    pooling.spans[axis] = WindowSpans(window, axis);
  }
  return InLayout(FunctionCandidate("plain:pooling", std::move(pooling)), params.memory_layout());
}

std::vector<KernelCandidate> PreparePooling(const PrepareContext& context) {
  const auto& params = context.params<PoolingParams>();
  const auto desc =
      DescribePooling(params, context.shape(0), DType::kFloat32, UserScratchpadAttr());
  if (desc) return {UnaryPrimitiveCandidate(desc, params.memory_layout())};
  return {SpanCandidate(context, /*legacy=*/false)};
}

struct AdaptivePoolingParams {
  Shape output_size;

  void Declare(Fields& fields) {
    fields.Optional("output_size", output_size, "(height, width), or one for both. By default 1.");
  }
  void Check() const {
    CheckWindowList("output_size", output_size, 1);
    OCTAVO_REQUIRE(output_size.size() <= 2, "output_size is ", output_size, ", with over two axes");
  }
};

void InferAdaptivePooling(InferContext& context) {
  const Shape& size = context.params<AdaptivePoolingParams>().output_size;
  const Shape& data = context.shape(0);
  RequireImage(data);
  context.SetShape(
      0, {data[0], data[1], size.empty() ? 1 : size.front(), size.empty() ? 1 : size.back()});
}

std::vector<KernelCandidate> PrepareAdaptivePooling(const PrepareContext& context) {
  const Shape& data = context.shape(0);
  SpanPooling pooling{.batch = data[0], .channels = data[1], .input = {1, data[2], data[3]}};
  pooling.spans[0] = {{.count = 1}};
  for (const int axis : {1, 2}) {
    const int64_t size = pooling.input[axis];
    const int64_t outputs = context.output_shape()[axis + 1];
    for (int64_t i = 0; i < outputs; ++i) {
      const int64_t first = i * size / outputs;
      pooling.spans[axis].push_back({first, CeilDiv((i + 1) * size, outputs) - first});
    }
  }
  return {InLayout(FunctionCandidate("plain:pooling", std::move(pooling)), Layout::kChannelsLast)};
}

}  // namespace

void PoolingParams::Declare(Fields& fields) {
  fields.Optional("kernel", kernel, "The size of a window, with 1 to 3 axes.");
  fields.Choice("pool_type", pool_type, {"max", "avg", "sum", "lp"}, "What a window gives.");
  fields.Optional("global_pool", global_pool, "One window over the whole input.");
  fields.Choice("pooling_convention", pooling_convention, {"valid", "full", "same", "ceil"},
                "How the output size is rounded.");
  DeclareWindow(fields);
  fields.Optional("count_include_pad", count_include_pad,
                  "Whether an average counts the padding. By default it does.");
  fields.Optional("p_value", p_value, "The power of the norm, for `lp`.");
}

void PoolingParams::Check() const {
  OCTAVO_REQUIRE(pool_type != Type::kLp || p_value.value_or(0) > 0,
                 "pool_type 'lp' needs a positive p_value");
  if (!global_pool) CheckWindow();
}

Window PoolingWindow(const PoolingParams& params, const Shape& data) {
  if (params.global_pool) return GlobalWindow(params, data);
  Window window = SlidingWindow(params, data);
  if (params.pooling_convention != Convention::kValid && params.auto_pad == AutoPad::kNone) {
    for (int axis = 0; axis < window.rank(); ++axis) {
      if (window.input[axis] == kUnknownDim) continue;
      window.output[axis] = OverhangingOutputs(window, axis, params.pooling_convention);
    }
  }
  RequireOutputs(window, data);
  return window;
}

void InferPooling(const PoolingParams& params, InferContext& context) {
  const Window window = PoolingWindow(params, context.shape(0));
  const Shape data = params.ToChannelsFirst(context.shape(0));
  context.SetShape(0, params.FromChannelsFirst(Prepend(data[0], data[1], window.output)));
}

std::vector<AxisLink> PoolingAxes(const PoolingParams& params, const NodeFacts& facts) {
  Shape spatial(facts.shape(0).size() - 2);
  std::iota(spatial.begin(), spatial.end(), params.channels_last() ? 1 : 2);
  return PassingScale(AxesBeside(facts, spatial));
}

dnnl::pooling_forward::primitive_desc DescribePooling(const PoolingParams& params,
                                                      const Shape& data, DType dtype,
                                                      const dnnl::primitive_attr& attributes) {
  const Window window = PoolingWindow(params, data);
  const std::optional<dnnl::algorithm> algorithm = OneDnnAlgorithm(params, window);
  if (!algorithm) return {};
  const Shape ordered = params.ToChannelsFirst(data);
  const auto describe = [&](const Shape& size) {
    return MemoryDesc(Prepend(ordered[0], ordered[1], size), dtype, Layout::kChannelsLast);
  };
  Shape reach = window.pad_end;
  for (int axis = 0; axis < window.rank(); ++axis) reach[axis] += window.Overhang(axis);
  const dnnl::pooling_forward::primitive_desc desc(
      CpuEngine(), dnnl::prop_kind::forward_inference, *algorithm, describe(window.input),
      describe(window.output), window.stride, window.kernel, OneDnnDilation(window),
      window.pad_begin, reach, attributes, /*allow_empty=*/true);
  return LacksTunedKernel(desc) ? dnnl::pooling_forward::primitive_desc() : desc;
}

void RegisterPooling(Registry& registry) {
  const auto axes = [](const NodeFacts& facts) {
    return PoolingAxes(facts.params<PoolingParams>(), facts);
  };
  const auto infer = [](InferContext& context) {
    InferPooling(context.params<PoolingParams>(), context);
  };
  AddFloatOperator(
      registry,
      {.name = "Pooling",
       .doc =
           "output = the maximum, average, sum or p-norm of each window\n\n"
           "With r = (x + pad + pad_end - dilate * (kernel - 1) - 1) / stride, an axis of size x "
           "gives so many outputs:\n\n"
           "- valid: 1 + floor(r)\n"
           "- full: 1 + ceil(r)\n"
           "- ceil: as full, less a last window that starts past the data\n"
           "- same: ceil(x / stride)\n\n"
           "The norm takes magnitudes, which MXNet does not for an odd p_value. "
           "A maximum ignores the padding. An average never counts what hangs over the padding. "
           "A window with no data gives 0, or the lowest number for a maximum.",
       .parameters = ParametersOf<PoolingParams>(),
       .infer = infer,
       .prepare = PreparePooling,
       .axes = axes});
  AddFloatOperator(registry,
                   {.name = "Pooling_v1",
                    .doc = "output = the maximum, average or sum of each window\n\n"
                           "As Pooling, but a maximum sees the padding as zeros and an average "
                           "always divides by the whole kernel.",
                    .parameters = ParametersOf<PoolingParams>(),
                    .infer = infer,
                    .prepare = [](const PrepareContext& context) -> std::vector<KernelCandidate> {
                      return {SpanCandidate(context, /*legacy=*/true)};
                    },
                    .axes = axes});
  AddFloatOperator(registry, {.name = "_contrib_AdaptiveAvgPooling2D",
                              .doc = "output[i] = mean(data[floor(i * x / n) : ceil((i + 1) * x / "
                                     "n)])\n\nHere x is the size of an axis and n its output size.",
                              .parameters = ParametersOf<AdaptivePoolingParams>(),
                              .infer = InferAdaptivePooling,
                              .prepare = PrepareAdaptivePooling,
                              .axes = [](const NodeFacts& facts) {
                                return PassingScale(LeadingAxes(facts, 2));
                              }});
}

}  // namespace octavo
