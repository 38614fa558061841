// MXNet's RNN: a stack of recurrent layers whose weights lie in one vector.

#include "operator/composite.h"
#include "operator/mxnet/families.h"
#include "operator/parameters.h"
#include "operator/tensor/dims.h"

namespace octavo {
namespace {

struct FusedRnnParams {
  enum class Mode : uint8_t { kRelu, kTanh, kLstm, kGru };

  int64_t state_size = 1;
  int64_t num_layers = 1;
  Mode mode = Mode::kLstm;
  bool bidirectional = false;
  bool state_outputs = false;
  std::optional<int64_t> projection_size;
  bool use_sequence_length = false;
  std::optional<float> lstm_state_clip_min;
  std::optional<float> lstm_state_clip_max;

  void Declare(Fields& fields) {
    fields.Required("state_size", state_size, "The size of each layer's state.");
    fields.Required("num_layers", num_layers, "How many layers are stacked.");
    fields.Choice("mode", mode, {"rnn_relu", "rnn_tanh", "lstm", "gru"}, "The cell.", true);
    fields.Optional("bidirectional", bidirectional, "Each layer also reads from the last step.");
    fields.Optional("state_outputs", state_outputs, "Also gives the last states.");
    fields.Optional("projection_size", projection_size, "LSTM: projects the state to this size.");
    fields.Optional("use_sequence_length", use_sequence_length,
                    "Adds the input `sequence_length`. The output is 0 past each length.");
    fields.Optional("lstm_state_clip_min", lstm_state_clip_min, "It must be None.");
    fields.Optional("lstm_state_clip_max", lstm_state_clip_max, "It must be None.");
    fields.Ignored({"p", "lstm_state_clip_nan"});
  }
  void Check() const {
    constexpr int64_t kLargestState = 1 << 20;
    constexpr int64_t kMostLayers = 256;
    RequireBetween("state_size", state_size, 1, kLargestState);
    RequireBetween("num_layers", num_layers, 1, kMostLayers);
    RequireBetween("projection_size", output_size(), 1, kLargestState);
    OCTAVO_REQUIRE(!projection_size || is_lstm(), "only an LSTM has a projection_size");
    OCTAVO_REQUIRE(!lstm_state_clip_min && !lstm_state_clip_max,
                   "clipping the cell is not supported, as on MXNet's CPU");
  }

  bool is_lstm() const { return mode == Mode::kLstm; }
  int64_t directions() const { return bidirectional ? 2 : 1; }
  int64_t output_size() const { return projection_size.value_or(state_size); }
  /// MXNet's place of each of ONNX's gates.
  Shape gates() const {
    return is_lstm() ? Shape{0, 3, 1, 2} : mode == Mode::kGru ? Shape{1, 0, 2} : Shape{0};
  }
  int64_t rows() const { return std::ssize(gates()) * state_size; }
  int64_t projection_weights() const { return projection_size.value_or(0) * state_size; }
  /// Of one direction of one layer, less those that read its input.
  int64_t state_weights() const { return rows() * output_size() + projection_weights(); }
  int64_t biases() const { return num_layers * directions() * 2 * rows(); }
  /// How many parameters follow a layer's weights.
  int64_t After(int64_t layer) const {
    const int64_t each = directions() * (rows() * directions() * output_size() + state_weights());
    return (num_layers - 1 - layer) * each + biases();
  }
};

void InferFusedRnn(InferContext& context) {
  if (!context.input("data").shape) return;
  const auto& params = context.params<FusedRnnParams>();
  const Shape data = context.shape("data");
  RequireRank(data, 3);
  const int64_t first = Times(data[2], params.directions() * params.rows());
  context.ExpectShape(
      "parameters", {first == kUnknownDim
                         ? first
                         : first + params.directions() * params.state_weights() + params.After(0)});
  if (params.use_sequence_length) context.ExpectShape("sequence_length", {data[1]});
  context.SetShape(0, {data[0], data[1], params.directions() * params.output_size()});
  for (int i = 0; i < (params.is_lstm() ? 2 : 1); ++i) {
    const Shape state = {params.num_layers * params.directions(), data[1],
                         i == 0 ? params.output_size() : params.state_size};
    const std::optional<Shape>& given = context.input(2 + i).shape;
    const bool is_shared = given && Rank(*given) == 3 && (*given)[1] == 1;
    context.ExpectShape(2 + i, {state[0], is_shared ? 1 : state[1], state[2]});
    if (params.state_outputs) context.SetShape(1 + i, state);
  }
}

/// One layer in ONNX's form. Each term has the directions as its first axis.
struct RnnLayer {
  Term weights;
  Term recurrence;
  Term bias;
  /// The state, then an LSTM's cell.
  std::vector<Term> states;
  std::optional<Term> lengths;

