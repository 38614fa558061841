// count_allocations MODEL THREADS: how often repeated runs into the caller's buffers allocate, from
// C++ and from C. It stands in for glibc's allocator, so it sees those of every library.

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "octavo/c_api.h"
#include "octavo/octavo.h"

namespace {
std::atomic<int> allocations;
}  // namespace

// NOLINTBEGIN: glibc's names.
extern "C" {
void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_memalign(size_t, size_t);
void* malloc(size_t size) { return ++allocations, __libc_malloc(size); }
void* calloc(size_t count, size_t size) { return ++allocations, __libc_calloc(count, size); }
void* aligned_alloc(size_t to, size_t size) { return ++allocations, __libc_memalign(to, size); }
int posix_memalign(void** place, size_t to, size_t size) {
  return *place = aligned_alloc(to, size), 0;
}
}
// NOLINTEND

template <class Run>
static void Count(Run run) {
  for (int i = 0; i < 5; ++i) run();
  const int before = allocations;
  for (int i = 0; i < 10; ++i) run();
  const int count = allocations - before;
  std::printf("%d\n", count);
}

int main(int, char** argv) {
  const int threads = std::stoi(argv[2]);
  const octavo::Session session(octavo::Load(argv[1]), {.threads = threads});
  octavo::Tensor input(octavo::DType::kFloat32, {2, 3, 32, 32});
  Count([&] { session.Run(input); });
  std::vector<octavo::Tensor> outputs = session.Run(input);
  Count([&] { session.RunInto({&input, 1}, outputs); });

  octavo_model* model = nullptr;
  octavo_session* c_session = nullptr;
  if (octavo_model_load(argv[1], &model) != OCTAVO_OK) return 1;
  if (octavo_session_create(model, threads, &c_session) != OCTAVO_OK) return 1;
  const octavo_tensor from = {nullptr, OCTAVO_FLOAT32, 4, input.shape().data(), input.data()};
  const octavo_tensor into = {nullptr, OCTAVO_FLOAT32, outputs[0].rank(), outputs[0].shape().data(),
                              outputs[0].data()};
  Count([&] {
    if (octavo_session_run_into(c_session, &from, 1, &into, 1) != OCTAVO_OK) std::abort();
  });
}
