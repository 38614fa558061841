#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/convolution/quantized_convolution.h"
#include "kernels/kernel.h"

namespace octavo::kernels {

inline constexpr int kMaxBlockChannels = 64;
/// Sums are finished so many pixels at a time, while they are in the first-level cache.
inline constexpr int kMostFinishedPixels = 48;
/// The sums of so many pixels past the last may be read and overwritten.
inline constexpr int kSpareSumPixels = 8;

/// The integer sums of some channels, for evenly spaced pixels.
struct SumTile {
  /// Aligned to a vector, as is `pitch`, the distance from one pixel's sums to the next's.
  int32_t* sums;
  int64_t pitch;
  int64_t channel;
  int64_t channels;
  int64_t pixel;
  int64_t pixels;
  int64_t pixel_step = 1;
};

/// Most epilogues come to one activation between linear steps. With s the sum, they are then
///
///   gate(s * gate_multiplier + gate_bias) * (s * multiplier + bias) + offset + the addend
enum class Gate : uint8_t {
  /// There is no gate, and no offset.
  kNone,
  /// The argument times `multiplier` if it is positive, and else times `bias`, replaces the
  /// product.
  kLeaky,
  /// clip(x, 0, 1)
  kHard,
  /// 1 / (1 + 2^x)
  kLogistic,
  /// Any other formula, which goes step by step.
  kSteps,
};

/// Where the results of one call go, and how sums become them.
struct Output {
  std::byte* data;
  /// Null if there is none.
  const uint8_t* addend;
  Gate gate;
  /// By channel. Like the formula's arrays, they run on past the last for a whole block.
  const float* multiplier;
  const float* bias;
  const float* gate_multiplier;
  const float* gate_bias;
  const float* offset;
  const float* addend_scale;
  const OutputFormula* formula;
  int64_t channels;
  /// In elements.
  int64_t pixel_stride;
  DType dtype;
  bool signed_addend;
  void (*finish)(const Output& output, const SumTile& tile);

  /// Writes the tile's outputs, and spoils its sums.
  void Finish(const SumTile& tile) const { finish(*this, tile); }
};

/// The part of a kernel that all convolutions share.
class OutputStage {
 public:
  OutputStage(const QuantizedConvolution& convolution, const Placement& placement);
  OutputStage(const OutputStage&) = delete;
  OutputStage& operator=(const OutputStage&) = delete;

  Output For(const KernelArgs& args) const;

 private:
  /// Fills in the numbers of a gate, or returns kSteps.
  Gate FindGate(const QuantizedConvolution& convolution);
  void KeepSteps(const OutputFormula& formula, int64_t channels);

  /// Only its bounds, unless the gate is kSteps.
  OutputFormula formula_;
  /// The arrays of the output, one after another.
  std::vector<float> numbers_;
  int addend_slot_;
  Output output_;
};

/// For Highway's current target.
decltype(Output::finish) BestFinish();

}  // namespace octavo::kernels
