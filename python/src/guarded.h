#pragma once

#include <nanobind/stl/function.h>

#include <memory>

#include "bindings.h"

namespace octavo::python {

/// Lets the library call a Python function, and lets that function's exceptions through.
template <class Result, class... Arguments>
std::function<Result(Arguments...)> Guarded(std::function<Result(Arguments...)> function) {
  if (!function) return nullptr;
  // `function` keeps the callable alive, but calling or copying it would take the GIL in a way that
  // is not safe at exit.
  const nb::handle callable = nb::cast(function);
  auto owner = std::make_shared<decltype(function)>(std::move(function));
  return [owner, callable](Arguments... arguments) {
    return WithGil([&] { return nb::cast<Result>(callable(std::move(arguments)...)); });
  };
}

}  // namespace octavo::python
