#include "quantizer/steps/gptq.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "calibration/running.h"
#include "core/shape.h"
#include "graph/infer.h"
#include "kernels/codes/convert.h"
#include "quantizer/steps/gptq_rounding.h"
#include "quantizer/steps/token_rows.h"

namespace octavo {
namespace {

/// Layers are fitted in sweeps whose patches take about this much.
constexpr int64_t kSweepBytes = int64_t{256} << 20;
constexpr int64_t kRowsForEachInput = 16;
constexpr int64_t kFewestRows = 512;
constexpr int64_t kMostRows = 6144;

/// Collects the patches of one layer.
class PatchGatherer {
 public:
  PatchGatherer(const LayerPlan& layer, LinearForm form, Value input, const Encoding& encoding,
                size_t samples)
      : layer_(&layer),
        form_(std::move(form)),
        filters_(FiltersOf(*layer.node, form_)),
        input_(std::move(input)),
        flip_(static_cast<uint8_t>(-LowestCode(encoding.dtype))),
        zero_point_(encoding.params().zero_point + flip_),
        by_sample_(samples) {
    const int64_t inputs = Product(filters_.shape(), 1, filters_.rank());
    const int64_t rows =
        std::clamp(kRowsForEachInput * std::min(inputs, kRoundingBlock), kFewestRows, kMostRows);
    rows_a_sample_ = CeilDiv(rows, static_cast<int64_t>(samples));
    row_bytes_ = inputs * form_.view.groups;
  }

  const std::string& name() const { return layer_->node->name(); }
  /// In the INT8 graph.
  const Value& input() const { return input_; }

  int64_t num_weights() const { return filters_.size(); }
  /// What the patches take if each sample has this many.
  int64_t BytesFor(int64_t windows) const {
    return std::min(windows, rows_a_sample_) * std::ssize(by_sample_) * row_bytes_;
  }

  /// May be called for different samples at once.
  void Gather(const LiveValue& live, size_t sample) {
    by_sample_[sample] = form_.window ? Windows(live, sample) : Rows(live, sample);
    for (uint8_t& code : by_sample_[sample]) code ^= flip_;
  }

  /// Each token is brought to the same size, as a later norm would do with its error.
  void GatherTokens(const LiveValue& live, const PaddingFilter& padding,
                    std::span<const Sample> samples, size_t sample) {
    const std::vector<float> rows =
        PickTokenRows(live, padding, samples, sample, row_bytes_, rows_a_sample_);
    for (size_t at = 0; at < rows.size(); at += row_bytes_) {
      const std::span row = std::span(rows).subspan(at, row_bytes_);
      const Range extremes = FindExtremes(row.data(), row_bytes_);
      const float scale = WeightScale(std::max(-extremes.min, extremes.max));
      by_sample_[sample].resize(at + row_bytes_);
      QuantizeValues(row.data(), &by_sample_[sample][at], row_bytes_, DType::kUInt8,
                     {scale, zero_point_});
    }
  }

  std::optional<QuantizedWeights> Fit() {
    Patches patches{.groups = form_.view.groups, .zero_point = zero_point_};
    for (const std::vector<uint8_t>& codes : std::exchange(by_sample_, {})) {
      patches.codes.insert(patches.codes.end(), codes.begin(), codes.end());
    }
    if (patches.codes.empty()) return std::nullopt;
    patches.rows = std::ssize(patches.codes) / row_bytes_;
    return RoundWithGptq(filters_, layer_->rule.pairing, patches);
  }

 private:
  std::vector<uint8_t> Rows(const LiveValue& live, size_t sample) const {
    const Tensor plain = PlainCopy(live);
    std::vector<uint8_t> rows;
    for (const int64_t row : SpreadPositions(plain.size() / row_bytes_, rows_a_sample_, sample)) {
      const uint8_t* from = static_cast<const uint8_t*>(plain.data()) + row * row_bytes_;
      rows.insert(rows.end(), from, from + row_bytes_);
    }
    return rows;
  }

  std::vector<uint8_t> Windows(const LiveValue& live, size_t sample) const {
    const Window window = form_.window(live.shape);
    const int64_t channels = live.shape[1];
    const int64_t taps = NumElements(window.kernel);
    const bool is_plain = live.layout == Layout::kPlain;
    const int64_t channel_stride = is_plain ? NumElements(window.input) : 1;
    const std::vector<int64_t> positions =
        SpreadPositions(NumElements(window.output), rows_a_sample_, sample);
    std::vector<uint8_t> rows(positions.size() * row_bytes_, zero_point_ ^ flip_);
    uint8_t* row = rows.data();
    for (const int64_t position : positions) {
      for (int64_t tap = 0; tap < taps; ++tap) {
        const int64_t pixel = PixelUnder(window, position, tap);
        if (pixel < 0) continue;
        const uint8_t* from =
            static_cast<const uint8_t*>(live.data) + pixel * (is_plain ? 1 : channels);
        for (int64_t c = 0; c < channels; ++c) row[c * taps + tap] = from[c * channel_stride];
      }
      row += row_bytes_;
    }
    return rows;
  }

