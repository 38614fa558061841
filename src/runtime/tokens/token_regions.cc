#include "runtime/tokens/token_regions.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "graph/algorithms.h"
#include "graph/infer.h"
#include "graph/node_summary.h"
#include "graph/row_form.h"
#include "passes/tokens/token_readers.h"
#include "runtime/tokens/token_block.h"

namespace octavo {
namespace {

constexpr int kNoRegion = -1;

template <class Operation>
const Operation* FirstStep(const RowForm& form) {
  return std::get_if<Operation>(&form.steps[0].operation);
}

bool IsInt8Linear(const RowForm& form) {
  const auto* linear = FirstStep<kernels::LinearWeights>(form);
  return linear != nullptr && linear->quantized();
}

/// The slots whose rows a node reads.
std::vector<int> RowSlots(const RowForm& form) {
  std::vector<int> slots;
  for (const RowStep& step : form.steps) {
    if (std::holds_alternative<kernels::RowLookup>(step.operation)) continue;
    std::ranges::copy_if(step.operands, std::back_inserter(slots),
                         [](int slot) { return slot != RowStep::kPrevious; });
  }
  return slots;
}

/// Gives each node its region. A region reads only from those of lower number, so none is on a
/// cycle once it is one node.
class RegionFinder {
 public:
  RegionFinder(const Graph& graph, const std::vector<std::optional<RowForm>>& forms)
      : graph_(graph),
        forms_(forms),
        regions_(forms.size(), kNoRegion),
        latest_(forms.size(), kNoRegion) {}

  std::vector<int> Find() && {
    for (size_t id = 0; id < forms_.size(); ++id) GrowForward(id);
    DropThoseThatGainNothing();
    for (size_t id = forms_.size(); id-- > 0;) GrowBackward(id);
    return std::move(regions_);
  }

 private:
  int RegionOf(const Value& value) const { return regions_[graph_.IdOf(*value.node)]; }
  int LatestOf(const Value& value) const { return latest_[graph_.IdOf(*value.node)]; }

  bool CanJoin(const Node& node, const RowForm& form, int region) const {
    const std::vector<int> rows = RowSlots(form);
    const bool attends = FirstStep<kernels::AttentionHeads>(form) != nullptr;
    for (int slot = 0; slot < std::ssize(node.inputs()); ++slot) {
      const Value& input = node.inputs()[slot];
      const bool is_row = std::ranges::count(rows, slot) > 0;
      if (is_row && RegionOf(input) == region) continue;
      // Keys from elsewhere would be other tokens.
      if (LatestOf(input) >= region || (is_row && attends)) return false;
    }
    return true;
  }

  void GrowForward(size_t id) {
    const Node& node = *graph_.nodes()[id];
    if (ServesOnlyShapes(graph_, graph_.nodes()[id])) return;
    for (const Value& input : node.inputs()) latest_[id] = std::max(latest_[id], LatestOf(input));
    if (!forms_[id]) return;
    const RowForm& form = *forms_[id];
    const auto in_latest = [&](int slot) { return RegionOf(node.inputs()[slot]) == latest_[id]; };
    if (latest_[id] != kNoRegion && std::ranges::any_of(RowSlots(form), in_latest) &&
        CanJoin(node, form, latest_[id])) {
      regions_[id] = latest_[id];
    } else if (FirstStep<kernels::LinearWeights>(form) != nullptr) {
      // Layers that read one value start one region.
      const auto [start, is_new] = starts_.try_emplace(SourceOf(node.inputs()[0]), count_);
      if (!is_new && !CanJoin(node, form, start->second)) start->second = count_;
      count_ = std::max(count_, start->second + 1);
      regions_[id] = latest_[id] = start->second;
    }
  }

  /// Looks back through what maps each channel, such as the shift and scale before a layer.
  Value SourceOf(Value value) const {
    while (true) {
      const std::optional<RowForm>& form = forms_[graph_.IdOf(*value.node)];
      if (!form || FirstStep<kernels::RowAffine>(*form) == nullptr) return value;
      value = Value(value.node->inputs()[form->steps[0].operands[0]]);
    }
  }

  void DropThoseThatGainNothing() {
    std::vector<bool> gains(count_);
    for (size_t id = 0; id < forms_.size(); ++id) {
      if (regions_[id] == kNoRegion) continue;
      if (IsInt8Linear(*forms_[id]) || FirstStep<kernels::AttentionHeads>(*forms_[id]) != nullptr)
        gains[regions_[id]] = true;
    }
    for (int& region : regions_) {
      if (region != kNoRegion && !gains[region]) region = kNoRegion;
    }
  }

