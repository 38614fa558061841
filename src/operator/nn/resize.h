#pragma once

#include <cstdint>
#include <optional>

#include "graph/prepare_context.h"

namespace octavo {

class Fields;

/// The slots are arg0, arg1 and so on for kNearest, and data and weight for kBilinear.
struct UpSamplingParams {
  enum class Type : uint8_t { kNearest, kBilinear };
  enum class Merge : uint8_t { kConcat, kSum };

  int64_t scale = 1;
  Type sample_type = Type::kNearest;
  int64_t num_filter = 0;
  Merge multi_input_mode = Merge::kConcat;
  int64_t num_args = 1;

  void Declare(Fields& fields);
  void Check() const;
};

/// With kLike it has the slot "like".
struct BilinearResizeParams {
  enum class Mode : uint8_t {
    kSize,
    kOddScale,
    kLike,
    kToEvenDown,
    kToEvenUp,
    kToOddDown,
    kToOddUp,
  };

  int64_t height = 1;
  int64_t width = 1;
  std::optional<float> scale_height;
  std::optional<float> scale_width;
  Mode mode = Mode::kSize;
  bool align_corners = true;

  void Declare(Fields& fields);
  void Check() const;
};

/// For a resize of images. A change of layout costs less before they grow than after.
Layout ResizingLayout(const PrepareContext& context);

}  // namespace octavo
