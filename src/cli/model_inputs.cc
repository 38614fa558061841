#include "cli/model_inputs.h"

#include <algorithm>

#include "cli/terminal.h"

namespace octavo::cli {
namespace {

Shape BatchShape(const Preprocess& preprocess) {
  Shape shape = preprocess.shape;
  if (preprocess.channels_last) std::rotate(shape.begin(), shape.begin() + 1, shape.end());
  shape.insert(shape.begin(), kUnknownDim);
  return shape;
}

}  // namespace

Model WithImageFlags(const Model& model, const PreprocessOverrides& flags) {
  if (flags == PreprocessOverrides{}) return model;
  const std::string json = ToJson(ChoosePreprocess(model, {.preprocess = flags}));
  // Refuses now what could not be read back.
  PreprocessFromJson(json);
  return model.WithMetadata(kPreprocessKey, json);
}

void PrintPreprocess(const std::optional<Preprocess>& preprocess) {
  if (preprocess) PrintLine("Preprocessing: " + ToString(*preprocess));
}

ShapeMap DeclaredShapes(const Arguments& arguments, const Model& model) {
  const std::vector<ValueSummary> inputs = model.inputs();
  ShapeMap shapes;
  for (const auto& [name, shape] : arguments.declared_shapes) {
    shapes[FindInput(inputs, name).name] = shape;
  }
  return shapes;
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
  const auto has_saved = [](const Model& model) { return SavedPreprocess(model).has_value(); };
  for (const ValueSummary& input : inputs) {
    std::optional<Shape> shape = input.shape;
    const bool could_be_image = &input == inputs.data() && (!shape || shape->size() == 4);
    if (&input == inputs.data() && arguments.image.shape) {
      shape = *arguments.image.shape;
      shape->insert(shape->begin(), kUnknownDim);
    } else if (could_be_image && (guess || std::ranges::any_of(models, has_saved))) {
      shape = BatchShape(ChoosePreprocess(models.front(), {.reference = models.back()}));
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
