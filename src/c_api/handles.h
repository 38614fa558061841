#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "octavo/c_api.h"
#include "octavo/model.h"

// NOLINTBEGIN(readability-identifier-naming): C's names.
struct octavo_model {
  explicit octavo_model(octavo::Model given);

  octavo::Model model;
  std::vector<octavo::ValueSummary> inputs;
  std::vector<octavo::ValueSummary> outputs;
  std::string report;
};
// NOLINTEND(readability-identifier-naming)

namespace octavo::c_api {

class InvalidArgument : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class T>
T* Given(T* pointer, const char* name) {
  if (pointer == nullptr) throw InvalidArgument(std::string("'") + name + "' is NULL");
  return pointer;
}

/// Notes the exception that is being handled, and returns its status.
octavo_status StatusOfFailure() noexcept;

template <class Work>
octavo_status Guard(const Work& work) noexcept {
  try {
    work();
    return OCTAVO_OK;
  } catch (...) {
    return StatusOfFailure();
  }
}

/// Makes a handle, unless there is no place for it.
template <class Handle, class Make>
octavo_status Create(Handle** place, const Make& make) noexcept {
  return Guard([&] {
    Given(place, "the place for the result");
    *place = new Handle{make()};  // NOLINT(bugprone-unhandled-exception-at-new): Guard has it.
  });
}

void CheckIndex(size_t index, size_t count);

/// Points `views` at the caller's tensors, in the order of `wanted`. It allocates only where a type
/// or a shape is not that of the view before.
void ViewTensors(const octavo_tensor* given, size_t count, const std::vector<ValueSummary>& wanted,
                 const char* side, std::vector<Tensor>& views);

}  // namespace octavo::c_api
