#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/file.h"

struct z_stream_s;

namespace octavo {

struct ZipMember {
  std::string name;
  /// As they lie in the archive.
  std::string_view bytes;
  bool deflated = false;
  /// Once inflated. Never more than `bytes` can hold.
  uint64_t size = 0;
  std::optional<uint32_t> checksum;
};

bool IsZip(std::string_view bytes);
/// The files of an archive, without its folders.
std::vector<ZipMember> ListZip(std::string_view archive);

/// Reads a member from start to end, and checks its checksum on getting there.
class ZipMemberReader {
 public:
  explicit ZipMemberReader(ZipMember member);

  uint64_t remaining() const { return member_.size - position_; }
  void Read(std::span<char> destination);

 private:
  void Inflate(std::span<char> destination);

  ZipMember member_;
  uint64_t position_ = 0;
  uint32_t checksum_ = 0;
  std::unique_ptr<z_stream_s, void (*)(z_stream_s*)> inflater_;
};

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
