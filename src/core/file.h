#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace octavo {

// Every Error thrown here starts with the path.

/// A whole file, mapped if it can be and read otherwise, as from a pipe.
class MappedFile {
 public:
  explicit MappedFile(const std::string& path);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  std::string_view bytes() const { return bytes_; }
  /// Gives back the pages read so far, which keeps a pass over a large file small. They stay
  /// readable.
  void ReleasePages() const;

 private:
  std::string_view bytes_;
  std::string copy_;
  bool mapped_ = false;
};

std::string ReadFile(const std::string& path);

/// Throws, with no path, if `bytes` are what a failed download leaves: nothing, a web page or a
/// Git LFS pointer. `expected` completes "not ...", as in "an ONNX model".
void RefuseFailedDownload(std::string_view bytes, std::string_view expected);

/// A file that appears whole or not at all: written under a temporary name, which is removed unless
/// Commit succeeds.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void Write(std::string_view bytes);
  /// Ends writing and waits for the disk. Finish every file of a set before committing any.
  void Finish();
  /// Finishes, then renames into place.
  void Commit();

 private:
  std::string path_;
  /// The path with links followed.
  std::string target_;
  /// Empty once renamed, and for a device or pipe, which is written directly.
  std::string temporary_;
  int descriptor_ = -1;
};

void WriteFile(const std::string& path, std::string_view bytes);

bool IsFolder(const std::string& path);
/// In lower case and with its dot, or empty.
std::string Extension(std::string_view path);

}  // namespace octavo
