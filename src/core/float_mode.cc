#include "core/float_mode.h"

#include <pmmintrin.h>

#include "core/parallel.h"

namespace octavo {
namespace {

constexpr unsigned kKernelMode =
    _MM_MASK_MASK | _MM_ROUND_NEAREST | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON;

// Scopes nest when a kernel or an observer runs another model.
thread_local int depth = 0;
thread_local unsigned outer_mode = 0;

}  // namespace

FloatModeScope::FloatModeScope() {
  ParallelFor(AvailableThreads(), 1, [](int64_t /*begin*/, int64_t /*end*/, int /*thread*/) {
    if (depth++ == 0) outer_mode = _mm_getcsr();
    _mm_setcsr(kKernelMode);
  });
}

FloatModeScope::~FloatModeScope() {
  const unsigned callers_mode = outer_mode;
  ParallelFor(AvailableThreads(), 1, [=](int64_t /*begin*/, int64_t /*end*/, int /*thread*/) {
    // A thread that was started meanwhile gets the mode that it would have inherited.
    if (depth == 0) return _mm_setcsr(callers_mode);
    if (--depth == 0) _mm_setcsr(outer_mode);
  });
}

}  // namespace octavo
