#include "octavo/data_set.h"

#include <algorithm>
#include <utility>

#include "core/check.h"
#include "core/file.h"
#include "data/tensor_adapter.h"
#include "graph/axis_roles.h"
#include "octavo/tensor_files.h"

namespace octavo {
namespace {

class OneBatchSource : public DataSource {
 public:
  explicit OneBatchSource(TensorMap inputs) : batch_(Batch{std::move(inputs)}) {}
  std::optional<Batch> Next() override { return std::exchange(batch_, std::nullopt); }

 private:
  std::optional<Batch> batch_;
};

/// The arrays of one file, by the input that each is for.
TensorMap ReadWhole(const std::string& path, const std::vector<ValueSummary>& inputs,
                    const std::string& name) {
  const TensorMap arrays = ReadTensors(path);
  const bool names_itself = name.empty() && inputs.size() > 1;
  if (arrays.size() == 1 && !names_itself) return {{name, arrays.begin()->second}};
  TensorMap chosen;
  for (const ValueSummary& input : inputs) {
    if ((name.empty() || name == input.name) && arrays.contains(input.name)) {
      chosen[input.name] = arrays.at(input.name);
    }
  }
  if (!chosen.empty()) return chosen;
  std::vector<std::string> names;
  for (const auto& [key, array] : arrays) {
    if (names.size() < 10) names.push_back(Quote(key));
  }
  Fail(path, ": no array is named after the input ", Quote(FindInput(inputs, name).name),
       "; the file holds ", names.empty() ? "none" : Join(names));
}

/// Whether the model keeps its samples along a later axis, so that the first must not be cut.
bool HasTimeFirst(const Model& model, const std::optional<Batch>& batch) {
  if (!batch) return false;
  ShapeMap shapes;
  try {
    for (const auto& [name, tensor] : batch->inputs) {
      shapes[FindInput(model.inputs(), name).name] = tensor.shape();
    }
    return std::ranges::any_of(SampleAxesOfInputs(model.graph(), shapes), [&](const auto& entry) {
      const auto& [name, axis] = entry;
      return axis > 0 && shapes.contains(name) && shapes.at(name)[0] > 1;
    });
  } catch (const Error&) {
    return false;  // Whoever reads the batches says what is wrong with them.
  }
}

std::map<std::string, std::string> MetadataOf(const std::optional<Preprocess>& preprocess) {
  if (!preprocess) return {};
  return {{kPreprocessKey, ToJson(*preprocess)}};
}

class FileData : public DataSet {
 public:
  FileData(const std::vector<std::string>& paths, const Model& model, const DataOptions& options)
      : inputs_(model.inputs()), adapter_(model, options) {
    OCTAVO_REQUIRE(!paths.empty(), "no data is named");
    ReadOptions read = options.read;
    read.batch_size = FixedBatchSize(model).value_or(read.batch_size);
    for (const std::string& path : paths) {
      parts_.push_back(IsTensorFile(path) ? OpenArrays(path, model, options, read)
                                          : OpenImages(path, model, options, read));
    }
    first_ = FileData::Next();
    OCTAVO_REQUIRE(first_, Join(paths),
                   skipped_.empty() ? ": no samples are left to read"
                                    : ": no image could be read; the first: " + skipped_[0]);
    if (parts_[current_].images == nullptr) return;
    const auto& [name, images] = *first_->inputs.begin();
    WithContext(
        Cat("the model cannot take images of shape ", images.shape(), ", which --image-shape sets"),
        [&] { model.Nodes({{name, images.shape()}}); });
  }

  std::optional<Batch> Next() override {
    if (first_) return std::exchange(first_, std::nullopt);
    for (; current_ < parts_.size(); ++current_) {
      if (std::optional<Batch> batch = Read(parts_[current_])) return batch;
    }
    return std::nullopt;
  }

  int64_t size() const override {
    int64_t total = 0;
    for (const Part& part : parts_) total += part.source->size();
    return total;
  }

  std::map<std::string, std::string> metadata() const override { return MetadataOf(preprocess()); }
  const std::vector<std::string>& names() const override { return names_; }
  const std::vector<std::string>& skipped() const override { return skipped_; }
  std::optional<Preprocess> preprocess() const override {
    return image_preprocess_ ? image_preprocess_ : adapter_.applied();
  }
  int64_t counted_classes() const override { return counted_classes_; }

 private:
  struct Part {
    std::string path;
    std::unique_ptr<DataSource> source;
    /// The same object, if it reads a set of images.
    const ImageSource* images = nullptr;
    bool holds_arrays = false;
  };

  Part OpenArrays(const std::string& path, const Model& model, const DataOptions& options,
                  const ReadOptions& read) const {
    Part part{.path = path, .holds_arrays = true};
    if (options.whole_input) {
      part.source =
          std::make_unique<OneBatchSource>(ReadWhole(path, inputs_, *options.whole_input));
      return part;
    }
    std::vector<std::string> names;
    for (const ValueSummary& input : inputs_) names.push_back(input.name);
    if (!HasTimeFirst(model, OpenTensors(path, names, {.batch_size = read.batch_size})->Next())) {
      part.source = OpenTensors(path, names, read);
      return part;
    }
    OCTAVO_REQUIRE(read.shards == 1 && read.skip == 0, path,
                   ": its samples do not lie along the first axis, so it is read whole; give each "
                   "shard a file of its own");
    part.source = std::make_unique<OneBatchSource>(ReadWhole(path, inputs_, ""));
    return part;
  }

