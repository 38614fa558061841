#pragma once

#include <string>
#include <vector>

#include "graph/operator.h"
#include "kernels/convolution/quantized_convolution.h"
#include "operator/quantization/encodings.h"

namespace octavo {

// What the quantized convolution, fully connected layer and deconvolution share.

/// A layer restated as a convolution.
struct Layer {
  /// Only its geometry, and its weights if they are constant.
  QuantizedConvolution convolution;
  /// Of the data, the addend and the output.
  Layout layout = Layout::kChannelsLast;
  Epilogue epilogue;
  /// See OneDnnConvolution::Options.
  int64_t pair_distance = 1;
  /// How many times over the convolution computes the output channels of each group.
  int64_t phases = 1;
};

/// The float layer's slots, then the ranges of data, weight and addend.
std::vector<Slot> QuantizedLayerSlots(std::vector<Slot> float_slots);
/// The same, and then the range of a bias that is int8, as in MXNet.
std::vector<Slot> QuantizedLayerSlotsWithBiasRange(std::vector<Slot> float_slots);
bool QuantizedLayerHasInput(const Node& node, bool no_bias, const Epilogue& epilogue,
                            const std::string& slot);
/// Checks the inputs' types and ranges, and sets those of the outputs.
void InferLayerTypes(InferContext& context, const OutputParams& output, int64_t channels);

/// The form that inference gave the output.
OutputForm LayerOutputForm(const NodeFacts& facts, const OutputParams& output);
/// Candidates that write `form`, which is not 8 bits with a run-time range.
std::vector<KernelCandidate> LayerCandidates(const PrepareContext& context, Layer layer,
                                             const OutputForm& form);

/// The rule of a float layer whose weights, with the output channels first, are `weights`: null
/// if they are not constant.
QuantizeRule LayerRule(const RuleContext& context, const std::string& target,
                       const Tensor* weights);

}  // namespace octavo
