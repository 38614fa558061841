#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/check.h"
#include "core/dtype.h"
#include "core/shape.h"
#include "graph/properties.h"
#include "graph/registry.h"
#include "kernels/codes/channel_affine.h"
#include "kernels/codes/combine.h"
#include "operator/nn/convolution.h"
#include "operator/nn/float_operator.h"
#include "operator/nn/fused_add.h"
#include "operator/parameters.h"
#include "operator/quantization/encodings.h"
#include "operator/quantization/families.h"
#include "operator/quantization/linear/layer_scales.h"
#include "operator/quantization/output_stage.h"
#include "operator/tensor/elementwise.h"
#include "operator/tensor/strided.h"

namespace octavo {
namespace {

constexpr std::array<const char*, 2> kSides = {"lhs", "rhs"};

struct ElemwiseParams : QuantizedParams<FusedAddParams> {
  enum class Side : uint8_t { kLhs, kRhs, kNone };
  Side float_operand = Side::kNone;

  void Declare(Fields& fields) {
    QuantizedParams::Declare(fields);
    fields.Choice("float_operand", float_operand, {"lhs", "rhs", "none"},
                  "An operand that is float32 and has no range, such as a constant.");
  }
  bool IsFloat(int side) const { return static_cast<int>(float_operand) == side; }
};

using OperandParams = std::array<QuantParams, 2>;

/// The two operands of a node, and what it does with them.
class Operands {
 public:
  explicit Operands(const NodeFacts& facts)
      : multiplies_(facts.node().Is("quantized_elemwise_mul")) {
    for (const int side : {0, 1}) {
      if (facts.params<ElemwiseParams>().IsFloat(side)) continue;
      encodings_[side].emplace(facts, side, Cat(kSides[side], "_min"));
    }
  }

  bool multiplies() const { return multiplies_; }
  DType dtype(int side) const {
    return encodings_[side] ? encodings_[side]->dtype() : DType::kFloat32;
  }

  /// Of two quantized operands.
  std::optional<OperandParams> Fixed() const {
    if (!encodings_[0]->fixed() || !encodings_[1]->fixed()) return std::nullopt;
    return {{encodings_[0]->fixed()->params(), encodings_[1]->fixed()->params()}};
  }
  OperandParams At(const KernelArgs& args) const {
    const auto of = [&](int side) {
      return encodings_[side] ? encodings_[side]->At(args).params() : QuantParams{};
    };
    return {of(0), of(1)};
  }

  CombinedOperand Read(const KernelArgs& args, const OperandParams& params, int side,
                       int64_t offset = 0, int64_t step = 1) const {
    return {args.in<std::byte>(side) + offset * SizeOf(dtype(side)), dtype(side),
            params[side].zero_point, step};
  }

  /// Wide enough for any two codes. A product's step is that of the product of the codes.
  Range Int32Range(const OperandParams& params) const {
    const auto largest = [&](int side) {
      const auto [scale, zero_point] = params[side];
      const int32_t steps =
          std::max(zero_point - LowestCode(dtype(side)), HighestCode(dtype(side)) - zero_point);
      return scale * static_cast<float>(steps);
    };
    const float limit =
        multiplies_ ? params[0].scale * params[1].scale * 0x1p31F : largest(0) + largest(1);
    return {-limit, limit};
  }

  /// Operand `first` is the combination's a.
  Combination Plan(const OperandParams& params, int first, const OutputForm& form,
                   Bounds bounds) const {
    const QuantParams output = form.params();
    const double a_scale = params[first].scale;
    const double b_scale = params[1 - first].scale;
    return {
        .multiplies = multiplies_,
        .a_factor = static_cast<float>(a_scale / output.scale),
        .b_factor = static_cast<float>((multiplies_ ? a_scale * b_scale : b_scale) / output.scale),
        .low = bounds.low / output.scale,
        .high = bounds.high / output.scale,
        .output_type = form.dtype,
        .output_zero_point = output.zero_point};
  }

