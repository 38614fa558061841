#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>

/// The version of a function from HWY_EXPORT that suits the CPU. It stands in for Highway's own
/// dispatch, whose choice belongs to the whole process.
#define OCTAVO_DISPATCH(function) \
  (HWY_DISPATCH_TABLE(            \
      function)[std::size(HWY_DISPATCH_TABLE(function)) > 1 ? ::octavo::DispatchIndex() : 0])

namespace octavo {

/// The Highway targets that the CPU has and oneDNN allows itself, so that one limit, such as
/// ONEDNN_MAX_CPU_ISA, holds for every kernel.
int64_t AllowedTargets();
/// The place of the best of them in a table from HWY_EXPORT.
size_t DispatchIndex();
/// Dispatches to this target, or with 0 to the best again.
void UseTargetForTest(int64_t target);

/// The best 8-bit multiplication that oneDNN will use.
enum class ByteMultiplier { kPairs, kVnni, kAmx };
ByteMultiplier OneDnnByteMultiplier();

}  // namespace octavo
