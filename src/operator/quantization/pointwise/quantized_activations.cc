#include <algorithm>
#include <array>
#include <functional>

#include "core/check.h"
#include "core/dtype.h"
#include "core/shape.h"
#include "graph/properties.h"
#include "graph/registry.h"
#include "kernels/codes/channel_affine.h"
#include "kernels/codes/lookup.h"
#include "operator/nn/activation.h"
#include "operator/nn/float_operator.h"
#include "operator/parameters.h"
#include "operator/quantization/encodings.h"
#include "operator/quantization/families.h"
#include "operator/quantization/output_stage.h"
#include "operator/quantization/rules.h"

namespace octavo {
namespace {

using RealFunction = std::function<float(float)>;
using ActParams = QuantizedParams<ActivationParams>;
using LeakyParams = QuantizedParams<LeakyReluParams>;

/// What quantized_lookup can stand for. Files hold these names.
constexpr std::array kTabulated = {
    "sigmoid",         "tanh",         "hard_sigmoid",  "clip",           "_maximum_scalar",
    "_minimum_scalar", "_plus_scalar", "_minus_scalar", "_rminus_scalar", "_mul_scalar",
    "_div_scalar"};

struct LookupParams {
  int function = 0;
  std::optional<float> a_min;
  std::optional<float> a_max;
  std::optional<float> alpha;
  std::optional<float> beta;
  std::optional<double> scalar;
  OutputParams output;

