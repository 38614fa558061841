#include <cmath>

#include "graph/properties.h"
#include "graph/registry.h"
#include "operator/composite.h"
#include "operator/parameters.h"
#include "operator/tensor/box_terms.h"
#include "operator/tensor/families.h"
#include "operator/tensor/strided.h"

namespace octavo {
namespace {

Box InsideImage(const Box& box) {
  const auto inside = [](float place) { return std::clamp(place, 0.0F, 1.0F); };
  return {inside(box.left), inside(box.top), inside(box.right), inside(box.bottom)};
}

Term InsideImage(const Term& boxes) {
  return boxes.Apply("clip", {}, {{"a_min", "0"}, {"a_max", "1"}});
}

struct PriorParams {
  std::vector<float> sizes = {1};
  std::vector<float> ratios = {1};
  bool clip = false;
  std::vector<float> steps = {-1, -1};
  std::vector<float> offsets = {0.5F, 0.5F};

  void Declare(Fields& fields) {
    fields.Optional("sizes", sizes, "Box sizes, as shares of the image's height.");
    fields.Optional("ratios", ratios, "Width over height.");
    fields.Optional("clip", clip, "Keeps the boxes inside the image.");
    fields.Optional("steps", steps, "The (y, x) distance between centres. -1 spreads them evenly.");
    fields.Optional("offsets", offsets, "The (y, x) of the first centre, in steps.");
  }
  void Check() const {
    OCTAVO_REQUIRE(!sizes.empty() && !ratios.empty(), "sizes and ratios cannot be empty");
    OCTAVO_REQUIRE(steps.size() == 2 && offsets.size() == 2,
                   "steps and offsets need two entries each");
  }
  int64_t boxes_per_pixel() const { return std::ssize(sizes) + std::ssize(ratios) - 1; }
};

void InferPrior(InferContext& context) {
  const Shape& shape = context.shape(0);
  RequireRank(shape, 4);
  context.SetShape(
      0, {1, Times(Product(shape, 2, 4), context.params<PriorParams>().boxes_per_pixel()), 4});
}

void WritePriors(const PriorParams& params, int64_t height, int64_t width, float* output) {
  const bool has_steps = params.steps[0] > 0 && params.steps[1] > 0;
  const float step_y = has_steps ? params.steps[0] : 1.0F / height;
  const float step_x = has_steps ? params.steps[1] : 1.0F / width;
  for (int64_t pixel = 0; pixel < height * width; ++pixel) {
    const int64_t row = pixel / width;
    const float y = (row + params.offsets[0]) * step_y;
    const float x = (pixel % width + params.offsets[1]) * step_x;
    const auto write = [&](float size, float ratio) {
      const float stretch = std::sqrt(ratio);
      const Box box = Box::Around(x, y, size * height / width * stretch, size / stretch);
      (params.clip ? InsideImage(box) : box).Write(output);
      output += 4;
    };
    for (const float size : params.sizes) write(size, params.ratios[0]);
    for (const float ratio : std::span(params.ratios).subspan(1)) write(params.sizes[0], ratio);
  }
}

std::vector<KernelCandidate> PreparePrior(const PrepareContext& context) {
  KernelCandidate candidate = FunctionCandidate(
      "plain:multibox_prior",
      [params = context.params<PriorParams>(), shape = context.shape(0)](const KernelArgs& args) {
        WritePriors(params, shape[2], shape[3], args.out<float>());
      });
  LeaveInputsAsTheyLie(candidate, context);
  return {candidate};
}

std::vector<Term> PriorFormula(const Node& node, const std::vector<Term>& inputs) {
  const auto& params = node.params<PriorParams>();
  const Term& map = inputs[0];
  const auto length = [&](int axis) { return map.Extent(2 + axis).Cast(DType::kFloat32); };
  // The two ends of each box along an axis, as (places, 1, boxes, 1).
  const auto ends = [&](int axis, const Term& sizes) {
    const Term places = map.Indices(2 + axis).Cast(DType::kFloat32) + params.offsets[axis];
    const bool has_steps = params.steps[0] > 0 && params.steps[1] > 0;
    const Term centres = has_steps ? places * params.steps[axis] : places / length(axis);
    return BoxTerms::Around(centres.Reshape({-1, 1, 1, 1}), sizes);
  };
  std::vector<float> widths;
  std::vector<float> heights;
  const auto add = [&](float size, float ratio) {
    widths.push_back(size * std::sqrt(ratio));
    heights.push_back(size / std::sqrt(ratio));
  };
  for (const float size : params.sizes) add(size, params.ratios[0]);
  for (const float ratio : std::span(params.ratios).subspan(1)) add(params.sizes[0], ratio);
  const Shape column = {params.boxes_per_pixel(), 1};
  const Term ys = ends(0, map.Constant(Tensor(column, heights))).Written();
  const Term xs = ends(1, map.Constant(Tensor(column, widths)) * length(0) / length(1))
                      .Written()
                      .Transpose({1, 0, 2, 3});
  const Term pairs = map.Constant(Tensor({4}, std::vector<float>{1, 0, 1, 0}));
  const Term sides = map.List({0, 0, 1, 1});
  const Term boxes = pairs.Where(xs.Take(3, sides), ys.Take(3, sides)).Reshape({1, -1, 4});
  return {params.clip ? InsideImage(boxes) : boxes};
}

struct DetectionParams {
  bool clip = true;
  float threshold = 0.01F;
  float nms_threshold = 0.5F;
  bool force_suppress = false;
  std::vector<float> variances = {0.1F, 0.1F, 0.2F, 0.2F};
  int64_t nms_topk = -1;

