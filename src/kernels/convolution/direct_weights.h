#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "kernels/convolution/convolution_kernel.h"

namespace octavo::kernels {

/// The weights of the direct kernel, in blocks of output channels. A window is read as quads of
/// four neighbouring bytes, and a block is a list of steps, each of which multiplies one quad.
///
/// Without VNNI, products are summed in 16 bits first. A quad whose weights could overflow that is
/// split into two steps, and steps that cannot overflow it even together are coupled, which saves a
/// quarter of their multiplies. Either way the sums are exact for any input.
class DirectWeights {
 public:
  struct Block {
    int vectors;
    /// The quad of each step. Empty with VNNI, where step i reads quad i.
    std::span<const uint16_t> quads;
    int64_t steps;
    int64_t coupled_steps;
    const int8_t* weights;
  };

  DirectWeights(const Tensor& source, const Geometry& geometry, const VectorKernels& vectors,
                WeightCache& cache);

  const std::vector<Block>& blocks() const { return blocks_; }
  /// Whether weights that break the pair rule have cost extra steps.
  bool breaks_pair_rule() const { return breaks_pair_rule_; }
  /// Whether a quad runs past the end of the window.
  bool reads_past_window() const { return segment_bytes_ % 4 != 0; }
  /// Where each quad lies in a window whose rows are `pitch` bytes apart.
  std::vector<int32_t> QuadOffsets(int64_t pitch) const;

 private:
  int64_t quads() const;
  void GatherQuads(const Tensor& weights, Interval filters, int8_t* to) const;
  Tensor Pack(const Tensor& weights, const VectorKernels& vectors) const;

  Geometry geometry_;
  /// A segment is a run of bytes that is cut into quads: one row of the window, or one tap.
  int64_t segment_bytes_;
  std::shared_ptr<const Tensor> packed_;
  std::vector<Block> blocks_;
  bool breaks_pair_rule_ = false;
};

}  // namespace octavo::kernels
