#include "cli/advice.h"
#include "cli/data_flags.h"
#include "cli/json.h"
#include "cli/model_inputs.h"
#include "cli/paths.h"
#include "cli/progress_bar.h"
#include "cli/python_helpers.h"
#include "cli/terminal.h"
#include "cli/text_data.h"
#include "octavo/report.h"

namespace octavo::cli {
namespace {

std::string FirstConvolution(const Model& model) {
  for (const NodeSummary& node : model.Nodes()) {
    if (node.op == "Convolution") return node.name;
  }
  throw Error("--exclude-first-conv: the model has no convolution");
}

Calibration MergeCalibrations(const std::vector<std::string>& paths) {
  Calibration merged = LoadCalibration(paths.front());
  for (size_t i = 1; i < paths.size(); ++i) {
    const Calibration shard = LoadCalibration(paths[i]);
    try {
      merged = merged.Merge(shard);
    } catch (const Error& error) {
      throw Error(paths[i] + " does not go with " + paths.front() + ": " + error.what());
    }
  }
  return merged;
}

/// Lets --calib-dataset name calibrations too.
Arguments SortOutCalibrations(Arguments arguments) {
  std::erase_if(arguments.data, [&](const std::string& path) {
    const bool is_calibration = Extension(path) == ".calib";
    if (is_calibration) arguments.calibrations.push_back(path);
    return is_calibration;
  });
  if (arguments.calibrations.empty()) {
    if (!arguments.data.empty() || arguments.quantize.calib_mode == CalibMode::kNone)
      return arguments;
    throw UsageError("give --calib-dataset, --calibration or --calib-mode none");
  }
  if (!arguments.data.empty()) {
    throw UsageError(
        "give data or calibrations, not both; octavo calibrate turns one into the other");
  }
  if (arguments.image != PreprocessOverrides{}) {
    throw UsageError("a calibration already holds its preprocessing; leave out the image flags");
  }
  if (arguments.text != TextFlags{}) {
    throw UsageError("a calibration already holds its tokenizer; leave out the text flags");
  }
  return arguments;
}

Model WithTextFlags(Model model, const Arguments& arguments) {
  for (const auto& [key, text] : TextData(arguments).metadata())
    model = model.WithMetadata(key, text);
  return model;
}

Model Quantize(const Arguments& arguments, const Model& model, DataSet* data) {
  QuantizeOptions options = arguments.quantize;
  options.budget = arguments.budget;
  options.sampling = ChooseSampling(arguments);
  options.threads = arguments.session.threads;
  options.progress = MakeProgressBar(arguments.quiet);
  if (arguments.exclude_first_conv) options.excluded_sym_names.push_back(FirstConvolution(model));
  if (data != nullptr) return QuantizeModel(model, *data, options);
  if (!arguments.calibrations.empty()) {
    return QuantizeModel(model, MergeCalibrations(arguments.calibrations), options);
  }
  if (arguments.text != TextFlags{}) return QuantizeModel(WithTextFlags(model, arguments), options);
  return QuantizeModel(WithImageFlags(model, arguments.image), options);
}

}  // namespace

int QuantizeCommand(const Arguments& given) {
  const Arguments arguments = SortOutCalibrations(given);
  CheckOutputs(arguments, ModelFiles(RequireOutput(arguments)));
  const Model model = LoadModel(arguments.model, arguments.load);
  const ShapeMap shapes = DeclaredShapes(arguments, model);
  std::unique_ptr<DataSet> data;
  if (!arguments.data.empty()) data = OpenNamedData(arguments, model, ChooseDataOptions(arguments));
  const Model int8 = Quantize(arguments, model, data.get());
  const auto skipped = data ? ReportSkipped(*data) : std::vector<std::string>{};

  Report report = ReportOf(int8).value();
  for (std::string& warning : report.warnings) warning = WithFlagNames(warning);
  const std::vector<std::string> files = Save(int8, arguments.output, shapes);
  if (!arguments.report.empty()) SaveReport(report, arguments.report);
  WarnOfVnni(int8, files);
  if (arguments.json) {
    Json json = Json::parse(ToJson(report));
    json.update({{"files", files}, {"skipped", skipped}});
    PrintJson(json);
  } else if (arguments.quiet) {
    for (const std::string& warning : report.warnings) Complain("warning: " + warning);
  } else {
    // They end the report too, where they stay on the screen.
    for (const std::string& warning : report.warnings) PrintLine("Warning: " + warning);
    Print(ToText(report));
    PrintWritten(files);
  }
  return kSuccess;
}

int CalibrateCommand(const Arguments& arguments) {
  if (arguments.data.empty()) throw UsageError("--calib-dataset is missing");
  CheckOutputs(arguments, {RequireOutput(arguments)});
  const Model model = LoadModel(arguments.model, arguments.load);
  const std::unique_ptr<DataSet> data =
      OpenNamedData(arguments, model, ChooseDataOptions(arguments));
  const Calibration calibration = Calibrate(model, *data,
                                            {.threads = arguments.session.threads,
                                             .progress = MakeProgressBar(arguments.quiet),
                                             .sampling = ChooseSampling(arguments)});
  const std::vector<std::string> skipped = ReportSkipped(*data);
  calibration.Save(arguments.output);

  const std::vector<std::string> files = {arguments.output};
  if (arguments.json) {
    PrintJson({{"samples", calibration.num_samples()}, {"files", files}, {"skipped", skipped}});
  } else if (!arguments.quiet) {
    PrintPreprocess(data->preprocess());
    PrintLine("Calibrated on " + Plural(calibration.num_samples(), "sample"));
    PrintWritten(files);
  }
  return kSuccess;
}

}  // namespace octavo::cli
