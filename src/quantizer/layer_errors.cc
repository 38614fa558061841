#include "quantizer/layer_errors.h"

#include <algorithm>
#include <string_view>

#include "calibration/running.h"
#include "core/shape.h"
#include "graph/round_weights.h"
#include "kernels/codes/convert.h"
#include "quantizer/layer_stepper.h"
#include "quantizer/steps/token_rows.h"

namespace octavo {
namespace {

constexpr size_t kMostErrorSamples = 8;
/// All of the INT8 model's values are held, and a few of the float model's.
constexpr size_t kHeldBytesAnElement = 48;

Tensor Dequantized(const Tensor& codes, QuantParams params) {
  Tensor values = Tensor::Uninitialized(DType::kFloat32, codes.shape());
  DequantizeValues(codes.data(), values.values<float>().data(), codes.size(), codes.dtype(),
                   params);
  return values;
}

/// What an 8-bit value of the model would make of these numbers.
Tensor Rounded(const Tensor& values, const Int8Model& model, const Value& value) {
  const float* data = values.values<float>().data();
  std::optional<Encoding> encoding = model.EncodingOf(value);
  if (!encoding) encoding = {model.choices.dtype, FindExtremes(data, values.size())};
  Tensor codes = Tensor::Uninitialized(encoding->dtype, values.shape());
  QuantizeValues(data, codes.data(), values.size(), encoding->dtype, encoding->params());
  return Dequantized(codes, encoding->params());
}

Tensor RoundedByToken(const Tensor& values, int64_t width) {
  Tensor rounded = values.Clone();
  std::vector<uint8_t> codes(width);
  for (int64_t at = 0; at < rounded.size(); at += width) {
    float* row = &rounded.values<float>()[at];
    const QuantParams params = ToQuantParams(FindExtremes(row, width), DType::kUInt8);
    QuantizeValues(row, codes.data(), width, DType::kUInt8, params);
    DequantizeValues(codes.data(), row, width, DType::kUInt8, params);
  }
  return rounded;
}

/// The error of one value over the samples' real tokens.
class ErrorMeter {
 public:
  ErrorMeter(const PaddingFilter& padding, Value value, std::span<const Sample> samples)
      : padding_(padding),
        value_(std::move(value)),
        samples_(samples),
        channel_axis_(LinearFormOf(*value_.node).value_or(LinearForm()).out_axis) {}

  void Add(size_t sample, Tensor actual, Tensor expected) {
    if (actual.shape() != expected.shape()) return;
    actual = padding_.RealPart(actual, value_, samples_[sample]);
    expected = padding_.RealPart(expected, value_, samples_[sample]);
    if (expected.size() == 0) return;
    const int rank = expected.rank();
    const int axis = channel_axis_ < 0 ? channel_axis_ + rank : channel_axis_;
    const int64_t channels = axis < rank ? expected.shape()[axis] : 1;
    const int64_t plane = Product(expected.shape(), std::min(axis + 1, rank), rank);
    const float* a = actual.values<float>().data();
    const float* e = expected.values<float>().data();
    sums_.resize(channels);
    for (int64_t begin = 0; begin < expected.size(); begin += plane) {
      double sum = 0;
      for (int64_t i = begin; i < begin + plane; ++i) {
        if (e[i] <= kSentinel) continue;
        const double error = double{a[i]} - e[i];
        sum += error;
        noise_ += error * error;
        signal_ += double{e[i]} * e[i];
      }
      sums_[begin / plane % channels] += sum;
    }
    entries_a_channel_ += expected.size() / channels;
  }

  std::optional<double> Decibels(bool without_means = false) const {
    if (entries_a_channel_ == 0) return std::nullopt;
    double noise = noise_;
    for (size_t c = 0; without_means && c < sums_.size(); ++c) {
      noise -= sums_[c] * sums_[c] / static_cast<double>(entries_a_channel_);
    }
    return ToDecibels(signal_, std::max(noise, 0.0));
  }

