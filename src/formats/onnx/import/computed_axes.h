#pragma once

// Operators whose axes are known only in the run. Their ranks are still fixed, so each is a formula
// over the list of the data's dimensions.

#include "formats/onnx/import/formulas.h"

namespace octavo::onnx_io {

/// Whether the node has that input, and it is no constant.
bool IsComputed(const NodeImport& in, size_t input);

/// `defaults`, a list with an entry for each axis, with `entries` at `axes`.
Term AtAxes(const Term& defaults, const Term& axes, const Term& entries);

/// These take the axes from input 1. `op` is sum, mean, max, min or prod.
Value ReduceComputedAxes(NodeImport& in, const std::string& op, const Value& data, bool keep);
Value SqueezeComputedAxes(NodeImport& in);
Value UnsqueezeComputedAxes(NodeImport& in);

Value SliceComputedAxes(NodeImport& in);

/// Applies `work` to the data as (before, axis, after), which its last `whole` axes follow.
Value AlongComputedAxis(NodeImport& in, const Value& data, const Value& axis,
                        const std::function<Term(const Term&)>& work, int whole = 0);

}  // namespace octavo::onnx_io
