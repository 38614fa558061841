#include "quantizer/recipe.h"

#include <string_view>

#include "calibration/running.h"
#include "core/check.h"

namespace octavo {
namespace {

std::optional<Encoding> ChooseEncoding(const Quantizer& quantizer, const RangeGroup& group,
                                       const RangeChooser* ranges) {
  if (!group.calibrated) return std::nullopt;
  std::optional<Encoding> chosen;
  const auto cover = [&](const Encoding& encoding) {
    chosen = !chosen || *chosen == encoding
                 ? encoding
                 : Encoding{chosen->dtype, Union(chosen->range, encoding.range)};
  };
  std::vector<std::string> unobserved;
  for (const Value& source : group.sources) {
    if (const auto observed = quantizer.observed.find(NameOf(source));
        observed != quantizer.observed.end()) {
      cover(observed->second);
    } else {
      unobserved.push_back(NameOf(source));
    }
  }
  if (unobserved.empty()) return chosen;
  if (ranges == nullptr) return std::nullopt;
  cover({quantizer.dtype, ranges->RangeOf(unobserved)});
  return chosen;
}

}  // namespace

Range RangeChooser::RangeOf(const std::vector<std::string>& names) const {
  if (const std::scoped_lock lock(mutex_); found_.contains(names)) return found_[names];
  ValueStatistics all;
  for (const std::string& name : names) {
    // A value that was always empty has no statistics.
    if (const auto seen = statistics_->find(name); seen != statistics_->end()) {
      all.Merge(seen->second);
    }
  }
  const Range range = SearchRange(search_, all.histogram, all.Extremes(), dtype_);
  const std::scoped_lock lock(mutex_);
  return found_[names] = range;
}

std::optional<ValueStatistics> ValueFactors::Divide(const ValueStatistics& statistics) const {
  if (statistics.axis != axis || statistics.channels.size() != factors.size()) return std::nullopt;
  return statistics.DividedBy(factors);
}

std::optional<Encoding> Int8Model::EncodingOf(const Value& value) const {
  const int group = plan.GroupOf(value);
  return group < 0 ? std::nullopt : choices.encodings[group];
}

QuantizePlan Quantizer::Plan(const Recipe& recipe) const {
  PlanOptions options = plan_options;
  options.kept_float.insert(recipe.kept_float.begin(), recipe.kept_float.end());
  options.per_row |= recipe.per_row;
  options.full_range_weights |= recipe.full_range_weights;
  return PlanQuantization(*recipe.graph, *registry, options);
}

Int8Model Quantizer::Build(const Recipe& recipe) const {
  QuantizePlan plan = Plan(recipe);
  QuantizeChoices choices{.dtype = dtype, .weights = recipe.weights, .biases = recipe.biases};
  for (const auto& [name, weights] : trained_weights) choices.weights[name] = weights;
  choices.encodings.resize(plan.groups.size());
  ForEachAlone(plan.groups.size(), [&](size_t i) {
    choices.encodings[i] = ChooseEncoding(*this, plan.groups[i], recipe.ranges.get());
  });
  Graph graph = QuantizeGraph(plan, choices, *registry,
                              {&registry->Get("quantize_v2"), &registry->Get("dequantize")});
  return {std::move(plan), std::move(choices), std::move(graph)};
}

std::map<std::string, NodePtr> QuantizedNodes(const Int8Model& model) {
  // Node names may have been changed to keep them unique, but a layer's value keeps its name.
  std::map<std::string_view, NodePtr> by_value;
  for (const NodePtr& node : model.graph.nodes()) by_value.emplace(node->output_name(0), node);
  std::map<std::string, NodePtr> nodes;
  for (const LayerPlan& layer : model.plan.layers) {
    const auto found = by_value.find(layer.node->output_name(0));
    if (layer.quantized() && found != by_value.end() &&
        found->second->origins() == layer.node->origins()) {
      nodes.emplace(layer.node->name(), found->second);
    }
  }
  return nodes;
}

std::optional<LinearForm> Int8FormOf(const LayerPlan& layer) {
  if (!layer.quantized()) return std::nullopt;
  std::optional<LinearForm> form = LinearFormOf(*layer.node);
  return form && layer.rule.roles[form->weight] == InputRole::kWeight ? form : std::nullopt;
}

Tensor FiltersOf(const Node& layer, const LinearForm& form) {
  return form.view.ToFilters(*ConstantOf(layer.inputs()[form.weight]));
}

}  // namespace octavo