 private:
  const PaddingFilter& padding_;
  Value value_;
  std::span<const Sample> samples_;
  /// A layer's, whose bias could remove a channel's mean error. It may be negative.
  int channel_axis_;
  double signal_ = 0;
  double noise_ = 0;
  std::vector<double> sums_;
  int64_t entries_a_channel_ = 0;
};

/// By node id of the planned graph, then by sample: what the INT8 model makes of its first output.
Outputs Int8Values(const Int8Model& model, std::span<const Sample> samples) {
  std::map<std::string_view, size_t> ids;
  for (size_t id = 0; id < model.plan.layers.size(); ++id) {
    const Node& node = *model.plan.layers[id].node;
    if (node.op() != nullptr) ids.emplace(node.output_name(0), id);
  }
  Outputs values(model.plan.layers.size(), std::vector<Tensor>(samples.size()));
  const Executor executor(model.graph, SampleOptions(/*observable=*/true));
  ForEachAlone(samples.size(), [&](size_t sample) {
    executor.Run(samples[sample].inputs, [&](const LiveValue& live) {
      const auto id = ids.find(NameOf(live.value));
      if (id != ids.end()) values[id->second][sample] = PlainCopy(live);
    });
  });
  return values;
}

std::optional<double> OutputError(const Int8Model& model, const NodePtr& node,
                                  const std::vector<Tensor>& actual, const Outputs& expected,
                                  ErrorMeter meter) {
  const std::optional<Encoding> encoding = model.EncodingOf({node});
  for (size_t i = 0; i < actual.size(); ++i) {
    if (expected[i].empty()) continue;
    if (actual[i].dtype() == DType::kFloat32) {
      meter.Add(i, actual[i], expected[i][0]);
    } else if (encoding) {
      meter.Add(i, Dequantized(actual[i], encoding->params()), expected[i][0]);
    }
  }
  return meter.Decibels();
}

bool HasFloatReader(const QuantizePlan& plan, const Value& value) {
  return plan.graph->IsOutput(value) ||
         std::ranges::any_of(plan.graph->UsesOf(value),
                             [&](const Use& use) { return !plan.LayerOf(*use.node).quantized(); });
}

InputEdits RoundedInputs(const Int8Model& model, const LayerPlan& layer) {
  const Node& node = *layer.node;
  InputEdits edits{.values = [&](int slot, const Tensor& values) {
    if (const std::optional<LinearForm> form = Int8FormOf(layer);
        form && RoundsTokens(layer) && slot == form->data) {
      return RoundedByToken(values, FiltersOf(node, *form).shape()[1]);
    }
    return layer.rule.roles[slot] == InputRole::kActivation
               ? Rounded(values, model, node.inputs()[slot])
               : values;
  }};
  if (const std::optional<LinearForm> form = Int8FormOf(layer)) {
    const auto fitted = model.choices.weights.find(node.name());
    edits.constants[form->weight] = form->view.FromFilters(
        DequantizeWeights(fitted != model.choices.weights.end()
                              ? fitted->second
                              : QuantizeWeights(FiltersOf(node, *form), layer.rule.pairing)));
    return edits;
  }
  for (int slot = 0; slot < std::ssize(layer.rule.roles); ++slot) {
    if (layer.rule.roles[slot] != InputRole::kWeight) continue;
    const Tensor& weights = *ConstantOf(node.inputs()[slot]);
    QuantizedWeights rows = RoundWeights(layer.rule, weights);
    const int64_t count = std::ssize(rows.limits);
    rows.codes = rows.codes.Reshaped({count, weights.size() / count});
    edits.constants[slot] = DequantizeWeights(rows).Reshaped(weights.shape());
  }
  return edits;
}

/// A value's rounding counts against the layers that compute from its codes, because that is where
/// it shows and where float would remove it. It counts against its writer if a float node reads it.
std::optional<double> OwnError(const Int8Model& model, const LayerPlan& layer,
                               const LayerStepper& stepper, const Outputs& expected,
                               ErrorMeter meter) {
  const Value output{layer.node};
  const bool computes = layer.rule.output_range == OutputRange::kCalibrated;
  const bool rounds_output = !layer.writes_float && HasFloatReader(model.plan, output);
  if (!computes && !rounds_output) return std::nullopt;
  const Outputs actual = computes ? stepper.Run(layer.node, RoundedInputs(model, layer)) : expected;
  for (size_t i = 0; i < actual.size(); ++i) {
    if (actual[i].empty()) continue;
    meter.Add(i, rounds_output ? Rounded(actual[i][0], model, output) : actual[i][0],
              expected[i][0]);
  }
  return meter.Decibels(/*without_means=*/model.choices.biases.contains(layer.node->name()));
}

}  // namespace

std::vector<LayerError> MeasureLayerErrors(const Int8Model& model,
                                           std::span<const Sample> samples) {
  const Graph& graph = *model.plan.graph;
  PaddingFilter padding(graph);
  padding.Learn(samples);
  samples = SamplesThatFit(graph, samples, kMostErrorSamples, kHeldBytesAnElement);
  Outputs actual = Int8Values(model, samples);
  std::vector<LayerError> errors(model.plan.layers.size());
  LayerStepper stepper(graph, samples);
  for (size_t id = 0; id < errors.size(); ++id) {
    const LayerPlan& layer = model.plan.layers[id];
    if (!stepper.Computes(*layer.node)) continue;
    Outputs expected = stepper.Run(layer.node);
    const auto reached = std::ranges::find_if_not(expected, &std::vector<Tensor>::empty);
    if (reached->front().dtype() == DType::kFloat32) {
      const ErrorMeter meter(padding, {layer.node}, samples);
      errors[id].output_sqnr_db = OutputError(model, layer.node, actual[id], expected, meter);
      if (layer.quantized())
        errors[id].own_sqnr_db = OwnError(model, layer, stepper, expected, meter);
    }
    actual[id].clear();
    stepper.Advance(layer.node, std::move(expected));
  }
  return errors;
}

}  // namespace octavo
