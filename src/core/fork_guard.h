#pragma once

#include <mutex>

namespace octavo {

/// While it lives, a fork in another thread waits. A child has only the thread that forked, and
/// would wait for ever on a lock that another held, whether Octavo's, oneDNN's or a static's.
/// Guards nest and cover the parallel loops started under them. Never wait for a user's code
/// under one: it may be waiting for the fork.
class ForkGuard {
 public:
  ForkGuard();
  ~ForkGuard();
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;

  /// How many guards this thread is under. A helper takes on the count of the caller it works for.
  static int& Depth();
};

/// Holds a mutex that no child may inherit locked.
template <class Mutex>
class ForkSafeLock {
 public:
  explicit ForkSafeLock(Mutex& mutex) : lock_(mutex) {}

 private:
  ForkGuard guard_;
  std::scoped_lock<Mutex> lock_;
};

}  // namespace octavo