 private:
  bool multiplies_;
  std::array<std::optional<InputEncoding>, 2> encodings_;
};

OutputForm ElemwiseForm(const NodeFacts& facts) {
  const auto& params = facts.params<ElemwiseParams>();
  OutputForm form = params.output.Form(DType::kInt32);
  if (form.dtype != DType::kInt32) return form;
  OCTAVO_REQUIRE(
      params.float_operand == ElemwiseParams::Side::kNone && params.reference.epilogue.empty(),
      "an epilogue or a float operand needs out_type uint8, int8 or float32");
  const Operands operands(facts);
  if (const auto fixed = operands.Fixed())
    form.encoding = {DType::kInt32, operands.Int32Range(*fixed)};
  return form;
}

void InferElemwiseTypes(InferContext& context) {
  for (const int side : {0, 1}) {
    if (context.params<ElemwiseParams>().IsFloat(side)) {
      context.ExpectType(side, DType::kFloat32);
    } else {
      ExpectCodes(context, side, Cat(kSides[side], "_min"));
    }
  }
  if (context.Has("slope")) context.ExpectType("slope", DType::kFloat32);
  SetOutputForm(context, ElemwiseForm(context));
}

void InferElemwise(InferContext& context) {
  InferBroadcast(context);
  if (!context.Has("slope")) return;
  const Shape shape = context.output_shape();
  OCTAVO_REQUIRE(Rank(shape) >= 2, "a slope needs a channel axis, but the output has the shape ",
                 shape);
  context.ExpectShape("slope", {shape[1]});
}

/// Only double precision holds the 31 bits.
KernelCandidate Int32Candidate(const Operands& operands, const StridedLoop& loop) {
  return FunctionCandidate("plain:combine", [=](const KernelArgs& args) {
    const OperandParams params = operands.At(args);
    const Range range = operands.Int32Range(params);
    WriteRange(args, range);
    const double step = ToQuantParams(range, DType::kInt32).scale;
    constexpr double kLargest = std::numeric_limits<int32_t>::max();
    loop.ForEachRun([&](const StridedLoop::Offsets& offsets, int64_t count) {
      const CombinedOperand a = operands.Read(args, params, 0, offsets[1], loop.steps()[1]);
      const CombinedOperand b = operands.Read(args, params, 1, offsets[2], loop.steps()[2]);
      for (int64_t i = 0; i < count; ++i) {
        const double x = double{a[i]} * params[0].scale;
        const double y = double{b[i]} * params[1].scale;
        const double steps = std::nearbyint((operands.multiplies() ? x * y : x + y) / step);
        args.out<int32_t>()[offsets[0] + i] =
            static_cast<int32_t>(std::clamp(steps, -kLargest, kLargest));
      }
    });
  });
}

KernelCandidate GeneralCandidate(const Operands& operands, const StridedLoop& loop,
                                 const OutputForm& form, Bounds bounds) {
  return FunctionCandidate("highway:combine", [=](const KernelArgs& args) {
    const OperandParams params = operands.At(args);
    const Combination combination = operands.Plan(params, 0, form, bounds);
    loop.ForEachRun([&](const StridedLoop::Offsets& offsets, int64_t count) {
      Combine(combination, operands.Read(args, params, 0, offsets[1], loop.steps()[1]),
              operands.Read(args, params, 1, offsets[2], loop.steps()[2]),
              args.out<std::byte>() + offsets[0] * SizeOf(form.dtype), count);
    });
  });
}

/// Whether an operand has one value for each channel of a map, and perhaps for each sample.
bool IsPerChannel(Shape shape, const Shape& map) {
  if (Rank(map) < 3 || Product(map, 2, Rank(map)) == 1) return false;
  shape.insert(shape.begin(), map.size() - shape.size(), 1);
  return shape[1] == map[1] && Product(shape, 2, Rank(shape)) == 1;
}

/// As in squeeze-excite, whose runs of one pixel would be too short for the general kernel.
KernelCandidate PerChannelCandidate(const PrepareContext& context, const Operands& operands,
                                    int map_side, const OutputForm& form, Layout layout) {
  const Shape& map = context.output_shape();
  const int64_t channels = map[1];
  const int64_t groups = NumElements(context.shape(1 - map_side)) / channels;
  const int64_t group_size = NumElements(map) / groups;
  const AxisView view = ViewAlong(map, 1, layout);
  const auto run = [=](const KernelArgs& args) {
    const OperandParams params = operands.At(args);
    const Combination plan = operands.Plan(params, map_side, form, {});
    auto* multiplier = reinterpret_cast<float*>(args.scratch);
    float* offset = multiplier + channels;
    for (int64_t group = 0; group < groups; ++group) {
      const CombinedOperand b = operands.Read(args, params, 1 - map_side, group * channels);
      for (int64_t c = 0; c < channels; ++c) {
        const float scaled = b[c] * plan.b_factor;
        multiplier[c] = plan.multiplies ? scaled : plan.a_factor;
        offset[c] = plan.multiplies ? 0 : scaled;
      }
      ApplyChannelAffine({.outer = view.outer / groups,
                          .channels = channels,
                          .inner = view.inner,
                          .multiplier = multiplier,
                          .offset = offset,
                          .source_type = operands.dtype(map_side),
                          .source_zero_point = params[map_side].zero_point,
                          .output_type = form.dtype,
                          .output_zero_point = plan.output_zero_point},
                         args.in<uint8_t>(map_side) + group * group_size,
                         args.out<std::byte>() + group * group_size * SizeOf(form.dtype));
    }
  };
  return FunctionCandidate("highway:combine_channels", run, 2 * channels * sizeof(float));
}

/// `epilogue` holds only ReLUs and clips.
KernelCandidate DirectCandidate(const PrepareContext& context, const OutputForm& form,
                                Epilogue epilogue) {
  const Operands operands(context);
  const Shape& shape = context.output_shape();
  const Layout layout = PrevailingLayout(context, 2);
  const auto is_whole = [&](int side) {
    return Is8Bit(operands.dtype(side)) && context.shape(side) == shape;
  };
  const int map_side = is_whole(0) ? 0 : 1;
  const StridedLoop loop(shape, OperandStrides(context, 2, layout));
  KernelCandidate candidate;
  if (form.dtype == DType::kInt32) {
    candidate = Int32Candidate(operands, loop);
  } else if (epilogue.empty() && is_whole(map_side) &&
             IsPerChannel(context.shape(1 - map_side), shape)) {
    candidate = PerChannelCandidate(context, operands, map_side, form, layout);
  } else {
    candidate = GeneralCandidate(operands, loop, form, TakeTrailingBounds(epilogue));
  }
  SetLayouts(candidate, context, 2, layout);
  if (Is8Bit(form.dtype) && is_whole(map_side)) candidate.in_place_input = map_side;
  return candidate;
}

std::vector<KernelCandidate> PrepareElemwise(const PrepareContext& context) {
  const Epilogue& epilogue = context.params<ElemwiseParams>().reference.epilogue;
  Epilogue curved = epilogue;
  TakeTrailingBounds(curved);
  return CandidatesFor(
      context, ElemwiseForm(context), [&](const OutputForm& form) -> std::vector<KernelCandidate> {
        if (curved.empty()) return {DirectCandidate(context, form, epilogue)};
        return EncodedFromFloat(
            {WithActivations(DirectCandidate(context, {DType::kFloat32}, {}), context, epilogue)},
            NumElements(context.output_shape()), form);
      });
}

QuantizeRule ElemwiseRule(const RuleContext& context, const std::string& target) {
  QuantizeRule rule{.target = target, .roles = {InputRole::kActivation, InputRole::kActivation}};
  if (context.node().Is("fused_add")) rule.attributes = context.node().attributes();
  for (const int side : {0, 1}) {
    if (context.constant(side) == nullptr) continue;
    rule.attributes["float_operand"] = kSides[side];
    rule.roles[side] = InputRole::kUnchanged;
    rule.only_inside = true;
    break;
  }
  // A detector decodes its boxes with products, which 8 bits would blur.
  rule.only_inside |= target == "quantized_elemwise_mul";
  return rule;
}

void AddElemwise(Registry& registry, const std::string& name, const std::string& formula,
                 const std::vector<std::string>& references) {
  registry.Add(
      {.name = name,
       .doc = "output = epilogue(" + formula +
              ")\n\nThe operands are 8-bit, of either type, and broadcast as in NumPy. The "
              "output is int32 unless `out_type` or a range says otherwise.",
       .parameters = ParametersOf<ElemwiseParams>(),
       .inputs = {{"lhs"},
                  {"rhs"},
                  {"slope", SlotKind::kParameter},
                  {"lhs_min", SlotKind::kRange, "lhs"},
                  {"lhs_max", SlotKind::kRange, "lhs"},
                  {"rhs_min", SlotKind::kRange, "rhs"},
                  {"rhs_max", SlotKind::kRange, "rhs"}},
       .has_input =
           [](const Node& node, const std::string& slot) {
             const auto& params = node.params<ElemwiseParams>();
             if (slot.starts_with("lhs_")) return !params.IsFloat(0);
             if (slot.starts_with("rhs_")) return !params.IsFloat(1);
             return LayerHasInput(true, params.reference.epilogue, slot);
           },
       .outputs = OutputSlotsOf<ElemwiseParams>,
       .infer_type = InferElemwiseTypes,
       .infer = InferElemwise,
       .prepare = PrepareElemwise,
       .reference_op = references[0],
       .axes = UnlessRangeCouples(FusedAddAxes),
       .epilogue = StepsOf<ElemwiseParams, false>});
  for (const std::string& reference : references) {
    registry.SetQuantizeRule(
        reference, [name](const RuleContext& context) { return ElemwiseRule(context, name); });
  }
}

}  // namespace

void RegisterQuantizedElemwise(Registry& registry) {
  AddElemwise(registry, "quantized_elemwise_add", "lhs + rhs",
              {"broadcast_add", "elemwise_add", "fused_add"});
  AddElemwise(registry, "quantized_elemwise_mul", "lhs * rhs", {"broadcast_mul", "elemwise_mul"});
}

}  // namespace octavo
