#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace octavo {

/// A quick 64-bit content hash. Saved files hold its values, so it must never change.
uint64_t HashBytes(const void* data, size_t size, uint64_t seed = 0);

inline uint64_t HashText(std::string_view text, uint64_t seed = 0) {
  return HashBytes(text.data(), text.size(), seed);
}

}  // namespace octavo
