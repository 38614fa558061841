#include "quantizer/steps/channel_balance.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/shape.h"

namespace octavo {
namespace {

/// Enough to tell how coarse a layer's weights become.
constexpr int64_t kJudgedOutputs = 128;
/// A third of a decibel.
constexpr double kLeastGain = 1.08;

double MedianOf(std::vector<double> values) {
  std::ranges::nth_element(values, values.begin() + std::ssize(values) / 2);
  return values[values.size() / 2];
}

/// Tokens, each with how much its errors count. A norm comes later, so a loud token's count less.
class WeightedTokens {
 public:
  WeightedTokens(std::span<const float> rows, int64_t width) : rows_(rows), width_(width) {
    for (size_t at = 0; at < rows.size(); at += width) {
      const std::span row = rows.subspan(at, width);
      weights_.push_back(std::inner_product(row.begin(), row.end(), row.begin(), 0.0));
    }
    const double typical = MedianOf(weights_) + 1e-30;
    for (double& weight : weights_) weight = typical / (weight + typical);
    const double total = std::reduce(weights_.begin(), weights_.end());
    for (double& weight : weights_) weight /= total;
  }

  template <class Visit>
  void ForEach(const Visit& visit) const {
    for (size_t i = 0; i < weights_.size(); ++i) visit(rows_.data() + i * width_, weights_[i]);
  }

  /// By channel: the mean of term(x, channel).
  template <class Term>
  std::vector<double> Means(const Term& term) const {
    std::vector<double> means(width_);
    ForEach([&](const float* row, double weight) {
      for (int64_t c = 0; c < width_; ++c) means[c] += weight * term(double{row[c]}, c);
    });
    return means;
  }

 private:
  std::span<const float> rows_;
  int64_t width_;
  std::vector<double> weights_;
};

/// The weights of all layers that read the value.
struct Readers {
  /// By input: the sum of squares, over all outputs.
  std::vector<double> column_powers;
  /// Some of the outputs, and how many each stands for.
  Tensor few;
  double stride = 1;

  explicit Readers(std::span<const Tensor> weights) : column_powers(weights[0].shape()[1]) {
    const int64_t width = std::ssize(column_powers);
    int64_t outputs = 0;
    for (const Tensor& matrix : weights) outputs += matrix.shape()[0];
    const int64_t every = CeilDiv(outputs, kJudgedOutputs);
    std::vector<float> picked;
    for (const Tensor& matrix : weights) {
      for (int64_t output = 0; output < matrix.shape()[0]; ++output) {
        const std::span row = matrix.values<float>().subspan(output * width, width);
        for (int64_t c = 0; c < width; ++c) column_powers[c] += double{row[c]} * row[c];
        if (output % every == 0) picked.insert(picked.end(), row.begin(), row.end());
      }
    }
    few = Tensor({std::ssize(picked) / width, width}, picked);
    stride = static_cast<double>(outputs) / static_cast<double>(few.shape()[0]);
  }
};

/// Twelve times the power of the noise in the readers' outputs.
double ExpectedNoise(const ChannelBalance& balance, const WeightedTokens& tokens,
                     const Readers& readers, WeightPairing pairing) {
  const size_t width = balance.scales.size();
  double data_steps = 0;
  double data_power = 0;
  tokens.ForEach([&](const float* row, double weight) {
    float low = 0;
    float high = 0;
    float power = 0;
#pragma omp simd reduction(min : low) reduction(max : high) reduction(+ : power)
    for (size_t c = 0; c < width; ++c) {
      const float x = (row[c] - balance.shifts[c]) / balance.scales[c];
      low = std::min(low, x);
      high = std::max(high, x);
      power += x * x;
    }
    data_steps += weight * std::pow((high - low) / 255.0, 2);
    data_power += weight * power;
  });
  double weight_steps = 0;
  double weight_power = 0;
  for (const float limit : WeightLimits(ScaleColumns(readers.few, balance.scales), pairing)) {
    weight_steps += readers.stride * std::pow(limit / 127.0, 2);
  }
  for (size_t c = 0; c < width; ++c)
    weight_power += readers.column_powers[c] * balance.scales[c] * balance.scales[c];
  return data_steps * weight_power + weight_steps * data_power;
}

/// Each as a multiple of the median. A channel that was quiet in these rows may not be in others,
/// so none is taken to be much quieter than that.
std::vector<double> RelativeSizes(std::vector<double> moments, double order, double floor) {
  for (double& moment : moments) moment = std::pow(moment, 1 / order);
  const double typical = std::max(MedianOf(moments), 1e-3 * std::ranges::max(moments)) + 1e-30;
  for (double& size : moments) size = std::hypot(size / typical, floor);
  return moments;
}

}  // namespace

std::optional<ChannelBalance> BalanceChannels(std::span<const float> fitting_rows,
                                              std::span<const float> judging_rows,
                                              std::span<const Tensor> weights,
                                              WeightPairing pairing) {
  if (fitting_rows.empty() || judging_rows.empty()) return std::nullopt;
  const int64_t width = weights[0].shape()[1];
  const WeightedTokens fitting(fitting_rows, width);
  const WeightedTokens judging(judging_rows, width);
  const Readers readers(weights);
  const std::vector<double> columns = RelativeSizes(readers.column_powers, 2, 0.02);
  ChannelBalance candidate = {std::vector(width, 0.0F), std::vector(width, 1.0F)};
  double least = ExpectedNoise(candidate, judging, readers, pairing) / kLeastGain;
  std::optional<ChannelBalance> best;
  for (const bool shifts : {false, true}) {
    if (shifts)
      std::ranges::copy(fitting.Means([](double x, int64_t /*channel*/) { return x; }),
                        candidate.shifts.begin());
    for (const int order : {2, 4}) {
      const auto moment = [&](double x, int64_t channel) {
        const double square = (x - candidate.shifts[channel]) * (x - candidate.shifts[channel]);
        return order == 2 ? square : square * square;
      };
      const std::vector<double> sizes = RelativeSizes(fitting.Means(moment), order, 0.5);
      for (const auto [of_data, of_weights] :
           {std::pair(0.0, 0.0), {0.25, 0.25}, {0.5, 0.5}, {0.25, 0.75}, {0.75, 0.25}}) {
        for (int64_t c = 0; c < width; ++c) {
          candidate.scales[c] =
              static_cast<float>(std::pow(sizes[c], of_data) / std::pow(columns[c], of_weights));
        }
        const double noise = ExpectedNoise(candidate, judging, readers, pairing);
        if (!(noise < least)) continue;
        least = noise;
        best = candidate;
      }
    }
  }
  return best;
}

Tensor ScaleColumns(const Tensor& weights, std::span<const float> scales) {
  Tensor scaled = weights.Clone();
  const std::span entries = scaled.values<float>();
  for (size_t at = 0; at < entries.size(); at += scales.size()) {
    for (size_t c = 0; c < scales.size(); ++c) entries[at + c] *= scales[c];
  }
  return scaled;
}

}  // namespace octavo
