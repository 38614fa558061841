#pragma once

#include <cstdint>
#include <vector>

#include "octavo/read_options.h"

namespace octavo {

/// Checks the options, and returns which of `count` samples they choose, in order.
std::vector<int64_t> ChooseSamples(int64_t count, const ReadOptions& options);

}  // namespace octavo
