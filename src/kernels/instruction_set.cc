#include "kernels/instruction_set.h"

#include <hwy/targets.h>
#include <oneapi/dnnl/dnnl.h>

namespace octavo {
namespace {

/// oneDNN's value for a set holds the bits of those it builds on.
bool OneDnnUses(dnnl_cpu_isa_t set) { return (dnnl_get_effective_cpu_isa() & set) == set; }

int64_t NewestAllowedTarget() {
  if (OneDnnUses(dnnl_cpu_isa_avx512_core_vnni)) return 1;
  if (OneDnnUses(dnnl_cpu_isa_avx512_core)) return HWY_AVX3;
  return OneDnnUses(dnnl_cpu_isa_avx2) ? HWY_AVX2 : HWY_SSE4;
}

hwy::ChosenTarget chosen_target;

}  // namespace

int64_t AllowedTargets() {
  const int64_t supported = hwy::SupportedTargets();
  // Asking resets Highway's own choice, and forgets the targets that the program has disabled.
  hwy::GetChosenTarget().Update(supported);
  // Highway gives newer targets lower bits.
  return supported & HWY_TARGETS & ~(NewestAllowedTarget() - 1);
}

size_t DispatchIndex() {
  if (!chosen_target.IsInitialized()) chosen_target.Update(AllowedTargets());
  return chosen_target.GetIndex();
}

void UseTargetForTest(int64_t target) {
  chosen_target.Update(target != 0 ? target : AllowedTargets());
}

ByteMultiplier OneDnnByteMultiplier() {
  if (OneDnnUses(dnnl_cpu_isa_avx512_core_amx)) return ByteMultiplier::kAmx;
  const bool vnni = OneDnnUses(dnnl_cpu_isa_avx512_core_vnni) || OneDnnUses(dnnl_cpu_isa_avx2_vnni);
  return vnni ? ByteMultiplier::kVnni : ByteMultiplier::kPairs;
}

}  // namespace octavo
