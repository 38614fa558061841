#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <exception>
#include <string>

#include "gil.h"
#include "octavo/tensor.h"

namespace octavo::python {

namespace nb = nanobind;

void BindSymbol(nb::module_& module);
void BindModel(nb::module_& module);
void BindData(nb::module_& module);
void BindQuantize(nb::module_& module);
void BindPasses(nb::module_& module);
void BindReport(nb::module_& module);
void BindAffine(nb::module_& module);
void BindObservers(nb::module_& module);

/// Views a C-contiguous array of a native type, and keeps it alive. False for anything else.
bool ViewArray(nb::handle array, Tensor& tensor) noexcept;
/// An array that shares the tensor's memory.
nb::object ToArray(const Tensor& tensor);
nb::object ToNumpyType(DType dtype);

inline nb::bytes ToBytes(const std::string& text) { return nb::bytes(text.data(), text.size()); }
inline std::string_view ViewBytes(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

/// Carries a Python exception through the library. It is no std::exception, so nothing on the way
/// takes it for a fault in the model.
struct PythonFailure {
  std::exception_ptr error;
};

/// For a callback that the library makes while the GIL is released.
template <class Work>
auto WithGil(const Work& work) {
  const HeldGil gil;
  try {
    return work();
  } catch (const nb::python_error&) {
    throw PythonFailure{std::current_exception()};
  } catch (const abi::__forced_unwind&) {
    SleepForEver();
  }
}

template <class Work>
auto WithoutGil(const Work& work) {
  try {
    const ReleasedGil released;
    return work();
  } catch (const PythonFailure& failure) {
    std::rethrow_exception(failure.error);
  }
}

/// For a function that never calls back into Python.
using ReleaseGil = nb::call_guard<ReleasedGil>;

}  // namespace octavo::python

namespace nanobind::detail {

/// In place of nanobind's own. Bytes that are no UTF-8, as in a file's name, cross as the escapes
/// that Python's `os` gives them.
template <>
struct type_caster<std::string> {
  NB_TYPE_CASTER(std::string, const_name("str"))

  bool from_python(handle source, uint8_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    if (!isinstance<str>(source)) return false;
    const auto encoded =
        steal<bytes>(PyUnicode_AsEncodedString(source.ptr(), "utf-8", "surrogateescape"));
    if (!encoded.is_valid()) {
      PyErr_Clear();
      return false;
    }
    value.assign(encoded.c_str(), encoded.size());
    return true;
  }
  static handle from_cpp(const std::string& text, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape");
  }
};

/// Arrays come through octavo._arrays.as_array first.
template <>
struct type_caster<octavo::Tensor> {
  NB_TYPE_CASTER(octavo::Tensor, const_name("numpy.typing.NDArray[typing.Any]"))

  bool from_python(handle source, uint8_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    return octavo::python::ViewArray(source, value);
  }
  static handle from_cpp(const octavo::Tensor& tensor, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) {
    try {
      return octavo::python::ToArray(tensor).release();
    } catch (python_error& error) {
      // As when NumPy has gone at exit. The casters of containers let no exception through.
      error.restore();
      return {};
    }
  }
};

/// A type's name goes in, and a NumPy dtype comes out.
template <>
struct type_caster<octavo::DType> {
  NB_TYPE_CASTER(octavo::DType, io_name("str", "numpy.dtype[typing.Any]"))

  bool from_python(handle source, uint8_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    try {
      value = octavo::ParseDType(cast<std::string_view>(source));
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }
  static handle from_cpp(octavo::DType dtype, rv_policy /*policy*/, cleanup_list* /*cleanup*/) {
    return octavo::python::ToNumpyType(dtype).release();
  }
};

template <>
struct type_caster<octavo::Range> {
  NB_TYPE_CASTER(octavo::Range, const_name("tuple[float, float]"))

  static handle from_cpp(octavo::Range range, rv_policy /*policy*/, cleanup_list* /*cleanup*/) {
    return make_tuple(range.min, range.max).release();
  }
};

}  // namespace nanobind::detail
