#pragma once

#include <cstdint>

namespace octavo {

// Vectorized functions that are right to a few units in the last place, and keep NaN and infinity.
// An element's result does not depend on its place. `x` and `y` may be the same.
void ExpFloats(const float* x, float* y, int64_t count);
void SigmoidFloats(const float* x, float* y, int64_t count);
void TanhFloats(const float* x, float* y, int64_t count);

}  // namespace octavo
