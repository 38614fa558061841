#include <memory>
#include <utility>

#include "core/check.h"
#include "core/dtype.h"
#include "core/shape.h"
#include "kernels/convolution/fast_convolution.h"
#include "kernels/onednn/onednn_convolution.h"
#include "operator/quantization/linear/layer.h"
#include "operator/quantization/linear/layer_scales.h"
#include "operator/quantization/output_stage.h"

namespace octavo {
namespace {

/// The layer's own channel behind one of the convolution's.
int64_t LayerChannel(const Layer& layer, int64_t channel) {
  const int64_t width = layer.convolution.output_channels / layer.convolution.groups / layer.phases;
  return channel / (width * layer.phases) * width + channel % width;
}

int64_t RowSize(const QuantizedConvolution& convolution) {
  return convolution.input_channels / convolution.groups * NumElements(convolution.window.kernel);
}

void FoldScales(const Layer& layer, const LayerScales& scales, std::span<const int32_t> weight_sums,
                double step, double offset, float* multipliers, float* biases) {
  for (int64_t c = 0; c < layer.convolution.output_channels; ++c) {
    const auto [multiplier, bias] =
        scales.Fold(LayerChannel(layer, c), weight_sums[c], step, offset);
    multipliers[c] = multiplier;
    biases[c] = bias;
  }
}

/// All but the numbers that follow from ranges, for an output in real units.
OutputFormula RealFormula(Epilogue epilogue) {
  const Bounds bounds = TakeTrailingBounds(epilogue);
  const bool only_adds = epilogue.empty() || epilogue == Epilogue{{StepKind::kAdd}};
  return {.steps = std::move(epilogue),
          .addend_scale = 1,
          .folded = only_adds,
          .low = bounds.low,
          .high = bounds.high};
}

/// The sum of each filter. It is cached, since each new input size needs it again.
std::shared_ptr<const Tensor> FilterSums(const QuantizedConvolution& convolution,
                                         WeightCache& cache) {
  return cache.Get(convolution.weights, Cat("filter sums ", convolution.output_channels), [&] {
    Tensor sums(DType::kInt32, {convolution.output_channels});
    SumWeights(convolution.weights.values<int8_t>().data(), RowSize(convolution),
               sums.values<int32_t>());
    return sums;
  });
}

OutputFormula CalibratedFormula(const PrepareContext& context, const Layer& layer,
                                const LayerScales& scales, const OutputForm& form) {
  const QuantizedConvolution& convolution = layer.convolution;
  const QuantParams output = form.params();
  OutputFormula formula = RealFormula(layer.epilogue);
  const double step = formula.folded ? output.scale : 1;
  double offset = formula.folded ? output.zero_point : 0;
  if (!formula.folded) {
    formula.output_multiplier = 1 / output.scale;
    formula.output_offset = static_cast<float>(output.zero_point);
  }
  if (Is8Bit(form.dtype)) {
    formula.low = static_cast<float>(QuantizeValue(formula.low, output, form.dtype));
    formula.high = static_cast<float>(QuantizeValue(formula.high, output, form.dtype));
  }
  if (context.Has("addend")) {
    const QuantParams addend = InputEncoding(context, "addend", "min_addend").fixed()->params();
    formula.addend_scale = static_cast<float>(addend.scale / step);
    if (formula.folded) {
      offset -= addend.zero_point * double{formula.addend_scale};
    } else {
      formula.addend_zero_point = addend.zero_point;
    }
  }
  if (context.Has("slope")) {
    const auto slopes = context.constant("slope")->values<float>();
    formula.slopes.assign(slopes.begin(), slopes.end());
  }
  const std::vector<int32_t> zeros(convolution.filter_sums ? 0 : convolution.output_channels);
  const std::span weight_sums =
      convolution.filter_sums ? convolution.filter_sums->values<int32_t>() : std::span(zeros);
  formula.multiplier.resize(weight_sums.size());
  formula.bias.resize(weight_sums.size());
  FoldScales(layer, scales, weight_sums, step, offset, formula.multiplier.data(),
             formula.bias.data());
  return formula;
}

class CalibratedKernel final : public Kernel {
 public:
  CalibratedKernel(const Layer& layer, WeightCache& cache)
      : description_(layer.convolution),
        convolution_(OneDnnConvolution::Create(description_, {.pair_distance = layer.pair_distance},
                                               cache)) {}

