#include "operator/tensor/box.h"

#include <cmath>
#include <limits>

#include "core/parallel.h"
#include "graph/properties.h"
#include "graph/registry.h"
#include "operator/composite.h"
#include "operator/parameters.h"
#include "operator/tensor/box_terms.h"
#include "operator/tensor/dims.h"
#include "operator/tensor/elementwise.h"
#include "operator/tensor/families.h"

namespace octavo {
namespace {

void DeclareFormat(Fields& fields, const char* name, BoxFormat& format, const std::string& whose) {
  fields.Choice(name, format, {"corner", "center"},
                (whose + ": (left, top, right, bottom) or (x, y, width, height).").c_str());
}

struct NmsParams {
  float overlap_thresh = 0.5F;
  float valid_thresh = 0;
  int64_t topk = -1;
  int64_t coord_start = 2;
  int64_t score_index = 1;
  int64_t id_index = -1;
  int64_t background_id = -1;
  bool force_suppress = false;
  BoxFormat in_format = BoxFormat::kCorner;
  BoxFormat out_format = BoxFormat::kCorner;

  void Declare(Fields& fields) {
    fields.Optional("overlap_thresh", overlap_thresh, "A larger overlap drops the weaker box.");
    fields.Optional("valid_thresh", valid_thresh, "Only boxes with a higher score count.");
    fields.Optional("topk", topk, "Only so many of the best boxes count. -1 takes all.");
    fields.Optional("coord_start", coord_start, "The first of the box's four columns.");
    fields.Optional("score_index", score_index, "The column of the score.");
    fields.Optional("id_index", id_index, "The column of the class, or -1.");
    fields.Optional("background_id", background_id, "A class whose boxes do not count.");
    fields.Optional("force_suppress", force_suppress, "Lets boxes drop those of other classes.");
    DeclareFormat(fields, "in_format", in_format, "The input's boxes");
    DeclareFormat(fields, "out_format", out_format, "The output's boxes");
  }
};

void InferNms(InferContext& context) {
  const auto& params = context.params<NmsParams>();
  const Shape& shape = context.shape(0);
  OCTAVO_REQUIRE(Rank(shape) >= 2, "expected rows of boxes, got the shape ", shape);
  if (const int64_t columns = shape.back(); columns != kUnknownDim) {
    RequireBetween("coord_start", params.coord_start, 0, columns - 4);
    RequireBetween("score_index", params.score_index, 0, columns - 1);
    RequireBetween("id_index", params.id_index, -kMaxElements, columns - 1);
  }
  context.SetShape(0, shape);
}

struct Candidate {
  const float* row;
  Box box;
  float score;
  float id;
};

/// Writes the rows that survive, best first, and returns the end of them.
float* SuppressOneImage(const NmsParams& params, const float* input, int64_t rows, int64_t columns,
                        Candidate* candidates, float* output) {
  int64_t count = 0;
  for (const float* row = input; row != input + rows * columns; row += columns) {
    const float score = row[params.score_index];
    if (!(score > params.valid_thresh)) continue;
    const float id = params.id_index >= 0 ? std::trunc(row[params.id_index]) : 0;
    if (params.id_index >= 0 && id == static_cast<float>(params.background_id)) continue;
    candidates[count++] = {row, Box::Read(row + params.coord_start, params.in_format), score, id};
  }
  const int64_t ranked = params.topk < 0 ? count : std::min(count, params.topk);
  std::partial_sort(candidates, candidates + ranked, candidates + count,
                    [](const Candidate& a, const Candidate& b) {
                      return a.score != b.score ? a.score > b.score : a.row < b.row;
                    });
  Candidate* kept_end = candidates;
  for (const Candidate& next : std::span(candidates, ranked)) {
    const bool dropped = std::any_of(candidates, kept_end, [&](const Candidate& kept) {
      return (params.force_suppress || kept.id == next.id) &&
             Overlap(kept.box, next.box) > params.overlap_thresh;
    });
    if (dropped) continue;
    std::copy_n(next.row, columns, output);
    if (params.in_format != params.out_format) {
      next.box.Write(output + params.coord_start, params.out_format);
    }
    output += columns;
    *kept_end++ = next;
  }
  return output;
}

std::vector<KernelCandidate> PrepareNms(const PrepareContext& context) {
  const Shape& shape = context.shape(0);
  const int64_t images = Product(shape, 0, Rank(shape) - 2);
  const int64_t rows = shape.end()[-2];
  const int64_t columns = shape.back();
  const auto run = [=, params = context.params<NmsParams>()](const KernelArgs& args) {
    ParallelFor(images, 1, [&](int64_t begin, int64_t end, int thread) {
      Candidate* candidates = reinterpret_cast<Candidate*>(args.scratch) + thread * rows;
      for (int64_t image = begin; image < end; ++image) {
        const float* input = args.in<float>(0) + image * rows * columns;
        float* output = args.out<float>() + image * rows * columns;
        float* rest = params.topk == 0
                          ? std::copy_n(input, rows * columns, output)
                          : SuppressOneImage(params, input, rows, columns, candidates, output);
        std::fill(rest, output + rows * columns, -1.0F);
      }
    });
  };
  const int64_t threads = std::min<int64_t>(images, AvailableThreads());
  return {FunctionCandidate("plain:box_nms", run, threads * rows * sizeof(Candidate))};
}

std::vector<Term> NmsFormula(const Node& node, const std::vector<Term>& inputs) {
  const auto& params = node.params<NmsParams>();
  if (params.topk == 0) return inputs;
  const Term sizes = inputs[0].Dimensions();
  const Term images = Concatenated({sizes.List({1}), sizes}, 0).Slice(0, 0, -2);
  Term rows =
      inputs[0].ReshapeTo(Concatenated({images.Reduce("prod", {0}, true), sizes.Slice(0, -2)}, 0));
  const auto classes = [&] { return rows.At(2, params.id_index).Apply("trunc"); };
  const auto valid = [&] {
    Term scores_well = rows.At(2, params.score_index).Is("greater", params.valid_thresh);
    if (params.id_index < 0) return scores_well;
    return scores_well * classes().Is("not_equal", static_cast<double>(params.background_id));
  };
  rows = ByFallingKeys(rows, valid().Where(rows.At(2, params.score_index),
                                           rows.Number(-std::numeric_limits<double>::infinity())));

  const int64_t start = params.coord_start;
  const BoxTerms boxes = BoxTerms::Read(rows.Slice(2, start, start + 4), params.in_format);
  const bool by_class = params.id_index >= 0 && !params.force_suppress;
  const Term kept =
      Survivors(boxes, params.topk < 0 ? valid() : valid() * AmongFirst(rows, params.topk),
                by_class ? std::optional(classes()) : std::nullopt, params.overlap_thresh);
  if (params.in_format != params.out_format) {
    const Term written = boxes.Written(params.out_format);
    const Term columns = rows.List({start, start + 1, start + 2, start + 3});
    rows = rows.Apply("onnx_ScatterElements", {columns.ExpandTo(written.Dimensions()), written},
                      {{"axis", "2"}});
  }
  return {
      ByFallingKeys(kept.Where(rows, rows.Number(-1)), kept).Apply("reshape_like", {inputs[0]})};
}

struct IouParams {
  BoxFormat format = BoxFormat::kCorner;

