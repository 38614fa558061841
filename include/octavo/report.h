#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "octavo/evaluate.h"
#include "octavo/model.h"

namespace octavo {

/// One layer of the fused model. Shares run from 0 to 1.
struct LayerReport {
  std::string name;
  std::string op;
  /// The original nodes that it stands for.
  std::vector<std::string> origins;
  /// Whether it works on 8-bit data. If not, `reason` says why.
  bool quantized = false;
  std::string reason;
  /// The type that it writes.
  DType dtype = DType::kFloat32;
  /// Of an 8-bit output, unless it is found at run time.
  std::optional<Range> range;
  /// The share of its calibration values that lie outside the range.
  double clipped_share = 0;
  /// The error that it adds: its SQNR, in dB, when it is given the float model's own inputs. It
  /// comes from rounding those and its weights.
  std::optional<double> own_sqnr_db;
  /// Its output against the float model's, in dB, with the error of the layers before it.
  std::optional<double> output_sqnr_db;
  /// Multiply-adds for one sample.
  int64_t multiplies = 0;
  /// Its output's non-zero calibration values, counted in equal bins over `observed`.
  std::vector<int64_t> histogram;
  Range observed;
};

/// One thing that `auto` tried.
struct StepReport {
  std::string name;
  bool kept = false;
  /// With the step, on the samples that were held out.
  double sqnr_db = 0;
  /// For layers that stay float: the modelled share by which that lengthens a run.
  std::optional<double> slowdown;
};

/// A sample with the boxes or masks of both models drawn on it, as PNG files in base64.
struct SamplePicture {
  std::string caption;
  std::string float_png;
  std::string int8_png;
};

/// What quantization did to a model, and at what cost.
struct Report {
  std::string calib_mode;
  int64_t calibration_samples = 0;
  /// What the data source said of itself, such as its preprocessing.
  std::map<std::string, std::string> data;
  /// Against the float model. nullopt if there was no data.
  std::optional<Fidelity> fidelity;
  /// The share of the multiplies that run in INT8.
  double int8_share = 0;
  std::vector<StepReport> steps;
  /// In running order, after an entry for each input that is rounded to 8 bits.
  std::vector<LayerReport> layers;
  /// What came out badly, and what to try.
  std::vector<std::string> warnings;
  /// The same as `fidelity` for the arithmetic of the ONNX file that Save would write.
  std::optional<Fidelity> onnx_fidelity;
  /// By how much the model's own SQNR is higher on the same samples, which may be fewer.
  std::optional<double> onnx_loss_db;
  /// Whether the weights have all 8 bits, as with Target::kVnni. Older reports do not say.
  std::optional<bool> needs_vnni;
  /// The samples that came out worst. They show the user's data, so no saved model holds them.
  std::vector<SamplePicture> pictures;
};

/// The report that QuantizeModel left in the model's metadata, where it survives saving.
OCTAVO_API std::optional<Report> ReportOf(const Model& model);

/// Lines for a terminal, each ended by a newline.
OCTAVO_API std::string ToText(const Report& report);
/// One object, whose keys are the names of the fields. It leaves out the pictures.
OCTAVO_API std::string ToJson(const Report& report);
/// One page that needs no other file.
OCTAVO_API std::string ToHtml(const Report& report);
/// Writes JSON if `path` ends in ".json", text if in ".txt", and otherwise HTML.
OCTAVO_API void SaveReport(const Report& report, const std::string& path);

}  // namespace octavo
