#pragma once

#include <vector>

#include "quantizer/auto_search.h"

namespace octavo {

/// Keeps the few layers float that do most of the damage, where that costs little time or rescues
/// a poor model. Adds an entry to `steps` for each set that it tries in full.
ScoredRecipe MixPrecision(const SearchContext& context, ScoredRecipe start,
                          std::vector<StepReport>& steps);

}  // namespace octavo
