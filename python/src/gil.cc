#include "gil.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>
#include <utility>

namespace octavo::python {
namespace {

std::atomic<int> threads_in_library = 0;
thread_local bool in_library = false;

/// Returns what it was.
bool SetInLibrary(bool inside) {
  threads_in_library += static_cast<int>(inside) - static_cast<int>(in_library);
  return std::exchange(in_library, inside);
}

template <class Take>
void TakeGilOrSleep(const Take& take) {
  try {
    take();
  } catch (...) {
    SleepForEver();
  }
}

}  // namespace

void SleepForEver() {
  while (true) pause();
}

ReleasedGil::ReleasedGil() : was_in_library_(SetInLibrary(true)) { state_ = PyEval_SaveThread(); }

ReleasedGil::~ReleasedGil() {
  SetInLibrary(was_in_library_);
  TakeGilOrSleep([&] { PyEval_RestoreThread(state_); });
}

HeldGil::HeldGil() : was_in_library_(SetInLibrary(false)) {
  // The exiting thread itself still has a state, and may go on.
  if (Py_IsInitialized() == 0 && PyGILState_GetThisThreadState() == nullptr) SleepForEver();
  TakeGilOrSleep([&] { state_ = PyGILState_Ensure(); });
}

HeldGil::~HeldGil() {
  SetInLibrary(was_in_library_);
  PyGILState_Release(state_);
}

void AwaitCallsAtExit() {
  pthread_atfork(nullptr, nullptr, [] { threads_in_library = static_cast<int>(in_library); });
  Py_AtExit([] {
    // A call that waits on a pipe would never end.
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
    while (threads_in_library > 0 && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  });
}

}  // namespace octavo::python
