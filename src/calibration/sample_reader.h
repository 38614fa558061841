#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "calibration/input_shapes.h"
#include "calibration/samples.h"
#include "octavo/data_source.h"
#include "runtime/executor.h"

namespace octavo {

/// Cuts a data source's batches into checked samples for a graph. The source's own exceptions pass
/// through unchanged.
class SampleReader {
 public:
  /// `float_form` has the same inputs, and is asked in the graph's place where the samples lie.
  SampleReader(const Graph& graph, DataSource& source, Sampling sampling = {},
               const Graph* float_form = nullptr);

  /// The next few samples, enough to keep every thread busy, or none at the end. They own their
  /// memory.
  std::vector<Sample> Next();

 private:
  bool ReadBatch();
  void StartBatch();
  void StartUncutBatch();
  void SetAsideSharedInputs();
  int AxisOf(const std::string& name) const { return axes_.empty() ? 0 : axes_.at(name); }
  bool IsSharedByAllRows(const std::string& name, const Tensor& input,
                         const std::string& lead) const;
  TensorMap Rows(int64_t begin, int64_t end) const;
  Sample TakeSample();

  /// Only matches names and converts types.
  Executor executor_;
  DataSource& source_;
  /// Its limit counts down.
  Sampling sampling_;
  const Graph& judge_;
  bool ended_ = false;
  int64_t batch_index_ = -1;
  /// The current batch: inputs with a row for each sample, and those that all samples share.
  TensorMap batched_;
  TensorMap shared_;
  /// Of the batched inputs, unless they are all 0, and the shapes that they were found for.
  std::map<std::string, int> axes_;
  ShapeMap axes_shapes_;
  /// For those shapes, once it has been asked.
  std::optional<bool> rows_are_coupled_;
  std::vector<std::string> files_;
  /// Whether a sample loses its batch axis.
  bool is_stack_ = false;
  std::optional<Tensor> labels_;
  int64_t rows_ = 0;
  int64_t next_row_ = 0;
  SampleSize size_;
  /// What `size_` was found for.
  std::vector<Shape> sized_shapes_;
};

/// One batch of a model's only input.
class TensorSource : public DataSource {
 public:
  explicit TensorSource(TensorMap data) : data_(std::move(data)) {}
  explicit TensorSource(const Tensor& data) : data_{{"", data}} {}

  std::optional<Batch> Next() override;
  int64_t size() const override;

 private:
  TensorMap data_;
  bool read_ = false;
};

}  // namespace octavo
