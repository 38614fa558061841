#include <cmath>

#include "support/float_harness.h"

namespace octavo {
namespace {

const Shape kShape = {2, 6, 3, 5};

// The parts of a flat index into kShape.
int64_t Sample(int64_t i) { return i / 90; }
int64_t Channel(int64_t i) { return i / 15 % 6; }
int64_t Map(int64_t i) { return i / 15; }
int64_t Pixel(int64_t i) { return Sample(i) * 15 + i % 15; }
int64_t Row(int64_t i) { return i / 5; }
int64_t Column(int64_t i) { return Map(i) * 5 + i % 5; }

using Grouping = int64_t (*)(int64_t);

/// The sum of `term` over the elements that share a group with element `i`.
double SumWith(const Tensor& data, Grouping group, int64_t i,
               const std::function<double(double)>& term) {
  const auto values = data.values<float>();
  double sum = 0;
  for (int64_t j = 0; j < data.size(); ++j) sum += group(j) == group(i) ? term(values[j]) : 0;
  return sum;
}

Tensor Softmax(const Tensor& data, Grouping group, double factor = 1) {
  const auto power = [factor](double x) { return std::exp(x * factor); };
  return Mapped(data,
                [&](double x, int64_t i) { return power(x) / SumWith(data, group, i, power); });
}

TEST(Softmax, EachOperatorSumsOverItsOwnAxes) {
  const Tensor data = RandomFloats(kShape, 1, -5, 5);
  EXPECT_TRUE(Computes("softmax", {data}, {}, Softmax(data, Row)));
  EXPECT_TRUE(Computes("softmax", {data}, {{"axis", "1"}}, Softmax(data, Pixel)));
  EXPECT_TRUE(Computes("softmax", {data}, {{"axis", "-2"}, {"temperature", "2"}},
                       Softmax(data, Column, 0.5)));
  EXPECT_TRUE(Computes("softmin", {data}, {}, Softmax(data, Row, -1)));
  EXPECT_TRUE(
      Computes("log_softmax", {data}, {{"axis", "1"}},
               Mapped(Softmax(data, Pixel), [](double x, int64_t) { return std::log(x); })));
  EXPECT_TRUE(Computes("SoftmaxActivation", {data}, {}, Softmax(data, Row)));
  EXPECT_TRUE(Computes("SoftmaxActivation", {data}, {{"mode", "channel"}}, Softmax(data, Pixel)));
  EXPECT_TRUE(Computes("SoftmaxOutput", {data}, {}, Softmax(data, Sample)));
  EXPECT_TRUE(Computes("SoftmaxOutput", {data}, {{"multi_output", "1"}}, Softmax(data, Pixel)));
  EXPECT_TRUE(Computes("SoftmaxOutput", {data}, {{"preserve_shape", "1"}}, Softmax(data, Row)));
}

TEST(Softmax, SurvivesHugeAndMaskedLogits) {
  EXPECT_TRUE(Computes("softmax", {FloatTensor({1, 3}, {1e30F, -INFINITY, 1e30F})}, {},
                       FloatTensor({1, 3}, {0.5F, 0, 0.5F})));
}

TEST(Softmax, LeavesOutWhatIsPastTheLength) {
  EXPECT_TRUE(Computes("softmax",
                       {FloatTensor({3, 2}, {1, 1, 1, 9, 1, 1}), Tensor({3}, std::vector{5, 1, 0})},
                       {{"use_length", "1"}}, FloatTensor({3, 2}, {0.5F, 0.5F, 1, 0, 0, 0})));
}

void CheckStandardizes(const char* op, const Attributes& attributes, double eps, Grouping group,
                       int64_t num_gammas, Grouping gamma_of) {
  const Tensor data = RandomFloats(kShape, 1, 3, 5);
  const Tensor gamma = RandomFloats({num_gammas}, 2);
  const Tensor beta = RandomFloats({num_gammas}, 3);
  const Tensor expected = Mapped(data, [&](double x, int64_t i) {
    const double count = SumWith(data, group, i, [](double) { return 1; });
    const double mean = SumWith(data, group, i, [](double y) { return y; }) / count;
    const double variance =
        SumWith(data, group, i, [&](double y) { return (y - mean) * (y - mean); }) / count;
    return (x - mean) / std::sqrt(variance + eps) * gamma.values<float>()[gamma_of(i)] +
           beta.values<float>()[gamma_of(i)];
  });
  EXPECT_TRUE(Computes(op, {data, gamma, beta}, attributes, expected));
}

TEST(Normalization, EachOperatorStandardizesItsOwnGroups) {
  CheckStandardizes("InstanceNorm", {}, 1e-3, Map, 6, Channel);
  CheckStandardizes("LayerNorm", {}, 1e-5, Row, 5, [](int64_t i) { return i % 5; });
  CheckStandardizes("LayerNorm", {{"axis", "1"}}, 1e-5, Pixel, 6, Channel);
  const Grouping thirds = [](int64_t i) { return i / 30; };
  CheckStandardizes("GroupNorm", {{"num_groups", "3"}}, 1e-5, thirds, 6, Channel);
  CheckStandardizes("GroupNorm", {{"num_groups", "3"}}, 1e-5, thirds, 3,
                    [](int64_t i) { return Channel(i) / 2; });
}

TEST(Normalization, LayerNormCanGiveItsStatistics) {
  const Outcome outcome = RunNode(
      "LayerNorm", {FloatTensor({1, 2}, {1, 5}), RandomFloats({2}, 1), RandomFloats({2}, 2)},
      {{"eps", "5"}, {"output_mean_var", "1"}});
  EXPECT_TRUE(SameBits(outcome.outputs.at(1), FloatTensor({1, 1}, {3})));
  EXPECT_TRUE(SameBits(outcome.outputs.at(2), FloatTensor({1, 1}, {3})));
}

TEST(Normalization, L2DividesByTheNormOfEachMode) {
  const Tensor data = RandomFloats(kShape, 1);
  for (const auto& [mode, group] : {std::pair<const char*, Grouping>{"instance", Sample},
                                    {"channel", Pixel},
                                    {"spatial", Map}}) {
    EXPECT_TRUE(Computes(
        "L2Normalization", {data}, {{"mode", mode}}, Mapped(data, [&](double x, int64_t i) {
          return x / std::sqrt(SumWith(data, group, i, [](double y) { return y * y; }));
        })));
  }
}

TEST(Normalization, LrnSumsNeighbouringChannels) {
  const Tensor data = RandomFloats(kShape, 1, -3, 3);
  for (const auto& [size, beta] : {std::pair{3, 0.75}, {4, 0.6}, {21, 0.75}}) {
    const Tensor expected = Mapped(data, [&](double x, int64_t i) {
      double sum = 0;
      for (int64_t shift = -(size - 1) / 2; shift <= size / 2; ++shift) {
        const int64_t c = Channel(i) + shift;
        if (c >= 0 && c < 6) sum += std::pow(data.values<float>()[i + 15 * shift], 2);
      }
      return x / std::pow(2 + 0.5 / size * sum, beta);
    });
    EXPECT_TRUE(Computes(
        "LRN", {data},
        {{"nsize", FormatAttribute(size)}, {"alpha", "0.5"}, {"beta", FormatAttribute(beta)}},
        expected));
  }
}

}  // namespace
}  // namespace octavo
