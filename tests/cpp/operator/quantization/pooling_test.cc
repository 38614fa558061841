#include "core/text.h"
#include "graph/attributes.h"
#include "operator/quantization/harness.h"

namespace octavo {
namespace {

using reference::Pool;

struct PoolCase {
  Shape data;
  Shape kernel;
  reference::Geometry geometry;
  bool full = false;

  NodeUnderTest Node(const Codes& codes, Pool pool) const {
    const char* types[] = {"max", "sum", "avg", "avg"};
    return NodeUnderTest("quantized_pooling",
                         {{"pool_type", types[static_cast<int>(pool)]},
                          {"count_include_pad", FormatAttribute(pool != Pool::kAverageOfData)},
                          {"pooling_convention", full ? "full" : "valid"},
                          {"kernel", FormatAttribute(kernel)},
                          {"stride", FormatAttribute(geometry.stride)},
                          {"dilate", FormatAttribute(geometry.dilation)},
                          {"pad", FormatAttribute(geometry.pad)}})
        .Data(codes);
  }
  Tensor Expected(const Codes& codes, Pool pool) const {
    return reference::PoolValues(codes.reals(), pool, kernel, geometry, full);
  }
};

TEST(QuantizedPooling, StandardCasesRunOnHighwayAndOneDnn) {
  for (const DType dtype : {kU8, kS8}) {
    for (const bool full : {false, true}) {
      for (const auto& [pooling, pool] :
           {std::pair{PoolCase{{3, 4, 56, 56}, {3, 3}, {.stride = {2, 2}}, full}, Pool::kMax},
            std::pair{PoolCase{{3, 4, 56, 56}, {3, 3}, {.stride = {2, 2}}, full}, Pool::kAverage},
            std::pair{PoolCase{{3, 512, 7, 7}, {7, 7}, {}, full}, Pool::kAverage}}) {
        const Codes codes = Codes::Random(dtype, pooling.data, {-2, 2.5});
        const Tensor expected = pooling.Expected(codes, pool);
        for (const Mode& mode : kModes) {
          SCOPED_TRACE(Cat(dtype, pooling.data, full ? " full, " : " valid, ", mode));
          const Outcome outcome = pooling.Node(codes, pool).Run(mode);
          EXPECT_TRUE(outcome.Holds(expected));
          EXPECT_EQ(outcome.output.range, codes.range);
          EXPECT_TRUE(outcome.kernel.starts_with(mode.kernels == Kernels::kOneDnn ? "onednn:jit"
                                                                                  : "highway:"))
              << outcome.kernel;
        }
      }
    }
  }
}

TEST(QuantizedPooling, MatchesTheReferenceOnEveryGeometry) {
  const std::vector<PoolCase> cases = {
      {{2, 70, 7, 8}, {3, 3}, {.stride = {2, 2}, .pad = {1, 1}}, true},
      {{1, 150, 5, 5}, {3, 3}, {.pad = {1, 1}}},
      // The last window holds no data.
      {{1, 9, 5, 5}, {2, 2}, {.stride = {2, 2}, .pad = {1, 1}}, true},
      {{1, 17, 9, 9}, {2, 3}, {.dilation = {3, 2}, .pad = {1, 2}}},
      {{2, 3, 20}, {4}, {.stride = {3}}, true},
      {{1, 33, 4, 5, 6}, {2, 3, 2}, {.stride = {2, 1, 2}, .pad = {0, 1, 1}}}};
  for (const PoolCase& pooling : cases) {
    for (const Codes& codes :
         {Codes::Random(kU8, pooling.data, {-3, 5}), Codes::Random(kS8, pooling.data, {-1, 1})}) {
      for (const Pool pool : {Pool::kMax, Pool::kAverage, Pool::kAverageOfData}) {
        const Tensor expected = pooling.Expected(codes, pool);
        for (const Mode& mode : kModes) {
          SCOPED_TRACE(Cat(codes.data.dtype(), pooling.data, static_cast<int>(pool), ", ", mode));
          const Outcome outcome = pooling.Node(codes, pool).Run(mode);
          EXPECT_TRUE(outcome.Holds(expected));
          EXPECT_EQ(outcome.kernel.find("ref"), std::string::npos) << outcome.kernel;
        }
      }
    }
  }
}

TEST(QuantizedPooling, AveragesAndSumsTakeAnOutputOfTheirOwn) {
  const PoolCase pooling{{2, 21, 6, 7}, {3, 3}, {.stride = {2, 2}, .pad = {1, 0}}, true};
  const Codes codes = Codes::Random(kU8, pooling.data, {-3, 5});
  for (const Pool pool : {Pool::kAverage, Pool::kSum}) {
    const Tensor expected = pooling.Expected(codes, pool);
    const Range range = RangeOf(expected, 0.9);
    for (const Attributes& output :
         {Calibrated(kU8, range), Calibrated(kS8, range), Attributes{{"out_type", "float32"}},
          Attributes{{"out_type", "uint8"}}}) {
      for (const Mode& mode : kModes) {
        const Outcome outcome = pooling.Node(codes, pool).With(output).Run(mode);
        EXPECT_TRUE(outcome.Holds(expected)) << ToString(mode);
        EXPECT_EQ(outcome.kernel.starts_with("onednn:"), mode.kernels == Kernels::kOneDnn);
      }
    }
  }
}

TEST(QuantizedPooling, GlobalPoolingNeedsNoKernel) {
  const Codes codes = Codes::Random(kU8, {2, 40, 5, 9}, {0, 6});
  const Outcome outcome =
      NodeUnderTest("quantized_pooling", {{"global_pool", "True"}, {"pool_type", "avg"}})
          .Data(codes)
          .Run();
  EXPECT_TRUE(
      outcome.Holds(reference::PoolValues(codes.reals(), Pool::kAverage, {5, 9}, {}, false)));
}

TEST(QuantizedPooling, AveragesRoundHalfToEvenAndLeaveOutTheOverhang) {
  const Codes codes{Tensor({1, 1, 7}, std::vector<uint8_t>{0, 1, 1, 2, 2, 3, 40}), {0, 255}};
  const PoolCase pooling{{1, 1, 7}, {2}, {.stride = {2}}, true};
  for (const Mode& mode : kModes) {
    EXPECT_EQ(Floats(pooling.Node(codes, Pool::kAverage).Run(mode).output.data),
              (std::vector<float>{0, 2, 2, 40}));
  }
}

TEST(QuantizedPooling, RefusesOutputsThatDoNotFitItsType) {
  const PoolCase pooling{{1, 1, 4}, {2}};
  const Codes codes = Codes::Random(kU8, pooling.data, {0, 1});
  EXPECT_TRUE(FailsWith([&] { pooling.Node(codes, Pool::kSum).Run(); }, {"give out_type"}));
  EXPECT_TRUE(
      FailsWith([&] { pooling.Node(codes, Pool::kMax).With(Calibrated(kU8, {0, 2})).Run(); },
                {"requantize"}));
}

}  // namespace
}  // namespace octavo
