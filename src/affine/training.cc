// The backward functions of fake quantization, and its form with learnable parameters.

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/dtype.h"
#include "kernels/affine/checks.h"
#include "kernels/affine/gradient_kernel.h"
#include "octavo/affine/fake_quantize.h"

namespace octavo::affine {
namespace {

/// Works on the bits, where zero is the same in every float type.
template <class Bits>
void KeepMasked(const Tensor& grad, const Tensor& mask, Tensor& result) {
  const auto* from = static_cast<const Bits*>(grad.data());
  const auto* flags = static_cast<const uint8_t*>(mask.data());
  auto* to = static_cast<Bits*>(result.data());
  ForEachRun(AxisSplit::Of(grad.shape(), std::nullopt), [=](Run run, int) {
#pragma omp simd
    for (int64_t i = run.offset; i < run.offset + run.count; ++i) {
      to[i] = from[i] & -static_cast<Bits>(flags[i] != 0);
    }
  });
}

/// The parameters with each zero point turned into a code by `round`.
QParams WithWholeZeroPoints(const QParams& params, Limits limits, float (*round)(float)) {
  CheckLimits(limits);
  const Tensor learned = params.zero_point.As(DType::kFloat32);
  std::vector<int32_t> codes;
  for (const float zero_point : learned.values<float>()) {
    OCTAVO_REQUIRE(std::isfinite(zero_point), "the zero point ", zero_point, " is not finite");
    codes.push_back(
        static_cast<int32_t>(std::clamp<double>(round(zero_point), limits.min, limits.max)));
  }
  return {params.scale, Tensor(learned.shape(), codes), params.axis};
}

float RoundToEven(float value) { return std::nearbyint(value); }
/// How PyTorch's per-tensor backward, alone, rounds the zero point.
float AddHalfAndTruncate(float value) { return std::trunc(value + 0.5F); }

/// Adds up rows of one entry a channel.
Tensor SumRows(const std::vector<double>& rows, const Shape& shape) {
  Tensor total(DType::kFloat64, shape);
  const std::span<double> sums = total.values<double>();
  for (size_t i = 0; i < rows.size(); ++i) sums[i % sums.size()] += rows[i];
  return total.As(DType::kFloat32);
}

void CheckGradient(const Tensor& grad, const Shape& shape) {
  CheckRealType(grad.dtype());
  OCTAVO_REQUIRE(grad.shape() == shape, "expected a gradient of shape ", shape, ", got ",
                 grad.shape());
}

}  // namespace

Tensor FakeQuantizeBackward(const Tensor& grad, const Tensor& mask) {
  OCTAVO_REQUIRE(mask.dtype() == DType::kBool, "the mask must be bool, not ", mask.dtype());
  CheckGradient(grad, mask.shape());
  Tensor result = Tensor::Uninitialized(grad.dtype(), grad.shape());
  if (grad.dtype() == DType::kFloat16) {
    KeepMasked<uint16_t>(grad, mask, result);
  } else if (grad.dtype() == DType::kFloat32) {
    KeepMasked<uint32_t>(grad, mask, result);
  } else {
    KeepMasked<uint64_t>(grad, mask, result);
  }
  return result;
}

Tensor FakeQuantizeLearnable(const Tensor& x, const QParams& params, Limits limits) {
  return FakeQuantizeAffine(x, WithWholeZeroPoints(params, limits, RoundToEven), limits);
}

Gradients FakeQuantizeLearnableBackward(const Tensor& grad, const Tensor& x, const QParams& params,
                                        Limits limits, float grad_factor) {
  CheckRealType(x.dtype());
  CheckGradient(grad, x.shape());
  OCTAVO_REQUIRE(limits.min <= 0 && limits.max >= 0, "the limits ", DescribeLimits(limits),
                 " must hold 0");
  OCTAVO_REQUIRE(std::isfinite(grad_factor), "grad_factor ", grad_factor, " is not finite");
  const CheckedParams checked(
      WithWholeZeroPoints(params, limits, params.axis ? RoundToEven : AddHalfAndTruncate),
      x.shape(), limits);
  const Tensor float_grad = grad.As(DType::kFloat32);
  const Tensor float_x = x.As(DType::kFloat32);
  Tensor grad_x = Tensor::Uninitialized(DType::kFloat32, x.shape());
  const GradientJob job{.grad = float_grad.values<float>().data(),
                        .x = float_x.values<float>().data(),
                        .grad_x = grad_x.values<float>().data(),
                        .scale = checked.scale.values<float>().data(),
                        .zero_point = checked.zero_point.values<float>().data(),
                        .limits = limits,
                        .grad_factor = grad_factor};

  const int64_t channels = checked.split.channels;
  std::vector<double> scale_sums(AvailableThreads() * channels);
  std::vector<double> zero_point_sums(scale_sums.size());
  ForEachRun(checked.split, [&](Run run, int part) {
    AddGradients(job, run, &scale_sums[part * channels], &zero_point_sums[part * channels]);
  });
  return {grad_x.As(x.dtype()), SumRows(scale_sums, params.scale.shape()),
          SumRows(zero_point_sums, params.zero_point.shape())};
}

}  // namespace octavo::affine
