#include "formats/tensor/array_reader.h"

#include <algorithm>
#include <utility>

#include "core/bytes.h"
#include "core/shape.h"

namespace octavo {
namespace {

class FileStream : public ByteStream {
 public:
  FileStream(const InputFile& file, uint64_t begin, uint64_t end) : reader_(file), end_(end) {
    reader_.Seek(begin);
    reader_.Require(end - begin);
  }

  uint64_t remaining() const final { return end_ - reader_.offset(); }
  void Read(std::span<char> destination) override {
    OCTAVO_REQUIRE(destination.size() <= remaining(), "the file is cut short");
    reader_.ReadInto(destination);
  }

 private:
  ByteReader reader_;
  uint64_t end_;
};

Tensor ReverseAxes(const Tensor& source) {
  const Shape shape(source.shape().rbegin(), source.shape().rend());
  Shape strides = Strides(source.shape());
  std::ranges::reverse(strides);
  Tensor result = Tensor::Uninitialized(source.dtype(), shape);
  const size_t width = SizeOf(source.dtype());
  Shape index(shape.size(), 0);
  int64_t from = 0;
  for (int64_t to = 0; to < result.size(); ++to) {
    BytesOf(source).copy(static_cast<char*>(result.data()) + to * width, width, from * width);
    for (int axis = Rank(shape) - 1; axis >= 0; --axis) {
      from += strides[axis];
      if (++index[axis] < shape[axis]) break;
      from -= strides[axis] * std::exchange(index[axis], 0);
    }
  }
  return result;
}

}  // namespace

std::unique_ptr<ByteStream> StreamOf(const InputFile& file, uint64_t begin, uint64_t end) {
  return std::make_unique<FileStream>(file, begin, end);
}

ArrayReader::ArrayReader(std::unique_ptr<ByteStream> values, ArrayLayout layout)
    : stream_(std::move(values)), layout_(std::move(layout)) {
  const size_t bytes = Tensor::View(dtype(), shape(), nullptr).size_bytes();
  OCTAVO_REQUIRE(bytes == stream_->remaining(), bytes > stream_->remaining() ? "cut short: " : "",
                 dtype(), ' ', shape(), " takes ", bytes, " bytes, but ", stream_->remaining(),
                 " follow the header");
}

Tensor ArrayReader::ReadValues(Shape shape) {
  Tensor tensor = Tensor::Uninitialized(layout_.dtype, std::move(shape));
  const std::span bytes(static_cast<char*>(tensor.data()), tensor.size_bytes());
  stream_->Read(bytes);
  if (layout_.big_endian) {
    const size_t width = SizeOf(layout_.dtype);
    for (size_t at = 0; at < bytes.size(); at += width) {
      std::ranges::reverse(bytes.subspan(at, width));
    }
  }
  NormalizeBools(tensor);
  return tensor;
}

Tensor ArrayReader::ReadAll() {
  if (!layout_.fortran_order) return ReadValues(layout_.shape);
  return ReverseAxes(ReadValues(Shape(layout_.shape.rbegin(), layout_.shape.rend())));
}

Tensor ArrayReader::ReadRows(int64_t count) {
  next_row_ += count;
  if (layout_.fortran_order) {
    if (!whole_) whole_ = ReadAll();
    return whole_->Slice(next_row_ - count, next_row_);
  }
  Shape shape = layout_.shape;
  shape.at(0) = count;
  return ReadValues(std::move(shape));
}

TensorMap ReadArrays(const ArrayList& arrays) {
  TensorMap tensors;
  for (const auto& [name, open] : arrays) {
    const auto read = [&] { return open().ReadAll(); };
    tensors[name] = name.empty() ? read() : WithContext("array " + Quote(name), read);
  }
  return tensors;
}

}  // namespace octavo
