#include "formats/mxnet/upgrade.h"

#include <algorithm>
#include <array>

#include "core/check.h"
#include "core/dtype.h"
#include "formats/mxnet/lower_int8.h"
#include "formats/mxnet/open_fills.h"
#include "graph/attributes.h"

namespace octavo {
namespace {

constexpr std::array<std::string_view, 5> kHiddenKeys = {"ctx_group", "lr_mult", "wd_mult",
                                                         "force_mirroring", "mirror_stage"};

void RenameKey(Attributes& attributes, const std::string& from, const std::string& to) {
  if (auto entry = attributes.extract(from)) attributes[to] = std::move(entry.mapped());
}

/// Training hints, for a node or one of its inputs, were plain keys at first.
void HideTrainingHints(Attributes& attributes) {
  for (const std::string_view key : kHiddenKeys) {
    RenameKey(attributes, std::string(key), Cat("__", key, "__"));
  }
  std::erase_if(attributes, [](const auto& attribute) {
    return std::ranges::any_of(
        kHiddenKeys, [&](std::string_view key) { return attribute.first.ends_with(key); });
  });
}

void ComputeInFloat32(FileNode& node) {
  if (node.op == "amp_cast") node.op = "Cast";
  if (const auto flag = node.attributes.find("__dtype__"); flag != node.attributes.end()) {
    for (const DType other : {DType::kFloat16, DType::kBFloat16, DType::kFloat64}) {
      if (flag->second == Cat(TypeFlag(other))) flag->second = Cat(TypeFlag(DType::kFloat32));
    }
  }
  for (const char* key : {"dtype", "out_dtype"}) {
    const auto type = node.attributes.find(key);
    if (type == node.attributes.end()) continue;
    if (type->second.starts_with("float") || type->second == "bfloat16") type->second = "float32";
  }
}

void UpgradeNode(FileNode& node, int64_t version) {
  HideTrainingHints(node.attributes);
  ComputeInFloat32(node);
  if (node.is_variable()) {
    // A variable that MXNet made for an operator carries a copy of its parameters.
    std::erase_if(node.attributes, [](const auto& entry) { return !IsAnnotation(entry.first); });
    return;
  }
  if (version < 905 && (node.op == "argmax" || node.op == "argmin")) {
    std::erase_if(node.attributes,
                  [](const auto& entry) { return entry.first == "axis" && entry.second == "-1"; });
  }
}

/// Up to 0.8, files left out auxiliary states.
void AddMissingInputs(FileGraph& graph, size_t id, const Registry& registry) {
  const FileNode node = graph.nodes[id];
  const Operator* op = registry.Find(node.op);
  if (op == nullptr || std::ranges::count(op->inputs, SlotKind::kAuxiliary, &Slot::kind) == 0)
    return;
  const std::vector<Slot> slots = WithContext(Cat("node ", Quote(node.name), " (", op->name, ")"),
                                              [&] { return SlotsOf(*op, node.attributes); });
  for (size_t slot = node.inputs.size(); slot < slots.size(); ++slot) {
    graph.nodes[id].inputs.push_back({static_cast<int>(graph.nodes.size())});
    graph.nodes.push_back({.op = "null", .name = Cat(node.name, '_', slots[slot].name)});
  }
}

void UpgradeGraph(FileGraph& graph, int64_t version, const Registry& registry) {
  for (size_t id = 0; id < graph.nodes.size(); ++id) {
    UpgradeNode(graph.nodes[id], version);
    if (version < 900) AddMissingInputs(graph, id, registry);
    for (FileGraph& subgraph : graph.nodes[id].subgraphs) UpgradeGraph(subgraph, version, registry);
  }
  SizeOpenFills(graph);
}

}  // namespace

void UpgradeMxnetFile(SymbolFile& file, const Registry& registry) {
  UpgradeGraph(file.graph, file.mxnet_version, registry);
  RenameLoneInt8Operators(file.graph);
}

}  // namespace octavo
