#include "cli/data_flags.h"

#include <algorithm>

#include "cli/terminal.h"
#include "cli/text_data.h"

namespace octavo::cli {
namespace {

/// As in MXNet's scripts, so that a number of batches means what it did there.
constexpr int64_t kDefaultBatchSize = 32;
constexpr size_t kMaxSkippedShown = 10;

}  // namespace

DataOptions ChooseDataOptions(const Arguments& arguments) {
  const int64_t unit = arguments.batch_size.value_or(kDefaultBatchSize);
  ReadOptions read{.batch_size = unit,
                   .skip = arguments.skipped_batches * unit,
                   .shard = arguments.shard,
                   .shards = arguments.shards,
                   .threads = arguments.session.threads};
  if (arguments.num_batches) read.limit = *arguments.num_batches * unit;
  // Sets are often sorted by class, so their start is no fair sample.
  if (arguments.shuffle && read.limit) read.shuffle_seed = arguments.shuffle_seed;
  const bool reads_whole =
      !arguments.sampling.axes.empty() && std::ranges::all_of(arguments.data, IsTensorFile);
  if (reads_whole && (read.shards > 1 || read.skip > 0)) {
    throw UsageError("--sample-axis reads each file whole, so it cannot shard or skip");
  }
  return {.read = read,
          .preprocess = arguments.image,
          .images = arguments.image_set,
          .default_preprocess = true,
          .whole_input = reads_whole ? std::optional<std::string>("") : std::nullopt};
}

Sampling ChooseSampling(const Arguments& arguments) {
  Sampling sampling = arguments.sampling;
  if (const std::optional<int64_t> limit = ChooseDataOptions(arguments).read.limit;
      limit && !arguments.data.empty()) {
    sampling.limit = *limit * std::ssize(arguments.data);
  }
  return sampling;
}

std::unique_ptr<DataSet> OpenNamedData(const Arguments& arguments, const Model& model,
                                       const DataOptions& options) {
  if (NamesTexts(arguments, model)) return std::make_unique<TextData>(arguments);
  return OpenData(arguments.data, model, options);
}

std::vector<std::string> ReportSkipped(const DataSet& data) {
  const std::vector<std::string>& messages = data.skipped();
  if (!messages.empty()) Complain("skipped " + Plural(std::ssize(messages), "bad image"));
  for (size_t i = 0; i < std::min(messages.size(), kMaxSkippedShown); ++i) {
    Complain("skipped " + messages[i]);
  }
  return messages;
}

}  // namespace octavo::cli
