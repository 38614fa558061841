#include "operator/onnx/recurrent.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "graph/properties.h"
#include "graph/registry.h"
#include "operator/onnx/families.h"
#include "operator/onnx/recurrent_parts.h"
#include "operator/parameters.h"
#include "operator/tensor/dims.h"

namespace octavo {
namespace {

struct NamedFunction {
  std::string_view name;
  /// How many of alpha and beta it takes from the attributes. The defaults follow.
  int parameters;
  GateFunction gate;
};

constexpr auto kFunctions = std::to_array<NamedFunction>({
    {"relu", 0, {[](float x, float, float) { return std::max(x, 0.0F); }}},
    {"tanh", 0, {[](float x, float, float) { return std::tanh(x); }}},
    {"sigmoid", 0, {[](float x, float, float) { return 1 / (1 + std::exp(-x)); }}},
    {"softsign", 0, {[](float x, float, float) { return x / (1 + std::abs(x)); }}},
    {"softplus", 0, {[](float x, float, float) { return x > 20 ? x : std::log1p(std::exp(x)); }}},
    {"leakyrelu", 1, {[](float x, float a, float) { return x >= 0 ? x : a * x; }, 0.01F}},
    {"thresholdedrelu", 1, {[](float x, float a, float) { return x > a ? x : 0; }, 1}},
    {"elu", 1, {[](float x, float a, float) { return x >= 0 ? x : a * std::expm1(x); }, 1}},
    {"affine", 2, {[](float x, float a, float b) { return a * x + b; }, 1, 0}},
    {"scaledtanh", 2, {[](float x, float a, float b) { return a * std::tanh(b * x); }, 1, 1}},
    {"hardsigmoid",
     2,
     {[](float x, float a, float b) { return std::clamp(a * x + b, 0.0F, 1.0F); }, 0.2F, 0.5F}},
});

std::vector<std::string> FunctionNames(Cell cell, const RecurrentParams& params) {
  using Names = std::vector<std::string>;
  const Names usual = cell == Cell::kRnn   ? Names{"tanh"}
                      : cell == Cell::kGru ? Names{"sigmoid", "tanh"}
                                           : Names{"sigmoid", "tanh", "tanh"};
  const size_t count = usual.size() * params.directions();
  std::vector<std::string> names = SplitAtCommas(ToLower(params.activations));
  if (names.empty()) {
    for (size_t i = 0; i < count; ++i) names.push_back(usual[i % usual.size()]);
  }
  OCTAVO_REQUIRE(names.size() >= count, "it has ", names.size(), " activations, but needs ", count);
  names.resize(count);
  return names;
}

bool HasInput(const Node& node, const std::string& slot) {
  return slot == "X" || slot == "W" || slot == "R" ||
         std::ranges::count(SplitAtCommas(node.params<RecurrentParams>().given), slot) > 0;
}

void InferTypes(InferContext& context) {
  for (const Slot& slot : context.node().slots()) {
    context.ExpectType(slot.name, slot.name == "sequence_lens" ? DType::kInt32 : DType::kFloat32);
  }
}

void InferRecurrent(Cell cell, InferContext& context) {
  const auto& params = context.params<RecurrentParams>();
  GateFunctions(cell, params);
  const Shape data = context.shape("X");
  RequireRank(data, 3);
  const int64_t directions = params.directions();
  const int64_t hidden = params.hidden_size;
  const int64_t rows = GateCount(cell) * hidden;
  const Shape state = {directions, data[1], hidden};
  const auto expect = [&](const char* slot, const Shape& shape) {
    if (context.Has(slot)) context.ExpectShape(slot, shape);
  };
  expect("W", {directions, rows, data[2]});
  expect("R", {directions, rows, hidden});
  expect("B", {directions, 2 * rows});
  expect("sequence_lens", {data[1]});
  expect("initial_h", state);
  expect("initial_c", state);
  expect("P", {directions, 3 * hidden});
  context.SetShape(0, {data[0], directions, data[1], hidden});
  for (int i = 1; i < context.num_outputs(); ++i) context.SetShape(i, state);
}

int64_t RecurrentMultiplies(const NodeFacts& facts) {
  return Product(facts.shape("X"), 0, 2) *
         (NumElements(facts.shape("W")) + NumElements(facts.shape("R")));
}

/// Only the sequences of a batch stay apart.
std::vector<AxisLink> RecurrentAxes(const NodeFacts& facts) {
  std::vector<std::optional<int>> inputs(facts.num_inputs());
  for (const char* slot : {"X", "initial_h", "initial_c"}) {
    if (facts.Has(slot)) inputs[facts.node().SlotIndex(slot)] = 1;
  }
  if (facts.Has("sequence_lens")) inputs[facts.node().SlotIndex("sequence_lens")] = 0;
  std::vector<AxisLink> links;
  for (int output = 0; output < facts.num_outputs(); ++output) {
    links.push_back({output, output == 0 ? 2 : 1, inputs});
  }
  return links;
}

void AddRecurrent(Registry& registry, Cell cell, std::string name, const std::string& what) {
  constexpr SlotKind kWeights = SlotKind::kParameter;
  std::vector<Slot> inputs = {{"X"},           {"W", kWeights},   {"R", kWeights},
                              {"B", kWeights}, {"sequence_lens"}, {"initial_h"}};
  std::vector<std::string> outputs = {"output", "state"};
  if (cell == Cell::kLstm) {
    inputs.insert(inputs.end(), {{"initial_c"}, {"P", kWeights}});
    outputs.emplace_back("cell");
  }
  registry.Add({.name = std::move(name),
                .doc = what + " over X, of the shape (time, batch, features), as ONNX defines it.",
                .parameters = ParametersOf<RecurrentParams>(),
                .inputs = std::move(inputs),
                .has_input = HasInput,
                .outputs = [outputs](const Node&) { return outputs; },
                .infer_type = InferTypes,
                .infer = [cell](InferContext& context) { InferRecurrent(cell, context); },
                .prepare = [cell](const PrepareContext& context) -> std::vector<KernelCandidate> {
                  return {{.build = [cell, &context](const Placement&) {
                    return MakeRecurrentKernel(cell, context);
                  }}};
                },
                .multiplies = RecurrentMultiplies,
                .axes = RecurrentAxes});
}

}  // namespace

void RecurrentParams::Declare(Fields& fields) {
  fields.Required("hidden_size", hidden_size, "The size of the state.");
  fields.Choice("direction", direction, {"forward", "reverse", "bidirectional"},
                "The order in which the time steps are read.");
  fields.Optional("given", given, "The optional inputs that the node has, as in B,initial_h.");
  fields.Optional("activations", activations, "Other functions than the usual, as in Relu,Tanh.");
  fields.Optional("activation_alpha", activation_alpha, "For each function that takes an alpha.");
  fields.Optional("activation_beta", activation_beta, "For each function that takes a beta.");
  fields.Optional("clip", clip, "Bounds the magnitude of each gate before its function.");
  fields.Optional("input_forget", input_forget, "LSTM: the forget gate is 1 - the input gate.");
  fields.Optional("linear_before_reset", linear_before_reset,
                  "GRU: the reset gate applies after the recurrent weights.");
}

void RecurrentParams::Check() const {
  RequireBetween("hidden_size", hidden_size, 1);
  OCTAVO_REQUIRE(!clip || *clip > 0, "clip must be positive");
}

std::vector<std::string> SplitAtCommas(const std::string& list) {
  std::vector<std::string> entries;
  for (size_t begin = 0; begin < list.size();) {
    const size_t end = std::min(list.find(',', begin), list.size());
    entries.emplace_back(Trim(std::string_view(list).substr(begin, end - begin)));
    begin = end + 1;
  }
  return entries;
}

std::vector<GateFunction> GateFunctions(Cell cell, const RecurrentParams& params) {
  std::vector<GateFunction> gates;
  auto alpha = params.activation_alpha.begin();
  auto beta = params.activation_beta.begin();
  for (const std::string& name : FunctionNames(cell, params)) {
    const auto* found = std::ranges::find(kFunctions, name, &NamedFunction::name);
    OCTAVO_REQUIRE(found != kFunctions.end(), "unknown activation ", Quote(name));
    GateFunction& gate = gates.emplace_back(found->gate);
    if (found->parameters >= 1 && alpha != params.activation_alpha.end()) gate.alpha = *alpha++;
    if (found->parameters >= 2 && beta != params.activation_beta.end()) gate.beta = *beta++;
  }
  return gates;
}

bool HasUsualGates(Cell cell, const RecurrentParams& params) {
  return cell != Cell::kRnn && !params.clip && !params.input_forget &&
         FunctionNames(cell, params) == FunctionNames(cell, {.direction = params.direction});
}

void RegisterRecurrentOperators(Registry& registry) {
  AddRecurrent(registry, Cell::kRnn, "onnx_RNN", "A simple recurrent layer");
  AddRecurrent(registry, Cell::kGru, "onnx_GRU", "A gated recurrent unit");
  AddRecurrent(registry, Cell::kLstm, "onnx_LSTM", "A long short-term memory");
}

}  // namespace octavo
