// libFuzzer's entry points. Its first argument, --TARGET, chooses the parser.

#include <cstdint>

#include "fuzz/targets.h"

namespace {

const char* target = "";

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  if (*argc > 1 && std::string_view((*argv)[1]).starts_with("--")) target = (*argv)[1] + 2;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  octavo::RunFuzzTarget(target, {reinterpret_cast<const char*>(data), size});
  return 0;
}
