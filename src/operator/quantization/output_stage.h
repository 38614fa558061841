#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "graph/prepare_context.h"
#include "kernels/epilogue.h"
#include "operator/quantization/encodings.h"

namespace octavo {

/// Gets the node's arguments, and output 0 as the first stage has left it.
using SecondStage = std::function<void(const KernelArgs& args, void* staged)>;

/// Has the offer's kernel write output 0 to `staged_bytes` of scratch, and then runs `second`,
/// which the profile shows as "+<name>". With no bytes, the first stage writes the output itself.
KernelOffer WithSecondStage(KernelOffer offer, size_t staged_bytes, const std::string& name,
                            SecondStage second);

/// The scale and zero point of an 8-bit output. Without an encoding, the extremes of its real
/// values become its range, which is written to outputs 1 and 2.
QuantParams SettleRange(const OutputForm& form, const float* values, int64_t count,
                        const KernelArgs& args);

/// Makes offers that write `count` floats write `form` instead.
std::vector<KernelOffer> EncodedFromFloat(std::vector<KernelOffer> offers, int64_t count,
                                          const OutputForm& form);

/// Runs the activations of a node, with its slot "slope", on what the offer writes in float32.
KernelOffer WithActivations(KernelOffer offer, const PrepareContext& context, const Epilogue& steps,
                            int channel_axis = 1);

/// The offers that `direct` makes for `form`. It need not handle 8 bits with a run-time range, for
/// which it is asked for float32, or empty data.
std::vector<KernelOffer> OffersFor(
    const PrepareContext& context, const OutputForm& form,
    const std::function<std::vector<KernelOffer>(const OutputForm&)>& direct);

/// For a node whose data is empty. It still runs if its range is not constant.
KernelOffer EmptyOutputOffer();

/// Has the kernel also pass on the range of an input whose encoding its output keeps.
KernelOffer PassingRangeOn(KernelOffer offer, const InputEncoding& input);

}  // namespace octavo
