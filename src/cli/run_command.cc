#include <algorithm>
#include <cmath>

#include "cli/data_flags.h"
#include "cli/flag_values.h"
#include "cli/model_inputs.h"
#include "cli/paths.h"
#include "cli/progress_bar.h"
#include "cli/python_helpers.h"
#include "cli/terminal.h"
#include "cli/top_classes.h"
#include "octavo/tensor_files.h"

namespace octavo::cli {
namespace {

/// One output over all batches.
struct Output {
  std::string name;
  DType dtype = DType::kFloat32;
  /// A dimension that differs between batches is open.
  Shape shape;
  double min = INFINITY;
  double max = -INFINITY;
  int64_t nans = 0;
  /// Kept only for saving.
  std::vector<Tensor> parts;

  void Add(const Tensor& tensor, bool first) {
    dtype = tensor.dtype();
    if (first) shape = tensor.shape();
    for (size_t axis = 0; !first && axis < std::min(shape.size(), tensor.shape().size()); ++axis) {
      const int64_t dim = tensor.shape()[axis];
      shape[axis] = axis == 0 ? shape[axis] + dim : dim == shape[axis] ? dim : kUnknownDim;
    }
    const Tensor numbers = tensor.As(DType::kFloat64);
    for (const double number : numbers.values<double>()) {
      min = std::min(min, number);
      max = std::max(max, number);
      nans += std::isnan(number) ? 1 : 0;
    }
  }

  Tensor Joined() const {
    if (parts.size() == 1) return parts[0];
    if (shape.empty() || std::ranges::count(shape, kUnknownDim) > 0) {
      throw Error("the batches of output '" + name + "' do not join into one array: its shape is " +
                  ToString(shape) + "; run one image at a time");
    }
    Tensor whole = Tensor::Uninitialized(dtype, shape);
    auto* to = static_cast<char*>(whole.data());
    for (const Tensor& part : parts) {
      to = std::copy_n(static_cast<const char*>(part.data()), part.size_bytes(), to);
    }
    return whole;
  }
};

class Runner {
 public:
  Runner(const Arguments& arguments, const Model& model)
      : arguments_(arguments), session_(model, arguments.session) {
    const std::string& labels = arguments.image_set.class_names;
    if (!labels.empty()) class_names_ = ReadClassNames(labels);
    for (const ValueSummary& output : model.outputs()) outputs_.push_back({output.name});
  }

  /// `names` is empty for tensors.
  void Run(const TensorMap& inputs, const std::vector<std::string>& names) {
    const std::vector<Tensor> results = session_.Run(inputs);
    for (size_t i = 0; i < results.size(); ++i) {
      outputs_[i].Add(results[i], runs_ == 0);
      if (!arguments_.output.empty()) outputs_[i].parts.push_back(results[i]);
    }
    ++runs_;
    if (!HoldsClassScores(results.at(0))) {
      if (class_names_.empty()) return;
      throw Error("--labels needs class scores, but the model gives " +
                  ToString(results[0].shape()));
    }
    if (class_names_.empty() && !arguments_.output.empty()) return;
    std::vector<Prediction> batch = TopClasses(results[0], arguments_.top, class_names_);
    for (size_t i = 0; i < batch.size(); ++i) {
      batch[i].sample =
          names.size() == batch.size() ? names[i] : "sample " + std::to_string(predictions_.size());
      predictions_.push_back(std::move(batch[i]));
    }
  }

  void Finish(const std::optional<Preprocess>& preprocess,
              const std::vector<std::string>& skipped) {
    std::vector<std::string> files;
    if (!arguments_.output.empty()) {
      TensorMap tensors;
      for (const Output& output : outputs_) {
        std::string name = output.name;
        while (tensors.contains(name)) name += '_';  // MXNet's names need not differ.
        tensors[name] = output.Joined();
      }
      WriteTensors(files.emplace_back(arguments_.output), tensors);
    }
    if (arguments_.json) {
      PrintJson(Describe(files, skipped));
    } else if (!arguments_.quiet || files.empty()) {
      PrintPreprocess(preprocess);
      PrintResults();
      if (!files.empty()) PrintWritten(files);
    }
  }

