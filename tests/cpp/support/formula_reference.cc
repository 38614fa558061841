#include "support/formula_reference.h"

#include <algorithm>
#include <cmath>

namespace octavo {
namespace {

int64_t WindowSum(const QuantizedConvolution& convolution, const uint8_t* image, int64_t y,
                  int64_t x, int64_t filter) {
  const Window& window = convolution.window;
  const int64_t channels = convolution.input_channels / convolution.groups;
  const int64_t first = filter / (convolution.output_channels / convolution.groups) * channels;
  const int64_t taps = window.kernel[0] * window.kernel[1];
  const auto* weights = static_cast<const int8_t*>(convolution.weights.data());
  const int flip = convolution.source_type == DType::kInt8 ? 0x80 : 0;
  int64_t sum = 0;
  for (int64_t tap = 0; tap < taps; ++tap) {
    const int64_t row =
        y * window.stride[0] + tap / window.kernel[1] * window.dilation[0] - window.pad_begin[0];
    const int64_t column =
        x * window.stride[1] + tap % window.kernel[1] * window.dilation[1] - window.pad_begin[1];
    const bool inside =
        row >= 0 && row < window.input[0] && column >= 0 && column < window.input[1];
    const int64_t at = (row * window.input[1] + column) * convolution.input_channels + first;
    for (int64_t c = 0; c < channels; ++c) {
      const int64_t byte = inside ? image[at + c] ^ flip : convolution.source_zero_point;
      sum += byte * weights[(filter * channels + c) * taps + tap];
    }
  }
  return sum;
}

float ApplyFormula(const OutputFormula& formula, int64_t sum, int64_t channel, float addend) {
  float value = static_cast<float>(sum) * formula.multiplier[channel] + formula.bias[channel];
  for (const EpilogueStep& step : formula.steps) {
    if (step.kind == StepKind::kScale) {
      value *= step.factors[channel];
      continue;
    }
    value = step.kind == StepKind::kAdd
                ? std::fma(addend - formula.addend_zero_point, formula.addend_scale, value)
                : ApplyStep(step, value, formula.slopes.empty() ? 0 : formula.slopes[channel]);
  }
  if (!formula.folded) value = std::fma(value, formula.output_multiplier, formula.output_offset);
  return std::clamp(value, formula.low, formula.high);
}

}  // namespace

Tensor ConvolveByFormula(const QuantizedConvolution& convolution, const Tensor& source,
                         const Tensor& addend) {
  const Shape& size = convolution.window.output;
  const int64_t filters = convolution.output_channels;
  Tensor result(DType::kFloat32, {convolution.batch, size[0], size[1], filters});
  const Tensor addends = addend.As(DType::kFloat32);
  const auto values = result.values<float>();
  for (int64_t i = 0; i < result.size(); ++i) {
    const int64_t pixel = i / filters;
    const uint8_t* image = static_cast<const uint8_t*>(source.data()) +
                           pixel / size[1] / size[0] * (source.size() / convolution.batch);
    const int64_t sum =
        WindowSum(convolution, image, pixel / size[1] % size[0], pixel % size[1], i % filters);
    values[i] = ApplyFormula(convolution.formula, sum, i % filters,
                             convolution.addend_slot < 0 ? 0 : addends.values<float>()[i]);
    if (convolution.output_type != DType::kFloat32) values[i] = std::nearbyint(values[i]);
  }
  return result.As(convolution.output_type);
}

}  // namespace octavo
