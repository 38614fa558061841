#pragma once

#include <memory>

#include "graph/operator.h"
#include "runtime/tokens/token_code.h"

namespace octavo {

/// An operator that runs the code on so many inputs. Its weights are packed and its stages laid out
/// here, once, so that preparing it for new shapes costs next to nothing.
std::unique_ptr<Operator> MakeTokenBlock(TokenCode code, int num_inputs, WeightCache& weights);

}  // namespace octavo
