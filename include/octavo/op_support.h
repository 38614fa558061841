#pragma once

#include <concepts>
#include <initializer_list>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "octavo/symbol.h"

// What the typed calls of octavo/op.h are made of.

namespace octavo::op {

/// A tuple that may hold std::nullopt, such as the ends of a slice.
using OptionalInts = std::vector<std::optional<int64_t>>;

// NOLINTBEGIN(google-explicit-constructor)
/// A parameter without a default. Leaving it out is a compile error.
template <class T>
struct Required {
  Required() = delete;
  template <class From>
    requires requires(From given) { std::type_identity_t<T[1]>{given}; } ||
             (std::is_arithmetic_v<T> && std::integral<From>)
  Required(From given) : value(static_cast<T>(std::move(given))) {}

  T value;
};

template <class Item>
struct Required<std::vector<Item>> {
  Required() = delete;
  Required(std::initializer_list<Item> items) : value(items) {}
  Required(std::vector<Item> items) : value(std::move(items)) {}

  std::vector<Item> value;
};
// NOLINTEND(google-explicit-constructor)

/// For the generated calls alone.
namespace detail {

/// One input or parameter of a call.
struct OCTAVO_API Argument {
  Argument(const char* key, Symbol given);
  Argument(const char* key, int64_t given);
  Argument(const char* key, double given);
  Argument(const char* key, bool given);
  Argument(const char* key, DType given);
  Argument(const char* key, std::string given);
  Argument(const char* key, const Shape& given);
  Argument(const char* key, const std::vector<float>& given);
  Argument(const char* key, const OptionalInts& given);
  template <class Enum>
    requires std::is_enum_v<Enum>
  Argument(const char* key, Enum given) : name(key), choice(static_cast<int>(given)) {}
  template <class T>
  Argument(const char* key, const std::optional<T>& given) : name(key), text("None") {
    if (given) *this = Argument(key, *given);
  }

  const char* name;
  std::optional<Symbol> input;
  std::string text;
  /// The place among the parameter's choices, or -1.
  int choice = -1;
};

/// Leaves out the parameters that have their defaults.
OCTAVO_API Symbol Apply(const char* op, const std::string& name, const std::vector<Symbol>& inputs,
                        std::initializer_list<Argument> arguments);

/// Empty for an output that the node's parameters leave out.
inline Symbol OutputOf(const Symbol& all, size_t index) {
  return index < all.size() ? all[index] : Symbol();
}

}  // namespace detail
}  // namespace octavo::op
