#pragma once

#include <span>

#include "octavo/tensor.h"

namespace octavo::affine {

/// Drops bins from whichever tail is sparser, until the squared error of 256 levels first rises.
/// Returns the part of `range` that the remaining bins cover.
Range ClipByL2(std::span<const double> bins, Range range);

}  // namespace octavo::affine