  /// The row-major index of the input pixel that a tap reads, or -1 if it reads none.
  int64_t PixelUnder(const Window& window, int64_t position, int64_t tap) const {
    int64_t pixel = 0;
    int64_t stride = 1;
    for (int axis = window.rank(); axis-- > 0;) {
      const int64_t place = position % window.output[axis];
      const int64_t offset =
          tap % window.kernel[axis] * window.dilation[axis] - window.pad_begin[axis];
      if (form_.transposed && (place - offset) % window.stride[axis] != 0) return -1;
      const int64_t index = form_.transposed ? (place - offset) / window.stride[axis]
                                             : place * window.stride[axis] + offset;
      if (index < 0 || index >= window.input[axis]) return -1;
      pixel += index * stride;
      stride *= window.input[axis];
      position /= window.output[axis];
      tap /= window.kernel[axis];
    }
    return pixel;
  }

  const LayerPlan* layer_;
  LinearForm form_;
  Tensor filters_;
  Value input_;
  /// Makes an int8 code unsigned.
  uint8_t flip_;
  int32_t zero_point_;

  int64_t row_bytes_ = 0;
  int64_t rows_a_sample_ = 0;
  std::vector<std::vector<uint8_t>> by_sample_;
};

void Sweep(const PaddingFilter& padding, std::vector<PatchGatherer> layers,
           std::span<const Sample> samples, std::map<std::string, QuantizedWeights>& fitted) {
  std::multimap<Value, PatchGatherer*> readers;
  for (PatchGatherer& layer : layers) readers.emplace(layer.input(), &layer);
  {
    const Executor executor(padding.graph(), SampleOptions(/*observable=*/true));
    ForEachAlone(samples.size(), [&](size_t sample) {
      executor.Run(samples[sample].inputs, [&](const LiveValue& live) {
        for (auto [reader, end] = readers.equal_range(live.value); reader != end; ++reader) {
          if (live.dtype == DType::kFloat32) {
            reader->second->GatherTokens(live, padding, samples, sample);
          } else {
            reader->second->Gather(live, sample);
          }
        }
      });
    });
  }
  // The largest first, so that no thread is left with one at the end.
  std::ranges::stable_sort(layers, std::greater(), &PatchGatherer::num_weights);
  std::vector<std::optional<QuantizedWeights>> results(layers.size());
  ForEachAlone(layers.size(), [&](size_t i) { results[i] = layers[i].Fit(); });
  for (size_t i = 0; i < layers.size(); ++i) {
    if (results[i]) fitted.emplace(layers[i].name(), std::move(*results[i]));
  }
}

}  // namespace

std::map<std::string, QuantizedWeights> GptqWeights(const Int8Model& model,
                                                    std::span<const Sample> samples) {
  const std::map<std::string, NodePtr> quantized = QuantizedNodes(model);
  const GraphFacts facts =
      Infer(*model.plan.graph, WithShapes(InputShapes(model.graph, samples[0])));
  PaddingFilter padding(model.graph);
  if (std::ranges::any_of(model.plan.layers, RoundsTokens))
    padding.Learn(samples = SamplesForTokens(model, samples));
  std::map<std::string, QuantizedWeights> fitted;
  std::vector<PatchGatherer> layers;
  int64_t bytes = 0;
  for (const LayerPlan& layer : model.plan.layers) {
    const auto node = quantized.find(layer.node->name());
    const std::optional<LinearForm> form = Int8FormOf(layer);
    if (!form || node == quantized.end()) continue;
    const std::optional<Encoding> encoding =
        RoundsTokens(layer) ? Encoding{DType::kInt8, {-1, 1}}
                            : model.EncodingOf(layer.node->inputs()[form->data]);
    if (!encoding || ConstantOf(layer.node->inputs()[form->weight])->size() == 0) continue;
    layers.emplace_back(layer, *form, node->second->inputs()[form->data], *encoding,
                        samples.size());
    const Shape output = facts[{layer.node}].shape.value_or(Shape());
    const int64_t windows = IsKnown(output) ? NumElements(output) / form->outputs : kMostRows;
    bytes += layers.back().BytesFor(windows);
    if (bytes < kSweepBytes) continue;
    Sweep(padding, std::exchange(layers, {}), samples, fitted);
    bytes = 0;
  }
  if (!layers.empty()) Sweep(padding, std::move(layers), samples, fitted);
  return fitted;
}

}  // namespace octavo
