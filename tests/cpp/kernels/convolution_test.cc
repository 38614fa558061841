#include <cstring>

#include "cases.h"
#include "support/formula_reference.h"
#include "support/testing.h"

namespace octavo::kernels {
namespace {

constexpr int kRandomCases = 80;

AxisCase Same(int64_t input, int64_t kernel, int64_t stride = 1) {
  return {input, kernel, stride, 1, kernel / 2, kernel / 2};
}

void FillSource(Problem& problem, uint8_t byte) {
  std::memset(problem.source.data(), byte, problem.source.size_bytes());
}

OCTAVO_TEST_ON_EVERY_TARGET(Direct);

TEST_P(Direct, MatchesTheReferenceOnAnyWindow) {
  for (int i = 0; i < kRandomCases; ++i) {
    const auto axis = [&] { return RandomAxis(Between(1, 4), Between(1, 3), Between(1, 2), 9); };
    CheckVariants(NewDirectKernel,
                  {Between(1, 3), Between(1, 13), Between(1, 80), false, axis(), axis()});
  }
}

TEST_P(Direct, MatchesTheReferenceOnPointwiseLayers) {
  for (int i = 0; i < kRandomCases; ++i) {
    const int64_t channels = Between(0, 1) == 0 ? 4 * Between(1, 40) : Between(1, 70);
    CheckVariants(
        NewDirectKernel,
        {Between(1, 2), channels, Between(1, 140), false, {Between(1, 4)}, {Between(1, 7)}});
  }
}

TEST_P(Direct, MatchesTheReferenceAcrossChunksAndImages) {
  CheckVariants(NewDirectKernel, {2, 3, 24, false, Same(61, 7, 2), Same(45, 7, 2)});
  CheckVariants(NewDirectKernel, {41, 8, 40, false, Same(5, 3), Same(3, 3)});
  CheckVariants(NewDirectKernel, {1, 1100, 160, false, {3}, {3}});
}

TEST_P(Direct, MatchesTheReferenceInGroups) {
  for (int i = 0; i < kRandomCases / 2; ++i) {
    const auto axis = [&] { return RandomAxis(Between(1, 3), Between(1, 2), Between(1, 2), 8); };
    const int64_t groups = Between(2, 4);
    CheckVariants(NewDirectKernel, {Between(1, 2), groups * Between(1, 12), groups * Between(1, 70),
                                    false, axis(), axis(), groups});
  }
}

TEST_P(Direct, NoPairOfWeightsSaturates) {
  const std::pair<int, int> pairs[] = {{64, 64},   {127, 1},     {-64, -64}, {127, -128}, {64, 65},
                                       {127, 127}, {-128, -128}, {32, 32},   {32, 33}};
  for (const auto& [even, odd] : pairs) {
    Problem problem({1, 64, 20, false, {3}, {3}}, 0);
    problem.SetWeights([&](int64_t, int64_t index) { return index % 2 == 0 ? even : odd; });
    FillSource(problem, 255);
    const Tensor sums = Compute(NewDirectKernel, problem);
    EXPECT_EQ(Floats(sums), std::vector<float>(sums.size(), 32 * 255 * (even + odd)));

    const bool slow = !BestVectorKernels()->vnni && std::abs(even + odd) > 128;
    EXPECT_EQ(Build(NewDirectKernel, problem)->name().ends_with("slow_exact_split"), slow);
  }
}

OCTAVO_TEST_ON_EVERY_TARGET(Dilated);

TEST_P(Dilated, MatchesTheReference) {
  for (int i = 0; i < kRandomCases / 2; ++i) {
    const auto axis = [&] {
      const int64_t kernel = Between(1, 3);
      const int64_t dilation = Between(1, 12);
      return AxisCase{Between(1, 14), kernel,   Between(1, 2),
                      dilation,       dilation, dilation + Between(0, 2)};
    };
    Problem problem({Between(1, 3), 4 * Between(1, 9), Between(1, 80), false, axis(), axis()},
                    77 * i);
    EXPECT_TRUE(IsExact(NewDilatedKernel, problem));
    problem.Requantize(DType::kUInt8);
    problem.AddAddend(DType::kUInt8);
    EXPECT_TRUE(IsExact(NewDilatedKernel, problem, {.gap = i % 3}));
  }
}

OCTAVO_TEST_ON_EVERY_TARGET(Winograd);

TEST_P(Winograd, MatchesTheReferenceOnEachPhaseOfADilation) {
  for (int i = 0; i < kRandomCases / 4; ++i) {
    CheckVariants(NewWinogradKernel,
                  {Between(1, 2), Between(1, 20), Between(1, 40), false,
                   RandomAxis(3, 1, Between(1, 4), 21), RandomAxis(3, 1, Between(2, 4), 21)});
  }
}

TEST_P(Winograd, MatchesTheReferenceWithWeightsTransformedInTheRun) {
  Problem problem({1, 151, 200, false, Same(5, 3), Same(7, 3)}, 3);
  ASSERT_TRUE(WinogradKeepsTaps(Geometry(problem.convolution)));
  EXPECT_TRUE(IsExact(NewWinogradKernel, problem, {.threads = 2}));
}

TEST_P(Winograd, MatchesTheReference) {
  for (int i = 0; i < kRandomCases / 2; ++i) {
    CheckVariants(NewWinogradKernel, {Between(1, 2), Between(1, 40), Between(1, 40), false,
                                      RandomAxis(3, 1, 1, 11), RandomAxis(3, 1, 1, 11)});
  }
  CheckVariants(NewWinogradKernel, {2, 5, 9, false, Same(30, 3), Same(53, 3)});
  CheckVariants(NewWinogradKernel, {1, 96, 64, false, Same(5, 3), Same(17, 3)});
}

TEST_P(Winograd, IsExactUpToItsBoundAndRefusesPastIt) {
  // 255 * 128 * 9 * 114 is the last such sum below 2^25.
  for (const int weight : {-128, 127}) {
    Problem problem({1, 114, 3, false, Same(8, 3), Same(8, 3)}, 0);
    problem.SetWeights([&](int64_t, int64_t) { return weight; });
    FillSource(problem, 255);
    EXPECT_TRUE(IsExact(NewWinogradKernel, problem));

    Problem past({1, 116, 3, false, Same(8, 3), Same(8, 3)}, 0);
    past.SetWeights([&](int64_t filter, int64_t) { return filter == 2 ? weight : 0; });
    EXPECT_EQ(Build(NewWinogradKernel, past), nullptr);
  }
}

TEST_P(Winograd, TransformsDoNotOverflowOnExtremePatterns) {
  Problem problem({8, 16, 32, false, {6, 3}, {6, 3}}, 0);
  problem.SetWeights([&](int64_t, int64_t) { return Between(0, 1) == 0 ? -128 : 127; });
  // Each channel is 255 wherever one point of the transform has a positive, or a negative, factor.
  const int signs[6][6] = {{1, 0, -1, 0, 1, 0},  {0, -1, -1, 1, 1, 0}, {0, 1, -1, -1, 1, 0},
                           {0, -1, -1, 1, 1, 0}, {0, 1, -1, -1, 1, 0}, {0, 1, 0, -1, 0, 1}};
  const auto source = problem.source.values<uint8_t>();
  for (size_t i = 0; i < source.size(); ++i) {
    const size_t pattern = i / (36 * 16) * 16 + i % 16;
    const int sign = signs[pattern % 6][i / 16 % 6] * signs[pattern / 6 % 6][i / 96 % 6];
    source[i] = sign == (pattern / 36 % 2 == 0 ? 1 : -1) ? 255 : 0;
  }
  EXPECT_TRUE(IsExact(NewWinogradKernel, problem));
}

OCTAVO_TEST_ON_EVERY_TARGET(Depthwise);

TEST_P(Depthwise, MatchesTheReference) {
  for (int i = 0; i < kRandomCases; ++i) {
    const auto kernel = [&] { return Between(0, 3) == 0 ? Between(1, 9) : 3 + 2 * Between(0, 1); };
    CheckVariants(NewDepthwiseKernel, {Between(1, 2), Between(2, 70), 0, true,
                                       RandomAxis(kernel(), Between(1, 4), 1, 9),
                                       RandomAxis(kernel(), Between(1, 2), 1, 20)});
  }
  CheckVariants(NewDepthwiseKernel, {1, 136, 0, true, Same(33, 3, 2), Same(110, 3, 2)});
}

TEST_P(Depthwise, MatchesTheReferenceWhenDilated) {
  for (int i = 0; i < kRandomCases / 2; ++i) {
    CheckVariants(NewDepthwiseKernel, {Between(1, 2), Between(2, 70), 0, true,
                                       RandomAxis(Between(1, 5), 1, Between(1, 5), 12),
                                       RandomAxis(Between(2, 7), 1, Between(1, 5), 45)});
  }
}

TEST_P(Depthwise, TakesAllEightBitsOfItsWeights) {
  for (const int weight : {-128, 127}) {
    Problem problem({1, 16, 0, true, {5, 5}, {12, 5}}, 0);
    problem.SetWeights([&](int64_t, int64_t) { return weight; });
    FillSource(problem, 255);
    const Tensor sums = Compute(NewDepthwiseKernel, problem);
    EXPECT_EQ(Floats(sums), std::vector<float>(sums.size(), 25 * 255 * weight));
  }
}

OCTAVO_TEST_ON_EVERY_TARGET(AnyKernel);

const std::pair<NewKernel, LayerCase> kLayers[] = {
    {NewDirectKernel, {1, 16, 70, false, Same(19, 3), Same(21, 3)}},
    {NewDirectKernel, {1, 512, 200, false, {5}, {5}}},
    {NewDilatedKernel, {1, 64, 70, false, {19, 3, 1, 9, 9, 9}, {21, 3, 1, 9, 9, 9}}},
    {NewWinogradKernel, {1, 32, 70, false, Same(19, 3), Same(21, 3)}},
    {NewDepthwiseKernel, {1, 70, 0, true, Same(41, 3), Same(43, 3)}},
    {NewDepthwiseKernel, {1, 1000, 0, true, Same(9, 5), Same(9, 5)}},
};

TEST_P(AnyKernel, GivesTheSameBitsOnAnyNumberOfThreads) {
  for (const auto& [make, layer] : kLayers) {
    Problem problem(layer, 5);
    problem.Requantize(DType::kUInt8);
    problem.AddAddend(DType::kUInt8);
    const Tensor alone = Compute(make, problem);
    for (const int threads : {2, 3}) {
      EXPECT_TRUE(SameBits(Compute(make, problem, {.threads = threads, .in_place = true}), alone));
    }
  }
}

TEST_P(AnyKernel, AppliesEveryStepOfAnEpilogue) {
  for (const char* steps :
       {"relu,sigmoid", "clip:-1:2,tanh", "leaky:0.1", "prelu", "swish:1.5", "hard_sigmoid:0.2:0.5",
        "hard_swish:0.2:0.5", "tanh,linear:-2:1", "linear:2:1,tanh", "swish:1,scale",
        "scale,tanh,scale", "scale", "sigmoid", "relu,scale", "clip:-1:2,scale",
        "scale,hard_swish:0.2:0.5,linear:2:-1,scale", "linear:-1:0.5,prelu,linear:3:1"}) {
    for (const DType dtype : {DType::kUInt8, DType::kInt8, DType::kFloat32}) {
      for (const DType addend : {DType::kUInt8, DType::kInt8, DType::kFloat32}) {
        Problem problem({1, 8, 21, false, Same(5, 3), Same(6, 3)}, 7);
        OutputFormula& formula = problem.convolution.formula;
        if (dtype != DType::kFloat32) problem.Requantize(dtype);
        formula.multiplier.assign(21, 3e-5F);
        formula.bias.assign(21, 0.25F);
        formula.slopes = Floats(RandomFloats({21}, 4));
        formula.steps = ParseEpilogue(WithFactors(steps, formula.slopes));
        formula.folded = false;
        formula.output_multiplier = 20;
        formula.output_offset = 30;
        // float32 stands for none.
        if (addend != DType::kFloat32) problem.AddAddend(addend);
        formula.addend_scale = 0.01F;
        formula.addend_zero_point = -7;
        const Tensor direct = Compute(NewDirectKernel, problem, {.gap = 2});
        const Tensor expected =
            ConvolveByFormula(problem.convolution, problem.source, problem.addend);
        EXPECT_TRUE(Near(direct, expected, dtype == DType::kFloat32 ? 1e-4 : 1)) << steps;
        EXPECT_TRUE(SameBits(Compute(NewWinogradKernel, problem), direct)) << steps;
      }
    }
  }
}

TEST_P(AnyKernel, SaturatesValuesPastTheRangeOfInt32) {
  Problem problem({1, 8, 16, false, {2}, {6}}, 0);
  problem.Requantize(DType::kUInt8);
  problem.convolution.formula.multiplier.assign(16, 1e12F);
  EXPECT_TRUE(IsExact(NewDirectKernel, problem));
}

}  // namespace
}  // namespace octavo::kernels
