#include "fuzz/nesting.h"

#include <algorithm>
#include <stdexcept>

#include "api/builtin_operators.h"
#include "core/check.h"
#include "formats/onnx/message.h"
#include "formats/onnx/onnx.h"
#include "octavo/files.h"
#include "octavo/session.h"

namespace octavo {
namespace {

using onnx_io::OnnxGraph;

constexpr size_t kLongestScript = 256;
/// Deeper loops run once, which bounds the time.
constexpr int kDeepestRepeat = 6;

struct ScriptStep {
  char letter;
  int64_t trips = 1;
  std::vector<ScriptStep> body;
};

std::vector<ScriptStep> ParseSteps(std::string_view& script, int depth) {
  std::vector<ScriptStep> steps;
  while (!script.empty()) {
    const char letter = script.front();
    script.remove_prefix(1);
    if (letter == ')' && depth > 0) break;
    ScriptStep& step = steps.emplace_back(letter, depth < kDeepestRepeat ? 2 : 1);
    if (letter == '?' || letter == '@') step.body = ParseSteps(script, depth + 1);
  }
  return steps;
}

float Interpret(const std::vector<ScriptStep>& steps, const float start) {
  float x = start;
  for (const ScriptStep& step : steps) {
    if (step.letter == '+') x += 1;
    if (step.letter == '-') x = -x;
    if (step.letter == '^') x = std::max(x, start);
    if (step.letter == '?' && x > 0) x = Interpret(step.body, x);
    for (int64_t i = 0; step.letter == '@' && i < step.trips; ++i) x = Interpret(step.body, x);
  }
  return x;
}

class ScriptWriter {
 public:
  /// The graph's last output is the result.
  OnnxGraph Write(const std::vector<ScriptStep>& steps, const std::string& start) {
    OnnxGraph graph;
    std::string x = start;
    for (const ScriptStep& step : steps) {
      if (step.letter == '+') x = Add(graph, "Add", {x, Number(graph, 1.0F)});
      if (step.letter == '-') x = Add(graph, "Neg", {x});
      if (step.letter == '^') x = Add(graph, "Max", {x, start});
      if (step.letter == '?') x = Branch(graph, step, x);
      if (step.letter == '@') x = Loop(graph, step, x);
    }
    graph.outputs = {{Add(graph, "Identity", {x})}};
    return graph;
  }

 private:
  std::string NewName() { return Cat('t', names_++); }

  std::string Add(OnnxGraph& graph, const std::string& op, const std::vector<std::string>& inputs,
                  const onnx_io::OnnxAttributes& attributes = {}) {
    graph.nodes.push_back({op, "", inputs, {NewName()}, attributes});
    return graph.nodes.back().outputs[0];
  }

  template <class T>
  std::string Number(OnnxGraph& graph, T number) {
    return Add(graph, "Constant", {}, {{"value", Tensor({}, std::vector{number})}});
  }

  std::string Branch(OnnxGraph& graph, const ScriptStep& step, const std::string& x) {
    return Add(graph, "If", {Add(graph, "Greater", {x, Number(graph, 0.0F)})},
               {{"then_branch", std::make_shared<const OnnxGraph>(Write(step.body, x))},
                {"else_branch", std::make_shared<const OnnxGraph>(Write({}, x))}});
  }

  std::string Loop(OnnxGraph& graph, const ScriptStep& step, const std::string& x) {
    const std::string carried = NewName();
    OnnxGraph body = Write(step.body, carried);
    body.inputs = {{NewName()}, {NewName()}, {carried}};
    body.outputs.insert(body.outputs.begin(), body.inputs[1]);
    return Add(graph, "Loop", {Number(graph, step.trips), "", x},
               {{"body", std::make_shared<const OnnxGraph>(std::move(body))}});
  }

  int names_ = 0;
};

}  // namespace

void FuzzNesting(std::string_view script) {
  OCTAVO_REQUIRE(script.size() <= kLongestScript &&
                     script.find_first_not_of(kNestingLetters) == std::string_view::npos,
                 "not a script");
  const std::vector<ScriptStep> steps = ParseSteps(script, 0);
  OnnxGraph graph = ScriptWriter().Write(steps, "x");
  graph.inputs = {{"x", DType::kFloat32, Shape{1}, {""}}};
  const Model model = LoadFromMemory(onnx_io::SerializeOnnx({.opset = 19, .graph = graph}));
  for (const Model& form : {model, LoadFromMemory(WriteOnnx(model.graph(), Operators()))}) {
    const Session session(form, {.threads = 1});
    for (const float x : {-2.0F, 3.0F}) {
      if (session.Run(Tensor({1}, std::vector{x}))[0].values<float>()[0] != Interpret(steps, x)) {
        throw std::logic_error(Cat("the model's result for ", x, " is not the script's"));
      }
    }
  }
}

}  // namespace octavo
