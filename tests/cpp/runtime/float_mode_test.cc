#include <pmmintrin.h>

#include <cfenv>
#include <cmath>

#include "octavo/ops.h"
#include "octavo/session.h"
#include "support/testing.h"

namespace octavo {
namespace {

constexpr int kThreads = 2;

Session Product() {
  return Session(Model(Call("elemwise_mul", {Variable("a"), Variable("b")}), {}),
                 {.threads = kThreads});
}

/// Long enough to be shared out.
Tensor Filled(float value) { return Tensor(Shape{1 << 18}, std::vector<float>(1 << 18, value)); }

TEST(FloatMode, DenormalsCountAsZeroOnEveryThread) {
  const Tensor product = Product().Run({{"a", Filled(1e-40F)}, {"b", Filled(1e30F)}})[0];
  EXPECT_TRUE(SameBits(product, Filled(0)));
}

TEST(FloatMode, TheCallersModeNeitherMattersNorChanges) {
  const Session session = Product();
  const TensorMap inputs = {{"a", Filled(1 + 0x1p-23F)}, {"b", Filled(1 + 0x1p-23F)}};
  const Tensor nearest = Filled(1 + 0x1p-22F);
  session.Run(inputs);  // Starts the threads in the usual mode.

  std::fesetround(FE_UPWARD);
  std::feclearexcept(FE_ALL_EXCEPT);
  const unsigned before = _mm_getcsr();
  const Tensor product = session.Run(inputs)[0];
  const unsigned after = _mm_getcsr();
  const bool failed = FailsWith([&] { session.Run({{"a", nearest}, {"b", Tensor()}}); }, {});
  const int rounding_after_failure = _MM_GET_ROUNDING_MODE();
  std::fesetround(FE_TONEAREST);

  EXPECT_TRUE(SameBits(product, nearest));
  EXPECT_EQ(after, before);
  EXPECT_TRUE(failed);
  EXPECT_EQ(rounding_after_failure, _MM_ROUND_UP);
  EXPECT_EQ(_MM_GET_FLUSH_ZERO_MODE(), _MM_FLUSH_ZERO_OFF);
}

}  // namespace
}  // namespace octavo
