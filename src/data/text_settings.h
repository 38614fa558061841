#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace octavo {

// The Python package tokenizes, and leaves these two entries in a model's metadata.

/// The contents of a tokenizer.json.
inline constexpr const char* kTokenizerKey = "octavo.tokenizer";
/// TextSettings, as JSON.
inline constexpr const char* kTextKey = "octavo.text";

struct TextSettings {
  int64_t max_length = 0;
  std::string pooling;
};

TextSettings TextSettingsFromJson(std::string_view json);
/// Such as "at most 256 tokens, mean pooling".
std::string ToString(const TextSettings& settings);

}  // namespace octavo
