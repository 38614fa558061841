#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/convolution/quantized_convolution.h"
#include "kernels/onednn/channel_shuffle.h"

namespace octavo {

/// How a convolution is restated for oneDNN. Every arrangement gives the same integer sums.
struct ArrangementOptions {
  /// The source is copied into a frame of its zero point, and the primitive pads nothing.
  bool framed = false;
  /// Each output channel is a group of its own, on a copy of the one channel that it reads.
  bool depthwise = false;
  /// A group's input and output channels are padded with zero weights to a multiple of this.
  int64_t channel_block = 1;
  /// Input channels this far apart are brought side by side, since they obey the pair rule.
  int64_t pair_distance = 1;
  /// Each weight is split in two halves, which cannot saturate, over two copies of the source.
  bool split = false;
};

class Arrangement {
 public:
  Arrangement(const QuantizedConvolution& convolution, const ArrangementOptions& options);

  const ArrangementOptions& options() const { return options_; }
  /// The convolution as the primitive sees it.
  const Window& window() const { return window_; }
  int64_t groups() const { return groups_; }
  int64_t group_inputs() const { return std::ssize(columns_) * (options_.split ? 2 : 1); }
  int64_t group_outputs() const { return group_outputs_; }

  bool keeps_weights() const { return keeps_columns_ && keeps_outputs() && !options_.split; }
  /// (groups, outputs, inputs, kernel...)
  Shape weight_shape() const;
  void ArrangeWeights(const int8_t* weights, int8_t* arranged) const;
  /// Tells apart the results of ArrangeWeights.
  std::string WeightKey() const;

  /// 0 if the primitive reads the source as it is.
  size_t staged_bytes() const;
  /// Also shifts int8 codes to bytes.
  void StageSource(const void* source, uint8_t zero_point, uint8_t* staged) const;

  bool keeps_outputs() const { return group_outputs_ == real_outputs_; }
  /// From the real output channels to the primitive's, and back.
  ChannelShuffle SpreadOutputs(size_t element_size) const;
  ChannelShuffle GatherOutputs(size_t element_size) const;

 private:
  std::vector<int64_t> SourcePicks(const QuantizedConvolution& convolution) const;

  ArrangementOptions options_;
  int64_t batch_;
  int64_t channels_;
  uint8_t flip_;
  /// The source's own window, on three axes.
  Window source_window_;
  Window window_;
  int64_t groups_;
  int64_t real_inputs_;
  int64_t real_outputs_;
  int64_t group_outputs_;
  /// For each input channel of a group, the real one. Those past `real_inputs_` are padding.
  std::vector<int64_t> columns_;
  bool keeps_columns_;
  ChannelShuffle source_shuffle_;
};

}  // namespace octavo
