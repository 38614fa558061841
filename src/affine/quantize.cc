#include "octavo/affine/quantize.h"

#include <algorithm>
#include <cmath>

#include "core/check.h"
#include "core/range.h"
#include "kernels/affine/checks.h"
#include "kernels/codes/convert.h"

namespace octavo::affine {
namespace {

int32_t QuantizeFractional(float value, float scale, float zero_point, Limits limits) {
  const float code = std::nearbyint(value * (1 / scale) + zero_point);
  return static_cast<int32_t>(
      std::min(static_cast<float>(limits.max), std::max(static_cast<float>(limits.min), code)));
}

}  // namespace

QuantizedTensor Quantize(const Tensor& x, const QParams& params, DType dtype) {
  OCTAVO_REQUIRE(x.dtype() == DType::kFloat32, "quantization takes float32, not ", x.dtype());
  const Limits limits = LimitsOf(dtype);
  const CheckedParams checked(params, x.shape(), limits);
  const auto scales = checked.scale.values<float>();
  const auto zero_points = checked.zero_point.values<float>();
  const auto whole_params = [&](int64_t channel) {
    return QuantParams{scales[channel], static_cast<int32_t>(zero_points[channel])};
  };
  // A float zero point that turned out whole has not been checked against the limits yet.
  if (!checked.fractional) CheckZeroPoints(zero_points, /*were_integers=*/true, limits);

  Tensor codes = Tensor::Uninitialized(dtype, x.shape());
  ForEachRun(checked.split, [&](Run run, int) {
    const float* from = x.values<float>().data() + run.offset;
    auto* to = static_cast<uint8_t*>(codes.data()) + run.offset;
    if (!checked.fractional && !run.crosses_channels) {
      QuantizeValues(from, to, run.count, dtype, whole_params(run.channel));
      return;
    }
    for (int64_t i = 0; i < run.count; ++i) {
      const int64_t channel = run.ChannelOf(i);
      to[i] = static_cast<uint8_t>(
          checked.fractional
              ? QuantizeFractional(from[i], scales[channel], zero_points[channel], limits)
              : QuantizeValue(from[i], whole_params(channel), dtype));
    }
  });
  return {codes, {params.scale.Clone(), params.zero_point.Clone(), params.axis}};
}

Tensor Dequantize(const QuantizedTensor& x) {
  const DType dtype = x.codes.dtype();
  const CheckedParams checked(x.params, x.codes.shape(), LimitsOf(dtype));
  // As in PyTorch, only the scales of channels keep what they have beyond float32.
  const Tensor wide_scale = (x.params.axis ? x.params.scale : checked.scale).As(DType::kFloat64);
  const auto scales = wide_scale.values<double>();
  const auto zero_points = checked.zero_point.values<float>();

  Tensor values = Tensor::Uninitialized(DType::kFloat32, x.codes.shape());
  ForEachRun(checked.split, [&](Run run, int) {
    const auto* from = static_cast<const uint8_t*>(x.codes.data()) + run.offset;
    float* to = values.values<float>().data() + run.offset;
    const QuantParams narrow{static_cast<float>(scales[run.channel]),
                             static_cast<int32_t>(zero_points[run.channel])};
    if (!checked.fractional && !run.crosses_channels && narrow.scale == scales[run.channel]) {
      return DequantizeValues(from, to, run.count, dtype, narrow);
    }
    for (int64_t i = 0; i < run.count; ++i) {
      const int64_t channel = run.ChannelOf(i);
      const double code = dtype == DType::kInt8 ? static_cast<int8_t>(from[i]) : from[i];
      to[i] = static_cast<float>((code - zero_points[channel]) * scales[channel]);
    }
  });
  return values;
}

}  // namespace octavo::affine
