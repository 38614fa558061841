#pragma once

#include <string>

#include "graph/properties.h"
#include "kernels/epilogue.h"
#include "operator/nn/window_params.h"

namespace octavo {

struct ConvolutionParams : WindowParams {
  int64_t num_filter = 0;
  int64_t num_group = 1;
  bool no_bias = false;
  Epilogue epilogue;

  void Declare(Fields& fields);
  void Check() const;
};

void CheckFilters(int64_t num_filter, int64_t num_group);
/// Throws unless the groups divide the channels, which may be unknown.
int64_t ChannelsPerGroup(int64_t channels, int64_t num_group);

/// Output sizes are unknown where the input's are.
Window ConvolutionWindow(const ConvolutionParams& params, const Shape& data);
/// Whether a node has the slot "bias", "addend" or "slope". True for any other slot.
bool LayerHasInput(bool no_bias, const Epilogue& epilogue, const std::string& slot);
/// The shapes of the slots data, weight, bias, addend and slope, and of output 0.
void InferConvolution(const ConvolutionParams& params, InferContext& context);
int64_t ConvolutionMultiplies(const NodeFacts& facts);

/// What the linear forms of a convolution and its transpose share.
LinearForm WindowedForm(const WindowParams& params, int64_t num_filter, int64_t num_group,
                        const Node& node);
LinearForm ConvolutionForm(const ConvolutionParams& params, const Node& node);

}  // namespace octavo
