#include "core/bytes.h"

#include <span>

namespace octavo {

Tensor ByteReader::ReadTensor(DType dtype, const Shape& shape) {
  const std::string_view bytes = Take(Tensor::View(dtype, shape, nullptr).size_bytes());
  Tensor tensor = Tensor::Uninitialized(dtype, shape);
  bytes.copy(static_cast<char*>(tensor.data()), bytes.size());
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
