// Part of each program that is run again on older instruction sets. A cap that oneDNN or Highway
// ignored would make those runs repeat the first, and pass.

#include <gtest/gtest.h>
#include <hwy/targets.h>
#include <oneapi/dnnl/dnnl.h>

#include <cstdlib>
#include <map>
#include <string>

#include "kernels/instruction_set.h"

namespace octavo {
namespace {

TEST(InstructionCap, TookEffect) {
  // A variable of its own, so that this fails if oneDNN's is misspelt or loses its meaning.
  const char* const name = std::getenv("OCTAVO_TEST_EXPECTS_ISA");  // NOLINT(concurrency-mt-unsafe)
  if (name == nullptr) GTEST_SKIP() << "this run has no cap";
  const std::map<std::string, std::pair<dnnl_cpu_isa_t, int64_t>> caps = {
      {"AVX512_CORE", {dnnl_cpu_isa_avx512_core, HWY_AVX3}},
      {"AVX2", {dnnl_cpu_isa_avx2, HWY_AVX2}},
      {"SSE41", {dnnl_cpu_isa_sse41, HWY_SSE4}},
  };
  const auto [cap, newest_target] = caps.at(name);
  // oneDNN's value for a set holds the bits of those it builds on.
  EXPECT_EQ(dnnl_get_effective_cpu_isa() & ~cap, 0);
  EXPECT_EQ(OneDnnByteMultiplier(), ByteMultiplier::kPairs);
  // Highway gives newer targets lower bits.
  EXPECT_EQ(AllowedTargets() & (newest_target - 1), 0);
  if ((hwy::SupportedTargets() & newest_target) == 0) return;
  EXPECT_EQ(dnnl_get_effective_cpu_isa(), cap);
  const size_t dispatched = DispatchIndex();
  UseTargetForTest(newest_target);
  EXPECT_EQ(dispatched, DispatchIndex());
  UseTargetForTest(0);
}

}  // namespace
}  // namespace octavo
