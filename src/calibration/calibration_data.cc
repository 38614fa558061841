#include "calibration/calibration_data.h"

#include "calibration/sample_reader.h"
#include "core/check.h"
#include "core/parallel.h"
#include "data/text_settings.h"

namespace octavo {

CalibrationData CalibrateGraph(const Graph& graph, const Graph& folded, DataSource& source,
                               const CalibrateOptions& options, const SampleListener& listener,
                               bool spills) {
  const ThreadScope threads(options.threads);
  CalibrationData result{.fingerprint = Fingerprint(graph),
                         .parts = PartsOfFingerprint(graph),
                         .kept = SampleReservoir(options.max_sample_bytes)};
  StatisticsCollector collector(folded);
  if (spills) result.kept.AllowSpilling();
  SampleReader reader(folded, source, options.sampling);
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
                 "cannot merge the calibrations: they were made for different models, or by "
                 "versions of Octavo that import the model differently");
  CalibrationData merged = a;
  if (!merged.parts) merged.parts = b.parts;
  OCTAVO_REQUIRE(!__builtin_add_overflow(a.num_samples, b.num_samples, &merged.num_samples),
                 "cannot merge the calibrations: they count too many samples");
  for (const auto& [key, text] : b.metadata) {
    const std::string& held = merged.metadata.try_emplace(key, text).first->second;
    OCTAVO_REQUIRE(held == text || key != kTokenizerKey,
                   "cannot merge the calibrations: their tokenizers differ");
    OCTAVO_REQUIRE(held == text, "cannot merge the calibrations: their data differs in ",
                   Quote(key), ": ", Printable(held), " against ", Printable(text));
  }
  for (const auto& [name, statistics] : b.statistics) merged.statistics[name].Merge(statistics);
  merged.kept.Merge(b.kept);
  return merged;
}

}  // namespace octavo
