#include "kernels/convolution/fast_convolution.h"

#include <algorithm>
#include <cstdint>
#include <memory>

#include "kernels/convolution/convolution_kernel.h"
#include "kernels/instruction_set.h"

namespace octavo {
namespace {

using namespace kernels;

/// Offsets within a window are int32, and a few padded rows are copied for each thread.
bool HasModestRows(const Geometry& g) {
  constexpr double kMostBytes = 64 << 20;
  constexpr int64_t kRows = 16;
  const auto extent = [](const WindowAxis& axis, int64_t outputs) {
    return static_cast<double>(outputs) * static_cast<double>(axis.stride) +
           static_cast<double>(axis.kernel) * static_cast<double>(axis.dilation);
  };
  return extent(g.y, std::min(g.y.output, kRows)) * extent(g.x, g.x.output) *
             static_cast<double>(g.channels) <=
         kMostBytes;
}

/// The share of an axis's taps that fall on the input.
double ShareInside(const WindowAxis& axis) {
  double inside = 0;
  for (int64_t tap = 0; tap < axis.kernel; ++tap) {
    const int64_t start = tap * axis.dilation - axis.pad;
    const auto outputs_before = [&](int64_t position) {
      return std::min(CeilDiv(std::max<int64_t>(position - start, 0), axis.stride), axis.output);
    };
    inside += static_cast<double>(outputs_before(axis.input) - outputs_before(0));
  }
  return inside / static_cast<double>(axis.output) / static_cast<double>(axis.kernel);
}

bool DirectWins(const Geometry& g, const VectorKernels& vectors) {
  // Its quads are numbered in 16 bits.
  if (g.taps() * CeilDiv(g.channels, 4) > UINT16_MAX) return false;
  // However oneDNN multiplies, it spends more on each output.
  constexpr int64_t kMostTermsOfThinLayer = 32;
  if (g.channels * g.taps() <= kMostTermsOfThinLayer) return true;
  // It skips the padding, though that saves it less with a zero point or without AVX-512.
  constexpr int kAvx512Lanes = 16;
  const bool skips_well = g.padding == 0 && vectors.lanes == kAvx512Lanes;
  if (ShareInside(g.y) * ShareInside(g.x) < (skips_well ? 0.8 : 0.6)) return false;
  return OneDnnByteMultiplier() <= (vectors.vnni ? ByteMultiplier::kVnni : ByteMultiplier::kPairs);
}

bool WinogradWins(const Geometry& g, const VectorKernels& vectors) {
  if (!WinogradTakes(g) || g.channels < (vectors.vnni ? 32 : 16) || g.filters <= vectors.lanes) {
    return false;
  }
  // Its weights are eight times as large, so each must serve many tiles.
  const int64_t least_tiles = vectors.vnni ? 32 : 12;
  const int64_t tiles =
      g.batch * CeilDiv(g.y.output, kWinogradOutputs) * CeilDiv(g.x.output, kWinogradOutputs);
  // With VNNI, its int16 products come at half the rate of the direct kernel's.
  const int64_t cost = tiles * kWinogradPoints * (vectors.vnni ? 5 : 3);
  return tiles >= least_tiles && cost < 2 * g.output_pixels() * g.taps();
}

}  // namespace

std::vector<KernelCandidate> FastConvolutionCandidates(const QuantizedConvolution& convolution,
                                                       WeightCache& weights) {
  const VectorKernels* vectors = BestVectorKernels();
  if (vectors == nullptr || convolution.window.kernel.size() > 2 ||
      convolution.weights.size() == 0) {
    return {};
  }
  const Geometry geometry(convolution);
  if (!HasModestRows(geometry)) return {};
  const bool depthwise =
      convolution.groups > 1 && convolution.groups == geometry.channels && DepthwiseTakes(geometry);
  const bool dense = convolution.groups == 1 && DirectWins(geometry, *vectors);
  if (!depthwise && !dense) return {};

  const bool winograd = dense && WinogradWins(geometry, *vectors);
  KernelCandidate candidate = {.in_place_input = convolution.addend_type == convolution.output_type
                                                     ? convolution.addend_slot
                                                     : -1,
                               .writes_strided = true};
  candidate.build = [=, &weights](const Placement& placement) {
    const KernelRequest request = {convolution, *vectors, weights, placement};
    if (depthwise) return NewDepthwiseKernel(request);
    std::unique_ptr<Kernel> kernel = winograd ? NewWinogradKernel(request) : nullptr;
    return kernel ? std::move(kernel) : NewDirectKernel(request);
  };
  return {std::move(candidate)};
}

}  // namespace octavo
