// The regions that the first stage of Faster R-CNN proposes.

#include <cmath>
#include <limits>

#include "operator/composite.h"
#include "operator/mxnet/families.h"
#include "operator/parameters.h"
#include "operator/tensor/dims.h"

namespace octavo {
namespace {

struct ProposalParams {
  int64_t rpn_pre_nms_top_n = 6000;
  int64_t rpn_post_nms_top_n = 300;
  float threshold = 0.7F;
  int64_t rpn_min_size = 16;
  std::vector<float> scales = {4, 8, 16, 32};
  std::vector<float> ratios = {0.5F, 1, 2};
  int64_t feature_stride = 16;
  bool output_score = false;
  bool iou_loss = false;

  void Declare(Fields& fields) {
    fields.Optional("rpn_pre_nms_top_n", rpn_pre_nms_top_n,
                    "Only so many of the best boxes count. 0 or less takes all.");
    fields.Optional("rpn_post_nms_top_n", rpn_post_nms_top_n,
                    "The regions of each image. If fewer are left, they repeat.");
    fields.Optional("threshold", threshold, "A larger overlap drops the weaker box.");
    fields.Optional("rpn_min_size", rpn_min_size, "A box with a shorter side scores -1.");
    fields.Optional("scales", scales, "The sizes of the anchors, in strides.");
    fields.Optional("ratios", ratios, "Their heights over their widths.");
    fields.Optional("feature_stride", feature_stride, "The pixels from one anchor to the next.");
    fields.Optional("output_score", output_score, "Also gives each region's score.");
    fields.Optional("iou_loss", iou_loss, "The predictions move the corners, in pixels.");
  }
  void Check() const {
    constexpr int64_t kMost = 1 << 16;
    RequireBetween("rpn_post_nms_top_n", rpn_post_nms_top_n, 1, kMost);
    RequireBetween("feature_stride", feature_stride, 1, kMost);
    RequireBetween("the number of anchors", anchors(), 1, kMost);
  }
  int64_t anchors() const { return std::ssize(scales) * std::ssize(ratios); }
};

void InferProposal(InferContext& context) {
  if (!context.input(0).shape) return;
  const auto& params = context.params<ProposalParams>();
  context.ExpectShape(0, {kUnknownDim, 2 * params.anchors(), kUnknownDim, kUnknownDim});
  const Shape scores = context.shape(0);
  context.ExpectShape(1, {scores[0], 4 * params.anchors(), scores[2], scores[3]});
  context.ExpectShape(2, {scores[0], 3});
  const int64_t regions = Times(scores[0], params.rpn_post_nms_top_n);
  context.SetShape(0, {regions, 5});
  if (params.output_score) context.SetShape(1, {regions, 1});
}

/// The width and height of each anchor.
Tensor AnchorSizes(const ProposalParams& params) {
  std::vector<float> sizes;
  const auto stride = static_cast<float>(params.feature_stride);
  for (const float ratio : params.ratios) {
    const float width = std::floor(std::sqrt(std::floor(stride * stride / ratio)) + 0.5F);
    const float height = std::floor(width * ratio + 0.5F);
    for (const float scale : params.scales)
      sizes.insert(sizes.end(), {width * scale, height * scale});
  }
  return {{params.anchors(), 2}, sizes};
}

/// (images, candidates, 6): the score, the corners, and a 1. A box holds its last pixel, so its far
/// corner is stored 1 further.
Term ProposedBoxes(const ProposalParams& params, const std::vector<Term>& inputs) {
  // Until the end, terms are (images, height, width, anchors, x or y).
  const auto by_anchor = [&](const Term& maps, int64_t each) {
    return maps.Transpose({0, 2, 3, 1}).Reshape({0, 0, 0, params.anchors(), each});
  };
  const Term moves = by_anchor(inputs[1], 4);
  const Term info = inputs[2].Reshape({0, 1, 1, 1, 3});
  const Term image = info.Take(4, info.List({1, 0}));
  const Term cell = (inputs[0].Indices(3).Reshape({-1, 1, 1}) * info.List({1, 0}) +
                     inputs[0].Indices(2).Reshape({-1, 1, 1, 1}) * info.List({0, 1}))
                        .Cast(DType::kFloat32);
  const auto stride = static_cast<double>(params.feature_stride);
  const Term size = info.Constant(AnchorSizes(params));
  Term centre = cell * stride + (stride - 1) / 2;
  if (!params.iou_loss) centre = moves.Slice(4, 0, 2) * size + centre;
  const Term reach = ((params.iou_loss ? size : moves.Slice(4, 2).Apply("exp") * size) - 1) * 0.5;
  const auto corner = [&](const Term& place, int64_t first) {
    return (params.iou_loss ? place + moves.Slice(4, first, first + 2) : place)
        .Apply("broadcast_minimum", {image - 1})
        .WithScalar("_maximum_scalar", 0);
  };
  const Term low = corner(centre - reach, 0);
  const Term high = corner(centre + reach, 2) + 1;

  const Term least = info.At(4, 2) * static_cast<double>(params.rpn_min_size);
  const Term is_small = (high - low).Is("lesser", least).Reduce("max", {4}, true);
  const Term is_outside =
      cell.Is("greater_equal", (image / stride).Apply("trunc")).Reduce("max", {4}, true);
  const Term score =
      (is_small + is_outside)
          .Where(info.Number(-1), by_anchor(inputs[0].Slice(1, params.anchors()), 1));
  const Term growth = is_small * least * 0.5;
  return Concatenated({score, low - growth, high + growth, score.Apply("ones_like")}, 4)
      .Reshape({0, -1, 6});
}

std::vector<Term> ProposedRegions(const Node& node, const std::vector<Term>& inputs) {
  const auto& params = node.params<ProposalParams>();
  const Term kept =
      ProposedBoxes(params, inputs)
          .Apply("_contrib_box_nms", {},
                 {{"overlap_thresh", FormatAttribute(params.threshold)},
                  {"valid_thresh", FormatAttribute(std::numeric_limits<float>::lowest())},
                  {"topk", Cat(params.rpn_pre_nms_top_n > 0 ? params.rpn_pre_nms_top_n : -1)},
                  {"coord_start", "1"},
                  {"score_index", "0"}});
  const Term count = kept.At(2, 5).Is("greater", 0).Reduce("sum", {1, 2}).Reshape({-1, 1, 1});
  const Term places =
      kept.List({params.rpn_post_nms_top_n})
          .Count()
          .Unsqueeze(1)
          .Apply("broadcast_mod", {count.WithScalar("_maximum_scalar", 1).Cast(DType::kInt64)});
  const Term rows = kept.Apply("onnx_GatherND", {places}, {{"batch_dims", "1"}});
  const Term images = rows.At(2, 5).Apply("zeros_like") +
                      inputs[0].Indices(0).Cast(DType::kFloat32).Reshape({-1, 1, 1});
  return {Concatenated({images, rows.Slice(2, 1, 3), rows.Slice(2, 3, 5) - 1}, 2).Reshape({-3, 0}),
          rows.At(2, 0).Reshape({-3, 0})};
}

}  // namespace

void RegisterProposal(Registry& registry) {
  AddComposite(registry,
               {.name = "_contrib_MultiProposal",
                .aliases = {"_contrib_Proposal"},
                .doc = "The best regions of each image as (image, left, top, right, bottom), from "
                       "the scores and moves of its anchors.\n\n"
                       "im_info holds each image's height, width and scale.",
                .parameters = ParametersOf<ProposalParams>(),
                .inputs = {{"cls_prob"}, {"bbox_pred"}, {"im_info"}},
                .outputs = [](const Node& node) -> std::vector<std::string> {
                  if (node.params<ProposalParams>().output_score) return {"output", "score"};
                  return {"output"};
                },
                .infer = InferProposal,
                .infers_inputs = true},
               ProposedRegions);
}

}  // namespace octavo
