// Branches, loops, sequences, and operators whose output shapes depend on data.

#include "formats/onnx/export/control_flow.h"

#include <algorithm>

#include "formats/onnx/structure.h"
#include "graph/control_flow.h"

namespace octavo::onnx_io {
namespace {

/// Stands for a loop's begin until that becomes the inputs of its body.
constexpr const char* kLoopBegin = "LoopBegin";

Control ControlOfNode(const OnnxNode& node) {
  return node.op == "If"         ? Control::kBranch
         : node.op == kLoopBegin ? Control::kLoopBegin
         : node.op == "Loop"     ? Control::kLoopEnd
                                 : Control::kNone;
}

class Nester {
 public:
  Nester(OnnxGraph& flat, NamePool& names) : nodes_(flat.nodes), names_(names) {
    // The graph's inputs come from one more node, which is put in front.
    std::vector<FlowNode> flow(1);
    for (const OnnxNode& node : nodes_) {
      FlowNode reads{ControlOfNode(node)};
      for (const Name& input : node.inputs) reads.sources.push_back(writers_[input]);
      for (const Name& output : node.outputs) {
        if (!output.empty()) writers_[output] = static_cast<int>(flow.size());
      }
      flow.push_back(std::move(reads));
    }
    std::vector<int> outputs = {0};
    for (const OnnxPort& output : flat.outputs) outputs.push_back(writers_[output.name]);
    scopes_ = FindScopes(flow, outputs, [&](int id) { return Describe(nodes_[id - 1]); });
  }

  std::vector<OnnxNode> NodesOf(int scope) {
    std::vector<OnnxNode> nodes;
    for (const int id : scopes_.scopes[scope].nodes) {
      if (id == 0 || nodes_[id - 1].op == kLoopBegin) continue;
      OnnxNode& node = nodes.emplace_back(std::move(nodes_[id - 1]));
      if (node.op == "If") NestBranches(node, scopes_.inner_of[id]);
      if (node.op == "Loop") NestBody(node, scopes_.inner_of[id]);
    }
    return nodes;
  }

 private:
  OnnxAttribute Subgraph(int scope, std::vector<OnnxPort> inputs, std::span<const Name> results) {
    OnnxGraph graph{.nodes = NodesOf(scope), .inputs = std::move(inputs)};
    // An output must be the subgraph's own, and no other's.
    for (const Name& result : results) {
      const Name name = names_.Take(result + "_result");
      graph.nodes.push_back({"Identity", "", {result}, {name}});
      graph.outputs.push_back({name});
    }
    return std::make_shared<const OnnxGraph>(std::move(graph));
  }

  void NestBranches(OnnxNode& node, int scope) {
    const std::span<const Name> sides = std::span(node.inputs).subspan(1);
    node.attributes["then_branch"] = Subgraph(scope, {}, sides.first(sides.size() / 2));
    node.attributes["else_branch"] = Subgraph(scope + 1, {}, sides.last(sides.size() / 2));
    node.inputs.resize(1);
  }

  void NestBody(OnnxNode& node, int scope) {
    const OnnxNode& begin = nodes_[writers_.at(node.inputs[0]) - 1];
    std::vector<OnnxPort> inputs = {{begin.outputs[0], DType::kInt64, Shape()},
                                    {begin.outputs[1], DType::kBool, Shape()}};
    for (const Name& carried : std::span(begin.outputs).subspan(kLoopHeader))
      inputs.push_back({carried});
    node.attributes["body"] = Subgraph(scope, std::move(inputs), std::span(node.inputs).subspan(1));
    node.inputs = begin.inputs;
  }

  std::vector<OnnxNode>& nodes_;
  NamePool& names_;
  std::unordered_map<Name, int> writers_;
  Scopes scopes_;
};

/// The node's inputs, of which those in `types` become what ONNX insists on: scalars of that type.
Names WithScalars(NodeExport& out, const std::map<int, DType>& types) {
  Names inputs = out.AllInputs();
  for (const auto& [slot, dtype] : types) {
    inputs[slot] = out.Cast(inputs[slot], out.facts().dtype(slot), dtype);
    if (out.facts().input(slot).shape != Shape()) inputs[slot] = out.Reshape(inputs[slot], {});
  }
  return inputs;
}

ExportRule FlowRule(const std::string& op, const std::map<int, DType>& types) {
  return [=](NodeExport& out) {
    return out.EmitAll(op, WithScalars(out, types), {}, out.node().num_outputs());
  };
}

/// For an operator that has ONNX's inputs, and its integers and flags under their own names.
ExportRule SameRule(const std::string& op, const Names& integers = {}, const Names& flags = {}) {
  return [=](NodeExport& out) {
    OnnxAttributes attributes;
    for (const Name& name : integers) attributes[name] = out.Parameter<int64_t>(name);
    for (const Name& name : flags) attributes[name] = int64_t{out.Parameter<bool>(name)};
    return out.EmitAll(op, out.AllInputs(), attributes, out.node().num_outputs());
  };
}

}  // namespace

OnnxGraph NestControlFlow(OnnxGraph flat, NamePool& tensor_names) {
  const auto is_plain = [](const OnnxNode& node) { return ControlOfNode(node) == Control::kNone; };
  if (!std::ranges::all_of(flat.nodes, is_plain))
    flat.nodes = Nester(flat, tensor_names).NodesOf(0);
  return flat;
}

void AddControlFlowRules(ExportRules& rules) {
  rules["_if"] = FlowRule("If", {{0, DType::kBool}});
  rules["_loop_begin"] = FlowRule(kLoopBegin, {{0, DType::kInt64}, {1, DType::kBool}});
  rules["_loop_end"] = FlowRule("Loop", {{1, DType::kBool}});
  rules["_require"] = [](NodeExport& out) { return Names{out.In()}; };

  for (const std::string op : {"NonZero", "SequenceConstruct", "SequenceInsert", "SequenceErase",
                               "SequenceAt", "SequenceLength"}) {
    rules["onnx_" + op] = SameRule(op);
  }
  rules["onnx_NonMaxSuppression"] = SameRule("NonMaxSuppression", {}, {"center_point_box"});
  rules["onnx_TopK"] = SameRule("TopK", {"axis"}, {"largest"});
  rules["onnx_SplitToSequence"] = SameRule("SplitToSequence", {"axis"}, {"keepdims"});
  rules["onnx_ConcatFromSequence"] = SameRule("ConcatFromSequence", {"axis"}, {"new_axis"});
  rules["onnx_SequenceEmpty"] = [](NodeExport& out) {
    return Names{
        out.Emit("SequenceEmpty", {}, {{"dtype", OnnxTypeCode(out.facts().output_dtype())}})};
  };
  rules["onnx_Unique"] = [](NodeExport& out) {
    const Names all = out.EmitAll("Unique", {out.In()},
                                  {{"axis", out.Parameter<int64_t>("axis")},
                                   {"sorted", int64_t{out.Parameter<bool>("sorted")}}},
                                  4);
    return Names(all.begin() + 1, all.end());
  };
}

}  // namespace octavo::onnx_io
