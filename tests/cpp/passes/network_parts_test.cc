#include "core/text.h"
#include "passes/passes.h"

namespace octavo {
namespace {

class NetworkParts : public PassTest {
 protected:
  Value Transposed(const Value& x, const char* axes) {
    return Op("transpose", {x}, {{"axes", axes}});
  }

  Value Subgrid(const Value& image, int top, int left) {
    const Value rows = Op("slice", {image},
                          {{"begin", Cat("(None, None, ", top, ")")},
                           {"end", "(None, None, None)"},
                           {"step", "(1, 1, 2)"}});
    return Op("slice", {rows},
              {{"begin", Cat("(None, None, None, ", left, ")")},
               {"end", "(None, None, None, 2147483647)"},
               {"step", "(1, 1, 1, 2)"}});
  }
};

TEST_F(NetworkParts, AFocusStemIsOneConvolution) {
  const Value image = Input({2, 3, 12, 10});
  const Value dealt =
      Op("Concat",
         {Subgrid(image, 0, 0), Subgrid(image, 1, 0), Subgrid(image, 0, 1), Subgrid(image, 1, 1)},
         {{"num_args", "4"}});
  EXPECT_EQ(Folded({Conv(dealt, 12, 8)}), "Convolution");
  EXPECT_EQ(last_node().attributes().at("kernel"), "(6, 6)");
  EXPECT_EQ(Folded({Conv(dealt, 12, 8, 3, 2)}), "Convolution");
}

TEST_F(NetworkParts, SlicesOfTwoImagesAreNoStem) {
  const Value image = Input({1, 3, 8, 8});
  const Value dealt = Op("Concat",
                         {Subgrid(image, 0, 0), Subgrid(image, 1, 0), Subgrid(image, 0, 1),
                          Subgrid(Relu(image), 1, 1)},
                         {{"num_args", "4"}});
  EXPECT_TRUE(Folded({Conv(dealt, 12, 8)}).ends_with("Concat Convolution"));
}

TEST_F(NetworkParts, TransposesRoundASoftmaxCancel) {
  const Value x = Input({2, 3, 4, 5});
  const auto softmax = [&](const char* there, const char* back) {
    return Transposed(Op("softmax", {Transposed(x, there)}), back);
  };
  EXPECT_EQ(Folded({softmax("(0, 3, 2, 1)", "(0, 3, 2, 1)")}), "softmax");
  EXPECT_EQ(Folded({softmax("(2, 0, 3, 1)", "(1, 3, 0, 2)")}), "softmax");
  EXPECT_EQ(Folded({softmax("(2, 0, 3, 1)", "(2, 0, 3, 1)")}), "transpose softmax transpose");
}

TEST_F(NetworkParts, LayersBetweenTransposesBecomeConvolutions) {
  const Value x = Conv(Input({2, 3, 6, 5}), 3, 8);
  const Value wide = Relu(Dense(Transposed(x, "(0, 2, 3, 1)"), 8, 16, /*flatten=*/false));
  const Value scaled = Op("broadcast_mul", {Dense(wide, 16, 8, /*flatten=*/false), Random({8})});
  EXPECT_EQ(Fused({Op("elemwise_add", {Transposed(scaled, "(0, 3, 1, 2)"), x})}),
            "Convolution Convolution[relu] Convolution[add]");
}

TEST_F(NetworkParts, LayersOnTokensStayWhatTheyAre) {
  const Value x = Transposed(Conv(Input({2, 3, 6, 5}), 3, 8), "(0, 2, 3, 1)");
  const Value mixed = Op("softmax", {Dense(x, 8, 8, /*flatten=*/false)}, {{"axis", "1"}});
  EXPECT_NE(Folded({Transposed(Relu(mixed), "(0, 3, 1, 2)")}).find("FullyConnected"),
            std::string::npos);
}

}  // namespace
}  // namespace octavo
