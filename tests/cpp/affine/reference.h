#pragma once

#include <gtest/gtest.h>

#include <optional>

#include "octavo/affine.h"

namespace octavo::affine {

/// Random scales, and zero points within the limits: whole int32, or float32 with fractions.
QParams RandomParams(const Shape& shape, std::optional<int> axis, Limits limits, bool fractional);
/// The channel that an element of a row-major tensor belongs to.
int64_t ChannelOf(int64_t index, const Shape& shape, std::optional<int> axis);
/// float32 values on and next to the rounding ties of `params`, some of them past the limits.
Tensor NearTies(const Shape& shape, const QParams& params, Limits limits);

/// Fake quantization, an element at a time.
Masked ReferenceFakeQuantize(const Tensor& x, const QParams& params, Limits limits,
                             RoundMode mode = RoundMode::kHalfEven);

inline Tensor Row(const std::vector<float>& values) { return {{std::ssize(values)}, values}; }

}  // namespace octavo::affine
