#include "cli/model_inputs.h"

#include <algorithm>

#include "cli/terminal.h"

namespace octavo::cli {
namespace {

bool IsChannelCount(int64_t dim) { return dim == 1 || dim == 3; }

/// `sample` is (C, H, W) or (H, W, C). Its open dimensions stay as they were.
void TakeSampleShape(Shape sample, Preprocess& preprocess) {
  preprocess.channels_last = !IsChannelCount(sample[0]) && IsChannelCount(sample[2]);
  if (preprocess.channels_last) std::rotate(sample.begin(), sample.end() - 1, sample.end());
  for (size_t axis = 0; axis < sample.size(); ++axis) {
    if (sample[axis] != kUnknownDim) preprocess.shape[axis] = sample[axis];
  }
}

std::optional<Preprocess> FirstSaved(const std::vector<Model>& models) {
  for (const Model& model : models) {
    if (auto saved = SavedPreprocess(model)) return saved;
  }
  return std::nullopt;
}

Shape BatchShape(const Preprocess& preprocess) {
  Shape shape = preprocess.shape;
  if (preprocess.channels_last) std::rotate(shape.begin(), shape.begin() + 1, shape.end());
  shape.insert(shape.begin(), kUnknownDim);
  return shape;
}

}  // namespace

ValueSummary FindInput(const std::vector<ValueSummary>& inputs, const std::string& name) {
  std::vector<std::string> names;
  for (const ValueSummary& input : inputs) {
    if (input.name == name || (name.empty() && inputs.size() == 1)) return input;
    if (names.size() < 10) names.push_back("'" + input.name + "'");
  }
  if (inputs.empty()) throw Error("the model has no inputs");
  throw Error((name.empty() ? "say which input is meant" : "there is no input '" + name + "'") +
              "; the model takes " + Join(names));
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

Preprocess ChoosePreprocess(const ImageFlags& flags, const std::vector<Model>& models) {
  const std::optional<Preprocess> saved = FirstSaved(models);
  Preprocess preprocess = saved.value_or(Preprocess{});
  const std::vector<ValueSummary> inputs = models.front().inputs();
  if (!saved && !inputs.empty() && inputs[0].shape && inputs[0].shape->size() == 4) {
    TakeSampleShape({inputs[0].shape->begin() + 1, inputs[0].shape->end()}, preprocess);
  }
  if (flags.shape) TakeSampleShape(*flags.shape, preprocess);
  if (flags.resize_mode && *flags.resize_mode != preprocess.resize_mode) {
    preprocess.resize_mode = *flags.resize_mode;
    preprocess.resize = 0;
  }
  preprocess.resize = flags.resize.value_or(preprocess.resize);
  preprocess.mean = flags.mean.value_or(preprocess.mean);
  preprocess.std = flags.std.value_or(preprocess.std);
  preprocess.bgr = flags.bgr.value_or(preprocess.bgr);
  preprocess.exif = flags.exif.value_or(preprocess.exif);
  return preprocess;
}

Model WithImageFlags(const Model& model, const ImageFlags& flags) {
  if (flags == ImageFlags{}) return model;
  const std::string json = ToJson(ChoosePreprocess(flags, {model}));
  // Refuses now what could not be read back.
  PreprocessFromJson(json);
  return model.WithMetadata(kPreprocessKey, json);
}

void PrintPreprocess(const std::optional<Preprocess>& preprocess) {
  if (preprocess) PrintLine("Preprocessing: " + ToString(*preprocess));
}

ShapeMap ChooseInputShapes(const Arguments& arguments, const std::vector<Model>& models,
                           bool guess) {
  const std::vector<ValueSummary> inputs = models.front().inputs();
  ShapeMap shapes;
  for (const auto& [name, shape] : arguments.input_shapes) {
    shapes[FindInput(inputs, name).name] = shape;
  }
  if (inputs.empty()) return shapes;
  const int64_t batch_size =
      arguments.batch_size.value_or(FixedBatchSize(models.front()).value_or(1));
  const int64_t first_rows =
      inputs[0].shape && !inputs[0].shape->empty() ? inputs[0].shape->front() : kUnknownDim;
  for (const ValueSummary& input : inputs) {
    std::optional<Shape> shape = input.shape;
    const bool could_be_image = &input == inputs.data() && (!shape || shape->size() == 4);
    if (&input == inputs.data() && arguments.image.shape) {
      shape = *arguments.image.shape;
      shape->insert(shape->begin(), kUnknownDim);
    } else if (could_be_image && (guess || FirstSaved(models))) {
      shape = BatchShape(ChoosePreprocess({}, models));
    }
    if (!shape) continue;
    // An input that differs from the first along this axis has no batch there.
    const bool batched =
        !shape->empty() && (shape->front() == kUnknownDim || shape->front() == first_rows);
    if (batched) shape->front() = batch_size;
    if (std::ranges::count(*shape, kUnknownDim) == 0) shapes.emplace(input.name, *shape);
  }
  return shapes;
}

}  // namespace octavo::cli
