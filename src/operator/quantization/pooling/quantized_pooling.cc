#include "core/check.h"
#include "core/dtype.h"
#include "core/shape.h"
#include "graph/properties.h"
#include "graph/registry.h"
#include "kernels/codes/pool_codes.h"
#include "operator/nn/float_operator.h"
#include "operator/nn/pooling.h"
#include "operator/parameters.h"
#include "operator/quantization/encodings.h"
#include "operator/quantization/families.h"
#include "operator/quantization/output_stage.h"
#include "operator/quantization/pooling/onednn_pooling.h"
#include "operator/quantization/rules.h"

namespace octavo {
namespace {

using Type = PoolingParams::Type;

struct PoolParams : QuantizedParams<PoolingParams> {
  void Check() const {
    QuantizedParams::Check();
    OCTAVO_REQUIRE(reference.pool_type != Type::kLp, "pool_type must be max, avg or sum");
    OCTAVO_REQUIRE(reference.pool_type != Type::kMax || output.is_open(),
                   "a maximum keeps its input's type and range; requantize it for others");
    OCTAVO_REQUIRE(reference.pool_type != Type::kSum || !output.is_open(),
                   "a sum does not fit its input's range; give out_type or a range");
  }
};

void InferPoolTypes(InferContext& context) {
  const InputEncoding input = ExpectCodes(context);
  const OutputParams& output = context.params<PoolParams>().output;
  SetOutputForm(context, output.is_open() ? Inherited(input) : output.Form(input.dtype()));
}

/// A `form` of 8 bits without an encoding keeps the input's.
KernelCandidate HighwayPoolCandidate(const PrepareContext& context, const OutputForm& form) {
  const PoolingParams& reference = context.params<PoolParams>().reference;
  const Shape& data = context.shape(0);
  const Window window = WithThreeAxes(PoolingWindow(reference, data));
  const bool is_max = reference.pool_type == Type::kMax;
  OCTAVO_REQUIRE(is_max || NumElements(window.kernel) <= kLargestSummedWindow, "the sum of ",
                 NumElements(window.kernel), " codes in a window could overflow 32 bits");
  CodePooling pooling{.type = reference.pool_type,
                      .counts_padding = reference.count_include_pad.value_or(true),
                      .source_type = context.dtype(0),
                      .output_type = form.dtype,
                      .batch = data[0],
                      .channels = data[1]};
  for (int axis = 0; axis < 3; ++axis) {
    pooling.input[axis] = window.input[axis];
    pooling.dilation[axis] = window.dilation[axis];
    pooling.spans[axis] = WindowSpans(window, axis);
  }
  const auto build = [=, input = InputEncoding(context)](const Placement& placement) {
    CodePooling placed = pooling;
    placed.pixel_stride = placement.pixel_stride > 0 ? placement.pixel_stride : placed.channels;
    const auto run = [=](const KernelArgs& args) {
      const QuantParams source = input.At(args).params();
      const bool inherits = Is8Bit(form.dtype) && !form.encoding;
      PoolCodes(placed, args.inputs[0], source, args.outputs[0], inherits ? source : form.params());
    };
    return FunctionCandidate(is_max ? "highway:max_pooling" : "highway:average_pooling", run)
        .build({});
  };
  return {.writes_strided = true, .build = build};
}

std::vector<KernelCandidate> PoolCandidates(const PrepareContext& context, const OutputForm& form) {
  std::vector candidates = {InLayout(HighwayPoolCandidate(context, form), Layout::kChannelsLast)};
  const PoolingParams& reference = context.params<PoolParams>().reference;
  if (auto candidate = OneDnnPoolingCandidate(context, reference, form))
    candidates.push_back(*std::move(candidate));
  return candidates;
}

std::vector<KernelCandidate> PreparePool(const PrepareContext& context) {
  const OutputParams& output = context.params<PoolParams>().output;
  const InputEncoding input(context);
  if (!output.is_open()) {
    return CandidatesFor(context, output.Form(input.dtype()),
                         [&](const OutputForm& form) { return PoolCandidates(context, form); });
  }
  if (NumElements(context.output_shape()) == 0) return {EmptyOutputCandidate()};
  std::vector<KernelCandidate> candidates = PoolCandidates(context, Inherited(input));
  for (KernelCandidate& candidate : candidates)
    candidate = PassingRangeOn(std::move(candidate), input);
  return candidates;
}

QuantizeRule PoolRule(const RuleContext& context) {
  const auto& params = context.params<PoolingParams>();
  if (params.channels_last()) return ChannelsLastRule();
  if (params.pool_type == Type::kLp) return QuantizeRule::StayFloat("lp pooling has no INT8 form");
  // An average has a narrower range than its input, and falls between its codes.
  return UnaryRule(
      context, "quantized_pooling",
      params.pool_type == Type::kMax ? OutputRange::kInherited : OutputRange::kCalibrated);
}

}  // namespace

void RegisterQuantizedPooling(Registry& registry) {
  registry.Add(
      {.name = "quantized_pooling",
       .doc = "Pooling of 8-bit data, in every convention of Pooling.\n\nA maximum keeps the "
              "input's type and range. So does an average, unless the attributes say otherwise.",
       .parameters = ParametersOf<PoolParams>(),
       .inputs = WithRangeSlots({{"data"}}, {"data"}),
       .outputs = OutputSlotsOf<PoolParams>,
       .infer_type = InferPoolTypes,
       .infer =
           [](InferContext& context) {
             InferPooling(context.params<PoolParams>().reference, context);
           },
       .prepare = PreparePool,
       .reference_op = "Pooling",
       .axes = UnlessRangeCouples([](const NodeFacts& facts) {
         return PoolingAxes(facts.params<PoolParams>().reference, facts);
       })});
  registry.SetQuantizeRule("Pooling", PoolRule);
}

}  // namespace octavo
