#include "graph/axis_roles.h"

#include <algorithm>
#include <functional>

#include "core/shape.h"
#include "graph/algorithms.h"
#include "graph/properties.h"

namespace octavo {
namespace {

/// An axis of one of a node's inputs, and the axis of an output that it becomes.
struct AxisPassage {
  Value input;
  int from;
  Value output;
  int to;
};

class RoleFinder {
 public:
  RoleFinder(const Graph& graph, const GraphFacts& facts)
      : graph_(graph), facts_(facts), roles_(graph.num_values()) {
    for (const NodePtr& node : graph.nodes()) {
      links_.push_back(AxesOf(facts.Of(*node)));
      forms_.push_back(LinearFormOf(*node));
      for (const Value& value : OutputsOf(node)) {
        first_axes_.push_back(static_cast<int>(owners_.size()));
        owners_.insert(owners_.end(), RankOf(value), graph.IdOf(value));
      }
    }
    JoinLinkedAxes();
  }

  std::vector<AxisRoles> Find() && {
    FindSamples();
    FindChannels();
    FindTokens();
    return std::move(roles_);
  }

 private:
  int RankOf(const Value& value) const {
    return facts_[value].shape ? Rank(*facts_[value].shape) : 0;
  }
  AxisRoles& RolesOf(const Value& value) { return roles_[graph_.IdOf(value)]; }
  /// Numbers every axis of every value.
  int IdOf(const Value& value, int axis) const { return first_axes_[graph_.IdOf(value)] + axis; }
  int AxisOf(int id) const { return id - first_axes_[owners_[id]]; }
  std::optional<int> Within(const Value& value, int axis) const {
    if (axis < 0) axis += RankOf(value);
    return axis >= 0 && axis < RankOf(value) ? std::optional(axis) : std::nullopt;
  }

  std::vector<AxisPassage> PassagesOf(const NodePtr& node) const {
    std::vector<AxisPassage> passages;
    for (const AxisLink& link : links_[graph_.IdOf(*node)]) {
      for (int slot = 0; slot < std::ssize(link.input_axes); ++slot) {
        if (!link.input_axes[slot]) continue;
        const Value& input = node->inputs()[slot];
        const int axis = *link.input_axes[slot];
        // It would be broadcast if the others were longer.
        if (facts_[input].constant && (*facts_[input].shape)[axis] == 1) continue;
        passages.push_back({input, axis, {node, link.output}, link.axis});
      }
    }
    return passages;
  }

  void JoinLinkedAxes() {
    std::vector<Edge> edges;
    for (const NodePtr& node : graph_.nodes()) {
      for (const AxisPassage& passage : PassagesOf(node)) {
        edges.emplace_back(IdOf(passage.input, passage.from), IdOf(passage.output, passage.to));
      }
    }
    families_ = ConnectedComponents(static_cast<int>(owners_.size()), edges);
  }

  /// Marks the family of each axis that the node makes up, or reads in any but separate slices.
  void MarkMixed(const NodePtr& node, std::vector<bool>& is_mixed) const {
    const std::vector<AxisLink>& links = links_[graph_.IdOf(*node)];
    for (const Value& output : OutputsOf(node)) {
      std::vector<const AxisLink*> own;
      for (const AxisLink& link : links) {
        if (link.output == output.index) own.push_back(&link);
      }
      for (int axis = 0; axis < RankOf(output); ++axis) {
        if (std::ranges::count(own, axis, &AxisLink::axis) == 0)
          is_mixed[families_[IdOf(output, axis)]] = true;
      }
      // It follows from shapes alone.
      if (facts_[output].constant) continue;
      for (int slot = 0; slot < std::ssize(node->inputs()); ++slot) {
        const Value& input = node->inputs()[slot];
        for (int axis = 0; axis < RankOf(input); ++axis) {
          const auto reads_it = [&](const AxisLink* link) { return link->AxisOf(slot) == axis; };
          if (std::ranges::none_of(own, reads_it)) is_mixed[families_[IdOf(input, axis)]] = true;
        }
      }
    }
  }

