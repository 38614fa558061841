#include "quantizer/steps/bias_correction.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "calibration/running.h"
#include "core/shape.h"
#include "quantizer/layer_stepper.h"

namespace octavo {
namespace {

/// A mean over this many samples adds 2% to the error of one.
constexpr size_t kMostBiasSamples = 48;
/// The values that are alive at once take about this much for each element of the largest.
constexpr size_t kLiveBytesAnElement = 4;

/// Added to a channel's slope, so that one that seldom responds is not moved far on little
/// evidence.
constexpr double kCountedSlopeDamping = 0.02;
/// Larger, since a probe may move a steady channel by less than one step and so see no slope.
constexpr double kProbedSlopeDamping = 0.25;
/// The part of a layer's output range by which its bias is moved to measure a slope.
constexpr float kProbeShare = 1.0F / 128;

/// A layer's output over all samples, by channel.
struct ChannelResponse {
  std::vector<double> mean;
  /// The share of entries that are at neither end of their range, so that they follow the bias.
  std::vector<double> free_share;
};

/// Adds up one plane of codes, which `flip` makes unsigned.
void AddCodes(const uint8_t* codes, int64_t count, uint8_t flip, int64_t& sum, int64_t& free) {
  constexpr int64_t kChunk = 1 << 16;
  for (int64_t begin = 0; begin < count; begin += kChunk) {
    const int64_t end = std::min(count, begin + kChunk);
    uint32_t chunk_sum = 0;
    uint32_t chunk_free = 0;
#pragma omp simd reduction(+ : chunk_sum, chunk_free)
    for (int64_t i = begin; i < end; ++i) {
      const uint8_t code = codes[i] ^ flip;
      chunk_sum += code;
      chunk_free += static_cast<uint8_t>(code + 1) > 1;
    }
    sum += chunk_sum;
    free += chunk_free;
  }
}

/// Sums, not yet divided by the number of entries. `outputs` is (data) or (data, min, max).
ChannelResponse SumsOf(const std::vector<Tensor>& outputs, int axis) {
  const Tensor& data = outputs[0];
  const int64_t channels = data.shape()[axis];
  const int64_t plane = Product(data.shape(), axis + 1, data.rank());
  const QuantParams params =
      outputs.size() == 1
          ? QuantParams()
          : ToQuantParams({outputs[1].values<float>()[0], outputs[2].values<float>()[0]},
                          data.dtype());
  ChannelResponse sums{std::vector<double>(channels), std::vector<double>(channels)};
  const int64_t planes = Product(data.shape(), 0, axis + 1);
  for (int64_t i = 0; i < planes; ++i) {
    if (data.dtype() == DType::kFloat32) {
      for (const float value : data.values<float>().subspan(i * plane, plane)) {
        sums.mean[i % channels] += value;
      }
      sums.free_share[i % channels] += static_cast<double>(plane);
      continue;
    }

    const int flip = -LowestCode(data.dtype());
    int64_t sum = 0;
    int64_t free = 0;
    AddCodes(static_cast<const uint8_t*>(data.data()) + i * plane, plane, flip, sum, free);
    sums.mean[i % channels] +=
        static_cast<double>(sum - (params.zero_point + flip) * plane) * params.scale;
    sums.free_share[i % channels] += static_cast<double>(free);
  }
  return sums;
}

/// Of the samples that reach a layer.
Outputs Reached(Outputs outputs) {
  std::erase_if(outputs, [](const std::vector<Tensor>& sample) { return sample.empty(); });
  return outputs;
}

ChannelResponse ResponseOf(const Outputs& outputs, int axis) {
  std::vector<ChannelResponse> sums(outputs.size());
  ForEachAlone(outputs.size(), [&](size_t i) { sums[i] = SumsOf(outputs[i], axis); });
  const size_t channels = sums[0].mean.size();
  double entries = 0;
  for (const std::vector<Tensor>& sample : outputs) {
    entries += static_cast<double>(sample[0].size()) / static_cast<double>(channels);
  }
  ChannelResponse response{std::vector<double>(channels), std::vector<double>(channels)};
  for (const ChannelResponse& sample : sums) {
    for (size_t c = 0; c < channels; ++c) {
      response.mean[c] += sample.mean[c] / entries;
      response.free_share[c] += sample.free_share[c] / entries;
    }
  }
  return response;
}

/// Whether an entry follows the bias one for one unless its code is at an end of the range.
bool OnlySaturates(const Node& layer, const Tensor& output) {
  return std::ranges::all_of(EpilogueOf(layer).steps, [&](const EpilogueStep& step) {
    const bool cuts_at_zero =
        step.kind == StepKind::kRelu || (step.kind == StepKind::kClip && step.alpha == 0);
    return step.kind == StepKind::kAdd || step.kind == StepKind::kScale ||
           (cuts_at_zero && output.dtype() == DType::kUInt8);
  });
}

/// What a layer's output should be, in the units of the recipe's graph.
struct LayerGoal {
  std::string layer;
  ValueStatistics output;
  /// Of the INT8 node.
  LinearForm form;
};

/// How fast each channel's mean follows its bias.
std::vector<double> CountedSlopes(const ChannelResponse& response, const ValueStatistics& target) {
  std::vector<double> slopes = response.free_share;
  const std::vector<double> means = target.ChannelMeans();
  for (size_t c = 0; c < slopes.size(); ++c) {
    // A channel that stays under half a step looks dead, yet this share of it at least is active.
    const Range& extremes = target.channels[c].extremes;
    if (extremes.min >= 0 && extremes.max > 0)
      slopes[c] = std::max(slopes[c], means[c] / extremes.max);
  }
  return slopes;
}

/// By channel: how many of the output's units one of the bias comes to, apart from any curve.
std::vector<float> GainsOf(const Node& layer, int64_t channels) {
  const Epilogue steps = EpilogueOf(layer).steps;
  std::vector<float> gains = ProductOfScales(steps, channels);
  for (const EpilogueStep& step : steps) {
    if (step.kind != StepKind::kLinear || step.alpha == 0) continue;
    for (float& gain : gains) gain *= step.alpha;
  }
  return gains;
}

std::vector<double> ProbedSlopes(const LayerStepper& stepper, const NodePtr& node,
                                 std::span<const float> gains, const ChannelResponse& response,
                                 const LayerGoal& target) {
  const Range range = Union(target.output.Extremes(), Range());
  const float probe = (range.max - range.min) * kProbeShare;
  Tensor bias = ConstantOf(node->inputs()[target.form.bias])->Clone();
  for (size_t c = 0; c < gains.size(); ++c) bias.values<float>()[c] += probe / gains[c];
  std::vector<double> slopes =
      ResponseOf(Reached(stepper.Run(node, {.constants = {{target.form.bias, bias}}})),
                 target.output.axis)
          .mean;
  for (size_t c = 0; c < slopes.size(); ++c) slopes[c] = (slopes[c] - response.mean[c]) / probe;
  return slopes;
}

/// One Newton step. Returns nullopt unless the output has one channel for each entry of the bias.
std::optional<Tensor> CorrectedBias(const LayerStepper& stepper, const NodePtr& node,
                                    const LayerGoal& target) {
  Tensor bias = ConstantOf(node->inputs()[target.form.bias])->Clone();
  ChannelResponse response;
  bool only_saturates = false;
  {
    const Outputs outputs = Reached(stepper.Run(node));
    const Tensor& first = outputs[0][0];
    if (NormalizeAxis(target.form.out_axis, first.rank()) != target.output.axis)
      return std::nullopt;
    response = ResponseOf(outputs, target.output.axis);
    only_saturates = OnlySaturates(*node, first);
  }
  const std::vector<double> means = target.output.ChannelMeans();
  if (response.mean.size() != means.size()) return std::nullopt;

  const std::vector<float> gains = GainsOf(*node, bias.size());
  const std::vector<double> slopes = only_saturates
                                         ? CountedSlopes(response, target.output)
                                         : ProbedSlopes(stepper, node, gains, response, target);
  const double damping = only_saturates ? kCountedSlopeDamping : kProbedSlopeDamping;
  for (size_t c = 0; c < slopes.size(); ++c) {
    const double damped = (slopes[c] + std::copysign(damping, slopes[c])) / (1 + damping);
    const auto moved = static_cast<float>(bias.values<float>()[c] +
                                          (means[c] - response.mean[c]) / damped / gains[c]);
    if (std::isfinite(moved)) bias.values<float>()[c] = moved;
  }
  return bias;
}

std::optional<ValueStatistics> GoalOf(const Node& layer, const Recipe& recipe,
                                      const Statistics& targets) {
  const auto seen = targets.find(layer.output_name(0));
  if (seen == targets.end() || seen->second.Extremes() == Range()) return std::nullopt;
  const auto factors = recipe.factors.find(seen->first);
  return factors == recipe.factors.end() ? seen->second : factors->second.Divide(seen->second);
}

}  // namespace

BiasCorrector::BiasCorrector(const Graph& fused, std::span<const Sample> samples)
    : samples_(SamplesThatFit(fused, samples, kMostBiasSamples, kLiveBytesAnElement)),
      targets_(CollectStatistics(fused, samples_)) {}

Recipe BiasCorrector::Correct(const Quantizer& quantizer, Recipe recipe) const {
  // Any other layer starts from its float bias, and one that has none gets zeros.
  const std::map<std::string, Tensor> settled = recipe.biases;
  for (const LayerPlan& layer : quantizer.Plan(recipe).layers) {
    const std::optional<LinearForm> form = Int8FormOf(layer);
    if (!form || layer.rule.keeps_floats || form->bias >= 0 || form->with_bias.empty()) continue;
    recipe.biases.emplace(layer.node->name(), Tensor(DType::kFloat32, {form->outputs}));
  }
  const Int8Model model = quantizer.Build(recipe);
  const std::map<std::string, NodePtr> quantized = QuantizedNodes(model);
  std::map<NodePtr, LayerGoal> corrected;
  for (const LayerPlan& layer : model.plan.layers) {
    const auto node = quantized.find(layer.node->name());
    if (!Int8FormOf(layer) || layer.rule.keeps_floats || node == quantized.end() ||
        settled.contains(layer.node->name()))
      continue;
    const std::optional<LinearForm> form = LinearFormOf(*node->second);
    if (!form || form->bias < 0 || ConstantOf(node->second->inputs()[form->bias]) == nullptr)
      continue;
    if (std::optional<ValueStatistics> goal = GoalOf(*layer.node, recipe, targets_)) {
      corrected.emplace(node->second, LayerGoal{layer.node->name(), std::move(*goal), *form});
    }
  }

  recipe.biases = settled;
  LayerStepper stepper(model.graph, samples_);
  for (const NodePtr& node : model.graph.nodes()) {
    if (corrected.empty()) break;
    if (!stepper.Computes(*node)) continue;
    InputEdits edits;
    if (const auto target = corrected.find(node);
        target != corrected.end() && !stepper.Repeats(*node)) {
      if (const std::optional<Tensor> bias = CorrectedBias(stepper, node, target->second)) {
        recipe.biases[target->second.layer] = edits.constants[target->second.form.bias] = *bias;
      }
      corrected.erase(target);
    }
    stepper.Advance(node, stepper.Run(node, edits));
  }
  return recipe;
}

}  // namespace octavo
