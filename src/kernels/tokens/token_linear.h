#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kernels/convolution/direct_weights.h"
#include "kernels/tokens/row_kernels.h"
#include "kernels/tokens/row_operation.h"

namespace octavo::kernels {

/// A layer that reads each token on its own, packed once for any number of tokens. Its sums of
/// codes are exact on every CPU.
class TokenLinear {
 public:
  /// output = activation(input @ weights.T + bias) + addend
  struct Call {
    int64_t rows = 0;
    /// For float weights.
    ConstRows floats;
    /// For int8 weights.
    CodeRows codes;
    RowActivation activation;
    ConstRows addend;
    Rows output;
  };

  TokenLinear(const LinearWeights& layer, const RowKernels& kernels, WeightCache& cache);

  std::string name() const;
  /// A call is cut into this many pieces of about equal work, which may run at the same time.
  int64_t NumPieces(int64_t rows) const;
  /// The fewest pieces that are worth a thread.
  int64_t Grain(int64_t rows) const;
  void RunPieces(const Call& call, int64_t begin, int64_t end) const;
  void Run(const Call& call) const;

 private:
  /// So many rows stay in the second cache while every panel passes.
  int64_t BandRows(int64_t rows) const;

  void PackCodes(const Tensor& weights, WeightCache& cache);
  IntegerPanel PanelAt(int64_t index, int64_t rows) const;

  const RowKernels* kernels_;
  int64_t inputs_;
  int64_t outputs_;
  int64_t panel_width_;
  int64_t panels_;
  std::shared_ptr<const Tensor> floats_;
  std::optional<DirectWeights> codes_;
  /// 0, 1, 2 and so on, for steps that take the quads in order.
  std::vector<uint16_t> quads_in_order_;
  // Padded to whole panels.
  std::shared_ptr<const Tensor> totals_;
  std::vector<float> scales_;
  std::vector<float> bias_;
};

}  // namespace octavo::kernels
