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

/// The share of the taps that fall on the input.
double ShareInside(const Geometry& g) {
  double share = 1;
  for (const WindowAxis& axis : {g.y, g.x}) {
    double inside = 0;
    for (int64_t tap = 0; tap < axis.kernel; ++tap) {
      inside += static_cast<double>(axis.OutputsInside(tap).count);
    }
    share *= inside / static_cast<double>(axis.output) / static_cast<double>(axis.kernel);
  }
  return share;
}

bool DilatedWins(const Geometry& g) {
  // Adding up the taps costs about as much as multiplying so many channels more.
  constexpr double kOverheadChannels = 24;
  constexpr int64_t kMostTaps = 49;
  const double cost = ShareInside(g) * (1 + kOverheadChannels / static_cast<double>(g.channels));
  return DilatedTakes(g) && g.taps() <= kMostTaps && cost < 0.85;
}

bool DirectWins(const Geometry& g, const VectorKernels& vectors) {
  const int64_t depth = g.channels / g.groups;
  const int64_t width = g.filters / g.groups;
  // Its quads are numbered in 16 bits.
  if (g.taps() * CeilDiv(depth, 4) > UINT16_MAX) return false;
  // oneDNN fills a vector from several narrow groups, but has no tuned kernel for uneven ones.
  const bool is_uneven = depth % 4 != 0 || width % 4 != 0;
  if (g.groups > 1 && (depth == 1 || (2 * width <= vectors.lanes && !is_uneven))) return false;
  // However oneDNN multiplies, it spends more on each output.
  constexpr int64_t kMostTermsOfThinLayer = 32;
  if (depth * g.taps() <= kMostTermsOfThinLayer) return true;
  // It skips the padding, though that saves it less with a zero point or without AVX-512.
  constexpr int kAvx512Lanes = 16;
  const bool skips_well = g.padding == 0 && vectors.lanes == kAvx512Lanes;
  if (ShareInside(g) < (skips_well ? 0.8 : 0.6) && !DilatedWins(g)) return false;
  return OneDnnByteMultiplier() <= (vectors.vnni ? ByteMultiplier::kVnni : ByteMultiplier::kPairs);
}

bool WinogradWins(const Geometry& g, const VectorKernels& vectors) {
  if (!WinogradTakes(g) || g.groups > 1 || g.channels < (vectors.vnni ? 32 : 16) ||
      g.filters <= vectors.lanes) {
    return false;
  }
  // Transformed weights are eight times as large, so each must serve many tiles.
  const int64_t least_tiles = vectors.vnni ? 32 : WinogradKeepsTaps(g) ? 4 : 12;
  const int64_t tiles = WinogradTileCount(g);
  // With VNNI, its int16 products come at half the rate of the direct kernel's.
  const auto cost = static_cast<double>(tiles * kWinogradPoints * (vectors.vnni ? 5 : 3));
  const double share = DilatedWins(g) ? ShareInside(g) : 1;
  return tiles >= least_tiles &&
         cost < 2 * share * static_cast<double>(g.output_pixels() * g.taps());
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
  if (!depthwise && !DirectWins(geometry, *vectors)) return {};

  const bool winograd = WinogradWins(geometry, *vectors);
  const bool dilated = DilatedWins(geometry);
  KernelCandidate candidate = {.in_place_input = convolution.addend_type == convolution.output_type
                                                     ? convolution.addend_slot
                                                     : -1,
                               .writes_strided = true};
  candidate.build = [=, &weights](const Placement& placement) {
    const KernelRequest request = {convolution, *vectors, weights, placement};
    if (depthwise) return NewDepthwiseKernel(request);
    std::unique_ptr<Kernel> kernel = winograd ? NewWinogradKernel(request) : nullptr;
    if (kernel) return kernel;
    return dilated ? NewDilatedKernel(request) : NewDirectKernel(request);
  };
  return {std::move(candidate)};
}

}  // namespace octavo
