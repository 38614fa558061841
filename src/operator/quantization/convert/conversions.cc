#include <cmath>

#include "core/check.h"
#include "core/dtype.h"
#include "core/parallel.h"
#include "core/shape.h"
#include "graph/properties.h"
#include "graph/registry.h"
#include "kernels/codes/codes.h"
#include "kernels/codes/convert.h"
#include "operator/nn/float_operator.h"
#include "operator/parameters.h"
#include "operator/quantization/encodings.h"
#include "operator/quantization/families.h"
#include "operator/quantization/output_stage.h"

namespace octavo {
namespace {

using OutType = OutputParams::Type;

/// Of quantize_v2 and requantize, which give int8 by default, as in MXNet.
struct RoundingParams {
  OutputParams output = {.out_type = OutType::kInt8};

  void Declare(Fields& fields) { output.Declare(fields); }
  void Check() const {
    OCTAVO_REQUIRE(output.out_type < OutType::kInt32, "out_type must be auto, uint8 or int8");
    output.Check();
  }
  OutputForm Form() const { return output.Form(DType::kInt8); }
};

struct QuantizeV2Params : RoundingParams {
  float offset = 0;

  void Declare(Fields& fields) {
    RoundingParams::Declare(fields);
    fields.Optional("offset", offset,
                    "Added to float data before it is rounded. It needs a range.");
  }
  void Check() const {
    RoundingParams::Check();
    OCTAVO_REQUIRE(offset == 0 || output.has_range(), "an offset needs a calibrated range");
  }
};

struct QuantizeParams {
  enum class Type : uint8_t { kUInt8, kInt8 };
  Type out_type = Type::kUInt8;

  void Declare(Fields& fields) {
    fields.Choice("out_type", out_type, {"uint8", "int8"}, "The output's type.");
  }
  DType dtype() const { return out_type == Type::kInt8 ? DType::kInt8 : DType::kUInt8; }
};

struct DequantizeParams {
  enum class Type : uint8_t { kFloat32 };
  Type out_type = Type::kFloat32;

