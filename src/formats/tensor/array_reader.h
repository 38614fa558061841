#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "core/file.h"
#include "octavo/error.h"
#include "octavo/tensor.h"

namespace octavo {

/// An array of strings, objects or the like.
struct UnreadType : Error {
  using Error::Error;
};

/// Bytes that are read from start to end.
class ByteStream {
 public:
  virtual ~ByteStream() = default;
  virtual uint64_t remaining() const = 0;
  /// Throws rather than pass the end.
  virtual void Read(std::span<char> destination) = 0;
};

/// Of a part of the file, which must outlive it.
std::unique_ptr<ByteStream> StreamOf(const InputFile& file, uint64_t begin, uint64_t end);

/// How an array lies in a file.
struct ArrayLayout {
  DType dtype = DType::kFloat32;
  Shape shape;
  bool big_endian = false;
  bool fortran_order = false;
};

/// Reads one array, whole or a few rows at a time, as row-major and little-endian.
class ArrayReader {
 public:
  /// Throws unless the stream holds just the array's values.
  ArrayReader(std::unique_ptr<ByteStream> values, ArrayLayout layout);

  DType dtype() const { return layout_.dtype; }
  const Shape& shape() const { return layout_.shape; }

  Tensor ReadAll();
  /// The next entries of the first axis. An array in Fortran order is first read whole.
  Tensor ReadRows(int64_t count);

 private:
  Tensor ReadValues(Shape shape);

  std::unique_ptr<ByteStream> stream_;
  ArrayLayout layout_;
  std::optional<Tensor> whole_;
  int64_t next_row_ = 0;
};

/// By name, what opens each array of a file, so that one that is not wanted may be of any type.
/// The file must outlive the readers.
using ArrayList = std::map<std::string, std::function<ArrayReader()>>;

TensorMap ReadArrays(const ArrayList& arrays);

}  // namespace octavo
