#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/arguments.h"

namespace octavo::cli {

/// The model, remembering the preprocessing if the flags say anything of it.
Model WithImageFlags(const Model& model, const PreprocessOverrides& flags);
/// One line, or nothing for nullopt.
void PrintPreprocess(const std::optional<Preprocess>& preprocess);

/// The input shapes that the flags and the models settle. Only with `guess` does an image of the
/// default size fill a gap.
ShapeMap ChooseInputShapes(const Arguments& arguments, const std::vector<Model>& models,
                           bool guess);
/// The shapes to declare in the output file, under the inputs' names.
ShapeMap DeclaredShapes(const Arguments& arguments, const Model& model);

}  // namespace octavo::cli
