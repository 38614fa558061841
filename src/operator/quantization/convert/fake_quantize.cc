#include "operator/quantization/convert/fake_quantize.h"

#include <algorithm>
#include <utility>

#include "core/dtype.h"
#include "graph/properties.h"
#include "graph/registry.h"
#include "kernels/affine/checks.h"
#include "kernels/affine/fake_quantize_kernel.h"
#include "operator/parameters.h"

namespace octavo {
namespace {

enum Input : int { kData, kScale, kZeroPoint };

void InferType(InferContext& context) {
  affine::CheckRealType(context.dtype(kData));
  context.ExpectType(kScale, DType::kFloat32);
  if (!context.input(kZeroPoint).dtype) context.ExpectType(kZeroPoint, DType::kInt32);
  context.SetType(0, context.dtype(kData));
}

void Infer(InferContext& context) {
  const auto& params = context.params<FakeQuantizeParams>();
  const Shape shape = context.shape(kData);
  for (const int slot : {kScale, kZeroPoint}) {
    const std::optional<Shape>& given = context.input(slot).shape;
    if (params.axis) {
      context.ExpectShape(slot, {shape[NormalizeAxis(*params.axis, Rank(shape))]});
    } else {
      context.ExpectShape(slot, Shape(given ? given->size() : 1, 1));
    }
  }
  context.SetShape(0, shape);
}

affine::AxisSplit SplitInMemory(Shape shape, std::optional<int64_t> axis, Layout layout) {
  if (axis && layout == Layout::kChannelsLast && Rank(shape) > 2) {
    const int logical = NormalizeAxis(*axis, Rank(shape));
    std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
    axis = logical == 1 ? Rank(shape) - 1 : std::max(logical - 1, 0);
  }
  return affine::AxisSplit::Of(shape, axis);
}

std::vector<KernelCandidate> Prepare(const PrepareContext& context) {
  const auto& params = context.params<FakeQuantizeParams>();
  const Layout layout = context.layout(kData);
  const affine::FakeQuantizeJob blank{
      .dtype = context.dtype(kData),
      .split = SplitInMemory(context.shape(kData), params.axis, layout),
      .limits = params.limits(),
      .round_mode = params.round_mode};
  const auto channels = static_cast<size_t>(blank.split.channels);
  const DType zero_point_type = context.dtype(kZeroPoint);
  const bool per_channel = params.axis.has_value();

  // The scale and zero point may differ from run to run.
  const auto run = [=](const KernelArgs& args) {
    const std::span zero_points(reinterpret_cast<float*>(args.scratch), channels);
    ConvertElements(args.inputs[kZeroPoint], zero_point_type, zero_points.data(), DType::kFloat32,
                    std::ssize(zero_points));
    affine::FakeQuantizeJob job = blank;
    job.x = args.inputs[kData];
    job.y = args.outputs[0];
    job.scale = args.in<float>(kScale);
    job.zero_point = zero_points.data();
    affine::CheckScales({job.scale, channels});
    affine::CheckZeroPoints(zero_points, !IsFloat(zero_point_type), job.limits);
    if (affine::IsFractional(zero_point_type, zero_points, per_channel)) {
      job.formula = affine::Formula::kFractionalZeroPoint;
    }
    affine::RunFakeQuantize(job);
  };
  KernelCandidate candidate =
      FunctionCandidate("highway:fake_quantize", run, channels * sizeof(float));
  candidate.input_layouts = {layout};
  candidate.output_layouts = {layout};
  candidate.in_place_input = kData;
  return {candidate};
}

}  // namespace

void FakeQuantizeParams::Declare(Fields& fields) {
  fields.Optional("quant_min", quant_min, "The lowest code.");
  fields.Optional("quant_max", quant_max, "The highest code.");
  fields.Optional("axis", axis, "The axis with a scale and zero point for each index, if any.");
  fields.Choice("round_mode", round_mode, {"half_even", "half_up", "half_down", "std_round"},
                "Where a tie goes: to even, toward +infinity, toward zero, or away from zero.");
}

void FakeQuantizeParams::Check() const {
  OCTAVO_REQUIRE(std::in_range<int32_t>(quant_min) && std::in_range<int32_t>(quant_max),
                 "quant_min and quant_max must fit int32");
  affine::CheckLimits(limits());
}

void RegisterAffineOperators(Registry& registry) {
  registry.Add(
      {.name = "fake_quantize",
       .doc =
           "(clamp(round(data * (1 / scale)) + zero_point, quant_min, quant_max) - zero_point) * "
           "scale. The result stays a float. A float zero point may hold fractions, and is added "
           "before rounding.",
       .parameters = ParametersOf<FakeQuantizeParams>(),
       .inputs = {{"data"}, {"scale", SlotKind::kParameter}, {"zero_point", SlotKind::kParameter}},
       .infer_type = InferType,
       .infer = Infer,
       .prepare = Prepare,
       .axes =
           [](const NodeFacts& facts) {
             const std::optional<int64_t> axis = facts.params<FakeQuantizeParams>().axis;
             return axis ? WithParametersAlong(ElementwiseAxes(facts), facts, *axis)
                         : ElementwiseAxes(facts);
           },
       .shape_rule = ShapeRule::kLikeData});
}

}  // namespace octavo
