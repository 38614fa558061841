#include <limits>
#include <numeric>

#include "support/float_harness.h"

namespace octavo {
namespace {

Tensor Row(const std::vector<float>& values) { return {{1, 1, std::ssize(values)}, values}; }

TEST(Pooling, MatchesPlainLoopsOnRandomWindows) {
  Dice dice(1);
  for (int trial = 0; trial < 300; ++trial) {
    const PlainWindow window = RandomWindow(dice, dice.OneOf({1, 2, 2, 3}));
    const std::string type = dice.OneOf({"max", "max", "avg", "avg", "avg", "sum", "lp"});
    const std::string convention = dice.OneOf({"valid", "full", "ceil", "same"});
    const bool count_padding = dice.Between(0, 1) == 1;
    const Tensor data = RandomFloats(RandomMap(dice, dice.OneOf({1, 3, 19}), window), trial);
    const Attributes attributes =
        WindowAttributes(window, {{"pool_type", type},
                                  {"pooling_convention", convention},
                                  {"count_include_pad", FormatAttribute(count_padding)},
                                  {"p_value", "3"}});
    const Outcome outcome = RunNode("Pooling", {data}, attributes);
    EXPECT_TRUE(
        Near(outcome.outputs[0], PlainPooling(data, window, type, convention, count_padding), 1e-5))
        << outcome.kernel << ToString(data.shape()) << ::testing::PrintToString(attributes);
  }
}

TEST(Pooling, CommonWindowsRunOnOneDnn) {
  for (const Attributes& attributes :
       {Attributes{{"kernel", "(3,3)"}, {"stride", "(2,2)"}, {"pooling_convention", "full"}},
        Attributes{{"kernel", "(3,3)"}, {"pad", "(1,1)"}, {"pool_type", "avg"}},
        Attributes{{"global_pool", "True"}, {"pool_type", "avg"}}}) {
    const std::string kernel = RunNode("Pooling", {RandomFloats({1, 32, 8, 8}, 1)}, attributes,
                                       {.kernels = Kernels::kOneDnn})
                                   .kernel;
    EXPECT_TRUE(kernel.starts_with("onednn:jit")) << kernel;
  }
}

TEST(Pooling, AnAverageLeavesOutTheOverhang) {
  for (const char* convention : {"full", "ceil"}) {
    EXPECT_TRUE(Computes("Pooling", {Row({1, 2, 3})},
                         {{"kernel", "2"},
                          {"stride", "2"},
                          {"pool_type", "avg"},
                          {"pooling_convention", convention}},
                         Row({1.5F, 3})));
  }
}

TEST(Pooling, FullKeepsTheWindowThatValidDrops) {
  std::vector<float> values(16);
  std::iota(values.begin(), values.end(), 0);
  const Tensor data({1, 1, 4, 4}, values);
  Attributes attributes = {{"kernel", "(3,3)"}, {"stride", "(2,2)"}};
  EXPECT_TRUE(Computes("Pooling", {data}, attributes, FloatTensor({1, 1, 1, 1}, {10})));
  attributes["pooling_convention"] = "full";
  EXPECT_TRUE(Computes("Pooling", {data}, attributes, FloatTensor({1, 1, 2, 2}, {10, 11, 14, 15})));
}

TEST(Pooling, OnlyFullKeepsAWindowWithNoData) {
  Attributes attributes = {{"kernel", "2"}, {"stride", "2"}, {"pad", "1"}};
  const Tensor data = Row({1, 2, 3, 4, 5});
  attributes["pooling_convention"] = "ceil";
  EXPECT_EQ(Floats(RunNode("Pooling", {data}, attributes).outputs[0]),
            (std::vector<float>{1, 3, 5}));
  attributes["pooling_convention"] = "full";
  EXPECT_EQ(Floats(RunNode("Pooling", {data}, attributes).outputs[0]),
            (std::vector<float>{1, 3, 5, std::numeric_limits<float>::lowest()}));
}

TEST(Pooling, GlobalIgnoresTheWindow) {
  EXPECT_TRUE(
      Computes("Pooling", {FloatTensor({1, 2, 1, 2}, {1, 2, 5, 9})},
               {{"global_pool", "1"}, {"pool_type", "avg"}, {"kernel", "7"}, {"pad", "(3,3)"}},
               FloatTensor({1, 2, 1, 1}, {1.5F, 7})));
}

TEST(Pooling, AutoPadCountsAsPadding) {
  EXPECT_TRUE(Computes("Pooling", {Row({2, 4, 6})},
                       {{"kernel", "2"}, {"pool_type", "avg"}, {"auto_pad", "same_lower"}},
                       Row({1, 3, 5})));
}

TEST(Pooling, TheFirstVersionSeesZerosAndDividesByTheKernel) {
  EXPECT_TRUE(Computes("Pooling_v1", {Row({-1, -2, -3})}, {{"kernel", "2"}, {"pad", "1"}},
                       Row({0, -1, -2, 0})));
  EXPECT_TRUE(Computes(
      "Pooling_v1", {Row({1, 2, 3})},
      {{"kernel", "2"}, {"stride", "2"}, {"pool_type", "avg"}, {"pooling_convention", "full"}},
      Row({1.5F, 1.5F})));
}

TEST(Pooling, AdaptiveWindowsMayOverlap) {
  EXPECT_TRUE(Computes("_contrib_AdaptiveAvgPooling2D",
                       {FloatTensor({1, 2, 1, 3}, {1, 2, 6, 0, 4, 2})}, {{"output_size", "(1,2)"}},
                       FloatTensor({1, 2, 1, 2}, {1.5F, 4, 2, 3})));
}

TEST(Pooling, NamesWhatIsWrong) {
  const auto run = [](const Attributes& attributes) {
    return [attributes] { RunNode("Pooling", {Row({1, 2})}, attributes); };
  };
  EXPECT_TRUE(FailsWith(run({}), {"kernel"}));
  EXPECT_TRUE(FailsWith(run({{"kernel", "3"}}), {"too small"}));
  EXPECT_TRUE(FailsWith(run({{"kernel", "2"}, {"pool_type", "lp"}}), {"p_value"}));
  EXPECT_TRUE(FailsWith(run({{"kernel", "(1,1)"}}), {"rank 4"}));
}

TEST(UpSampling, NearestRepeatsPixelsOfAnyType) {
  const Tensor data = FloatTensor({1, 2, 1, 2}, {1, 2, 3, 4});
  const Tensor expected =
      FloatTensor({1, 2, 2, 4}, {1, 1, 2, 2, 1, 1, 2, 2, 3, 3, 4, 4, 3, 3, 4, 4});
  const Attributes attributes = {{"scale", "2"}, {"sample_type", "nearest"}};
  EXPECT_TRUE(Computes("UpSampling", {data}, attributes, expected));
  EXPECT_TRUE(SameBits(RunNode("UpSampling", {data.As(DType::kInt64)}, attributes).outputs[0],
                       expected.As(DType::kInt64)));
}

TEST(UpSampling, MergesInputsOfSeveralSizes) {
  const std::vector<Tensor> inputs = {FloatTensor({1, 1, 1, 1}, {10}),
                                      FloatTensor({1, 1, 2, 2}, {1, 2, 3, 4})};
  Attributes attributes = {{"scale", "2"}, {"sample_type", "nearest"}, {"num_args", "2"}};
  EXPECT_TRUE(Computes("UpSampling", inputs, attributes,
                       FloatTensor({1, 2, 2, 2}, {10, 10, 10, 10, 1, 2, 3, 4})));
  attributes["multi_input_mode"] = "sum";
  EXPECT_TRUE(
      Computes("UpSampling", inputs, attributes, FloatTensor({1, 1, 2, 2}, {11, 12, 13, 14})));
  attributes["scale"] = "3";
  EXPECT_TRUE(FailsWith([&] { RunNode("UpSampling", inputs, attributes); }, {"does not scale up"}));
}

TEST(UpSampling, BilinearIsADeconvolutionOfEachChannel) {
  const Tensor data = RandomFloats({2, 5, 3, 4}, 1);
  const Tensor weight = RandomFloats({5, 1, 5, 5}, 2);
  EXPECT_TRUE(Computes(
      "UpSampling", {data, weight}, {{"scale", "3"}, {"sample_type", "bilinear"}},
      PlainDeconvolution(data, weight, {}, {{5, 5}, {3, 3}, {1, 1}, {1, 1}, {1, 1}}, {0, 0}, 5)));
}

TEST(BilinearResize, AlignsCornersOrEdges) {
  const Tensor data = FloatTensor({1, 2, 1, 2}, {0, 12, 24, 0});
  const char* op = "_contrib_BilinearResize2D";
  const Tensor aligned = FloatTensor({1, 2, 1, 4}, {0, 4, 8, 12, 24, 16, 8, 0});
  EXPECT_TRUE(Computes(op, {data}, {{"width", "4"}}, aligned));
  EXPECT_TRUE(Computes(op, {data, RandomFloats({1, 1, 1, 4}, 1)}, {{"mode", "like"}}, aligned));
  EXPECT_TRUE(Computes(op, {data}, {{"scale_width", "2"}, {"align_corners", "0"}},
                       FloatTensor({1, 2, 1, 4}, {0, 3, 9, 12, 24, 18, 6, 0})));
  EXPECT_TRUE(Computes(op, {data}, {{"mode", "to_odd_up"}},
                       FloatTensor({1, 2, 1, 3}, {0, 6, 12, 24, 12, 0})));
  EXPECT_TRUE(Computes(op, {FloatTensor({1, 1, 3, 1}, {0, 2, 8})},
                       {{"mode", "odd_scale"}, {"scale_height", "2"}, {"scale_width", "2"}},
                       FloatTensor({1, 1, 5, 1}, {0, 1, 2, 5, 8})));
}

}  // namespace
}  // namespace octavo
