#include "octavo/affine.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include "bindings.h"

namespace octavo::python {
namespace {

using affine::Limits;
using affine::QParams;
using affine::RoundMode;

std::pair<Tensor, Tensor> ToPair(const affine::Masked& masked) {
  return {masked.values, masked.mask};
}

void BindFakeQuantization(nb::module_& module) {
  module.def("fake_quantize", &affine::FakeQuantizeAffine, ReleaseGil());
  module.def(
      "fake_quantize_masked",
      [](const Tensor& x, const QParams& params, Limits limits, RoundMode round_mode) {
        return ToPair(affine::FakeQuantizeAffineMasked(x, params, limits, round_mode));
      },
      ReleaseGil());
  module.def("fake_quantize_backward", &affine::FakeQuantizeBackward, ReleaseGil());
  module.def("fake_quantize_learnable", &affine::FakeQuantizeLearnable, ReleaseGil());
  module.def(
      "fake_quantize_learnable_backward",
      [](const Tensor& grad, const Tensor& x, const QParams& params, Limits limits, float factor) {
        const auto by = affine::FakeQuantizeLearnableBackward(grad, x, params, limits, factor);
        return std::tuple(by.x, by.scale, by.zero_point);
      },
      ReleaseGil());
  module.def(
      "fake_quantize_amax",
      [](const Tensor& x, const Tensor& amax, int num_bits, bool is_unsigned, bool narrow_range,
         bool native, RoundMode round_mode) {
        return ToPair(affine::FakeQuantizeAmax(
            x, amax, {num_bits, is_unsigned, narrow_range, native, round_mode}));
      },
      ReleaseGil());
}

void BindCodes(nb::module_& module) {
  module.def(
      "to_codes",
      [](const Tensor& x, const QParams& params, DType dtype) {
        return affine::Quantize(x, params, dtype).codes;
      },
      ReleaseGil());
  module.def(
      "from_codes",
      [](const Tensor& codes, const QParams& params) {
        return affine::Dequantize({codes, params});
      },
      ReleaseGil());
  module.def(
      "quantized_batch_norm",
      [](const Tensor& codes, const QParams& params, const Tensor& weight, const Tensor& bias,
         const Tensor& mean, const Tensor& variance, double eps, bool relu, double scale,
         int32_t zero_point) {
        const affine::QuantizedBatchNorm norm{
            {weight, bias, mean, variance, eps, relu}, scale, zero_point};
        return norm({codes, params}).codes;
      },
      ReleaseGil());
}

}  // namespace

void BindAffine(nb::module_& module) {
  nb::class_<Limits>(module, "Limits").def(nb::init<int32_t, int32_t>());
  nb::class_<QParams>(module, "QParams")
      .def(nb::init<Tensor, Tensor, std::optional<int>>(), nb::arg("scale"), nb::arg("zero_point"),
           nb::arg("axis").none());
  nb::enum_<RoundMode>(module, "RoundMode")
      .value("half_even", RoundMode::kHalfEven)
      .value("half_up", RoundMode::kHalfUp)
      .value("half_down", RoundMode::kHalfDown)
      .value("std_round", RoundMode::kStdRound);
  BindFakeQuantization(module);
  BindCodes(module);
}

}  // namespace octavo::python
