#include <cmath>

#include "passes/passes.h"

namespace octavo {
namespace {

class Folding : public PassTest {
 protected:
  Value Floats1(const std::vector<float>& values) {
    return Constant({{std::ssize(values)}, values});
  }

  Value PointConv(const Value& x, const Value& weight) {
    return Op("Convolution", {x, weight},
              {{"kernel", "(1,1)"},
               {"no_bias", "1"},
               {"num_filter", FormatAttribute(ConstantOf(weight)->shape()[0])}});
  }

  /// With mean 0 and variance 1.
  Value PlainNorm(const Value& x, const std::vector<float>& gamma, const std::vector<float>& beta) {
    return Op("BatchNorm",
              {x, Floats1(gamma), Floats1(beta), Floats1(std::vector<float>(gamma.size(), 0)),
               Floats1(std::vector<float>(gamma.size(), 1))},
              {{"fix_gamma", "0"}, {"eps", "0"}});
  }

  Value Fed(const Tensor& value) {
    const Value x = Input(value.shape());
    feeds_[NameOf(x)] = value;
    return x;
  }

  Value Clip(const Value& x, const char* low, const char* high) {
    return Op("clip", {x}, {{"a_min", low}, {"a_max", high}});
  }
  Value Pad(const Value& x, const char* widths, const char* mode = "constant") {
    return Op("Pad", {x}, {{"pad_width", widths}, {"mode", mode}});
  }
  Value ToFirst(const Value& x) { return Op("transpose", {x}, {{"axes", "(0,3,1,2)"}}); }
  Value ToLast(const Value& x) { return Op("transpose", {x}, {{"axes", "(0,2,3,1)"}}); }

