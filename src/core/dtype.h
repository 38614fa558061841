#pragma once

#include <cstdint>
#include <type_traits>

#include "core/check.h"
#include "octavo/tensor.h"

namespace octavo {

constexpr bool IsFloat(DType dtype) { return dtype <= DType::kBFloat16; }
constexpr bool Is8Bit(DType dtype) { return dtype == DType::kUInt8 || dtype == DType::kInt8; }

/// MXNet's number for a type, as in .params files and the `__dtype__` attribute.
int TypeFlag(DType dtype);
DType FromTypeFlag(int64_t flag);

/// As Tensor::As, between buffers.
void ConvertElements(const void* source, DType from, void* destination, DType to, int64_t count);

float HalfToFloat(uint16_t bits);
uint16_t FloatToHalf(float value);

/// Calls `visit(std::type_identity<T>{})` for the types that graphs compute in.
template <class Visit>
decltype(auto) VisitType(DType dtype, Visit&& visit) {
  switch (dtype) {
    case DType::kFloat32:
      return visit(std::type_identity<float>{});
    case DType::kFloat64:
      return visit(std::type_identity<double>{});
    case DType::kUInt8:
      return visit(std::type_identity<uint8_t>{});
    case DType::kInt8:
      return visit(std::type_identity<int8_t>{});
    case DType::kInt32:
      return visit(std::type_identity<int32_t>{});
    case DType::kInt64:
      return visit(std::type_identity<int64_t>{});
    case DType::kBool:
      return visit(std::type_identity<bool>{});
    default:
      Fail("cannot compute in ", dtype);
  }
}

}  // namespace octavo