  void Declare(Fields& fields) {
    fields.Choice("out_type", out_type, {"float32"}, "The output's type.");
  }
};

/// Rounds input 0 at the scale that `settle` finds in each call.
KernelCandidate RoundingCandidate(const PrepareContext& context,
                                  std::function<QuantParams(const KernelArgs&)> settle,
                                  float offset = 0) {
  const Shape& shape = context.shape(0);
  // Images and volumes go on to kernels that want the channels last. Rank 3 may be a sequence.
  const bool transposes =
      context.layout(0) == Layout::kPlain && (Rank(shape) == 4 || Rank(shape) == 5);
  const auto run = [=, settle = std::move(settle), dtype = context.output_dtype(),
                    count = NumElements(shape)](const KernelArgs& args) {
    const float* values = args.in<float>(0);
    const bool saw_nan =
        transposes
            ? QuantizeToChannelsLast(values, args.outputs[0], shape, dtype, settle(args), offset)
            : QuantizeValues(values, args.outputs[0], count, dtype, settle(args), offset);
    if (args.saw_nan != nullptr) *args.saw_nan = saw_nan;
  };
  KernelCandidate candidate =
      InLayout(FunctionCandidate("highway:quantize", run), context.layout(0));
  candidate.reports_nans = true;
  if (transposes) candidate.output_layouts = {Layout::kChannelsLast};
  return candidate;
}

Range GivenRange(float min, float max, DType dtype) {
  ToQuantParams({min, max}, dtype);  // Refuses a range that is backwards or not finite.
  return StatedRange({min, max}, dtype);
}

void InferQuantizeTypes(InferContext& context) {
  context.ExpectType("data", DType::kFloat32);
  ExpectRange(context, "min_range");
  OutputForm form{context.params<QuantizeParams>().dtype()};
  const Tensor* min = context.constant("min_range");
  const Tensor* max = context.constant("max_range");
  if (min != nullptr && max != nullptr) {
    form.encoding = {form.dtype,
                     GivenRange(min->values<float>()[0], max->values<float>()[0], form.dtype)};
  }
  SetOutputForm(context, form);
}

std::vector<KernelCandidate> PrepareQuantize(const PrepareContext& context) {
  return {RoundingCandidate(context, [dtype = context.output_dtype()](const KernelArgs& args) {
    const Range range = GivenRange(*args.in<float>(1), *args.in<float>(2), dtype);
    WriteRange(args, range);
    return ToQuantParams(range, dtype);
  })};
}

/// 8-bit data passes through quantize_v2. Without a range, each code stands for itself.
OutputForm QuantizeV2Form(const NodeFacts& facts) {
  OutputParams output = facts.params<QuantizeV2Params>().output;
  const DType dtype = facts.dtype(0);
  if (!Is8Bit(dtype)) return output.Form(DType::kInt8);
  const bool is_signed = dtype == DType::kInt8;
  if (!output.has_range()) {
    return {dtype, Encoding{dtype, is_signed ? Range{-127, 127} : Range{0, 255}}};
  }
  output.out_type = is_signed ? OutType::kInt8 : OutType::kUInt8;
  return output.Form(dtype);
}

void InferQuantizeV2Types(InferContext& context) {
  if (!Is8Bit(context.dtype(0))) context.ExpectType(0, DType::kFloat32);
  SetOutputForm(context, QuantizeV2Form(context));
}

std::vector<KernelCandidate> PrepareQuantizeV2(const PrepareContext& context) {
  if (Is8Bit(context.dtype(0))) return {ViewCandidate(context.layout(0))};
  const OutputForm form = QuantizeV2Form(context);
  const auto settle = [form, count = NumElements(context.shape(0))](const KernelArgs& args) {
    const float* values = args.in<float>(0);
    if (form.encoding || args.saw_nan == nullptr) return SettleRange(form, values, count, args);
    // The other samples still need a range.
    std::vector<float> numbers(values, values + count);
    std::erase_if(numbers, [](float value) { return std::isnan(value); });
    return SettleRange(form, numbers.data(), std::ssize(numbers), args);
  };
  KernelCandidate candidate =
      RoundingCandidate(context, settle, context.params<QuantizeV2Params>().offset);
  // Without a range, a NaN is an error unless the runtime has found it in an input.
  candidate.reports_nans = form.encoding.has_value();
  return {candidate};
}

void ExpectQuantized(InferContext& context) {
  if (context.dtype(0) == DType::kInt32) return ExpectRange(context, "min_range");
  ExpectCodes(context, 0, "min_range");
}

KernelCandidate DequantizeCandidate(const PrepareContext& context) {
  const InputEncoding input(context, 0, "min_range");
  const auto run = [input, count = NumElements(context.shape(0))](const KernelArgs& args) {
    const QuantParams params = input.At(args).params();
    auto* values = args.out<float>();
    if (Is8Bit(input.dtype()))
      return DequantizeValues(args.inputs[0], values, count, input.dtype(), params);
    const auto* sums = args.in<int32_t>(0);
    ParallelFor(count, kCodesPerThread, [=](int64_t begin, int64_t end, int /*thread*/) {
#pragma omp simd
      for (int64_t i = begin; i < end; ++i) values[i] = static_cast<float>(sums[i]) * params.scale;
    });
  };
  const char* name = Is8Bit(input.dtype()) ? "highway:dequantize" : "plain:dequantize";
  return InLayout(FunctionCandidate(name, run), context.layout(0));
}

std::vector<KernelCandidate> PrepareRequantize(const PrepareContext& context) {
  const int64_t count = NumElements(context.shape(0));
  if (count == 0) return {EmptyOutputCandidate()};
  return EncodedFromFloat({DequantizeCandidate(context)}, count,
                          context.params<RoundingParams>().Form());
}

}  // namespace

void RegisterConversions(Registry& registry) {
  const std::vector<Slot> data_with_range = {
      {"data"}, {"min_range", SlotKind::kRange, "data"}, {"max_range", SlotKind::kRange, "data"}};
  registry.Add({.name = "quantize",
                .doc = "output = saturate(round(data / scale) + zero_point)\n\n"
                       "The scale and zero point follow from the given range. Ties round to even.",
                .parameters = ParametersOf<QuantizeParams>(),
                .inputs = data_with_range,
                .outputs = OutputsWithRange,
                .infer_type = InferQuantizeTypes,
                .infer = InferLikeData,
                .prepare = PrepareQuantize,
                .axes = UnlessRangeCouples(ElementwiseAxes),
                .movement = Moves<Movement::kConvert>});
  registry.Add({.name = "quantize_v2",
                .doc =
                    "As quantize, with the range from the attributes or else from the data's "
                    "extremes in each run.\n\n8-bit data passes through, and is given the range.",
                .parameters = ParametersOf<QuantizeV2Params>(),
                .outputs = OutputsWithRange,
                .infer_type = InferQuantizeV2Types,
                .infer = InferLikeData,
                .prepare = PrepareQuantizeV2,
                .axes = UnlessRangeCouples(ElementwiseAxes),
                .movement = Moves<Movement::kConvert>});
  registry.Add(
      {.name = "dequantize",
       .doc = "output = (data - zero_point) * scale\n\nThe data is uint8, int8 or int32.",
       .parameters = ParametersOf<DequantizeParams>(),
       .inputs = data_with_range,
       .infer_type =
           [](InferContext& context) {
             ExpectQuantized(context);
             context.SetType(0, DType::kFloat32);
           },
       .infer = InferLikeData,
       .prepare =
           [](const PrepareContext& context) { return std::vector{DequantizeCandidate(context)}; },
       .axes = UnlessRangeCouples(ElementwiseAxes),
       .movement = Moves<Movement::kConvert>});
  registry.Add(
      {.name = "requantize",
       .doc = "output = quantize_v2(dequantize(data))\n\nThe data is int32, uint8 or int8.",
       .parameters = ParametersOf<RoundingParams>(),
       .inputs = data_with_range,
       .outputs = OutputsWithRange,
       .infer_type =
           [](InferContext& context) {
             ExpectQuantized(context);
             SetOutputForm(context, context.params<RoundingParams>().Form());
           },
       .infer = InferLikeData,
       .prepare = PrepareRequantize,
       .axes = UnlessRangeCouples(ElementwiseAxes),
       .movement = Moves<Movement::kConvert>});
}

}  // namespace octavo
