#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/file.h"
#include "formats/tensor/array_reader.h"

namespace octavo {

bool IsZip(std::string_view bytes);

/// For one thread at a time. The file must outlive it and the streams that it opens.
class ZipReader {
 public:
  struct Member {
    std::string name;
    uint64_t index = 0;
    /// Once inflated. Never more than its bytes in the archive can hold.
    uint64_t size = 0;
  };

  explicit ZipReader(const InputFile& file);

  /// Without the folders.
  const std::vector<Member>& members() const { return members_; }
  /// The stream checks the member's checksum on getting to its end.
  std::unique_ptr<ByteStream> Open(const Member& member) const;

 private:
  struct Archive;
  class MemberStream;

  std::shared_ptr<Archive> archive_;
  std::vector<Member> members_;
};

}  // namespace octavo