  Part OpenImages(const std::string& path, const Model& model, const DataOptions& options,
                  const ReadOptions& read) {
    OCTAVO_REQUIRE(options.default_preprocess || options.preprocess != PreprocessOverrides{} ||
                       SavedPreprocess(model, options),
                   path,
                   ": the model does not say how to prepare images; give them as an "
                   "ImageSet with a Preprocess, and texts as an "
                   "octavo.TextSet(path, tokenizer=...)");
    const Preprocess& preprocess = image_preprocess_.emplace(ChoosePreprocess(model, options));
    if (options.whole_input) {
      const TensorMap image = {{*options.whole_input, ReadImage(path, preprocess)}};
      return {path, std::make_unique<OneBatchSource>(image)};
    }
    const ImageSet set(path, preprocess, options.images);
    const auto is_number = [](const std::string& name) {
      return name.find_first_not_of("0123456789") == std::string::npos;
    };
    if (options.images.class_names.empty() && !std::ranges::all_of(set.classes(), is_number)) {
      counted_classes_ = std::ssize(set.classes());
    }
    std::unique_ptr<ImageSource> source = set.Open(read);
    const ImageSource* images = source.get();
    return {path, std::move(source), images};
  }

  std::optional<Batch> ReadImages(const Part& part) {
    const std::vector<std::string>& skipped = part.images->skipped();
    const int64_t known = std::ssize(skipped);
    std::optional<Batch> batch;
    try {
      batch = part.source->Next();
    } catch (const Error& error) {
      Fail(error.what(), " (--skip-bad leaves such images out)");
    }
    skipped_.insert(skipped_.end(), skipped.begin() + known, skipped.end());
    names_ = part.images->names();
    return batch;
  }

  std::optional<Batch> Read(const Part& part) {
    names_.clear();
    std::optional<Batch> batch = part.images != nullptr ? ReadImages(part) : part.source->Next();
    if (!batch) return batch;
    TensorMap named;
    for (const auto& [name, tensor] : batch->inputs) {
      const ValueSummary input = FindInput(inputs_, name);
      named[input.name] = WithContext(part.path, [&] {
        return (part.holds_arrays ? adapter_.Adapt(tensor, input.dtype) : tensor).As(input.dtype);
      });
    }
    batch->inputs = std::move(named);
    return batch;
  }

  std::vector<ValueSummary> inputs_;
  TensorAdapter adapter_;
  std::optional<Preprocess> image_preprocess_;
  int64_t counted_classes_ = 0;
  std::vector<Part> parts_;
  size_t current_ = 0;
  /// Read early, since the metadata of tensors depends on their type.
  std::optional<Batch> first_;
  std::vector<std::string> names_;
  std::vector<std::string> skipped_;
};

/// Leaves names and types to whoever takes the batches, who can say which batch is at fault.
class BorrowedData : public DataSet {
 public:
  BorrowedData(DataSource& source, const Model& model, const DataOptions& options)
      : source_(source), inputs_(model.inputs()), adapter_(model, options) {}

  std::optional<Batch> Next() override {
    std::optional<Batch> batch = source_.Next();
    if (!batch) return batch;
    for (const ValueSummary& input : inputs_) {
      auto given = batch->inputs.find(input.name);
      if (given == batch->inputs.end() && inputs_.size() == 1) given = batch->inputs.find("");
      if (given != batch->inputs.end()) given->second = adapter_.Adapt(given->second, input.dtype);
    }
    return batch;
  }

  int64_t size() const override { return source_.size(); }
  std::map<std::string, std::string> metadata() const override {
    std::map<std::string, std::string> metadata = MetadataOf(preprocess());
    metadata.merge(source_.metadata());
    return metadata;
  }
  const std::vector<std::string>& names() const override { return none_; }
  const std::vector<std::string>& skipped() const override { return none_; }
  std::optional<Preprocess> preprocess() const override { return adapter_.applied(); }
  int64_t counted_classes() const override { return 0; }

 private:
  DataSource& source_;
  std::vector<ValueSummary> inputs_;
  TensorAdapter adapter_;
  std::vector<std::string> none_;
};

}  // namespace

bool IsTensorFile(const std::string& path) {
  const std::string extension = Extension(path);
  return extension == ".npy" || extension == ".npz" || extension == ".safetensors";
}

std::unique_ptr<DataSet> OpenData(const std::vector<std::string>& paths, const Model& model,
                                  const DataOptions& options) {
  return std::make_unique<FileData>(paths, model, options);
}

std::unique_ptr<DataSet> OpenData(DataSource& batches, const Model& model,
                                  const DataOptions& options) {
  return std::make_unique<BorrowedData>(batches, model, options);
}

}  // namespace octavo
