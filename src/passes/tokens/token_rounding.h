#pragma once

#include <string>

#include "graph/registry.h"

namespace octavo {

/// Rows rounded to uint8 at their own extremes. All three are float32, and broadcast together.
struct RoundedTokens {
  Value codes;
  Value scale;
  Value zero_point;
};

/// What a layer with a range for each token does to its data, in operators that any runtime has.
RoundedTokens RoundTokens(const Registry& registry, const std::string& name, const Value& rows);
/// The data of such a layer, with a row for each token.
Value TokenRowsOf(const Registry& registry, const Node& layer, const Value& data);

}  // namespace octavo
