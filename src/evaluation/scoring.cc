#include "evaluation/scoring.h"

#include <algorithm>
#include <cmath>

#include "calibration/running.h"
#include "core/check.h"
#include "core/range.h"
#include "core/shape.h"
#include "evaluation/before_selection.h"
#include "graph/properties.h"

namespace octavo {
namespace {

constexpr double kMostDecibels = 200;
/// A vector with no softmax after it may be logits all the same. A shorter one is more likely a few
/// measurements, whose common shift is a true error.
constexpr int64_t kFewestBareLogits = 10;

/// (N, C), or the same with further axes of length 1.
bool IsVectors(const Shape& shape) {
  return Rank(shape) >= 2 && shape[1] >= 2 && Product(shape, 2, Rank(shape)) == 1;
}

/// A tensor as (outer, length, inner), with vectors along the middle axis.
struct Vectors {
  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;
};

Vectors VectorsAlong(const Shape& shape, int axis) {
  const int rank = Rank(shape);
  if (rank == 0) return {};
  if (axis == Head::kAllButFirst) return {shape[0], Product(shape, 1, rank), 1};
  axis = NormalizeAxis(axis, rank);
  return {Product(shape, 0, axis), shape[axis], Product(shape, axis + 1, rank)};
}

struct Comparison {
  double signal = 0;
  double noise = 0;
  double cosine = 1;
  bool same_top = true;
};

Comparison Compare(const float* actual, const float* expected, int64_t length, int64_t stride,
                   bool ignore_shift) {
  const auto is_masked = [&](int64_t i) {
    return expected[i] <= kSentinel && actual[i] <= kSentinel;
  };
  double actual_mean = 0;
  double expected_mean = 0;
  double count = 0;
  for (int64_t i = 0; ignore_shift && i < length * stride; i += stride) {
    if (is_masked(i)) continue;
    actual_mean += actual[i];
    expected_mean += expected[i];
    ++count;
  }
  actual_mean /= std::max(count, 1.0);
  expected_mean /= std::max(count, 1.0);
  Comparison result;
  double product = 0;
  double actual_power = 0;
  double expected_power = 0;
  int64_t actual_top = 0;
  int64_t expected_top = 0;
  for (int64_t i = 0; i < length * stride; i += stride) {
    if (is_masked(i)) continue;
    const double a = actual[i];
    const double e = expected[i];
    const double error = (a - actual_mean) - (e - expected_mean);
    result.signal += (e - expected_mean) * (e - expected_mean);
    result.noise += error * error;
    product += a * e;
    actual_power += a * a;
    expected_power += e * e;
    if (a > actual[actual_top]) actual_top = i;
    if (e > expected[expected_top]) expected_top = i;
  }
  result.same_top = actual_top == expected_top;
  const double lengths = std::sqrt(actual_power * expected_power);
  if (actual_power != 0 || expected_power != 0) {
    result.cosine = lengths > 0 && std::isfinite(lengths) ? product / lengths : 0;
  }
  return result;
}

double Share(int64_t part, int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace

Outputs RunSamples(std::span<const Sample> samples, const RunFunction& run) {
  Outputs outputs(samples.size());
  ForEachAlone(samples.size(), [&](size_t i) {
    outputs[i] = WithContext(samples[i].Place(), [&] { return run(samples[i].inputs); });
    for (Tensor& output : outputs[i]) output = output.As(DType::kFloat32);
    samples[i].Release();
  });
  return outputs;
}

double ToDecibels(double signal, double noise) {
  if (noise == 0) return kMostDecibels;
  const double decibels = 10 * std::log10(signal / noise);
  return std::isnan(decibels) ? -kMostDecibels
                              : std::clamp(decibels, -kMostDecibels, kMostDecibels);
}

FidelityMeter::FidelityMeter(const Graph& reference, const std::vector<ScoredOutput>& outputs)
    : padding_(reference) {
  for (const ScoredOutput& output : outputs) {
    const auto named = std::ranges::find(reference.outputs(), output.value, &GraphOutput::value);
    totals_.push_back({named == reference.outputs().end() ? NameOf(output.value) : named->name,
                       output.value, output.class_axis, output.is_concat_part});
  }
}

void FidelityMeter::Add(const Sample& sample, std::span<const Tensor> actual,
                        std::span<const Tensor> expected) {
  OCTAVO_REQUIRE(actual.size() == totals_.size(), "the model has ", actual.size(),
                 " outputs, but the reference has ", totals_.size());
  ++samples_;
  if (padding_.IsAllPadding(sample)) return;
  for (size_t i = 0; i < totals_.size(); ++i) {
    Totals& totals = totals_[i];
    const Graph& graph = padding_.graph();
    if (actual[i].size() != expected[i].size() &&
        ShapeDependsOnData(graph, totals.value, InputShapes(graph, sample))) {
      totals.AddUnequal(actual[i].values<float>(), expected[i].values<float>());
      continue;
    }
    OCTAVO_REQUIRE(actual[i].size() == expected[i].size(), "the output ", Quote(totals.name),
                   " has the shape ", actual[i].shape(), ", but the reference's has ",
                   expected[i].shape());
    totals.Add(padding_.RealPart(actual[i].Reshaped(expected[i].shape()), totals.value, sample),
               padding_.RealPart(expected[i], totals.value, sample), padding_.AxesOf(totals.value));
  }
}

void FidelityMeter::Totals::AddUnequal(std::span<const float> actual,
                                       std::span<const float> expected) {
  for (size_t i = 0; i < std::max(actual.size(), expected.size()); ++i) {
    const double wanted = i < expected.size() ? expected[i] : 0;
    const double error = (i < actual.size() ? actual[i] : 0) - wanted;
    signal += wanted * wanted;
    noise += error * error;
  }
}

void FidelityMeter::Totals::AddCosine(double cosine) {
  ++vectors;
  cosines += cosine;
  worst_cosine = std::min(worst_cosine, cosine);
}

void FidelityMeter::Totals::Add(const Tensor& actual, const Tensor& expected,
                                std::span<const int> token_axes) {
  if (expected.size() == 0) return;
  const bool is_bare_vector = !class_axis && IsVectors(expected.shape());
  Vectors along{.length = expected.size()};
  if (class_axis || is_bare_vector) along = VectorsAlong(expected.shape(), class_axis.value_or(1));
  const bool decides = along.length > 1 && (class_axis || (is_bare_vector && !is_concat_part));
  const bool ignore_shift = decides && (class_axis || along.length >= kFewestBareLogits);

  for (int64_t i = 0; i < along.outer * along.inner; ++i) {
    const int64_t start = i / along.inner * along.length * along.inner + i % along.inner;
    const Comparison one =
        Compare(actual.values<float>().data() + start, expected.values<float>().data() + start,
                along.length, along.inner, ignore_shift);
    signal += one.signal;
    noise += one.noise;
    if (decides) {
      ++decisions;
      agreements += one.same_top;
    }
    if (is_bare_vector) AddCosine(one.cosine);
  }
  if (is_bare_vector && token_axes.empty()) {
    neighbours.Add(actual.values<float>(), expected.values<float>());
  } else if (!is_bare_vector && !class_axis && token_axes.size() == 1 && expected.rank() == 3 &&
             expected.size() / expected.shape()[token_axes[0]] >= kNarrowestEmbedding) {
    const Tensor got = MeanOverTokens(actual, token_axes[0]);
    const Tensor wanted = MeanOverTokens(expected, token_axes[0]);
    AddCosine(Compare(got.values<float>().data(), wanted.values<float>().data(), got.size(), 1,
                      /*ignore_shift=*/false)
                  .cosine);
    neighbours.Add(got.values<float>(), wanted.values<float>());
  }
}

Fidelity FidelityMeter::Result() const {
  Fidelity fidelity{.samples = samples_, .sqnr_db = kMostDecibels};
  for (const Totals& totals : totals_) {
    OutputScore score{totals.name, ToDecibels(totals.signal, totals.noise)};
    if (totals.decisions > 0) {
      score.agreement = Share(totals.agreements, totals.decisions);
      fidelity.agreement = std::min(fidelity.agreement.value_or(1), *score.agreement);
    }
    if (totals.vectors > 0) {
      score.mean_cosine = totals.cosines / static_cast<double>(totals.vectors);
      score.worst_cosine = totals.worst_cosine;
      score.neighbour_agreement = totals.neighbours.Agreement();
    }
    fidelity.sqnr_db = std::min(fidelity.sqnr_db, score.sqnr_db);
    fidelity.outputs.push_back(std::move(score));
  }
  return fidelity;
}

void AccuracyMeter::Add(const Tensor& scores, int64_t label) {
  if (label < 0 || !why_not_.empty()) return;
  if (!IsVectors(scores.shape()) || scores.size() == 0) {
    why_not_ = Cat("the model's first output has the shape ", scores.shape(),
                   ", which is not one score for each class");
    return;
  }
  const std::span<const float> row = scores.values<float>().first(scores.shape()[1]);
  if (label >= std::ssize(row)) {
    why_not_ =
        Cat("the data has the label ", label, ", but the model only ", row.size(), " classes");
    return;
  }
  int64_t ahead = 0;
  for (int64_t i = 0; i < std::ssize(row); ++i) {
    ahead += i < label ? !(row[i] < row[label]) : !(row[i] <= row[label]);
  }
  ++labelled_;
  top1_ += ahead < 1;
  top5_ += ahead < 5;
}

std::optional<Accuracy> AccuracyMeter::Result() const {
  if (labelled_ == 0 || !why_not_.empty()) return std::nullopt;
  return Accuracy{Share(top1_, labelled_), Share(top5_, labelled_)};
}

std::string FormatPercent(double share, int decimals) {
  return FormatFixed(100 * share, decimals) + "%";
}

}  // namespace octavo
