#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "core/check.h"
#include "octavo/tensor.h"

namespace octavo {

/// Reads little-endian fields in order, and throws rather than pass the end.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : bytes_(bytes) {}

  size_t offset() const { return offset_; }
  size_t remaining() const { return bytes_.size() - offset_; }

  std::string_view Take(uint64_t count) {
    OCTAVO_REQUIRE(count <= remaining(), "the file is cut short or damaged: ", count,
                   " bytes should follow byte ", offset_, ", but only ", remaining(), " do");
    offset_ += count;
    return bytes_.substr(offset_ - count, count);
  }

  template <class T>
  T Read() {
    T value;
    std::memcpy(&value, &Take(sizeof(T)).front(), sizeof(T));
    return value;
  }

  /// A copy of the next row-major values. Allocates only once it knows that they are there.
  Tensor ReadTensor(DType dtype, const Shape& shape);

  void Seek(uint64_t offset) {
    offset_ = 0;
    Take(offset);
  }

 private:
  std::string_view bytes_;
  size_t offset_ = 0;
};

/// Appends a little-endian field.
template <class T>
void AppendBytes(std::string& bytes, T value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

inline std::string_view BytesOf(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.data()), tensor.size_bytes()};
}

/// Makes each nonzero byte of a bool tensor 1, the only true that C++ allows.
void NormalizeBools(Tensor& tensor);

}  // namespace octavo
