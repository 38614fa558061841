#include <cmath>

#include "affine/reference.h"
#include "support/testing.h"

namespace octavo::affine {
namespace {

using ObserverFactory = std::function<std::unique_ptr<Observer>()>;

const std::vector<ObserverFactory> kFactories = {
    [] { return std::make_unique<MinMaxObserver>(); },
    [] { return std::make_unique<MovingAverageMinMaxObserver>(); },
    [] { return std::make_unique<PerChannelMinMaxObserver>(); },
    [] { return std::make_unique<MovingAveragePerChannelMinMaxObserver>(); },
    [] { return std::make_unique<HistogramObserver>(); },
    [] { return std::make_unique<RecordingObserver>(); }};

void ExpectSame(const TensorMap& actual, const TensorMap& expected) {
  ASSERT_EQ(actual.size(), expected.size());
  for (const auto& [name, tensor] : expected)
    EXPECT_TRUE(SameBits(actual.at(name), tensor)) << name;
}

TensorMap With(TensorMap state, const std::string& name, const Tensor& tensor) {
  state[name] = tensor;
  return state;
}

TEST(State, LetsAnotherObserverCarryOn) {
  for (const ObserverFactory& make : kFactories) {
    for (const int batches : {0, 2}) {
      const auto original = make();
      for (int i = 0; i < batches; ++i) original->Observe(RandomFloats({3, 50}, i));
      const auto restored = make();
      restored->Observe(RandomFloats({3, 50}, 8, -9, 9));
      restored->LoadState(original->State());
      original->Observe(RandomFloats({3, 50}, 9, 1, 2));
      restored->Observe(RandomFloats({3, 50}, 9, 1, 2));
      ExpectSame(restored->State(), original->State());
    }
  }
}

TEST(State, EveryEntryIsCheckedBeforeAnythingChanges) {
  for (const ObserverFactory& make : kFactories) {
    const auto source = make();
    source->Observe(RandomFloats({3, 50}, 1));
    const auto target = make();
    const TensorMap before = target->State();
    for (const auto& [name, tensor] : source->State()) {
      TensorMap state = source->State();
      state.erase(name);
      EXPECT_TRUE(FailsWith([&] { target->LoadState(state); }, {"has no", name}));
      if (name.starts_with("tensor_val")) continue;
      state[name] = tensor.As(DType::kInt16);
      EXPECT_TRUE(FailsWith([&] { target->LoadState(state); }, {name, "int16"}));
    }
    ExpectSame(target->State(), before);
  }
}

TEST(State, RefusesANewerVersionAnotherKindAndImpossibleValues) {
  const auto refuses = [](Observer&& observer, const TensorMap& state, const std::string& cause) {
    return FailsWith([&] { observer.LoadState(state); }, {cause});
  };
  const TensorMap ends =
      With(With(MinMaxObserver().State(), "min_val", Row({1})), "max_val", Row({2}));
  EXPECT_TRUE(refuses(MinMaxObserver(),
                      With(ends, "version", Tensor(Shape{}, std::vector<int64_t>{2})),
                      "version 2"));
  EXPECT_TRUE(refuses(HistogramObserver(), ends, "belongs to a 'MinMaxObserver'"));
  EXPECT_TRUE(refuses(MinMaxObserver(), With(ends, "min_val", Row({3})), "[3, 2]"));
  EXPECT_TRUE(refuses(MinMaxObserver(), With(ends, "min_val", Row({NAN})), "not finite"));
  EXPECT_TRUE(refuses(MinMaxObserver(), With(ends, "min_val", Row({0, 1})), "2 minima"));
  EXPECT_TRUE(
      refuses(PerChannelMinMaxObserver({}, 1), PerChannelMinMaxObserver().State(), "axis 0"));
  const TensorMap one_bin = HistogramObserver({}, 1).State();
  EXPECT_TRUE(refuses(HistogramObserver(), one_bin, "1 bins, not 2048"));
  EXPECT_TRUE(refuses(HistogramObserver({}, 1),
                      With(one_bin, "histogram", Tensor({1}, std::vector{-1.0})), "count -1"));
}

TEST(State, OfFakeQuantizeHoldsItsSwitchesAndObserver) {
  FakeQuantize original;
  original(RandomFloats({50}, 1));
  original.EnableObserver(false);
  const TensorMap state = original.State();

  FakeQuantize restored;
  const TensorMap fresh = restored.State();
  EXPECT_TRUE(FailsWith([&] { restored.LoadState(With(state, "scale", Row({0}))); }, {"scale 0"}));
  EXPECT_TRUE(FailsWith(
      [&] { restored.LoadState(With(state, "activation_post_process.min_val", Row({9}))); },
      {"range"}));
  ExpectSame(restored.State(), fresh);

  restored.LoadState(state);
  EXPECT_FALSE(restored.observer_enabled());
  ExpectSame(restored.State(), state);
  const Tensor x = RandomFloats({50}, 2, -3, 3);
  EXPECT_TRUE(SameBits(restored(x), original(x)));
}

}  // namespace
}  // namespace octavo::affine
