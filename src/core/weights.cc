#include "core/weights.h"

#include <algorithm>
#include <cmath>

#include "core/check.h"
#include "core/parallel.h"
#include "core/shape.h"

namespace octavo {
namespace {

/// The weights of one output channel.
struct Row {
  int64_t size;
  int64_t channels;
  int64_t taps;

  Row(const Tensor& weights, WeightPairing pairing)
      : size(Product(weights.shape(), 1, weights.rank())), channels(pairing.channels) {
    OCTAVO_REQUIRE(weights.rank() >= 1 && channels > 0 && size % channels == 0, "weights of shape ",
                   weights.shape(), " do not have ", channels, " input channels");
    taps = size / channels;
  }

  template <class Visit>
  void ForEachPair(const Visit& visit) const {
    for (int64_t channel = 0; channel + 1 < channels; channel += 2) {
      for (int64_t i = channel * taps; i < (channel + 1) * taps; ++i) visit(i, i + taps);
    }
  }
};

template <class T>
T PairLoad(T a, T b) {
  return std::max(std::max(a, T{0}) + std::max(b, T{0}), -(std::min(a, T{0}) + std::min(b, T{0})));
}

/// How many equal steps, at least, lead from 0 to `peak` and touch every weight. 0 if there are no
/// such steps within 8 bits.
int CountSteps(std::span<const float> weights, float peak) {
  // Far more than folding a scale into the weights can move them, and far less than a step.
  constexpr float kSlack = 1e-3F;
  for (int steps = 1; steps <= 255; ++steps) {
    const auto lies_on_step = [&](float weight) {
      const float code = weight / peak * static_cast<float>(steps);
      return std::abs(code - std::nearbyint(code)) < kSlack;
    };
    if (std::ranges::all_of(weights, lies_on_step)) return steps;
  }
  return 0;
}

}  // namespace

std::vector<float> WeightLimits(const Tensor& weights, WeightPairing pairing) {
  const Row row(weights, pairing);
  std::vector<float> limits(weights.shape()[0]);
  for (size_t output = 0; output < limits.size(); ++output) {
    const auto values = weights.values<float>().subspan(output * row.size, row.size);
    float largest = 0;
    float load = 0;
    for (const float value : values) {
      OCTAVO_REQUIRE(std::isfinite(value), "a weight of output channel ", output, " is ", value);
      largest = std::max(largest, std::abs(value));
    }
    row.ForEachPair(
        [&](int64_t a, int64_t b) { load = std::max(load, PairLoad(values[a], values[b])); });
    limits[output] = std::max(largest, load * (127.0F / kPairLimit));
  }
  return limits;
}

QuantizedWeights QuantizeWeights(const Tensor& weights, WeightPairing pairing) {
  const Row row(weights, pairing);
  QuantizedWeights result{Tensor::Uninitialized(DType::kInt8, weights.shape()),
                          WeightLimits(weights, pairing)};
  ParallelFor(weights.shape()[0], 64, [&](int64_t begin, int64_t end, int /*thread*/) {
    for (int64_t output = begin; output < end; ++output) {
      const auto values = weights.values<float>().subspan(output * row.size, row.size);
      const auto codes = result.codes.values<int8_t>().subspan(output * row.size, row.size);
      const float scale = WeightScale(result.limits[output]);
      for (int64_t i = 0; i < row.size; ++i) {
        codes[i] = static_cast<int8_t>(std::clamp(std::rint(values[i] / scale), -127.0F, 127.0F));
      }
      const auto rounded_up_by = [&](int64_t i) {
        return static_cast<float>(std::abs(codes[i])) - std::abs(values[i] / scale);
      };
      row.ForEachPair([&](int64_t a, int64_t b) {
        if (PairLoad<int>(codes[a], codes[b]) <= kPairLimit) return;
        int8_t& code = codes[rounded_up_by(a) >= rounded_up_by(b) ? a : b];
        code = static_cast<int8_t>(code > 0 ? code - 1 : code + 1);
      });
    }
  });
  return result;
}

std::optional<QuantizedWeights> RecoverCodes(const Tensor& weights) {
  if (weights.size() == 0) return std::nullopt;
  QuantizedWeights recovered{Tensor(DType::kInt8, weights.shape())};
  const int64_t length = weights.size() / weights.shape()[0];
  for (int64_t start = 0; start < weights.size(); start += length) {
    const std::span<const float> row = weights.values<float>().subspan(start, length);
    const auto [low, high] = std::ranges::minmax(row);
    const float peak = std::max(-low, high);
    int steps = peak == 0 ? 1 : CountSteps(row, peak);
    if (steps == 0) return std::nullopt;
    if (steps > (high == peak ? 127 : 128)) steps = 127;
    const float scale = peak / static_cast<float>(steps);
    recovered.limits.push_back(scale * 127);
    for (int64_t i = 0; i < length && peak > 0; ++i) {
      recovered.codes.values<int8_t>()[start + i] =
          static_cast<int8_t>(std::nearbyint(row[i] / scale));
    }
  }
  return recovered;
}

Tensor DequantizeWeights(const QuantizedWeights& weights) {
  Tensor result = weights.codes.As(DType::kFloat32);
  const int64_t row = Product(result.shape(), 1, result.rank());
  for (int64_t output = 0; output < result.shape()[0]; ++output) {
    const float scale = WeightScale(weights.limits.at(output));
    for (float& value : result.values<float>().subspan(output * row, row)) value *= scale;
  }
  return result;
}

bool ObeysPairRule(const Tensor& codes, WeightPairing pairing) {
  const Row row(codes, pairing);
  bool obeys = true;
  for (int64_t output = 0; output < codes.shape()[0] && obeys; ++output) {
    const int8_t* values = codes.values<int8_t>().data() + output * row.size;
    row.ForEachPair(
        [&](int64_t a, int64_t b) { obeys &= PairLoad<int>(values[a], values[b]) <= kPairLimit; });
  }
  return obeys;
}

}  // namespace octavo
