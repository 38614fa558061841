#include <fcntl.h>
#include <sys/file.h>

#include <atomic>
#include <filesystem>

#include "core/file.h"
#include "core/hash.h"

namespace octavo {
namespace {

/// Of every file that exists only during a save. Its owner holds a lock on it, and only the holder
/// of that lock may remove it.
constexpr std::string_view kScratchPrefix = ".octavo-saving-";

/// Waits for the lock. False if the file was removed meanwhile. A file system without locks gives
/// them to nobody, so there nothing is removed.
bool LockScratch(const Descriptor& file, const std::string& path) {
  while (flock(file.number(), LOCK_EX) != 0 && errno == EINTR) {
  }
  return file.IsAt(path);
}

/// NFS locks only what is open for writing, but another user's file may allow only reading.
Descriptor OpenScratch(const std::string& path, int flags) {
  flags |= O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
  Descriptor file(open(path.c_str(), O_RDWR | flags, 0666));
  if (file.is_open() || errno != EACCES) return file;
  return Descriptor(open(path.c_str(), O_RDONLY | flags, 0666));
}

void RemoveAbandonedScratch(const std::string& folder) {
  namespace fs = std::filesystem;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (!entry->path().filename().native().starts_with(kScratchPrefix)) continue;
    const std::string& path = entry->path().native();
    const Descriptor file = OpenScratch(path, 0);
    if (!file.is_open() || flock(file.number(), LOCK_EX | LOCK_NB) != 0) continue;
    if (file.IsAt(path)) unlink(path.c_str());
    flock(file.number(), LOCK_UN);
  }
}

}  // namespace

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)), target_(FollowLink(path_)) {
  OCTAVO_REQUIRE(!path_.empty(), "the output's file name is empty");
  struct stat status{};
  const bool exists = stat(target_.c_str(), &status) == 0;
  OCTAVO_REQUIRE(!exists || !S_ISDIR(status.st_mode), path_, ": this is a folder, not a file");
  if (exists && !S_ISREG(status.st_mode)) {
    descriptor_ = Descriptor(open(target_.c_str(), O_WRONLY | O_CLOEXEC));
    if (!descriptor_.is_open()) FailWithErrno(path_, "write");
    return;
  }
  // First, since they may hold the room that this file needs.
  RemoveAbandonedScratch(FolderOf(target_));
  static std::atomic<uint64_t> count = 0;
  do {
    temporary_ = Cat(FolderOf(target_), kScratchPrefix, getpid(), '-', count++, ".tmp");
    const int number = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (number < 0 && errno != EEXIST) FailWithErrno(path_, "write");
    descriptor_ = Descriptor(number);
  } while (!descriptor_.is_open() || !LockScratch(descriptor_, temporary_));
  if (exists) fchmod(descriptor_.number(), status.st_mode & 0777);
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::Write(std::string_view bytes) {
  if (!descriptor_.WriteAll(bytes)) FailWithErrno(path_, "write");
}

void AtomicFile::Finish() {
  if (finished_) return;
  // EINVAL: this kind of file has nothing to flush.
  if (fsync(descriptor_.number()) != 0 && errno != EINVAL) FailWithErrno(path_, "write");
  finished_ = true;
}

void AtomicFile::Commit() {
  Finish();
  if (temporary_.empty()) return;
  if (rename(temporary_.c_str(), target_.c_str()) != 0) FailWithErrno(path_, "write");
  temporary_.clear();
  flock(descriptor_.number(), LOCK_UN);
  // Makes the new name last too. The file is in place either way.
  const Descriptor folder(open(FolderOf(target_).c_str(), O_RDONLY | O_CLOEXEC));
  if (folder.is_open()) fsync(folder.number());
}

void WriteFile(const std::string& path, std::string_view bytes) {
  AtomicFile file(path);
  file.Write(bytes);
  file.Commit();
}

SaveLock::SaveLock(const std::string& path) {
  const std::string target = FollowLink(path);
  lock_path_ = Cat(FolderOf(target), kScratchPrefix, HashText(target.substr(target.rfind('/') + 1)),
                   ".lock");
  do {
    descriptor_ = OpenScratch(lock_path_, O_CREAT);
    if (!descriptor_.is_open()) FailWithErrno(path, "write");
  } while (!LockScratch(descriptor_, lock_path_));
}

SaveLock::~SaveLock() {
  unlink(lock_path_.c_str());
  // Closing would not free it while a child that was forked meanwhile shares the descriptor.
  flock(descriptor_.number(), LOCK_UN);
}

}  // namespace octavo
