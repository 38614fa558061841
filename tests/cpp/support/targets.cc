#include "support/targets.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include "kernels/instruction_set.h"

namespace octavo {

void ForEachTarget(const std::function<void()>& test) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    if ((target & AllowedTargets()) == 0) continue;
    SCOPED_TRACE(hwy::TargetName(target));
    UseTargetForTest(target);
    test();
  }
  UseTargetForTest(0);
}

}  // namespace octavo
