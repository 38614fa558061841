#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "octavo/data_set.h"
#include "octavo/files.h"
#include "octavo/quantize.h"
#include "octavo/session.h"

namespace octavo::cli {

enum ExitStatus : uint8_t { kSuccess, kBadInput, kBadUsage };

/// A command line that is wrong whatever the files hold.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The first three replace what was saved with the model.
struct TextFlags {
  std::string tokenizer;
  std::optional<int64_t> max_length;
  std::string pooling;
  std::vector<std::string> columns;
  std::string label_column;

  bool operator==(const TextFlags&) const = default;
};

/// The command line. A command reads the fields that it has flags for.
struct Arguments {
  int (*command)(const Arguments&) = nullptr;

  std::string model;
  LoadOptions load;
  /// eval's reference, or bench's second model.
  std::string other_model;
  std::string other_params;

  /// Data sets, images, tensor files or calibrations.
  std::vector<std::string> data;
  /// Whether the flag for a data set named any of them.
  bool is_data_set = false;
  PreprocessOverrides image;
  ImageSetOptions image_set;
  TextFlags text;
  std::optional<int64_t> batch_size;
  std::optional<int64_t> num_batches;
  int64_t skipped_batches = 0;
  bool shuffle = true;
  uint64_t shuffle_seed = 0;
  int64_t shard = 0;
  int64_t shards = 1;
  Sampling sampling;
  std::string annotations;
  /// By input name, or "" for the only input.
  ShapeMap input_shapes;
  /// The same for the ONNX file to write.
  ShapeMap declared_shapes;

  std::vector<std::string> calibrations;
  QuantizeOptions quantize;
  bool exclude_first_conv = false;
  Budget budget;

  SessionOptions session;
  int top = 5;
  double seconds = 2;
  bool profile = false;
  bool dot = false;

  std::string output;
  std::string report;
  bool json = false;
  bool quiet = false;
};

/// nullopt if it printed the help or the version. Throws UsageError.
std::optional<Arguments> ParseCommandLine(int count, const char* const* words);

int QuantizeCommand(const Arguments& arguments);
int CalibrateCommand(const Arguments& arguments);
int RunCommand(const Arguments& arguments);
int EvalCommand(const Arguments& arguments);
int BenchCommand(const Arguments& arguments);
int InspectCommand(const Arguments& arguments);
int ConvertCommand(const Arguments& arguments);

}  // namespace octavo::cli
