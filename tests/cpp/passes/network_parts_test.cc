#include "passes/passes.h"

namespace octavo {
namespace {

class NetworkParts : public PassTest {
 protected:
  Value Transposed(const Value& x, const char* axes) {
    return Op("transpose", {x}, {{"axes", axes}});
  }
};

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
