#include <algorithm>
#include <cmath>

#include "affine/observers/state.h"
#include "affine/observers/statistics.h"
#include "core/check.h"
#include "core/range.h"
#include "octavo/affine/observers.h"

namespace octavo::affine {
namespace {

float MoveToward(float from, float to, float share) {
  const float moved = from + share * (to - from);
  return std::isfinite(moved) ? moved : std::lerp(from, to, share);
}

Range MoveToward(Range from, Range to, float share) {
  const float low = MoveToward(from.min, to.min, share);
  // Rounding could otherwise swap two ends that nearly meet.
  return {low, std::max(low, MoveToward(from.max, to.max, share))};
}

std::string KindOf(bool per_channel, bool averages) {
  return Cat(averages ? "MovingAverage" : "", per_channel ? "PerChannel" : "", "MinMaxObserver");
}

}  // namespace

MinMaxObserver::MinMaxObserver(const ObserverOptions& options, std::optional<int> axis,
                               std::optional<float> averaging_constant)
    : Observer(options), axis_(axis), averaging_constant_(averaging_constant) {
  OCTAVO_REQUIRE(options.dtype != DType::kUInt8 || options.scheme != Scheme::kSymmetric ||
                     !options.reduce_range,
                 "a min/max observer cannot reduce the range of symmetric uint8");
  const float share = averaging_constant.value_or(1);
  OCTAVO_REQUIRE(share >= 0 && share <= 1, "averaging_constant ", share, " lies outside [0, 1]");
}

void MinMaxObserver::Observe(const Tensor& x) {
  if (x.size() == 0) return;
  std::vector<Range> batch;
  for (const Extremes& extremes : ExtremesAlong(x.As(DType::kFloat32), axis_)) {
    OCTAVO_REQUIRE(extremes.not_finite == 0, "the observed tensor holds ",
                   extremes.has_nan ? "NaN" : "an infinity");
    batch.push_back(extremes.range);
  }
  if (ranges_.empty()) {
    ranges_ = std::move(batch);
    return;
  }
  OCTAVO_REQUIRE(batch.size() == ranges_.size(), "the observed tensor has ", batch.size(),
                 " channels, but earlier ones had ", ranges_.size());
  for (size_t c = 0; c < batch.size(); ++c) {
    ranges_[c] = averaging_constant_ ? MoveToward(ranges_[c], batch[c], *averaging_constant_)
                                     : Union(ranges_[c], batch[c]);
  }
}

std::vector<QuantParams> MinMaxObserver::CalculateQParams() const {
  if (ranges_.empty()) return {QuantParams{}};
  std::vector<QuantParams> params;
  for (const Range& range : ranges_) params.push_back(QParamsFor(range));
  return params;
}

TensorMap MinMaxObserver::State() const {
  std::vector<float> lows;
  std::vector<float> highs;
  for (const Range& range : ranges_) {
    lows.push_back(range.min);
    highs.push_back(range.max);
  }
  TensorMap state = NewState(KindOf(axis_.has_value(), averaging_constant_.has_value()));
  state["min_val"] = Tensor({std::ssize(lows)}, lows);
  state["max_val"] = Tensor({std::ssize(highs)}, highs);
  if (axis_) state["ch_axis"] = ScalarOf<int64_t>(*axis_);
  return state;
}

void MinMaxObserver::LoadState(const TensorMap& state) {
  const StateReader reader(state, KindOf(axis_.has_value(), averaging_constant_.has_value()));
  if (axis_) {
    const auto saved_axis = reader.Scalar<int64_t>("ch_axis");
    OCTAVO_REQUIRE(saved_axis == *axis_, "the state is for axis ", saved_axis, ", not ", *axis_);
  }
  const auto lows = reader.Get("min_val", DType::kFloat32, 1).values<float>();
  const auto highs = reader.Get("max_val", DType::kFloat32, 1).values<float>();
  OCTAVO_REQUIRE(lows.size() == highs.size() && (axis_ || lows.size() <= 1),
                 "the state cannot hold ", lows.size(), " minima and ", highs.size(), " maxima");
  std::vector<Range> ranges;
  for (size_t c = 0; c < lows.size(); ++c) {
    ranges.push_back({lows[c], highs[c]});
    CheckSavedRange(ranges.back());
  }
  ranges_ = std::move(ranges);
}

}  // namespace octavo::affine
