#include <climits>
#include <cmath>

#include "affine/reference.h"
#include "core/parallel.h"
#include "core/text.h"
#include "support/targets.h"
#include "support/testing.h"

namespace octavo::affine {
namespace {

struct Case {
  Shape shape;
  std::optional<int> axis;
};

// Tails, runs shorter than a vector, rows longer than a block of halves, and nothing at all.
const std::vector<Case> kCases = {{{}, {}},       {{1031}, {}},   {{3, 5, 37}, 1},
                                  {{7, 3}, 0},    {{2, 531}, -1}, {{5, 3, 1}, 1},
                                  {{4, 1, 9}, 1}, {{0, 4}, 1},    {{4, 0}, 1}};

void ExpectReference(const Tensor& x, const QParams& params, Limits limits, RoundMode mode) {
  const Masked expected = ReferenceFakeQuantize(x, params, limits, mode);
  ForEachTarget([&] {
    const Masked actual = FakeQuantizeAffineMasked(x, params, limits, mode);
    EXPECT_TRUE(SameBits(actual.values, expected.values));
    EXPECT_TRUE(SameBits(actual.mask, expected.mask));
    EXPECT_TRUE(SameBits(FakeQuantizeAffine(x, params, limits, mode), expected.values));
  });
}

TEST(FakeQuantize, HasTheReferencesBitsNearTies) {
  for (const auto& [shape, axis] : kCases) {
    for (const Limits limits : {Limits{0, 255}, Limits{-8, 7}, Limits{INT_MIN, INT_MAX}}) {
      for (const bool fractional : {false, true}) {
        const QParams params = RandomParams(shape, axis, limits, fractional);
        const Tensor x = NearTies(shape, params, limits);
        for (const DType dtype : {DType::kFloat16, DType::kFloat32, DType::kFloat64}) {
          for (int mode = 0; mode < 4; ++mode) {
            SCOPED_TRACE(Cat(shape, dtype, " max ", limits.max, " fractional ", int{fractional},
                             " mode ", mode));
            ExpectReference(x.As(dtype), params, limits, static_cast<RoundMode>(mode));
          }
        }
      }
    }
  }
}

TEST(FakeQuantize, ThreadsMaySplitARun) {
  const ThreadScope threads(3);
  for (const auto& [shape, axis] : {Case{{7, 14293}, 0}, Case{{14293, 7}, 1}}) {
    const QParams params = RandomParams(shape, axis, {}, /*fractional=*/false);
    ExpectReference(NearTies(shape, params, {}), params, {}, RoundMode::kHalfEven);
  }
}

TEST(FakeQuantize, RoundsTiesByMode) {
  const Tensor x = Row({-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 0.49999997F, -0.49999997F});
  const auto rounded = [&](RoundMode mode) {
    return Floats(FakeQuantizeAffine(x, QParams::PerTensor(1, 1), {-128, 127}, mode));
  };
  ForEachTarget([&] {
    EXPECT_EQ(rounded(RoundMode::kHalfEven), (std::vector<float>{-2, -2, 0, 0, 2, 2, 0, 0}));
    EXPECT_EQ(rounded(RoundMode::kHalfUp), (std::vector<float>{-2, -1, 0, 1, 2, 3, 0, 0}));
    EXPECT_EQ(rounded(RoundMode::kHalfDown), (std::vector<float>{-2, -1, 0, 0, 1, 2, 0, 0}));
    EXPECT_EQ(rounded(RoundMode::kStdRound), (std::vector<float>{-3, -2, -1, 1, 2, 3, 0, 0}));
  });
}

TEST(FakeQuantize, SaturatesWhatIsHugeOrNotFinite) {
  std::vector<float> values;
  std::vector<float> expected;
  for (int i = 0; i < 5; ++i) {
    values.insert(values.end(), {INFINITY, 1e30F, -INFINITY, NAN});
    expected.insert(expected.end(), {122500, 122500, -5000, -5000});
  }
  ForEachTarget([&] {
    for (const DType dtype : {DType::kFloat16, DType::kFloat32, DType::kFloat64}) {
      const Masked y =
          FakeQuantizeAffineMasked(Row(values).As(dtype), QParams::PerTensor(500, 10), {0, 255});
      EXPECT_TRUE(SameBits(y.values, Row(expected).As(dtype)));
      EXPECT_EQ(Floats(y.mask), std::vector<float>(values.size(), 0));
    }
  });
}

TEST(FakeQuantize, AWholeFloatZeroPointPerTensorIsAddedAfterRounding) {
  const Tensor x = Row({0.5, 1.5, 2.5});
  EXPECT_EQ(Floats(FakeQuantizeAffine(x, {Row({1}), Row({1})}, {})), (std::vector<float>{0, 2, 2}));
  EXPECT_EQ(Floats(FakeQuantizeAffine(x.Reshaped({1, 3}), {Row({1}), Row({1}), 0}, {})),
            (std::vector<float>{1, 1, 3}));
}

TEST(FakeQuantize, RefusesBadArguments) {
  const auto refuses = [](const QParams& params, Limits limits, const std::string& cause,
                          DType dtype = DType::kFloat32) {
    return FailsWith([&] { FakeQuantizeAffine(Tensor(dtype, {2, 3}), params, limits); }, {cause});
  };
  EXPECT_TRUE(refuses(QParams::PerTensor(1, 0), {5, 4}, "quant_min 5 is above"));
  EXPECT_TRUE(refuses(QParams::PerTensor(1, 256), {}, "256 lies outside [0, 255]"));
  for (const double scale : {0.0, -1.0, 1e-45, 1e300, double{NAN}}) {
    EXPECT_TRUE(refuses(QParams::PerTensor(scale, 0), {}, "the scale"));
  }
  EXPECT_TRUE(refuses({Row({1}), Row({NAN})}, {}, "the zero point"));
  EXPECT_TRUE(refuses({Row({1, 1}), Row({0, 0}), 1}, {}, "needs a scale of shape (3"));
  EXPECT_TRUE(refuses({Row({1, 1}), Row({0}), 0}, {}, "needs a zero point of shape (2"));
  EXPECT_TRUE(refuses({Row({1, 1}), Row({0, 0})}, {}, "one scale"));
  EXPECT_TRUE(refuses({Row({1, 1}), Row({0, 0}), 2}, {}, "axis"));
  EXPECT_TRUE(refuses(QParams::PerTensor(1, 0), {}, "not int32", DType::kInt32));
}

TEST(Amax, SpreadsItOverTheCodes) {
  const Tensor x = Row({-300, -127.6F, -0.5, 1.5, 127, 127.25});
  ForEachTarget([&] {
    const Masked narrow = FakeQuantizeAmax(x, Row({127}));
    EXPECT_EQ(Floats(narrow.values), (std::vector<float>{-127, -127, 0, 2, 127, 127}));
    EXPECT_EQ(Floats(narrow.mask), (std::vector<float>{0, 0, 1, 1, 1, 0}));
  });
  const std::vector<float> wide = {-128, -128, 0, 2, 127, 127};
  EXPECT_EQ(Floats(FakeQuantizeAmax(x, Row({127}), {.narrow_range = false}).values), wide);
  const Masked native = FakeQuantizeAmax(x, Row({127}), {.native = true});
  EXPECT_EQ(Floats(native.values), wide);
  EXPECT_EQ(Floats(native.mask), (std::vector<float>{0, 1, 1, 1, 1, 1}));
  EXPECT_EQ(
      Floats(FakeQuantizeAmax(Row({1, 9}), Row({5}), {.num_bits = 2, .is_unsigned = true}).values),
      (std::vector<float>{1 / (3 / 5.0F), 3 / (3 / 5.0F)}));
}

TEST(Amax, BroadcastsAlongOneAxis) {
  const Tensor x({2, 2}, std::vector<float>{1, 2, 3, 4});
  const Tensor amax = Row({0x1p-24F, 3});
  EXPECT_EQ(Floats(FakeQuantizeAmax(x, amax, {.num_bits = 3}).values),
            (std::vector<float>{0, 2, 0, 3}));
  EXPECT_EQ(Floats(FakeQuantizeAmax(x, amax.Reshaped({2, 1}), {.num_bits = 3}).values),
            (std::vector<float>{0, 0, 3, 3}));
  EXPECT_TRUE(FailsWith([&] { FakeQuantizeAmax(x, x); }, {"one dimension longer than 1"}));
  EXPECT_TRUE(FailsWith([&] { FakeQuantizeAmax(x, Row({1, 2, 3})); }, {"does not broadcast"}));
}

TEST(Amax, RefusesBadArguments) {
  EXPECT_TRUE(FailsWith([] { FakeQuantizeAmax(Row({1}), Row({-1})); }, {"amax -1"}));
  EXPECT_TRUE(FailsWith([] { FakeQuantizeAmax(Row({-2}), Row({1}), {.is_unsigned = true}); },
                        {"negative value -2"}));
  EXPECT_TRUE(
      FailsWith([] { FakeQuantizeAmax(Row({1}), Row({1}), {.num_bits = 1}); }, {"num_bits"}));
}

TEST(Backward, PassesTheGradientWhereTheRoundedValueFits) {
  for (const DType dtype : {DType::kFloat16, DType::kFloat32, DType::kFloat64}) {
    const Tensor x = Row({-0.75, -0.25, 3.25, 3.75}).As(dtype);
    const Tensor mask = FakeQuantizeAffineMasked(x, QParams::PerTensor(1, 0), {0, 3}).mask;
    EXPECT_TRUE(SameBits(FakeQuantizeBackward(Row({1, -2, 3, 4}).As(dtype), mask),
                         Row({0, -2, 3, 0}).As(dtype)));
    EXPECT_TRUE(FailsWith([&] { FakeQuantizeBackward(Row({1}), mask); }, {"gradient of shape"}));
  }
}

TEST(Learnable, RoundsAndClampsTheZeroPoint) {
  const Tensor x = Row({-9, 9});
  EXPECT_EQ(Floats(FakeQuantizeLearnable(x, {Row({1}), Row({2.5})}, {0, 7})),
            (std::vector<float>{-2, 5}));
  EXPECT_EQ(Floats(FakeQuantizeLearnable(x, {Row({1}), Row({-3})}, {0, 7})),
            (std::vector<float>{0, 7}));
}

TEST(Learnable, GradientsFollowTheThreeCases) {
  // With scale 0.5 and zero point 1 the codes are -3, 2 and 9.
  const Gradients gradients = FakeQuantizeLearnableBackward(
      Row({1, 2, 4}), Row({-2, 0.625, 4}), {Row({0.5}), Row({1})}, {0, 7}, /*grad_factor=*/0.5);
  EXPECT_EQ(Floats(gradients.x), (std::vector<float>{0, 2, 0}));
  EXPECT_EQ(Floats(gradients.scale), std::vector<float>{(1 * -1 + 2 * -0.25 + 4 * 6) * 0.5});
  EXPECT_EQ(Floats(gradients.zero_point), std::vector<float>{-(1 + 4) * 0.5 * 0.5});
}

TEST(Learnable, GradientsAreSummedByChannel) {
  const Limits limits{-8, 7};
  const ThreadScope threads(2);
  for (const auto& [shape, axis] : {Case{{3, 5, 37}, 1}, Case{{3301, 21}, 1}}) {
    const QParams params = RandomParams(shape, axis, limits, /*fractional=*/false);
    const Tensor x = NearTies(shape, params, limits);
    const Tensor grad = RandomFloats(shape, 5);
    const Tensor zero_point = params.zero_point.As(DType::kFloat32);
    const Masked forward = ReferenceFakeQuantize(x, {params.scale, zero_point, axis}, limits);

    Tensor by_scale(DType::kFloat64, params.scale.shape());
    Tensor by_zero_point = by_scale.Clone();
    for (int64_t i = 0; i < x.size(); ++i) {
      const int64_t c = ChannelOf(i, shape, axis);
      const double g = grad.values<float>()[i];
      const double scale = params.scale.values<float>()[c];
      const bool inside = forward.mask.values<bool>()[i];
      const double y = forward.values.values<float>()[i];
      by_scale.values<double>()[c] += g * (inside ? y - x.values<float>()[i] : y) / scale;
      by_zero_point.values<double>()[c] -= inside ? 0 : g * scale;
    }
    ForEachTarget([&] {
      const Gradients actual = FakeQuantizeLearnableBackward(grad, x, params, limits);
      EXPECT_TRUE(SameBits(actual.x, FakeQuantizeBackward(grad, forward.mask)));
      EXPECT_TRUE(NearRelative(actual.scale, by_scale, 1e-5));
      EXPECT_TRUE(NearRelative(actual.zero_point, by_zero_point, 1e-5));
    });
  }
}

}  // namespace
}  // namespace octavo::affine
