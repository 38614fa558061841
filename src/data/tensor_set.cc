#include <algorithm>
#include <cmath>

#include "core/bytes.h"
#include "core/shape.h"
#include "data/sample_order.h"
#include "formats/tensor/npy.h"
#include "formats/tensor/safetensors.h"
#include "octavo/tensor_files.h"

namespace octavo {
namespace {

ArrayList ListArrays(const InputFile& file) {
  const std::string head = file.Head();
  if (IsNumpyFile(head)) return ListNumpyArrays(file);
  RefuseFailedDownload(head, "a NumPy or safetensors file");
  OCTAVO_REQUIRE(IsSafetensors(head), "this is not a .npy, .npz or safetensors file");
  return ListSafetensors(file);
}

/// One array of the file, read forwards.
class Column {
 public:
  explicit Column(ArrayReader reader) : reader_(std::move(reader)) {
    const Shape& shape = reader_.shape();
    OCTAVO_REQUIRE(!shape.empty() && NumElements(shape) > 0, "an array of shape ", shape,
                   " holds no samples");
  }

  int64_t rows() const { return reader_.shape()[0]; }

  /// `rows` ascend.
  Tensor Gather(std::span<const int64_t> rows) {
    Shape shape = reader_.shape();
    shape[0] = std::ssize(rows);
    Tensor batch = Tensor::Uninitialized(reader_.dtype(), shape);
    auto* destination = static_cast<char*>(batch.data());
    for (const int64_t row : rows) {
      for (; next_row_ <= row; ++next_row_) {
        const Tensor values = reader_.ReadRows(1);
        if (next_row_ == row) destination += BytesOf(values).copy(destination, values.size_bytes());
      }
    }
    return batch;
  }

 private:
  ArrayReader reader_;
  int64_t next_row_ = 0;
};

Tensor ClassNumbers(const Tensor& labels) {
  const int64_t count = labels.shape()[0];
  OCTAVO_REQUIRE(labels.size() == count, "the labels must be one class number a sample, not ",
                 labels.size() / count);
  const Tensor numbers = labels.As(DType::kFloat64);
  for (const double number : numbers.values<double>()) {
    OCTAVO_REQUIRE(number == std::floor(number), "the label ", number, " is not a class number");
  }
  return labels.As(DType::kInt64).Reshaped({count});
}

std::optional<ArrayReader> TakeLabels(ArrayList& arrays, const std::vector<std::string>& inputs) {
  for (const char* name : {"label", "labels", "y"}) {
    if (std::ranges::find(inputs, name) != inputs.end()) continue;
    auto entry = arrays.extract(name);
    try {
      if (entry) return entry.mapped()();
    } catch (const UnreadType&) {
      continue;  // Such as names, which say nothing of the order of the model's classes.
    }
  }
  return std::nullopt;
}

ArrayList ChooseInputs(const ArrayList& arrays, const std::vector<std::string>& inputs) {
  OCTAVO_REQUIRE(!arrays.empty(), "the file holds no samples");
  if (arrays.size() == 1 && inputs.size() <= 1) return {{"", arrays.begin()->second}};
  if (inputs.empty()) return arrays;
  ArrayList chosen;
  std::vector<std::string> names;
  for (const auto& [name, open] : arrays) {
    if (names.size() < 10) names.push_back(name.empty() ? "one unnamed array" : Quote(name));
  }
  for (const std::string& input : inputs) {
    OCTAVO_REQUIRE(arrays.contains(input), "no array is named after the input ", Quote(input),
                   "; the file holds ", Join(names));
    chosen[input] = arrays.at(input);
  }
  return chosen;
}

class TensorSource : public DataSource {
 public:
  TensorSource(const std::string& path, const std::vector<std::string>& inputs,
               const ReadOptions& options)
      : path_(path), file_(path), batch_size_(options.batch_size) {
    WithContext(path_, [&] {
      ArrayList arrays = ListArrays(file_);
      if (auto labels = TakeLabels(arrays, inputs)) labels_.emplace(std::move(*labels));
      for (const auto& [name, open] : ChooseInputs(arrays, inputs)) inputs_.emplace(name, open());
      rows_ = ChooseSamples(CountRows(), options);
      std::ranges::sort(rows_);
    });
  }

  std::optional<Batch> Next() override {
    const auto rows = std::span(rows_).subspan(done_, std::min(batch_size_, size() - done_));
    if (rows.empty()) return std::nullopt;
    done_ += std::ssize(rows);
    return WithContext(path_, [&] {
      Batch batch;
      for (auto& [name, column] : inputs_) batch.inputs[name] = column.Gather(rows);
      if (labels_) batch.labels = ClassNumbers(labels_->Gather(rows));
      return batch;
    });
  }

  int64_t size() const override { return std::ssize(rows_); }

 private:
  int64_t CountRows() const {
    const auto& [first_name, first] = *inputs_.begin();
    for (const auto& [name, column] : inputs_) {
      OCTAVO_REQUIRE(column.rows() == first.rows(), Quote(name), " has ", column.rows(),
                     " samples, but ", Quote(first_name), " has ", first.rows());
    }
    OCTAVO_REQUIRE(!labels_ || labels_->rows() == first.rows(), "there are ", labels_->rows(),
                   " labels for ", first.rows(), " samples");
    return first.rows();
  }

  std::string path_;
  InputFile file_;
  int64_t batch_size_;
  std::map<std::string, Column> inputs_;
  std::optional<Column> labels_;
  std::vector<int64_t> rows_;
  int64_t done_ = 0;
};

}  // namespace

std::unique_ptr<DataSource> OpenTensors(const std::string& path,
                                        const std::vector<std::string>& inputs,
                                        const ReadOptions& options) {
  return std::make_unique<TensorSource>(path, inputs, options);
}

}  // namespace octavo
