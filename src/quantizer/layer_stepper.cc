#include "quantizer/layer_stepper.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "calibration/running.h"
#include "core/dtype.h"
#include "core/shape.h"
#include "graph/attributes.h"
#include "graph/control_flow.h"
#include "quantizer/sample_trace.h"

namespace octavo {
namespace {

bool SameContents(const std::optional<Tensor>& a, const std::optional<Tensor>& b) {
  if (!a || !b) return a.has_value() == b.has_value();
  return a->dtype() == b->dtype() && a->shape() == b->shape() &&
         (a->data() == b->data() || a->size() == 0 ||
          std::memcmp(a->data(), b->data(), a->size_bytes()) == 0);
}

}  // namespace

/// One node as a graph of its own. Whatever is known of its inputs is a constant there, since
/// kernels want their ranges and shapes when they are compiled.
class LayerStepper::NodeProgram {
 public:
  NodeProgram(const NodePtr& node, const GraphFacts& facts, const InputEdits& edits)
      : node_(node), facts_(facts) {
    NodeSpec spec = node->spec();
    std::vector<NodePtr> variables;
    for (int slot = 0; slot < std::ssize(spec.inputs); ++slot) {
      if (node->slots()[slot].kind == SlotKind::kLabel) continue;
      const ValueInfo& info = facts[node->inputs()[slot]];
      const std::string name = Cat(node->name(), "_input", slot);
      if (const auto edited = edits.constants.find(slot); edited != edits.constants.end()) {
        spec.inputs[slot] = MakeConstant(name, edited->second);
      } else if (info.constant) {
        spec.inputs[slot] = MakeConstant(name, *info.constant);
      } else {
        spec.inputs[slot] = MakeVariable(name, {{"__dtype__", Cat(TypeFlag(*info.dtype))}});
        variables.push_back(spec.inputs[slot].node);
        fed_slots_.push_back(slot);
      }
    }
    executor_.emplace(Graph(NameOutputs(OutputsOf(MakeNode(std::move(spec)))), variables),
                      SampleOptions());
  }

  /// Whether it also serves the samples that have these facts.
  bool Serves(const GraphFacts& facts) const {
    return std::ranges::all_of(node_->inputs(), [&](const Value& input) {
      return SameContents(facts[input].constant, facts_[input].constant);
    });
  }
  const std::vector<int>& fed_slots() const { return fed_slots_; }
  const Executor& executor() const { return *executor_; }

