#pragma once

#include <Python.h>

namespace octavo::python {

// Once Python has begun to exit, it ends any other thread that asks for the GIL by unwinding its
// stack, which aborts the process at the first destructor. Such a thread is left asleep.

[[noreturn]] void SleepForEver();

class ReleasedGil {
 public:
  ReleasedGil();
  ~ReleasedGil();
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;

 private:
  PyThreadState* state_;
  bool was_in_library_;
};

class HeldGil {
 public:
  HeldGil();
  ~HeldGil();
  HeldGil(const HeldGil&) = delete;
  HeldGil& operator=(const HeldGil&) = delete;

 private:
  PyGILState_STATE state_{};
  bool was_in_library_;
};

/// Has the process wait, before it destroys the libraries' statics, for daemon threads to finish
/// the calls that use them.
void AwaitCallsAtExit();

}  // namespace octavo::python