  std::string name() const override { return convolution_->name(); }
  size_t scratch_bytes() const override { return convolution_->scratch_bytes(); }
  std::unique_ptr<KernelState> NewState() const override { return convolution_->NewState(); }

  void Run(const KernelArgs& args) const override {
    const OutputFormula& formula = description_.formula;
    const int addend = description_.addend_slot;
    convolution_->Run({.source = args.inputs[0],
                       .source_zero_point = description_.source_zero_point,
                       .multiplier = formula.multiplier.data(),
                       .bias = formula.bias.data(),
                       .slopes = formula.slopes.empty() ? nullptr : formula.slopes.data(),
                       .addend = addend >= 0 ? args.inputs[addend] : nullptr,
                       .addend_params = {1, formula.addend_zero_point},
                       .output = args.outputs[0]},
                      args.scratch, *args.state);
  }

 private:
  QuantizedConvolution description_;
  std::unique_ptr<const OneDnnConvolution> convolution_;
};

/// Works out its formula in each call, and writes float32 or int32.
class RunTimeKernel final : public Kernel {
 public:
  RunTimeKernel(const PrepareContext& context, Layer layer)
      : layer_(std::move(layer)),
        scales_(context),
        slope_slot_(context.node().FindSlot("slope")),
        channels_(layer_.convolution.output_channels),
        formula_bytes_(RoundUp(channels_ * 3 * 4, 64)) {
    const QuantizedConvolution& convolution = layer_.convolution;
    const bool run_time_weights = context.constant(kWeightSlot) == nullptr;
    convolution_ = OneDnnConvolution::Create(convolution,
                                             {.run_time_weights = run_time_weights,
                                              .run_time_zero_point = true,
                                              .pair_distance = layer_.pair_distance},
                                             context.weights());
    if (!run_time_weights) {
      weight_sums_.resize(channels_);
      SumWeights(convolution.weights.values<int8_t>().data(), RowSize(convolution), weight_sums_);
    }
    if (context.Has("addend")) addend_.emplace(context, "addend", "min_addend");
  }

  std::string name() const override { return convolution_->name(); }
  size_t scratch_bytes() const override { return formula_bytes_ + convolution_->scratch_bytes(); }
  std::unique_ptr<KernelState> NewState() const override { return convolution_->NewState(); }

  void Run(const KernelArgs& args) const override {
    auto* multipliers = reinterpret_cast<float*>(args.scratch);
    float* biases = multipliers + channels_;
    std::span<const int32_t> weight_sums = weight_sums_;
    if (weight_sums.empty()) {
      const std::span sums(reinterpret_cast<int32_t*>(biases + channels_), channels_);
      SumWeights(args.in<int8_t>(kWeightSlot), RowSize(layer_.convolution), sums);
      weight_sums = sums;
    }
    const LayerScales scales = scales_.At(args);
    double step = 1;
    if (layer_.convolution.output_type == DType::kInt32) {
      const Range range = scales.Int32Range();
      WriteRange(args, range);
      step = ToQuantParams(range, DType::kInt32).scale;
    }
    FoldScales(layer_, scales, weight_sums, step, 0, multipliers, biases);
    convolution_->Run({.source = args.inputs[0],
                       .source_zero_point = static_cast<uint8_t>(scales.source.zero_point),
                       .weights = args.in<int8_t>(kWeightSlot),
                       .multiplier = multipliers,
                       .bias = biases,
                       .slopes = slope_slot_ >= 0 ? args.in<float>(slope_slot_) : nullptr,
                       .addend = addend_ ? args.inputs[layer_.convolution.addend_slot] : nullptr,
                       .addend_params = addend_ ? addend_->At(args).params() : QuantParams{},
                       .output = args.outputs[0]},
                      args.scratch + formula_bytes_, *args.state);
  }

