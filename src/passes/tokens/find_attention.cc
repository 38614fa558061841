#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/shape.h"
#include "core/text.h"
#include "kernels/tokens/attention.h"
#include "passes/pass.h"
#include "passes/tokens/score_chain.h"

namespace octavo {
namespace {

/// Any score vanishes beside it, as it does when it is replaced.
constexpr float kSwallowingFill = -1e30F;

/// How one operand of the new node is made.
struct AttentionOperand {
  HeadsValue split;
  /// Without these the heads are moved side by side first.
  std::optional<HeadChannels> channels;
  int64_t heads = 1;
  int64_t head_size = 0;
  bool is_slice = false;
};

struct AttentionTerm {
  ScoreEdit edit;
  /// Its first axis runs over sequences and heads together.
  bool needs_head_axis = false;
};

struct FoundAttention {
  std::array<AttentionOperand, 3> operands;
  /// Of the products' factors.
  int rank = 0;
  float scale = 1;
  std::vector<AttentionTerm> terms;
  /// In order. The last gives the value that is replaced.
  std::vector<NodePtr> nodes;
  bool is_merged = false;

  int64_t heads() const { return operands[0].heads; }
};

class AttentionPlanner {
 public:
  AttentionPlanner(const Graph& graph, const ShapeProbes& probes)
      : graph_(graph), probes_(probes) {}

  std::optional<FoundAttention> Plan(const ScoreChain& chain) const {
    const Value mixed = {chain.nodes.front()};
    FoundAttention found = {.operands = {{{chain.query}, {chain.key}, {chain.value}}},
                            .rank = probes_.RankOf(mixed),
                            .scale = chain.scale};
    if (!PlanOperands(found) || !PlanTerms(chain, found)) return std::nullopt;
    found.nodes = {chain.nodes.rbegin(), chain.nodes.rend()};
    const std::vector<NodePtr> merge = FindMerge(graph_, mixed, found.heads(), probes_);
    found.nodes.insert(found.nodes.end(), merge.begin(), merge.end());
    found.is_merged = !merge.empty();
    return found;
  }

 private:
  bool PlanOperands(FoundAttention& found) const {
    auto& [query, key, value] = found.operands;
    for (AttentionOperand& operand : found.operands) {
      const Value& split = operand.split.value;
      const auto fits = [&](const GraphFacts& probe) {
        return probe[split].dtype == DType::kFloat32 &&
               probe[split].shape->front() == probe[query.split.value].shape->front();
      };
      if (found.rank < 3 || probes_.RankOf(split) != found.rank || !probes_.All(fits)) return false;
      operand.channels = FindSplit(operand.split, probes_);
      operand.head_size = probes_.FixedDim(split, operand.split.transposed ? -2 : -1).value_or(0);
      operand.heads = found.rank == 4 ? probes_.FixedDim(split, 1).value_or(0)
                                      : query.channels.value_or(HeadChannels()).heads;
      if (operand.head_size == 0 || operand.heads == 0) return false;
      if (operand.channels && operand.channels->heads != operand.heads) operand.channels.reset();
    }
    if (key.heads != value.heads || (key.heads != 1 && key.heads != query.heads)) return false;
    const auto distinct = [](const AttentionOperand& operand) {
      return operand.channels ? operand.channels->distinct_heads : operand.heads;
    };
    if (distinct(query) != query.heads) query.channels.reset();
    // Only the query's and the key's factors fit into the scale.
    if (value.channels && value.channels->factor != 1) value.channels.reset();
    if (distinct(key) != distinct(value)) key.channels = value.channels = std::nullopt;
    for (AttentionOperand& operand : found.operands) {
      if (!operand.channels) continue;
      operand.heads = operand.channels->distinct_heads;
      operand.is_slice = probes_.FixedDim(operand.channels->tokens, 2) != operand.channels->width();
      found.scale *= operand.channels->factor;
    }
    return true;
  }

  bool PlanTerms(const ScoreChain& chain, FoundAttention& found) const {
    for (ScoreEdit edit : chain.edits) {
      const bool has_head_axis = probes_.RankOf(edit.scores) == 4;
      if (has_head_axis && probes_.FixedDim(edit.scores, 1) != found.heads()) return false;
      const auto spans_batch = [&](const GraphFacts& probe) {
        return probe[edit.operand].shape->front() == probe[edit.scores].shape->front();
      };
      if (edit.fill && found.terms.empty()) edit.fill = std::min(*edit.fill, kSwallowingFill);
      found.terms.push_back(
          {edit, !has_head_axis && probes_.RankOf(edit.operand) == 3 && probes_.All(spans_batch)});
    }
    // Apart, a bias for each head and a mask for each sequence are far smaller than their sum.
    if (found.terms.size() != 1 || found.terms[0].edit.fill || found.terms[0].needs_head_axis)
      return true;
    const Value sum = found.terms[0].edit.operand;
    if (!sum.node->Is("broadcast_add") ||
        std::ranges::all_of(sum.node->inputs(),
                            [&](const Value& part) { return probes_.SameShape(part, sum); })) {
      return true;
    }
    found.terms.push_back(found.terms[0]);
    for (const int side : {0, 1}) found.terms[side].edit.operand = sum.node->inputs()[1 - side];
    return true;
  }

