#include "graph/quantize_plan.h"

#include <algorithm>

#include "core/check.h"
#include "graph/algorithms.h"
#include "graph/exclusions.h"
#include "graph/infer.h"
#include "graph/row_form.h"

namespace octavo {

QuantizeRule AskOperator(const Node& node, const GraphFacts& facts) {
  if (!node.op()->quantize) return QuantizeRule::StayFloat(node.op()->name + " has no INT8 form");
  const RuleContext context(facts.Of(node),
                            [&](const Value& value) -> const ValueInfo& { return facts[value]; });
  if (context.output_dtype() != DType::kFloat32) {
    return QuantizeRule::StayFloat(Cat("it computes ", context.output_dtype()));
  }
  QuantizeRule rule = WithContext(Describe(node), [&] { return node.op()->quantize(context); });
  if (!rule.reason.empty()) return rule;
  rule.roles.resize(node.inputs().size(), InputRole::kUnchanged);
  for (int slot = 0; slot < context.num_inputs(); ++slot) {
    if (rule.roles[slot] == InputRole::kUnchanged) continue;
    const std::string& name = node.slots()[slot].name;
    if (context.dtype(slot) != DType::kFloat32) {
      return QuantizeRule::StayFloat(Cat("its input '", name, "' is ", context.dtype(slot)));
    }
    if (rule.roles[slot] == InputRole::kWeight && ConstantOf(node.inputs()[slot]) == nullptr) {
      return QuantizeRule::StayFloat(Cat("its input '", name, "' is not a constant"));
    }
  }
  return rule;
}

std::vector<Value> ActivationsOf(const LayerPlan& layer) {
  std::vector<Value> activations;
  for (size_t slot = 0; layer.quantized() && slot < layer.rule.roles.size(); ++slot) {
    if (layer.rule.roles[slot] == InputRole::kActivation) {
      activations.push_back(layer.node->inputs()[slot]);
    }
  }
  return activations;
}

namespace {

bool CanWriteCodes(const LayerPlan& layer) { return layer.quantized() && !layer.rule.keeps_floats; }

bool IsReadAsCodes(const QuantizePlan& plan, const Value& value) {
  return std::ranges::any_of(plan.graph->UsesOf(value), [&](const Use& use) {
    const LayerPlan& reader = plan.LayerOf(*use.node);
    return reader.quantized() && reader.rule.roles[use.slot] == InputRole::kActivation;
  });
}

/// No one range suits all tokens, nor what is pooled from them.
void UseTokenRules(QuantizePlan& plan, const GraphFacts& facts, bool everywhere) {
  std::vector<bool> follows_tokens(plan.layers.size());
  const auto follows = [&](const Value& value) {
    return follows_tokens[plan.graph->IdOf(*value.node)];
  };
  for (size_t id = 0; id < plan.layers.size(); ++id) {
    LayerPlan& layer = plan.layers[id];
    follows_tokens[id] = std::ranges::any_of(layer.node->inputs(), follows) ||
                         (layer.rule.reads_tokens && layer.rule.compute_bound) ||
                         Attends(facts.Of(*layer.node));
    const std::shared_ptr<const QuantizeRule> own = layer.rule.per_token;
    if (own && (everywhere || follows_tokens[id] || layer.rule.reads_tokens)) layer.rule = *own;
  }
}

/// A few channels of a transformer's residual stream dwarf the rest, so it is never rounded. It is
/// what leads to a token layer from the layers before it.
void KeepStreamFloat(QuantizePlan& plan) {
  const auto rounds_tokens = [](const LayerPlan& layer) {
    return layer.quantized() && layer.rule.keeps_floats && layer.rule.compute_bound;
  };
  const auto is_light = [](const LayerPlan& layer) {
    return layer.node->op() != nullptr && !layer.node->op()->multiplies;
  };
  std::vector<bool> leads_in(plan.layers.size());
  for (size_t id = plan.layers.size(); id-- > 0;) {
    const LayerPlan& layer = plan.layers[id];
    if (!rounds_tokens(layer) && !(leads_in[id] && is_light(layer))) continue;
    for (const Value& input : layer.node->inputs()) leads_in[plan.graph->IdOf(*input.node)] = true;
  }
  for (size_t id = 0; id < plan.layers.size(); ++id) {
    LayerPlan& layer = plan.layers[id];
    if (leads_in[id] && is_light(layer) && CanWriteCodes(layer))
      layer.rule = QuantizeRule::StayFloat("it leads to a layer that rounds each token");
  }
}

/// A model's input may carry an offset that 8 bits would drown, until a light layer removes it.
void KeepInputArithmeticFloat(QuantizePlan& plan) {
  std::vector<bool> is_raw(plan.layers.size());
  const auto raw = [&](const Value& value) { return is_raw[plan.graph->IdOf(*value.node)]; };
  const auto raw_or_constant = [&](const Value& value) {
    return raw(value) || value.node->is_constant();
  };
  for (size_t id = 0; id < plan.layers.size(); ++id) {
    LayerPlan& layer = plan.layers[id];
    const std::vector<Value>& inputs = layer.node->inputs();
    is_raw[id] = !layer.node->is_constant() && std::ranges::all_of(inputs, raw_or_constant) &&
                 !(layer.node->op() != nullptr && layer.node->op()->multiplies) &&
                 !layer.rule.compute_bound && !layer.rule.keeps_floats;
    if (is_raw[id] && layer.quantized() && layer.rule.output_range == OutputRange::kCalibrated) {
      layer.rule = QuantizeRule::StayFloat("it works on a model input before that is rounded");
    }
  }
}

/// Keeps a final sigmoid, or a detector's decoding, as precise as the last compute-bound layer's
/// sums.
void KeepTailsFloat(QuantizePlan& plan) {
  std::vector<bool> feeds_compute_bound(plan.layers.size());
  for (size_t id = plan.layers.size(); id-- > 0;) {
    LayerPlan& layer = plan.layers[id];
    if (layer.quantized() && layer.rule.only_inside && !feeds_compute_bound[id]) {
      layer.rule = QuantizeRule::StayFloat("no compute-bound INT8 layer follows it");
    }
    if (!layer.rule.compute_bound && !feeds_compute_bound[id]) continue;
    for (const Value& input : ActivationsOf(layer))
      feeds_compute_bound[plan.graph->IdOf(*input.node)] = true;
  }
}

/// Moving float data costs no precision, so regions neither start nor end with it.
void TrimDataMovers(QuantizePlan& plan) {
  const auto is_mover = [](const LayerPlan& layer) {
    return layer.quantized() && layer.rule.moves_data;
  };
  const auto read_as_codes = [&](const Value& value) { return IsReadAsCodes(plan, value); };
  for (auto layer = plan.layers.rbegin(); layer != plan.layers.rend(); ++layer) {
    if (is_mover(*layer) && std::ranges::none_of(OutputsOf(layer->node), read_as_codes)) {
      layer->rule = QuantizeRule::StayFloat("it only moves data on its way to float");
    }
  }
  const auto from_int8 = [&](const Value& value) {
    return CanWriteCodes(plan.LayerOf(*value.node));
  };
  for (LayerPlan& layer : plan.layers) {
    if (!layer.quantized() || std::ranges::any_of(ActivationsOf(layer), from_int8)) continue;
    if (layer.rule.moves_data) layer.rule = QuantizeRule::StayFloat("it only moves float data");
    if (layer.rule.only_inside) layer.rule = QuantizeRule::StayFloat("its inputs are float");
  }
}

void DropLightRegions(QuantizePlan& plan) {
  const Graph& graph = *plan.graph;
  std::vector<Edge> edges;
  for (const LayerPlan& layer : plan.layers) {
    for (const Value& input : ActivationsOf(layer)) {
      if (CanWriteCodes(plan.LayerOf(*input.node))) {
        edges.emplace_back(graph.IdOf(*input.node), graph.IdOf(*layer.node));
      }
    }
  }
  const std::vector<int> regions = ConnectedComponents(std::ssize(plan.layers), edges);
  std::vector<bool> is_compute_bound(plan.layers.size());
  for (size_t id = 0; id < plan.layers.size(); ++id) {
    if (plan.layers[id].quantized() && plan.layers[id].rule.compute_bound)
      is_compute_bound[regions[id]] = true;
  }
  for (size_t id = 0; id < plan.layers.size(); ++id) {
    if (CanWriteCodes(plan.layers[id]) && !is_compute_bound[regions[id]]) {
      plan.layers[id].rule =
          QuantizeRule::StayFloat("no INT8 layer next to it would pay for the conversions");
    }
  }
}

bool PassesCodesOn(const LayerPlan& layer) {
  return layer.quantized() && layer.rule.output_range != OutputRange::kCalibrated;
}

void FindRangeGroups(QuantizePlan& plan, const PlanOptions& options) {
  const Graph& graph = *plan.graph;
  std::vector<Edge> shares;
  for (const LayerPlan& layer : plan.layers) {
    if (!PassesCodesOn(layer)) continue;
    for (const Value& input : ActivationsOf(layer)) {
      if (input.node->is_constant()) continue;
      for (const Value& output : OutputsOf(layer.node)) {
        shares.emplace_back(graph.IdOf(input), graph.IdOf(output));
      }
    }
  }
  const std::vector<int> components = ConnectedComponents(graph.num_values(), shares);
  std::vector<int> group_of_component(components.size(), -1);
  plan.group_ids.assign(components.size(), -1);
  for (const LayerPlan& layer : plan.layers) {
    for (const Value& value : OutputsOf(layer.node)) {
      if (!(layer.quantized() && !layer.writes_float) && !IsReadAsCodes(plan, value)) continue;
      int& id = group_of_component[components[graph.IdOf(value)]];
      if (id < 0) {
        id = static_cast<int>(plan.groups.size());
        plan.groups.emplace_back();
      }
      plan.group_ids[graph.IdOf(value)] = id;
      RangeGroup& group = plan.groups[id];
      group.members.push_back(value);
      if (!PassesCodesOn(layer)) group.sources.push_back(value);
      // A constant's own extremes are found once, when a Program is compiled.
      if (value.node->is_constant() ||
          (options.calib_layer && !options.calib_layer(NameOf(value)))) {
        group.calibrated = false;
      }
    }
  }
}

}  // namespace

QuantizePlan PlanQuantization(const Graph& fused, const Registry& registry,
                              const PlanOptions& options) {
  QuantizePlan plan{.graph = std::make_shared<const Graph>(fused)};
  const Graph& graph = *plan.graph;
  const GraphFacts facts = Infer(graph, WithShapes(options.input_shapes));
  const std::vector<std::string> exclusions = FindExclusions(graph, registry, options);
  for (const NodePtr& node : graph.nodes()) {
    const std::string reason =
        node->op() == nullptr ? "it is no operator" : exclusions[graph.IdOf(*node)];
    QuantizeRule rule =
        reason.empty() ? AskOperator(*node, facts) : QuantizeRule::StayFloat(reason);
    plan.layers.push_back({node, std::move(rule)});
  }
  if (options.per_token) UseTokenRules(plan, facts, options.per_row);
  for (LayerPlan& layer : plan.layers) {
    if (options.full_range_weights) layer.rule.pairing = {};
  }
  KeepStreamFloat(plan);
  if (!options.quantizes_all) {
    KeepInputArithmeticFloat(plan);
    KeepTailsFloat(plan);
    TrimDataMovers(plan);
    DropLightRegions(plan);
  }
  for (LayerPlan& layer : plan.layers) {
    const Value output{layer.node};
    layer.writes_float =
        layer.quantized() && !PassesCodesOn(layer) &&
        (layer.rule.keeps_floats || graph.IsOutput(output) || !IsReadAsCodes(plan, output));
  }
  FindRangeGroups(plan, options);
  return plan;
}

}  // namespace octavo