  void Declare(Fields& fields) { DeclareFormat(fields, "format", format, "The boxes"); }
};

void InferIou(InferContext& context) {
  Shape output;
  for (const int i : {0, 1}) {
    const Shape& shape = context.shape(i);
    OCTAVO_REQUIRE(!shape.empty() && Unify({shape.back()}, {4}), "the shape ", shape,
                   " does not end in 4");
    output.insert(output.end(), shape.begin(), shape.end() - 1);
  }
  context.SetShape(0, std::move(output));
}

std::vector<KernelCandidate> PrepareIou(const PrepareContext& context) {
  const auto run = [format = context.params<IouParams>().format,
                    rows = NumElements(context.shape(0)) / 4,
                    columns = NumElements(context.shape(1)) / 4](const KernelArgs& args) {
    for (int64_t i = 0; i < rows * columns; ++i) {
      args.out<float>()[i] = Overlap(Box::Read(args.in<float>(0) + i / columns * 4, format),
                                     Box::Read(args.in<float>(1) + i % columns * 4, format));
    }
  };
  return {FunctionCandidate("plain:box_iou", run)};
}

std::vector<Term> IouFormula(const Node& node, const std::vector<Term>& inputs) {
  const BoxFormat format = node.params<IouParams>().format;
  const BoxTerms a = BoxTerms::Read(inputs[0].Reshape({-1, 1, 4}), format);
  const BoxTerms b = BoxTerms::Read(inputs[1].Reshape({1, -1, 4}), format);
  const Term both = BoxTerms{a.low.Apply("broadcast_maximum", {b.low}),
                             a.high.Apply("broadcast_minimum", {b.high})}
                        .area();
  const Term shares =
      both.Is("greater", 0).Where(both / (a.area() + b.area() - both), both.Number(0));
  return {shares.ReshapeTo(Concatenated(
      {inputs[0].Dimensions().Slice(0, 0, -1), inputs[1].Dimensions().Slice(0, 0, -1)}, 0))};
}

struct DecodeParams {
  float std0 = 1;
  float std1 = 1;
  float std2 = 1;
  float std3 = 1;
  float clip = -1;
  BoxFormat format = BoxFormat::kCenter;

