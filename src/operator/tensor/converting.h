#pragma once

#include <functional>
#include <string>
#include <type_traits>
#include <vector>

#include "graph/prepare_context.h"

namespace octavo {

using RunFunction = std::function<void(const KernelArgs&)>;

/// The types that a kernel sees, by position. Those left out stay as they are.
struct KernelTypes {
  std::vector<DType> inputs;
  std::vector<DType> outputs;
};

/// A candidate of `run` that converts, in scratch memory, whatever is not of the type that `run`
/// expects. So rare types need no loops of their own, and float32 pays nothing.
KernelCandidate ConvertingCandidate(std::string name, const NodeFacts& facts,
                                    const KernelTypes& types, RunFunction run,
                                    size_t scratch_bytes = 0);

/// ConvertElements on several threads.
void ConvertInParallel(const void* source, DType from, void* destination, DType to, int64_t count);

/// float32, float64 or int64: the one that holds every value of `dtype`.
DType ComputeType(DType dtype);

/// Calls `visit(std::type_identity<T>{})` for a result of ComputeType.
template <class Visit>
auto VisitComputeType(DType compute, const Visit& visit) {
  if (compute == DType::kFloat32) return visit(std::type_identity<float>{});
  if (compute == DType::kFloat64) return visit(std::type_identity<double>{});
  return visit(std::type_identity<int64_t>{});
}

/// The value in a type whose sums and products wrap round where an int64's would be undefined.
template <class T>
auto Wrapping(T value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<uint64_t>(value);
  } else {
    return value;
  }
}

}  // namespace octavo
