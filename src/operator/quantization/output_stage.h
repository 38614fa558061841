#pragma once

#include <functional>
#include <vector>

#include "graph/prepare_context.h"
#include "operator/nn/second_stage.h"
#include "operator/quantization/encodings.h"

namespace octavo {

/// The scale and zero point of an 8-bit output. Without an encoding, the extremes of its real
/// values become its range, which is written to outputs 1 and 2.
QuantParams SettleRange(const OutputForm& form, const float* values, int64_t count,
                        const KernelArgs& args);

/// Makes candidates that write `count` floats write `form` instead.
std::vector<KernelCandidate> EncodedFromFloat(std::vector<KernelCandidate> candidates,
                                              int64_t count, const OutputForm& form);

/// The candidates that `direct` makes for `form`. It need not handle 8 bits with a run-time range,
/// for which it is asked for float32, or empty data.
std::vector<KernelCandidate> CandidatesFor(
    const PrepareContext& context, const OutputForm& form,
    const std::function<std::vector<KernelCandidate>(const OutputForm&)>& direct);

/// For a node whose data is empty. It still runs if its range is not constant.
KernelCandidate EmptyOutputCandidate();

/// Has the kernel also pass on the range of an input whose encoding its output keeps.
KernelCandidate PassingRangeOn(KernelCandidate candidate, const InputEncoding& input);

}  // namespace octavo
