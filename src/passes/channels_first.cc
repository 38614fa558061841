#include <algorithm>
#include <numeric>

#include "core/check.h"
#include "core/shape.h"
#include "graph/attributes.h"
#include "graph/passes.h"
#include "operator/nn/batch_norm.h"
#include "operator/nn/convolution.h"
#include "operator/nn/deconvolution.h"
#include "operator/nn/pooling.h"
#include "operator/tensor/concat.h"
#include "operator/tensor/pad.h"
#include "operator/tensor/rearrange.h"
#include "operator/tensor/reduce.h"
#include "passes/pass.h"

namespace octavo {
namespace {

/// (0, 2, 3, 1) for rank 4. Entry i is the channels-first axis that becomes axis i.
Shape ToLastAxes(int rank) {
  Shape axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  std::rotate(axes.begin() + 1, axes.begin() + 2, axes.end());
  return axes;
}

/// (0, 3, 1, 2) for rank 4.
Shape ToFirstAxes(int rank) {
  Shape axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  std::rotate(axes.begin() + 1, axes.end() - 1, axes.end());
  return axes;
}

/// The rank of a transpose with these axes, or 0 for any other node.
int TransposeRank(const Node& node, Shape (*axes_for)(int)) {
  if (!node.Is("transpose")) return 0;
  const Shape& axes = node.params<TransposeParams>().axes;
  return Rank(axes) >= 3 && axes == axes_for(Rank(axes)) ? Rank(axes) : 0;
}

/// The rank of a layer with a channels-last `layout`, or 0 for any other node.
int ChannelsLastRank(const Node& node) {
  const WindowParams* params = nullptr;
  if (!EpilogueOf(node).steps.empty()) return 0;
  if (node.Is("Convolution")) params = &node.params<ConvolutionParams>();
  if (node.Is("Deconvolution")) params = &node.params<DeconvolutionParams>();
  if (node.Is("Pooling")) params = &node.params<PoolingParams>();
  if (params == nullptr || !params->channels_last()) return 0;
  const auto rank = static_cast<int>(params->layout->size());
  return rank >= 3 && rank <= 5 ? rank : 0;
}

/// Of a layer that maps the last axis by a constant matrix.
std::optional<Tensor> MatrixOverLastAxis(const Node& node) {
  const std::optional<LinearForm> form = LinearFormOf(node);
  if (!form || form->window || form->in_axis != -1 || form->out_axis != -1 || form->data != 0 ||
      !IsAnyOf(node, {"FullyConnected", "dot"}) || !EpilogueOf(node).steps.empty()) {
    return std::nullopt;
  }
  const Tensor* weights = FloatConstant(node.inputs()[form->weight]);
  if (weights == nullptr || weights->rank() != 2 || weights->size() == 0) return std::nullopt;
  return form->view.ToFilters(*weights);
}

/// Whether all that follows a node works pixel by pixel, up to where the channels are turned back,
/// as in ConvNeXt. A transformer's layers lead to attention instead, and stay what they are.
bool ReturnsToFirst(const Graph& graph, const NodePtr& start, int rank) {
  constexpr size_t kMostNodes = 32;
  std::vector<NodePtr> reached = {start};
  for (size_t i = 0; i < reached.size(); ++i) {
    if (reached.size() > kMostNodes || graph.IsOutput({reached[i]})) return false;
    for (const Use& use : graph.UsesOf({reached[i]})) {
      const Node& node = *use.node;
      if (TransposeRank(node, ToFirstAxes) == rank || std::ranges::count(reached, use.node) > 0)
        continue;
      const bool is_layer = LinearFormOf(node) && node.inputs()[1].node->is_constant();
      if (!is_layer && !IsUnaryPointwise(node) && !IsBinaryPointwise(node)) return false;
      reached.push_back(use.node);
    }
  }
  return true;
}

/// Moves each transpose to channels last past the nodes that read it, until it meets one that turns
/// the channels back.
class Sinker {
 public:
  Sinker(const Graph& graph, const Registry& registry) : graph_(graph), registry_(registry) {}

