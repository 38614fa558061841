#include "runtime/batch_slices.h"

#include "octavo/ops.h"
#include "octavo/quantize.h"
#include "octavo/session.h"
#include "support/models.h"
#include "support/testing.h"

namespace octavo {
namespace {

const Shape kImage = {1, 3, 96, 96};

Tensor Images(int64_t count, int64_t size = 96) { return RandomFloats({count, 3, size, size}, 1); }

Model Network() {
  const auto conv = [](const Symbol& x, int64_t filters, int64_t groups = 1) {
    return Convolution(
        x, {.kernel = {3, 3}, .num_filter = filters, .pad = {1, 1}, .num_group = groups});
  };
  const Symbol stem = Activation(conv(Variable("data"), 8));
  const Symbol features = Concat({conv(stem, 8) + stem, conv(stem, 8, 8)});
  const Symbol pool = Pooling(features, {.pool_type = kAvg, .global_pool = true});
  return RandomModel(Group({FullyConnected(pool, {.num_hidden = 5}), features}),
                     {{"data", kImage}});
}

int64_t SliceOf(const Model& model, int64_t batch, int threads) {
  return ChooseSliceSize(model.graph(), std::vector{Images(batch)}, threads);
}

TEST(BatchSlices, Int8GivesTheSameBitsAtAnyBatchAndThreadCount) {
  const Model model = QuantizeModel(Network(), Images(2), {.calib_mode = CalibMode::kNaive});
  const Tensor images = Images(15, 46);
  const Session alone(model, {.threads = 1});
  // 15 leaves a last slice that overlaps the one before.
  ASSERT_EQ(ChooseSliceSize(model.graph(), std::vector{images}, 2), 2);
  for (const int threads : {1, 2}) {
    for (const int64_t batch : {3, 15}) {
      const auto outputs = Session(model, {.threads = threads}).Run(images.Slice(0, batch));
      for (int64_t i = 0; i < batch; ++i) {
        const auto expected = alone.Run(images.Slice(i, i + 1));
        EXPECT_TRUE(SameBits(outputs[0].Slice(i, i + 1), expected[0]));
        EXPECT_TRUE(SameBits(outputs[1].Slice(i, i + 1), expected[1]));
      }
    }
  }
}

TEST(BatchSlices, ProfileCoversTheWholeBatchInTheMemoryOfASlice) {
  const Session session(Network(), {.threads = 1});
  const Profile one = session.RunProfiled({{"data", Images(1)}}, 1);
  const Profile six = session.RunProfiled({{"data", Images(6)}}, 1);
  ASSERT_EQ(six.layers.size(), one.layers.size());
  for (size_t i = 0; i < one.layers.size(); ++i) {
    EXPECT_EQ(six.layers[i].multiplies, 6 * one.layers[i].multiplies);
  }
  EXPECT_EQ(six.working_bytes, one.working_bytes);
}

TEST(BatchSlices, MovingDataBetweenLayersKeepsMemoryFlat) {
  const auto conv = [](const Symbol& x) {
    return Convolution(x, {.kernel = {3, 3}, .num_filter = 16});
  };
  const auto move = [](const char* op, const Attributes& attributes) {
    return [=](const Symbol& x) { return Call(op, {x}, attributes); };
  };
  const auto through_batch_last = [&](const Symbol& x) {
    return Call("transpose", {Call("transpose", {x})});
  };
  const auto computed_reshape = [](const Symbol& x) {
    return Call("onnx_Reshape", {x, Call("shape_array", {x})});
  };
  const std::vector<std::function<Symbol(const Symbol&)>> moves = {
      move("transpose", {{"axes", "(0, 1, 3, 2)"}}),
      move("slice_axis", {{"axis", "1"}, {"begin", "2"}, {"end", "14"}}),
      move("Pad", {{"mode", "reflect"}, {"pad_width", "(0, 0, 0, 0, 1, 1, 1, 1)"}}),
      through_batch_last, computed_reshape};
  const Tensor images = Images(16, 192);
  for (const auto& between : moves) {
    const Model model = RandomModel(conv(between(conv(Variable("data")))), {{"data", kImage}});
    const Model int8 = QuantizeModel(model, images.Slice(0, 1), {.calib_mode = CalibMode::kNaive});
    for (const Model& form : {model, int8}) {
      const Session session(form, {.threads = 1});
      EXPECT_EQ(session.RunProfiled({{"data", images}}, 1).working_bytes,
                session.RunProfiled({{"data", images.Slice(0, 1)}}, 1).working_bytes);
      EXPECT_TRUE(
          SameBits(session.Run(images)[0].Slice(15, 16), session.Run(images.Slice(15, 16))[0]));
    }
  }
}

TEST(BatchSlices, AnInputWithoutSamplesGoesWholeToEachSlice) {
  const Symbol scaled = Call("broadcast_mul", {Activation(Variable("data")), Variable("gains")});
  const Model model(Activation(Activation(Activation(scaled))), {});
  const Tensor images = Images(8);
  const Tensor gains = RandomFloats({3, 1, 1}, 2, 1, 2);
  ASSERT_GT(ChooseSliceSize(model.graph(), std::vector{images, gains}, 2), 0);
  const Session session(model, {.threads = 2});
  EXPECT_TRUE(SameBits(session.Run({{"data", images}, {"gains", gains}})[0].Slice(7, 8),
                       session.Run({{"data", images.Slice(7, 8)}, {"gains", gains}})[0]));
  // As long as the batch, but along the channels.
  EXPECT_EQ(ChooseSliceSize(model.graph(), std::vector{Images(3), gains}, 1), 0);
}

TEST(BatchSlices, SamplesThatAffectEachOtherStayTogether) {
  const Symbol x = Activation(Activation(Activation(Activation(Variable("data")))));
  const auto slice_of = [](const Symbol& net, const TensorMap& params = {}) {
    return SliceOf(Model(net, params), 8, 2);
  };
  EXPECT_GT(slice_of(Call("softmax", {x}, {{"axis", "1"}})), 0);

  EXPECT_EQ(slice_of(Call("softmax", {x}, {{"axis", "0"}})), 0);
  EXPECT_EQ(slice_of(Call("softmax", {x}, {{"axis", "-4"}})), 0);
  EXPECT_EQ(slice_of(Call("reverse", {x}, {{"axis", "0"}})), 0);
  EXPECT_EQ(slice_of(Concat({x, x}, {.dim = 0})), 0);
  EXPECT_EQ(slice_of(Call("Reshape", {x}, {{"shape", "(8, -1)"}})), 0);
  EXPECT_EQ(slice_of(Call("broadcast_add", {x, Variable("offsets")}),
                     {{"offsets", RandomFloats({8, 1, 1, 1}, 1)}}),
            0);
  const Symbol count = Call("Cast", {Call("size_array", {x})}, {{"dtype", "float32"}});
  EXPECT_EQ(slice_of(Call("broadcast_div", {x, count})), 0);
  const Symbol places = Call("_contrib_arange_like", {x});
  EXPECT_EQ(slice_of(x + places), 0);
  EXPECT_EQ(slice_of(Call("slice_axis", {x}, {{"axis", "0"}, {"begin", "0"}, {"end", "8"}})), 0);
  EXPECT_EQ(slice_of(Call("transpose", {x})), 0);
  // A range that is found at run time spans the batch.
  EXPECT_EQ(SliceOf(QuantizeModel(Network(), {.calib_mode = CalibMode::kNone}), 8, 2), 0);
}

TEST(BatchSlices, FewSamplesShareOutEachLayerInstead) {
  EXPECT_EQ(SliceOf(Network(), 1, 1), 0);
  EXPECT_EQ(SliceOf(Network(), 3, 4), 0);
  EXPECT_EQ(SliceOf(Network(), 5, 4), 0);
  EXPECT_EQ(SliceOf(Network(), 4, 4), 1);
}

}  // namespace
}  // namespace octavo
