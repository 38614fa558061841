#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "kernels/convolution/convolution_kernel.h"

namespace octavo::kernels {

/// The weights of the direct kernel, in blocks of output channels. A window is read as quads of
/// four neighbouring bytes, and a block is a list of steps, each of which multiplies one quad.
///
/// Without VNNI, products are summed in 16 bits first. A quad whose weights could overflow that is
/// split into two steps, and steps that cannot overflow it even together are coupled or tripled,
/// which saves a quarter or a third of their multiplies. Either way the sums are exact for any
/// input.
class DirectWeights {
 public:
  struct Block {
    /// All in one group.
    Interval filters;
    int vectors;
    /// The quad of each step. Empty with VNNI, where step i reads quad i.
    std::span<const uint16_t> quads;
    int64_t steps;
    int64_t tripled_steps;
    int64_t coupled_steps;
    const int8_t* weights;
  };
  /// Where in a window each step's quad lies.
  struct Offsets {
    std::vector<int32_t> bytes;
    /// By block, the place of its first step among them.
    std::vector<int64_t> starts;
  };

  /// With a `tap`, they are the weights of that one alone, as a 1x1 layer.
  DirectWeights(const Tensor& source, const Geometry& geometry, const VectorKernels& vectors,
                WeightCache& cache, std::optional<int64_t> tap = std::nullopt);

  const std::vector<Block>& blocks() const { return blocks_; }
  /// Whether weights that break the pair rule have cost extra steps.
  bool breaks_pair_rule() const { return breaks_pair_rule_; }
  /// Whether a quad runs past the end of the window.
  bool reads_past_window() const { return segment_bytes_ % 4 != 0; }
  /// For a window whose rows are `pitch` bytes apart.
  Offsets ListOffsets(int64_t pitch) const;
  /// The job fetches the next block while it runs on so many pixels.
  DirectJob JobFor(int64_t block, const Offsets& offsets, int64_t pixels) const;

 private:
  int64_t quads() const;
  void GatherQuads(const Tensor& weights, const Block& block, int8_t* to) const;
  Tensor Pack(const Tensor& weights) const;

  const VectorKernels* vectors_;
  /// Of the taps that are packed.
  Geometry geometry_;
  int64_t first_tap_;
  int64_t source_taps_;
  /// The input channels of a group.
  int64_t depth_;
  /// A segment is a run of bytes that is cut into quads: one row of the window, or one tap.
  int64_t segment_bytes_;
  std::shared_ptr<const Tensor> packed_;
  std::vector<Block> blocks_;
  bool breaks_pair_rule_ = false;
};

}  // namespace octavo::kernels
