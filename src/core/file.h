#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/descriptor.h"

namespace octavo {

/// A file to read in any order, from any thread. It is never mapped, since a mapped file that
/// another process cuts short kills its reader. A pipe is read whole on opening.
class InputFile {
 public:
  /// An Error starts with the path here, and has none in any other member.
  explicit InputFile(const std::string& path);
  /// Stands for a file with these contents, which must outlive it.
  static InputFile Of(std::string_view bytes) { return {bytes, nullptr}; }
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  uint64_t size() const { return size_; }
  /// Throws if the file has been written to since it was opened.
  void Read(uint64_t offset, std::span<char> destination) const;
  std::string ReadAll() const;
  /// Enough of the start to tell what kind of file it is.
  std::string Head() const;

  /// Whether its path now leads to another file, or to none. That does not disturb reading.
  bool WasReplaced() const;

 private:
  InputFile(std::string_view bytes, std::nullptr_t) : size_(bytes.size()), in_memory_(bytes) {}

  std::string path_;
  Descriptor descriptor_;
  uint64_t size_ = 0;
  int64_t modified_ = 0;
  std::string piped_;
  std::optional<std::string_view> in_memory_;
};

/// An Error starts with the path.
std::string ReadFile(const std::string& path);

/// Throws, with no path, if `bytes` are what a failed download leaves: nothing, a web page or a
/// Git LFS pointer. `expected` completes "not ...", as in "an ONNX model".
void RefuseFailedDownload(std::string_view bytes, std::string_view expected);

/// A file that appears whole or not at all: written under a temporary name, which is removed unless
/// Commit succeeds. Making one removes those that killed writers left in its folder. An Error
/// starts with the path.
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
  /// Locked while open, which shows that its writer lives.
  Descriptor descriptor_;
  bool finished_ = false;
};

void WriteFile(const std::string& path, std::string_view bytes);

/// Makes the threads and processes that save to `path` take turns. A holder's death frees it.
class SaveLock {
 public:
  explicit SaveLock(const std::string& path);
  ~SaveLock();
  SaveLock(const SaveLock&) = delete;
  SaveLock& operator=(const SaveLock&) = delete;

 private:
  std::string lock_path_;
  Descriptor descriptor_;
};

bool IsFolder(const std::string& path);
/// With its last slash.
std::string FolderOf(const std::string& path);
/// Where a link leads. Any other path comes back as it is.
std::string FollowLink(const std::string& path);
/// In lower case and with its dot, or empty.
std::string Extension(std::string_view path);

}  // namespace octavo
