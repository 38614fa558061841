#include <algorithm>

#include "core/check.h"
#include "data/tensor_adapter.h"
#include "octavo/data_set.h"

namespace octavo {
namespace {

bool IsChannelCount(int64_t dim) { return dim == 1 || dim == 3; }

/// `sample` is (C, H, W) or (H, W, C). Its open dimensions stay as they were.
void TakeSampleShape(Shape sample, Preprocess& preprocess) {
  OCTAVO_REQUIRE(sample.size() == 3, "an image has 3 dimensions, not the shape ", sample);
  preprocess.channels_last = !IsChannelCount(sample[0]) && IsChannelCount(sample[2]);
  if (preprocess.channels_last) std::rotate(sample.begin(), sample.end() - 1, sample.end());
  for (size_t axis = 0; axis < sample.size(); ++axis) {
    if (sample[axis] != kUnknownDim) preprocess.shape[axis] = sample[axis];
  }
}

}  // namespace

ValueSummary FindInput(const std::vector<ValueSummary>& inputs, const std::string& name) {
  OCTAVO_REQUIRE(!inputs.empty(), "the model has no inputs");
  std::vector<std::string> names;
  for (const ValueSummary& input : inputs) {
    if (input.name == name || (name.empty() && inputs.size() == 1)) return input;
    if (names.size() < 10) names.push_back(Quote(input.name));
  }
  Fail(name.empty() ? "say which input is meant" : "there is no input " + Quote(name),
       "; the model takes ", Join(names));
}

std::optional<int64_t> FixedBatchSize(const Model& model) {
  const std::vector<ValueSummary> inputs = model.inputs();
  if (inputs.empty() || !inputs[0].shape || inputs[0].shape->empty()) return std::nullopt;
  const int64_t declared = inputs[0].shape->front();
  if (declared <= 0) return std::nullopt;
  // A reshape to (1, -1) would take a larger batch too, and mix its samples.
  if (declared == 1) return declared;
  // Checkpoints often declare the size that they happened to be trained at.
  ShapeMap single;
  for (const ValueSummary& input : inputs) {
    if (!input.shape || input.shape->empty() || input.shape->front() != declared) continue;
    (single[input.name] = *input.shape).front() = 1;
  }
  try {
    model.Nodes(single);
  } catch (const Error&) {
    return declared;
  }
  return std::nullopt;
}

std::optional<Preprocess> SavedPreprocess(const Model& model) {
  const auto saved = model.metadata().find(kPreprocessKey);
  if (saved == model.metadata().end()) return std::nullopt;
  return PreprocessFromJson(saved->second);
}

Preprocess ChoosePreprocess(const Model& model, const DataOptions& options) {
  const PreprocessOverrides& given = options.preprocess;
  const std::optional<Preprocess> saved = SavedPreprocess(model, options);
  Preprocess preprocess = saved.value_or(Preprocess{});
  const std::vector<ValueSummary> inputs = model.inputs();
  if (!saved && !inputs.empty() && inputs[0].shape && inputs[0].shape->size() == 4) {
    TakeSampleShape({inputs[0].shape->begin() + 1, inputs[0].shape->end()}, preprocess);
  }
  if (given.shape) TakeSampleShape(*given.shape, preprocess);
  if (given.resize_mode && *given.resize_mode != preprocess.resize_mode) {
    preprocess.resize_mode = *given.resize_mode;
    preprocess.resize = preprocess.fill = 0;
  }
  preprocess.resize = given.resize.value_or(preprocess.resize);
  preprocess.mean = given.mean.value_or(preprocess.mean);
  preprocess.std = given.std.value_or(preprocess.std);
  preprocess.bgr = given.bgr.value_or(preprocess.bgr);
  preprocess.interpolation = given.interpolation.value_or(preprocess.interpolation);
  preprocess.fill = given.fill.value_or(preprocess.fill);
  preprocess.exif = given.exif.value_or(preprocess.exif);
  return preprocess;
}

}  // namespace octavo
