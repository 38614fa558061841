#include "core/bytes.h"

#include <sys/mman.h>

#include <algorithm>
#include <memory>

#include "core/file.h"

namespace octavo {
namespace {

constexpr uint64_t kReadAheadBytes = 4096;

/// Page faults are much of the cost of loading, and one call for all of a tensor's pages is
/// quicker. A kernel that lacks the call loses only that.
void TakePagesAtOnce(Tensor& tensor) {
  constexpr size_t kPage = 4096;
  constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, which glibc 2.28 does not name.
  void* start = tensor.data();
  size_t size = tensor.size_bytes();
  if (std::align(kPage, 8 * kPage, start, size) != nullptr) madvise(start, size, kPopulateWrite);
}

}  // namespace

ByteReader::ByteReader(const InputFile& file) : size_(file.size()), file_(&file) {}

std::string_view ByteReader::Buffered(uint64_t begin, uint64_t count) {
  if (begin < buffer_start_ || begin + count > buffer_start_ + buffer_.size()) {
    std::string bytes(std::min(std::max(count, kReadAheadBytes), size_ - begin), '\0');
    file_->Read(begin, bytes);
    buffer_ = std::move(bytes);
    buffer_start_ = begin;
  }
  return std::string_view(buffer_).substr(begin - buffer_start_, count);
}

void ByteReader::ReadInto(std::span<char> destination) {
  if (file_ == nullptr || destination.size() < kReadAheadBytes) {
    Take(destination.size()).copy(destination.data(), destination.size());
    return;
  }
  Skip(destination.size());
  file_->Read(offset_ - destination.size(), destination);
}

Tensor ByteReader::ReadTensor(DType dtype, const Shape& shape) {
  Require(Tensor::View(dtype, shape, nullptr).size_bytes());
  Tensor tensor = Tensor::Uninitialized(dtype, shape);
  TakePagesAtOnce(tensor);
  ReadInto({static_cast<char*>(tensor.data()), tensor.size_bytes()});
  NormalizeBools(tensor);
  return tensor;
}

void NormalizeBools(Tensor& tensor) {
  if (tensor.dtype() != DType::kBool) return;
  for (uint8_t& byte : std::span(static_cast<uint8_t*>(tensor.data()), tensor.size_bytes())) {
    byte = byte != 0 ? 1 : 0;
  }
}

}  // namespace octavo
