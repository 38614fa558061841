#include "formats/mxnet/checkpoint.h"

#include <algorithm>
#include <exception>
#include <unordered_set>

#include "core/dtype.h"
#include "core/hash.h"
#include "formats/mxnet/export_graph.h"
#include "graph/infer.h"
#include "graph/passes.h"

namespace octavo {
namespace {

bool HasKindPrefix(const std::string& key) {
  return key.starts_with("arg:") || key.starts_with("aux:");
}

/// The variables that some layer needs as weights.
std::vector<std::string> WeightNames(const Graph& graph) {
  std::vector<std::string> names;
  for (const NodePtr& input : graph.inputs()) {
    const bool is_weight = std::ranges::any_of(graph.UsesOf({input}), [](const Use& use) {
      const SlotKind kind = use.node->slots()[use.slot].kind;
      return kind == SlotKind::kParameter || kind == SlotKind::kAuxiliary;
    });
    if (is_weight) names.push_back(input->name());
  }
  return names;
}

/// Gluon may leave the network's own prefix off every key.
std::string DroppedPrefix(const std::vector<std::string>& weights, const TensorMap& values) {
  if (weights.empty()) return "";
  for (size_t length = 0; length < weights[0].size() && length < 256; ++length) {
    std::string prefix = weights[0].substr(0, length);
    const auto is_found = [&](const std::string& name) {
      return name.starts_with(prefix) && values.contains(name.substr(length));
    };
    if (std::ranges::all_of(weights, is_found)) return prefix;
  }
  return "";
}

[[noreturn]] void FailForNoMatch(const TensorMap& params, const std::string& wanted) {
  OCTAVO_REQUIRE(!params.empty(), "the parameter ", Quote(wanted), " has no value");
  const std::string& key = params.begin()->first;
  OCTAVO_REQUIRE(key != "0", "the parameters are a list without names, so none is ", Quote(wanted));
  OCTAVO_REQUIRE(HasKindPrefix(key) || key.find('.') == std::string::npos, "keys such as ",
                 Quote(key),
                 " come from Gluon's save_parameters and match no graph; save the network with "
                 "export instead");
  Fail("the parameters belong to another network: the graph needs ", Quote(wanted),
       ", and they have names such as ", Quote(key));
}

/// Weights are checked against their layers once the data has a rank, and most files give it none.
/// So this tries each, and if none fits reports what is wrong at that of the first layer's weights.
void RequireSomeRankFits(const Graph& graph) {
  constexpr int kHighestRank = 8;
  if (graph.inputs().size() != 1 || DeclaredInfo(*graph.inputs()[0]).shape) return;
  const auto layer = std::ranges::find_if(graph.nodes(), [](const NodePtr& node) {
    return node->FindSlot("weight") >= 0 && node->input("weight").node->is_constant();
  });
  if (layer == graph.nodes().end()) return;
  const int likely_rank = ConstantOf((*layer)->input("weight"))->rank();
  std::exception_ptr first_failure;
  for (int attempt = 0; attempt <= kHighestRank; ++attempt) {
    try {
      const Shape open(attempt == 0 ? likely_rank : attempt, kUnknownDim);
      Infer(graph, WithShapes({{graph.inputs()[0]->name(), open}}));
      return;
    } catch (const Error&) {
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  std::rethrow_exception(first_failure);
}

}  // namespace

std::string Checksum(const TensorMap& params) {
  uint64_t hash = 0;
  for (const auto& [key, tensor] : params) {
    hash = HashText(key, hash + TypeFlag(tensor.dtype()));
    hash = HashBytes(tensor.shape().data(), tensor.shape().size() * sizeof(int64_t), hash);
    hash = HashBytes(tensor.data(), tensor.size_bytes(), hash);
  }
  std::string digits;
  for (int shift = 60; shift >= 0; shift -= 4) digits += "0123456789abcdef"[(hash >> shift) & 15];
  return digits;
}

Checkpoint MakeCheckpoint(const Graph& graph) {
  ExportedGraph exported = ExportGraph(MakeNamesUnique(graph));
  exported.symbol.checksum = Checksum(exported.params);
  return {FormatSymbolFile(exported.symbol), std::move(exported.params), exported.symbol.checksum};
}

std::string SymbolJson(const Graph& graph) {
  SymbolFile file = ExportGraph(graph).symbol;
  file.inputs.clear();
  file.output_names.clear();
  return FormatSymbolFile(file);
}

bool NeedsWeights(const Graph& graph) { return !WeightNames(graph).empty(); }

Graph BindMxnetParameters(const Graph& graph, const TensorMap& params) {
  TensorMap values;
  for (const auto& [key, tensor] : params) values[key.substr(HasKindPrefix(key) ? 4 : 0)] = tensor;
  const std::vector<std::string> weights = WeightNames(graph);
  const std::string prefix = DroppedPrefix(weights, values);

  TensorMap named;
  for (const auto& [name, tensor] : values) named[prefix + name] = tensor;
  const auto is_named = [&](const std::string& name) { return named.contains(name); };
  if (!weights.empty() && std::ranges::none_of(weights, is_named))
    FailForNoMatch(params, weights[0]);

  // Some files also hold the last batch that the network saw, and its labels.
  named.erase("data");
  const std::unordered_set<NodePtr> inputs(graph.inputs().begin(), graph.inputs().end());
  for (const NodePtr& node : graph.nodes()) {
    if (node->is_variable() && !inputs.contains(node)) named.erase(node->name());
  }
  Graph bound = BindParameters(graph, named);
  RequireSomeRankFits(bound);
  return bound;
}

}  // namespace octavo
