#include "cli/text_data.h"

#include <algorithm>

#include "cli/paths.h"
#include "cli/python_helpers.h"
#include "cli/terminal.h"

namespace octavo::cli {
namespace {

/// The command line of python/octavo/_tokenize_files.py, which also describes what comes back.
std::vector<std::string> TokenizingCommand(const Arguments& arguments) {
  std::vector<std::string> words;
  const auto add = [&](const std::string& name, const std::string& value) {
    if (!value.empty()) words.push_back("--" + name + "=" + value);
  };
  const auto add_number = [&](const std::string& name, auto number) {
    if (number) add(name, std::to_string(*number));
  };
  add("model", arguments.model);
  add("params", arguments.load.params);
  add_number("epoch", arguments.load.epoch);
  for (const std::string& output : arguments.load.outputs) add("output", output);
  add("reference", arguments.other_model);
  add("reference-params", arguments.other_params);

  for (const std::string& path : arguments.data) add("file", path);
  const TextFlags& text = arguments.text;
  add("tokenizer", text.tokenizer);
  add_number("max-length", text.max_length);
  add("pooling", text.pooling);
  for (const std::string& column : text.columns) add("column", column);
  add("label-column", text.label_column);
  add("classes", arguments.image_set.class_names);

  add_number("batch-size", arguments.batch_size);
  add_number("batches", arguments.num_batches);
  add("skipped-batches", std::to_string(arguments.skipped_batches));
  if (arguments.shuffle) add("seed", std::to_string(arguments.shuffle_seed));
  add("shard", std::to_string(arguments.shard));
  add("shards", std::to_string(arguments.shards));
  return words;
}

}  // namespace

bool NamesTexts(const Arguments& arguments, const Model& model) {
  if (arguments.text != TextFlags{}) return true;
  const bool takes_ids = std::ranges::any_of(model.inputs(), [](const ValueSummary& input) {
    const bool is_integer = input.dtype == DType::kInt64 || input.dtype == DType::kInt32;
    return is_integer && (!input.shape || input.shape->size() == 2);
  });
  if (!takes_ids && !model.metadata().contains("octavo.tokenizer")) return false;
  return std::ranges::any_of(arguments.data, [](const std::string& path) {
    const std::string extension = Extension(path);
    return extension == ".txt" || extension == ".tsv" || extension == ".csv";
  });
}

TextData::TextData(const Arguments& arguments) {
  if (arguments.image != PreprocessOverrides{})
    throw UsageError("the image flags do not apply to text");
  for (const auto& [key, tensor] :
       AskPython("octavo._tokenize_files", TokenizingCommand(arguments), "text", "text")) {
    const std::string kind = key.substr(0, key.find(' '));
    const std::string name = key.substr(std::min(kind.size() + 1, key.size()));
    if (kind == "metadata") {
      metadata_[name] = TextOf(tensor);
    } else if (kind == "classes") {
      guessed_classes_ = TextOf(tensor);
    } else if (name.empty()) {
      batches_[std::stoll(kind)].labels = tensor;
    } else {
      batches_[std::stoll(kind)].inputs[name] = tensor;
    }
  }
  for (const auto& [number, batch] : batches_) size_ += batch.inputs.begin()->second.shape()[0];
}

std::optional<Batch> TextData::Next() {
  if (batches_.empty()) return std::nullopt;
  return std::move(batches_.extract(batches_.begin()).mapped());
}

void TextData::WarnOfGuessedClasses() const {
  if (guessed_classes_.empty()) return;
  Complain("warning: the labels are numbered in the order " + guessed_classes_ +
           "; --labels FILE numbers them as the model does");
}

}  // namespace octavo::cli
