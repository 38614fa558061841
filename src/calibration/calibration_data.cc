#include "calibration/calibration_data.h"

#include "calibration/sample_reader.h"
#include "core/check.h"
#include "core/hash.h"
#include "core/parallel.h"
#include "graph/attributes.h"
#include "graph/operator.h"

namespace octavo {

uint64_t Fingerprint(const Graph& graph) {
  uint64_t hash = 0;
  for (const NodePtr& input : graph.inputs()) hash = HashText(input->name(), hash);
  for (const NodePtr& node : graph.nodes()) {
    if (const std::optional<Tensor>& constant = node->spec().constant) {
      hash = HashText(Cat(constant->dtype(), constant->shape()), hash);
      hash = HashBytes(constant->data(), constant->size_bytes(), hash);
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

CalibrationData CalibrateGraph(const Graph& graph, const Graph& folded, DataSource& source,
                               const CalibrateOptions& options, const SampleListener& listener) {
  const ThreadScope threads(options.threads);
  CalibrationData result{.fingerprint = Fingerprint(graph),
                         .kept = SampleReservoir(options.max_sample_bytes)};
  StatisticsCollector collector(folded);
  SampleReader reader(folded, source);
  for (std::vector<Sample> samples; !(samples = reader.Next()).empty();) {
    collector.Add(samples);
    if (listener) listener(samples);
    result.num_samples += std::ssize(samples);
    for (Sample& sample : samples) result.kept.Add(std::move(sample));
    if (options.progress) options.progress("calibrating", result.num_samples, source.size());
  }
  OCTAVO_REQUIRE(result.num_samples > 0, "the calibration data holds no samples for the input ",
                 Quote(folded.inputs().front()->name()));
  result.metadata = source.metadata();
  result.statistics = std::move(collector).Finish();
  return result;
}

CalibrationData MergeCalibrations(const CalibrationData& a, const CalibrationData& b) {
  OCTAVO_REQUIRE(a.fingerprint == b.fingerprint,
                 "cannot merge the calibrations: they were made for different models");
  CalibrationData merged = a;
  OCTAVO_REQUIRE(!__builtin_add_overflow(a.num_samples, b.num_samples, &merged.num_samples),
                 "cannot merge the calibrations: they count too many samples");
  for (const auto& [key, text] : b.metadata) {
    const std::string& held = merged.metadata.try_emplace(key, text).first->second;
    OCTAVO_REQUIRE(held == text, "cannot merge the calibrations: their data differs in ",
                   Quote(key), ": ", Printable(held), " against ", Printable(text));
  }
  for (const auto& [name, statistics] : b.statistics) merged.statistics[name].Merge(statistics);
  merged.kept.Merge(b.kept);
  return merged;
}

void CheckCalibration(const CalibrationData& calibration, const Graph& graph) {
  OCTAVO_REQUIRE(calibration.fingerprint == Fingerprint(graph),
                 "the calibration was made for another model, or for other weights or outputs");
  for (const Sample& sample : calibration.kept.samples()) {
    OCTAVO_REQUIRE(sample.inputs.size() == graph.inputs().size(),
                   "the calibration is damaged: ", "a sample has ", sample.inputs.size(),
                   " inputs, and the model ", graph.inputs().size());
  }
}

}  // namespace octavo
