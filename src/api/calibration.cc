#include "api/calibration.h"

#include "api/builtin_operators.h"
#include "calibration/calibration_data.h"
#include "calibration/sample_reader.h"
#include "core/check.h"
#include "core/file.h"
#include "core/parallel.h"
#include "passes/fusion.h"

namespace octavo {
namespace {

Calibration Share(CalibrationData data) {
  return Calibration(std::make_shared<const CalibrationData>(std::move(data)));
}

}  // namespace

Graph FoldedFloatGraph(const Model& model) {
  OCTAVO_REQUIRE(!model.is_quantized(), "the model is quantized already; start from the float one");
  // Folded constants then do not depend on the thread count.
  const ThreadScope team(1);
  return Fold(model.graph(), Operators());
}

void CheckThreads(int threads) {
  constexpr int kMostThreads = 1024;
  OCTAVO_REQUIRE(threads >= 0 && threads <= kMostThreads, "threads must lie between 0 and ",
                 kMostThreads, ", not ", threads);
}

int64_t Calibration::num_samples() const { return data_->num_samples; }

std::map<std::string, Range> Calibration::ranges() const {
  std::map<std::string, Range> ranges;
  for (const auto& [name, statistics] : data_->statistics) ranges[name] = statistics.Extremes();
  return ranges;
}

Calibration Calibration::Merge(const Calibration& other) const {
  return Share(MergeCalibrations(*data_, *other.data_));
}

void Calibration::Save(const std::string& path) const { WriteFile(path, ToBytes()); }
std::string Calibration::ToBytes() const { return SerializeCalibration(*data_); }

Calibration Calibrate(const Model& model, DataSource& data, const CalibrateOptions& options) {
  CheckThreads(options.threads);
  return Share(CalibrateGraph(model.graph(), FoldedFloatGraph(model), data, options));
}

Calibration Calibrate(const Model& model, const Tensor& data, const CalibrateOptions& options) {
  TensorSource source(data);
  return Calibrate(model, source, options);
}

Calibration LoadCalibration(const std::string& path) {
  const std::string bytes = ReadFile(path);
  return WithContext(Printable(path), [&] { return CalibrationFromBytes(bytes); });
}

Calibration CalibrationFromBytes(std::string_view bytes) { return Share(ParseCalibration(bytes)); }

}  // namespace octavo
