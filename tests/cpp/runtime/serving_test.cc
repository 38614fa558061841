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
    const Session session(model, {.threads = 3});
    // The batch runs in slices, and the single image layer by layer.
    const std::vector inputs = {RandomFloats(kServedShape, 1), RandomFloats({6, 3, 37, 37}, 2)};
    const std::vector expected = {session.Run(inputs[0])[0], session.Run(inputs[1])[0]};
    std::vector<std::jthread> callers;
    for (int caller = 0; caller < 3; ++caller) {
      callers.emplace_back([&, caller] {
        for (int i = caller; i < caller + 2; ++i) {
          EXPECT_TRUE(SameBits(session.Run(inputs[i % 2])[0], expected[i % 2]));
        }
      });
    }
  }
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

}  // namespace
}  // namespace octavo
