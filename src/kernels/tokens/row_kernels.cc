#include "kernels/tokens/row_kernels.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>

#include "core/shape.h"
#include "kernels/instruction_set.h"
#include "octavo/tensor.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tokens/row_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/tokens/code_rows-inl.h"
#include "kernels/tokens/float_tiles-inl.h"
#include "kernels/tokens/integer_tiles-inl.h"
#include "kernels/tokens/scores-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::kernels::HWY_NAMESPACE {

const RowKernels* RowKernelsOfTarget() {
  static const RowKernels kernels = {
      .blocking = {.target = hwy::TargetName(HWY_TARGET),
                   .lanes = kLanes,
                   .vnni = kVnni,
                   .direct_tile_pixels = kDirectTilePixels,
                   .direct_vectors = kDirectVectors},
      .float_panel = kFloatPanel,
      .quantize = QuantizeRow,
      .multiply_codes = MultiplyCodes,
      .multiply_floats = MultiplyFloats,
      .multiply_plainly = MultiplyPanel<false>,
      .multiply_words = MultiplyPanel<true>,
      .bound_lengths = BoundLengths,
      .round_to_words = RoundToWords,
      .pack_keys = PackKeys,
      .pack_values = PackValues,
      .pack_values_as_words = PackValuesAsWords,
      .exponentiate = Exponentiate,
      .normalize = NormalizeRow,
      .activate = ActivateRow,
      .map_channels = MapChannels,
      .combine = CombineRows,
      .decode = DecodeRow,
  };
  return &kernels;
}

}  // namespace octavo::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace octavo::kernels {

HWY_EXPORT(RowKernelsOfTarget);

const RowKernels& BestRowKernels() { return *OCTAVO_DISPATCH(RowKernelsOfTarget)(); }

}  // namespace octavo::kernels
#endif
