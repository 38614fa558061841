#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "cli/terminal.h"

namespace octavo::cli {

using Json = nlohmann::ordered_json;

template <class T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

/// To standard output, on one line and in ASCII.
inline void PrintJson(const Json& json) {
  Print(json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n");
}

}  // namespace octavo::cli
