#include "cli/layer_table.h"

#include <algorithm>
#include <cctype>
#include <map>

#include "cli/terminal.h"

namespace octavo::cli {
namespace {

// Less than this is the noise of timing.
constexpr double kSlowerRatio = 1.05;
constexpr double kSlowerSeconds = 2e-6;

/// Kernel names are words between punctuation, such as "onednn:ref_int8:any".
bool HasWord(std::string kernel, const std::string& word) {
  std::ranges::replace_if(
      kernel, [](unsigned char letter) { return std::isalnum(letter) == 0; }, ' ');
  return (" " + kernel + " ").find(" " + word + " ") != std::string::npos;
}

std::string Milliseconds(double seconds) { return Format("%.3f", seconds * 1e3); }
std::string Percent(double share) { return Format("%.1f%%", share * 100); }

}  // namespace

LayerTable::LayerTable(const Profile& profile, const Profile* baseline, Peak peak)
    : has_baseline_(baseline != nullptr) {
  double total = 0;
  for (const LayerProfile& layer : profile.layers) total += layer.seconds;
  for (const LayerProfile& layer : profile.layers) {
    Row& row = rows_.emplace_back(Row{layer, total > 0 ? layer.seconds / total : 0});
    if (layer.seconds <= 0) continue;
    if (layer.multiplies > 0) {
      const double rate = static_cast<double>(layer.multiplies) / layer.seconds;
      row.peak_share = rate / (layer.quantized ? peak.int8 : peak.float32);
    }
    const double moving = peak.bytes > 0 ? static_cast<double>(layer.bytes) / peak.bytes : 0;
    if (layer.multiplies == 0 && moving == 0) continue;
    row.bound_share = std::max(row.peak_share.value_or(0), moving / layer.seconds);
    // Winograd and the nearer caches beat the bound, which must not hide another layer's waste.
    bound_share_ += std::min(*row.bound_share, 1.0) * row.time_share;
  }
  if (baseline != nullptr) MatchBaseline(*baseline);
}

void LayerTable::MatchBaseline(const Profile& baseline) {
  // A conversion may claim the origin of its neighbour, so the layer that multiplies comes first.
  std::map<std::string, Row*> by_origin;
  for (Row& row : rows_) {
    for (const std::string& origin : row.layer.origins) {
      Row*& owner = by_origin[origin];
      if (owner == nullptr || row.layer.multiplies > owner->layer.multiplies) owner = &row;
    }
  }
  for (const LayerProfile& layer : baseline.layers) {
    const auto origin = std::ranges::find_if(
        layer.origins, [&](const std::string& name) { return by_origin.contains(name); });
    if (origin == layer.origins.end()) continue;
    Row& row = *by_origin.at(*origin);
    row.baseline_seconds = row.baseline_seconds.value_or(0) + layer.seconds;
  }
}

std::vector<std::string> LayerTable::Warnings() const {
  std::vector<std::string> warnings;
  for (const Row& row : rows_) {
    const LayerProfile& layer = row.layer;
    if (HasWord(layer.kernel, "ref")) {
      warnings.push_back(layer.name + " runs oneDNN's unoptimized reference kernel " +
                         layer.kernel);
    }
    if (HasWord(layer.kernel, "slow")) {
      warnings.push_back(layer.name + " takes the slow exact route, as its weights were not made " +
                         "for this CPU; quantize again with --target any");
    }
    const double baseline = row.baseline_seconds.value_or(0);
    if (layer.quantized && baseline > 0 &&
        layer.seconds > baseline * kSlowerRatio + kSlowerSeconds) {
      warnings.push_back(layer.name + " is slower than in float: " + Milliseconds(layer.seconds) +
                         " ms against " + Milliseconds(baseline));
    }
  }
  return warnings;
}

void LayerTable::Print() const {
  std::vector<std::vector<std::string>> table = {
      {"Layer", "Operator", "Kernel", "ms", "Of time", "Of peak", "Of bound"}};
  if (has_baseline_) table[0].insert(table[0].end(), {"Float ms", "Speed-up"});
  for (const Row& row : rows_) {
    const LayerProfile& layer = row.layer;
    table.push_back({layer.name, layer.op, layer.kernel, Milliseconds(layer.seconds),
                     Percent(row.time_share), row.peak_share ? Percent(*row.peak_share) : "",
                     row.bound_share ? Percent(*row.bound_share) : ""});
    if (!row.baseline_seconds || layer.seconds <= 0) continue;
    table.back().push_back(Milliseconds(*row.baseline_seconds));
    table.back().push_back(Format("%.2fx", *row.baseline_seconds / layer.seconds));
  }
  PrintTable(table, "lllrrrrrr");
  PrintLine("The whole model runs at " + Percent(bound_share_) + " of its bound");
  for (const std::string& warning : Warnings()) PrintLine("Warning: " + warning);
}

void LayerTable::AddTo(Json& json) const {
  std::vector<Json> layers;
  for (const Row& row : rows_) {
    const LayerProfile& layer = row.layer;
    layers.push_back({
        {"name", layer.name},
        {"op", layer.op},
        {"kernel", layer.kernel},
        {"origins", layer.origins},
        {"quantized", layer.quantized},
        {"multiplies", layer.multiplies},
        {"seconds", layer.seconds},
        {"time_share", row.time_share},
        {"peak_share", OrNull(row.peak_share)},
        {"bytes", layer.bytes},
        {"bound_share", OrNull(row.bound_share)},
        {"float_seconds", OrNull(row.baseline_seconds)},
    });
  }
  json["layers"] = layers;
  json["bound_share"] = bound_share_;
  json["warnings"] = Warnings();
}

}  // namespace octavo::cli
