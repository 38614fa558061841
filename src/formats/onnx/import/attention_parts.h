#pragma once

// The plain operators that every fused attention is imported as. Heads are (batch, heads, tokens,
// channels), and a bias is added to scores of (batch, heads, queries, keys).

#include <optional>

#include "formats/onnx/import/importer.h"

namespace octavo::onnx_io {

/// From (batch, tokens, heads * channels), and back.
Value SplitHeads(NodeImport& in, const Value& x, int64_t heads);
Value MergeHeads(NodeImport& in, const Value& x);
Value AppendTokens(NodeImport& in, const Value& past, const Value& x);

/// The queries times the keys times `scale`, which by default is 1 / sqrt(head_size). The size of a
/// head may be unknown.
Value Scores(NodeImport& in, const Value& queries, const Value& keys, std::optional<float> scale,
             int64_t head_size);

/// 0 where the bool `allowed` holds, and `fill` elsewhere.
Value BiasFrom(NodeImport& in, const Value& allowed, float fill);
/// Key j's index less query i's, as (queries, keys).
Value KeyDistances(NodeImport& in, const Value& queries, const Value& keys);
/// A number for each sample as int64 of the shape (batch, 1, 1, 1).
Value PerSample(NodeImport& in, const Value& numbers);
/// The sum of two values, either of which may be null.
Value AddIfGiven(NodeImport& in, const Value& a, const Value& b);

}  // namespace octavo::onnx_io
