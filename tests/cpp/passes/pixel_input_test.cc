#include <algorithm>

#include "octavo/ops.h"
#include "octavo/quantize.h"
#include "octavo/session.h"
#include "support/models.h"
#include "support/testing.h"

namespace octavo {
namespace {

const Preprocess kPreprocess = {.mean = {123, 117, 104}, .std = {58, 57, 59}};

/// What a user would compute from (N, H, W, C) pixels.
Tensor Normalized(const Tensor& pixels, const Preprocess& preprocess) {
  const Shape& shape = pixels.shape();
  const int64_t plane = shape[1] * shape[2];
  const int64_t channels = shape[3];
  Tensor result(DType::kFloat32,
                preprocess.channels_last ? shape : Shape{shape[0], channels, shape[1], shape[2]});
  for (int64_t i = 0; i < pixels.size(); ++i) {
    const int64_t colour = i % channels;
    const int64_t pixel = i / channels;
    const int64_t channel = preprocess.bgr ? channels - 1 - colour : colour;
    const int64_t at = preprocess.channels_last
                           ? pixel * channels + channel
                           : (pixel / plane * channels + channel) * plane + pixel % plane;
    result.values<float>()[at] =
        (pixels.values<uint8_t>()[i] - preprocess.mean[colour]) / preprocess.std[colour];
  }
  return result;
}

Model OneConvolution() {
  const Symbol net =
      Convolution(Variable("data"), {.kernel = {3, 3}, .num_filter = 8, .pad = {1, 1}});
  return RandomModel(net, {{"data", {1, 3, 9, 7}}});
}

TEST(PixelInput, GivesTheFloatsOfThePreprocess) {
  const Model identity(Call("_copy", {Variable("data")}), {});
  Preprocess bgr = kPreprocess;
  bgr.bgr = true;
  Preprocess channels_last = bgr;
  channels_last.channels_last = true;
  const Preprocess grey = {.shape = {1, 9, 7}, .mean = {127.5}, .std = {127.5}};
  for (const Preprocess& preprocess : {kPreprocess, bgr, channels_last, grey}) {
    const Tensor pixels = RandomCodes(DType::kUInt8, {2, 9, 7, preprocess.shape[0]}, 1);
    EXPECT_TRUE(SameBits(Session(identity, {.pixels = preprocess}).Run(pixels)[0],
                         Normalized(pixels, preprocess)));
  }
}

TEST(PixelInput, GivesAnInt8ModelTheSameCodesWithNoFloatsBetween) {
  const Tensor pixels = RandomCodes(DType::kUInt8, {2, 9, 7, 3}, 1);
  const Tensor floats = Normalized(pixels, kPreprocess);
  for (const CalibMode mode : {CalibMode::kNaive, CalibMode::kNone}) {
    for (const QuantizedDType dtype : {QuantizedDType::kAuto, QuantizedDType::kInt8}) {
      const Model model =
          QuantizeModel(OneConvolution(), floats, {.calib_mode = mode, .quantized_dtype = dtype});
      const Session session(model, {.pixels = kPreprocess});
      EXPECT_TRUE(SameBits(session.Run(pixels)[0], Session(model).Run(floats)[0]));
      const auto layers = session.RunProfiled({{"data", pixels}}, 1).layers;
      EXPECT_EQ(std::ranges::count(layers, "highway:quantize", &LayerProfile::kernel),
                mode == CalibMode::kNone ? 1 : 0);
    }
  }
}

TEST(PixelInput, RefusesWhatIsNotPixels) {
  const Session session(OneConvolution(), {.pixels = kPreprocess});
  session.WarmUp({{"data", {1, 9, 7, 3}}});
  EXPECT_TRUE(FailsWith([&] { session.Run(RandomFloats({1, 9, 7, 3}, 1)); }, {"uint8", "float32"}));
  EXPECT_TRUE(FailsWith([&] { session.Run(Tensor(DType::kUInt8, {1, 3, 9, 7})); },
                        {"(N, H, W, 3)", "(1, 3, 9, 7)"}));
  EXPECT_TRUE(
      FailsWith([] { Session(OneConvolution(), {.pixels = Preprocess{.std = {0}}}); }, {"std"}));
  EXPECT_TRUE(
      FailsWith([] { Session(Model(Variable("a") + Variable("b"), {}), {.pixels = kPreprocess}); },
                {"one input"}));
}

}  // namespace
}  // namespace octavo
