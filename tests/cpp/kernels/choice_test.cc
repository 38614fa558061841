#include <algorithm>

#include "kernels/convolution/vector_kernels.h"
#include "kernels/instruction_set.h"
#include "octavo/ops.h"
#include "octavo/quantize.h"
#include "octavo/session.h"
#include "support/models.h"
#include "support/testing.h"

namespace octavo {
namespace {

/// The name of the kernel that a layer gets, which must agree with oneDNN's.
std::string ChosenKernel(const Shape& shape, const ConvolutionOptions& options) {
  const Tensor input = RandomFloats(shape, 1);
  const Model model =
      QuantizeModel(RandomModel(Convolution(Variable("data"), options), {{"data", shape}}), input,
                    {.calib_mode = CalibMode::kNaive, .threads = 1});
  const Session session(model, {.threads = 1});
  const Session onednn(model, {.threads = 1, .kernels = Kernels::kOneDnn});
  EXPECT_TRUE(NearRelative(session.Run(input)[0], onednn.Run(input)[0], 1e-5));
  const auto layers = session.RunProfiled({{"data", input}}, 1).layers;
  const std::string name = std::ranges::find(layers, "quantized_conv", &LayerProfile::op)->kernel;
  return name.starts_with("onednn") ? "onednn" : name.substr(0, name.rfind(':'));
}

TEST(KernelChoice, ThinAndDepthwiseLayersNeverGoToOneDnn) {
  EXPECT_EQ(ChosenKernel({1, 3, 20, 20}, {.kernel = {3, 3}, .num_filter = 8}), "highway:direct");
  EXPECT_EQ(ChosenKernel({2, 4, 30}, {.kernel = {5}, .num_filter = 8, .pad = {2}}),
            "highway:direct");
  EXPECT_EQ(ChosenKernel({1, 8, 9, 9}, {.kernel = {5, 5}, .num_filter = 8, .num_group = 8}),
            "highway:depthwise");
  EXPECT_EQ(ChosenKernel({2, 8, 30}, {.kernel = {9}, .num_filter = 8, .num_group = 8}),
            "highway:depthwise");
}

TEST(KernelChoice, WinogradTakesLargeMapsUnlessOneDnnMultipliesFaster) {
  const ConvolutionOptions layer = {.kernel = {3, 3}, .num_filter = 32, .pad = {1, 1}};
  const std::string large = ChosenKernel({1, 32, 28, 28}, layer);
  const std::string small = ChosenKernel({1, 32, 7, 7}, layer);
  const ByteMultiplier own =
      kernels::BestVectorKernels()->vnni ? ByteMultiplier::kVnni : ByteMultiplier::kPairs;
  EXPECT_EQ(large, OneDnnByteMultiplier() > own ? "onednn" : "highway:winograd");
  EXPECT_EQ(small, OneDnnByteMultiplier() > own ? "onednn" : "highway:direct");
}

TEST(KernelChoice, DilatedAndGroupedLayersHaveKernelsOfTheirOwn) {
  EXPECT_EQ(ChosenKernel({1, 8, 9, 9},
                         {.kernel = {3, 3}, .num_filter = 8, .dilate = {2, 2}, .num_group = 8}),
            "highway:depthwise");
  EXPECT_EQ(ChosenKernel({1, 48, 9, 9}, {.kernel = {1, 1}, .num_filter = 48, .num_group = 2}),
            "highway:direct");
  const ByteMultiplier own =
      kernels::BestVectorKernels()->vnni ? ByteMultiplier::kVnni : ByteMultiplier::kPairs;
  EXPECT_EQ(ChosenKernel({1, 16, 9, 9},
                         {.kernel = {3, 3}, .num_filter = 8, .dilate = {6, 6}, .pad = {6, 6}}),
            OneDnnByteMultiplier() > own ? "onednn" : "highway:dilated");
}

TEST(KernelChoice, OneDnnKeepsTheRest) {
  EXPECT_EQ(ChosenKernel({1, 4, 9, 9}, {.kernel = {3, 3}, .num_filter = 8, .num_group = 4}),
            "onednn");
  EXPECT_EQ(ChosenKernel({1, 4, 5, 5, 5}, {.kernel = {3, 3, 3}, .num_filter = 8}), "onednn");
}

}  // namespace
}  // namespace octavo
