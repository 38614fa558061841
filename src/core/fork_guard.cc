#include "core/fork_guard.h"

#include <pthread.h>

namespace octavo {
namespace {

/// Guards read and a fork writes. The fork goes first, or a busy server would never let it in.
pthread_rwlock_t fork_gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

// A thread that forks under a guard of its own cannot wait for the gate.
void CloseForkGate() {
  if (ForkGuard::Depth()++ == 0) pthread_rwlock_wrlock(&fork_gate);
}

void OpenForkGate() {
  if (--ForkGuard::Depth() == 0) pthread_rwlock_unlock(&fork_gate);
}

/// The child's copy counts waiting threads that it does not have.
void RenewForkGate() {
  fork_gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
  if (--ForkGuard::Depth() > 0) pthread_rwlock_rdlock(&fork_gate);
}

[[maybe_unused]] const int kGateForkHandlers =
    pthread_atfork(CloseForkGate, OpenForkGate, RenewForkGate);

}  // namespace

int& ForkGuard::Depth() {
  thread_local int depth = 0;
  return depth;
}

ForkGuard::ForkGuard() {
  if (Depth()++ == 0) pthread_rwlock_rdlock(&fork_gate);
}

ForkGuard::~ForkGuard() { OpenForkGate(); }

}  // namespace octavo
