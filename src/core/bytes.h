#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include "core/check.h"
#include "octavo/tensor.h"

namespace octavo {

class InputFile;

/// Reads little-endian fields in order, and throws rather than pass the end.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : size_(bytes.size()), bytes_(bytes) {}
  /// Holds only a little of the file at a time. What Take gives is then valid until the next call.
  explicit ByteReader(const InputFile& file);

  size_t offset() const { return offset_; }
  size_t remaining() const { return size_ - offset_; }

  void Require(uint64_t count) const {
    OCTAVO_REQUIRE(count <= remaining(), "the file is cut short or damaged: ", count,
                   " bytes should follow byte ", offset_, ", but only ", remaining(), " do");
  }
  void Skip(uint64_t count) {
    Require(count);
    offset_ += count;
  }
  std::string_view Take(uint64_t count) {
    Skip(count);
    return file_ != nullptr ? Buffered(offset_ - count, count)
                            : bytes_.substr(offset_ - count, count);
  }
  void ReadInto(std::span<char> destination);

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
    Skip(offset);
  }

 private:
  std::string_view Buffered(uint64_t begin, uint64_t count);

  size_t size_;
  std::string_view bytes_;
  const InputFile* file_ = nullptr;
  std::string buffer_;
  uint64_t buffer_start_ = 0;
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
