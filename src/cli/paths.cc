#include "cli/paths.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "cli/flag_values.h"
#include "cli/terminal.h"

namespace octavo::cli {
namespace {

namespace fs = std::filesystem;

/// Sees through links and other spellings, whether or not the files exist.
bool IsSameFile(const std::string& a, const std::string& b) {
  std::error_code ignored;
  return fs::equivalent(a, b, ignored) ||
         fs::weakly_canonical(fs::absolute(a), ignored) == fs::weakly_canonical(fs::absolute(b));
}

std::vector<std::string> FilesRead(const Arguments& arguments) {
  std::vector<std::string> files = {arguments.model, arguments.load.params,
                                    arguments.image_set.class_names, arguments.text.tokenizer,
                                    arguments.text.tokenizer + "/tokenizer.json"};
  const std::vector<std::string> model = ModelFiles(arguments.model);
  files.push_back(model.front());
  if (arguments.load.params.empty()) files.push_back(model.back());
  for (const std::string& path : arguments.data) {
    files.push_back(Exists(path) ? path : SplitName(path).second);
  }
  files.insert(files.end(), arguments.calibrations.begin(), arguments.calibrations.end());
  std::erase_if(files, [](const std::string& file) { return !Exists(file); });
  return files;
}

void CheckWritable(const std::string& path) {
  const fs::path folder = fs::absolute(path).parent_path();
  if (fs::is_directory(path)) throw Error(path + ": this is a folder; name a file in it");
  if (!fs::is_directory(folder)) throw Error(path + ": there is no folder " + folder.string());
  if (!Exists(path) && access(folder.c_str(), W_OK) != 0) {
    throw Error(path + ": cannot write in " + folder.string());
  }
}

}  // namespace

std::string Extension(const std::string& path) {
  std::string extension = fs::path(path).extension().string();
  for (char& letter : extension) letter = std::tolower(static_cast<uint8_t>(letter));
  return extension;
}

bool Exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

const std::string& RequireOutput(const Arguments& arguments) {
  if (arguments.output.empty()) throw UsageError("-o is missing; it names the file to write");
  if (arguments.output.ends_with('/')) {
    throw UsageError("-o names a folder; add a name, as in " + arguments.output + "int8");
  }
  return arguments.output;
}

std::vector<std::string> ModelFiles(const std::string& path) {
  if (Extension(path) == ".onnx") return {path};
  for (const std::string ending : {"-symbol.json", ".json"}) {
    if (!path.ends_with(ending)) continue;
    return {path, path.substr(0, path.size() - ending.size()) + "-0000.params"};
  }
  return {path + "-symbol.json", path + "-0000.params"};
}

bool LacksWeights(const Arguments& arguments) {
  if (Extension(arguments.model) != ".json" || !arguments.load.params.empty()) return false;
  std::error_code ignored;
  const fs::directory_iterator beside(fs::absolute(arguments.model).parent_path(), ignored);
  return std::ranges::none_of(beside,
                              [](const fs::path& path) { return Extension(path) == ".params"; });
}

void CheckOutputs(const Arguments& arguments, std::vector<std::string> outputs) {
  if (Extension(arguments.output) == ".params" || Extension(arguments.report) == ".params") {
    throw UsageError("only a checkpoint's weights end in .params; -o PREFIX writes those too");
  }
  if (!arguments.report.empty()) {
    for (const std::string& output : outputs) {
      if (IsSameFile(output, arguments.report)) throw UsageError("--report and -o name one file");
    }
    outputs.push_back(arguments.report);
  }
  const std::vector<std::string> inputs = FilesRead(arguments);
  for (const std::string& output : outputs) {
    CheckWritable(output);
    for (const std::string& input : inputs) {
      if (!IsSameFile(input, output)) continue;
      throw Error(output + ": this would overwrite the input " + input + "; choose another name");
    }
  }
}

void PrintWritten(const std::vector<std::string>& files) {
  uintmax_t bytes = 0;
  for (const std::string& file : files)
    bytes += fs::is_regular_file(file) ? fs::file_size(file) : 0;
  PrintLine("Wrote " + Join(files, " and ") + " (" + Megabytes(static_cast<double>(bytes)) + ")");
}

}  // namespace octavo::cli
