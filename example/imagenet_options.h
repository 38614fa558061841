#pragma once

#include <optional>
#include <string>

#include "octavo/image_set.h"
#include "octavo/quantize.h"

namespace example {

struct Options {
  /// "resnet18", "resnet50" or a model's file.
  std::string model = "resnet18";
  /// A ResNet's safetensors or a checkpoint's .params.
  std::string weights;
  std::string labels;
  /// Where scikit-image keeps its photos, which serve if there is no data set.
  std::string photos;
  std::string dataset;
  std::string calib_dataset;
  std::string output = "int8";
  octavo::Preprocess preprocess;
  octavo::CalibMode calib_mode = octavo::CalibMode::kAuto;

  bool is_resnet() const { return model == "resnet18" || model == "resnet50"; }
};

/// nullopt after printing the usage. Throws for a bad value.
std::optional<Options> ParseOptions(int count, const char* const* words);

}  // namespace example
