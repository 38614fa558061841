#pragma once

#include <optional>
#include <vector>

#include "operator/nn/batch_norm.h"
#include "passes/pass.h"

namespace octavo {

/// y = scale * x + shift on float32 data, with the same numbers throughout or along one axis.
struct LinearMap {
  static constexpr int kNoAxis = -1;

  /// x.
  Value source;
  int axis = kNoAxis;
  /// One for each index of the axis, or a single one.
  std::vector<ChannelScaleShift> channels = {{}};

  bool is_uniform() const { return axis == kNoAxis; }
  const ChannelScaleShift& operator[](int64_t channel) const {
    return channels[is_uniform() ? 0 : channel];
  }
  bool has_shift() const;
  /// Whether it can be read as having `count` entries along `other_axis`.
  bool FitsAxis(int other_axis, int64_t count) const;
  /// This map followed by `next`, unless their axes differ or a number would leave float32.
  std::optional<LinearMap> Then(const LinearMap& next) const;
};

/// What a batch norm or an arithmetic operator with a constant does, if it keeps its input's shape.
std::optional<LinearMap> LinearMapOf(Pass& pass, const NodePtr& node);

}  // namespace octavo
