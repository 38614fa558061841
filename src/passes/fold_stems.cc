// YOLO's "Focus" stem deals the pixels of each 2x2 block out to channels, and then convolves. A
// convolution of the image itself, with twice the window and stride, gives the same sums.

#include <algorithm>
#include <array>
#include <cstdint>

#include "operator/nn/convolution.h"
#include "operator/tensor/concat.h"
#include "operator/tensor/slice.h"
#include "passes/pass.h"

namespace octavo {
namespace {

constexpr int64_t kBlock = 2;

/// Every second row and column of an image.
struct Subgrid {
  Value image;
  /// By spatial axis, or -1 while no slice has cut it.
  std::array<int64_t, 2> starts = {-1, -1};
  std::vector<NodePtr> slices;

  bool is_whole() const { return starts[0] >= 0 && starts[1] >= 0; }
};

bool TakeSlice(const SliceParams& params, Subgrid& grid) {
  for (size_t axis = 0; axis < params.begin.size(); ++axis) {
    const int64_t begin = params.begin[axis].value_or(0);
    const int64_t step = axis < params.step.size() ? params.step[axis].value_or(1) : 1;
    if (params.end[axis].value_or(INT32_MAX) < INT32_MAX) return false;
    if (begin == 0 && step == 1) continue;
    if (axis < 2 || axis > 3 || step != kBlock || begin < 0 || begin >= kBlock ||
        grid.starts[axis - 2] >= 0) {
      return false;
    }
    grid.starts[axis - 2] = begin;
  }
  return true;
}

std::optional<Subgrid> SubgridOf(const Value& value) {
  Subgrid grid{.image = value};
  while (!grid.is_whole()) {
    const NodePtr node = grid.image.node;
    if (!node->Is("slice") || !TakeSlice(node->params<SliceParams>(), grid)) return std::nullopt;
    grid.slices.insert(grid.slices.begin(), node);
    grid.image = node->inputs()[0];
  }
  return grid;
}

Tensor SpreadWeights(const Tensor& weights, const std::vector<Subgrid>& grids) {
  const Shape& shape = weights.shape();
  const int64_t channels = shape[1] / std::ssize(grids);
  Tensor spread(DType::kFloat32, {shape[0], channels, kBlock * shape[2], kBlock * shape[3]});
  const float* weight = weights.values<float>().data();
  for (int64_t row = 0; row < shape[0] * shape[1] * shape[2]; ++row) {
    const int64_t input = row / shape[2] % shape[1];
    const auto [top, left] = grids[input / channels].starts;
    const int64_t plane = row / shape[2] / shape[1] * channels + input % channels;
    const int64_t y = kBlock * (plane * shape[2] + row % shape[2]) + top;
    for (int64_t x = 0; x < shape[3]; ++x) {
      spread.values<float>()[kBlock * (y * shape[3] + x) + left] += *weight++;
    }
  }
  return spread;
}

std::string Doubled(Shape sizes) {
  for (int64_t& size : sizes) size *= kBlock;
  return FormatAttribute(sizes);
}

void FoldStem(Pass& pass, const NodePtr& layer, const NodePtr& concat) {
  const auto& params = layer->params<ConvolutionParams>();
  const Tensor* weights = FloatConstant(layer->input("weight"));
  const Window window = DeclaredWindow(params, Shape(params.kernel.size() + 2, kUnknownDim));
  if (weights == nullptr || weights->rank() != 4 || params.num_group != 1 ||
      params.channels_last() || params.auto_pad != AutoPad::kNone ||
      window.dilation != Shape{1, 1} || weights->shape()[1] % (kBlock * kBlock) != 0) {
    return;
  }
  std::vector<Subgrid> grids;
  std::vector<NodePtr> nodes;
  for (const Value& part : concat->inputs()) {
    const std::optional<Subgrid> grid = SubgridOf(part);
    const auto differs = [&](const Subgrid& other) {
      return other.image == grid->image && other.starts != grid->starts;
    };
    if (!grid || !std::ranges::all_of(grids, differs)) return;
    grids.push_back(*grid);
    for (const NodePtr& slice : grid->slices) {
      if (std::ranges::count(nodes, slice) == 0) nodes.push_back(slice);
    }
  }
  nodes.insert(nodes.end(), {concat, layer});
  const Attributes attributes = {{"kernel", Doubled(window.kernel)},
                                 {"stride", Doubled(window.stride)},
                                 {"pad", Doubled(window.pad_begin)},
                                 {"pad_end", Doubled(window.pad_end)}};
  const Value spread =
      MakeConstant(NameOf(layer->input("weight")) + "_spread", SpreadWeights(*weights, grids));
  pass.Replace(layer, [=](const Rewriter& rewriter) {
    NodeSpec spec = Respecify(*layer, rewriter, attributes,
                              {{"data", rewriter.Map(grids[0].image)}, {"weight", spread}});
    StandFor(spec, nodes);
    return Value{MakeNode(std::move(spec))};
  });
}

}  // namespace

void FoldStems(Pass& pass) {
  for (const NodePtr& node : pass.graph().nodes()) {
    if (!node->Is("Concat") || node->params<ConcatParams>().dim != 1 ||
        std::ssize(node->inputs()) != kBlock * kBlock) {
      continue;
    }
    const NodePtr layer = pass.graph().SoleConsumer({node});
    if (layer && layer->Is("Convolution") && layer->inputs()[0].node == node) {
      FoldStem(pass, layer, node);
    }
  }
}

}  // namespace octavo
