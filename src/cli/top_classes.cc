#include "cli/top_classes.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cli/terminal.h"

namespace octavo::cli {
namespace {

std::vector<double> Probabilities(std::span<const float> scores) {
  std::vector<double> shares(scores.begin(), scores.end());
  const auto sum = [&] { return std::accumulate(shares.begin(), shares.end(), 0.0); };
  const auto [least, most] = std::ranges::minmax(shares);
  if (least >= 0 && std::abs(sum() - 1) < 0.01) return shares;
  for (double& share : shares) share = std::exp(share - most);
  const double total = sum();
  for (double& share : shares) share /= total;
  return shares;
}

}  // namespace

bool HoldsClassScores(const Tensor& output) {
  if (output.dtype() != DType::kFloat32 || output.rank() < 2 || output.size() == 0) return false;
  const Shape& shape = output.shape();
  return std::count(shape.begin() + 1, shape.end(), 1) == output.rank() - 2;
}

std::vector<Prediction> TopClasses(const Tensor& scores, int count,
                                   const std::vector<std::string>& names) {
  std::vector<Prediction> predictions(scores.shape()[0]);
  const size_t classes = scores.size() / predictions.size();
  if (!names.empty() && names.size() != classes) {
    throw Error("--labels has " + Plural(std::ssize(names), "name") + ", but the model scores " +
                std::to_string(classes) + " classes");
  }
  for (size_t sample = 0; sample < predictions.size(); ++sample) {
    const std::span<const float> row = scores.values<float>().subspan(sample * classes, classes);
    const std::vector<double> probabilities = Probabilities(row);
    std::vector<int64_t> order(classes);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {},
                             [&](int64_t i) { return std::isnan(row[i]) ? INFINITY : -row[i]; });
    order.resize(std::min<size_t>(classes, count));
    for (const int64_t i : order) {
      predictions[sample].classes.push_back(
          {i, names.empty() ? "" : names[i], row[i], probabilities[i]});
    }
  }
  return predictions;
}

void PrintPrediction(const Prediction& prediction) {
  PrintLine(prediction.sample);
  for (const ClassScore& entry : prediction.classes) {
    PrintLine(Format("  %5.1f%%", 100 * entry.probability) +
              Format("  %4.0f", static_cast<double>(entry.index)) +
              (entry.name.empty() ? "" : "  " + entry.name));
  }
}

Json ToJson(const Prediction& prediction) {
  std::vector<Json> classes;
  for (const ClassScore& entry : prediction.classes) {
    Json& json = classes.emplace_back(
        Json{{"index", entry.index}, {"score", entry.score}, {"probability", entry.probability}});
    if (!entry.name.empty()) json["name"] = entry.name;
  }
  return {{"sample", prediction.sample}, {"classes", classes}};
}

}  // namespace octavo::cli
