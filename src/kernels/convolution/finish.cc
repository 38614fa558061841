#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numbers>

#include "kernels/convolution/output_stage.h"
#include "kernels/instruction_set.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolution/finish.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4
#include "kernels/convolution/gates-inl.h"
#include "kernels/convolution/steps-inl.h"
#endif

HWY_BEFORE_NAMESPACE();
namespace octavo::kernels::HWY_NAMESPACE {

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4

/// Copies rows of 1 to 2 * kPiece bytes, each as two pieces that may overlap.
template <int64_t kPiece = kVectorBytes>
void CopyShortRows(const uint8_t* from, int64_t from_stride, int64_t rows, int64_t bytes,
                   uint8_t* to, int64_t to_stride) {
  if constexpr (kPiece > 1) {
    if (bytes < kPiece)
      return CopyShortRows<kPiece / 2>(from, from_stride, rows, bytes, to, to_stride);
  }
  for (int64_t row = 0; row < rows; ++row, from += from_stride, to += to_stride) {
    std::memcpy(to, from, kPiece);
    std::memcpy(to + bytes - kPiece, from + bytes - kPiece, kPiece);
  }
}

using StripFunction = void (*)(const Output&, const Strip&);

template <bool kAdds, class Sink, int kVectors>
StripFunction FunctionOf(Gate gate) {
  static constexpr StripFunction kByGate[] = {FinishStrip<Gate::kNone, kAdds, Sink, kVectors>,
                                              FinishStrip<Gate::kLeaky, kAdds, Sink, kVectors>,
                                              FinishStrip<Gate::kHard, kAdds, Sink, kVectors>,
                                              FinishStrip<Gate::kLogistic, kAdds, Sink, kVectors>,
                                              FinishStrip<Gate::kSteps, false, Sink, kVectors>};
  return kByGate[static_cast<int>(gate)];
}

template <int kVectors>
HWY_INLINE void FinishWholeVectors(const Output& output, const Strip& strip) {
  for (int v = 0; v < kVectors && output.gate == Gate::kSteps; ++v) ApplySteps(output, strip, v);
  const bool adds = output.addend != nullptr;
  if (output.dtype == DType::kFloat32) {
    (adds ? FunctionOf<true, FloatSink, kVectors>(output.gate)
          : FunctionOf<false, FloatSink, kVectors>(output.gate))(output, strip);
  } else {
    (adds ? FunctionOf<true, CodeSink, kVectors>(output.gate)
          : FunctionOf<false, CodeSink, kVectors>(output.gate))(output, strip);
  }
}

/// Goes through copies, since few CPUs load and store part of a vector quickly.
HWY_NOINLINE void FinishRagged(const Output& output, const Strip& strip, int64_t channels) {
  constexpr int64_t kStride = 2 * kVectorBytes;
  alignas(64) uint8_t addend[kMostFinishedPixels * 2 * kLanes];
  alignas(64) uint8_t staged[kMostFinishedPixels * kStride];
  Strip copy = strip;
  copy.to = staged;
  copy.stride = kStride;
  if (output.addend != nullptr) {
    CopyShortRows(strip.addend, strip.addend_stride, strip.pixels, channels, addend, 2 * kLanes);
    copy.addend = addend;
    copy.addend_stride = 2 * kLanes;
  }
  channels > kLanes ? FinishWholeVectors<2>(output, copy) : FinishWholeVectors<1>(output, copy);
  const int64_t bytes = output.dtype == DType::kFloat32 ? 4 * channels : channels;
  CopyShortRows(staged, kStride, strip.pixels, bytes, strip.to, strip.stride);
}

void Finish(const Output& output, const SumTile& tile) {
  const int64_t size = output.dtype == DType::kFloat32 ? 4 : 1;
  for (int64_t done = 0; done < tile.channels; done += 2 * kLanes) {
    const int64_t channel = tile.channel + done;
    const int64_t channels = std::min<int64_t>(tile.channels - done, 2 * kLanes);
    const Strip strip = {.sums = tile.sums + done,
                         .pitch = tile.pitch,
                         .pixels = tile.pixels,
                         .channel = channel,
                         .addend = output.addend == nullptr
                                       ? nullptr
                                       : output.addend + tile.pixel * output.channels + channel,
                         .addend_stride = tile.pixel_step * output.channels,
                         .to = reinterpret_cast<uint8_t*>(output.data) +
                               (tile.pixel * output.pixel_stride + channel) * size,
                         .stride = tile.pixel_step * output.pixel_stride * size};
    if (channels == 2 * kLanes) {
      FinishWholeVectors<2>(output, strip);
    } else if (channels == kLanes) {
      FinishWholeVectors<1>(output, strip);
    } else {
      FinishRagged(output, strip, channels);
    }
  }
}

decltype(Output::finish) FinishOfTarget() { return Finish; }
#else
decltype(Output::finish) FinishOfTarget() { return nullptr; }
#endif

}  // namespace octavo::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace octavo::kernels {

HWY_EXPORT(FinishOfTarget);

decltype(Output::finish) BestFinish() { return OCTAVO_DISPATCH(FinishOfTarget)(); }

}  // namespace octavo::kernels
#endif
