#include "affine/observers/encoding.h"

#include "core/check.h"
#include "kernels/affine/checks.h"

namespace octavo {

Encoding ObservedEncoding(const affine::Observer& observer) {
  OCTAVO_REQUIRE(!observer.axis(),
                 "activations have one scale, so they need a per-tensor observer");
  affine::CheckLimitsFit(observer.limits(), observer.dtype());
  const std::vector<QuantParams> params = observer.CalculateQParams();
  OCTAVO_REQUIRE(params.size() == 1, "the observer gave ", params.size(), " scales, not one");
  return ExplicitEncoding(observer.dtype(), params[0]);
}

}  // namespace octavo
