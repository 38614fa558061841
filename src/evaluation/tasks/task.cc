#include "evaluation/tasks/task.h"

#include <algorithm>

#include "core/dtype.h"
#include "evaluation/tasks/sequences.h"

namespace octavo {
namespace {

/// A few stray pixels of a class would otherwise count as much as the largest mask.
constexpr double kLeastClassShare = 1e-3;

/// A model with a fixed batch size was given copies of the sample.
std::vector<Tensor> OutputsOfOneImage(std::span<const Tensor> outputs, int64_t batch) {
  std::vector<Tensor> first(outputs.begin(), outputs.end());
  for (Tensor& output : first) {
    if (batch > 1 && output.rank() >= 2 && output.shape()[0] == batch) output = output.Slice(0, 1);
  }
  return first;
}

/// As a detector's list is for an image that shows nothing.
bool IsBlankOutput(const Tensor& output) {
  const std::span values = output.values<float>();
  return std::ranges::all_of(values, [&](float x) { return x == values[0]; });
}

}  // namespace

std::optional<InputImage> ImageOf(const Sample& sample) {
  constexpr int64_t kShortestSide = 16;
  for (const Tensor& input : sample.inputs) {
    if (input.rank() != 3 && input.rank() != 4) continue;
    const Shape shape(input.shape().end() - 3, input.shape().end());
    const bool channels_last = shape[0] > 3;
    const int64_t channels = shape[channels_last ? 2 : 0];
    const Size size = channels_last ? Size{shape[0], shape[1]} : Size{shape[1], shape[2]};
    // (1, steps, features) is no image.
    const bool is_grey = channels == 1 && input.rank() == 4;
    if ((channels != 3 && !is_grey) || std::min(size.height, size.width) < kShortestSide ||
        input.size() == 0)
      continue;
    const int64_t batch = input.rank() == 4 ? input.shape()[0] : 1;
    return InputImage{batch > 1 ? input.Slice(0, 1) : input, size, channels, channels_last, batch};
  }
  return std::nullopt;
}

void TaskDecoder::Learn(const Sample& sample, std::span<const Tensor> all) {
  if (is_settled_) return;
  const std::optional<InputImage> image = ImageOf(sample);
  const std::vector<Tensor> outputs = OutputsOfOneImage(all, image ? image->batch : 1);
  num_outputs_ = outputs.size();
  if (image) mask_ = FindMaskLayout(outputs[0], image->size, image->channels);
  if (image && !mask_) boxes_ = FindBoxLayout(outputs, image->size);
  const bool reads_signal = IsFloat(sample.inputs[0].dtype()) || image;
  if (reads_signal && !boxes_ && !mask_) blank_ = FindBlank(outputs[0]);
  is_settled_ = boxes_ || mask_ || blank_ || !image || std::ranges::none_of(outputs, IsBlankOutput);
}

TaskResult TaskDecoder::Decode(const Sample& sample, std::span<const Tensor> all) const {
  if (all.size() != num_outputs_ || !(boxes_ || mask_ || blank_)) return {};
  const std::optional<InputImage> image = ImageOf(sample);
  const std::vector<Tensor> outputs = OutputsOfOneImage(all, image ? image->batch : 1);
  if (blank_ && outputs[0].rank() > 0) return {.symbols = DecodeSymbols(outputs[0], *blank_)};
  if (mask_) return {.mask = DecodeMask(*mask_, outputs[0])};
  if (boxes_ && image) return {.boxes = DecodeBoxes(*boxes_, outputs, image->size)};
  return {};
}

void TaskMeter::Add(const TaskResult& actual, const TaskResult& expected) {
  if (actual.boxes && expected.boxes) {
    const BoxCounts own = CountMatches(*actual.boxes, *expected.boxes);
    const BoxCounts all = counts_.value_or(BoxCounts());
    counts_ = {all.kept + own.kept, all.lost + own.lost, all.invented + own.invented};
    precision_.Add(*actual.boxes, ConfidentOnes(*expected.boxes));
  }
  if (actual.mask && expected.mask && actual.mask->size == expected.mask->size) {
    for (size_t i = 0; i < actual.mask->classes.size(); ++i) {
      iou_.Add(actual.mask->classes[i], expected.mask->classes[i]);
    }
  }
  if (actual.symbols && expected.symbols) {
    edits_ = edits_.value_or(0) + EditDistance(*actual.symbols, *expected.symbols);
    symbols_ += std::ssize(*expected.symbols);
  }
}

void TaskMeter::AddTo(Fidelity& fidelity) const {
  fidelity.boxes = counts_;
  fidelity.map = precision_.Result();
  fidelity.mask_iou = iou_.Result(kLeastClassShare);
  if (edits_)
    fidelity.edit_distance =
        static_cast<double>(*edits_) / static_cast<double>(std::max<int64_t>(symbols_, 1));
}

}  // namespace octavo
