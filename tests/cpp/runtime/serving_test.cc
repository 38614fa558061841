#include <hwy/targets.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <latch>
#include <thread>

#include "kernels/instruction_set.h"
#include "octavo/custom_operator.h"
#include "octavo/ops.h"
#include "octavo/quantize.h"
#include "octavo/session.h"
#include "support/busy_pool.h"
#include "support/models.h"
#include "support/targets.h"
#include "support/testing.h"

namespace octavo {
namespace {

const Shape kServedShape = {1, 3, 37, 37};

/// Each layer is large enough for several threads.
Model ServedModel() {
  Symbol x = Variable("data");
  for (const int64_t size : {3, 3, 1}) {
    x = Activation(Convolution(x, {.kernel = {size, size}, .num_filter = 32}), {});
  }
  x = Pooling(x, {.kernel = {7, 7}, .pool_type = kAvg, .stride = {7, 7}});
  return RandomModel(FullyConnected(x, {.num_hidden = 200}), {{"data", kServedShape}});
}

Model ServedInt8Model() {
  return QuantizeModel(ServedModel(), RandomFloats({3, 3, 37, 37}, 9),
                       {.calib_mode = CalibMode::kNaive, .threads = 3});
}

constexpr int64_t kTokenWidth = 64;

Symbol TokenLayer(const Symbol& x, int64_t width = kTokenWidth) {
  return FullyConnected(x, {.num_hidden = width, .flatten = false});
}

/// A transformer's block on (batch, tokens, kTokenWidth), in float and in INT8.
std::vector<Model> ServedEncoders() {
  const Symbol data = Variable("data");
  const Symbol mixed = Call("attention", {TokenLayer(data), TokenLayer(data), TokenLayer(data)},
                            {{"num_heads", "4"}});
  const Symbol x = Call("LayerNorm", {Call("elemwise_add", {data, TokenLayer(mixed)})});
  const Model model = RandomModel(TokenLayer(Activation(TokenLayer(x, 4 * kTokenWidth), {})),
                                  {{"data", {1, 8, kTokenWidth}}});
  return {model, QuantizeModel(model, {.calib_mode = CalibMode::kNone})};
}

/// Callers that start at once on a new Session, so that they compile beside each other too.
void ExpectCallersAgree(const Model& model, const std::vector<Tensor>& inputs) {
  const Session alone(model, {.threads = 3});
  std::vector<Tensor> expected;
  for (const Tensor& input : inputs) expected.push_back(alone.Run(input)[0]);
  const Session session(model, {.threads = 3});
  std::vector<std::jthread> callers;
  for (size_t caller = 0; caller < 3; ++caller) {
    callers.emplace_back([&, caller] {
      for (size_t turn = 0; turn < inputs.size(); ++turn) {
        const size_t i = (caller + turn) % inputs.size();
        EXPECT_TRUE(SameBits(session.Run(inputs[i])[0], expected[i]));
      }
    });
  }
}

bool HoldsInAChild(const std::function<bool()>& check) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    _exit(check() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

TEST(Serving, NoResultDependsOnHowManyThreadsTurnUp) {
  const Tensor input = RandomFloats(kServedShape, 1);
  for (const Model& model : {ServedModel(), ServedInt8Model()}) {
    for (const Kernels kernels : {Kernels::kFastest, Kernels::kOneDnn}) {
      const Tensor serial = Session(model, {.threads = 1, .kernels = kernels}).Run(input)[0];
      const Session session(model, {.threads = 4, .kernels = kernels});
      const Tensor helped = session.Run(input)[0];
      EXPECT_TRUE(NearRelative(helped, serial));
      const BusyPool busy;
      EXPECT_TRUE(SameBits(session.Run(input)[0], helped));
    }
  }
}

TEST(Serving, CallersCompeteForThePoolAndAgree) {
  for (const Model& model : {ServedModel(), ServedInt8Model()}) {
    // The batch runs in slices, and the single image layer by layer.
    ExpectCallersAgree(model, {RandomFloats(kServedShape, 1), RandomFloats({6, 3, 37, 37}, 2)});
  }
}

TEST(Serving, CallersWithTextsOfUnlikeLengthAgree) {
  const std::vector texts = {RandomFloats({1, 5, kTokenWidth}, 1),
                             RandomFloats({3, 70, kTokenWidth}, 2),
                             RandomFloats({1, 130, kTokenWidth}, 3)};
  for (const Model& model : ServedEncoders()) {
    ExpectCallersAgree(model, texts);
    const Session session(model, {.threads = 4});
    const Tensor helped = session.Run(texts[1])[0];
    EXPECT_TRUE(NearRelative(helped, Session(model, {.threads = 1}).Run(texts[1])[0]));
    const BusyPool busy;
    EXPECT_TRUE(SameBits(session.Run(texts[1])[0], helped));
  }
}

TEST(Serving, CallersAgreeWhereShapesDependOnData) {
  const Symbol data = Variable("data");
  const Symbol sums = Call("sum", {data}, {{"axis", "1"}});
  const Symbol chosen = Call("onnx_NonZero", {Activation(sums, {})});
  const Symbol rows = Call("take", {Activation(data, {}), chosen});
  const Model model(
      FullyConnected(rows, {.num_hidden = 96, .no_bias = true, .flatten = false, .name = "last"}),
      {{"last_weight", RandomFloats({96, kTokenWidth}, 1)}});
  // More counts of rows than a node keeps kernels for.
  std::vector<Tensor> inputs;
  for (int seed = 0; seed < 8; ++seed) inputs.push_back(RandomFloats({200, kTokenWidth}, seed));
  ExpectCallersAgree(model, inputs);
}

TEST(Serving, AForkDoesNotWaitForACustomOperator) {
  static std::latch entered(1);
  static std::latch forked(1);
  RegisterOperator(
      {.name = "wait_for_fork",
       .run = [](const Parameters&, const std::vector<Tensor>& inputs, Tensor& output) {
         output.values<float>()[0] = inputs[0].values<float>()[0];
         if (output.values<float>()[0] != 0) return;
         entered.count_down();
         forked.wait();
       }});
  const Session session(Model(Call("wait_for_fork", {Variable("data")}), {}), {.threads = 1});
  const auto echo = [&](float value) {
    return Floats(session.Run(Tensor(Shape{1}, std::vector{value}))[0])[0];
  };
  const std::jthread caller([&] { echo(0); });
  entered.wait();
  EXPECT_TRUE(HoldsInAChild([&] { return echo(2) == 2; }));
  forked.count_down();
}

TEST(Serving, HighwaysTargetsStayTheProgramsOwn) {
  const int64_t all = hwy::SupportedTargets();
  const int64_t best = all & -all;
  hwy::DisableTargets(best);
  hwy::GetChosenTarget().Update(hwy::SupportedTargets());
  const size_t chosen = hwy::GetChosenTarget().GetIndex();
  UseTargetForTest(0);
  Session(ServedInt8Model()).Run(RandomFloats(kServedShape, 1));
  EXPECT_EQ(hwy::GetChosenTarget().GetIndex(), chosen);
  EXPECT_EQ(hwy::SupportedTargets(), all & ~best);
  hwy::DisableTargets(0);
  UseTargetForTest(0);
}

TEST(Serving, ANanAnywhereSpoilsItsOwnSample) {
  const Shape shape = {3, 3, 7, 7};
  const Symbol conv = Convolution(Variable("data"), {.kernel = {3, 3}, .num_filter = 8});
  const Symbol flat = FullyConnected(Flatten(Variable("data"), {}), {.num_hidden = 8});
  const Tensor clean = RandomFloats(shape, 1);
  for (const Symbol& first : {conv, flat}) {
    const Model model =
        RandomModel(FullyConnected(Activation(first, {}), {.num_hidden = 4}), {{"data", shape}});
    const Model int8 = QuantizeModel(model, clean, {.calib_mode = CalibMode::kNaive});
    ForEachTarget([&] {
      for (const Session& session : {Session(model), Session(int8)}) {
        const std::vector<float> usual = Floats(session.Run(clean)[0]);
        for (int64_t at = 0; at < clean.size(); at += 4) {
          Tensor input = clean.Clone();
          input.values<float>()[at] = NAN;
          std::vector<float> expected = usual;
          std::fill_n(expected.begin() + 4 * (at / (3 * 7 * 7)), 4, NAN);
          ASSERT_TRUE(Near(session.Run(input)[0], Tensor(Shape{3, 4}, expected), 0)) << at;
        }
      }
    });
  }
}

TEST(Serving, ANanInATokenSpoilsOnlyItsOwnText) {
  const Tensor clean = RandomFloats({3, 9, kTokenWidth}, 1);
  constexpr int64_t kTextSize = 9 * kTokenWidth;
  for (const Model& model : ServedEncoders()) {
    const Session session(model);
    for (const int64_t at : {int64_t{0}, kTextSize + 70, 3 * kTextSize - 1}) {
      Tensor input = clean.Clone();
      input.values<float>()[at] = NAN;
      std::vector<float> expected = Floats(session.Run(clean)[0]);
      std::fill_n(expected.begin() + at / kTextSize * kTextSize, kTextSize, NAN);
      EXPECT_TRUE(Near(session.Run(input)[0], Tensor(clean.shape(), expected), 0)) << at;
    }
  }
}

}  // namespace
}  // namespace octavo
