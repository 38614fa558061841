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

/// A channel whose peak is this many times its mean keeps the least headroom. One that fires more
/// seldom has shown less of what it can do, and keeps more in proportion.
constexpr double kUsualCrest = 48;
/// No factor is left so large that a channel's weights come to this many times the others'.
constexpr double kMostWeightRatio = 4;
/// Keeps the scaled weights far from the ends of float32.
constexpr double kSmallestFactor = 0x1p-24;

/// The two sides of an add share their factors, which other runtimes can fuse, unless they would
/// on average differ by this many bits.
constexpr double kMostTiedBits = 1;

/// What is known of each link.
struct LinkRoom {
  /// The largest part of its value's range that one of its channels takes.
  double share = 0;
  /// The same with headroom.
  double floor = 0;
  double ceiling = 1;
  bool is_rounded = false;
  /// Some layer sums over it and other channels, with one scale for all their weights.
  bool is_mixed = false;
};

void MeasureShares(const ValueStatistics& value, Range whole, float clip, double headroom,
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
    double floor = share * headroom;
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
    rooms[links[c]].is_mixed = true;
    if (powers[c] == 0) continue;
    double& ceiling = rooms[links[c]].ceiling;
    ceiling = std::min(ceiling, kMostWeightRatio * strongest / std::sqrt(powers[c]));
  }
}

/// A full stretch is free before depthwise layers. Before others it goes half way, in proportion,
/// since their weights get as much coarser.
float FactorOf(const LinkRoom& room) {
  if (!room.is_rounded) return 1;
  const double least = room.is_mixed ? std::sqrt(room.share * room.ceiling) : room.share;
  const double factor = std::max(room.floor, least);
  return static_cast<float>(std::max(std::min(factor, room.ceiling), kSmallestFactor));
}

/// Empty if the value has none.
std::span<const float> FactorsOf(const ChannelFactors& all, const Value& value) {
  const auto found = all.find(NameOf(value));
  return found == all.end() ? std::span<const float>() : found->second.factors;
}

/// The mean distance, in bits.
double BitsApart(std::span<const float> a, std::span<const float> b) {
  const size_t count = std::max(a.size(), b.size());
  double bits = 0;
  for (size_t c = 0; c < count; ++c) {
    bits += std::abs(std::log2((c < a.size() ? a[c] : 1) / (c < b.size() ? b[c] : 1)));
  }
  return count > 0 ? bits / static_cast<double>(count) : 0;
}

ChannelFactors FactorsOfLinks(const QuantizePlan& plan, const Statistics& statistics,
                              const ChannelLinks& linked, double headroom) {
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
      MeasureShares(statistics.at(NameOf(member)), whole, FinalClipOf(*member.node), headroom,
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

std::span<const float> AddendFactors(const ChannelFactors& all, const Node& node) {
  const int addend = EpilogueOf(node).addend;
  return addend < 0 ? std::span<const float>() : FactorsOf(all, node.inputs()[addend]);
}

}  // namespace

ChannelFactors FindChannelFactors(const QuantizePlan& plan, const Statistics& statistics,
                                  const ShapeMap& shapes, double headroom) {
  std::vector<bool> ties(plan.layers.size());
  ChannelFactors free =
      FactorsOfLinks(plan, statistics, LinkChannels(plan, statistics, shapes, ties), headroom);
  for (size_t id = 0; id < ties.size(); ++id) {
    const NodePtr& node = plan.layers[id].node;
    ties[id] = EpilogueOf(*node).addend >= 0 &&
               BitsApart(AddendFactors(free, *node), FactorsOf(free, {node})) < kMostTiedBits;
  }
  if (std::ranges::count(ties, true) == 0) return free;
  return FactorsOfLinks(plan, statistics, LinkChannels(plan, statistics, shapes, ties), headroom);
}

Graph ApplyChannelFactors(const QuantizePlan& plan, const ChannelFactors& factors,
                          const Registry& registry) {
  const auto scale = [&](const NodePtr& node, const Rewriter& rewriter) -> std::vector<Value> {
    if (node->inputs().empty()) return {};
    const NodeFactors own{FactorsOf(factors, node->inputs()[0]), AddendFactors(factors, *node),
                          FactorsOf(factors, {node}), SaturatesAtFinalClip(plan.LayerOf(*node))};
    if (own.in.empty() && own.addend.empty() && own.out.empty()) return {};
    NodeSpec spec = rewriter.MappedSpec(*node);
    if (AbsorbsFactors(*node)) AbsorbFactors(*node, own, registry, spec);
    if (!own.out.empty()) {
      const ValueFactors& noted = factors.at(node->output_name(0));
      spec.attributes[kChannelScalesKey] = FormatAttribute(noted.factors);
      if (noted.axis != 1) spec.attributes[kChannelAxisKey] = FormatAttribute(noted.axis);
    }
    return OutputsOf(MakeNode(std::move(spec)));
  };
  return Verified("channel scales", *plan.graph, Rewrite(*plan.graph, scale));
}

}  // namespace octavo
