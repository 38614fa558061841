#include <algorithm>

#include "core/check.h"
#include "core/limits.h"
#include "formats/onnx/structure.h"
#include "graph/control_flow.h"

namespace octavo::onnx_io {
namespace {

/// Calls within calls. Only a function that calls itself comes near it.
constexpr int kMaxCallDepth = 64;

using GraphPtr = std::shared_ptr<const OnnxGraph>;

/// A function's nodes on one call's tensors and attributes, with other names under a prefix.
class Instance {
 public:
  Instance(const OnnxFunction& function, const OnnxNode& call, std::string prefix)
      : function_(function), call_(call), prefix_(std::move(prefix)) {
    const OnnxGraph& body = function.body;
    for (size_t i = 0; i < body.inputs.size(); ++i) {
      names_[body.inputs[i].name] = i < call.inputs.size() ? call.inputs[i] : "";
    }
    for (size_t i = 0; i < std::min(body.outputs.size(), call.outputs.size()); ++i) {
      if (!call.outputs[i].empty()) names_.emplace(body.outputs[i].name, call.outputs[i]);
    }
  }

  /// Protobuf has bounded the nesting.
  OnnxGraph Bind(OnnxGraph graph) {
    for (OnnxPort& port : graph.inputs) Rename(port.name);
    for (OnnxPort& port : graph.outputs) Rename(port.name);
    for (OnnxNode& node : graph.nodes) {
      node.name = prefix_ + NameOf(node);
      for (std::string& name : node.inputs) Rename(name);
      for (std::string& name : node.outputs) Rename(name);
      node.attributes = BindAttributes(node.attributes);
    }
    return graph;
  }

 private:
  void Rename(std::string& name) { name = names_.try_emplace(name, prefix_ + name).first->second; }

  OnnxAttributes BindAttributes(const OnnxAttributes& attributes) {
    OnnxAttributes bound;
    for (const auto& [name, attribute] : attributes) {
      const auto* reference = std::get_if<AttributeReference>(&attribute);
      if (const auto* graph = std::get_if<GraphPtr>(&attribute)) {
        bound[name] = std::make_shared<const OnnxGraph>(Bind(**graph));
      } else if (reference == nullptr) {
        bound[name] = attribute;
      } else if (call_.attributes.contains(reference->name)) {
        bound[name] = call_.attributes.at(reference->name);
      } else if (function_.defaults.contains(reference->name)) {
        bound[name] = function_.defaults.at(reference->name);
      }
    }
    return bound;
  }

  const OnnxFunction& function_;
  const OnnxNode& call_;
  std::string prefix_;
  std::map<std::string, std::string> names_ = {{"", ""}};
};

/// `sizes` has what each function comes to.
int64_t ExpandedSize(const OnnxGraph& graph, const std::map<std::string, int64_t>& sizes) {
  int64_t size = std::ssize(graph.nodes);
  for (const OnnxNode& node : graph.nodes) {
    if (const auto callee = sizes.find(node.op); callee != sizes.end()) size += callee->second;
    for (const OnnxGraph* inner : Subgraphs(node)) size += ExpandedSize(*inner, sizes);
  }
  return std::min(size, kMaxNodes + 1);
}

/// Counts before anything is made, since twenty functions that each call the next twice would fill
/// the memory.
void RequireRoomForCalls(const OnnxModel& model) {
  std::map<std::string, int64_t> sizes;
  for (int depth = 0; depth < kMaxCallDepth; ++depth) {
    for (const auto& [name, function] : model.functions)
      sizes[name] = ExpandedSize(function.body, sizes);
  }
  OCTAVO_REQUIRE(ExpandedSize(model.graph, sizes) <= kMaxNodes,
                 "the model's functions expand past the limit of ", kMaxNodes, " nodes");
}

class Inliner {
 public:
  explicit Inliner(const std::map<std::string, OnnxFunction>& functions) : functions_(functions) {}

  /// `depth` counts the levels of calls, and `nesting` the subgraphs, that it lies in.
  void Inline(OnnxGraph& graph, int depth = 0, int nesting = 0) {
    OCTAVO_REQUIRE(nesting <= kMaxNesting, "the model is past the limit of ", kMaxNesting,
                   " nested branches and loops");
    const auto is_call = [&](const OnnxNode& node) { return functions_.contains(node.op); };
    for (; std::ranges::any_of(graph.nodes, is_call); ++depth) {
      std::vector<OnnxNode> nodes;
      for (OnnxNode& node : graph.nodes) {
        if (!is_call(node)) {
          nodes.push_back(std::move(node));
          continue;
        }
        OCTAVO_REQUIRE(depth < kMaxCallDepth, "the function ", Quote(node.op),
                       " expands past the limit of ", kMaxCallDepth, " levels");
        const OnnxFunction& function = functions_.at(node.op);
        OnnxGraph body =
            Instance(function, node, Cat(NameOf(node), '#', calls_++, '/')).Bind(function.body);
        Count(body);
        std::ranges::move(body.nodes, std::back_inserter(nodes));
      }
      graph.nodes = std::move(nodes);
    }
    for (OnnxNode& node : graph.nodes) {
      for (auto& [name, attribute] : node.attributes) {
        if (!std::holds_alternative<GraphPtr>(attribute)) continue;
        OnnxGraph inner = *std::get<GraphPtr>(attribute);
        Count(inner);
        Inline(inner, depth, nesting + 1);
        attribute = std::make_shared<const OnnxGraph>(std::move(inner));
      }
    }
  }

 private:
  /// A subgraph that is passed as an attribute may be used many times, which no count foresees.
  void Count(const OnnxGraph& made) {
    nodes_made_ += std::ssize(made.nodes) + 1;
    OCTAVO_REQUIRE(nodes_made_ <= 2 * kMaxNodes, "the model's functions expand past the limit of ",
                   kMaxNodes, " nodes");
  }

  const std::map<std::string, OnnxFunction>& functions_;
  int64_t calls_ = 0;
  int64_t nodes_made_ = 0;
};

}  // namespace

void InlineFunctions(OnnxModel& model) {
  if (model.functions.empty()) return;
  RequireRoomForCalls(model);
  Inliner(model.functions).Inline(model.graph);
}

}  // namespace octavo::onnx_io
