#include "cli/python_helpers.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <system_error>

#include "octavo/tensor_files.h"

namespace octavo::cli {
namespace {

/// The Python package's entry point sets it to its own interpreter.
constexpr const char* kPythonVariable = "OCTAVO_PYTHON";

/// Runs a program that writes a file of tensors to its standard output.
TensorMap TensorsFrom(std::vector<std::string> words, const std::string& advice) {
  const int output = memfd_create("tensors", MFD_CLOEXEC);
  if (output < 0)
    throw std::system_error(errno, std::generic_category(), "cannot hold Python's answer");
  const std::unique_ptr<const int, void (*)(const int*)> closer(
      &output, [](const int* descriptor) { close(*descriptor); });
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  pid_t child = 0;
  const int failure =
      posix_spawnp(&child, pointers[0], &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) {
    throw std::system_error(failure, std::generic_category(), "cannot run " + words[0]);
  }
  int status = 0;
  if (waitpid(child, &status, 0) == child && status != 0) {
    throw Error(words[0] + " failed; it needs " + advice);
  }
  return ReadTensors("/proc/self/fd/" + std::to_string(output));
}

}  // namespace

TensorMap AskPython(const std::string& module, const std::vector<std::string>& arguments,
                    const std::string& task, const std::string& extra) {
  const std::string advice = "pip install 'octavo[" + extra + "]'";
  const char* python = std::getenv(kPythonVariable);
  if (python == nullptr || *python == '\0') {
    throw Error(task + " needs the octavo command of the Python package: " + advice +
                ", and run that one, or set " + kPythonVariable + " to the Python that has it");
  }
  std::vector<std::string> words = {python, "-P", "-m", module};
  words.insert(words.end(), arguments.begin(), arguments.end());
  TensorMap answer = TensorsFrom(std::move(words), advice);
  if (answer.contains("error")) throw Error(TextOf(answer["error"]));
  return answer;
}

std::string TextOf(const Tensor& bytes) {
  return {static_cast<const char*>(bytes.data()), bytes.size_bytes()};
}

bool IsHubName(const std::string& path) { return path.starts_with("hf://"); }

Model LoadModel(const std::string& path, const LoadOptions& options) {
  if (!IsHubName(path)) return Load(path, options);
  const TensorMap answer = AskPython("octavo._fetch_model", {path}, "a hub name", "hub");
  Model model = Load(TextOf(answer.at("path")), options);
  const std::string prefix = "metadata ";
  for (const auto& [key, text] : answer) {
    if (key.starts_with(prefix) && !model.metadata().contains(key.substr(prefix.size()))) {
      model = model.WithMetadata(key.substr(prefix.size()), TextOf(text));
    }
  }
  return model;
}

}  // namespace octavo::cli
