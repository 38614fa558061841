#include "core/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "core/check.h"

namespace octavo {
namespace {

/// A stream has no size to check first, and some never end.
constexpr size_t kMaxStreamBytes = size_t{1} << 31;

[[noreturn]] void FailWithErrno(const std::string& path, const char* action) {
  const int code = errno;
  Fail(path, ": cannot ", action, ": ", std::generic_category().message(code));
}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int number() const { return number_; }

 private:
  int number_;
};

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

/// With its last slash.
std::string FolderOf(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == std::string::npos ? "./" : path.substr(0, slash + 1);
}

std::string FollowLinks(const std::string& path) {
  std::array<char, PATH_MAX> resolved;
  return realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : path;
}

}  // namespace

MappedFile::MappedFile(const std::string& path) {
  OCTAVO_REQUIRE(!path.empty(), "the file name is empty");
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (file.number() < 0 || fstat(file.number(), &status) != 0) FailWithErrno(path, "open");
  OCTAVO_REQUIRE(!S_ISDIR(status.st_mode), path, ": this is a folder, not a file");
  if (S_ISREG(status.st_mode) && status.st_size > 0) {
    const auto size = static_cast<size_t>(status.st_size);
    const void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number(), 0);
    if (address != MAP_FAILED) {
      bytes_ = {static_cast<const char*>(address), size};
      mapped_ = true;
      return;
    }
    if (errno == ENOMEM) FailWithErrno(path, "read");
  }
  copy_ = ReadToEnd(file.number(), path);
  bytes_ = copy_;
}

MappedFile::~MappedFile() {
  if (mapped_) munmap(const_cast<char*>(&bytes_.front()), bytes_.size());
}

void MappedFile::ReleasePages() const {
  if (mapped_) madvise(const_cast<char*>(&bytes_.front()), bytes_.size(), MADV_DONTNEED);
}

std::string ReadFile(const std::string& path) { return std::string(MappedFile(path).bytes()); }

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

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)), target_(FollowLinks(path_)) {
  OCTAVO_REQUIRE(!path_.empty(), "the output's file name is empty");
  struct stat status{};
  const bool exists = stat(target_.c_str(), &status) == 0;
  OCTAVO_REQUIRE(!exists || !S_ISDIR(status.st_mode), path_, ": this is a folder, not a file");
  if (exists && !S_ISREG(status.st_mode)) {
    descriptor_ = open(target_.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    static std::atomic<uint64_t> count = 0;
    do {
      temporary_ = Cat(FolderOf(target_), ".octavo-", getpid(), '-', count++, ".tmp");
      descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    } while (descriptor_ < 0 && errno == EEXIST);
    if (descriptor_ >= 0 && exists) fchmod(descriptor_, status.st_mode & 0777);
  }
  if (descriptor_ < 0) FailWithErrno(path_, "write");
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) FailWithErrno(path_, "write");
    bytes.remove_prefix(count);
  }
}

void AtomicFile::Finish() {
  if (descriptor_ < 0) return;
  // EINVAL: this kind of file has nothing to flush.
  if (fsync(descriptor_) != 0 && errno != EINVAL) FailWithErrno(path_, "write");
  if (close(std::exchange(descriptor_, -1)) != 0) FailWithErrno(path_, "write");
}

void AtomicFile::Commit() {
  Finish();
  if (temporary_.empty()) return;
  if (rename(temporary_.c_str(), target_.c_str()) != 0) FailWithErrno(path_, "write");
  temporary_.clear();
  // Makes the new name last too. The file is in place either way.
  const Descriptor folder(open(FolderOf(target_).c_str(), O_RDONLY | O_CLOEXEC));
  if (folder.number() >= 0) fsync(folder.number());
}

void WriteFile(const std::string& path, std::string_view bytes) {
  AtomicFile file(path);
  file.Write(bytes);
  file.Commit();
}

bool IsFolder(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

std::string Extension(std::string_view path) {
  const size_t last = path.find_last_of("./");
  return last == std::string_view::npos || path[last] == '/' ? "" : ToLower(path.substr(last));
}

}  // namespace octavo
