#include <algorithm>
#include <cmath>

#include "cli/data_set.h"
#include "cli/flag_values.h"
#include "cli/model_inputs.h"
#include "cli/paths.h"
#include "cli/progress_bar.h"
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
      PrintJson(Describe().Set("files", files).Set("skipped", skipped));
    } else if (!arguments_.quiet || files.empty()) {
      PrintPreprocess(preprocess);
      PrintResults();
      if (!files.empty()) PrintWritten(files);
    }
  }

 private:
  Json Describe() const {
    std::vector<Json> outputs;
    for (const Output& output : outputs_) {
      outputs.push_back(Json::Object()
                            .Set("name", output.name)
                            .Set("dtype", ToString(output.dtype))
                            .Set("shape", output.shape)
                            .Set("min", output.min)
                            .Set("max", output.max)
                            .Set("nans", output.nans));
    }
    std::vector<Json> predictions;
    for (const Prediction& prediction : predictions_) predictions.push_back(ToJson(prediction));
    return Json::Object().Set("outputs", outputs).Set("predictions", predictions);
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

/// The arrays of one file, by the input that each is for.
TensorMap ReadInputFile(const Model& model, const std::string& name, const std::string& path) {
  const TensorMap arrays = ReadTensors(path);
  const bool names_itself = name.empty() && arrays.size() == 1 && model.inputs().size() > 1;
  if (arrays.size() == 1 && !names_itself) return {{name, arrays.begin()->second}};
  TensorMap chosen;
  for (const ValueSummary& input : model.inputs()) {
    if ((name.empty() || name == input.name) && arrays.contains(input.name)) {
      chosen[input.name] = arrays.at(input.name);
    }
  }
  if (!chosen.empty()) return chosen;
  std::vector<std::string> names;
  for (const auto& [key, array] : arrays) {
    if (names.size() < 10) names.push_back("'" + key + "'");
  }
  throw Error(path + ": no array is named after the input '" +
              FindInput(model.inputs(), name).name + "'; the file holds " +
              (names.empty() ? "none" : Join(names)));
}

/// Every input of one run, from tensor files and single images.
TensorMap ReadInputs(const Arguments& arguments, const Model& model, TensorAdapter& adapter) {
  TensorMap inputs;
  for (const std::string& text : arguments.data) {
    const auto [given, path] = SplitInput(text);
    const bool is_image = !IsTensorFile(path);
    const TensorMap tensors =
        is_image ? TensorMap{{given, ReadImage(path, ChoosePreprocess(arguments.image, {model}))}}
                 : ReadInputFile(model, given, path);
    for (const auto& [name, tensor] : tensors) {
      const ValueSummary input = FindInput(model.inputs(), name);
      if (inputs.contains(input.name))
        throw UsageError("input '" + input.name + "' is given twice");
      inputs[input.name] =
          is_image ? tensor.As(input.dtype) : adapter.Adapt(path, tensor, input.dtype);
    }
  }
  return inputs;
}

void RunBatches(const Arguments& arguments, DataSet& data, Runner& runner) {
  const ProgressCallback progress = MakeProgressBar(arguments.quiet);
  int64_t done = 0;
  while (const std::optional<Batch> batch = data.Next()) {
    runner.Run(batch->inputs, data.names());
    done += batch->inputs.begin()->second.shape()[0];
    progress("Running", done, data.size());
  }
}

}  // namespace

int RunCommand(const Arguments& arguments) {
  if (arguments.data.empty()) throw UsageError("give images, or tensors with --input NAME=FILE");
  if (!arguments.output.empty()) {
    if (!IsTensorFile(arguments.output))
      throw UsageError("-o must end in .npz, .npy or .safetensors");
    CheckOutputs(arguments, {arguments.output});
  }
  const Model model = Load(arguments.model, arguments.load);
  Runner runner(arguments, model);
  // Tensors go in whole, since their first axis need not be a batch, unless flags cut them up.
  const bool in_batches = arguments.is_data_set || arguments.batch_size || arguments.num_batches;
  const bool is_data_set = std::ranges::all_of(arguments.data, [&](const std::string& text) {
    return SplitInput(text).first.empty() && (in_batches || !IsTensorFile(text));
  });
  if (is_data_set) {
    DataSet data(arguments, {model});
    RunBatches(arguments, data, runner);
    runner.Finish(data.preprocess(), data.ReportSkipped());
  } else {
    TensorAdapter adapter(arguments.image, {model});
    runner.Run(ReadInputs(arguments, model, adapter), {});
    runner.Finish(adapter.applied(), {});
  }
  return kSuccess;
}

}  // namespace octavo::cli
