#include "kernels/instruction_set.h"

#include <hwy/targets.h>
#include <oneapi/dnnl/dnnl.h>

#include <cstdint>
#include <mutex>

namespace octavo {
namespace {

/// oneDNN's value for a set holds the bits of those it builds on.
bool OneDnnUses(dnnl_cpu_isa_t set) { return (dnnl_get_effective_cpu_isa() & set) == set; }

int64_t NewestAllowedTarget() {
  if (OneDnnUses(dnnl_cpu_isa_avx512_core_vnni)) return 1;
  if (OneDnnUses(dnnl_cpu_isa_avx512_core)) return HWY_AVX3;
  return OneDnnUses(dnnl_cpu_isa_avx2) ? HWY_AVX2 : HWY_SSE4;
}

}  // namespace

void MatchOneDnnInstructionSet() {
  static std::once_flag once;
  // Highway gives newer targets lower bits.
  std::call_once(once, [] { hwy::DisableTargets(NewestAllowedTarget() - 1); });
}

ByteMultiplier OneDnnByteMultiplier() {
  if (OneDnnUses(dnnl_cpu_isa_avx512_core_amx)) return ByteMultiplier::kAmx;
  const bool vnni = OneDnnUses(dnnl_cpu_isa_avx512_core_vnni) || OneDnnUses(dnnl_cpu_isa_avx2_vnni);
  return vnni ? ByteMultiplier::kVnni : ByteMultiplier::kPairs;
}

}  // namespace octavo
