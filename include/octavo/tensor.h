#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "octavo/error.h"
#include "octavo/export.h"

namespace octavo {

enum class DType : uint8_t {
  kFloat32,
  kFloat64,
  kFloat16,
  kBFloat16,
  kUInt8,
  kInt8,
  kUInt16,
  kInt16,
  kUInt32,
  kInt32,
  kUInt64,
  kInt64,
  kBool,
};

OCTAVO_API size_t SizeOf(DType dtype);
/// NumPy's name for the type, such as "float32".
OCTAVO_API std::string ToString(DType dtype);
OCTAVO_API DType ParseDType(std::string_view name);

template <class T>
constexpr DType DTypeOf() {
  using U = std::remove_const_t<T>;
  if constexpr (std::is_same_v<U, bool>) {
    return DType::kBool;
  } else if constexpr (std::is_floating_point_v<U>) {
    return sizeof(U) == 4 ? DType::kFloat32 : DType::kFloat64;
  } else if constexpr (sizeof(U) == 1) {
    return std::is_signed_v<U> ? DType::kInt8 : DType::kUInt8;
  } else if constexpr (sizeof(U) == 2) {
    return std::is_signed_v<U> ? DType::kInt16 : DType::kUInt16;
  } else if constexpr (sizeof(U) == 4) {
    return std::is_signed_v<U> ? DType::kInt32 : DType::kUInt32;
  } else {
    return std::is_signed_v<U> ? DType::kInt64 : DType::kUInt64;
  }
}

/// Dimensions, outermost first. A scalar has none.
using Shape = std::vector<int64_t>;
using ShapeMap = std::map<std::string, Shape>;
inline constexpr int64_t kUnknownDim = -1;

/// Such as "(?, 3, 224, 224)".
OCTAVO_API std::string ToString(const Shape& shape);

/// A dense row-major array. Copies share their elements; Clone() makes new ones.
class OCTAVO_API Tensor {
 public:
  /// An empty float32 array of shape (0).
  Tensor() = default;
  /// Zeros, aligned to 64 bytes. A template, so that the `{}` of a scalar is not taken for a type.
  template <std::same_as<DType> Type>
  Tensor(Type dtype, Shape shape) : Tensor(Zeros(dtype, std::move(shape))) {}
  /// A copy of `values`.
  template <class T>
  Tensor(Shape shape, const std::vector<T>& values)
      : Tensor(Copy(DTypeOf<T>(), std::move(shape), values.data(), values.size())) {}

  static Tensor Uninitialized(DType dtype, Shape shape);
  /// Wraps the caller's memory, which must outlive the tensor unless `owner` keeps it alive.
  static Tensor View(DType dtype, Shape shape, const void* data,
                     std::shared_ptr<const void> owner = nullptr);

  /// Makes this a view of other memory, with its type and shape. It allocates nothing.
  void PointAt(const void* data) {
    data_ = const_cast<void*>(data);
    owner_.reset();
  }

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return static_cast<int>(shape_.size()); }
  int64_t size() const { return size_; }
  size_t size_bytes() const { return static_cast<size_t>(size_) * SizeOf(dtype_); }

  const void* data() const { return data_; }
  void* data() { return data_; }
  /// The elements. Throws unless T is the tensor's type.
  template <class T>
  std::span<const T> values() const {
    RequireType(DTypeOf<T>());
    return {static_cast<const T*>(data_), static_cast<size_t>(size_)};
  }
  template <class T>
  std::span<T> values() {
    RequireType(DTypeOf<T>());
    return {static_cast<T*>(data_), static_cast<size_t>(size_)};
  }

  Tensor Clone() const;
  /// Converts the elements, or shares them if the type already matches. A float becomes an integer
  /// by truncation and saturates.
  Tensor As(DType dtype) const;
  /// The same elements under another shape.
  Tensor Reshaped(Shape shape) const;
  /// Shares entries [begin, end) of the first axis.
  Tensor Slice(int64_t begin, int64_t end) const;

 private:
  static Tensor Zeros(DType dtype, Shape shape);
  static Tensor Copy(DType dtype, Shape shape, const void* values, size_t count);
  void RequireType(DType wanted) const;

  DType dtype_ = DType::kFloat32;
  Shape shape_{0};
  int64_t size_ = 0;
  void* data_ = nullptr;
  std::shared_ptr<const void> owner_;
};

using TensorMap = std::map<std::string, Tensor>;

/// The real values that a quantized tensor covers.
struct Range {
  float min = 0;
  float max = 0;
  bool operator==(const Range&) const = default;
};

/// real = scale * (code - zero_point)
struct QuantParams {
  float scale = 1;
  int32_t zero_point = 0;
  bool operator==(const QuantParams&) const = default;
};

/// The one meaning of a range. uint8 spreads it, widened to hold 0, over 255 steps with a zero
/// point. int8 and int32 are symmetric, over 127 and 2^31 - 1 steps a side.
OCTAVO_API QuantParams ToQuantParams(Range range, DType dtype);

}  // namespace octavo
