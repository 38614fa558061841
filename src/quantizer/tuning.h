#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "quantizer/auto_search.h"

namespace octavo {

/// One line for each limit of a budget that a recipe misses.
using BudgetCheck = std::function<std::vector<std::string>(const ScoredRecipe&)>;

/// Keeps few and cheap layers float, so that `check` finds nothing. At least one convolution or the
/// like stays INT8; if that cannot be, the error gives the best that was found. `samples` serve to
/// rank the layers.
ScoredRecipe TuneToBudget(const SearchContext& context, const ScoredRecipe& start,
                          std::span<const Sample> samples, const BudgetCheck& check);

}  // namespace octavo
