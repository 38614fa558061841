#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/arguments.h"

namespace octavo::cli {

bool IsTensorFile(const std::string& path);

/// Gives a tensor from a file the type of the model's input. uint8 for a float input counts as
/// pixels and is normalized, if the flags or the model give a mean or std.
class TensorAdapter {
 public:
  TensorAdapter(const ImageFlags& flags, const std::vector<Model>& models);

  /// `path` is for messages.
  Tensor Adapt(const std::string& path, const Tensor& tensor, DType wanted);
  /// What was done to pixels, once there have been any.
  const std::optional<Preprocess>& applied() const { return applied_; }

 private:
  bool has_flags_;
  bool has_saved_ = false;
  Preprocess preprocess_;
  std::optional<Preprocess> applied_;
};

/// The data sets of the command line, one after another.
class DataSet : public DataSource {
 public:
  /// The data is for the first of `models`. The others may lend their saved preprocessing.
  DataSet(const Arguments& arguments, const std::vector<Model>& models);

  std::optional<Batch> Next() override;
  int64_t size() const override;
  std::map<std::string, std::string> metadata() const override;

  /// nullopt for tensors that went in unchanged.
  std::optional<Preprocess> preprocess() const;
  /// What the last batch's images are called. Empty for tensors.
  std::vector<std::string> names() const;
  /// How many class folders were numbered by the order of their names, or 0.
  int64_t counted_classes() const { return counted_classes_; }
  /// Says on standard error what --skip-bad left out, and returns the messages.
  std::vector<std::string> ReportSkipped() const;

 private:
  struct Part {
    std::string path;
    std::unique_ptr<DataSource> source;
    /// The same object, unless it reads tensors.
    const ImageSource* images = nullptr;
  };

  Part Open(const std::string& path, const Arguments& arguments, const std::vector<Model>& models);
  std::optional<Batch> Read(Part& part);

  std::vector<ValueSummary> inputs_;
  TensorAdapter adapter_;
  std::optional<Preprocess> image_preprocess_;
  int64_t counted_classes_ = 0;
  std::vector<Part> parts_;
  size_t current_ = 0;
  /// Read early, since the metadata of tensors depends on their type.
  std::optional<Batch> first_;
};

}  // namespace octavo::cli
