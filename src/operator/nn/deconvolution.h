#pragma once

#include <vector>

#include "graph/prepare_context.h"
#include "graph/properties.h"
#include "operator/nn/window_params.h"

namespace octavo {

/// The weight is (input channels, num_filter / num_group, kernel...).
struct DeconvolutionParams : WindowParams {
  /// Further outputs at the end of each axis: ONNX's `output_padding`.
  Shape adj;
  Shape target_shape;
  int64_t num_filter = 0;
  int64_t num_group = 1;
  bool no_bias = true;
  /// Steps that read no further input.
  Epilogue epilogue;

  void Declare(Fields& fields);
  void Check() const;
};

/// The padding is what is cut off the output. `pad_end` has `adj` taken off, and may be negative.
Window DeconvolutionWindow(const DeconvolutionParams& params, const Shape& data);
/// For a node with the slots data, weight and, unless `no_bias`, bias.
void InferDeconvolution(const DeconvolutionParams& params, InferContext& context);
int64_t DeconvolutionMultiplies(const NodeFacts& facts);
LinearForm DeconvolutionForm(const DeconvolutionParams& params, const Node& node);
std::vector<KernelCandidate> PrepareDeconvolution(const DeconvolutionParams& params,
                                                  const PrepareContext& context);

}  // namespace octavo
