#include "octavo/session.h"

#include <thread>

#include "octavo/ops.h"
#include "octavo/quantize.h"
#include "support/models.h"
#include "support/testing.h"

namespace octavo {
namespace {

Symbol Conv(const Symbol& x, int64_t size, const std::string& name) {
  return Convolution(
      x, {.kernel = {size, size}, .num_filter = 16, .pad = {size / 2, size / 2}, .name = name});
}

Model BranchingModel() {
  const Symbol stem = Activation(Conv(Variable("data"), 3, "stem"), {.name = "stem_relu"});
  const Symbol sum = Activation(Conv(stem, 3, "residual") + stem, {.name = "sum_relu"});
  const Symbol both = Concat({Conv(sum, 1, "left"), Conv(sum, 3, "right")}, {.name = "both"});
  const Symbol pool = Pooling(both, {.pool_type = kAvg, .global_pool = true, .name = "pool"});
  return RandomModel(FullyConnected(pool, {.num_hidden = 5, .name = "fc"}),
                     {{"data", {1, 3, 8, 8}}});
}

Model Quantized(const Model& model) {
  return QuantizeModel(model, RandomFloats({4, 3, 8, 8}, 9),
                       {.calib_mode = CalibMode::kNaive, .threads = 1});
}

TEST(Session, LeavesInputsAndEarlierResultsAlone) {
  const Symbol x = Variable("x");
  const Session session(Model(Group({Activation(x), x, Flatten(x)}), {}));
  const Tensor input({1, 2, 2}, std::vector<float>{-1, 2, -3, 4});
  const std::vector<Tensor> outputs = session.Run(input);
  session.Run(RandomFloats({1, 2, 2}, 1));
  EXPECT_EQ(Floats(outputs[0]), (std::vector<float>{0, 2, 0, 4}));
  EXPECT_EQ(Floats(outputs[1]), (std::vector<float>{-1, 2, -3, 4}));
  EXPECT_EQ(outputs[2].shape(), (Shape{1, 4}));
  EXPECT_NE(outputs[1].data(), input.data());
  EXPECT_EQ(Floats(input), Floats(outputs[1]));
}

TEST(Session, OverwritesNoValueThatIsReadLater) {
  const Symbol twice = Variable("x") + Variable("x");
  const Session session(Model(Activation(Flatten(twice)) + Flatten(twice), {}));
  EXPECT_EQ(Floats(session.Run(Tensor({1, 2}, std::vector<float>{-1, 2}))[0]),
            (std::vector<float>{-2, 8}));
}

TEST(Session, SaysWhatIsWrongWithAnInput) {
  const Session session(BranchingModel());
  EXPECT_TRUE(FailsWith([&] { session.Run(TensorMap{}); }, {"'data' has no value"}));
  EXPECT_TRUE(FailsWith([&] { session.Run({{"image", Tensor()}}); }, {"'image'", "'data'"}));
  EXPECT_TRUE(
      FailsWith([&] { session.Run(RandomFloats({1, 8, 8, 3}, 1)); }, {"(1, 8, 8, 3)", "'stem'"}));
}

TEST(Session, TakesAnEmptyBatch) {
  for (const Model& model : {BranchingModel(), Quantized(BranchingModel())}) {
    EXPECT_EQ(Session(model).Run(Tensor(DType::kFloat32, {0, 3, 8, 8}))[0].shape(), (Shape{0, 5}));
  }
}

TEST(Session, ProfileNamesEachLayersKernel) {
  const Profile profile = Session(BranchingModel(), {.threads = 1, .kernels = Kernels::kOneDnn})
                              .RunProfiled({{"data", RandomFloats({1, 3, 8, 8}, 1)}}, 2);
  int convolutions = 0;
  for (const LayerProfile& layer : profile.layers) {
    EXPECT_FALSE(layer.kernel.empty());
    if (layer.op != "Convolution") continue;
    ++convolutions;
    EXPECT_TRUE(layer.kernel.starts_with("onednn:")) << layer.kernel;
    if (layer.name == "stem") {
      EXPECT_EQ(layer.origins, (std::vector<std::string>{"stem", "stem_relu"}));
      EXPECT_EQ(layer.multiplies, 8 * 8 * 16 * 3 * 3 * 3);
    }
  }
  EXPECT_EQ(convolutions, 4);
}

TEST(Session, ShapesShareOneCopyOfTheWeights) {
  const Session session(Quantized(BranchingModel()), {.threads = 1});
  const auto packed = [&](int64_t side) {
    return session.RunProfiled({{"data", RandomFloats({1, 3, side, side}, 1)}}, 1)
        .packed_weight_bytes;
  };
  // All are large enough for Winograd, whose weights have a form of their own.
  const size_t first = packed(24);
  packed(28);
  EXPECT_GT(first, 0U);
  EXPECT_LT(packed(32), 2 * first);
}

TEST(Session, EightThreadsOnMixedShapesEqualSerialRuns) {
  for (const Model& model : {BranchingModel(), Quantized(BranchingModel())}) {
    std::vector<Tensor> inputs;
    std::vector<Tensor> expected;
    const Session serial(model, {.threads = 1});
    for (int i = 0; i < 6; ++i) {
      inputs.push_back(RandomFloats({1 + i % 2, 3, 6 + i, 9}, i));
      expected.push_back(serial.Run(inputs.back())[0]);
    }
    // Too few programs for the shapes, so some are dropped while they run.
    std::optional<Session> shared;
    std::jthread([&] {
      shared.emplace(model, SessionOptions{.threads = 1, .max_programs = 4});
    }).join();
    std::vector<std::jthread> callers;
    for (int caller = 0; caller < 8; ++caller) {
      callers.emplace_back([&, caller] {
        for (int i = caller; i < caller + 24; ++i) {
          EXPECT_TRUE(SameBits(shared->Run(inputs[i % 6])[0], expected[i % 6]));
        }
      });
    }
  }
}

TEST(Session, AnyInnerValueCanBeAnOutput) {
  const Model model = BranchingModel();
  const Tensor input = RandomFloats({4, 3, 8, 8}, 9);
  // Before, inside and after fusions, and by node name.
  const std::vector<std::string> names = {"stem_output", "stem_relu_output", "residual",
                                          "left_output", "both_output",      "pool_output"};
  const TensorMap floats = Session(model.WithOutputs(names)).RunNamed({{"data", input}});
  const TensorMap tapped = Session(Quantized(model).WithOutputs(names)).RunNamed({{"data", input}});
  for (const std::string& name : names) {
    const Tensor alone = Session(model.WithOutputs({name})).Run(input)[0];
    EXPECT_TRUE(NearRelative(floats.at(name), alone)) << name;
    EXPECT_EQ(tapped.at(name).dtype(), DType::kFloat32);
    EXPECT_GT(SqnrDb(tapped.at(name), alone), 35) << name;
  }
  EXPECT_TRUE(FailsWith([&] { model.WithOutputs({"steam_output"}); }, {"'stem_output'"}));
}

}  // namespace
}  // namespace octavo
