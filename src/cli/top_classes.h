#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/json.h"
#include "octavo/tensor.h"

namespace octavo::cli {

struct ClassScore {
  int64_t index = 0;
  /// Empty without a file of names.
  std::string name;
  /// As the model gave it.
  float score = 0;
  /// After a softmax, unless the scores already sum to 1.
  double probability = 0;
};

struct Prediction {
  std::string sample;
  /// Best first.
  std::vector<ClassScore> classes;
};

/// Whether this is one vector of at least two floats for each sample.
bool HoldsClassScores(const Tensor& output);
/// One for each row of `scores`, still without its sample's name.
std::vector<Prediction> TopClasses(const Tensor& scores, int count,
                                   const std::vector<std::string>& names);

void PrintPrediction(const Prediction& prediction);
Json ToJson(const Prediction& prediction);

}  // namespace octavo::cli
