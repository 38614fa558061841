#include <algorithm>
#include <utility>

#include "affine/observers/state.h"
#include "core/check.h"
#include "kernels/affine/checks.h"
#include "octavo/affine/fake_quantize.h"
#include "octavo/affine/observers.h"

namespace octavo::affine {
namespace {

constexpr std::string_view kFakeQuantizeKind = "FakeQuantize";
constexpr std::string_view kObserverPrefix = "activation_post_process.";

QParams ToQParams(const std::vector<QuantParams>& entries, const Observer& observer) {
  OCTAVO_REQUIRE(entries.size() == 1 || (observer.axis() && !entries.empty()),
                 "the observer cannot have ", entries.size(), " scales");
  std::vector<float> scales;
  std::vector<int32_t> zero_points;
  for (const QuantParams& entry : entries) {
    scales.push_back(entry.scale);
    zero_points.push_back(entry.zero_point);
  }
  // One entry serves every channel, which lets a per-channel observer start from scale 1.
  const Shape shape{std::ssize(entries)};
  QParams params{Tensor(shape, scales), Tensor(shape, zero_points),
                 entries.size() > 1 ? observer.axis() : std::nullopt};
  CheckScales(scales);
  CheckZeroPoints(params.zero_point.As(DType::kFloat32).values<float>(), /*were_integers=*/true,
                  observer.limits());
  return params;
}

}  // namespace

FakeQuantize::FakeQuantize(std::shared_ptr<Observer> observer, RoundMode round_mode)
    : observer_(observer ? std::move(observer) : std::make_shared<MovingAverageMinMaxObserver>()),
      round_mode_(round_mode),
      params_(ToQParams({QuantParams{}}, *observer_)) {
  CheckLimitsFit(observer_->limits(), observer_->dtype());
}

void FakeQuantize::Update(const Tensor& x) {
  CheckRealType(x.dtype());
  if (!observer_enabled_) return;
  observer_->Observe(x);
  params_ = ToQParams(observer_->CalculateQParams(), *observer_);
}

Tensor FakeQuantize::operator()(const Tensor& x) {
  Update(x);
  return fake_quant_enabled_ ? FakeQuantizeAffine(x, params_, observer_->limits(), round_mode_) : x;
}

Masked FakeQuantize::WithMask(const Tensor& x) {
  Update(x);
  if (fake_quant_enabled_) {
    return FakeQuantizeAffineMasked(x, params_, observer_->limits(), round_mode_);
  }
  Tensor everywhere = Tensor::Uninitialized(DType::kBool, x.shape());
  std::ranges::fill(everywhere.values<bool>(), true);
  return {x, everywhere};
}

TensorMap FakeQuantize::State() const {
  TensorMap state = NewState(kFakeQuantizeKind);
  state["scale"] = params_.scale.Clone();
  state["zero_point"] = params_.zero_point.Clone();
  state["observer_enabled"] = ScalarOf<uint8_t>(observer_enabled_);
  state["fake_quant_enabled"] = ScalarOf<uint8_t>(fake_quant_enabled_);
  for (const auto& [name, tensor] : observer_->State()) state[Cat(kObserverPrefix, name)] = tensor;
  return state;
}

void FakeQuantize::LoadState(const TensorMap& state) {
  const StateReader reader(state, kFakeQuantizeKind);
  const auto scales = reader.Get("scale", DType::kFloat32, 1).values<float>();
  const auto zero_points = reader.Get("zero_point", DType::kInt32, 1).values<int32_t>();
  OCTAVO_REQUIRE(scales.size() == zero_points.size(), "the state holds ", scales.size(),
                 " scales and ", zero_points.size(), " zero points");
  std::vector<QuantParams> entries;
  for (size_t c = 0; c < scales.size(); ++c) entries.push_back({scales[c], zero_points[c]});
  QParams params = ToQParams(entries, *observer_);
  const bool observer_enabled = reader.Scalar<uint8_t>("observer_enabled") != 0;
  const bool fake_quant_enabled = reader.Scalar<uint8_t>("fake_quant_enabled") != 0;

  TensorMap observer_state;
  for (const auto& [name, tensor] : state) {
    if (name.starts_with(kObserverPrefix)) {
      observer_state[name.substr(kObserverPrefix.size())] = tensor;
    }
  }
  // The last step that can fail, so that a refused state changes nothing.
  observer_->LoadState(observer_state);
  params_ = std::move(params);
  observer_enabled_ = observer_enabled;
  fake_quant_enabled_ = fake_quant_enabled;
}

}  // namespace octavo::affine