  const Value image_ = Input({2, 3, 7, 6});
};

TEST_F(Folding, BatchNormJoinsTheLayerAndLendsItsValueName) {
  EXPECT_EQ(Folded({Norm(Conv(image_, 3, 4), 4)}), "Convolution");
  EXPECT_EQ(last_node().name(), "n0");
  EXPECT_EQ(last_node().output_name(0), "n1_output");
  EXPECT_EQ(last_node().origins(), (std::vector<Origin>{{"n0", "Convolution", "n0_output"},
                                                        {"n1", "BatchNorm", "n1_output"}}));
  EXPECT_EQ(Folded({Norm(Dense(image_, 126, 5), 5)}), "FullyConnected");
  const Value deconvolution = Op("Deconvolution", {Input({1, 4, 3, 3}), Random({4, 3, 2, 2})},
                                 {{"kernel", "(2,2)"}, {"num_filter", "6"}, {"num_group", "2"}});
  EXPECT_EQ(Folded({Norm(deconvolution, 6)}), "Deconvolution");
}

TEST_F(Folding, BatchNormStaysIfTheLayerIsSeenOrTheAxisDiffers) {
  const Value conv = Conv(image_, 3, 6);
  EXPECT_EQ(Folded({Norm(conv, 6), conv}), "Convolution BatchNorm");
  EXPECT_EQ(Folded({Op("elemwise_add", {Norm(conv, 6), conv})}),
            "Convolution BatchNorm elemwise_add");
  EXPECT_EQ(Folded({Norm(conv, 6, -1)}), "Convolution BatchNorm");
  EXPECT_EQ(Folded({Norm(Dense(image_, 6, 3, false), 3)}), "FullyConnected BatchNorm");
}

TEST_F(Folding, KeepsNegativeAndZeroGammasBeforeAMaximum) {
  const Value conv = PointConv(Fed(FloatTensor({1, 1, 1, 2}, {1, 2})),
                               Constant(FloatTensor({3, 1, 1, 1}, {1, 1, 1})));
  EXPECT_EQ(
      Folded({Op("Pooling", {PlainNorm(conv, {-2, 0, 1}, {0, 3, 0})}, {{"kernel", "(1,2)"}})}),
      "Convolution Pooling");
  EXPECT_EQ(Floats(outputs()[0]), (std::vector<float>{-2, 3, 2}));
}

TEST_F(Folding, ScalesTheBias) {
  const Value conv = Op(
      "Convolution",
      {Fed(FloatTensor({1, 1, 1, 1}, {1})), Constant(FloatTensor({1, 1, 1, 1}, {1})), Floats1({2})},
      {{"kernel", "(1,1)"}, {"num_filter", "1"}});
  EXPECT_EQ(Folded({PlainNorm(conv, {3}, {1})}), "Convolution");
  EXPECT_EQ(Floats(outputs()[0])[0], 10);
}

TEST_F(Folding, LeavesASharedWeightToItsOtherReader) {
  const Value x = Fed(FloatTensor({1, 1, 1, 1}, {1}));
  const Value weight = Constant(FloatTensor({1, 1, 1, 1}, {2}));
  EXPECT_EQ(Folded({PlainNorm(PointConv(x, weight), {3}, {0}), PointConv(x, weight)}),
            "Convolution Convolution");
  EXPECT_EQ(Floats(outputs()[0])[0], 6);
  EXPECT_EQ(Floats(outputs()[1])[0], 2);
}

TEST_F(Folding, SeparateScalesAndBiasesJoinTheLayer) {
  const Value bias = Op("Reshape", {Random({4})}, {{"shape", "(1,4,1,1)"}});
  Value y = Op("broadcast_mul", {Random({4, 1, 1}), Conv(image_, 3, 4)});
  y = Op("broadcast_sub", {bias, Scalar("_div_scalar", y, 3)});
  EXPECT_EQ(Folded({Scalar("_rminus_scalar", y, 2)}), "Convolution");

  const Value product = Op("dot", {Op("Flatten", {image_}), Random({126, 5})});
  EXPECT_EQ(Folded({Op("broadcast_add", {product, Random({1, 5})})}), "Flatten FullyConnected");
  const Value sequence = Op("dot", {Input({2, 5, 4}, {{"__shape__", "(0,0,4)"}}), Random({5, 4})},
                            {{"transpose_b", "1"}});
  EXPECT_EQ(Folded({Op("broadcast_add", {sequence, Random({5})})}), "FullyConnected");
}

TEST_F(Folding, ConstantsAlongOtherAxesStay) {
  const Value conv = Conv(image_, 3, 6);
  EXPECT_EQ(Folded({Op("broadcast_add", {conv, Random({6})})}), "Convolution broadcast_add");
  EXPECT_EQ(Folded({Op("broadcast_mul", {conv, Random({1, 1, 1, 1, 1})})}),
            "Convolution broadcast_mul");
  EXPECT_EQ(Folded({Op("broadcast_div", {Random({6, 1, 1}), Op("exp", {conv})})}),
            "Convolution exp broadcast_div");
  EXPECT_EQ(Folded({Op("broadcast_mul", {Conv(image_, 3, 1), Random({4, 1, 1})})}),
            "Convolution broadcast_mul");
}

TEST_F(Folding, PerChannelArithmeticBecomesOneBatchNorm) {
  const Value scaled = Op("broadcast_mul", {Norm(Relu(Conv(image_, 3, 4)), 4), Random({4, 1, 1})});
  EXPECT_EQ(Folded({Op("broadcast_add", {scaled, Random({4, 1, 1})})}),
            "Convolution Activation[relu] BatchNorm");
}

TEST_F(Folding, InputScalesJoinTheFirstLayerAndTheOffsetStaysExact) {
  EXPECT_EQ(Folded({Conv(Scalar("_div_scalar", image_, 255), 3, 4)}), "Convolution");
  const Value far = Fed(RandomFloats({1, 3, 5, 5}, 1, 10000, 10001));
  EXPECT_EQ(Folded({Conv(Scalar("_mul_scalar", Scalar("_minus_scalar", far, 10000), 3), 3, 4)}),
            "_plus_scalar Convolution");

  const Value declared = Input({1, 3, 5, 5}, {{"__shape__", "(0,3,0,0)"}});
  const Value centred =
      Op("broadcast_sub", {Scalar("_div_scalar", declared, 255), Random({1, 3, 1, 1})});
  EXPECT_EQ(Folded({Conv(Op("broadcast_div", {centred, Random({3, 1, 1}, 0.2F, 0.3F)}), 3, 4)}),
            "broadcast_add Convolution");
}

TEST_F(Folding, InputScalesFollowTheGroups) {
  const Value x = Input({1, 4, 5, 5}, {{"__shape__", "(0,4,0,0)"}});
  EXPECT_EQ(
      Folded({Op(
          "Convolution", {Op("broadcast_mul", {x, Random({4, 1, 1}, 1, 2)}), Random({6, 2, 1, 1})},
          {{"kernel", "(1,1)"}, {"num_filter", "6"}, {"num_group", "2"}, {"no_bias", "1"}})}),
      "Convolution");
}

TEST_F(Folding, UnlikeInputScalesStayToEvenOutTheChannels) {
  const Value x = Input({1, 2, 5, 5}, {{"__shape__", "(0,2,0,0)"}});
  EXPECT_EQ(
      Folded({Conv(Op("broadcast_mul", {x, Constant(FloatTensor({2, 1, 1}, {1, 100}))}), 2, 4)}),
      "broadcast_mul Convolution");
}

TEST_F(Folding, ZeroPaddingJoinsTheWindow) {
  const Value padded = Pad(image_, "(0,0,0,0,0,1,2,1)");
  EXPECT_EQ(Folded({Conv(padded, 3, 4, 3, 2)}), "Convolution");
  EXPECT_EQ(last_node().attributes().at("pad_end"), FormatAttribute(Shape{2, 2}));
  EXPECT_EQ(Folded({Op("Pooling", {padded},
                       {{"kernel", "(3,3)"}, {"pool_type", "avg"}, {"count_include_pad", "0"}})}),
            "Pooling");
  EXPECT_EQ(Folded({Op("Pooling", {padded}, {{"kernel", "(3,3)"}})}), "Pad Pooling");
  EXPECT_EQ(Folded({Conv(Pad(image_, "(0,0,0,0,1,1,1,1)", "edge"), 3, 4)}), "Pad Convolution");
  EXPECT_EQ(Folded({Conv(Pad(image_, "(0,0,1,0,1,1,1,1)"), 4, 4)}), "Pad Convolution");
}

TEST_F(Folding, IdentitiesGoAndOutputsKeepTheirNames) {
  const Value y = Op("Dropout", {Norm(Op("_copy", {Conv(image_, 3, 4)}), 4)});
  EXPECT_EQ(Folded({y}), "Convolution");
  EXPECT_EQ(result().outputs()[0].name, NameOf(y));
  EXPECT_EQ(Folded({Op("Dropout", {image_})}), "");
}

TEST_F(Folding, SpatialMeansBecomeGlobalPooling) {
  const Value conv = Conv(image_, 3, 4);
  EXPECT_EQ(Folded({Op("mean", {conv}, {{"axis", "(2,3)"}, {"keepdims", "1"}})}),
            "Convolution Pooling");
  EXPECT_EQ(Folded({Op("mean", {conv}, {{"axis", "(-1,-2)"}})}), "Convolution Pooling Flatten");
  EXPECT_EQ(Folded({Op("mean", {conv}, {{"axis", "(1,2)"}})}), "Convolution mean");
  EXPECT_EQ(Folded({Op("_contrib_AdaptiveAvgPooling2D", {conv}, {{"output_size", "1"}})}),
            "Convolution Pooling");
}

TEST_F(Folding, SpelledOutActivationsBecomeOne) {
  const Value& x = image_;
  const auto times = [&](const Value& a, const Value& b) { return Op("broadcast_mul", {a, b}); };
  const auto shifted_relu6 = [&] { return Clip(Scalar("_plus_scalar", x, 3), "0", "6"); };
  EXPECT_EQ(Folded({Scalar("_minimum_scalar", Scalar("_maximum_scalar", x, 0), 2)}), "clip");
  EXPECT_EQ(Folded({Clip(Relu(x), "-3", "-1")}), "clip");
  EXPECT_EQ(Folded({times(Op("sigmoid", {x}), x)}), "Activation[swish]");
  EXPECT_EQ(Folded({times(x, Op("sigmoid", {Scalar("_mul_scalar", x, 1.702)}))}),
            "Activation[swish]");
  EXPECT_EQ(Folded({Scalar("_div_scalar", shifted_relu6(), 6)}), "hard_sigmoid");
  EXPECT_EQ(Folded({times(x, Op("hard_sigmoid", {x}))}), "Activation[hard_swish]");
  EXPECT_EQ(Folded({Scalar("_div_scalar", times(x, shifted_relu6()), 6)}),
            "Activation[hard_swish]");
  EXPECT_EQ(Folded({times(x, Scalar("_mul_scalar", shifted_relu6(), 0.16666667))}),
            "Activation[hard_swish]");
  EXPECT_EQ(Folded({times(x, Op("tanh", {Op("Activation", {x}, {{"act_type", "softrelu"}})}))}),
            "Activation[mish]");
  const Value gate = Scalar("_plus_scalar", Op("erf", {Scalar("_div_scalar", x, std::sqrt(2))}), 1);
  EXPECT_EQ(Folded({Scalar("_mul_scalar", times(x, gate), 0.5)}), "Activation[gelu]");
  EXPECT_EQ(Folded({Op("broadcast_maximum", {Scalar("_mul_scalar", x, 0.1), x})}), "LeakyReLU");
}

TEST_F(Folding, NearMissesOfActivationsStay) {
  const Value gate = Op("sigmoid", {image_});
  EXPECT_EQ(Folded({Op("elemwise_mul", {image_, gate}), gate}), "sigmoid elemwise_mul");
  EXPECT_EQ(Folded({Op("elemwise_mul", {Input({2, 3, 7, 6}), gate})}), "sigmoid elemwise_mul");
  EXPECT_EQ(Folded({Scalar("_div_scalar", Clip(image_, "0", "6"), 5)}), "clip _div_scalar");
}

TEST_F(Folding, TransposesRoundChannelsLastLayersCancel) {
  const auto conv = [&](const Value& x, int64_t inputs) {
    return ToLast(Conv(ToFirst(x), inputs, 4));
  };
  const Value a =
      Relu(Norm(Op("broadcast_add", {conv(Input({2, 5, 6, 3}), 3), Random({4})}), 4, -1));
  const Value b =
      Op("broadcast_add", {conv(Pad(Scalar("_mul_scalar", a, 2), "(0,0,0,0,0,0,0,0)"), 4), a});
  const Value joined = Op("Concat", {a, b}, {{"dim", "3"}, {"num_args", "2"}});
  EXPECT_EQ(Folded({conv(Pad(joined, "(0,0,0,1,2,0,0,0)"), 8)}),
            "transpose Convolution Activation[relu] Convolution elemwise_add Concat Convolution "
            "transpose");
  EXPECT_EQ(Folded({Op("mean", {a}, {{"axis", "(1,2)"}})}),
            "transpose Convolution Activation[relu] Pooling Flatten");
}

TEST_F(Folding, ALayerNormNeedsNoTransposesAndHidesNoResidual) {
  const Value x = Conv(image_, 3, 4);
  const Value normalized = Op("LayerNorm", {ToLast(Conv(x, 4, 4)), Random({4}), Random({4})});
  EXPECT_EQ(Folded({Op("broadcast_add", {ToFirst(normalized), x})}),
            "Convolution Convolution LayerNorm elemwise_add");
  EXPECT_EQ(Folded({Op("broadcast_add", {ToFirst(Dense(normalized, 4, 4, false)), x})}),
            "Convolution Convolution LayerNorm Convolution elemwise_add");
}

TEST_F(Folding, ChannelsLastLayersBecomeChannelsFirst) {
  const Value conv = Op("Convolution", {Input({2, 5, 6, 3}), Random({4, 3, 2, 3}), Random({4})},
                        {{"kernel", "(3,2)"}, {"num_filter", "4"}, {"layout", "NHWC"}});
  EXPECT_EQ(
      Fused({Op("Pooling", {Relu(Norm(conv, 4, 3))}, {{"kernel", "(2,2)"}, {"layout", "NHWC"}})}),
      "transpose Convolution[relu] Pooling transpose");
}

TEST_F(Folding, LeavesFakeQuantizedValuesAlone) {
  const auto rounded = [&](const Value& x) {
    return Op("fake_quantize", {x, Floats1({0.1F}), Constant({{1}, std::vector{128}})});
  };
  EXPECT_EQ(Fused({Relu(Norm(rounded(Conv(image_, 3, 4)), 4))}),
            "Convolution fake_quantize BatchNorm[relu]");
}

}  // namespace
}  // namespace octavo
