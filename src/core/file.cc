#include "core/file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

namespace octavo {
namespace {

/// A stream has no size to check first, and some never end.
constexpr size_t kMaxStreamBytes = size_t{1} << 31;
constexpr size_t kHeadBytes = 4096;

int64_t ModifiedAt(const struct stat& status) {
  // Only equality matters, so a far date may wrap.
  return static_cast<int64_t>(static_cast<uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000 +
                              status.st_mtim.tv_nsec);
}

std::string ReadToEnd(int descriptor, const std::string& path) {
  std::string contents;
  std::array<char, 1 << 16> buffer;
  while (const ssize_t count = read(descriptor, buffer.data(), buffer.size())) {
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) FailWithErrno(path, "read");
    OCTAVO_REQUIRE(contents.size() < kMaxStreamBytes, path, ": a stream is limited to 2 GiB");
    contents.append(buffer.data(), count);
  }
  return contents;
}

}  // namespace

InputFile::InputFile(const std::string& path) : path_(path) {
  OCTAVO_REQUIRE(!path.empty(), "the file name is empty");
  descriptor_ = Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!descriptor_.is_open() || fstat(descriptor_.number(), &status) != 0) {
    FailWithErrno(path, "open");
  }
  OCTAVO_REQUIRE(!S_ISDIR(status.st_mode), path, ": this is a folder, not a file");
  size_ = status.st_size;
  modified_ = ModifiedAt(status);
  // The files of /proc and /sys claim a size of nothing or of one page, whatever they hold.
  const bool has_no_size = size_ == 0 || (size_ == kHeadBytes && status.st_blocks == 0);
  if (S_ISREG(status.st_mode) && !has_no_size) return;
  piped_ = ReadToEnd(descriptor_.number(), path);
  in_memory_ = piped_;
  size_ = piped_.size();
}

void InputFile::Read(uint64_t offset, std::span<char> destination) const {
  OCTAVO_REQUIRE(offset <= size_ && destination.size() <= size_ - offset, "the file is cut short");
  if (in_memory_) {
    in_memory_->copy(destination.data(), destination.size(), offset);
    return;
  }
  while (!destination.empty()) {
    const ssize_t count = pread(descriptor_.number(), destination.data(), destination.size(),
                                static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    OCTAVO_REQUIRE(count >= 0, "cannot read: ", std::generic_category().message(errno));
    if (count == 0) break;
    destination = destination.subspan(count);
    offset += count;
  }
  struct stat status{};
  OCTAVO_REQUIRE(destination.empty() && fstat(descriptor_.number(), &status) == 0 &&
                     static_cast<uint64_t>(status.st_size) == size_ &&
                     ModifiedAt(status) == modified_,
                 "the file was changed while it was being read");
}

std::string InputFile::ReadAll() const {
  std::string bytes(size_, '\0');
  Read(0, bytes);
  return bytes;
}

std::string InputFile::Head() const {
  std::string bytes(std::min<uint64_t>(size_, kHeadBytes), '\0');
  Read(0, bytes);
  return bytes;
}

bool InputFile::WasReplaced() const { return !in_memory_ && !descriptor_.IsAt(path_); }

std::string ReadFile(const std::string& path) {
  const InputFile file(path);
  return WithContext(path, [&] { return file.ReadAll(); });
}

void RefuseFailedDownload(std::string_view bytes, std::string_view expected) {
  OCTAVO_REQUIRE(!bytes.empty(), "the file is empty, not ", expected);
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  const std::string start = ToLower(Trim(bytes.substr(0, 256)));
  OCTAVO_REQUIRE(!start.starts_with("version https://git-lfs"), "this is a Git LFS pointer, not ",
                 expected, "; fetch the real file with `git lfs pull`");
  for (const char* tag : {"<!doctype", "<html", "<head", "<body", "<?xml", "<!--"}) {
    OCTAVO_REQUIRE(!start.starts_with(tag), "this is a web page, not ", expected,
                   "; download the raw file again");
  }
}

bool IsFolder(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

std::string FolderOf(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == std::string::npos ? "./" : path.substr(0, slash + 1);
}

std::string FollowLink(const std::string& path) {
  struct stat status{};
  std::array<char, PATH_MAX> resolved;
  const bool is_link = lstat(path.c_str(), &status) == 0 && S_ISLNK(status.st_mode);
  return is_link && realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : path;
}

std::string Extension(std::string_view path) {
  const size_t last = path.find_last_of("./");
  return last == std::string_view::npos || path[last] == '/' ? "" : ToLower(path.substr(last));
}

}  // namespace octavo
