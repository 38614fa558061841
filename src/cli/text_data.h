#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/arguments.h"

namespace octavo::cli {

/// Whether the data sets of the command line are texts, and not lists of images.
bool NamesTexts(const Arguments& arguments, const Model& model);

/// The text files of the command line, if any, with the tokenizer and its settings as metadata.
/// Hugging Face's tokenizers have no C++ interface, so the Python package reads them.
class TextData : public DataSet {
 public:
  explicit TextData(const Arguments& arguments);

  std::optional<Batch> Next() override;
  int64_t size() const override { return size_; }
  std::map<std::string, std::string> metadata() const override { return metadata_; }

  const std::vector<std::string>& names() const override { return none_; }
  const std::vector<std::string>& skipped() const override { return none_; }
  std::optional<Preprocess> preprocess() const override { return std::nullopt; }
  int64_t counted_classes() const override { return 0; }

  /// Says so on standard error if labels that are names were numbered in alphabetical order.
  void WarnOfGuessedClasses() const;

 private:
  std::map<int64_t, Batch> batches_;
  int64_t size_ = 0;
  std::map<std::string, std::string> metadata_;
  std::string guessed_classes_;
  std::vector<std::string> none_;
};

}  // namespace octavo::cli
