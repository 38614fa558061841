#include <algorithm>
#include <cmath>
#include <numeric>

#include "affine/observers/l2_search.h"
#include "affine/observers/state.h"
#include "affine/observers/statistics.h"
#include "core/check.h"
#include "core/range.h"
#include "octavo/affine/observers.h"

namespace octavo::affine {
namespace {

constexpr std::string_view kHistogramKind = "HistogramObserver";
constexpr int kMaxBins = 1 << 20;
/// Where float64 stops counting.
constexpr double kMaxCount = 0x1p53;

/// Moves counts into bins that span a wider range. Each old bin is cut into parts, and a part goes
/// where its midpoint lies.
std::vector<double> Rebin(const std::vector<double>& old_bins, Range from, Range to) {
  constexpr int kParts = 16;
  std::vector<double> bins(old_bins.size());
  if (from.min == from.max) {
    AddToBins({&from.min, 1}, to, bins);
    const double total = std::accumulate(old_bins.begin(), old_bins.end(), 0.0);
    for (double& count : bins) count *= total;
    return bins;
  }
  const auto size = static_cast<double>(bins.size());
  const double new_width = (double{to.max} - to.min) / size;
  const double part_width = (double{from.max} - from.min) / (size * kParts);
  const double shift = double{from.min} - to.min;
  for (size_t part = 0; part < bins.size() * kParts; ++part) {
    const double midpoint = shift + (static_cast<double>(part) + 0.5) * part_width;
    bins[static_cast<size_t>(std::min(midpoint / new_width, size - 1))] +=
        old_bins[part / kParts] / kParts;
  }
  return bins;
}

}  // namespace

HistogramObserver::HistogramObserver(const ObserverOptions& options, int bins) : Observer(options) {
  OCTAVO_REQUIRE(bins >= 1 && bins <= kMaxBins, "bins must be 1 to ", kMaxBins, ", got ", bins);
  histogram_.resize(bins);
}

void HistogramObserver::Observe(const Tensor& x) {
  const Tensor values = x.As(DType::kFloat32);
  const Extremes batch = ExtremesAlong(values, std::nullopt)[0];
  OCTAVO_REQUIRE(!batch.has_nan, "the observed tensor holds NaN");
  infinities_ += batch.not_finite;
  if (batch.not_finite == values.size()) return;

  const Range grown = Union(range_.value_or(batch.range), batch.range);
  if (range_ && grown != *range_) histogram_ = Rebin(histogram_, *range_, grown);
  range_ = grown;
  AddToBins(values.values<float>(), grown, histogram_);
}

std::vector<QuantParams> HistogramObserver::CalculateQParams() const {
  return {range_ ? QParamsFor(ClipByL2(histogram_, *range_)) : QuantParams{}};
}

TensorMap HistogramObserver::State() const {
  TensorMap state = NewState(kHistogramKind);
  state["min_val"] = ScalarOf(range_.value_or(Range{}).min);
  state["max_val"] = ScalarOf(range_.value_or(Range{}).max);
  state["histogram"] = Tensor({std::ssize(histogram_)}, histogram_);
  state["infinities"] = ScalarOf(infinities_);
  return state;
}

void HistogramObserver::LoadState(const TensorMap& state) {
  const StateReader reader(state, kHistogramKind);
  const Range range{reader.Scalar<float>("min_val"), reader.Scalar<float>("max_val")};
  CheckSavedRange(range);
  const auto counts = reader.Get("histogram", DType::kFloat64, 1).values<double>();
  OCTAVO_REQUIRE(counts.size() == histogram_.size(), "the state has ", counts.size(), " bins, not ",
                 histogram_.size());
  const auto check_count = [](double count) {
    OCTAVO_REQUIRE(count >= 0 && count <= kMaxCount, "the state holds the count ", count);
  };
  std::ranges::for_each(counts, check_count);
  const auto infinities = reader.Scalar<int64_t>("infinities");
  check_count(static_cast<double>(infinities));

  const bool has_data = std::ranges::max(counts) > 0;
  range_ = has_data ? std::optional(range) : std::nullopt;
  histogram_.assign(counts.begin(), counts.end());
  infinities_ = infinities;
}

}  // namespace octavo::affine
