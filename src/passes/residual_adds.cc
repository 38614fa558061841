#include <algorithm>
#include <cstdlib>

#include "core/shape.h"
#include "operator/nn/convolution.h"
#include "operator/nn/pooling.h"
#include "operator/tensor/pad.h"
#include "passes/pass.h"

namespace octavo {
namespace {

/// A dimension as floor((x + offset) / divisor), for an unknown x. Sliding windows keep this form,
/// so two branches can be shown to agree at every input size.
struct Extent {
  /// Which unknown. 0 is none: the dimension is the offset.
  int64_t unknown = 0;
  int64_t offset = 0;
  int64_t divisor = 1;
  bool operator==(const Extent&) const = default;
};

constexpr Extent kOne = {.offset = 1};
using Extents = std::vector<Extent>;
/// What an operator tells of its output's dimensions.
using PartialExtents = std::vector<std::optional<Extent>>;

/// floor((extent + offset) / divisor)
std::optional<Extent> Slide(const Extent& extent, int64_t offset, int64_t divisor) {
  constexpr int64_t kLargest = int64_t{1} << 24;
  if (std::max({std::abs(extent.offset), std::abs(offset), extent.divisor}) > kLargest) {
    return std::nullopt;
  }
  return {{extent.unknown, extent.offset + offset * extent.divisor, extent.divisor * divisor}};
}

PartialExtents AfterWindow(const Extents& data, const WindowParams& params,
                           PoolingParams::Convention convention) {
  using enum PoolingParams::Convention;
  if (params.channels_last() || convention == kSame) return {data[0]};
  const Window window = DeclaredWindow(params, Shape(data.size(), kUnknownDim));
  PartialExtents output = {data[0], std::nullopt};
  for (int axis = 0; axis < window.rank(); ++axis) {
    const int64_t stride = window.stride[axis];
    int64_t offset = stride - 1;
    if (params.auto_pad == AutoPad::kNone) {
      if (convention == kCeil && window.pad_end[axis] + stride > window.Extent(axis)) break;
      offset = window.pad_begin[axis] + window.pad_end[axis] - window.Extent(axis) + stride +
               (convention == kValid ? 0 : stride - 1);
    }
    output.push_back(Slide(data[axis + 2], offset, stride));
  }
  return output;
}

PartialExtents AfterBroadcast(Extents a, Extents b) {
  if (a.size() < b.size()) std::swap(a, b);
  b.insert(b.begin(), a.size() - b.size(), kOne);
  PartialExtents output(a.size());
  for (size_t axis = 0; axis < a.size(); ++axis) {
    if (a[axis] == b[axis] || b[axis] == kOne) output[axis] = a[axis];
    if (a[axis] == kOne) output[axis] = b[axis];
  }
  return output;
}

class ExtentTable {
 public:
  explicit ExtentTable(const Graph& graph) : graph_(graph), extents_(graph.num_values()) {
    const GraphFacts facts = InferWithInputRanks(graph, /*keep_sizes=*/false);
    int64_t unknowns = 0;
    for (const NodePtr& node : graph.nodes()) {
      for (const Value& value : OutputsOf(node)) {
        const std::optional<Shape>& shape = facts[value].shape;
        if (!shape) continue;
        PartialExtents derived = value.index == 0 ? Derive(*node) : PartialExtents();
        derived.resize(shape->size());
        if (value.index == 0) FollowLinks(facts.Of(*node), derived);
        Extents& extents = extents_[graph.IdOf(value)].emplace();
        for (size_t axis = 0; axis < shape->size(); ++axis) {
          const int64_t size = (*shape)[axis];
          extents.push_back(size >= 0 ? Extent{.offset = size}
                                      : derived[axis].value_or(Extent{.unknown = ++unknowns}));
        }
      }
    }
  }

  bool AlwaysEqual(const Value& a, const Value& b) const { return Of(a) && Of(a) == Of(b); }

 private:
  const std::optional<Extents>& Of(const Value& value) const {
    return extents_[graph_.IdOf(value)];
  }

  PartialExtents Derive(const Node& node) const {
    if (node.inputs().empty() || !Of(node.inputs()[0]) || Of(node.inputs()[0])->empty()) return {};
    const Extents& data = *Of(node.inputs()[0]);
    PartialExtents same(data.begin(), data.end());
    if (KeepsShape(node)) return same;
    if (IsBinaryPointwise(node) && Of(node.inputs()[1])) {
      return AfterBroadcast(data, *Of(node.inputs()[1]));
    }
    if (node.Is("Convolution")) {
      return AfterWindow(data, node.params<ConvolutionParams>(), PoolingParams::Convention::kValid);
    }
    if (node.Is("Pooling") && !node.params<PoolingParams>().global_pool) {
      const auto& params = node.params<PoolingParams>();
      return AfterWindow(data, params, params.pooling_convention);
    }
    if (node.Is("Pad")) {
      const Shape& widths = node.params<PadParams>().pad_width;
      for (size_t axis = 0; axis < data.size() && 2 * axis + 1 < widths.size(); ++axis) {
        same[axis] = Slide(data[axis], widths[2 * axis] + widths[2 * axis + 1], 1);
      }
      return same;
    }
    return {};
  }

  /// An axis that comes from input 0 alone is as long as it was there. So is one that a Concat
  /// keeps.
  void FollowLinks(const NodeFacts& facts, PartialExtents& derived) const {
    const Node& node = facts.node();
    for (const AxisLink& link : AxesOf(facts)) {
      if (link.output != 0 || derived[link.axis] || !link.AxisOf(0)) continue;
      if (std::ssize(link.input_axes) == 1 || MovementOf(node) == Movement::kConcat) {
        derived[link.axis] = (*Of(node.inputs()[0]))[*link.AxisOf(0)];
      }
    }
  }

  const Graph& graph_;
  std::vector<std::optional<Extents>> extents_;
};

}  // namespace

void FindResidualAdds(Pass& pass) {
  std::optional<ExtentTable> table;
  for (const NodePtr& node : pass.graph().nodes()) {
    if (!node->Is("broadcast_add")) continue;
    if (!table) table.emplace(pass.graph());
    if (!table->AlwaysEqual(node->inputs()[0], node->inputs()[1])) continue;
    pass.Replace(node, [&pass, node](const Rewriter& rewriter) {
      NodeSpec spec = rewriter.MappedSpec(*node);
      spec.op = &pass.registry().Get("elemwise_add");
      return Value{MakeNode(std::move(spec))};
    });
  }
}

}  // namespace octavo
