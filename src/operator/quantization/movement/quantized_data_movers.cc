#include <algorithm>
#include <cstring>

#include "core/check.h"
#include "core/shape.h"
#include "graph/properties.h"
#include "graph/registry.h"
#include "kernels/codes/lookup.h"
#include "operator/nn/float_operator.h"
#include "operator/parameters.h"
#include "operator/quantization/encodings.h"
#include "operator/quantization/families.h"
#include "operator/quantization/output_stage.h"
#include "operator/quantization/rules.h"
#include "operator/tensor/concat.h"
#include "operator/tensor/elementwise.h"
#include "operator/tensor/pad.h"
#include "operator/tensor/reshape.h"

namespace octavo {
namespace {

using JoinParams = QuantizedParams<ConcatParams>;

std::vector<Slot> ConcatSlots(const Node& node) {
  const std::vector<Slot> parts = NumberedSlots(node.params<JoinParams>().reference.num_args);
  std::vector<Slot> slots = parts;
  for (const Slot& part : parts) {
    slots.push_back({part.name + "_min", SlotKind::kRange, part.name});
    slots.push_back({part.name + "_max", SlotKind::kRange, part.name});
  }
  return slots;
}

std::vector<InputEncoding> ConcatParts(const NodeFacts& facts) {
  const int count = facts.num_inputs() / 3;
  std::vector<InputEncoding> parts;
  for (int i = 0; i < count; ++i) parts.emplace_back(facts, i, count + 2 * i);
  return parts;
}

/// The encoding that all parts have, or else one of this type that covers them.
template <class EncodingOf>
Encoding CommonEncoding(const std::vector<InputEncoding>& parts, DType dtype,
                        const EncodingOf& encoding_of) {
  Encoding common = encoding_of(parts[0]);
  Range range;
  bool alike = common.dtype == dtype;
  for (const InputEncoding& part : parts) {
    const Encoding encoding = encoding_of(part);
    alike &= encoding == common;
    range = Union(range, StatedRange(encoding.range, encoding.dtype));
  }
  return alike ? common : Encoding{dtype, StatedRange(range, dtype)};
}

OutputForm ConcatForm(const NodeFacts& facts) {
  const std::vector<InputEncoding> parts = ConcatParts(facts);
  const bool is_signed = std::ranges::count(parts, DType::kInt8, &InputEncoding::dtype) > 0;
  OutputForm form =
      facts.params<JoinParams>().output.Form(is_signed ? DType::kInt8 : DType::kUInt8);
  OCTAVO_REQUIRE(form.dtype != DType::kFloat32, "out_type must be auto, uint8 or int8");
  const auto is_fixed = [](const InputEncoding& part) { return part.fixed().has_value(); };
  if (!form.encoding && std::ranges::all_of(parts, is_fixed)) {
    form.encoding =
        CommonEncoding(parts, form.dtype, [](const InputEncoding& part) { return *part.fixed(); });
  }
  return form;
}

void InferConcatTypes(InferContext& context) {
  const int count = context.num_inputs() / 3;
  for (int i = 0; i < count; ++i) ExpectCodes(context, i, count + 2 * i);
  SetOutputForm(context, ConcatForm(context));
}

KernelCandidate RescalingConcatCandidate(const PrepareContext& context,
                                         const std::vector<InputEncoding>& parts,
                                         const OutputForm& form, int axis) {
  const auto count = static_cast<int>(parts.size());
  const Layout layout = axis == 1 ? PrevailingLayout(context, count) : Layout::kPlain;
  const AxisView view = ViewAlong(context.output_shape(), axis, layout);
  std::vector<int64_t> widths;
  for (int i = 0; i < count; ++i) widths.push_back(context.shape(i)[axis] * view.inner);
  KernelCandidate candidate =
      FunctionCandidate("highway:rescaling_concat", [=](const KernelArgs& args) {
        const auto encoding_of = [&](const InputEncoding& part) { return part.At(args); };
        const Encoding output =
            form.encoding ? *form.encoding : CommonEncoding(parts, form.dtype, encoding_of);
        WriteRange(args, output.range);
        auto* to = args.out<uint8_t>();
        for (int i = 0; i < count; to += widths[i++]) {
          LookUp(Rounded(RealValues(parts[i].At(args)), output), args.in<uint8_t>(i), to,
                 view.outer, widths[i], view.size * view.inner);
        }
      });
  SetLayouts(candidate, context, count, layout);
  return candidate;
}

std::vector<KernelCandidate> PrepareConcat(const PrepareContext& context) {
  const int axis =
      NormalizeAxis(context.params<JoinParams>().reference.dim, Rank(context.shape(0)));
  const std::vector<InputEncoding> parts = ConcatParts(context);
  const OutputForm form = ConcatForm(context);
  const auto fits_as_it_is = [&](const InputEncoding& part) {
    return part.fixed() && part.dtype() == form.dtype && part.fixed()->params() == form.params();
  };
  if (form.encoding && std::ranges::all_of(parts, fits_as_it_is)) {
    return {ConcatCandidate(context, static_cast<int>(parts.size()), axis)};
  }
  return {RescalingConcatCandidate(context, parts, form, axis)};
}

QuantizeRule ConcatRule(const RuleContext& context) {
  return {.target = "quantized_concat",
          .attributes = context.node().attributes(),
          .roles = std::vector(context.num_inputs(), InputRole::kActivation),
          .output_range = OutputRange::kShared,
          .moves_data = true};
}

void InheritEncoding(InferContext& context) {
  SetOutputForm(context, Inherited(ExpectCodes(context)));
}

std::vector<KernelCandidate> PrepareFlatten(const PrepareContext& context) {
  const InputEncoding input(context);
  if (input.fixed()) return {ViewCandidate()};
  KernelCandidate candidate = FunctionCandidate(
      "plain:copy", [bytes = NumElements(context.shape(0))](const KernelArgs& args) {
        if (bytes > 0 && args.outputs[0] != args.inputs[0]) {
          std::memcpy(args.outputs[0], args.inputs[0], bytes);
        }
      });
  candidate.in_place_input = 0;
  return {PassingRangeOn(std::move(candidate), input)};
}

QuantizeRule FlattenRule(const RuleContext& context) {
  QuantizeRule rule = UnaryRule(context, "quantized_flatten", OutputRange::kInherited);
  rule.moves_data = true;
  return rule;
}

std::vector<KernelCandidate> PreparePad(const PrepareContext& context) {
  if (NumElements(context.output_shape()) == 0) return {EmptyOutputCandidate()};
  const auto& params = context.params<PadParams>();
  const InputEncoding input(context);
  const PadKernel kernel(params, context.shape(0), context.layout(0), 1);
  const auto run = [=, value = static_cast<float>(params.constant_value)](const KernelArgs& args) {
    const auto fill =
        static_cast<uint8_t>(QuantizeValue(value, input.At(args).params(), input.dtype()));
    kernel.Run(args.inputs[0], args.outputs[0], &fill);
  };
  return {PassingRangeOn(InLayout(FunctionCandidate("plain:pad", run), context.layout(0)), input)};
}

QuantizeRule PadRule(const RuleContext& context) {
  const auto& params = context.params<PadParams>();
  if (params.mode != PadParams::Mode::kConstant) return MoveDataRule(context);
  if (params.constant_value != 0) {
    return QuantizeRule::StayFloat("it pads with a value that its input's range may not hold");
  }
  QuantizeRule rule = UnaryRule(context, "quantized_pad", OutputRange::kInherited);
  rule.moves_data = true;
  return rule;
}

}  // namespace

void RegisterQuantizedDataMovers(Registry& registry) {
  const std::vector<Slot> data_with_range = WithRangeSlots({{"data"}}, {"data"});
  registry.Add(
      {.name = "quantized_concat",
       .doc = "Concat of 8-bit inputs.\n\nUnless the attributes say otherwise, the output's range "
              "covers all of theirs, and it is int8 if one of them is. Inputs in another encoding "
              "than the output's are rescaled.",
       .parameters = ParametersOf<JoinParams>(),
       .variadic_inputs = ConcatSlots,
       .outputs = OutputsWithRange,
       .infer_type = InferConcatTypes,
       .infer =
           [](InferContext& context) {
             InferConcat(context.params<JoinParams>().reference, context);
           },
       .prepare = PrepareConcat,
       .reference_op = "Concat",
       .axes = UnlessRangeCouples([](const NodeFacts& facts) {
         return ConcatAxes(facts.params<JoinParams>().reference, facts);
       }),
       .movement = Moves<Movement::kConcat>});
  registry.Add(
      {.name = "quantized_flatten",
       .doc = "Flatten of 8-bit data, which keeps its range.",
       .inputs = data_with_range,
       .outputs = OutputsWithRange,
       .infer_type = InheritEncoding,
       .infer =
           [](InferContext& context) { context.SetShape(0, FlattenedShape(context.shape(0))); },
       .prepare = PrepareFlatten,
       .reference_op = "Flatten",
       .axes = UnlessRangeCouples(FlattenAxes),
       .movement = Moves<Movement::kRearrange>});
  registry.Add(
      {.name = "quantized_pad",
       .doc = "Pad of 8-bit data, which keeps its range. `constant_value` is a real value.",
       .parameters = ParametersOf<PadParams>(),
       .inputs = data_with_range,
       .outputs = OutputsWithRange,
       .infer_type = InheritEncoding,
       .infer = [](InferContext& context) { InferPad(context.params<PadParams>(), context); },
       .prepare = PreparePad,
       .reference_op = "Pad",
       .axes = UnlessRangeCouples(
           [](const NodeFacts& facts) { return PadAxes(facts.params<PadParams>(), facts); })});
  registry.SetQuantizeRule("Concat", ConcatRule);
  registry.SetQuantizeRule("Flatten", FlattenRule);
  registry.SetQuantizeRule("Pad", PadRule);
}

}  // namespace octavo