  void Declare(Fields& fields) {
    fields.Optional("std0", std0, "Multiplies the offset in x.");
    fields.Optional("std1", std1, "Multiplies the offset in y.");
    fields.Optional("std2", std2, "Multiplies the logarithm of the width's factor.");
    fields.Optional("std3", std3, "Multiplies the logarithm of the height's factor.");
    fields.Optional("clip", clip, "If positive, the bound on those logarithms.");
    DeclareFormat(fields, "format", format, "The anchors");
  }
};

void InferDecode(InferContext& context) {
  context.ExpectShape("data", {kUnknownDim, kUnknownDim, 4});
  context.ExpectShape("anchors", {1, context.shape("data")[1], 4});
  context.SetShape(0, context.shape("data"));
}

std::vector<KernelCandidate> PrepareDecode(const PrepareContext& context) {
  const auto run = [params = context.params<DecodeParams>(), anchors = context.shape(0)[1],
                    boxes = NumElements(context.shape(0)) / 4](const KernelArgs& args) {
    const auto factor = [&](float exponent) {
      return std::exp(params.clip > 0 ? std::min(exponent, params.clip) : exponent);
    };
    for (int64_t i = 0; i < boxes; ++i) {
      const Box anchor = Box::Read(args.in<float>(1) + i % anchors * 4, params.format);
      const float* offsets = args.in<float>(0) + i * 4;
      Box::Around(offsets[0] * params.std0 * anchor.width() + anchor.x(),
                  offsets[1] * params.std1 * anchor.height() + anchor.y(),
                  factor(offsets[2] * params.std2) * anchor.width(),
                  factor(offsets[3] * params.std3) * anchor.height())
          .Write(args.out<float>() + i * 4);
    }
  };
  return {FunctionCandidate("plain:box_decode", run)};
}

std::vector<Term> DecodeFormula(const Node& node, const std::vector<Term>& inputs) {
  const auto& params = node.params<DecodeParams>();
  return {DecodedBoxes(BoxTerms::Read(inputs[1], params.format), inputs[0],
                       {params.std0, params.std1, params.std2, params.std3}, params.clip)};
}

}  // namespace

void RegisterBoxOperators(Registry& registry) {
  registry.Add({.name = "_contrib_box_nms",
                .aliases = {"_contrib_box_non_maximum_suppression"},
                .doc = "Non-maximum suppression. The last axis describes a box. Those that survive "
                       "come first, by falling score, and the other rows hold -1.",
                .parameters = ParametersOf<NmsParams>(),
                .infer_type = InferAllFloat,
                .infer = InferNms,
                .prepare = PrepareNms,
                .axes = [](const NodeFacts& facts) { return AxesBeside(facts, {-2, -1}); },
                .head = [](const NodeFacts&) { return Head(); },
                .decompose = ByFormula(NmsFormula)});
  registry.Add({.name = "_contrib_box_iou",
                .doc = "Intersection over union, for each box of lhs with each of rhs.",
                .parameters = ParametersOf<IouParams>(),
                .inputs = {{"lhs"}, {"rhs"}},
                .infer_type = InferAllFloat,
                .infer = InferIou,
                .prepare = PrepareIou,
                .axes = [](const NodeFacts& facts) { return OuterAxes(facts, -1, -1); },
                .decompose = ByFormula(IouFormula)});
  registry.Add(
      {.name = "_contrib_box_decode",
       .doc = "The corners of anchors that are moved and scaled by predicted offsets.",
       .parameters = ParametersOf<DecodeParams>(),
       .inputs = {{"data"}, {"anchors"}},
       .infer_type = InferAllFloat,
       .infer = InferDecode,
       .prepare = PrepareDecode,
       .axes = [](const NodeFacts&) { return std::vector<AxisLink>{{0, 0, {0}}, {0, 1, {1, 1}}}; },
       .decompose = ByFormula(DecodeFormula)});
}

}  // namespace octavo
