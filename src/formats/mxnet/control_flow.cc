#include "formats/mxnet/control_flow.h"

#include <algorithm>

#include "core/check.h"
#include "graph/attributes.h"
#include "graph/control_flow.h"

namespace octavo {
namespace {

class FlowLowering {
 public:
  using Values = std::vector<Value>;

  FlowLowering(const FileNode& node, const Values& inputs, const SubgraphReader& read,
               const Registry& registry)
      : node_(node), inputs_(inputs), read_(read), registry_(registry) {}

  Values Cond() {
    RequireSubgraphs(3);
    Values inputs = {Condition(Pick(inputs_, "cond_input_locs"))};
    const Values then_values = read_(node_.subgraphs[1], Pick(inputs_, "then_input_locs"));
    const Values else_values = read_(node_.subgraphs[2], Pick(inputs_, "else_input_locs"));
    OCTAVO_REQUIRE(then_values.size() == else_values.size(),
                   "its branches differ in their number of outputs");
    inputs.insert(inputs.end(), then_values.begin(), then_values.end());
    inputs.insert(inputs.end(), else_values.begin(), else_values.end());
    return Named(Apply("_if", inputs, {{"num_args", Cat(inputs.size())}}));
  }

  /// Its inputs are the data, the states and the rest, and the lists say where the body takes each.
  Values Foreach() {
    RequireSubgraphs(1);
    const Shape data = Parameter<Shape>("in_data_locs");
    const Shape states = Parameter<Shape>("in_state_locs");
    Shape places = Parameter<Shape>("remain_locs");
    places.insert(places.begin(), states.begin(), states.end());
    places.insert(places.begin(), data.begin(), data.end());
    OCTAVO_REQUIRE(!data.empty() && places.size() == inputs_.size(),
                   "its lists of places do not cover its inputs");
    const auto initial = std::span(inputs_).subspan(data.size(), states.size());
    const Values begun =
        Begin(Length(inputs_[0]), Cast(Number(1), "bool"), {initial.begin(), initial.end()});
    Values arguments(places.size());
    for (size_t i = 0; i < places.size(); ++i) {
      Value& argument = At(arguments, places[i]);
      OCTAVO_REQUIRE(!argument.node, "place ", places[i], " is listed twice");
      argument = i < data.size() ? Apply("take", {inputs_[i], begun[0]}, {{"mode", "raise"}})[0]
                 : i < data.size() + states.size() ? begun[kLoopHeader + i - data.size()]
                                                   : inputs_[i];
    }
    return Named(End(begun, begun[1], read_(node_.subgraphs[0], arguments)));
  }

  Values WhileLoop() {
    RequireSubgraphs(2);
    Shape body_inputs = Parameter<Shape>("func_input_locs");
    Shape variables;
    for (const int64_t place : Parameter<Shape>("func_var_locs"))
      variables.push_back(At(body_inputs, place));
    // The node's inputs, with other values for the loop's variables.
    const auto with_variables = [&](std::span<const Value> values) {
      Values all = inputs_;
      for (size_t i = 0; i < variables.size(); ++i) At(all, variables[i]) = values[i];
      return all;
    };
    Values initial;
    for (const int64_t variable : variables) initial.push_back(At(inputs_, variable));
    const Value most = Number(Parameter<int64_t>("max_iterations"));
    const Values begun = Begin(most, Condition(Pick(inputs_, "cond_input_locs")), initial);
    const Values results =
        read_(node_.subgraphs[1],
              Pick(with_variables(std::span(begun).subspan(kLoopHeader)), "func_input_locs"));
    OCTAVO_REQUIRE(results.size() >= variables.size(), "its body has too few outputs");
    const Value goes_on = Condition(
        Pick(with_variables(std::span(results).last(variables.size())), "cond_input_locs"));
    Values outputs = End(begun, goes_on, results);
    // MXNet gives a row for each iteration that might have run.
    for (Value& stacked : std::span(outputs).first(results.size() - variables.size())) {
      const Value missing = Apply("broadcast_sub", {most, Length(stacked)})[0];
      const Value pads =
          Apply("Concat", {Number(0), missing}, {{"dim", "0"}, {"num_args", "2"}})[0];
      stacked = Apply("onnx_Pad", {stacked, pads}, {{"axes", "(0,)"}})[0];
    }
    return Named(outputs);
  }

