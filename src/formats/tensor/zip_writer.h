#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/file.h"

namespace octavo {

/// Writes an uncompressed zip64 archive.
class ZipWriter {
 public:
  explicit ZipWriter(AtomicFile& file) : file_(file) {}

  /// The member holds `head` and then `body`.
  void Add(const std::string& name, std::string_view head, std::string_view body);
  void Finish();

 private:
  AtomicFile& file_;
  std::string directory_;
  uint64_t count_ = 0;
  uint64_t offset_ = 0;
};

}  // namespace octavo
