#pragma once

#include <functional>

#include "graph/prepare_context.h"
#include "kernels/epilogue.h"
#include "kernels/onednn/primitive.h"
#include "operator/nn/pooling.h"
#include "operator/nn/window_params.h"

namespace octavo {

/// Float data of a node's own shape, with the channels last in memory.
dnnl::memory::desc MapDesc(const WindowParams& params, const Shape& shape);

/// Which channels the first axis of a weight counts. The second counts the others, of one group.
enum class FirstAxis : uint8_t { kOutputs, kInputs };
/// A node's weights with their axes in oneDNN's order, (groups, outputs, inputs, kernel...).
dnnl::memory::desc FiltersDesc(const WindowParams& params, const Shape& weight, int64_t groups,
                               FirstAxis first);

/// With the channels last in memory. Empty unless a tuned kernel gives the node's results.
dnnl::pooling_forward::primitive_desc DescribePooling(const PoolingParams& params,
                                                      const Shape& data, DType dtype,
                                                      const dnnl::primitive_attr& attributes);

/// A candidate of a primitive from input 0 to output 0, both in `layout`.
KernelCandidate UnaryPrimitiveCandidate(const dnnl::primitive_desc_base& desc, Layout layout);

/// A convolution, deconvolution or inner product, for a node with the slots data and weight, and
/// perhaps bias, addend and slope.
struct OneDnnLayer {
  /// Of the data, the addend and the output.
  Layout layout = Layout::kPlain;
  /// The weights as the node holds them.
  dnnl::memory::desc weights;
  dnnl::memory::desc destination;
  Epilogue epilogue;
  /// Makes the primitive, with weights in a format of its choice.
  std::function<dnnl::primitive_desc(const dnnl::memory::desc& weights,
                                     const dnnl::memory::desc& bias, const dnnl::primitive_attr&)>
      describe;

  dnnl::primitive_desc Describe(const NodeFacts& facts) const;
  /// Whether oneDNN has only its reference kernel for it, as happens before AVX2.
  bool IsSlow(const NodeFacts& facts) const;
};

/// Constant weights are packed once, and others in each run.
KernelCandidate OneDnnLayerCandidate(const PrepareContext& context, OneDnnLayer layer);

}  // namespace octavo