  /// Takes in what only one region reads, such as the embeddings.
  void GrowBackward(size_t id) {
    const Value value = {graph_.nodes()[id]};
    if (!forms_[id] || regions_[id] != kNoRegion || graph_.IsOutput(value) ||
        FirstStep<kernels::AttentionHeads>(*forms_[id]) != nullptr ||
        FirstStep<kernels::RowSlice>(*forms_[id]) != nullptr) {
      return;
    }
    int region = kNoRegion;
    for (const Use& use : graph_.UsesOf(value)) {
      if (ServesOnlyShapes(graph_, use.node)) continue;
      const int reader = graph_.IdOf(*use.node);
      if (regions_[reader] == kNoRegion || (region != kNoRegion && regions_[reader] != region) ||
          std::ranges::count(RowSlots(*forms_[reader]), use.slot) == 0) {
        return;
      }
      region = regions_[reader];
    }
    regions_[id] = region;
  }

  const Graph& graph_;
  const std::vector<std::optional<RowForm>>& forms_;
  // By node id. `latest_` is the highest region whose results a node follows from.
  std::vector<int> regions_;
  std::vector<int> latest_;
  std::map<Value, int> starts_;
  int count_ = 0;
};

/// One region as instructions, with the values that it reads and writes.
class RegionWriter {
 public:
  RegionWriter(const Graph& graph, const GraphFacts& facts) : graph_(graph), facts_(facts) {}

  void Add(const NodePtr& node, const RowForm& form) {
    members_.push_back(node);
    quantized_ |= IsInt8Linear(form);
    const int64_t width = facts_[{node}].shape->back();
    int previous = TokenInstruction::kNone;
    for (const RowStep& step : form.steps) {
      TokenInstruction instruction = {.operation = step.operation,
                                      .width = width,
                                      .description = {.name = node->name(),
                                                      .op = node->op()->name,
                                                      .origins = OriginNames(*node),
                                                      .quantized = WorksOnCodes(facts_.Of(*node))}};
      const auto* linear = std::get_if<kernels::LinearWeights>(&step.operation);
      for (const int slot : step.operands) {
        if (slot == RowStep::kPrevious) {
          instruction.operands.push_back(previous);
        } else if (std::holds_alternative<kernels::RowLookup>(step.operation)) {
          instruction.inputs.push_back(InputOf(node->inputs()[slot], Role::kIndices));
        } else {
          instruction.operands.push_back(
              RowsOf(node->inputs()[slot], linear != nullptr ? linear->inputs() : width));
        }
      }
      for (const int slot : step.score_terms)
        instruction.inputs.push_back(InputOf(node->inputs()[slot], Role::kScores));
      if (std::holds_alternative<kernels::AttentionHeads>(step.operation)) {
        std::vector<Value>& terms = attention_terms_.emplace_back();
        for (const int slot : step.score_terms) terms.push_back(node->inputs()[slot]);
      }
      previous = Append(std::move(instruction));
    }
    rows_[{node}] = previous;
  }

  const std::vector<NodePtr>& members() const { return members_; }
  const std::vector<Value>& inputs() const { return inputs_; }
  const std::vector<Value>& outputs() const { return outputs_; }

  /// Finds what is read outside, and how much of it.
  void Close(const std::function<bool(const Node&)>& is_member) {
    const TokenReaders readers(graph_, facts_, attention_terms_);
    code_.drops_padding = quantized_ && readers.has_padding();
    for (const NodePtr& node : members_) {
      const TokenNeeds needs = readers.NeedsOf({node}, is_member);
      if (!needs.first && !needs.real && !needs.all) continue;
      outputs_.push_back({node});
      code_.outputs.push_back(
          {rows_.at({node}), !attention_terms_.empty() && !needs.real && !needs.all});
      code_.keeps_first |= needs.first;
      code_.drops_padding &= !needs.all;
    }
  }

  std::unique_ptr<Operator> Compile(WeightCache& weights) const {
    return MakeTokenBlock(code_, static_cast<int>(inputs_.size()), weights);
  }

 private:
  enum class Role : uint8_t { kRows, kIndices, kScores };

  int Append(TokenInstruction instruction) {
    code_.instructions.push_back(std::move(instruction));
    return static_cast<int>(code_.instructions.size()) - 1;
  }

  int InputOf(const Value& value, Role role) {
    const auto [entry, is_new] =
        input_slots_.try_emplace({value, role}, static_cast<int>(inputs_.size()));
    if (is_new) inputs_.push_back(value);
    return entry->second;
  }