  void Declare(Fields& fields) {
    fields.Optional("clip", clip, "Keeps the boxes inside the image.");
    fields.Optional("threshold", threshold, "The lowest score that counts.");
    fields.Optional("nms_threshold", nms_threshold,
                    "This overlap or more drops the weaker box. Outside (0, 1], none is dropped.");
    fields.Optional("force_suppress", force_suppress, "Lets boxes drop those of other classes.");
    fields.Optional("variances", variances, "Multiply the four predicted offsets.");
    fields.Optional("nms_topk", nms_topk, "Only so many of the best boxes count. -1 takes all.");
    // MXNet takes class 0 for the background whatever this says.
    fields.Ignored({"background_id"});
  }
  void Check() const { OCTAVO_REQUIRE(variances.size() == 4, "variances needs four entries"); }
};

/// A row of the output.
struct Detection {
  float id;
  float score;
  Box box;
};

struct RankedDetection : Detection {
  int64_t anchor;
};

void InferDetection(InferContext& context) {
  RequireRank(context.shape("cls_prob"), 3);
  const int64_t images = context.shape("cls_prob")[0];
  const int64_t anchors = context.shape("cls_prob")[2];
  context.ExpectShape("loc_pred", {images, Times(anchors, 4)});
  context.ExpectShape("anchor", {1, anchors, 4});
  context.SetShape(0, {images, anchors, 6});
}

Box Decode(const DetectionParams& params, const Box& anchor, const float* offsets) {
  const std::vector<float>& scale = params.variances;
  const Box box = Box::Around(offsets[0] * scale[0] * anchor.width() + anchor.x(),
                              offsets[1] * scale[1] * anchor.height() + anchor.y(),
                              std::exp(offsets[2] * scale[2]) * anchor.width(),
                              std::exp(offsets[3] * scale[3]) * anchor.height());
  return params.clip ? InsideImage(box) : box;
}

void Suppress(const DetectionParams& params, std::span<RankedDetection> found, Detection* output) {
  const int64_t count = std::ssize(found);
  const int64_t ranked = params.nms_topk > 0 ? std::min(count, params.nms_topk) : count;
  std::ranges::partial_sort(found, found.begin() + ranked, [](const auto& a, const auto& b) {
    return a.score != b.score ? a.score > b.score : a.anchor < b.anchor;
  });
  for (int64_t i = 0; i < ranked; ++i) {
    output[i] = static_cast<const Detection&>(found[i]);
    const bool dropped = std::any_of(output, output + i, [&](const Detection& better) {
      return better.id >= 0 && (params.force_suppress || better.id == found[i].id) &&
             Overlap(better.box, found[i].box) >= params.nms_threshold;
    });
    if (dropped) output[i].id = -1;
  }
  for (int64_t i = ranked; i < count; ++i) output[i].id = -1;
}

void Detect(const DetectionParams& params, const Shape& shape, const KernelArgs& args) {
  const int64_t classes = shape[1];
  const int64_t anchors = shape[2];
  auto* found = reinterpret_cast<RankedDetection*>(args.scratch);
  std::fill_n(args.out<float>(), shape[0] * anchors * 6, -1.0F);
  for (int64_t image = 0; image < shape[0]; ++image) {
    const float* scores = args.in<float>(0) + image * classes * anchors;
    Detection* output = args.out<Detection>() + image * anchors;
    int64_t count = 0;
    for (int64_t anchor = 0; anchor < anchors; ++anchor) {
      Detection best = {.id = -1, .score = -1};
      for (int64_t id = 1; id < classes; ++id) {
        const float score = scores[id * anchors + anchor];
        if (score > best.score) best = {static_cast<float>(id - 1), score};
      }
      if (best.id < 0 || best.score < params.threshold) continue;
      best.box = Decode(params, Box::Read(args.in<float>(2) + anchor * 4),
                        args.in<float>(1) + (image * anchors + anchor) * 4);
      found[count] = {best, anchor};
      output[count++] = best;
    }
    if (params.nms_threshold > 0 && params.nms_threshold <= 1) {
      Suppress(params, std::span(found, count), output);
    }
  }
}

std::vector<KernelCandidate> PrepareDetection(const PrepareContext& context) {
  const Shape& shape = context.shape("cls_prob");
  const auto run = [params = context.params<DetectionParams>(), shape](const KernelArgs& args) {
    Detect(params, shape, args);
  };
  return {FunctionCandidate("plain:multibox_detection", run, shape[2] * sizeof(RankedDetection))};
}

std::vector<Term> DetectionFormula(const Node& node, const std::vector<Term>& inputs) {
  const auto& params = node.params<DetectionParams>();
  const Term scores = inputs[0].Slice(1, 1).Transpose({0, 2, 1});
  const Term best = scores.Reduce("max", {2}, true);
  const Term none = best.Number(-1);
  const Term offsets =
      inputs[1].ReshapeTo(Concatenated({best.Dimensions().Slice(0, 0, 2), best.List({4})}, 0));
  const std::vector<float>& scale = params.variances;
  const Term boxes =
      DecodedBoxes(BoxTerms::Read(inputs[2]), offsets, {scale[0], scale[1], scale[2], scale[3]});
  const Term ids = scores.Apply("argmax", {}, {{"axis", "2"}, {"keepdims", "True"}});
  const Term valid = best.Is("greater_equal", params.threshold) * best.Is("greater", -1);
  const Term found = ByFallingKeys(
      valid.Where(Concatenated({ids, best, params.clip ? InsideImage(boxes) : boxes}, 2), none),
      valid);
  if (params.nms_threshold <= 0 || params.nms_threshold > 1) return {found};

  const Term ranked = AmongFirst(found, params.nms_topk > 0 ? params.nms_topk : kMaxElements);
  const Term rows = ranked.Where(ByFallingKeys(found, found.At(2, 1)), found);
  const Term classes = rows.At(2, 0);
  // An overlap of the threshold itself drops a box too.
  const Term kept =
      Survivors(BoxTerms::Read(rows.Slice(2, 2)), classes.Is("greater_equal", 0) * ranked,
                params.force_suppress ? std::nullopt : std::optional(classes),
                std::nextafter(params.nms_threshold, 0.0F));
  return {Concatenated({kept.Where(classes, none), rows.Slice(2, 1)}, 2)};
}

}  // namespace

void RegisterMultiBoxOperators(Registry& registry) {
  registry.Add({.name = "_contrib_MultiBoxPrior",
                .aliases = {"MultiBoxPrior"},
                .doc = "The corners of SSD's anchors for a feature map: at each pixel, every size "
                       "with the first ratio, then the first size with every other ratio.",
                .parameters = ParametersOf<PriorParams>(),
                .infer_type = [](InferContext& context) { context.SetType(0, DType::kFloat32); },
                .infer = InferPrior,
                .prepare = PreparePrior,
                .decompose = ByFormula(PriorFormula)});
  registry.Add({.name = "_contrib_MultiBoxDetection",
                .aliases = {"MultiBoxDetection"},
                .doc = "SSD's detections, as rows of (class, score, left, top, right, bottom). A "
                       "row whose class is -1 holds none.",
                .parameters = ParametersOf<DetectionParams>(),
                .inputs = {{"cls_prob"}, {"loc_pred"}, {"anchor"}},
                .infer_type = InferAllFloat,
                .infer = InferDetection,
                .prepare = PrepareDetection,
                .axes = [](const NodeFacts&) { return std::vector<AxisLink>{{0, 0, {0, 0}}}; },
                .head = [](const NodeFacts&) { return Head{.scored = {0, 1}}; },
                .decompose = ByFormula(DetectionFormula)});
}

}  // namespace octavo
