#include <algorithm>

#include "core/check.h"
#include "core/limits.h"
#include "formats/onnx/structure.h"

namespace octavo::onnx_io {
namespace {

/// Calls within calls. Only a function that calls itself comes near it.
constexpr int kMaxCallDepth = 64;

OnnxAttributes BindAttributes(const OnnxNode& inner, const OnnxNode& call,
                              const OnnxFunction& function) {
  OnnxAttributes bound;
  for (const auto& [name, attribute] : inner.attributes) {
    const auto* reference = std::get_if<AttributeReference>(&attribute);
    if (reference == nullptr) {
      bound[name] = attribute;
    } else if (call.attributes.contains(reference->name)) {
      bound[name] = call.attributes.at(reference->name);
    } else if (function.defaults.contains(reference->name)) {
      bound[name] = function.defaults.at(reference->name);
    }
  }
  return bound;
}

/// The function's nodes, on the call's tensors and with other names under `prefix`.
std::vector<OnnxNode> Instantiate(const OnnxFunction& function, const OnnxNode& call,
                                  const std::string& prefix) {
  const OnnxGraph& body = function.body;
  std::map<std::string, std::string> names = {{"", ""}};
  for (size_t i = 0; i < body.inputs.size(); ++i) {
    names[body.inputs[i].name] = i < call.inputs.size() ? call.inputs[i] : "";
  }
  for (size_t i = 0; i < std::min(body.outputs.size(), call.outputs.size()); ++i) {
    if (!call.outputs[i].empty()) names.emplace(body.outputs[i].name, call.outputs[i]);
  }
  const auto rename = [&](std::vector<std::string> tensors) {
    for (std::string& name : tensors) name = names.try_emplace(name, prefix + name).first->second;
    return tensors;
  };
  std::vector<OnnxNode> nodes;
  for (const OnnxNode& inner : body.nodes) {
    nodes.push_back({inner.op, prefix + NameOf(inner), rename(inner.inputs), rename(inner.outputs),
                     BindAttributes(inner, call, function)});
  }
  return nodes;
}

/// Counts before anything is made, since twenty functions that each call the next twice would fill
/// the memory.
void RequireRoomForCalls(const OnnxModel& model) {
  std::map<std::string, int64_t> sizes;
  const auto expanded_size = [&](const OnnxGraph& graph) {
    int64_t size = std::ssize(graph.nodes);
    for (const OnnxNode& node : graph.nodes) {
      if (const auto callee = sizes.find(node.op); callee != sizes.end()) size += callee->second;
    }
    return std::min(size, kMaxNodes + 1);
  };
  for (int depth = 0; depth < kMaxCallDepth; ++depth) {
    for (const auto& [name, function] : model.functions) sizes[name] = expanded_size(function.body);
  }
  OCTAVO_REQUIRE(expanded_size(model.graph) <= kMaxNodes,
                 "the model's functions expand past the limit of ", kMaxNodes, " nodes");
}

}  // namespace

void InlineFunctions(OnnxModel& model) {
  // A call of a function with control flow stays, and is reported as not supported.
  std::erase_if(model.functions, [](const auto& entry) {
    return std::ranges::any_of(entry.second.body.nodes,
                               [](const OnnxNode& node) { return !Subgraphs(node).empty(); });
  });
  RequireRoomForCalls(model);
  const auto is_call = [&](const OnnxNode& node) { return model.functions.contains(node.op); };
  int64_t calls = 0;
  for (int depth = 0; std::ranges::any_of(model.graph.nodes, is_call); ++depth) {
    std::vector<OnnxNode> nodes;
    for (OnnxNode& node : model.graph.nodes) {
      if (!is_call(node)) {
        nodes.push_back(std::move(node));
        continue;
      }
      OCTAVO_REQUIRE(depth < kMaxCallDepth, "the function ", Quote(node.op),
                     " expands past the limit of ", kMaxCallDepth, " levels");
      const std::string prefix = Cat(NameOf(node), '#', calls++, '/');
      for (OnnxNode& inner : Instantiate(model.functions.at(node.op), node, prefix)) {
        nodes.push_back(std::move(inner));
      }
    }
    model.graph.nodes = std::move(nodes);
  }
}

}  // namespace octavo::onnx_io
