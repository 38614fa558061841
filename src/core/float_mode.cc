#include "core/float_mode.h"

#include <pmmintrin.h>

namespace octavo {

FloatModeScope::FloatModeScope() : previous_(_mm_getcsr()) {
  _mm_setcsr(_MM_MASK_MASK | _MM_ROUND_NEAREST | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
}

FloatModeScope::~FloatModeScope() { _mm_setcsr(previous_); }

}  // namespace octavo