  std::vector<Value> operator()(const NodePtr& node, const Rewriter& rewriter) const {
    if (node->op() == nullptr || node->num_outputs() > 1) return {};
    NodeSpec spec = rewriter.MappedSpec(*node);
    if (const int rank = ChannelsLastRank(*node)) {
      spec.attributes.erase("layout");
      spec.inputs[0] = ToFirst(spec.inputs[0], rank);
      if (spec.inputs.size() > 1) spec.inputs[1] = ToFirst(spec.inputs[1], rank);
      return {ToLast(std::move(spec), rank)};
    }
    int rank = 0;
    for (const Value& input : spec.inputs) {
      rank = std::max(rank, TransposeRank(*input.node, ToLastAxes));
    }
    if (rank == 0) return {};
    if (TransposeRank(*node, ToFirstAxes) == rank) return {ToFirst(spec.inputs[0], rank)};
    if (rank == 4 && LinearFormOf(*node) &&
        TransposeRank(*spec.inputs[0].node, ToLastAxes) == rank &&
        ReturnsToFirst(graph_, node, rank)) {
      const std::optional<Tensor> matrix = MatrixOverLastAxis(*node);
      if (matrix) return {AsConvolution(std::move(spec), *matrix)};
    }

    const size_t count = IsBinaryPointwise(*node) || node->Is("Concat") ? spec.inputs.size() : 1;
    for (size_t i = 0; i < count; ++i) {
      const Tensor* constant = IsBinaryPointwise(*node) ? ConstantOf(spec.inputs[i]) : nullptr;
      if (constant != nullptr ? constant->rank() > rank
                              : TransposeRank(*spec.inputs[i].node, ToLastAxes) != rank) {
        return {};
      }
    }
    if (!RenumberAxes(*node, rank, spec.attributes)) return {};
    for (size_t i = 0; i < count; ++i) spec.inputs[i] = ToFirst(spec.inputs[i], rank);
    if (node->Is("mean") && !node->params<ReduceParams>().keepdims) {
      return {{MakeNode(std::move(spec))}};
    }
    return {ToLast(std::move(spec), rank)};
  }

 private:
  Value AsConvolution(NodeSpec spec, const Tensor& matrix) const {
    const Shape filters = {matrix.shape()[0], matrix.shape()[1], 1, 1};
    spec.op = &registry_.Get("Convolution");
    spec.attributes = {{"kernel", "(1, 1)"},
                       {"num_filter", FormatAttribute(filters[0])},
                       {"no_bias", FormatAttribute(spec.inputs.size() < 3)}};
    spec.inputs[0] = ToFirst(spec.inputs[0], Rank(filters));
    spec.inputs[1] = MakeConstant(NameOf(spec.inputs[1]) + "_filters", matrix.Reshaped(filters));
    return ToLast(std::move(spec), Rank(filters));
  }

  /// Makes the attributes fit channels-first inputs. False for an operator that cannot take them.
  static bool RenumberAxes(const Node& node, int rank, Attributes& attributes) {
    const Shape first_axis_of = ToLastAxes(rank);
    const auto renumber = [&](const char* key, int64_t axis) {
      attributes[key] = FormatAttribute(first_axis_of[NormalizeAxis(axis, rank)]);
      return true;
    };
    if (node.Is("BatchNorm")) return renumber("axis", node.params<BatchNormParams>().axis);
    if (node.Is("LayerNorm"))
      return renumber("axis", AttributeOr(node.attributes(), "axis", int64_t{-1}));
    if (node.Is("Concat")) return renumber("dim", node.params<ConcatParams>().dim);
    if (node.Is("Pad")) {
      Shape widths = node.params<PadParams>().pad_width;
      if (Rank(widths) != 2 * rank) return false;
      std::rotate(widths.begin() + 2, widths.end() - 2, widths.end());
      attributes["pad_width"] = FormatAttribute(widths);
      return true;
    }
    if (node.Is("mean")) {
      std::vector<bool> spatial(rank, true);
      spatial.front() = spatial.back() = false;
      attributes["axis"] = FormatAttribute(Shape{0, 1});
      attributes["exclude"] = "True";
      return ReducedAxes(node.params<ReduceParams>(), rank) == spatial;
    }
    return IsUnaryPointwise(node) || IsBinaryPointwise(node);
  }

  Value ToFirst(Value value, int rank) const {
    if (TransposeRank(*value.node, ToLastAxes) == rank) return value.node->inputs()[0];
    if (const Tensor* constant = ConstantOf(value);
        constant != nullptr && constant->rank() < rank) {
      Shape shape = constant->shape();
      shape.insert(shape.begin(), rank - shape.size(), 1);
      value = MakeConstant(NameOf(value), constant->Reshaped(shape));
    }
    return registry_.Apply("transpose", NameOf(value) + "_to_first", {value},
                           {{"axes", FormatAttribute(ToFirstAxes(rank))}});
  }

  /// The node, followed by the transpose that gives the value it used to.
  Value ToLast(NodeSpec spec, int rank) const {
    NodeSpec transpose{.op = &registry_.Get("transpose"),
                       .name = spec.name + "_to_last",
                       .attributes = {{"axes", FormatAttribute(ToLastAxes(rank))}},
                       .output_names = spec.output_names};
    NameInnerValue(spec, "channels_first");
    transpose.inputs = {{MakeNode(std::move(spec))}};
    return {MakeNode(std::move(transpose))};
  }

  const Graph& graph_;
  const Registry& registry_;
};

}  // namespace

Graph MoveChannelsFirst(const Graph& graph, const Registry& registry) {
  const bool can_cancel = std::ranges::any_of(graph.nodes(), [](const NodePtr& node) {
    return ChannelsLastRank(*node) > 0 || TransposeRank(*node, ToFirstAxes) > 0;
  });
  if (!can_cancel || IsQuantized(graph)) return graph;
  return FoldConstants(Rewrite(graph, Sinker(graph, registry)));
}

}  // namespace octavo
