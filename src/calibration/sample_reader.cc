#include "calibration/sample_reader.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "calibration/running.h"
#include "calibration/sample_axes.h"
#include "calibration/tokens.h"
#include "calibration/whole_feeds.h"
#include "core/check.h"
#include "core/parallel.h"
#include "octavo/image_set.h"
#include "passes/tokens/token_readers.h"

namespace octavo {
namespace {

constexpr size_t kSamplesForEachThread = 8;
constexpr size_t kBytesForEachThread = size_t{8} << 20;

/// `copies` of the tensor, one after another on the first axis.
Tensor Repeated(const Tensor& tensor, int64_t copies) {
  if (copies == 1 || tensor.size() == 0) return tensor.Clone();
  Shape shape = tensor.shape();
  shape[0] *= copies;
  Tensor result = Tensor::Uninitialized(tensor.dtype(), shape);
  for (int64_t i = 0; i < copies; ++i) {
    std::memcpy(static_cast<char*>(result.data()) + i * tensor.size_bytes(), tensor.data(),
                tensor.size_bytes());
  }
  return result;
}

/// A mask on its way into a softmax may hold -inf.
void RequireFinite(const Tensor& input, const Graph& graph, const NodePtr& variable) {
  if (input.dtype() != DType::kFloat32) return;
  std::optional<bool> is_mask;
  for (const float value : input.values<float>()) {
    if (std::isfinite(value)) continue;
    if (!is_mask) is_mask = FindScoreValues(graph)[graph.IdOf(Value{variable})];
    OCTAVO_REQUIRE(value < 0 && *is_mask, "the input ", Quote(variable->name()), " holds ",
                   std::isnan(value) ? "NaN" : "infinity");
  }
}

}  // namespace

SampleReader::SampleReader(const Graph& graph, DataSource& source, Sampling sampling,
                           const Graph* float_form)
    : executor_(graph, SampleOptions()),
      source_(source),
      sampling_(std::move(sampling)),
      judge_(float_form != nullptr ? *float_form : executor_.graph()) {
  OCTAVO_REQUIRE(sampling_.limit.value_or(1) > 0, "the number of examples must be positive, not ",
                 sampling_.limit.value_or(1));
  OCTAVO_REQUIRE(!graph.inputs().empty(), "the model has no input to feed the data to");
}

std::vector<Sample> SampleReader::Next() {
  const auto threads = static_cast<size_t>(AvailableThreads());
  std::vector<Sample> samples;
  size_t bytes = 0;
  while (samples.size() < threads || (samples.size() < threads * kSamplesForEachThread &&
                                      bytes < threads * kBytesForEachThread)) {
    if (sampling_.limit.value_or(1) <= 0 || (next_row_ == rows_ && !ReadBatch())) break;
    samples.push_back(TakeSample());
    if (sampling_.limit) *sampling_.limit -= size_.rows;
    bytes += samples.back().size_bytes();
  }
  return samples;
}

bool SampleReader::ReadBatch() {
  while (!ended_ && next_row_ == rows_) {
    std::optional<Batch> batch = source_.Next();
    ended_ = !batch;
    if (ended_) break;
    batched_ = std::move(batch->inputs);
    labels_ = std::move(batch->labels);
    if (const auto* images = dynamic_cast<const ImageSource*>(&source_)) files_ = images->names();
    WithContext(Cat("batch ", ++batch_index_), [&] { StartBatch(); });
  }
  return !ended_;
}

void SampleReader::SetAsideSharedInputs() {
  shared_.clear();
  if (!axes_.empty()) {
    rows_ = batched_.at(axes_.begin()->first).shape()[axes_.begin()->second];
    for (auto entry = batched_.begin(); entry != batched_.end();) {
      const auto input = entry++;
      if (!axes_.contains(input->first)) shared_.insert(batched_.extract(input));
    }
    return;
  }
  const auto prominence = [](const auto& entry) {
    const Shape& shape = entry.second.shape();
    return std::pair(shape.size(), shape.empty() ? 0 : shape[0]);
  };
  const auto lead = std::ranges::max_element(batched_, {}, prominence);
  OCTAVO_REQUIRE(lead->second.rank() > 0, "the data is one number, and needs a batch axis");
  rows_ = lead->second.shape()[0];

  for (auto entry = batched_.begin(); entry != batched_.end();) {
    if (entry != lead && IsSharedByAllRows(entry->first, entry->second, lead->first)) {
      shared_.insert(batched_.extract(entry++));
      continue;
    }
    OCTAVO_REQUIRE(entry->second.shape()[0] == rows_, "the input ", Quote(lead->first), " has ",
                   rows_, " samples, but ", Quote(entry->first), " has ", entry->second.shape()[0]);
    ++entry;
  }
}

void SampleReader::StartUncutBatch() {
  rows_ = is_stack_ ? batched_.begin()->second.shape()[0] : 1;
  shared_ = is_stack_ ? TensorMap() : std::exchange(batched_, {});
  next_row_ = 0;
  labels_.reset();
  size_ = {};
  axes_.clear();
  sized_shapes_.clear();
}

void SampleReader::StartBatch() {
  OCTAVO_REQUIRE(!batched_.empty(), "it holds no inputs");
  ShapeMap given;
  for (const auto& [name, input] : batched_) given[name] = input.shape();
  const bool is_new = std::exchange(axes_shapes_, given) != given;
  if (is_new) rows_are_coupled_.reset();
  if (sampling_.axes.empty()) {
    is_stack_ = IsStackOfInputs(executor_.graph(), batched_);
    if (is_stack_ || IsOneSample(executor_.graph(), batched_)) return StartUncutBatch();
    if (is_new) axes_ = FindUnusualSampleAxes(judge_, given);
  } else {
    if (is_new) axes_ = StatedSampleAxes(judge_, batched_, sampling_);
    if (axes_.empty()) return StartUncutBatch();
  }
  SetAsideSharedInputs();
  next_row_ = 0;
  const bool has_labels = labels_ && labels_->size() == rows_;
  if (axes_.empty() && rows_ > 1 && !has_labels) {
    if (!rows_are_coupled_) rows_are_coupled_ = RowsAffectEachOther(judge_, batched_, shared_);
    if (*rows_are_coupled_) {
      batched_.merge(shared_);
      return StartUncutBatch();
    }
  }
  if (rows_ == 0) return;
  // Anything but one number a sample, such as a mask or boxes, is no class.
  labels_ = has_labels ? std::optional(labels_->As(DType::kInt64)) : std::nullopt;

  if (!axes_.empty()) {
    size_ = {};
    sized_shapes_.clear();
    return;
  }
  const Graph& graph = executor_.graph();
  const std::vector<Tensor> first = executor_.OrderInputs(Rows(0, 1));
  std::vector<Shape> shapes;
  std::vector<bool> batched;
  for (size_t i = 0; i < first.size(); ++i) {
    shapes.push_back(first[i].shape());
    batched.push_back(!shared_.contains(graph.inputs()[i]->name()));
    if (batched.back()) shapes.back()[0] = rows_;
  }
  if (shapes != sized_shapes_) size_ = FindSampleSize(graph, shapes, batched);
  sized_shapes_ = std::move(shapes);
}

bool SampleReader::IsSharedByAllRows(const std::string& name, const Tensor& input,
                                     const std::string& lead) const {
  if (input.rank() == 0 || (input.shape()[0] == 1 && rows_ != 1)) return true;
  const auto declared_rows = [&](const std::string& wanted) {
    const std::vector<NodePtr>& inputs = executor_.graph().inputs();
    const auto found = std::ranges::find(inputs, wanted, &Node::name);
    return found == inputs.end() ? kUnknownDim : DeclaredRows(**found);
  };
  return input.shape()[0] == declared_rows(name) && declared_rows(name) != declared_rows(lead);
}

TensorMap SampleReader::Rows(int64_t begin, int64_t end) const {
  TensorMap rows = shared_;
  for (const auto& [name, input] : batched_) {
    if (is_stack_) {
      rows.emplace(
          name, input.Slice(begin, end).Reshaped({input.shape().begin() + 1, input.shape().end()}));
      continue;
    }
    // Along an inferred axis, a sample is one entry.
    const int axis = AxisOf(name);
    rows.emplace(name,
                 axis == 0 ? input.Slice(begin, end) : KeepPlaces(input, {&axis, 1}, {&begin, 1}));
  }
  return rows;
}

Sample SampleReader::TakeSample() {
  const int64_t row = std::exchange(next_row_, next_row_ + size_.rows);
  Sample sample{.batch = batch_index_, .row = row};
  if (labels_ && size_.rows == 1) sample.label = labels_->values<int64_t>()[row];
  if (std::ssize(files_) == rows_) sample.file = files_[row];
  WithContext(sample.Place(), [&] {
    sample.inputs = executor_.OrderInputs(Rows(row, next_row_));
    for (size_t i = 0; i < sample.inputs.size(); ++i) {
      const std::string& name = executor_.graph().inputs()[i]->name();
      RequireFinite(sample.inputs[i], executor_.graph(), executor_.graph().inputs()[i]);
      sample.inputs[i] = Repeated(sample.inputs[i], shared_.contains(name) ? 1 : size_.copies);
    }
  });
  return sample;
}

std::optional<Batch> TensorSource::Next() {
  if (std::exchange(read_, true)) return std::nullopt;
  return Batch{.inputs = data_};
}

int64_t TensorSource::size() const {
  // Which of several inputs have samples is not known here.
  if (data_.size() != 1) return 0;
  const Tensor& only = data_.begin()->second;
  return only.rank() > 0 ? only.shape()[0] : 1;
}

}  // namespace octavo
