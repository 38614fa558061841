#include "octavo/tensor.h"

#include <cstring>
#include <new>

#include "core/check.h"
#include "core/limits.h"
#include "core/shape.h"

namespace octavo {
namespace {

constexpr std::align_val_t kAlignment{64};

}  // namespace

Tensor Tensor::View(DType dtype, Shape shape, const void* data, std::shared_ptr<const void> owner) {
  OCTAVO_REQUIRE(Rank(shape) <= kMaxRank, "rank ", shape.size(), " is past the limit of ",
                 kMaxRank);
  OCTAVO_REQUIRE(IsKnown(shape), "a tensor cannot have the shape ", shape);
  Tensor tensor;
  tensor.dtype_ = dtype;
  tensor.size_ = NumElements(shape);
  tensor.shape_ = std::move(shape);
  tensor.data_ = const_cast<void*>(data);
  tensor.owner_ = std::move(owner);
  return tensor;
}

Tensor Tensor::Uninitialized(DType dtype, Shape shape) {
  Tensor tensor = View(dtype, std::move(shape), nullptr);
  tensor.data_ = ::operator new(tensor.size_bytes(), kAlignment, std::nothrow);
  OCTAVO_REQUIRE(tensor.data_ != nullptr, "out of memory for ", dtype, " ", tensor.shape());
  tensor.owner_ =
      std::shared_ptr<void>(tensor.data_, [](void* data) { ::operator delete(data, kAlignment); });
  return tensor;
}

Tensor Tensor::Zeros(DType dtype, Shape shape) {
  Tensor tensor = Uninitialized(dtype, std::move(shape));
  std::memset(tensor.data_, 0, tensor.size_bytes());
  return tensor;
}

Tensor Tensor::Copy(DType dtype, Shape shape, const void* values, size_t count) {
  Tensor tensor = Uninitialized(dtype, std::move(shape));
  OCTAVO_REQUIRE(static_cast<size_t>(tensor.size()) == count, count,
                 " values do not fill the shape ", tensor.shape());
  if (count > 0) std::memcpy(tensor.data_, values, tensor.size_bytes());
  return tensor;
}

Tensor Tensor::Clone() const { return Copy(dtype_, shape_, data_, size_); }

Tensor Tensor::Reshaped(Shape shape) const {
  Tensor tensor = View(dtype_, std::move(shape), data_, owner_);
  OCTAVO_REQUIRE(tensor.size() == size_, "cannot reshape ", shape_, " to ", tensor.shape());
  return tensor;
}

Tensor Tensor::Slice(int64_t begin, int64_t end) const {
  OCTAVO_REQUIRE(rank() > 0 && begin >= 0 && begin <= end && end <= shape_[0], "the shape ", shape_,
                 " has no rows ", begin, " to ", end);
  Shape shape = shape_;
  shape[0] = end - begin;
  const size_t offset = begin * Product(shape_, 1, rank()) * SizeOf(dtype_);
  return View(dtype_, std::move(shape), static_cast<const std::byte*>(data_) + offset, owner_);
}

void Tensor::RequireType(DType wanted) const {
  OCTAVO_REQUIRE(dtype_ == wanted, "expected a ", wanted, " tensor, got ", dtype_);
}

}  // namespace octavo
