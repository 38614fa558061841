#include "api/builtin_operators.h"
#include "graph/properties.h"
#include "passes/fusion.h"
#include "passes/passes.h"

namespace octavo {
namespace {

class Fusing : public PassTest {
 protected:
  Value Add(const Value& a, const Value& b) { return Op("elemwise_add", {a, b}); }
  Value BroadcastAdd(const Value& a, const Value& b) { return Op("broadcast_add", {a, b}); }
  Value Prelu(const Value& x, int64_t slopes) {
    return Op("LeakyReLU", {x, Random({slopes})}, {{"act_type", "prelu"}});
  }

  const Value image_ = Input({2, 4, 7, 6});
};

TEST_F(Fusing, AResidualBlockBecomesTwoLayers) {
  const Value inner = Relu(Norm(Conv(image_, 4, 5), 5));
  EXPECT_EQ(Fused({Relu(Add(image_, Norm(Conv(inner, 5, 4), 4)))}),
            "Convolution[relu] Convolution[add,relu]");
  EXPECT_EQ(last_node().name(), "n3");
  EXPECT_EQ(last_node().output_name(0), "n6_output");
  EXPECT_EQ(last_node().origins().size(), 4);
}

TEST_F(Fusing, APreActivationResidualAddsTheValueBeforeItsRelu) {
  const Value a = Conv(image_, 4, 4);
  EXPECT_EQ(Fused({Add(Conv(Relu(a), 4, 4), a)}), "Convolution Activation[relu] Convolution[add]");
}

TEST_F(Fusing, ALayerMayAddItsOwnInput) {
  const Value a = Relu(Conv(image_, 4, 4));
  EXPECT_EQ(Fused({Conv(Add(Conv(a, 4, 4), a), 4, 4)}),
            "Convolution[relu] Convolution[add] Convolution");
}

TEST_F(Fusing, OnlyOneOfTwoLayersTakesTheirSum) {
  EXPECT_EQ(Fused({Relu(Add(Relu(Conv(image_, 4, 4)), Conv(image_, 4, 4)))}),
            "Convolution[relu] Convolution[add,relu]");
}

TEST_F(Fusing, ValuesThatOthersSeeStay) {
  const Value conv = Conv(image_, 4, 4);
  EXPECT_EQ(Fused({Relu(conv), conv}), "Convolution Activation[relu]");
  EXPECT_EQ(Fused({Add(conv, conv)}), "Convolution elemwise_add");
  const Value sum = Add(conv, image_);
  EXPECT_EQ(Fused({Relu(sum), sum}), "Convolution[add] Activation[relu]");
}

TEST_F(Fusing, KeepsTheOrderOfSteps) {
  EXPECT_EQ(Fused({Op("tanh", {Add(Prelu(Conv(image_, 4, 4), 4), image_)})}),
            "Convolution[prelu,add,tanh]");
  EXPECT_EQ(Fused({Relu(Add(Add(Conv(image_, 4, 4), image_), image_))}),
            "Convolution[add] fused_add[relu]");
  const Value row = Input({3, 5});
  EXPECT_EQ(Fused({Prelu(Add(Dense(row, 5, 5), row), 5)}), "FullyConnected[add,prelu]");
}

TEST_F(Fusing, PreluFusesOnlyAlongTheChannels) {
  EXPECT_EQ(Fused({Prelu(Dense(image_, 6, 4, false), 4)}), "FullyConnected LeakyReLU[prelu]");
  EXPECT_EQ(Fused({Prelu(Norm(image_, 6, 3), 4)}), "BatchNorm LeakyReLU[prelu]");
  EXPECT_EQ(Fused({Prelu(Norm(image_, 4), 4)}), "BatchNorm[prelu]");
  EXPECT_TRUE(Fused({Prelu(Conv(image_, 4, 4), 1)}).starts_with("Convolution[leaky:"));
}

TEST_F(Fusing, TheInnerOriginsOfAStepHaveNoOutput) {
  const Value conv = Conv(image_, 4, 4);
  EXPECT_EQ(Fused({Op("elemwise_mul", {conv, Op("sigmoid", {conv})})}), "Convolution[swish:1]");
  EXPECT_EQ(last_node().origins(), (std::vector<Origin>{{"n0", "Convolution", "n0_output"},
                                                        {"n1", "sigmoid", ""},
                                                        {"n2", "elemwise_mul", "n2_output"}}));
}

TEST_F(Fusing, BranchesThatAlwaysAgreeInShapeAreAResidual) {
  const Value main = Conv(Relu(Conv(image_, 4, 8, 3, 2)), 8, 8);
  EXPECT_EQ(Fused({Relu(BroadcastAdd(main, Conv(image_, 4, 8, 1, 2)))}),
            "Convolution[relu] Convolution Convolution[add,relu]");
  const Value pooled =
      Op("Pooling", {image_},
         {{"kernel", "(2,2)"}, {"stride", "(2,2)"}, {"pooling_convention", "ceil"}});
  EXPECT_EQ(Fused({BroadcastAdd(main, Conv(pooled, 4, 8, 1))}),
            "Pooling Convolution[relu] Convolution Convolution[add]");
}

TEST_F(Fusing, AnAddThatMayBroadcastStays) {
  const Value mean = Op("Pooling", {image_}, {{"global_pool", "1"}, {"pool_type", "avg"}});
  EXPECT_EQ(Fused({BroadcastAdd(Conv(mean, 4, 4, 1), image_)}),
            "Pooling Convolution broadcast_add");
  // The declared sizes agree, but a model also runs at others.
  const Attributes declared = {{"__shape__", "(2,4,7,6)"}};
  EXPECT_EQ(Fused({BroadcastAdd(Conv(Input({2, 4, 7, 6}, declared), 4, 4),
                                Input({1, 4, 1, 6}, declared))}),
            "Convolution broadcast_add");
  const Value small = Input({1, 4, 2, 2});
  EXPECT_EQ(Fused({BroadcastAdd(Conv(small, 4, 4, 3, 2), Conv(small, 4, 4))}),
            "Convolution Convolution broadcast_add");
}

TEST_F(Fusing, IntegerArithmeticStays) {
  const Value x = Op("Cast", {image_}, {{"dtype", "int32"}});
  EXPECT_EQ(Fused({Op("Cast", {Op("relu", {Add(x, x)})}, {{"dtype", "float32"}})}),
            "Cast elemwise_add relu Cast");
}

TEST_F(Fusing, TakesTheGainAndOffsetThatPaddingKeepsFromFolding) {
  const Value y =
      Scalar("_plus_scalar", Scalar("_mul_scalar", Op("tanh", {Conv(image_, 4, 4)}), 3), 2);
  const Graph fused = Fuse(Fold(Graph({{"y", y}}), Operators()), Operators());
  const Epilogue steps = EpilogueOf(*fused.nodes().back()).steps;
  float x = 0.5F;
  for (const EpilogueStep& step : steps) x = ApplyStep(step, x);
  EXPECT_FLOAT_EQ(x, std::tanh(0.5F) * 3 + 2);
}

TEST_F(Fusing, LongChainsNeitherRecurseNorGrowTheEpilogue) {
  Value y = Conv(image_, 4, 4);
  for (int i = 0; i < 10000; ++i) y = Scalar("_plus_scalar", y, 1);
  for (int i = 0; i < 10000; ++i) y = Op("tanh", {y});
  const Graph fused = Fuse(Fold(Graph({{"y", y}}), Operators()), Operators());
  EXPECT_EQ(fused.nodes().at(3)->attributes().at("epilogue"), "tanh,tanh,tanh,tanh,tanh,tanh");
  EXPECT_EQ(fused.nodes().size(), 4 + 9994);
}

TEST_F(Fusing, RandomGraphsKeepTheirResults) {
  Dice dice(1);
  for (int trial = 0; trial < 60; ++trial) {
    std::vector<Value> values = {image_};
    const auto recent = [&] {
      return values[std::max<int64_t>(0, std::ssize(values) - dice.OneOf({1, 1, 1, 2, 3}))];
    };
    const std::vector<std::function<Value(const Value&)>> makers = {
        [&](const Value& x) { return Conv(x, 4, 4); },
        [&](const Value& x) { return Conv(x, 4, 4, 1); },
        [&](const Value& x) { return Norm(x, 4); },
        [&](const Value& x) { return Relu(x); },
        [&](const Value& x) { return Prelu(x, 4); },
        [&](const Value& x) { return Add(x, recent()); },
        [&](const Value& x) { return BroadcastAdd(recent(), x); },
        [&](const Value& x) { return Scalar("_mul_scalar", x, -0.5); },
        [&](const Value& x) { return Scalar("_minimum_scalar", x, 2); },
        [&](const Value& x) { return BroadcastAdd(x, Random({4, 1, 1})); },
        [&](const Value& x) { return Op("elemwise_mul", {x, Op("sigmoid", {x})}); },
        [&](const Value& x) { return Op("Dropout", {x}); }};
    for (int i = 0; i < 12; ++i) {
      const Value x = recent();
      values.push_back(makers[dice.Between(0, std::ssize(makers) - 1)](x));
    }
    SCOPED_TRACE(trial);
    Fused({values.back(), values[dice.Between(1, 11)]});
  }
}

}  // namespace
}  // namespace octavo
