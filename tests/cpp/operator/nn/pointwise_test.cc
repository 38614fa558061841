#include <algorithm>
#include <cmath>
#include <numbers>

#include "api/builtin_operators.h"
#include "core/shape.h"
#include "operator/nn/activation.h"
#include "support/float_harness.h"
#include "support/targets.h"

namespace octavo {
namespace {

double Logistic(double x) { return 1 / (1 + std::exp(-x)); }

struct ActivationCase {
  const char* op;
  Attributes attributes;
  double (*formula)(double);
};

const std::vector<ActivationCase> kActivations = {
    {"Activation", {{"act_type", "relu"}}, [](double x) { return std::max(x, 0.0); }},
    {"Activation", {{"act_type", "sigmoid"}}, Logistic},
    {"Activation", {{"act_type", "tanh"}}, [](double x) { return std::tanh(x); }},
    {"Activation", {{"act_type", "softrelu"}}, [](double x) { return std::log1p(std::exp(x)); }},
    {"Activation", {{"act_type", "softsign"}}, [](double x) { return x / (1 + std::abs(x)); }},
    {"Activation", {{"act_type", "log_sigmoid"}}, [](double x) { return std::log(Logistic(x)); }},
    {"Activation",
     {{"act_type", "mish"}},
     [](double x) { return x * std::tanh(std::log1p(std::exp(x))); }},
    {"Activation", {{"act_type", "swish"}}, [](double x) { return x * Logistic(x); }},
    {"Activation",
     {{"act_type", "swish"}, {"alpha", "2"}},
     [](double x) { return x * Logistic(2 * x); }},
    {"Activation",
     {{"act_type", "hard_swish"}},
     [](double x) { return x * std::clamp(x + 3, 0.0, 6.0) / 6; }},
    {"Activation",
     {{"act_type", "gelu"}},
     [](double x) { return x * (1 + std::erf(x / std::sqrt(2))) / 2; }},
    {"Activation",
     {{"act_type", "gelu_tanh"}},
     [](double x) {
       return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
     }},
    {"LeakyReLU", {}, [](double x) { return x > 0 ? x : x / 4; }},
    {"LeakyReLU", {{"act_type", "rrelu"}}, [](double x) { return x > 0 ? x : x * 0.2295; }},
    {"LeakyReLU", {{"act_type", "elu"}}, [](double x) { return x > 0 ? x : std::expm1(x) / 4; }},
    {"LeakyReLU",
     {{"act_type", "selu"}},
     [](double x) { return 1.050701 * (x > 0 ? x : 1.673263 * std::expm1(x)); }},
    {"hard_sigmoid", {}, [](double x) { return std::clamp(x / 5 + 0.5, 0.0, 1.0); }},
};

TEST(Activation, EachKernelAndScalarFunctionMatchesItsFormula) {
  for (const auto& [op, attributes, formula] : kActivations) {
    const NodePtr node = Operators().Apply(op, "node", {MakeVariable("x")}, attributes).node;
    const auto function = ScalarFormOf(*node)->function;
    for (const float limit : {4.0F, 200.0F}) {
      const Tensor data = RandomFloats({2, 5, 3, 7}, 1, -limit, limit);
      const Tensor expected = Mapped(data, [&](double x, int64_t) { return formula(x); });
      ForEachTarget([&] { EXPECT_TRUE(Computes(op, {data}, attributes, expected)); });
      EXPECT_TRUE(NearRelative(Mapped(data, [&](double x, int64_t) { return function(x); }),
                               expected, 1e-5));
    }
  }
}

TEST(Activation, EachStepBecomesANodeAndBack) {
  for (const EpilogueStep& step : ParseEpilogue(
           "relu,clip:1:2,leaky:3,prelu,sigmoid,tanh,swish:2,hard_sigmoid:1:2,hard_swish:3:4")) {
    const Value value =
        ApplyStepAsNode(Operators(), step, "node", MakeVariable("x"), MakeVariable("y"));
    EXPECT_EQ(ActivationStep(*value.node), step) << FormatEpilogue({step});
  }
}

TEST(Activation, PassesNanOn) {
  for (const char* type : {"relu", "sigmoid", "tanh", "swish", "hard_swish"}) {
    const Outcome outcome = RunNode("Activation", {FloatTensor({1}, {NAN})}, {{"act_type", type}});
    EXPECT_TRUE(std::isnan(Floats(outcome.outputs[0])[0])) << type;
  }
}

TEST(Activation, RefusesIntegers) {
  EXPECT_TRUE(
      FailsWith([] { RunNode("Activation", {Tensor(DType::kInt32, {2})}, {{"act_type", "relu"}}); },
                {"'node'", "int32"}));
}

TEST(LeakyRelu, PreluHasASlopeForEachIndexOfAxisOne) {
  const Tensor data = FloatTensor({1, 2, 1, 2}, {-1, -1, -1, 3});
  EXPECT_TRUE(Computes("LeakyReLU", {data, FloatTensor({2}, {0.1F, 0.5F})}, {{"act_type", "prelu"}},
                       FloatTensor({1, 2, 1, 2}, {-0.1F, -0.1F, -0.5F, 3})));
  EXPECT_TRUE(Computes("LeakyReLU", {data, FloatTensor({1}, {2})}, {{"act_type", "prelu"}},
                       FloatTensor({1, 2, 1, 2}, {-2, -2, -2, 3})));
}

TEST(BatchNorm, MatchesItsFormulaOnEveryAxis) {
  for (const Shape& shape : {Shape{3, 21}, Shape{2, 37, 9, 11}, Shape{2, 3, 2, 3, 4}}) {
    for (int axis = -1; axis < Rank(shape); ++axis) {
      const int index = NormalizeAxis(axis, Rank(shape));
      const int64_t channels = shape[index];
      std::vector<Tensor> inputs = {RandomFloats(shape, 0)};
      for (int seed = 1; seed <= 5; ++seed) {
        inputs.push_back(RandomFloats({channels}, seed, seed == 4 ? 0.1F : -1));
      }
      const Tensor expected = Mapped(inputs[0], [&](double x, int64_t i) {
        const int64_t c = i / Product(shape, index + 1, Rank(shape)) % channels;
        const auto of = [&](int slot) { return inputs[slot].values<float>()[c]; };
        const double y = (x - of(3)) / std::sqrt(of(4) + 1e-3) * of(1) + of(2);
        return y > 0 ? y : y * of(5);
      });
      EXPECT_TRUE(Computes(
          "BatchNorm", inputs,
          {{"axis", FormatAttribute(axis)}, {"fix_gamma", "0"}, {"epilogue", "prelu"}}, expected));
    }
  }
}

TEST(BatchNorm, IgnoresGammaByDefault) {
  const auto one = [](float value) { return FloatTensor({1}, {value}); };
  EXPECT_TRUE(Computes("BatchNorm", {FloatTensor({1, 1}, {2}), one(5), one(0), one(0), one(0.999F)},
                       {}, FloatTensor({1, 1}, {2})));
  const Outcome outcome =
      RunNode("BatchNorm", {FloatTensor({1, 1}, {2}), one(5), one(0), one(7), one(3)},
              {{"eps", "1"}, {"output_mean_var", "1"}});
  EXPECT_TRUE(SameBits(outcome.outputs.at(1), one(7)));
  EXPECT_TRUE(SameBits(outcome.outputs.at(2), one(0.5F)));
}

TEST(FusedAdd, GivesTheSameOnAnyNumberOfThreads) {
  const Shape shape = {2, 37, 29, 31};
  const std::vector<Tensor> inputs = {RandomFloats(shape, 1), RandomFloats(shape, 2),
                                      RandomFloats({37}, 3)};
  const Tensor expected = Mapped(inputs[0], [&](double x, int64_t i) {
    const double y = x + inputs[1].values<float>()[i];
    return y > 0 ? y : y * inputs[2].values<float>()[i / (29 * 31) % 37];
  });
  for (const bool channels_last : {false, true}) {
    for (const int threads : {1, 3}) {
      const Outcome outcome = RunNode("fused_add", inputs, {{"epilogue", "prelu"}},
                                      {.channels_last = channels_last, .threads = threads});
      EXPECT_TRUE(Near(outcome.outputs[0], expected, 1e-6));
    }
  }
}

TEST(Dropout, PassesDataOnAndRefusesToBeRandom) {
  const Tensor data = RandomFloats({1, 2, 3}, 1);
  EXPECT_TRUE(Computes("Dropout", {data}, {}, data));
  EXPECT_TRUE(FailsWith([&] { RunNode("Dropout", {data}, {{"mode", "always"}}); }, {"random"}));
}

TEST(LossHeads, NeedNoLabel) {
  const Tensor data = RandomFloats({2, 3}, 1);
  for (const char* op : {"LinearRegressionOutput", "MAERegressionOutput", "SVMOutput"}) {
    EXPECT_TRUE(Computes(op, {data}, {}, data));
  }
  EXPECT_TRUE(Computes("LogisticRegressionOutput", {data}, {},
                       Mapped(data, [](double x, int64_t) { return Logistic(x); })));
}

}  // namespace
}  // namespace octavo