 private:
  void RequireSubgraphs(size_t count) const {
    OCTAVO_REQUIRE(node_.subgraphs.size() == count, "it needs ", count, " subgraphs, but has ",
                   node_.subgraphs.size());
  }

  template <class T>
  T Parameter(const std::string& name) const {
    OCTAVO_REQUIRE(node_.attributes.contains(name), "the parameter ", Quote(name), " is missing");
    return WithContext(name, [&] { return ParseAttribute<T>(node_.attributes.at(name)); });
  }

  template <class List>
  static auto At(List& list, int64_t place) -> decltype(list[0]) {
    OCTAVO_REQUIRE(place >= 0 && place < std::ssize(list), "place ", place, " is out of range for ",
                   list.size(), " inputs");
    return list[place];
  }

  Values Pick(const Values& values, const std::string& places) const {
    Values picked;
    for (const int64_t place : Parameter<Shape>(places)) picked.push_back(At(values, place));
    return picked;
  }

  Values Apply(const std::string& op, Values inputs, Attributes attributes = {}) {
    const std::string name = Cat(node_.name, "_part", parts_++);
    return OutputsOf(registry_.Apply(op, name, std::move(inputs), std::move(attributes)).node);
  }

  Value Cast(const Value& value, const char* dtype) {
    return Apply("Cast", {value}, {{"dtype", dtype}})[0];
  }
  /// A list of one int64.
  Value Number(int64_t number) {
    return Apply("_full", {}, {{"shape", "(1,)"}, {"value", Cat(number)}, {"dtype", "int64"}})[0];
  }
  Value Length(const Value& value) {
    return Apply("slice", Apply("shape_array", {value}), {{"begin", "(0,)"}, {"end", "(1,)"}})[0];
  }

  Value Condition(const Values& arguments) {
    const Values results = read_(node_.subgraphs[0], arguments);
    OCTAVO_REQUIRE(results.size() == 1, "its condition must have one output");
    return Cast(results[0], "bool");
  }

  /// MXNet's states keep their shapes.
  Values Begin(const Value& trips, const Value& condition, Values initial) {
    const Shape kept(initial.size());
    initial.insert(initial.begin(), {trips, condition});
    return Apply("_loop_begin", initial,
                 {{"num_args", Cat(initial.size())}, {"kept", FormatAttribute(kept)}});
  }

  /// MXNet has the states last, in the body's results as in the node's.
  Values End(const Values& begun, const Value& condition, Values results) {
    const auto states = std::ssize(begun) - kLoopHeader;
    OCTAVO_REQUIRE(std::ssize(results) - states == Parameter<int64_t>("num_out_data") &&
                       std::ssize(results) >= states,
                   "its body has ", results.size(),
                   " outputs, which num_out_data and its states do not add up to");
    std::rotate(results.begin(), results.end() - states, results.end());
    results.insert(results.begin(), {begun[0], condition});
    Values outputs = Apply("_loop_end", results, {{"num_args", Cat(results.size())}});
    std::rotate(outputs.begin(), outputs.begin() + states, outputs.end());
    return outputs;
  }

  /// Under the names that MXNet gives the node's outputs.
  Values Named(Values outputs) const {
    for (size_t i = 0; i < outputs.size(); ++i) {
      const std::string name = Cat(node_.name, "_output", outputs.size() == 1 ? "" : Cat(i));
      outputs[i] = {MakeNode({.op = &registry_.Get("_copy"),
                              .name = i == 0 ? node_.name : name,
                              .inputs = {outputs[i]},
                              .output_names = {name},
                              .origins = {{node_.name, node_.op, name}}})};
    }
    return outputs;
  }

  const FileNode& node_;
  const Values& inputs_;
  const SubgraphReader& read_;
  const Registry& registry_;
  int parts_ = 0;
};

}  // namespace

bool IsMxnetControlFlow(const std::string& op) {
  return op == "_foreach" || op == "_while_loop" || op == "_cond";
}

std::vector<Value> LowerControlFlow(const FileNode& node, const std::vector<Value>& inputs,
                                    const SubgraphReader& read, const Registry& registry) {
  FlowLowering lowering(node, inputs, read, registry);
  return node.op == "_cond"      ? lowering.Cond()
         : node.op == "_foreach" ? lowering.Foreach()
                                 : lowering.WhileLoop();
}

}  // namespace octavo
