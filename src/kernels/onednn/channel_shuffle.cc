#include "kernels/onednn/channel_shuffle.h"

#include <cstring>

namespace octavo {

ChannelShuffle::ChannelShuffle(const std::vector<int64_t>& picks, int64_t channels,
                               size_t element_size) {
  const auto size = static_cast<int64_t>(element_size);
  source_bytes_ = channels * size;
  result_bytes_ = std::ssize(picks) * size;
  for (const int64_t pick : picks) {
    if (runs_.empty() || runs_.back().offset + runs_.back().bytes != pick * size) {
      runs_.push_back({pick * size, 0});
    }
    runs_.back().bytes += size;
  }
  constexpr int64_t kShortestRun = 8;
  if (result_bytes_ >= kShortestRun * std::ssize(runs_)) return;
  for (const Run& run : runs_) {
    for (int64_t i = 0; i < run.bytes; ++i) offsets_.push_back(run.offset + i);
  }
}

void ChannelShuffle::Apply(const void* source, void* result, int64_t pixels) const {
  if (is_identity()) {
    std::memcpy(result, source, pixels * result_bytes_);
    return;
  }
  const auto* from = static_cast<const uint8_t*>(source);
  auto* to = static_cast<uint8_t*>(result);
  for (int64_t pixel = 0; pixel < pixels; ++pixel, from += source_bytes_) {
    if (offsets_.empty()) {
      for (const Run& run : runs_) {
        std::memcpy(to, from + run.offset, run.bytes);
        to += run.bytes;
      }
    } else {
      for (const int64_t offset : offsets_) *to++ = from[offset];
    }
  }
}

}  // namespace octavo
