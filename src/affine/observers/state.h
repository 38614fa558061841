#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "octavo/tensor.h"

namespace octavo::affine {

template <class T>
Tensor ScalarOf(T value) {
  return Tensor(Shape{}, std::vector<T>{value});
}

/// A state that holds only the format's version and the kind of object that it belongs to.
TensorMap NewState(std::string_view kind);

/// Reads a state that may come from a damaged file. Each problem is an Error.
class StateReader {
 public:
  /// Checks the version and the kind.
  StateReader(const TensorMap& state, std::string_view kind);

  const Tensor& Get(const std::string& name) const;
  const Tensor& Get(const std::string& name, DType dtype, int rank) const;
  template <class T>
  T Scalar(const std::string& name) const {
    return Get(name, DTypeOf<T>(), 0).template values<T>()[0];
  }

 private:
  const TensorMap& state_;
};

/// Throws unless a range from a state is finite and in order.
void CheckSavedRange(Range range);

}  // namespace octavo::affine
