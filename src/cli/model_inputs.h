#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/arguments.h"

namespace octavo::cli {

/// The input with this name, where "" is the only one.
ValueSummary FindInput(const std::vector<ValueSummary>& inputs, const std::string& name);
/// The batch size that the model must be fed at, if there is one.
std::optional<int64_t> FixedBatchSize(const Model& model);

std::optional<Preprocess> SavedPreprocess(const Model& model);
/// Each setting comes from the flags, or else from what was saved with the first of `models` that
/// has any, the declared input shape, or the default.
Preprocess ChoosePreprocess(const ImageFlags& flags, const std::vector<Model>& models);

/// The model, remembering the preprocessing if the flags say anything of it.
Model WithImageFlags(const Model& model, const ImageFlags& flags);
/// One line, or nothing for nullopt.
void PrintPreprocess(const std::optional<Preprocess>& preprocess);

/// The input shapes that the flags and the models settle. Only with `guess` does an image of the
/// default size fill a gap.
ShapeMap ChooseInputShapes(const Arguments& arguments, const std::vector<Model>& models,
                           bool guess);

}  // namespace octavo::cli
