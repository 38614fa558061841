#pragma once

#include "graph/infer.h"
#include "graph/quantize_plan.h"

namespace octavo {

/// How long a run takes, in the time of one INT8 multiply-add. It counts multiplies, elements and
/// conversions, and measures nothing, so that every machine makes the same choices by it.
double ModelledTime(const QuantizePlan& plan, const GraphFacts& facts);

int64_t TotalMultiplies(const Graph& graph, const GraphFacts& facts);

}  // namespace octavo