  const Graph& graph_;
  const ShapeProbes& probes_;
};

class AttentionBuilder {
 public:
  AttentionBuilder(const FoundAttention& found, const Registry& registry, const Rewriter& rewriter)
      : found_(found), registry_(registry), rewriter_(rewriter) {}

  Value Build() {
    NodeSpec spec = {.op = &registry_.Get("attention"),
                     .name = found_.nodes.front()->name(),
                     .attributes = {{"num_heads", FormatAttribute(found_.heads())},
                                    {"scale", FormatAttribute(found_.scale)}}};
    if (found_.operands[1].heads != found_.heads())
      spec.attributes["num_key_heads"] = FormatAttribute(found_.operands[1].heads);
    for (const AttentionOperand& operand : found_.operands) spec.inputs.push_back(Tokens(operand));
    for (size_t i = 0; i < found_.terms.size(); ++i) {
      const Value term = Term(found_.terms[i]);
      if (i >= kernels::kMostScoreTerms) {
        spec.inputs.back() = Apply("broadcast_add", {spec.inputs.back(), term});
        continue;
      }
      spec.attributes[i == 0 ? "use_mask" : "use_bias"] = "True";
      spec.inputs.push_back(term);
    }
    StandFor(spec, found_.nodes);
    if (found_.is_merged) return {MakeNode(std::move(spec))};

    NameInnerValue(spec, "merged");
    const Value apart =
        Reshape({MakeNode(std::move(spec))}, {0, 0, found_.heads(), found_.operands[2].head_size});
    Value heads = Transpose(apart, {0, 2, 1, 3});
    if (found_.rank == 3) heads = Reshape(heads, {-3, 0, 0});
    NodeSpec last = heads.node->spec();
    last.output_names = {found_.nodes.back()->output_name(0)};
    return {MakeNode(std::move(last))};
  }

 private:
  Value Apply(const char* op, std::vector<Value> inputs, Attributes attributes = {}) {
    return registry_.Apply(op, Cat(found_.nodes.front()->name(), "_part", count_++),
                           std::move(inputs), std::move(attributes));
  }
  Value Reshape(const Value& x, const Shape& codes) {
    return Apply("Reshape", {x}, {{"shape", FormatAttribute(codes)}});
  }
  Value Transpose(const Value& x, const Shape& axes) {
    return Apply("transpose", {x}, {{"axes", FormatAttribute(axes)}});
  }
  Value WithHeadAxis(const Value& x) { return Reshape(x, {-4, -1, found_.heads(), 0, 0}); }

  Value Tokens(const AttentionOperand& operand) {
    if (const std::optional<HeadChannels>& channels = operand.channels) {
      const Value& whole = rewriter_.Map(channels->tokens);
      if (!operand.is_slice) return whole;
      return Apply("slice_axis", {whole},
                   {{"axis", "2"},
                    {"begin", FormatAttribute(channels->first_channel)},
                    {"end", FormatAttribute(channels->first_channel + channels->width())}});
    }
    Value heads = rewriter_.Map(operand.split.value);
    if (found_.rank == 3) heads = WithHeadAxis(heads);
    heads = Transpose(heads, operand.split.transposed ? Shape{0, 3, 1, 2} : Shape{0, 2, 1, 3});
    return Reshape(heads, {0, 0, operand.heads * operand.head_size});
  }

  Value Term(const AttentionTerm& term) {
    const ScoreEdit& edit = term.edit;
    Value added = rewriter_.Map(edit.operand);
    if (edit.fill) {
      const auto number = [&](bool where) {
        return MakeConstant(Cat(found_.nodes.front()->name(), "_part", count_++),
                            Tensor({}, std::vector{where == edit.fills_where ? *edit.fill : 0.0F}));
      };
      added = Apply("_npi_where", {added, number(true), number(false)});
    } else if (edit.factor != 1) {
      added = Apply("_mul_scalar", {added}, {{"scalar", FormatAttribute(edit.factor)}});
    }
    return term.needs_head_axis ? WithHeadAxis(added) : added;
  }

  const FoundAttention& found_;
  const Registry& registry_;
  const Rewriter& rewriter_;
  int count_ = 0;
};

}  // namespace

void FindAttention(Pass& pass) {
  const Graph& graph = pass.graph();
  if (!MayAttend(graph)) return;
  const ShapeProbes probes(graph);
  for (const NodePtr& node : graph.nodes()) {
    const std::optional<ScoreChain> chain = FindScoreChain(graph, node, probes);
    const std::optional<FoundAttention> found =
        chain ? AttentionPlanner(graph, probes).Plan(*chain) : std::nullopt;
    if (!found) continue;
    pass.Replace(found->nodes.back(), [&pass, found](const Rewriter& rewriter) {
      return AttentionBuilder(*found, pass.registry(), rewriter).Build();
    });
  }
}

}  // namespace octavo