  void Declare(Fields& fields) {
    fields.Choice("function", function, {kTabulated.begin(), kTabulated.end()},
                  "The float operator to apply.", /*required=*/true);
    fields.Optional("a_min", a_min, "For clip.");
    fields.Optional("a_max", a_max, "For clip.");
    fields.Optional("alpha", alpha, "For hard_sigmoid.");
    fields.Optional("beta", beta, "For hard_sigmoid.");
    fields.Optional("scalar", scalar, "For the operators with a scalar.");
    output.Declare(fields);
  }
  void Check() const { output.Check(); }
};

RealFunction LookupFunction(const Node& node, const std::vector<const Operator*>& references) {
  const Operator& reference = *references[node.params<LookupParams>().function];
  return ScalarFormOf(*MakeNode({.op = &reference,
                                 .name = node.name(),
                                 .attributes = DeclaredAttributes(reference, node.attributes()),
                                 .inputs = {node.input("data")}}))
      ->function;
}

/// The real result for each byte.
RealTable Tabulate(const RealFunction& function, const Encoding& input) {
  RealTable table = RealValues(input);
  for (float& value : table) value = function(value);
  return table;
}

/// A `form` of 8 bits without an encoding keeps the input's.
KernelCandidate TableCandidate(const PrepareContext& context, const RealFunction& function,
                               const OutputForm& form) {
  struct Tables {
    RealTable reals;
    ByteTable bytes;
  };
  const auto tabulate = [=](const Encoding& input) {
    Tables tables{Tabulate(function, input)};
    if (Is8Bit(form.dtype)) tables.bytes = Rounded(tables.reals, form.encoding.value_or(input));
    return tables;
  };
  const InputEncoding input(context);
  const auto fixed = input.fixed() ? std::optional(tabulate(*input.fixed())) : std::nullopt;
  const auto run = [=, count = NumElements(context.shape(0))](const KernelArgs& args) {
    const Tables tables = fixed ? *fixed : tabulate(input.At(args));
    if (Is8Bit(form.dtype)) {
      LookUp(tables.bytes, args.in<uint8_t>(0), args.out<uint8_t>(), 1, count, count);
    } else {
      LookUp(tables.reals, args.in<uint8_t>(0), args.out<float>(), count);
    }
  };
  KernelCandidate candidate =
      FunctionCandidate(Is8Bit(form.dtype) ? "highway:lookup" : "plain:lookup", run);
  if (Is8Bit(form.dtype)) candidate.in_place_input = 0;
  return InLayout(std::move(candidate), context.layout(0));
}

std::vector<KernelCandidate> TableCandidates(const PrepareContext& context,
                                             const RealFunction& function,
                                             const OutputParams& output) {
  return CandidatesFor(context, output.Form(context.dtype(0)), [&](const OutputForm& form) {
    return std::vector{TableCandidate(context, function, form)};
  });
}

void InferOwnRange(InferContext& context, const OutputParams& output) {
  SetOutputForm(context, output.Form(ExpectCodes(context).dtype()));
}

bool KeepsRange(const ActParams& params) {
  return params.reference.act_type == ActivationParams::Type::kRelu && params.output.is_open();
}

void InferActTypes(InferContext& context) {
  const auto& params = context.params<ActParams>();
  if (!KeepsRange(params)) return InferOwnRange(context, params.output);
  SetOutputForm(context, Inherited(ExpectCodes(context)));
}

std::vector<KernelCandidate> PrepareAct(const PrepareContext& context) {
  const auto& params = context.params<ActParams>();
  const RealFunction function = ActivationFunction(params.reference);
  if (!KeepsRange(params)) return TableCandidates(context, function, params.output);
  const InputEncoding input(context);
  if (input.fixed() && input.fixed()->params().zero_point == LowestCode(input.dtype())) {
    return {ViewCandidate(context.layout(0))};
  }
  return {PassingRangeOn(TableCandidate(context, function, Inherited(input)), input)};
}

KernelCandidate PreluCandidate(const PrepareContext& context, const OutputForm& form) {
  const Shape& shape = context.shape(0);
  const AxisView view = shape.empty()
                            ? AxisView{}
                            : ViewAlong(shape, std::min(1, Rank(shape) - 1), context.layout(0));
  const bool shares_slope = NumElements(context.shape("gamma")) == 1;
  const auto run = [=, input = InputEncoding(context)](const KernelArgs& args) {
    const QuantParams source = input.At(args).params();
    const QuantParams output = form.params();
    auto* multiplier = reinterpret_cast<float*>(args.scratch);
    float* offset = std::fill_n(multiplier, view.size, source.scale / output.scale);
    float* slope = std::fill_n(offset, view.size, 0.0F);
    if (shares_slope) std::fill_n(slope, view.size, *args.in<float>(1));
    ApplyChannelAffine({.outer = view.outer,
                        .channels = view.size,
                        .inner = view.inner,
                        .multiplier = multiplier,
                        .offset = offset,
                        .slope = shares_slope ? slope : args.in<float>(1),
                        .source_type = input.dtype(),
                        .source_zero_point = source.zero_point,
                        .output_type = form.dtype,
                        .output_zero_point = output.zero_point},
                       args.inputs[0], args.outputs[0]);
  };
  KernelCandidate candidate =
      FunctionCandidate("highway:prelu", run, 3 * view.size * sizeof(float));
  if (Is8Bit(form.dtype)) candidate.in_place_input = 0;
  return InLayout(std::move(candidate), context.layout(0));
}

std::vector<KernelCandidate> PrepareLeaky(const PrepareContext& context) {
  const auto& [reference, output] = context.params<LeakyParams>();
  if (!context.Has("gamma")) return TableCandidates(context, ActivationFunction(reference), output);
  return CandidatesFor(context, output.Form(context.dtype(0)), [&](const OutputForm& form) {
    return std::vector{PreluCandidate(context, form)};
  });
}

/// ReLU keeps its input's codes, and so adds no rounding.
QuantizeRule ReluRule(const RuleContext& context) {
  QuantizeRule rule = UnaryRule(context, "quantized_act", OutputRange::kInherited);
  rule.attributes = {{"act_type", "relu"}};
  return rule;
}

QuantizeRule CurveRule(const RuleContext& context, const std::string& target) {
  QuantizeRule rule = UnaryRule(context, target);
  rule.attributes = DeclaredAttributes(*context.node().op(), rule.attributes);
  rule.only_inside = true;
  return rule;
}

}  // namespace

void RegisterQuantizedActivations(Registry& registry) {
  const std::vector<Slot> data_with_range = WithRangeSlots({{"data"}}, {"data"});
  registry.Add({.name = "quantized_act",
                .doc = "Activation of 8-bit data, through a table.\n\nUnless the attributes say "
                       "otherwise, relu keeps the input's type and range, and the others keep its "
                       "type and find a range in each run.",
                .parameters = ParametersOf<ActParams>(),
                .inputs = data_with_range,
                .outputs = OutputSlotsOf<ActParams>,
                .infer_type = InferActTypes,
                .infer = InferLikeData,
                .prepare = PrepareAct,
                .reference_op = "Activation",
                .axes = UnlessRangeCouples(ElementwiseAxes),
                .shape_rule = ShapeRule::kLikeData});
  registry.Add({.name = "quantized_leaky_relu",
                .doc = "LeakyReLU of 8-bit data. `gamma` is float32.\n\nBy default the output has "
                       "the input's type and finds its range in each run.",
                .parameters = ParametersOf<LeakyParams>(),
                .inputs = WithRangeSlots({{"data"}, {"gamma", SlotKind::kParameter}}, {"data"}),
                .has_input =
                    [](const Node& node, const std::string& slot) {
                      return slot != "gamma" || node.params<LeakyParams>().reference.act_type ==
                                                    LeakyReluParams::Type::kPrelu;
                    },
                .outputs = OutputSlotsOf<LeakyParams>,
                .infer_type =
                    [](InferContext& context) {
                      if (context.Has("gamma")) context.ExpectType("gamma", DType::kFloat32);
                      InferOwnRange(context, context.params<LeakyParams>().output);
                    },
                .infer = InferLeakyRelu,
                .prepare = PrepareLeaky,
                .reference_op = "LeakyReLU",
                .axes = UnlessRangeCouples(LeakyReluAxes),
                .shape_rule = ShapeRule::kLikeData});
  std::vector<const Operator*> references;
  for (const char* function : kTabulated) references.push_back(&registry.Get(function));
  registry.Add(
      {.name = "quantized_lookup",
       .doc = "A float operator of one input on 8-bit data, through a table.\n\nBy default "
              "the output has the input's type and finds its range in each run.",
       .parameters = ParametersOf<LookupParams>(),
       .inputs = data_with_range,
       .outputs = OutputSlotsOf<LookupParams>,
       .infer_type =
           [references](InferContext& context) {
             LookupFunction(context.node(), references);  // Checks the function's attributes.
             InferOwnRange(context, context.params<LookupParams>().output);
           },
       .infer = InferLikeData,
       .prepare =
           [references](const PrepareContext& context) {
             return TableCandidates(context, LookupFunction(context.node(), references),
                                    context.params<LookupParams>().output);
           },
       // Its real reference operator is the attribute `function`.
       .reference_op = "Activation",
       .axes = UnlessRangeCouples(ElementwiseAxes),
       .shape_rule = ShapeRule::kLikeData});

  registry.SetQuantizeRule("relu", ReluRule);
  registry.SetQuantizeRule("Activation", [](const RuleContext& context) {
    const bool is_relu =
        context.params<ActivationParams>().act_type == ActivationParams::Type::kRelu;
    return is_relu ? ReluRule(context) : CurveRule(context, "quantized_act");
  });
  registry.SetQuantizeRule("LeakyReLU", [](const RuleContext& context) {
    return CurveRule(context, "quantized_leaky_relu");
  });
  for (const char* function : kTabulated) {
    registry.SetQuantizeRule(function, [function](const RuleContext& context) {
      QuantizeRule rule = CurveRule(context, "quantized_lookup");
      rule.attributes["function"] = function;
      return rule;
    });
  }
}

}  // namespace octavo
