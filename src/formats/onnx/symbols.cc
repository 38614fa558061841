#include "formats/onnx/symbols.h"

#include <algorithm>
#include <charconv>

#include "core/text.h"

namespace octavo::onnx_io {
namespace {

constexpr std::string_view kKeyPrefix = "onnx.dimensions.";
/// Symbols such as "Max(1, n)" hold commas.
constexpr char kSeparator = ';';

std::vector<std::string> Entries(const std::string& text) {
  std::vector<std::string> entries(1);
  for (const char letter : text) {
    if (letter == kSeparator) {
      entries.emplace_back();
    } else {
      entries.back() += letter;
    }
  }
  return entries;
}

}  // namespace

std::string SymbolsKey(const std::string& port) { return Cat(kKeyPrefix, port); }

void StoreSymbols(const OnnxPort& port, Metadata& metadata) {
  if (std::ranges::all_of(port.symbols, &std::string::empty)) return;
  std::vector<std::string> entries = port.symbols;
  for (size_t axis = 0; axis < entries.size(); ++axis) {
    if ((*port.shape)[axis] != kUnknownDim) entries[axis] = Cat((*port.shape)[axis]);
  }
  metadata[SymbolsKey(port.name)] = Join(entries, Cat(kSeparator));
}

void RestoreSymbols(OnnxPort& port, const Metadata& metadata) {
  Shape& shape = port.shape.value();
  port.symbols.assign(shape.size(), "");
  const auto stored = metadata.find(SymbolsKey(port.name));
  if (stored == metadata.end()) return;
  const std::vector<std::string> entries = Entries(stored->second);
  for (size_t axis = 0; axis < shape.size() && entries.size() == shape.size(); ++axis) {
    const std::string& entry = entries[axis];
    int64_t size = 0;
    const char* end = std::from_chars(entry.data(), entry.data() + entry.size(), size).ptr;
    if (size <= 0 || end != entry.data() + entry.size()) {
      port.symbols[axis] = entry;
    } else if (shape[axis] == kUnknownDim) {
      shape[axis] = size;
    }
  }
}

Metadata WithoutSymbols(Metadata metadata) {
  std::erase_if(metadata, [](const auto& entry) { return entry.first.starts_with(kKeyPrefix); });
  return metadata;
}

}  // namespace octavo::onnx_io
