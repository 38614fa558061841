#include <bit>
#include <cmath>
#include <limits>

#include "core/dtype.h"
#include "octavo/tensor.h"

namespace octavo {
namespace {

struct BFloat16 {
  uint16_t bits;
};

/// Also visits the types that are only stored.
template <class Visit>
void VisitStoredType(DType dtype, const Visit& visit) {
  switch (dtype) {
    case DType::kFloat16:
      return visit(std::type_identity<_Float16>{});
    case DType::kBFloat16:
      return visit(std::type_identity<BFloat16>{});
    case DType::kUInt16:
      return visit(std::type_identity<uint16_t>{});
    case DType::kInt16:
      return visit(std::type_identity<int16_t>{});
    case DType::kUInt32:
      return visit(std::type_identity<uint32_t>{});
    case DType::kUInt64:
      return visit(std::type_identity<uint64_t>{});
    default:
      return VisitType(dtype, visit);
  }
}

template <class To, class From>
To Convert(From value) {
  if constexpr (std::is_same_v<From, BFloat16>) {
    return Convert<To>(std::bit_cast<float>(uint32_t{value.bits} << 16));
  } else if constexpr (std::is_same_v<From, _Float16>) {
    return Convert<To>(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, BFloat16>) {
    const auto single = static_cast<float>(value);
    if (std::isnan(single)) return {0x7FC0};
    const auto bits = std::bit_cast<uint32_t>(single);
    return {static_cast<uint16_t>((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16)};
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                       !std::is_same_v<To, bool>) {
    using Limits = std::numeric_limits<To>;
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    return std::isnan(value) ? To{0} : static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace

void ConvertElements(const void* source, DType from, void* destination, DType to, int64_t count) {
  // A file may hold any byte in a bool.
  if (from == DType::kBool) from = DType::kUInt8;
  VisitStoredType(from, [&]<class From>(std::type_identity<From>) {
    VisitStoredType(to, [&]<class To>(std::type_identity<To>) {
      for (int64_t i = 0; i < count; ++i) {
        static_cast<To*>(destination)[i] = Convert<To>(static_cast<const From*>(source)[i]);
      }
    });
  });
}

Tensor Tensor::As(DType dtype) const {
  if (dtype == dtype_) return *this;
  Tensor result = Uninitialized(dtype, shape_);
  ConvertElements(data_, dtype_, result.data_, dtype, size_);
  return result;
}

}  // namespace octavo
