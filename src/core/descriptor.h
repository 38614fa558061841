#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "core/check.h"

namespace octavo {

/// Owns an open file, or nothing if the number is negative.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (is_open()) close(number_);
  }

  int number() const { return number_; }
  bool is_open() const { return number_ >= 0; }
  /// Whether `path` leads to this very file.
  bool IsAt(const std::string& path) const {
    struct stat held{};
    struct stat named{};
    return fstat(number_, &held) == 0 && stat(path.c_str(), &named) == 0 &&
           held.st_dev == named.st_dev && held.st_ino == named.st_ino;
  }
  /// False if not all of them were written, and then errno says why.
  bool WriteAll(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t count = write(number_, bytes.data(), bytes.size());
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) return false;
      bytes.remove_prefix(count);
    }
    return true;
  }

 private:
  int number_;
};

[[noreturn]] inline void FailWithErrno(const std::string& path, const char* action) {
  const int code = errno;
  Fail(path, ": cannot ", action, ": ", std::generic_category().message(code));
}

}  // namespace octavo
