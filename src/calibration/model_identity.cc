#include "calibration/model_identity.h"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "calibration/calibration_data.h"
#include "calibration/running.h"
#include "calibration/saved_statistics.h"
#include "core/check.h"
#include "core/hash.h"
#include "graph/attributes.h"
#include "graph/operator.h"

namespace octavo {
namespace {

uint64_t HashGraph(const Graph& graph, bool with_weights) {
  uint64_t hash = 0;
  for (const NodePtr& input : graph.inputs()) hash = HashText(input->name(), hash);
  for (const NodePtr& node : graph.nodes()) {
    if (const std::optional<Tensor>& constant = node->spec().constant) {
      hash = HashText(Cat(constant->dtype(), constant->shape()), hash);
      if (with_weights) hash = HashBytes(constant->data(), constant->size_bytes(), hash);
    }
    if (node->op() == nullptr) continue;
    hash = HashText(Cat(node->op()->name, ' ', node->output_name(0)), hash);
    for (const auto& [key, text] : node->attributes()) {
      if (!IsAnnotation(key)) hash = HashText(Cat(key, '=', text), hash);
    }
    for (const Value& input : node->inputs()) hash = HashText(Cat(graph.IdOf(input)), hash);
  }
  return hash;
}

/// As the first release took them: along axis 1 and over every element.
Statistics PlainStatistics(const Graph& graph, std::span<const Sample> samples) {
  const Executor executor(graph, SampleOptions(/*observable=*/true));
  Statistics statistics;
  std::mutex mutex;
  ForEachAlone(samples.size(), [&](size_t i) {
    executor.Run(samples[i].inputs, [&](const LiveValue& live) {
      if (live.dtype != DType::kFloat32) return;
      const std::optional<ValueStatistics> seen =
          ValueStatistics::Of(static_cast<const float*>(live.data), live.shape, live.layout);
      const std::scoped_lock lock(mutex);
      if (seen && seen->count > 0) statistics[NameOf(live.value)].Merge(*seen);
    });
  });
  return statistics;
}

/// The share of a value's elements, zeros left out, that are at least this large.
double ShareAtLeast(const Histogram& histogram, double magnitude) {
  double count = 0;
  for (const Histogram::Bin& bin : histogram.bins) {
    if (std::abs(bin.index + 0.5) * histogram.width() >= magnitude) {
      count += static_cast<double>(bin.count);
    }
  }
  return count / static_cast<double>(std::max<uint64_t>(histogram.Total(), 1));
}

/// Whether so much of what was saved lies beyond all that `samples` random samples reach that they
/// can hardly be of the same data. This finds a model whose values have shrunk.
bool FallsShort(const ValueStatistics& seen, const ValueStatistics& saved, size_t samples) {
  constexpr double kChance = 1e-9;
  const Range range = seen.Extremes();
  const double reach = std::max(-range.min, range.max) + 2 * saved.histogram.width();
  // At least this share of the samples has such an element, and each kept one missed it.
  const double beyond = ShareAtLeast(saved.histogram, reach) *
                        static_cast<double>(saved.histogram.Total()) /
                        static_cast<double>(saved.count);
  return std::pow(1 - beyond, samples) < kChance;
}

/// Whether `seen`, the statistics of the kept samples, could be part of the calibration's.
bool IsPartOf(const Statistics& seen, const CalibrationData& calibration, const Graph& graph) {
  const bool all_kept = calibration.kept.cutoff() == SampleReservoir::kNoCutoff;
  size_t compared = 0;
  for (const auto& [name, value] : seen) {
    const auto saved = calibration.statistics.find(name);
    if (saved == calibration.statistics.end()) continue;
    if (!Covers(saved->second, value)) return false;
    if (all_kept ? !Covers(value, saved->second)
                 : FallsShort(value, saved->second, calibration.kept.samples().size())) {
      return false;
    }
    compared += std::ranges::count(graph.inputs(), name, &Node::name) == 0 ? 1 : 0;
  }
  // Only the outputs vouch for the last layers.
  return compared > 0 && std::ranges::all_of(graph.outputs(), [&](const GraphOutput& output) {
           const std::string& name = NameOf(output.value);
           return !seen.contains(name) || calibration.statistics.contains(name);
         });
}

bool BehavesAsCalibrated(const CalibrationData& calibration, const Graph& graph,
                         const Graph& folded) {
  const std::vector<Sample>& samples = calibration.kept.samples();
  try {
    return IsPartOf(PlainStatistics(graph, samples), calibration, graph) ||
           IsPartOf(CollectStatistics(folded, samples), calibration, folded);
  } catch (const Error&) {
    return false;  // It cannot even take the samples.
  }
}

bool IsKnownToDiffer(const FingerprintParts& saved, const FingerprintParts& given) {
  return saved.interface != given.interface ||
         (saved.structure == given.structure && saved.weights != given.weights);
}

}  // namespace

uint64_t Fingerprint(const Graph& graph) { return HashGraph(graph, /*with_weights=*/true); }

FingerprintParts PartsOfFingerprint(const Graph& graph) {
  FingerprintParts parts{.structure = HashGraph(graph, /*with_weights=*/false)};
  for (const NodePtr& input : graph.inputs()) {
    parts.interface = HashText(input->name(), parts.interface);
  }
  for (const GraphOutput& output : graph.outputs()) {
    parts.interface = HashText(output.name, parts.interface);
  }
  for (const NodePtr& node : graph.nodes()) {
    if (const std::optional<Tensor>& constant = node->spec().constant) {
      parts.weights = HashBytes(constant->data(), constant->size_bytes(), parts.weights);
    }
  }
  return parts;
}

void CheckCalibration(const CalibrationData& calibration, const Graph& graph, const Graph& folded) {
  const std::vector<Sample>& samples = calibration.kept.samples();
  const auto misfit = std::ranges::find_if(
      samples, [&](const Sample& sample) { return sample.inputs.size() != graph.inputs().size(); });
  if (calibration.fingerprint == Fingerprint(graph)) {
    OCTAVO_REQUIRE(misfit == samples.end(), "the calibration is damaged: a sample has ",
                   misfit->inputs.size(), " inputs, and the model ", graph.inputs().size());
    return;
  }
  const bool differs =
      misfit != samples.end() ||
      (calibration.parts && IsKnownToDiffer(*calibration.parts, PartsOfFingerprint(graph)));
  OCTAVO_REQUIRE(!differs && BehavesAsCalibrated(calibration, graph, folded),
                 "the calibration was made for another model, or for other weights or outputs");
}

}  // namespace octavo
