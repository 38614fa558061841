#include "kernels/convolution/vector_kernels.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/instruction_set.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolution/vector_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4
#include "kernels/convolution/depthwise-inl.h"
#include "kernels/convolution/direct-inl.h"
#include "kernels/convolution/winograd-inl.h"
#endif

HWY_BEFORE_NAMESPACE();
namespace octavo::kernels::HWY_NAMESPACE {

const VectorKernels* KernelsOfTarget() {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4
  static const VectorKernels kernels = {
      .target = hwy::TargetName(HWY_TARGET),
      .lanes = kLanes,
      .vnni = kVnni,
      .direct_tile_pixels = kDirectTilePixels,
      .direct_vectors = kDirectVectors,
      .direct = RunDirect,
      .winograd_input = TransformWinogradInput,
      .winograd = RunWinograd,
      .depthwise = RunDepthwise,
  };
  return &kernels;
#else
  return nullptr;
#endif
}

}  // namespace octavo::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace octavo::kernels {

HWY_EXPORT(KernelsOfTarget);

const VectorKernels* BestVectorKernels() { return OCTAVO_DISPATCH(KernelsOfTarget)(); }

}  // namespace octavo::kernels
#endif
