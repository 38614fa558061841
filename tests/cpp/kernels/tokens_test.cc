#include <algorithm>
#include <cmath>
#include <numbers>

#include "cases.h"
#include "core/parallel.h"
#include "kernels/tokens/token_linear.h"
#include "support/testing.h"

namespace octavo::kernels {
namespace {

constexpr int kRandomLayers = 25;

/// The codes of each row of a matrix.
class RoundedRows {
 public:
  explicit RoundedRows(const Tensor& x, ChannelMap map = {})
      : memory_(DType::kUInt8, {x.shape()[0], CodeRow::Bytes(x.shape()[1])}),
        rows_{static_cast<std::byte*>(memory_.data()), x.shape()[1]} {
    for (int64_t row = 0; row < x.shape()[0]; ++row) {
      BestRowKernels().quantize(&x.values<float>()[row * rows_.width], rows_.width, map,
                                rows_[row]);
    }
  }

  CodeRows rows() const { return rows_; }
  int Steps(int64_t row, int64_t i) const { return rows_[row].codes()[i] - rows_[row].zero_point; }

 private:
  Tensor memory_;
  CodeRows rows_;
};

Tensor Multiply(const LinearWeights& weights, TokenLinear::Call call) {
  WeightCache cache;
  Tensor y(DType::kFloat32, {call.rows, weights.outputs()});
  call.output = {y.values<float>().data(), weights.outputs()};
  TokenLinear(weights, BestRowKernels(), cache).Run(call);
  return y;
}

Tensor Table(int64_t rows, int64_t columns, const std::function<double(int64_t, int64_t)>& entry) {
  Tensor table(DType::kFloat32, {rows, columns});
  for (int64_t i = 0; i < table.size(); ++i)
    table.values<float>()[i] = static_cast<float>(entry(i / columns, i % columns));
  return table;
}

OCTAVO_TEST_ON_EVERY_TARGET(Tokens);

TEST_P(Tokens, EachRowIsRoundedAtItsOwnExtremes) {
  for (const int64_t width : {1, 7, 31, 64, 100, 200}) {
    const Tensor unit = RandomFloats({4, width}, 1, -0.3F, 1);
    const Tensor gains = RandomFloats({width}, 2, 0.5F, 2);
    const Tensor offsets = RandomFloats({width}, 3);
    const Tensor x = Table(4, width, [&](int64_t row, int64_t i) {
      return unit.values<float>()[row * width + i] * std::pow(-30.0, row);
    });
    const RoundedRows plain(x);
    const RoundedRows mapped(x, {gains.values<float>().data(), offsets.values<float>().data()});
    for (const RoundedRows* rounded : {&plain, &mapped}) {
      for (int64_t row = 0; row < 4; ++row) {
        std::vector<float> real = Floats(x.Slice(row, row + 1));
        for (int64_t i = 0; i < width && rounded == &mapped; ++i)
          real[i] = real[i] * gains.values<float>()[i] + offsets.values<float>()[i];
        const auto [low, high] = std::ranges::minmax(real);
        const float step = (std::max(high, 0.0F) - std::min(low, 0.0F)) / 255;
        ASSERT_NEAR(rounded->rows()[row].scale, step, 1e-5 * step);
        for (int64_t i = 0; i < width; ++i)
          ASSERT_NEAR(rounded->Steps(row, i), real[i] / step, 0.501) << width << " " << i;
      }
    }
  }
}

TEST_P(Tokens, ARowThatIsNotFiniteSpoilsOnlyItself) {
  for (const float fault : {NAN, INFINITY}) {
    for (const int64_t place : {0, 35, 69}) {
      Tensor x = RandomFloats({3, 70}, 1);
      x.values<float>()[70 + place] = fault;
      const RoundedRows rounded(x);
      const Tensor y = Multiply({RandomCodes(DType::kInt8, {5, 70}, 2), std::vector(5, 1.0F)},
                                {.rows = 3, .codes = rounded.rows()});
      for (int i = 0; i < 15; ++i) EXPECT_EQ(std::isnan(y.values<float>()[i]), i / 5 == 1);
    }
  }
}

TEST_P(Tokens, SumsOfCodesAreExactWhateverTheWeights) {
  for (int seed = 0; seed < kRandomLayers; ++seed) {
    const int64_t rows = Between(1, 30);
    const int64_t inputs = Between(1, 140);
    const int64_t outputs = Between(1, 80);
    // Full-range weights break the pair rule, and small ones have their steps coupled.
    Tensor weights = RandomCodes(DType::kInt8, {outputs, inputs}, seed);
    for (int8_t& code : weights.values<int8_t>()) code /= 1 + seed % 4;
    const RoundedRows x(RandomFloats({rows, inputs}, seed, seed % 2 == 0 ? -1 : 0));
    const Tensor expected = Table(rows, outputs, [&](int64_t row, int64_t output) {
      int sum = 0;
      for (int64_t i = 0; i < inputs; ++i)
        sum += x.Steps(row, i) * weights.values<int8_t>()[output * inputs + i];
      return static_cast<float>(sum) * x.rows()[row].scale;
    });
    const ThreadScope team(1 + seed % 2);
    ASSERT_TRUE(
        Near(Multiply({weights, std::vector(outputs, 1.0F)}, {.rows = rows, .codes = x.rows()}),
             expected, 0));
  }
}

TEST_P(Tokens, ALayerScalesAddsItsBiasActivatesAndAdds) {
  for (int seed = 0; seed < kRandomLayers; ++seed) {
    // The first has several bands of rows.
    const int64_t rows = seed == 0 ? 130 : Between(1, 30);
    const int64_t inputs = seed == 0 ? 2100 : Between(1, 70);
    const int64_t outputs = seed == 0 ? 3 : Between(1, 80);
    const Tensor x = RandomFloats({rows, inputs}, seed);
    const RoundedRows rounded(x);
    const Tensor codes = RandomCodes(DType::kInt8, {outputs, inputs}, seed + 1);
    const std::vector<float> scales = Floats(RandomFloats({outputs}, seed + 2, 0.001F, 0.01F));
    const Tensor bias = RandomFloats({outputs}, seed + 3);
    const Tensor addend = RandomFloats({rows, outputs}, seed + 4);
    const Tensor floats = Table(outputs, inputs, [&](int64_t output, int64_t i) {
      return static_cast<float>(codes.values<int8_t>()[output * inputs + i]) * scales[output];
    });
    for (const bool quantized : {false, true}) {
      const Tensor expected = Table(rows, outputs, [&](int64_t row, int64_t output) {
        double sum = bias.values<float>()[output];
        const std::span filter = floats.values<float>().subspan(output * inputs);
        const std::span real = x.values<float>().subspan(row * inputs);
        const double step = rounded.rows()[row].scale;
        for (int64_t i = 0; i < inputs; ++i)
          sum += filter[i] * (quantized ? rounded.Steps(row, i) * step : real[i]);
        return std::max(sum, 0.0) + addend.values<float>()[row * outputs + output];
      });
      const Tensor y = Multiply({quantized ? codes : floats, scales, bias},
                                {.rows = rows,
                                 .floats = {x.values<float>().data(), inputs},
                                 .codes = rounded.rows(),
                                 .activation = {RowActivation::Kind::kRelu},
                                 .addend = {addend.values<float>().data(), outputs}});
      ASSERT_TRUE(NearRelative(y, expected, 1e-5));
    }
  }
}

TEST_P(Tokens, ActivationsFollowTheirFormulas) {
  using enum RowActivation::Kind;
  const auto logistic = [](double x) { return 1 / (1 + std::exp(-x)); };
  const std::pair<RowActivation, std::function<double(double)>> formulas[] = {
      {{kGelu}, [](double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; }},
      {{kGeluTanh},
       [](double x) {
         const double inner = std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x);
         return x * (1 + std::tanh(inner)) / 2;
       }},
      {{kSigmoid}, logistic},
      {{kSwish, 1.702F}, [&](double x) { return x * logistic(1.702 * x); }}};
  std::vector<float> x = Floats(RandomFloats({400}, 1, -9, 9));
  x.insert(x.end(), {0, -1e4F, 1e4F, -1e30F, 1e30F, NAN});
  for (const auto& [activation, formula] : formulas) {
    std::vector<float> y(x.size());
    BestRowKernels().activate(x.data(), std::ssize(x), activation, y.data());
    for (size_t i = 0; i + 1 < x.size(); ++i)
      ASSERT_NEAR(y[i], formula(x[i]), 2e-6 * std::max(1.0F, x[i])) << x[i];
    EXPECT_TRUE(std::isnan(y.back()));
  }
}

TEST_P(Tokens, NormsSurviveALargeMean) {
  for (const int64_t width : {2, 19, 64, 133}) {
    const std::vector<float> x = Floats(RandomFloats({width}, 1, 99, 101));
    const std::vector<float> gamma = Floats(RandomFloats({width}, 2));
    const std::vector<float> beta = Floats(RandomFloats({width}, 3));
    for (const bool centres : {false, true}) {
      double mean = 0;
      double power = 0;
      for (const double entry : x) mean += centres ? entry / static_cast<double>(width) : 0;
      for (const double entry : x) power += std::pow(entry - mean, 2) / static_cast<double>(width);
      const Tensor expected = Table(1, width, [&](int64_t, int64_t i) {
        return (x[i] - mean) / std::sqrt(power + 0.01) * gamma[i] + (centres ? beta[i] : 0);
      });
      Tensor y(DType::kFloat32, {1, width});
      BestRowKernels().normalize(x.data(), width, gamma.data(), centres ? beta.data() : nullptr,
                                 0.01F, y.values<float>().data());
      EXPECT_TRUE(NearRelative(y, expected));
    }
  }
}

}  // namespace
}  // namespace octavo::kernels
