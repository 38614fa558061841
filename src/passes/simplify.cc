#include <algorithm>

#include "core/check.h"
#include "core/range.h"
#include "core/shape.h"
#include "graph/attributes.h"
#include "operator/nn/convolution.h"
#include "operator/nn/pooling.h"
#include "operator/tensor/pad.h"
#include "operator/tensor/rearrange.h"
#include "operator/tensor/reduce.h"
#include "passes/pass.h"

namespace octavo {
namespace {

bool AllEqual(const Shape& list, int64_t value) { return list == Shape(list.size(), value); }

void UseFullyConnected(Pass& pass, const NodePtr& dot) {
  const Tensor* matrix = FloatConstant(dot->inputs()[1]);
  const std::optional<LinearForm> form = LinearFormOf(*dot);
  if (!form || matrix == nullptr || matrix->size() == 0) return;
  const Tensor weight = form->view.ToFilters(*matrix);
  const bool flatten = pass.RankOf(dot->inputs()[0]) == 2;
  pass.Replace(dot, [&pass, dot, weight, flatten](const Rewriter& rewriter) {
    NodeSpec spec = rewriter.MappedSpec(*dot);
    spec.op = &pass.registry().Get("FullyConnected");
    spec.attributes = {{"num_hidden", FormatAttribute(weight.shape()[0])},
                       {"no_bias", "True"},
                       {"flatten", FormatAttribute(flatten)}};
    spec.inputs[1] = MakeConstant(NameOf(dot->inputs()[1]), weight);
    return Value{MakeNode(std::move(spec))};
  });
}

void UseTake(Pass& pass, const NodePtr& embedding) {
  pass.Replace(embedding, [&pass, embedding](const Rewriter& rewriter) {
    NodeSpec spec = rewriter.MappedSpec(*embedding);
    spec.op = &pass.registry().Get("take");
    spec.attributes = {};
    std::swap(spec.inputs[0], spec.inputs[1]);
    return Value{MakeNode(std::move(spec))};
  });
}

bool AveragesEachChannel(Pass& pass, const NodePtr& mean) {
  const int rank = pass.RankOf(mean->inputs()[0]).value_or(0);
  if (rank < 4 || rank > 5 || !pass.IsFloat32({mean})) return false;
  std::vector<bool> spatial(rank, true);
  spatial[0] = spatial[1] = false;
  return ReducedAxes(mean->params<ReduceParams>(), rank) == spatial;
}

void UseGlobalPooling(Pass& pass, const NodePtr& node, bool flatten) {
  pass.Replace(node, [&pass, node, flatten](const Rewriter& rewriter) {
    NodeSpec pooling = rewriter.MappedSpec(*node);
    pooling.op = &pass.registry().Get("Pooling");
    pooling.attributes = {{"pool_type", "avg"}, {"global_pool", "True"}};
    if (!flatten) return Value{MakeNode(std::move(pooling))};
    NameInnerValue(pooling, "pooled");
    return Value{MakeNode({.op = &pass.registry().Get("Flatten"),
                           .name = node->name() + "_flatten",
                           .inputs = {{MakeNode(std::move(pooling))}},
                           .output_names = {node->output_name(0)},
                           .origins = node->origins()})};
  });
}

/// The node's window, if more padding of its own is the same as more of `fill` in its data.
const WindowParams* WindowPaddedWith(const Node& node, double fill) {
  if (node.Is("Convolution") && fill == 0) return &node.params<ConvolutionParams>();
  if (!node.Is("Pooling")) return nullptr;
  const auto& params = node.params<PoolingParams>();
  if (params.global_pool || params.pooling_convention != PoolingParams::Convention::kValid)
    return nullptr;
  if (params.pool_type == PoolingParams::Type::kMax) return fill <= kSentinel ? &params : nullptr;
  const bool counts_zeros = params.count_include_pad.value_or(true) ||
                            (AllEqual(params.pad, 0) && AllEqual(params.pad_end, 0));
  return params.pool_type == PoolingParams::Type::kAvg && fill == 0 && counts_zeros ? &params
                                                                                    : nullptr;
}

/// The attributes that add `padding` to a window's own, if it can take it.
std::optional<Attributes> WidenedPadding(const WindowParams& params, const PadParams& padding) {
  const int rank = Rank(params.kernel);
  const Shape& widths = padding.pad_width;
  if (padding.mode != PadParams::Mode::kConstant || params.auto_pad != AutoPad::kNone ||
      params.channels_last() || Rank(widths) != 2 * rank + 4 ||
      !AllEqual(Shape(widths.begin(), widths.begin() + 4), 0) || std::ranges::min(widths) < 0 ||
      std::ranges::max(widths) > kMaxWindow) {
    return std::nullopt;
  }
  Window window = DeclaredWindow(params, Shape(rank + 2, kUnknownDim));
  for (int axis = 0; axis < rank; ++axis) {
    window.pad_begin[axis] += widths[2 * axis + 4];
    window.pad_end[axis] += widths[2 * axis + 5];
    // A window that holds padding alone has no maximum.
    const int64_t most = padding.constant_value == 0  ? kMaxWindow
                         : window.dilation[axis] == 1 ? window.kernel[axis] - 1
                                                      : 0;
    if (std::max(window.pad_begin[axis], window.pad_end[axis]) > most) return std::nullopt;
  }
  return Attributes{{"pad", FormatAttribute(window.pad_begin)},
                    {"pad_end", FormatAttribute(window.pad_end)}};
}

}  // namespace

void RemoveIdentities(Pass& pass) {
  for (const NodePtr& node : pass.graph().nodes()) {
    // A loss head stays, since its label is one of the model's arguments.
    if (MovementOf(*node) != Movement::kIdentity || node->inputs().size() > 1) continue;
    pass.Replace(node,
                 [node](const Rewriter& rewriter) { return rewriter.Map(node->inputs()[0]); });
  }
}

void UseLayerOperators(Pass& pass) {
  for (const NodePtr& node : pass.graph().nodes()) {
    if (node->Is("dot")) {
      UseFullyConnected(pass, node);
    } else if (node->Is("Embedding") && FloatConstant(node->input("weight")) != nullptr) {
      UseTake(pass, node);
    } else if (node->Is("mean") && AveragesEachChannel(pass, node)) {
      UseGlobalPooling(pass, node, !node->params<ReduceParams>().keepdims);
    } else if (node->Is("_contrib_AdaptiveAvgPooling2D") &&
               AllEqual(AttributeOr(node->attributes(), "output_size", Shape()), 1)) {
      UseGlobalPooling(pass, node, /*flatten=*/false);
    }
  }
}

void CancelSoftmaxTransposes(Pass& pass) {
  for (const NodePtr& softmax : pass.graph().nodes()) {
    if (!IsAnyOf(*softmax, {"softmax", "log_softmax"}) || softmax->inputs().size() > 1) continue;
    const NodePtr before = softmax->inputs()[0].node;
    const NodePtr after = pass.graph().SoleConsumer({softmax});
    if (!before->Is("transpose") || !after || !after->Is("transpose")) continue;
    const Shape& there = before->params<TransposeParams>().axes;
    const Shape& back = after->params<TransposeParams>().axes;
    const int rank = Rank(there);
    bool cancel = rank > 0 && Rank(back) == rank;
    for (int i = 0; cancel && i < rank; ++i) cancel = there[NormalizeAxis(back[i], rank)] == i;
    if (!cancel) continue;
    const int64_t axis =
        there[NormalizeAxis(AttributeOr(softmax->attributes(), "axis", int64_t{-1}), rank)];
    pass.Replace(after, [=](const Rewriter& rewriter) {
      NodeSpec spec = Respecify(*softmax, rewriter, {{"axis", FormatAttribute(axis)}},
                                {{"data", rewriter.Map(before->inputs()[0])}});
      StandFor(spec, std::vector{before, softmax, after});
      return Value{MakeNode(std::move(spec))};
    });
  }
}

void FoldPadding(Pass& pass) {
  for (const NodePtr& layer : pass.graph().nodes()) {
    if (layer->inputs().empty() || !layer->inputs()[0].node->Is("Pad")) continue;
    const NodePtr& pad = layer->inputs()[0].node;
    const WindowParams* window = WindowPaddedWith(*layer, pad->params<PadParams>().constant_value);
    if (window == nullptr) continue;
    std::optional<Attributes> attributes = WidenedPadding(*window, pad->params<PadParams>());
    if (!attributes) continue;
    if (layer->Is("Pooling")) (*attributes)["count_include_pad"] = "True";
    pass.Replace(layer, [=](const Rewriter& rewriter) {
      NodeSpec spec =
          Respecify(*layer, rewriter, *attributes, {{"data", rewriter.Map(pad->inputs()[0])}});
      StandFor(spec, std::vector{pad, layer});
      return Value{MakeNode(std::move(spec))};
    });
  }
}

}  // namespace octavo