  int RowsOf(const Value& value, int64_t width) {
    if (const auto found = rows_.find(value); found != rows_.end()) return found->second;
    return rows_[value] = Append({.width = width,
                                  .inputs = {InputOf(value, Role::kRows)},
                                  .description = {.name = NameOf(value), .op = "(tokens)"}});
  }

  const Graph& graph_;
  const GraphFacts& facts_;
  std::vector<NodePtr> members_;
  TokenCode code_;
  bool quantized_ = false;
  std::vector<std::vector<Value>> attention_terms_;
  /// The instruction that gives each value.
  std::map<Value, int> rows_;
  std::map<std::pair<Value, Role>, int> input_slots_;
  std::vector<Value> inputs_;
  std::vector<Value> outputs_;
};

/// The node ids, with each region's last member standing for all, after everything that they read.
std::vector<int> ContractedOrder(const Graph& graph, const std::vector<int>& stand_ins) {
  std::vector<Edge> edges;
  for (const NodePtr& node : graph.nodes()) {
    const int reader = stand_ins[graph.IdOf(*node)];
    for (const Value& input : node->inputs()) {
      const int writer = stand_ins[graph.IdOf(*input.node)];
      if (writer != reader && !ServesOnlyShapes(graph, node)) edges.emplace_back(writer, reader);
    }
  }
  return TopologicalOrder(static_cast<int>(stand_ins.size()), edges,
                          [&](int id) { return graph.nodes()[id]->name(); });
}

}  // namespace

std::optional<TokenGraph> FuseTokenRegions(const Graph& graph, WeightCache& weights) {
  if (!HasTokenLayers(graph)) return std::nullopt;
  const GraphFacts facts = InferForTokens(graph);
  std::vector<std::optional<RowForm>> forms;
  for (const NodePtr& node : graph.nodes())
    forms.push_back(node->op() == nullptr ? std::nullopt : RowFormOf(facts.Of(*node)));
  const std::vector<int> regions = RegionFinder(graph, forms).Find();
  std::map<int, RegionWriter> writers;
  for (size_t id = 0; id < regions.size(); ++id) {
    if (regions[id] != kNoRegion)
      writers.try_emplace(regions[id], graph, facts)
          .first->second.Add(graph.nodes()[id], *forms[id]);
  }
  if (writers.empty()) return std::nullopt;
  std::vector<int> stand_ins(regions.size());
  std::iota(stand_ins.begin(), stand_ins.end(), 0);
  for (auto& [region, writer] : writers) {
    writer.Close([&](const Node& node) { return regions[graph.IdOf(node)] == region; });
    for (const NodePtr& member : writer.members())
      stand_ins[graph.IdOf(*member)] = graph.IdOf(*writer.members().back());
  }

  // What reads only a shape keeps the old nodes, which then are inferred but never run. Otherwise a
  // mask that takes its size from the embeddings would wait for the region that it is for.
  std::vector<std::unique_ptr<Operator>> operators;
  std::vector<Value> mapped(graph.num_values());
  const auto map = [&](std::vector<Value> values) {
    for (Value& value : values) value = mapped[graph.IdOf(value)];
    return values;
  };
  for (const int id : ContractedOrder(graph, stand_ins)) {
    NodePtr node = graph.nodes()[id];
    std::vector<Value> replaced = OutputsOf(node);
    if (regions[id] != kNoRegion) {
      const RegionWriter& writer = writers.at(regions[id]);
      if (stand_ins[id] != id || writer.outputs().empty()) continue;
      replaced = writer.outputs();
      NodeSpec spec = {.op = operators.emplace_back(writer.Compile(weights)).get(),
                       .name = writer.members().front()->name() + "...",
                       .inputs = map(writer.inputs())};
      for (const Value& output : replaced) spec.output_names.push_back(NameOf(output));
      node = MakeNode(std::move(spec));
    } else if (!ServesOnlyShapes(graph, node) && map(node->inputs()) != node->inputs()) {
      NodeSpec spec = node->spec();
      spec.inputs = map(node->inputs());
      node = MakeNode(std::move(spec));
    }
    for (int i = 0; i < std::ssize(replaced); ++i) mapped[graph.IdOf(replaced[i])] = {node, i};
  }
  std::vector<GraphOutput> outputs = graph.outputs();
  for (GraphOutput& output : outputs) output.value = mapped[graph.IdOf(output.value)];
  return TokenGraph{std::move(operators),
                    Graph(std::move(outputs), graph.inputs(), graph.metadata())};
}

}  // namespace octavo