 private:
  Json Describe(const std::vector<std::string>& files,
                const std::vector<std::string>& skipped) const {
    std::vector<Json> outputs;
    for (const Output& output : outputs_) {
      outputs.push_back({
          {"name", output.name},
          {"dtype", ToString(output.dtype)},
          {"shape", output.shape},
          {"min", output.min},
          {"max", output.max},
          {"nans", output.nans},
      });
    }
    std::vector<Json> predictions;
    for (const Prediction& prediction : predictions_) predictions.push_back(ToJson(prediction));
    return {
        {"outputs", outputs}, {"predictions", predictions}, {"files", files}, {"skipped", skipped}};
  }

  void PrintResults() const {
    for (const Prediction& prediction : predictions_) PrintPrediction(prediction);
    if (!class_names_.empty()) return;
    std::vector<std::vector<std::string>> rows;
    for (const Output& output : outputs_) {
      rows.push_back({output.name, ToString(output.dtype), ToString(output.shape),
                      Format("%g", output.min) + " to " + Format("%g", output.max),
                      output.nans > 0 ? Plural(output.nans, "NaN") : ""});
    }
    PrintTable(rows, "lllll");
  }

  const Arguments& arguments_;
  Session session_;
  std::vector<std::string> class_names_;
  std::vector<Output> outputs_;
  std::vector<Prediction> predictions_;
  int64_t runs_ = 0;
};

/// A path may hold '=' too.
std::pair<std::string, std::string> SplitInput(const std::string& text) {
  return Exists(text) ? std::pair(std::string(), text) : SplitName(text);
}

/// One run, with its inputs from tensor files and single images.
void RunOnce(const Arguments& arguments, const Model& model, Runner& runner) {
  DataOptions options = ChooseDataOptions(arguments);
  TensorMap inputs;
  std::optional<Preprocess> preprocess;
  for (const std::string& text : arguments.data) {
    const auto [given, path] = SplitInput(text);
    options.whole_input = given;
    const std::unique_ptr<DataSet> data = OpenData({path}, model, options);
    if (data->preprocess()) preprocess = data->preprocess();
    const Batch batch = data->Next().value();
    for (const auto& [name, tensor] : batch.inputs) {
      if (!inputs.emplace(name, tensor).second)
        throw UsageError("input '" + name + "' is given twice");
    }
  }
  runner.Run(inputs, {});
  runner.Finish(preprocess, {});
}

void RunBatches(const Arguments& arguments, DataSet& data, Runner& runner) {
  const ProgressCallback progress = MakeProgressBar(arguments.quiet);
  int64_t done = 0;
  while (const std::optional<Batch> batch = data.Next()) {
    runner.Run(batch->inputs, data.names());
    done += batch->inputs.begin()->second.shape()[0];
    progress("Running", done, data.size());
  }
  runner.Finish(data.preprocess(), ReportSkipped(data));
}

}  // namespace

int RunCommand(const Arguments& arguments) {
  if (arguments.data.empty()) throw UsageError("give images, or tensors with --input NAME=FILE");
  if (!arguments.output.empty()) {
    if (!IsTensorFile(arguments.output))
      throw UsageError("-o must end in .npz, .npy or .safetensors");
    CheckOutputs(arguments, {arguments.output});
  }
  const Model model = LoadModel(arguments.model, arguments.load);
  Runner runner(arguments, model);
  // Tensors go in whole, since their first axis need not be a batch, unless flags cut them up.
  const bool in_batches = arguments.is_data_set || arguments.batch_size || arguments.num_batches;
  const bool is_data_set = std::ranges::all_of(arguments.data, [&](const std::string& text) {
    return SplitInput(text).first.empty() && (in_batches || !IsTensorFile(text));
  });
  if (is_data_set) {
    RunBatches(arguments, *OpenData(arguments.data, model, ChooseDataOptions(arguments)), runner);
  } else {
    RunOnce(arguments, model, runner);
  }
  return kSuccess;
}

}  // namespace octavo::cli