 private:
  NodePtr node_;
  const GraphFacts& facts_;
  std::vector<int> fed_slots_;
  std::optional<Executor> executor_;
};

LayerStepper::LayerStepper(const Graph& graph, std::span<const Sample> samples)
    : graph_(graph),
      computes_(graph.nodes().size()),
      reads_left_(graph.num_values()),
      values_(graph.num_values()) {
  std::map<ShapeMap, size_t> places;
  for (const Sample& sample : samples) {
    const auto [place, is_new] = places.try_emplace(InputShapes(graph, sample), facts_.size());
    if (is_new) facts_.push_back(Infer(graph, WithShapes(place->first)));
    shape_sets_.push_back(place->second);
    for (size_t i = 0; i < graph.inputs().size(); ++i) {
      values_[graph.IdOf(Value{graph.inputs()[i]})].push_back(sample.inputs[i]);
    }
  }
  if (HasDynamicNodes(graph)) {
    FollowTraces(samples);
    return;
  }
  const auto is_wanted = [&](const Value& value) {
    const auto varies = [&](const GraphFacts& facts) { return !facts[value].constant; };
    return (graph.IsOutput(value) || reads_left_[graph.IdOf(value)] > 0) &&
           std::ranges::any_of(facts_, varies);
  };
  for (size_t id = graph.nodes().size(); id-- > 0;) {
    const NodePtr& node = graph.nodes()[id];
    computes_[id] = node->op() != nullptr && std::ranges::any_of(OutputsOf(node), is_wanted);
    if (!computes_[id]) continue;
    for (const Value& input : node->inputs()) ++reads_left_[graph.IdOf(input)];
  }
}

void LayerStepper::FollowTraces(std::span<const Sample> samples) {
  const auto is_traced = [&](const NodePtr& node) {
    return node->op() != nullptr &&
           (IsDynamic(*node) || std::ranges::any_of(OutputsOf(node), [&](const Value& value) {
              const DType dtype = *facts_[0][value].dtype;
              return !IsFloat(dtype) && !Is8Bit(dtype);
            }));
  };
  std::vector<bool> keeps;
  for (const NodePtr& node : graph_.nodes())
    keeps.insert(keeps.end(), node->num_outputs(), is_traced(node));
  std::vector<SampleTrace> traces = TraceSamples(graph_, samples, keeps);
  const Scopes scopes = FindScopes(graph_);

  for (const NodePtr& node : graph_.nodes()) {
    const int id = graph_.IdOf(*node);
    // What lies deeper in a loop may last have run in another iteration than its inputs.
    int loop_distance = 0;
    for (int scope = scopes.scope_of[id], distance = 1; scope > 0;
         scope = scopes.scopes[scope].parent, ++distance) {
      if (ControlOf(*graph_.nodes()[scopes.scopes[scope].owner]) == Control::kLoopEnd)
        loop_distance = distance;
    }
    repeats_.push_back(loop_distance > 0);
    const bool is_stepped = node->op() != nullptr && !keeps[graph_.IdOf(Value{node})];
    std::vector<bool>& reached = reached_.emplace_back(samples.size(), node->op() == nullptr);
    for (size_t sample = 0; sample < samples.size() && node->op() != nullptr; ++sample) {
      const GraphFacts& facts = facts_[shape_sets_[sample]];
      const auto is_at_hand = [&](const Value& input) {
        return facts[input].constant || reached_[graph_.IdOf(*input.node)][sample];
      };
      for (const Value& value : OutputsOf(node)) {
        std::optional<SeenValue>& seen = traces[sample][graph_.IdOf(value)];
        if (seen)
          reached[sample] = !is_stepped ||
                            (loop_distance <= 1 && std::ranges::all_of(node->inputs(), is_at_hand));
        if (!is_stepped) values_[graph_.IdOf(value)].push_back(seen ? *seen->contents : Tensor());
        computes_[id] = computes_[id] || (is_stepped && reached[sample] && !facts[value].constant);
      }
    }
    if (!computes_[id]) continue;
    for (const Value& input : node->inputs()) ++reads_left_[graph_.IdOf(input)];
  }
}

Outputs LayerStepper::Run(const NodePtr& node, const InputEdits& edits) const {
  std::vector<std::shared_ptr<const NodeProgram>> programs;
  for (const GraphFacts& facts : facts_) {
    programs.push_back(!programs.empty() && programs.back()->Serves(facts)
                           ? programs.back()
                           : std::make_shared<const NodeProgram>(node, facts, edits));
  }
  Outputs outputs(shape_sets_.size());
  ForEachAlone(outputs.size(), [&](size_t sample) {
    if (!reached_.empty() && !reached_[graph_.IdOf(*node)][sample]) return;
    const NodeProgram& program = *programs[shape_sets_[sample]];
    std::vector<Tensor> inputs;
    for (const int slot : program.fed_slots()) {
      const Tensor& value = values_[graph_.IdOf(node->inputs()[slot])].at(sample);
      inputs.push_back(edits.values ? edits.values(slot, value) : value);
    }
    outputs[sample] = program.executor().Run(inputs);
  });
  return outputs;
}

void LayerStepper::Advance(const NodePtr& node, Outputs outputs) {
  for (const Value& input : node->inputs()) {
    if (--reads_left_[graph_.IdOf(input)] == 0) values_[graph_.IdOf(input)].clear();
  }
  for (const Value& value : OutputsOf(node)) {
    if (reads_left_[graph_.IdOf(value)] == 0) continue;
    for (std::vector<Tensor>& sample : outputs) {
      values_[graph_.IdOf(value)].push_back(sample.empty() ? Tensor()
                                                           : std::move(sample[value.index]));
    }
  }
}

std::span<const Sample> SamplesThatFit(const Graph& graph, std::span<const Sample> samples,
                                       size_t most, size_t bytes_an_element) {
  constexpr size_t kMostBytes = size_t{384} << 20;
  samples = samples.first(std::min(samples.size(), most));
  std::map<ShapeMap, int64_t> largest_values;
  size_t bytes = 0;
  for (size_t i = 0; i < samples.size(); ++i) {
    const auto [entry, is_new] = largest_values.try_emplace(InputShapes(graph, samples[i]));
    if (is_new) {
      const GraphFacts facts = Infer(graph, WithShapes(entry->first));
      for (const NodePtr& node : graph.nodes()) {
        const ValueInfo& info = facts[{node}];
        if (info.constant || !info.shape) continue;
        entry->second = std::max(entry->second, NumElements(*info.shape));
      }
    }
    bytes += entry->second * bytes_an_element;
    if (i > 0 && bytes > kMostBytes) return samples.first(i);
  }
  return samples;
}

}  // namespace octavo
