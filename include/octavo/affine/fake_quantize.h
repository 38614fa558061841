#pragma once

#include <cstdint>
#include <memory>

#include "octavo/affine/observer.h"
#include "octavo/affine/quantize.h"
#include "octavo/tensor.h"

// Fake quantization moves each value to the nearest one that has a code, and keeps it a float. It
// takes float16, float32 and float64. Infinities saturate, and NaN goes to the lowest code.

namespace octavo::affine {

/// Where a tie goes: to even, toward +infinity, toward zero, or away from zero.
enum class RoundMode : uint8_t { kHalfEven, kHalfUp, kHalfDown, kStdRound };

struct Masked {
  /// In the input's type and shape.
  Tensor values;
  /// bool: where the gradient passes.
  Tensor mask;
};

/// (clamp(round(x * (1 / scale)) + zero_point) - zero_point) * scale
OCTAVO_API Tensor FakeQuantizeAffine(const Tensor& x, const QParams& params, Limits limits,
                                     RoundMode round_mode = RoundMode::kHalfEven);
/// The same, with a mask that is true where the clamp changed nothing.
OCTAVO_API Masked FakeQuantizeAffineMasked(const Tensor& x, const QParams& params, Limits limits,
                                           RoundMode round_mode = RoundMode::kHalfEven);
/// The straight-through gradient: grad * mask.
OCTAVO_API Tensor FakeQuantizeBackward(const Tensor& grad, const Tensor& mask);

/// FakeQuantizeAffine for a zero point that is being learned, which is first rounded and clamped.
OCTAVO_API Tensor FakeQuantizeLearnable(const Tensor& x, const QParams& params, Limits limits);

/// Each has the shape of what it is the gradient of.
struct Gradients {
  Tensor x;
  Tensor scale;
  Tensor zero_point;
};

/// Computes in float32. `grad_factor` multiplies the gradients of the scale and the zero point.
OCTAVO_API Gradients FakeQuantizeLearnableBackward(const Tensor& grad, const Tensor& x,
                                                   const QParams& params, Limits limits,
                                                   float grad_factor = 1);

struct AmaxOptions {
  int num_bits = 8;
  bool is_unsigned = false;
  /// Leaves out the lowest signed code, as in [-127, 127].
  bool narrow_range = true;
  /// Goes through FakeQuantizeAffine with the scale amax / B, and is never narrow.
  bool native = false;
  RoundMode round_mode = RoundMode::kHalfEven;
};

/// clamp(round(x * k)) / k with k = B / amax, where B is the highest code. The mask is |x| <= amax.
/// `amax` is one number, or broadcasts against `x` with one dimension longer than 1.
OCTAVO_API Masked FakeQuantizeAmax(const Tensor& x, const Tensor& amax,
                                   const AmaxOptions& options = {});

/// An observer and the fake quantization that follows it. One thread at a time may use it.
class OCTAVO_API FakeQuantize {
 public:
  /// By default with a MovingAverageMinMaxObserver. The observer's limits must fit its type.
  explicit FakeQuantize(std::shared_ptr<Observer> observer = nullptr,
                        RoundMode round_mode = RoundMode::kHalfEven);

  /// If the observer is on, shows it `x` and takes its new parameters. Then, if fake quantization
  /// is on, applies them; otherwise returns `x`.
  Tensor operator()(const Tensor& x);
  /// The same, with the mask for FakeQuantizeBackward.
  Masked WithMask(const Tensor& x);

  bool observer_enabled() const { return observer_enabled_; }
  bool fake_quant_enabled() const { return fake_quant_enabled_; }
  void EnableObserver(bool enabled = true) { observer_enabled_ = enabled; }
  void EnableFakeQuant(bool enabled = true) { fake_quant_enabled_ = enabled; }

  Observer& observer() const { return *observer_; }
  /// Scale 1 and zero point 0 until something has been observed.
  const QParams& params() const { return params_; }

  /// The switches, the parameters and the observer's state.
  TensorMap State() const;
  void LoadState(const TensorMap& state);

 private:
  void Update(const Tensor& x);

  std::shared_ptr<Observer> observer_;
  RoundMode round_mode_;
  QParams params_;
  bool observer_enabled_ = true;
  bool fake_quant_enabled_ = true;
};

}  // namespace octavo::affine
