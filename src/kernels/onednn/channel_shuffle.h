#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace octavo {

/// Copies pixels, picking, repeating or reordering the channels of each.
class ChannelShuffle {
 public:
  /// Channel i of the result is channel `picks[i]` of the source, which has `channels`.
  ChannelShuffle(const std::vector<int64_t>& picks, int64_t channels, size_t element_size);

  bool is_identity() const { return runs_.size() == 1 && result_bytes_ == source_bytes_; }
  /// Of one pixel.
  int64_t result_bytes() const { return result_bytes_; }
  void Apply(const void* source, void* result, int64_t pixels) const;

 private:
  struct Run {
    int64_t offset;
    int64_t bytes;
  };

  int64_t source_bytes_;
  int64_t result_bytes_;
  std::vector<Run> runs_;
  /// The same byte by byte, where the runs are too short to pay for a call each.
  std::vector<int64_t> offsets_;
};

}  // namespace octavo
