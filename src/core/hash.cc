#include "core/hash.h"

#include <array>
#include <bit>
#include <cstring>

namespace octavo {
namespace {

constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;

/// SplitMix64's finalizer: a bijection in which each bit affects all others.
uint64_t Mix(uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

}  // namespace

uint64_t HashBytes(const void* data, size_t size, uint64_t seed) {
  // Independent lanes keep the multiplier busy, so a checkpoint's checksum adds little to loading.
  using Block = std::array<uint64_t, 4>;
  Block lanes = {1, 2, 3, 4};
  const auto absorb = [&](size_t offset, size_t length) {
    Block block{};
    std::memcpy(block.data(), static_cast<const char*>(data) + offset, length);
#pragma GCC unroll 4
    for (size_t i = 0; i < lanes.size(); ++i) {
      lanes[i] = std::rotl((lanes[i] ^ block[i]) * kGoldenRatio, 31) * kGoldenRatio;
    }
  };
  size_t offset = 0;
  for (; offset + sizeof(Block) <= size; offset += sizeof(Block)) absorb(offset, sizeof(Block));
  if (offset < size) absorb(offset, size - offset);

  uint64_t hash = Mix(seed + kGoldenRatio) ^ size;
  for (const uint64_t lane : lanes) hash = Mix(hash + kGoldenRatio) ^ lane;
  return Mix(hash);
}

}  // namespace octavo
