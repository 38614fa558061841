#pragma once

#include <cstdint>
#include <optional>

#include "octavo/affine/fake_quantize.h"

namespace octavo {

class Fields;
class Registry;

/// Of fake_quantize(data, scale, zero_point).
struct FakeQuantizeParams {
  int64_t quant_min = 0;
  int64_t quant_max = 255;
  std::optional<int64_t> axis;
  affine::RoundMode round_mode = affine::RoundMode::kHalfEven;

  void Declare(Fields& fields);
  void Check() const;
  affine::Limits limits() const {
    return {static_cast<int32_t>(quant_min), static_cast<int32_t>(quant_max)};
  }
};

/// Registers fake_quantize.
void RegisterAffineOperators(Registry& registry);

}  // namespace octavo