  void FindSamples() {
    std::vector<bool> is_mixed(families_.size());
    for (const NodePtr& node : graph_.nodes()) {
      if (!node->is_variable()) MarkMixed(node, is_mixed);
    }
    std::vector<std::vector<int>> members(families_.size());
    for (int id = 0; id < std::ssize(families_); ++id) {
      std::vector<int>& family = members[families_[id]];
      if (!family.empty() && owners_[family.back()] == owners_[id]) is_mixed[families_[id]] = true;
      family.push_back(id);
    }
    // The largest input chooses first, since a smaller one may be shared by all samples.
    std::vector<NodePtr> inputs = graph_.inputs();
    std::ranges::stable_sort(inputs, std::greater(), [&](const NodePtr& input) {
      return NumElements(facts_[{input}].shape.value_or(Shape()));
    });
    const auto is_taken = [&](int id) { return roles_[owners_[id]].sample.has_value(); };
    for (const NodePtr& input : inputs) {
      for (int axis = 0; axis < RankOf({input}); ++axis) {
        const int family = families_[IdOf({input}, axis)];
        if (is_mixed[family] || std::ranges::any_of(members[family], is_taken)) continue;
        for (const int id : members[family]) roles_[owners_[id]].sample = AxisOf(id);
      }
    }
  }

  /// Channels also stay where they are under an operator that works along them, as a norm does.
  std::vector<AxisPassage> ChannelPassagesOf(const NodePtr& node) const {
    std::vector<AxisPassage> passages = PassagesOf(node);
    if (passages.empty() || forms_[graph_.IdOf(*node)] ||
        MovementOf(*node) == Movement::kRearrange) {
      return passages;
    }
    const Value& input = node->inputs()[0];
    const std::vector<AxisLink>& links = links_[graph_.IdOf(*node)];
    for (const Value& output : OutputsOf(node)) {
      for (int axis = 0; RankOf(output) == RankOf(input) && axis < RankOf(input); ++axis) {
        const auto uses = [&](const AxisLink& link) {
          return link.axis == axis || link.AxisOf(0) == axis;
        };
        if (std::ranges::none_of(links, uses)) passages.push_back({input, axis, output, axis});
      }
    }
    return passages;
  }

  void FindChannels() {
    const auto carry = [&](const Value& source, int from, const Value& target, int to) {
      if (RolesOf(source).channel == from && !RolesOf(target).channel) RolesOf(target).channel = to;
    };
    const std::vector<NodePtr>& nodes = graph_.nodes();
    for (size_t id = 0; id < nodes.size(); ++id) {
      if (forms_[id]) RolesOf({nodes[id]}).channel = Within({nodes[id]}, forms_[id]->out_axis);
      for (const AxisPassage& passage : ChannelPassagesOf(nodes[id])) {
        carry(passage.input, passage.from, passage.output, passage.to);
      }
    }
    for (size_t id = nodes.size(); id-- > 0;) {
      if (forms_[id]) {
        const Value& data = nodes[id]->inputs()[forms_[id]->data];
        if (!RolesOf(data).channel) RolesOf(data).channel = Within(data, forms_[id]->in_axis);
      }
      for (const AxisPassage& passage : ChannelPassagesOf(nodes[id])) {
        carry(passage.output, passage.to, passage.input, passage.from);
      }
    }
  }

  void FindTokens() {
    std::vector<bool> is_token(families_.size());
    for (size_t id = 0; id < forms_.size(); ++id) {
      const Value output{graph_.nodes()[id]};
      if (!forms_[id] || forms_[id]->window || RankOf(output) < 3) continue;
      int axis = RankOf(output) - 2;
      if (RolesOf(output).sample == axis) --axis;
      is_token[families_[IdOf(output, axis)]] = true;
    }
    for (int id = 0; id < std::ssize(families_); ++id) {
      AxisRoles& roles = roles_[owners_[id]];
      const int axis = AxisOf(id);
      if (is_token[families_[id]] && !roles.token && roles.sample != axis &&
          roles.channel != axis) {
        roles.token = axis;
      }
    }
  }

  const Graph& graph_;
  const GraphFacts& facts_;
  /// By node id.
  std::vector<std::vector<AxisLink>> links_;
  std::vector<std::optional<LinearForm>> forms_;
  /// By value id.
  std::vector<int> first_axes_;
  std::vector<AxisRoles> roles_;
  /// By axis id: its value's id, and a number that it shares with all that links join it to.
  std::vector<int> owners_;
  std::vector<int> families_;
};

}  // namespace

std::vector<AxisRoles> FindAxisRoles(const Graph& graph, const GraphFacts& facts) {
  return RoleFinder(graph, facts).Find();
}

std::map<std::string, int> SampleAxesOfInputs(const Graph& graph, const ShapeMap& shapes) {
  const std::vector<AxisRoles> roles = FindAxisRoles(graph, Infer(graph, WithShapes(shapes)));
  std::map<std::string, int> axes;
  for (const NodePtr& input : graph.inputs()) {
    if (const std::optional<int> axis = roles[graph.IdOf(Value{input})].sample) {
      axes[input->name()] = *axis;
    }
  }
  return axes;
}

}  // namespace octavo
