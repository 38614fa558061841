#include "cli/data_set.h"

#include <algorithm>
#include <utility>

#include "cli/model_inputs.h"
#include "cli/paths.h"
#include "cli/terminal.h"
#include "octavo/tensor_files.h"

namespace octavo::cli {
namespace {

/// As in MXNet's scripts, so that a number of batches means what it did there.
constexpr int64_t kDefaultBatchSize = 32;
constexpr size_t kMaxSkippedShown = 10;

ReadOptions ChooseReadOptions(const Arguments& arguments, const Model& model) {
  const int64_t unit = arguments.batch_size.value_or(kDefaultBatchSize);
  ReadOptions options{.batch_size = FixedBatchSize(model).value_or(unit),
                      .skip = arguments.skipped_batches * unit,
                      .shard = arguments.shard,
                      .shards = arguments.shards,
                      .threads = arguments.session.threads};
  if (arguments.num_batches) options.limit = *arguments.num_batches * unit;
  // Sets are often sorted by class, so their start is no fair sample.
  if (arguments.shuffle && options.limit) options.shuffle_seed = arguments.shuffle_seed;
  return options;
}

void CheckImagesFit(const Model& model, const Batch& batch) {
  const auto& [name, images] = *batch.inputs.begin();
  try {
    model.Nodes({{name, images.shape()}});
  } catch (const Error& error) {
    throw Error("the model cannot take images of shape " + ToString(images.shape()) +
                ", which --image-shape sets: " + error.what());
  }
}

}  // namespace

bool IsTensorFile(const std::string& path) {
  const std::string extension = Extension(path);
  return extension == ".npy" || extension == ".npz" || extension == ".safetensors";
}

TensorAdapter::TensorAdapter(const ImageFlags& flags, const std::vector<Model>& models)
    : has_flags_(flags.mean || flags.std), preprocess_(ChoosePreprocess(flags, models)) {
  for (const Model& model : models) has_saved_ |= SavedPreprocess(model).has_value();
}

Tensor TensorAdapter::Adapt(const std::string& path, const Tensor& tensor, DType wanted) {
  const Shape& shape = tensor.shape();
  const int axis = preprocess_.channels_last ? 3 : 1;
  const bool pixels = tensor.dtype() == DType::kUInt8 && wanted == DType::kFloat32 &&
                      tensor.rank() == 4 && (shape[axis] == 1 || shape[axis] == 3);
  if (has_flags_ && !pixels) {
    throw Error(path +
                ": --rgb-mean and --rgb-std apply to images and to uint8 (N, C, H, W), but " +
                "this is " + ToString(tensor.dtype()) + " " + ToString(shape) +
                "; preprocess it yourself and leave them out");
  }
  Tensor result = tensor.As(wanted);
  if (!pixels || !(has_flags_ || has_saved_)) return result;

  const int64_t channels = shape[axis];
  const int64_t run = preprocess_.channels_last ? 1 : shape[2] * shape[3];
  const std::span<float> values = result.values<float>();
  for (int64_t start = 0; start < result.size(); start += run) {
    const int64_t channel = start / run % channels;
    const int64_t colour = preprocess_.bgr ? channels - 1 - channel : channel;
    const float mean = preprocess_.mean[colour % preprocess_.mean.size()];
    const float deviation = preprocess_.std[colour % preprocess_.std.size()];
    for (float& value : values.subspan(start, run)) value = (value - mean) / deviation;
  }
  applied_ = preprocess_;
  applied_->shape = preprocess_.channels_last ? Shape{channels, shape[1], shape[2]}
                                              : Shape{channels, shape[2], shape[3]};
  return result;
}

DataSet::DataSet(const Arguments& arguments, const std::vector<Model>& models)
    : inputs_(models.front().inputs()), adapter_(arguments.image, models) {
  for (const std::string& path : arguments.data) parts_.push_back(Open(path, arguments, models));
  first_ = DataSet::Next();
  if (first_ && parts_[current_].images != nullptr) CheckImagesFit(models.front(), *first_);
  if (first_) return;
  const bool skipped = !ReportSkipped().empty();
  throw Error(Join(arguments.data) +
              (skipped ? ": no image could be read" : ": no samples are left to read"));
}

DataSet::Part DataSet::Open(const std::string& path, const Arguments& arguments,
                            const std::vector<Model>& models) {
  const ReadOptions options = ChooseReadOptions(arguments, models.front());
  if (IsTensorFile(path)) {
    std::vector<std::string> inputs;
    for (const ValueSummary& input : inputs_) inputs.push_back(input.name);
    return {path, OpenTensors(path, inputs, options)};
  }
  image_preprocess_ = ChoosePreprocess(arguments.image, models);
  const ImageSet set(path, *image_preprocess_, arguments.image_set);
  const auto is_number = [](const std::string& name) {
    return name.find_first_not_of("0123456789") == std::string::npos;
  };
  if (arguments.image_set.class_names.empty() && !std::ranges::all_of(set.classes(), is_number)) {
    counted_classes_ = std::ssize(set.classes());
  }
  std::unique_ptr<ImageSource> source = set.Open(options);
  const ImageSource* images = source.get();
  return {path, std::move(source), images};
}

std::optional<Batch> DataSet::Read(Part& part) {
  std::optional<Batch> batch;
  try {
    batch = part.source->Next();
  } catch (const Error& error) {
    if (part.images == nullptr) throw;
    throw Error(std::string(error.what()) + " (--skip-bad leaves such images out)");
  }
  if (!batch) return batch;
  TensorMap named;
  for (const auto& [name, tensor] : batch->inputs) {
    const ValueSummary input = FindInput(inputs_, name);
    named[input.name] = part.images != nullptr ? tensor.As(input.dtype)
                                               : adapter_.Adapt(part.path, tensor, input.dtype);
  }
  batch->inputs = std::move(named);
  return batch;
}

std::optional<Batch> DataSet::Next() {
  if (first_) return std::exchange(first_, std::nullopt);
  for (; current_ < parts_.size(); ++current_) {
    if (std::optional<Batch> batch = Read(parts_[current_])) return batch;
  }
  return std::nullopt;
}

int64_t DataSet::size() const {
  int64_t total = 0;
  for (const Part& part : parts_) total += part.source->size();
  return total;
}

std::optional<Preprocess> DataSet::preprocess() const {
  return image_preprocess_ ? image_preprocess_ : adapter_.applied();
}

std::map<std::string, std::string> DataSet::metadata() const {
  const std::optional<Preprocess> used = preprocess();
  if (!used) return {};
  return {{kPreprocessKey, ToJson(*used)}};
}

std::vector<std::string> DataSet::names() const {
  const ImageSource* images = parts_.at(current_).images;
  return images != nullptr ? images->names() : std::vector<std::string>{};
}

std::vector<std::string> DataSet::ReportSkipped() const {
  std::vector<std::string> messages;
  for (const Part& part : parts_) {
    if (part.images == nullptr) continue;
    messages.insert(messages.end(), part.images->skipped().begin(), part.images->skipped().end());
  }
  if (!messages.empty()) Complain("skipped " + Plural(std::ssize(messages), "bad image"));
  for (size_t i = 0; i < std::min(messages.size(), kMaxSkippedShown); ++i) {
    Complain("skipped " + messages[i]);
  }
  return messages;
}

}  // namespace octavo::cli
