#include <gtest/gtest.h>

#include <cmath>

#include "kernels/float/short_softmax.h"
#include "octavo/session.h"
#include "support/testing.h"

namespace octavo {
namespace {

TEST(ShortSoftmax, MatchesTheFormulaInEveryLayout) {
  for (const int64_t size : {int64_t{1}, int64_t{2}, kLongestShortSoftmax}) {
    for (const int64_t inner : {1, 7, 300}) {
      for (int swaps = 0; swaps < 4; ++swaps) {
        const ShortSoftmax softmax = {3, size, inner, swaps % 2 == 1, swaps >= 2};
        const auto at = [&](bool swapped, int64_t line, int64_t entry) {
          return swapped ? line * size + entry
                         : (line / inner * size + entry) * inner + line % inner;
        };
        const Tensor input = RandomFloats({3 * size * inner}, swaps, -90, 90);
        Tensor output(DType::kFloat32, input.shape());
        Tensor expected(DType::kFloat32, input.shape());
        softmax.Run(input.values<float>().data(), output.values<float>().data());
        for (int64_t line = 0; line < 3 * inner; ++line) {
          const auto power = [&](int64_t entry) {
            return std::exp(
                double{input.values<float>()[at(softmax.input_is_swapped, line, entry)]});
          };
          double total = 0;
          for (int64_t entry = 0; entry < size; ++entry) total += power(entry);
          for (int64_t entry = 0; entry < size; ++entry) {
            expected.values<float>()[at(softmax.output_is_swapped, line, entry)] =
                static_cast<float>(power(entry) / total);
          }
        }
        EXPECT_TRUE(Near(output, expected, 1e-6)) << size << " " << inner << " " << swaps;
      }
    }
  }
}

TEST(Bilinear, AnInfinityReachesOnlyTheOutputsThatItWeighsIn) {
  const Symbol resize =
      Call("_contrib_BilinearResize2D", {Variable("data")}, {{"height", "1"}, {"width", "5"}});
  const Tensor row({1, 1, 1, 3}, std::vector<float>{1, 3, INFINITY});
  EXPECT_EQ(Floats(Session(Model(resize, {})).Run(row)[0]),
            (std::vector<float>{1, 2, 3, INFINITY, INFINITY}));
}

}  // namespace
}  // namespace octavo
