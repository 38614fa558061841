#include <nanobind/ndarray.h>

#include <memory>

#include "bindings.h"

namespace octavo::python {
namespace {

std::optional<DType> TypeOfBuffer(const Py_buffer& buffer) {
  std::string_view format = buffer.format;
  if (format.starts_with('<') || format.starts_with('=')) format.remove_prefix(1);
  if (format.size() != 1) return std::nullopt;
  const std::string bits = std::to_string(buffer.itemsize * 8);
  const auto among = [&](std::string_view codes) { return codes.find(format[0]) != codes.npos; };
  if (among("f")) return DType::kFloat32;
  if (among("?")) return DType::kBool;
  if (among("ed")) return ParseDType("float" + bits);
  if (among("bhilq")) return ParseDType("int" + bits);
  if (among("BHILQ")) return ParseDType("uint" + bits);
  return std::nullopt;
}

void Release(Py_buffer* buffer) {
  // The last tensor may go on any thread, or after the interpreter.
  if (nb::is_alive()) {
    const HeldGil gil;
    PyBuffer_Release(buffer);
  }
  delete buffer;
}

nb::dlpack::dtype DlpackType(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  const char kind = ToString(dtype)[0];
  Code code = kind == 'f' ? Code::Float : Code::Int;
  if (kind == 'u') code = Code::UInt;
  if (dtype == DType::kBool) code = Code::Bool;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(SizeOf(dtype) * 8), 1};
}

}  // namespace

bool ViewArray(nb::handle array, Tensor& tensor) noexcept {
  try {
    const std::shared_ptr<Py_buffer> buffer(new Py_buffer(), Release);
    if (PyObject_GetBuffer(array.ptr(), buffer.get(), PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0) {
      PyErr_Clear();
      return false;
    }
    const std::optional<DType> dtype = TypeOfBuffer(*buffer);
    if (!dtype) return false;
    tensor = Tensor::View(*dtype, Shape(buffer->shape, buffer->shape + buffer->ndim), buffer->buf,
                          buffer);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

nb::object ToArray(const Tensor& tensor) {
  // NumPy has no bfloat16.
  auto* held = new Tensor(tensor.dtype() == DType::kBFloat16 ? tensor.As(DType::kFloat32) : tensor);
  const nb::capsule owner(held, [](void* data) noexcept { delete static_cast<Tensor*>(data); });
  const std::vector<size_t> shape(held->shape().begin(), held->shape().end());
  return nb::ndarray<nb::numpy>(held->data(), shape.size(), shape.data(), owner, nullptr,
                                DlpackType(held->dtype()))
      .cast();
}

nb::object ToNumpyType(DType dtype) {
  const DType known = dtype == DType::kBFloat16 ? DType::kFloat32 : dtype;
  return nb::module_::import_("numpy").attr("dtype")(ToString(known));
}

}  // namespace octavo::python
