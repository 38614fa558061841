#include "io/onnx/symbols.h"

#include <algorithm>

#include "core/text.h"

namespace octavo::onnx_io {
namespace {

constexpr std::string_view kKeyPrefix = "onnx.dimensions.";
/// Symbols such as "Max(1, n)" hold commas.
constexpr char kSeparator = ';';

}  // namespace

void StoreSymbols(const OnnxPort& port, Metadata& metadata) {
  if (std::ranges::all_of(port.symbols, &std::string::empty)) return;
  metadata[Cat(kKeyPrefix, port.name)] = Join(port.symbols, Cat(kSeparator));
}

std::vector<std::string> FindSymbols(const Metadata& metadata, const std::string& port, int rank) {
  std::vector<std::string> symbols(1);
  if (const auto found = metadata.find(Cat(kKeyPrefix, port)); found != metadata.end()) {
    for (const char letter : found->second) {
      if (letter == kSeparator) {
        symbols.emplace_back();
      } else {
        symbols.back() += letter;
      }
    }
  }
  return std::ssize(symbols) == rank ? symbols : std::vector<std::string>(rank);
}

Metadata WithoutSymbols(Metadata metadata) {
  std::erase_if(metadata, [](const auto& entry) { return entry.first.starts_with(kKeyPrefix); });
  return metadata;
}

}  // namespace octavo::onnx_io
