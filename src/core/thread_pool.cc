#include "core/thread_pool.h"

#include <emmintrin.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <memory>

#include "core/cpu_limits.h"
#include "core/parallel.h"

namespace octavo {
namespace {

using PoolClock = std::chrono::steady_clock;

/// How long a helper looks for more work before it sleeps. It spans the serial steps of a network.
constexpr std::chrono::microseconds kHelperPatience{300};
/// How often a helper offers its core to others. Linux may charge a whole time slice for each
/// offer, and with many more the helper would lose out even to work of the lowest priority.
constexpr std::chrono::microseconds kYieldInterval{100};
/// How long a caller spins for a helper's last chunk. Then it frees its core, which the helper may
/// be waiting for.
constexpr std::chrono::microseconds kCallerPatience{100};

/// Spins for about a microsecond at most.
template <class Condition>
bool SoonHolds(const Condition& condition) {
  for (int i = 0; i < 32; ++i) {
    if (condition()) return true;
    _mm_pause();
  }
  return false;
}

/// Lets one thread sleep until another makes a condition true. std::atomic::wait would first yield,
/// which costs a caller its core for a whole time slice.
class Doorbell {
 public:
  template <class Condition>
  void SleepUntil(const Condition& condition) {
    for (asleep_ = 1; !condition(); asleep_ = 1) Futex(FUTEX_WAIT_PRIVATE);
    asleep_ = 0;
  }

  void Ring() {
    if (asleep_ == 1 && asleep_.exchange(0) == 1) Futex(FUTEX_WAKE_PRIVATE);
  }

 private:
  void Futex(int operation) { syscall(SYS_futex, &asleep_, operation, 1, nullptr); }

  std::atomic<uint32_t> asleep_ = 0;
};

/// A thread of the pool, started on first use. Only the caller that has reserved it may use it.
class alignas(64) Helper {
 public:
  bool Reserve() { return state_ == State::kFree && Move(State::kFree, State::kReserved); }

  /// `next` chains the helpers of one task.
  void Offer(SharedTask* task, int thread, Helper* next) {
    if (!started_) Start();
    task_ = task;
    thread_ = thread;
    next_ = next;
    state_ = State::kOffered;
    offered_.Ring();
  }

  /// Withdraws the offer or waits for the work to end. Returns the next helper.
  Helper* Release() {
    if (!Move(State::kOffered, State::kReserved)) AwaitWork();
    Helper* next = next_;
    state_.store(State::kFree, std::memory_order_release);
    return next;
  }

  void StopIfIdle() {
    if (!Reserve()) return;
    if (handle_ != pthread_t{}) {
      Offer(nullptr, 0, nullptr);
      pthread_join(handle_, nullptr);
    }
    handle_ = {};
    started_ = false;
    state_ = State::kFree;
  }

 private:
  enum class State : uint8_t { kFree, kReserved, kOffered, kWorking };

  bool Move(State from, State to) { return state_.compare_exchange_strong(from, to); }

  /// If the system refuses a thread, offers are simply never taken.
  void Start() {
    started_ = true;
    // The program's signals belong to its own threads. Faults and profilers' ticks are per thread.
    sigset_t blocked;
    sigset_t previous;
    sigfillset(&blocked);
    for (const int own : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF}) sigdelset(&blocked, own);
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    const auto serve = [](void* self) -> void* {
      pthread_setname_np(pthread_self(), "octavo");
      static_cast<Helper*>(self)->Serve();
      return nullptr;
    };
    if (pthread_create(&handle_, nullptr, serve, this) != 0) handle_ = {};
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  }

  void Serve() {
    PoolClock::time_point next_yield;
    while (true) {
      AwaitOffer(next_yield);
      if (!Move(State::kOffered, State::kWorking)) continue;
      if (task_ == nullptr) return;
      task_->Work(thread_);
      state_ = State::kReserved;
      finished_.Ring();
    }
  }

  void AwaitOffer(PoolClock::time_point& next_yield) {
    const auto offered = [this] { return state_ == State::kOffered; };
    PoolClock::time_point now = PoolClock::now();
    for (const auto deadline = now + kHelperPatience; now < deadline; now = PoolClock::now()) {
      // Whoever else wants this core gets it while no caller depends on this thread, and so the
      // scheduler has no cause to take it away in the middle of a chunk.
      if (now >= next_yield) {
        sched_yield();
        next_yield = PoolClock::now() + kYieldInterval;
      }
      if (SoonHolds(offered)) return;
    }
    offered_.SleepUntil(offered);
  }

  void AwaitWork() {
    const auto finished = [this] { return state_ == State::kReserved; };
    if (SoonHolds(finished)) return;
    const PoolClock::time_point deadline = PoolClock::now() + kCallerPatience;
    while (PoolClock::now() < deadline) {
      if (SoonHolds(finished)) return;
    }
    finished_.SleepUntil(finished);
  }

  std::atomic<State> state_ = State::kFree;
  bool started_ = false;
  int thread_ = 0;
  /// Null tells the thread to end.
  SharedTask* task_ = nullptr;
  Helper* next_ = nullptr;
  Doorbell offered_;
  Doorbell finished_;
  pthread_t handle_{};
};

constinit Helper pool[kMostThreads - 1];
/// How many of them may be used: enough to fill the machine, or for the widest loop so far.
constinit std::atomic<int> pool_size = 0;

int PoolSizeFor(int helpers) {
  int size = pool_size;
  if (size >= helpers) return size;
  const int wanted = std::max(helpers, DefaultThreads() - 1);
  while (size < wanted && !pool_size.compare_exchange_weak(size, wanted)) {
  }
  return wanted;
}

// Idle threads end before a fork, so that a program with no threads of its own forks as one with
// none at all, and Python has nothing to warn of.
void StopIdleHelpers() {
  for (int i = 0; i < pool_size; ++i) pool[i].StopIfIdle();
}

void ForgetHelpers() {
  for (int i = 0; i < pool_size; ++i) std::construct_at(&pool[i]);
  pool_size = 0;
}

[[maybe_unused]] const int kPoolForkHandlers =
    pthread_atfork(StopIdleHelpers, nullptr, ForgetHelpers);

}  // namespace

void RunWithHelpers(SharedTask& task, int helpers) {
  const int size = PoolSizeFor(helpers);
  Helper* chain = nullptr;
  for (int i = 0, found = 0; i < size && found < helpers; ++i) {
    if (!pool[i].Reserve()) continue;
    pool[i].Offer(&task, ++found, chain);
    chain = &pool[i];
  }
  task.Work(0);
  while (chain != nullptr) chain = chain->Release();
}

}  // namespace octavo
