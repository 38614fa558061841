#pragma once

#include <optional>
#include <vector>

#include "graph/value_info.h"
#include "operator/nn/convolution.h"
#include "operator/nn/window_params.h"

namespace octavo {

struct PoolingParams : WindowParams {
  using Type = PoolingKind;
  /// kCeil ("ceil") is ONNX's and PyTorch's: `full` without a last window that holds no data.
  enum class Convention : uint8_t { kValid, kFull, kSame, kCeil };

  Type pool_type = Type::kMax;
  Convention pooling_convention = Convention::kValid;
  bool global_pool = false;
  /// None means true.
  std::optional<bool> count_include_pad;
  std::optional<int64_t> p_value;

  void Declare(Fields& fields);
  void Check() const;
};

/// Global pooling gives one window over the whole input.
Window PoolingWindow(const PoolingParams& params, const Shape& data);
void InferPooling(const PoolingParams& params, InferContext& context);
std::vector<AxisLink> PoolingAxes(const PoolingParams& params, const NodeFacts& facts);

}  // namespace octavo