 private:
  Layer layer_;
  ScaleReader scales_;
  std::optional<InputEncoding> addend_;
  int slope_slot_;
  int64_t channels_;
  size_t formula_bytes_;
  /// Empty if the weights come with each call.
  std::vector<int32_t> weight_sums_;
  std::unique_ptr<const OneDnnConvolution> convolution_;
};

bool HasConstantOperands(const PrepareContext& context) {
  return context.constant(kWeightSlot) != nullptr &&
         (!context.Has("slope") || context.constant("slope") != nullptr) &&
         (!context.Has("addend") || InputEncoding(context, "addend", "min_addend").fixed());
}

std::vector<KernelCandidate> CalibratedCandidates(const PrepareContext& context,
                                                  const Layer& layer) {
  std::vector<KernelCandidate> candidates;
  // Octavo's own kernels pair only neighbouring weights.
  if (layer.convolution.output_type != DType::kInt32 && layer.pair_distance == 1) {
    candidates = FastConvolutionCandidates(layer.convolution, context.weights());
  }
  const bool may_overwrite = Is8Bit(layer.convolution.output_type);
  candidates.push_back({.uses_onednn = true,
                        .in_place_input = may_overwrite ? layer.convolution.addend_slot : -1,
                        .build = [layer, &cache = context.weights()](const Placement&) {
                          return std::make_unique<CalibratedKernel>(layer, cache);
                        }});
  return candidates;
}

}  // namespace

std::vector<KernelCandidate> LayerCandidates(const PrepareContext& context, Layer layer,
                                             const OutputForm& form) {
  QuantizedConvolution& convolution = layer.convolution;
  OCTAVO_REQUIRE(context.constant(kWeightSlot) != nullptr ? SumsFit32Bits(convolution.weights)
                                                          : RowSize(convolution) <= kLongestSafeRow,
                 "a sum of ", RowSize(convolution), " products could overflow 32 bits");
  OCTAVO_REQUIRE(NumElements(context.shape(0)) > 0, "data of shape ", context.shape(0),
                 " is empty");
  convolution.source_type = context.dtype(0);
  convolution.addend_slot = context.node().FindSlot("addend");
  if (convolution.addend_slot >= 0) convolution.addend_type = context.dtype("addend");
  convolution.output_type = form.dtype;

  const std::optional<LayerScales> scales = ScaleReader(context).fixed();
  const bool calibrated = scales && HasConstantOperands(context);
  std::vector<KernelCandidate> candidates;
  if (calibrated) {
    convolution.source_zero_point = static_cast<uint8_t>(scales->source.zero_point);
    if (scales->source.zero_point != 0)
      convolution.filter_sums = FilterSums(convolution, context.weights());
    convolution.formula = CalibratedFormula(context, layer, *scales, form);
    candidates = CalibratedCandidates(context, layer);
  } else {
    if (Is8Bit(form.dtype)) convolution.output_type = DType::kFloat32;
    convolution.formula = RealFormula(layer.epilogue);
    candidates.push_back({.uses_onednn = true, .build = [&context, layer](const Placement&) {
                            return std::make_unique<RunTimeKernel>(context, layer);
                          }});
  }
  for (KernelCandidate& candidate : candidates) {
    candidate.input_layouts.assign(context.num_inputs(), Layout::kPlain);
    candidate.input_layouts[0] = layer.layout;
    if (convolution.addend_slot >= 0)
      candidate.input_layouts[convolution.addend_slot] = layer.layout;
    candidate.output_layouts = {layer.layout};
    candidate.writes_strided &= layer.layout == Layout::kChannelsLast;
  }
  if (convolution.output_type == form.dtype) return candidates;
  const int64_t pixels = convolution.batch * NumElements(convolution.window.output);
  return EncodedFromFloat(std::move(candidates), pixels * convolution.output_channels, form);
}

}  // namespace octavo
