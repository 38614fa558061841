#pragma once

#include <string>
#include <vector>

#include "octavo/image_set.h"
#include "octavo/model.h"

namespace octavo::cli {

/// A message of the library, with the command's flags in place of the names of its options.
std::string WithFlagNames(std::string message);

void WarnOfScale(const Preprocess& preprocess);
/// Says so if one of the files is ONNX that other runtimes get right only with VNNI.
void WarnOfVnni(const Model& model, const std::vector<std::string>& files);

}  // namespace octavo::cli
