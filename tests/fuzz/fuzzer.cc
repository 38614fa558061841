// libFuzzer's entry points. Its first argument, --TARGET, chooses the parser.

#include <span>

#include "core/file.h"
#include "core/text.h"
#include "fuzz/targets.h"
#include "mutators.h"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the runtimes' names.
extern "C" size_t LLVMFuzzerMutate(char* data, size_t size, size_t max_size);
extern "C" void __ubsan_get_current_report_data(const char** kind, const char** message,
                                                const char** file, unsigned* line, unsigned* column,
                                                char** address);

namespace {

std::string target;
std::string artifact_prefix;
std::string_view current_input;

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  for (const std::string_view word : std::span(*argv, *argc)) {
    if (word.starts_with("--")) target = word.substr(2);
    if (word.starts_with("-artifact_prefix=")) artifact_prefix = word.substr(word.find('=') + 1);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  current_input = {data, size};
  octavo::RunFuzzTarget(target, current_input);
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t max_size, unsigned seed) {
  const auto mutate = target == "symbol" ? octavo::MutateSymbol
                      : target == "onnx" ? octavo::MutateMessage
                                         : nullptr;
  std::minstd_rand random(seed);
  if (mutate == nullptr || random() % 8 == 0) return LLVMFuzzerMutate(data, size, max_size);
  return mutate({data, size}, random).copy(data, max_size);
}

/// Keeps one input for each line with undefined behaviour.
extern "C" [[gnu::visibility("default")]] void __ubsan_on_report() {
  if (artifact_prefix.empty()) return;
  const char* unused_text = nullptr;
  const char* file = nullptr;
  unsigned line = 0;
  unsigned column = 0;
  char* address = nullptr;
  __ubsan_get_current_report_data(&unused_text, &unused_text, &file, &line, &column, &address);
  const std::string_view path = file;
  octavo::WriteFile(octavo::Cat(artifact_prefix, path.substr(path.rfind('/') + 1), '-', line),
                    current_input);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