  /// The output as (steps, directions, batch, state), then the last states.
  std::vector<Term> Run(const FusedRnnParams& params, const Term& data,
                        const std::string& direction) const {
    using enum FusedRnnParams::Mode;
    std::vector<Value> inputs = {weights, recurrence, bias};
    if (lengths) inputs.push_back(*lengths);
    inputs.insert(inputs.end(), states.begin(), states.end());
    Attributes attributes = {{"hidden_size", FormatAttribute(params.state_size)},
                             {"direction", direction},
                             {"given", Cat("B,", lengths ? "sequence_lens," : "", "initial_h",
                                           params.is_lstm() ? ",initial_c" : "")}};
    if (params.mode == kGru) attributes["linear_before_reset"] = "True";
    if (params.mode == kRelu)
      attributes["activations"] = params.bidirectional ? "Relu,Relu" : "Relu";
    const char* op = params.is_lstm() ? "onnx_LSTM" : params.mode == kGru ? "onnx_GRU" : "onnx_RNN";
    return data.ApplyAll(op, inputs, attributes);
  }
};

/// One direction of an LSTM with a projection, as a plain one whose recurrence includes it. The
/// first state is projected already, so it comes in as more features of the first step.
std::vector<Term> RunProjected(const FusedRnnParams& params, const RnnLayer& layer,
                               const Term& data, const Term& projections, int64_t direction) {
  const auto own = [&](const Term& term) { return term.At(0, direction); };
  const Term steps = data.Indices(0).Reshape({-1, 1, 1});
  const Term lengths = layer.lengths ? layer.lengths->Cast(DType::kInt64) : data.Extent(0);
  const Term is_first =
      direction == 0 ? steps.Is("equal", 0) : steps.Is("equal", lengths.Reshape({-1, 1}) - 1);
  const Term cell = own(layer.states[1]);
  const RnnLayer plain = {Concatenated({own(layer.weights), own(layer.recurrence)}, 2),
                          own(layer.recurrence).Apply("_npi_matmul", {own(projections)}),
                          own(layer.bias),
                          {cell.Apply("zeros_like"), cell},
                          layer.lengths};
  std::vector<Term> results = plain.Run(
      params, Concatenated({data, is_first.Cast(DType::kFloat32) * own(layer.states[0])}, 2),
      direction == 0 ? "forward" : "reverse");
  for (Term& result : std::span(results).first(2)) {
    result = result.Apply("FullyConnected", {own(projections).Squeeze(0)},
                          {{"num_hidden", FormatAttribute(params.output_size())},
                           {"no_bias", "True"},
                           {"flatten", "False"}});
  }
  return results;
}

std::vector<Term> RunLayer(const FusedRnnParams& params, const std::vector<Term>& inputs,
                           const Term& data, int64_t index) {
  const int64_t directions = params.directions();
  const Shape gates = params.gates();
  const auto reordered = [&](const Term& flat, int64_t blocks) {
    return flat.Reshape({blocks, std::ssize(gates), -1}).Take(1, flat.List(gates));
  };
  const auto matrices = [&](const Term& flat) {
    return reordered(flat, directions).Reshape({directions, params.rows(), -1});
  };
  const auto own = [&](const Term& term) {
    return term.Slice(0, index * directions, (index + 1) * directions);
  };
  // Counting from the end needs no size of the data.
  const Term block = inputs[1]
                         .Slice(0, index == 0 ? 0 : -params.After(index - 1), -params.After(index))
                         .Reshape({directions, -1});
  const Term of_state = block.Slice(1, -params.state_weights());
  const int64_t recurrent = params.rows() * params.output_size();
  const Term bias = own(inputs[1].Slice(0, -params.biases()).Reshape({-1, 2 * params.rows()}));
  RnnLayer layer = {matrices(block.Slice(1, 0, -params.state_weights())),
                    matrices(of_state.Slice(1, 0, recurrent)),
                    reordered(bias, 2 * directions).Reshape({directions, -1})};
  const Term batch = Concatenated({inputs[0].Extent(1), data.List({1})}, 0);
  for (int i = 0; i < (params.is_lstm() ? 2 : 1); ++i) {
    layer.states.push_back(own(inputs[2 + i]).ExpandTo(batch));
  }
  if (params.use_sequence_length) layer.lengths = inputs.back().Cast(DType::kInt32);
  if (!params.projection_size) {
    return layer.Run(params, data, params.bidirectional ? "bidirectional" : "forward");
  }
  const Term projections =
      of_state.Slice(1, recurrent).Reshape({directions, -1, params.state_size});
  std::vector<Term> results = RunProjected(params, layer, data, projections, 0);
  if (!params.bidirectional) return results;
  const std::vector<Term> backwards = RunProjected(params, layer, data, projections, 1);
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = Concatenated({results[i], backwards[i]}, i == 0 ? 1 : 0);
  }
  return results;
}

std::vector<Term> AsRecurrentLayers(const Node& node, const std::vector<Term>& inputs) {
  const auto& params = node.params<FusedRnnParams>();
  std::vector<Term> outputs = {inputs[0]};
  std::vector<std::vector<Term>> states(params.is_lstm() ? 2 : 1);
  for (int64_t layer = 0; layer < params.num_layers; ++layer) {
    const std::vector<Term> results = RunLayer(params, inputs, outputs[0], layer);
    outputs[0] = params.bidirectional ? results[0].Transpose({0, 2, 1, 3}).Reshape({0, 0, -3})
                                      : results[0].Squeeze(1);
    for (size_t i = 0; i < states.size(); ++i) states[i].push_back(results[1 + i]);
  }
  for (const std::vector<Term>& layers : states) outputs.push_back(Concatenated(layers, 0));
  return outputs;
}

}  // namespace

void RegisterFusedRnn(Registry& registry) {
  AddComposite(
      registry,
      {.name = "RNN",
       .doc = "Stacked recurrent layers over data of the shape (time, batch, features).\n\n"
              "`parameters` holds the weights of each layer and direction, then their biases. A "
              "state is (layers * directions, batch or 1, size).",
       .parameters = ParametersOf<FusedRnnParams>(),
       .inputs = {{"data"},
                  {"parameters", SlotKind::kParameter},
                  {"state"},
                  {"state_cell"},
                  {"sequence_length"}},
       .has_input =
           [](const Node& node, const std::string& slot) {
             const auto& params = node.params<FusedRnnParams>();
             return (slot != "state_cell" || params.is_lstm()) &&
                    (slot != "sequence_length" || params.use_sequence_length);
           },
       .outputs =
           [](const Node& node) {
             const auto& params = node.params<FusedRnnParams>();
             std::vector<std::string> names = {"output", "state", "state_cell"};
             names.resize(!params.state_outputs ? 1 : params.is_lstm() ? 3 : 2);
             return names;
           },
       .infer = InferFusedRnn,
       .infers_inputs = true},
      AsRecurrentLayers);
}

}  // namespace octavo
