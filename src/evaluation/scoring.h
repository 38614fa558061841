#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "calibration/samples.h"
#include "evaluation/neighbours.h"
#include "evaluation/real_tokens.h"
#include "evaluation/scored_outputs.h"
#include "octavo/evaluate.h"

namespace octavo {

/// By sample, then by output.
using Outputs = std::vector<std::vector<Tensor>>;

using RunFunction = std::function<std::vector<Tensor>(const std::vector<Tensor>& inputs)>;

/// Runs the samples in parallel, each alone. The outputs are float32.
Outputs RunSamples(std::span<const Sample> samples, const RunFunction& run);

/// 10 log10(signal / noise), within +-200.
double ToDecibels(double signal, double noise);

/// Compares a model's scored outputs with a reference's, one sample after another.
class FidelityMeter {
 public:
  /// The names and kinds are the reference's. Samples come in the order of its inputs.
  FidelityMeter(const Graph& reference, const std::vector<ScoredOutput>& outputs);

  /// Shows it samples before they are added, from which it learns what is padding.
  void Preview(std::span<const Sample> samples) { padding_.Learn(samples); }
  void Add(const Sample& sample, std::span<const Tensor> actual, std::span<const Tensor> expected);
  Fidelity Result() const;

 private:
  struct Totals {
    std::string name;
    Value value;
    std::optional<int> class_axis;
    bool is_concat_part = false;
    double signal = 0;
    double noise = 0;
    int64_t decisions = 0;
    int64_t agreements = 0;
    int64_t vectors = 0;
    double cosines = 0;
    double worst_cosine = 1;
    NeighbourMeter neighbours;

    void Add(const Tensor& actual, const Tensor& expected, std::span<const int> token_axes);
    /// The shorter counts as going on with zeros.
    void AddUnequal(std::span<const float> actual, std::span<const float> expected);
    void AddCosine(double cosine);
  };

  PaddingFilter padding_;
  std::vector<Totals> totals_;
  int64_t samples_ = 0;
};

/// Top-1 and top-5 of a model's first scored output.
class AccuracyMeter {
 public:
  void Add(const Tensor& scores, int64_t label);
  /// nullopt unless there were labels, all of which named a class. Then why_not() says why.
  std::optional<Accuracy> Result() const;
  std::string why_not() const { return why_not_.empty() ? "the data has no labels" : why_not_; }

 private:
  int64_t labelled_ = 0;
  int64_t top1_ = 0;
  int64_t top5_ = 0;
  std::string why_not_;
};

/// Such as "97.5%".
std::string FormatPercent(double share, int decimals = 1);

}  // namespace octavo
