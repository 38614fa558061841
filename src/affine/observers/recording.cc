#include "affine/observers/state.h"
#include "core/check.h"
#include "octavo/affine/observers.h"

namespace octavo::affine {
namespace {

constexpr std::string_view kRecordingKind = "RecordingObserver";

std::string EntryName(int64_t index) { return Cat("tensor_val.", index); }

}  // namespace

void RecordingObserver::Observe(const Tensor& x) { tensors_.push_back(x.Clone()); }

std::vector<QuantParams> RecordingObserver::CalculateQParams() const {
  Fail("a RecordingObserver only keeps tensors, and has no scale or zero point");
}

TensorMap RecordingObserver::State() const {
  TensorMap state = NewState(kRecordingKind);
  state["count"] = ScalarOf<int64_t>(std::ssize(tensors_));
  for (int64_t i = 0; i < std::ssize(tensors_); ++i) state[EntryName(i)] = tensors_[i].Clone();
  return state;
}

void RecordingObserver::LoadState(const TensorMap& state) {
  const StateReader reader(state, kRecordingKind);
  const auto count = reader.Scalar<int64_t>("count");
  OCTAVO_REQUIRE(count >= 0, "the state holds the count ", count);
  std::vector<Tensor> tensors;
  for (int64_t i = 0; i < count; ++i) tensors.push_back(reader.Get(EntryName(i)).Clone());
  tensors_ = std::move(tensors);
}

}  // namespace octavo::affine
