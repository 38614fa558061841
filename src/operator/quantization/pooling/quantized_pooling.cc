#include "core/check.h"
#include "core/dtype.h"
#include "core/shape.h"
#include "graph/registry.h"
#include "operator/nn/float_operator.h"
#include "operator/nn/pooling.h"
#include "operator/parameters.h"
#include "operator/quantization/encodings.h"
#include "operator/quantization/families.h"
#include "operator/quantization/pooling/onednn_pooling.h"
#include "operator/quantization/output_stage.h"
#include "kernels/codes/pool_codes.h"
#include "operator/quantization/rules.h"

namespace octavo {
namespace {

using Type = PoolingParams::Type;

struct PoolParams : QuantizedParams<PoolingParams> {
  void Check() const {
    QuantizedParams::Check();
    OCTAVO_REQUIRE(twin.pool_type != Type::kLp, "pool_type must be max, avg or sum");
    OCTAVO_REQUIRE(twin.pool_type != Type::kMax || output.is_open(),
                   "a maximum keeps its input's type and range; requantize it for others");
    OCTAVO_REQUIRE(twin.pool_type != Type::kSum || !output.is_open(),
                   "a sum does not fit its input's range; give out_type or a range");
  }
};

void InferPoolTypes(InferContext& context) {
  const InputEncoding input = ExpectCodes(context);
  const OutputParams& output = context.params<PoolParams>().output;
  SetOutputForm(context, output.is_open() ? Inherited(input) : output.Form(input.dtype()));
}

/// A `form` of 8 bits without an encoding keeps the input's.
KernelOffer HighwayPoolOffer(const PrepareContext& context, const OutputForm& form) {
  const PoolingParams& twin = context.params<PoolParams>().twin;
  const Shape& data = context.shape(0);
  const Window window = WithThreeAxes(PoolingWindow(twin, data));
  const bool is_max = twin.pool_type == Type::kMax;
  OCTAVO_REQUIRE(is_max || NumElements(window.kernel) <= kLargestSummedWindow, "the sum of ",
                 NumElements(window.kernel), " codes in a window could overflow 32 bits");
  CodePooling pooling{.type = twin.pool_type,
                      .counts_padding = twin.count_include_pad.value_or(true),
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
    return FunctionOffer(is_max ? "highway:max_pooling" : "highway:average_pooling", run).build({});
  };
  return {.writes_strided = true, .build = build};
}

std::vector<KernelOffer> PoolOffers(const PrepareContext& context, const OutputForm& form) {
  std::vector offers = {InLayout(HighwayPoolOffer(context, form), Layout::kChannelsLast)};
  const PoolingParams& twin = context.params<PoolParams>().twin;
  if (auto offer = OneDnnPoolingOffer(context, twin, form)) offers.push_back(*std::move(offer));
  return offers;
}

std::vector<KernelOffer> PreparePool(const PrepareContext& context) {
  const OutputParams& output = context.params<PoolParams>().output;
  const InputEncoding input(context);
  if (!output.is_open()) {
    return OffersFor(context, output.Form(input.dtype()),
                     [&](const OutputForm& form) { return PoolOffers(context, form); });
  }
  if (NumElements(context.output_shape()) == 0) return {EmptyOutputOffer()};
  std::vector<KernelOffer> offers = PoolOffers(context, Inherited(input));
  for (KernelOffer& offer : offers) offer = PassingRangeOn(std::move(offer), input);
  return offers;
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
           [](InferContext& context) { InferPooling(context.params<PoolParams>().twin, context); },
       .prepare = PreparePool,
       .float_twin = "Pooling"});
  registry.SetQuantizeRule("Pooling", PoolRule);
}

}  // namespace octavo
