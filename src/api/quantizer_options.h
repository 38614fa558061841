#pragma once

#include "octavo/quantize.h"
#include "quantizer/recipe.h"

namespace octavo {

/// The settings that need no data. `planned` is what became of `original`, which must outlive the
/// result. Throws for a name that neither has.
Quantizer QuantizerFor(const Graph& original, const Graph& planned, const QuantizeOptions& options);

}  // namespace octavo
