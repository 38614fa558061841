#include "octavo/custom_operator.h"

#include <algorithm>
#include <memory>

#include "api/builtin_operators.h"
#include "api/custom_properties.h"
#include "core/check.h"
#include "core/dtype.h"
#include "graph/properties.h"
#include "kernels/codes/convert.h"
#include "operator/parameters.h"
#include "operator/quantization/encodings.h"
#include "operator/quantization/output_stage.h"
#include "operator/quantization/rules.h"

namespace octavo {
namespace {

using Definition = std::shared_ptr<const OperatorDefinition>;

void CheckType(const ParameterInfo& info, const std::string& text) {
  OCTAVO_REQUIRE(info.choices.empty() || std::ranges::count(info.choices, text) > 0,
                 "expected one of ", Join(info.choices), ", got ", Quote(text));
  if (info.type == "int") ParseAttribute<int64_t>(text);
  if (info.type == "float") ParseAttribute<float>(text);
  if (info.type == "bool") ParseAttribute<bool>(text);
  if (info.type == "ints") ParseAttribute<Shape>(text);
  if (info.type == "floats") ParseAttribute<std::vector<float>>(text);
}

/// Takes the declared parameters out of `attributes`.
Parameters TakeParameters(const std::vector<ParameterInfo>& declared, Attributes& attributes) {
  Attributes values;
  for (const ParameterInfo& info : declared) {
    const auto given = attributes.extract(info.name);
    OCTAVO_REQUIRE(given || info.default_value, "the parameter '", info.name, "' is required");
    values[info.name] = given ? given.mapped() : *info.default_value;
    WithContext(Cat("the parameter '", info.name, "'"),
                [&] { CheckType(info, values[info.name]); });
  }
  return Parameters(std::move(values));
}

ParameterSet DeclareParameters(const Definition& definition, bool quantized) {
  const ParameterSet output = ParametersOf<OutputParams>();
  std::vector<ParameterInfo> fields = definition->parameters;
  if (quantized) fields.insert(fields.end(), output.fields.begin(), output.fields.end());
  std::vector<std::string> names;
  for (const ParameterInfo& field : fields) names.push_back(field.name);
  return {fields, [=](Attributes attributes) -> std::any {
            for (const auto& [key, text] : attributes) {
              OCTAVO_REQUIRE(IsAnnotation(key) || std::ranges::count(names, key) > 0,
                             "unknown parameter ", Quote(key), Suggestion(key, names));
            }
            Parameters own = TakeParameters(definition->parameters, attributes);
            return CustomParams{std::move(own),
                                std::any_cast<OutputParams>(output.parse(attributes))};
          }};
}

std::vector<Shape> DataShapes(const Definition& definition, const NodeFacts& facts) {
  std::vector<Shape> shapes;
  for (int i = 0; i < std::ssize(definition->inputs); ++i) shapes.push_back(facts.shape(i));
  return shapes;
}

void InferShape(const Definition& definition, InferContext& context) {
  const std::vector<Shape> shapes = DataShapes(definition, context);
  context.SetShape(0, definition->infer_shape
                          ? definition->infer_shape(context.params<CustomParams>().own, shapes)
                          : shapes[0]);
}

KernelCandidate FloatCandidate(const Definition& definition, const PrepareContext& context) {
  const auto run = [definition, own = context.params<CustomParams>().own,
                    shapes = DataShapes(definition, context),
                    shape = context.output_shape()](const KernelArgs& args) {
    std::vector<Tensor> inputs;
    for (size_t i = 0; i < shapes.size(); ++i) {
      inputs.push_back(Tensor::View(DType::kFloat32, shapes[i], args.inputs[i]));
    }
    Tensor output = Tensor::View(DType::kFloat32, shape, args.outputs[0]);
    definition->run(own, inputs, output);
  };
  return FunctionCandidate("custom:" + definition->name, run);
}

KernelCandidate QuantizedCandidate(const Definition& definition, const PrepareContext& context,
                                   const OutputForm& form) {
  std::vector<InputEncoding> encodings;
  for (const std::string& name : definition->inputs)
    encodings.emplace_back(context, name, "min_" + name);
  const auto run = [definition, encodings, form, own = context.params<CustomParams>().own,
                    shapes = DataShapes(definition, context),
                    shape = context.output_shape()](const KernelArgs& args) {
    std::vector<QuantizedTensor> inputs;
    for (size_t i = 0; i < shapes.size(); ++i) {
      const Encoding encoding = encodings[i].At(args);
      inputs.push_back(
          {Tensor::View(encoding.dtype, shapes[i], args.inputs[i]), encoding.params()});
    }
    QuantizedTensor output{Tensor::View(form.dtype, shape, args.outputs[0]), form.params()};
    if (Is8Bit(form.dtype)) return definition->run_quantized(own, inputs, output);
    std::vector<Tensor> reals;
    for (const auto& [codes, params] : inputs) {
      Tensor& real = reals.emplace_back(Tensor::Uninitialized(DType::kFloat32, codes.shape()));
      DequantizeValues(codes.data(), real.values<float>().data(), codes.size(), codes.dtype(),
                       params);
    }
    definition->run(own, reals, output.codes);
  };
  return FunctionCandidate(Cat("custom:", Is8Bit(form.dtype) ? "quantized_" : "", definition->name),
                           run);
}

Operator FloatOperator(const Definition& definition) {
  Operator op{.name = definition->name,
              .doc = definition->doc,
              .parameters = DeclareParameters(definition, /*quantized=*/false),
              .inputs = {}};
  for (const std::string& name : definition->inputs) op.inputs.push_back({name});
  op.infer_type = [](InferContext& context) {
    for (int i = 0; i < context.num_inputs(); ++i) context.ExpectType(i, DType::kFloat32);
  };
  op.infer = [definition](InferContext& context) { InferShape(definition, context); };
  op.prepare = [definition](const PrepareContext& context) {
    return std::vector{FloatCandidate(definition, context)};
  };
  DeclareProperties(definition, op);
  return op;
}

Operator QuantizedOperator(const Definition& definition) {
  Operator op = FloatOperator(definition);
  op.reference_op = op.name;
  op.scalar_function = nullptr;
  if (op.axes) op.axes = UnlessRangeCouples(op.axes);
  op.name = "quantized_" + op.name;
  op.parameters = DeclareParameters(definition, /*quantized=*/true);
  op.inputs = WithRangeSlots(op.inputs, definition->inputs);
  op.outputs = OutputSlotsOf<CustomParams>;
  op.infer_type = [definition](InferContext& context) {
    for (const std::string& name : definition->inputs) ExpectCodes(context, name, "min_" + name);
    SetOutputForm(context, context.params<CustomParams>().output.Form(context.dtype(0)));
  };
  op.prepare = [definition](const PrepareContext& context) {
    const OutputForm wanted = context.params<CustomParams>().output.Form(context.dtype(0));
    return CandidatesFor(context, wanted, [&](const OutputForm& form) {
      return std::vector{QuantizedCandidate(definition, context, form)};
    });
  };
  return op;
}

void CheckDefinition(const OperatorDefinition& definition) {
  OCTAVO_REQUIRE(!definition.name.empty() && definition.name != "null" && definition.run &&
                     !definition.inputs.empty(),
                 "it needs a name, an input and `run`");
  OCTAVO_REQUIRE(
      !definition.scalar_function || (definition.inputs.size() == 1 && !definition.infer_shape),
      "with `scalar_function` it has one input, whose shape the output takes");
  OCTAVO_REQUIRE(
      !definition.decompose || !definition.run_quantized,
      "with `decompose` its parts are quantized, so `run_quantized` would never be called");
  const std::vector<std::string> types = {"int", "float", "bool", "str", "ints", "floats"};
  for (const ParameterInfo& info : definition.parameters) {
    OCTAVO_REQUIRE(std::ranges::count(types, info.type) > 0, "the type of the parameter '",
                   info.name, "' is one of ", Join(types), ", not ", Quote(info.type));
    if (info.default_value) CheckType(info, *info.default_value);
  }
  const std::string quantized = "quantized_" + definition.name;
  OCTAVO_REQUIRE(!definition.run_quantized || Operators().Find(quantized) == nullptr,
                 "an operator named ", Quote(quantized), " is already registered");
}

}  // namespace

const std::string& Parameters::Text(const std::string& name) const {
  const auto found = values_.find(name);
  OCTAVO_REQUIRE(found != values_.end(), "the parameter ", Quote(name), " was not declared");
  return found->second;
}

int64_t Parameters::Int(const std::string& name) const {
  return ParseAttribute<int64_t>(Text(name));
}
float Parameters::Float(const std::string& name) const { return ParseAttribute<float>(Text(name)); }
bool Parameters::Bool(const std::string& name) const { return ParseAttribute<bool>(Text(name)); }

std::vector<int64_t> Parameters::Ints(const std::string& name) const {
  return ParseAttribute<Shape>(Text(name));
}

std::vector<float> Parameters::Floats(const std::string& name) const {
  return ParseAttribute<std::vector<float>>(Text(name));
}

void RegisterOperator(const OperatorDefinition& definition) {
  const auto shared = std::make_shared<const OperatorDefinition>(Completed(definition));
  WithContext("cannot register " + Quote(definition.name), [&] { CheckDefinition(*shared); });
  Operators().Add(FloatOperator(shared));
  if (!shared->run_quantized) return;
  Operators().Add(QuantizedOperator(shared));
  // A table, as the built-in curves have, is worth a rounding only between INT8 layers.
  const bool is_table = !definition.run_quantized;
  Operators().SetQuantizeRule(definition.name, [is_table](const RuleContext& context) {
    QuantizeRule rule = UnaryRule(context, "quantized_" + context.node().op()->name);
    rule.roles.assign(context.num_inputs(), InputRole::kActivation);
    rule.only_inside = is_table;
    return rule;
  });
}

}  // namespace octavo
