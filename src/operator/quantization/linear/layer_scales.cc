#include "operator/quantization/linear/layer_scales.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/check.h"
#include "core/parallel.h"
#include "core/shape.h"
#include "kernels/codes/codes.h"

namespace octavo {

float LayerScales::WeightScale(int64_t channel) const {
  if (explicit_weight_scale) return *explicit_weight_scale;
  const auto end = [&](std::span<const float> ends) { return ends[ends.size() > 1 ? channel : 0]; };
  return ToQuantParams({end(min_weight), end(max_weight)}, DType::kInt8).scale;
}

float LayerScales::Bias(int64_t channel) const {
  if (!bias_codes.empty()) return static_cast<float>(bias_codes[channel]) * bias_scale;
  return bias.empty() ? 0 : bias[channel];
}

Range LayerScales::Int32Range() const {
  float step = 0;
  for (int64_t c = 0; c < std::ssize(max_weight); ++c) {
    step = std::max(step, source.scale * WeightScale(c));
  }
  // Half of the range is left for the sums.
  for (int64_t c = 0; c < std::ssize(bias) + std::ssize(bias_codes); ++c) {
    step = std::max(step, std::abs(Bias(c)) * 0x1p-30F);
  }
  return {-step * 0x1p31F, step * 0x1p31F};
}

std::array<float, 2> LayerScales::Fold(int64_t channel, int64_t weight_sum, double step,
                                       double offset) const {
  const auto multiplier = static_cast<float>(source.scale * WeightScale(channel) / step);
  const double real_bias = Bias(channel);
  const double zero_point_share = static_cast<double>(source.zero_point * weight_sum) * multiplier;
  return {multiplier, static_cast<float>(real_bias / step + offset - zero_point_share)};
}

ScaleReader::ScaleReader(const NodeFacts& facts)
    : data_(facts),
      min_weight_(facts.node().SlotIndex("min_weight")),
      bias_(facts.node().FindSlot("bias")),
      min_bias_(facts.node().FindSlot("min_bias")),
      range_size_(NumElements(facts.shape(min_weight_))) {
  if (const auto& params = facts.input(kWeightSlot).explicit_params) {
    OCTAVO_REQUIRE(params->zero_point == 0, "weights must have the zero point 0, not ",
                   params->zero_point);
    explicit_weight_scale_ = params->scale;
  }
  if (bias_ >= 0 && facts.input(bias_).shape) bias_size_ = NumElements(facts.shape(bias_));

  std::vector<const void*> constants(facts.num_inputs());
  for (const int slot :
       {min_weight_, min_weight_ + 1, bias_, min_bias_, min_bias_ < 0 ? -1 : min_bias_ + 1}) {
    if (slot < 0) continue;
    if (facts.constant(slot) == nullptr) return;
    constants[slot] = facts.constant(slot)->data();
  }
  if (data_.fixed()) fixed_ = At({.inputs = constants});
}

LayerScales ScaleReader::At(const KernelArgs& args) const {
  const QuantParams source = data_.At(args).params();
  LayerScales scales = {.source = {source.scale, Unsigned(source.zero_point, data_.dtype())},
                        .min_weight = {args.in<float>(min_weight_), range_size_},
                        .max_weight = {args.in<float>(min_weight_ + 1), range_size_},
                        .explicit_weight_scale = explicit_weight_scale_};
  if (min_bias_ >= 0) {
    scales.bias_codes = {args.in<int8_t>(bias_), bias_size_};
    scales.bias_scale =
        ToQuantParams({*args.in<float>(min_bias_), *args.in<float>(min_bias_ + 1)}, DType::kInt8)
            .scale;
  } else if (bias_ >= 0) {
    scales.bias = {args.in<float>(bias_), bias_size_};
  }
  return scales;
}

Bounds TakeTrailingBounds(Epilogue& epilogue) {
  const auto bounds_only = [](const EpilogueStep& step) {
    return step.kind == StepKind::kRelu || step.kind == StepKind::kClip;
  };
  const auto first = std::find_if_not(epilogue.rbegin(), epilogue.rend(), bounds_only).base();
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  Bounds bounds{-kInfinity, kInfinity};
  for (auto step = first; step != epilogue.end(); ++step) {
    bounds = {ApplyStep(*step, bounds.low), ApplyStep(*step, bounds.high)};
  }
  epilogue.erase(first, epilogue.end());
  return bounds;
}

void SumWeights(const int8_t* weights, int64_t row_size, std::span<int32_t> sums) {
  const auto sum_rows = [&](int64_t begin, int64_t end, int /*thread*/) {
    for (int64_t row = begin; row < end; ++row) {
      const int8_t* values = weights + row * row_size;
      int32_t sum = 0;
#pragma omp simd reduction(+ : sum)
      for (int64_t i = 0; i < row_size; ++i) sum += values[i];
      sums[row] = sum;
    }
  };
  ParallelFor(std::ssize(sums), 4 * kCodesPerThread / row_size, sum_rows);
}

bool SumsFit32Bits(const Tensor& weights) {
  const int64_t row_size = Product(weights.shape(), 1, weights.rank());
  if (row_size <= kLongestSafeRow) return true;
  for (int64_t row = 0; row < weights.shape()[0]; ++row) {
    int64_t positive = 0;
    int64_t negative = 0;
    for (const int8_t weight : weights.values<int8_t>().subspan(row * row_size, row_size)) {
      (weight > 0 ? positive : negative) += std::abs(weight);
    }
    if (255 * std::max(positive, negative) > std::numeric_limits<int32_t>::max()) return false;
  }
  return true;
}

}  // namespace octavo
