#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "octavo/affine/quantize.h"
#include "octavo/tensor.h"

namespace octavo::affine {

enum class Scheme : uint8_t { kAffine, kSymmetric };

struct ObserverOptions {
  /// uint8 or int8.
  DType dtype = DType::kUInt8;
  Scheme scheme = Scheme::kAffine;
  /// Halves both limits.
  bool reduce_range = false;
  /// In place of the type's own. They must hold 0.
  std::optional<Limits> limits;
  /// The smallest scale.
  float eps = 0x1p-23F;
};

/// Watches tensors, and chooses a scale and zero point for them. Derive from it to write your own.
/// One thread at a time may use an observer.
class OCTAVO_API Observer {
 public:
  explicit Observer(const ObserverOptions& options = {});
  virtual ~Observer() = default;

  /// `x` is valid only during the call.
  virtual void Observe(const Tensor& x) = 0;
  /// One entry, or one for each index along axis(). Scale 1 and zero point 0 before any data.
  virtual std::vector<QuantParams> CalculateQParams() const = 0;
  virtual std::optional<int> axis() const { return std::nullopt; }

  /// What it has learned so far, in a form that WriteTensors can write.
  virtual TensorMap State() const { return {}; }
  /// The built-in observers refuse a damaged state, a newer version's or another kind's, and then
  /// stay as they were.
  virtual void LoadState(const TensorMap& /*state*/) {}

  const ObserverOptions& options() const { return options_; }
  DType dtype() const { return options_.dtype; }
  /// The codes in use, after `reduce_range`.
  Limits limits() const { return limits_; }
  /// Spreads `range`, widened to hold 0, over limits() by the scheme.
  QuantParams QParamsFor(Range range) const;

 private:
  ObserverOptions options_;
  Limits limits_;
};

}  // namespace octavo::affine
