#include "quantizer/steps/equalization.h"

#include <algorithm>
#include <cmath>

#include "core/shape.h"
#include "graph/attributes.h"
#include "graph/passes.h"
#include "graph/rewrite.h"
#include "passes/channel_factors.h"
#include "quantizer/steps/channel_links.h"

namespace octavo {
namespace {

/// New data overshoots one channel's extremes far more often than a whole value's, so each channel
/// keeps room to grow by this factor at least.
constexpr double kLeastHeadroom = 2;
/// A channel whose peak is this many times its mean keeps no more. One that fires more seldom has
/// shown less of what it can do, and keeps more in proportion.
constexpr double kUsualCrest = 48;
/// No factor is left so large that a channel's weights come to this many times the others'.
constexpr double kMostWeightRatio = 4;
/// Keeps the scaled weights far from the ends of float32.
constexpr double kSmallestFactor = 0x1p-24;

/// What is known of each link.
struct LinkRoom {
  /// The largest part of its value's range that one of its channels takes.
  double share = 0;
  /// The same with headroom.
  double floor = 0;
  double ceiling = 1;
  bool is_rounded = false;
};

void MeasureShares(const ValueStatistics& value, Range whole, float clip,
                   const std::vector<int>& links, std::vector<LinkRoom>& rooms) {
  // A side of the range that is short anyway may grow a little.
  const double least_side = (static_cast<double>(whole.max) - whole.min) / 8;
  if (least_side == 0) return;
  const double high = std::min<double>(std::max<double>(whole.max, least_side), clip);
  const double low = std::min<double>(whole.min, -least_side);
  const std::vector<double> means = value.ChannelMeans();
  for (size_t c = 0; c < links.size(); ++c) {
    const Range& extremes = value.channels[c].extremes;
    const double share = std::max({0.0, extremes.max / high, extremes.min / low});
    double floor = share * kLeastHeadroom;
    if (extremes.min >= 0) {
      floor = means[c] > 0 ? floor * std::max(1.0, extremes.max / means[c] / kUsualCrest) : 1;
    }
    LinkRoom& room = rooms[links[c]];
    room.share = std::max(room.share, share);
    room.floor = std::max(room.floor, floor);
    room.is_rounded = true;
  }
}

/// A reader whose weights are large just where the data is small has its channels in balance only
/// if they are stretched all the way.
void LowerCeilings(const Node& layer, const LinearForm& form, const std::vector<int>& links,
                   std::vector<LinkRoom>& rooms) {
  const int64_t inputs = std::ssize(links) / form.view.groups;
  if (inputs == 1) return;
  const Tensor filters = FiltersOf(layer, form);
  const int64_t taps = filters.size() / (form.outputs * inputs);
  const float* weights = filters.values<float>().data();
  std::vector<double> powers(links.size());
  std::vector<double> row(inputs);
  for (int64_t output = 0; output < form.outputs; ++output) {
    const int64_t first = output / (form.outputs / form.view.groups) * inputs;
    double total = 0;
    for (int64_t i = 0; i < inputs; ++i) {
      row[i] = 0;
      for (int64_t tap = 0; tap < taps; ++tap, ++weights) row[i] += double{*weights} * *weights;
      const double share = rooms[links[first + i]].share;
      total += row[i] * share * share;
    }
    for (int64_t i = 0; total > 0 && i < inputs; ++i) powers[first + i] += row[i] / total;
  }
  double strongest = 0;
  for (size_t c = 0; c < links.size(); ++c) {
    strongest = std::max(strongest, rooms[links[c]].share * std::sqrt(powers[c]));
  }
  for (size_t c = 0; c < links.size(); ++c) {
    if (powers[c] == 0) continue;
    double& ceiling = rooms[links[c]].ceiling;
    ceiling = std::min(ceiling, kMostWeightRatio * strongest / std::sqrt(powers[c]));
  }
}

/// Half way, in proportion, between a full stretch and none: the rest is left to the weights.
float FactorOf(const LinkRoom& room) {
  if (!room.is_rounded) return 1;
  const double factor = std::max(room.floor, std::sqrt(room.share * room.ceiling));
  return static_cast<float>(std::max(std::min(factor, room.ceiling), kSmallestFactor));
}

/// Empty if the value has none.
std::span<const float> FactorsOf(const ChannelFactors& all, const Value& value) {
  const auto found = all.find(NameOf(value));
  return found == all.end() ? std::span<const float>() : found->second.factors;
}

}  // namespace

ChannelFactors FindChannelFactors(const QuantizePlan& plan, const Statistics& statistics,
                                  const ShapeMap& shapes) {
  const ChannelLinks linked = LinkChannels(plan, statistics, shapes);
  const auto links_of = [&](const Value& value) -> const std::vector<int>& {
    return linked.links[plan.graph->IdOf(value)];
  };
  std::vector<LinkRoom> rooms(linked.is_fixed.size());
  for (const RangeGroup& group : plan.groups) {
    Range whole;
    for (const Value& source : group.sources) {
      const auto seen = statistics.find(NameOf(source));
      if (seen != statistics.end()) whole = Union(whole, seen->second.Extremes());
    }
    for (const Value& member : group.members) {
      if (links_of(member).empty()) continue;
      MeasureShares(statistics.at(NameOf(member)), whole, FinalClipOf(*member.node),
                    links_of(member), rooms);
    }
  }
  for (const LayerPlan& layer : plan.layers) {
    const std::optional<LinearForm> form = Int8FormOf(layer);
    if (!form) continue;
    const std::vector<int>& links = links_of(layer.node->inputs()[form->data]);
    const auto is_free = [&](int link) { return !linked.is_fixed[link]; };
    if (std::ranges::any_of(links, is_free)) LowerCeilings(*layer.node, *form, links, rooms);
  }

  ChannelFactors all;
  for (const LayerPlan& layer : plan.layers) {
    std::vector<float> factors;
    for (const int link : links_of({layer.node})) {
      factors.push_back(linked.is_fixed[link] ? 1 : FactorOf(rooms[link]));
    }
    if (std::ranges::count(factors, 1.0F) < std::ssize(factors)) {
      const std::string& name = layer.node->output_name(0);
      all[name] = {statistics.at(name).axis, std::move(factors)};
    }
  }
  return all;
}

Graph ApplyChannelFactors(const Graph& graph, const ChannelFactors& factors) {
  const auto scale = [&](const NodePtr& node, const Rewriter& rewriter) -> std::vector<Value> {
    if (node->inputs().empty()) return {};
    const std::span<const float> in = FactorsOf(factors, node->inputs()[0]);
    const std::span<const float> out = FactorsOf(factors, {node});
    if (in.empty() && out.empty()) return {};
    NodeSpec spec = rewriter.MappedSpec(*node);
    if (AbsorbsFactors(*node)) AbsorbFactors(*node, in, out, spec);
    if (!out.empty()) {
      const ValueFactors& noted = factors.at(node->output_name(0));
      spec.attributes[kChannelScalesKey] = FormatAttribute(noted.factors);
      if (noted.axis != 1) spec.attributes[kChannelAxisKey] = FormatAttribute(noted.axis);
    }
    return OutputsOf(MakeNode(std::move(spec)));
  };
  return Verified("channel scales", graph, Rewrite(graph, scale));
}

}  // namespace octavo
