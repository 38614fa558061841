#include "octavo/affine/batch_norm.h"

#include <cmath>
#include <vector>

#include "core/check.h"
#include "kernels/affine/checks.h"
#include "kernels/codes/channel_affine.h"

namespace octavo::affine {
namespace {

std::vector<float> PerChannel(const Tensor& values, const char* name, int64_t channels) {
  OCTAVO_REQUIRE(values.size() == channels, "batch norm's ", name, " has shape ", values.shape(),
                 ", but the input has ", channels, " channels");
  const Tensor floats = values.As(DType::kFloat32);
  return {floats.values<float>().begin(), floats.values<float>().end()};
}

/// Checks that the parameters suit the codes, and returns their one zero point.
int32_t WholeZeroPoint(const QParams& params, const Tensor& codes) {
  OCTAVO_REQUIRE(!params.axis, "batch norm takes a tensor that is quantized per tensor");
  const Limits limits = LimitsOf(codes.dtype());
  const CheckedParams checked(params, codes.shape(), limits);
  OCTAVO_REQUIRE(!checked.fractional, "batch norm takes a whole zero point");
  CheckZeroPoints(checked.zero_point.values<float>(), /*were_integers=*/true, limits);
  return static_cast<int32_t>(checked.zero_point.values<float>()[0]);
}

}  // namespace

QuantizedBatchNorm QuantizedBatchNorm::FromFloat(const BatchNormLayer& layer,
                                                 const Observer& output) {
  const std::vector<QuantParams> params = output.CalculateQParams();
  OCTAVO_REQUIRE(!output.axis() && params.size() == 1,
                 "batch norm's output needs a per-tensor observer");
  return {{layer.weight.Clone(), layer.bias.Clone(), layer.mean.Clone(), layer.variance.Clone(),
           layer.eps, layer.relu},
          params[0].scale,
          params[0].zero_point};
}

QuantizedTensor QuantizedBatchNorm::operator()(const QuantizedTensor& x) const {
  const Shape& shape = x.codes.shape();
  OCTAVO_REQUIRE(Rank(shape) >= 2 && Rank(shape) <= 5, "batch norm takes rank 2 to 5, got shape ",
                 shape);
  QuantizedTensor y{Tensor::Uninitialized(x.codes.dtype(), shape),
                    QParams::PerTensor(scale, zero_point)};
  const int32_t source_zero_point = WholeZeroPoint(x.params, x.codes);
  const int32_t output_zero_point = WholeZeroPoint(y.params, y.codes);
  const double source_scale = x.params.scale.As(DType::kFloat64).values<double>()[0];

  const int64_t channels = shape[1];
  std::vector<float> multiplier = PerChannel(layer.weight, "weight", channels);
  std::vector<float> offset = PerChannel(layer.bias, "bias", channels);
  const std::vector<float> mean = PerChannel(layer.mean, "mean", channels);
  const std::vector<float> variance = PerChannel(layer.variance, "variance", channels);
  for (int64_t c = 0; c < channels; ++c) {
    const float inverse_deviation = 1 / std::sqrt(variance[c] + static_cast<float>(layer.eps));
    const float weight = multiplier[c];
    multiplier[c] = static_cast<float>(inverse_deviation * weight * (source_scale / scale));
    offset[c] = static_cast<float>((offset[c] - mean[c] * inverse_deviation * weight) / scale);
    OCTAVO_REQUIRE(std::isfinite(multiplier[c]) && std::isfinite(offset[c]), "channel ", c,
                   " of the batch norm has a parameter that is not finite, or variance + eps <= 0");
  }
  if (x.codes.size() == 0) return y;

  ApplyChannelAffine({.outer = shape[0],
                      .channels = channels,
                      .inner = Product(shape, 2, Rank(shape)),
                      .multiplier = multiplier.data(),
                      .offset = offset.data(),
                      .relu = layer.relu,
                      .source_type = x.codes.dtype(),
                      .source_zero_point = source_zero_point,
                      .output_type = x.codes.dtype(),
                      .output_zero_point = output_zero_point},
                     x.codes.data(), y.codes.data());
  return y;
}

}  // namespace octavo::affine
