#pragma once

#include <optional>
#include <string>

#include "graph/value_info.h"
#include "operator/nn/convolution.h"
#include "operator/nn/window.h"

namespace octavo {

struct PoolingParams {
  enum class Type : uint8_t { kMax, kAvg, kSum, kLp };
  /// kCeil ("ceil") is ONNX's and PyTorch's: `full` without a last window that holds no data.
  enum class Convention : uint8_t { kValid, kFull, kSame, kCeil };

  Shape kernel;
  Shape stride;
  Shape dilate;
  Shape pad;
  Shape pad_end;
  AutoPad auto_pad = AutoPad::kNone;
  Type pool_type = Type::kMax;
  Convention pooling_convention = Convention::kValid;
  bool global_pool = false;
  /// None means true.
  std::optional<bool> count_include_pad;
  std::optional<int64_t> p_value;
  std::optional<std::string> layout;

  void Declare(Fields& fields);
  void Check() const;
};

/// Global pooling gives one window over the whole input.
Window PoolingWindow(const PoolingParams& params, const Shape& data);
void InferPooling(const PoolingParams& params, InferContext& context);

}  // namespace octavo
