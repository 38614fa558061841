#pragma once

#include <span>
#include <vector>

#include "evaluation/real_tokens.h"
#include "quantizer/recipe.h"

namespace octavo {

/// A linear layer with a range for each token.
bool RoundsTokens(const LayerPlan& layer);

/// The first samples, as many as show the token layers enough rows.
std::span<const Sample> SamplesForTokens(const Int8Model& model, std::span<const Sample> samples);

/// `wanted` of [0, count), spread evenly by the golden ratio, which no width of image can alias.
std::vector<int64_t> SpreadPositions(int64_t count, int64_t wanted, size_t sample);

/// At most `wanted` rows of `width` floats, from the real tokens of a value of the filter's graph.
std::vector<float> PickTokenRows(const LiveValue& live, const PaddingFilter& padding,
                                 std::span<const Sample> samples, size_t sample, int64_t width,
                                 int64_t wanted);

}  // namespace octavo
