#include "runtime/dynamic/segment.h"

#include <map>

#include "core/dtype.h"
#include "core/text.h"

namespace octavo {

Segment::Segment(const Graph& whole, const DynamicPlan& plan, const Task& task,
                 const ScheduleOptions& options, WeightCache& weights) {
  std::map<int, Value> copies;
  std::vector<NodePtr> inputs;
  for (const int id : task.reads) {
    copies[id] = MakeVariable(NameOf(plan.values[id]),
                              {{"__dtype__", Cat(TypeFlag(*plan.infos[id].dtype))}});
    inputs.push_back(copies[id].node);
  }
  for (const NodePtr& node : task.nodes) {
    NodeSpec spec = node->spec();
    for (Value& input : spec.inputs) {
      const int id = plan.holders[whole.IdOf(input)];
      const auto [copy, is_new] = copies.try_emplace(id, plan.values[id]);
      // Any other that is new is a parameter or a label, and stays.
      if (is_new && plan.values[id].node->op() != nullptr) {
        const std::optional<Tensor>& constant = plan.infos[id].constant;
        copy->second =
            constant ? MakeConstant(NameOf(input), *constant) : MakeVariable(NameOf(input));
      }
      input = copy->second;
    }
    for (const Value& copy : OutputsOf(MakeNode(std::move(spec)))) {
      copies[whole.IdOf(Value{node, copy.index})] = copy;
    }
  }
  std::vector<Value> outputs;
  for (const int id : task.writes) outputs.push_back(copies.at(id));
  graph_ = std::make_unique<Graph>(NameOutputs(outputs), std::move(inputs));

  originals_.resize(graph_->num_values());
  std::vector<ValueInfo> infos(originals_.size());
  for (const auto& [id, copy] : copies) {
    originals_[graph_->IdOf(copy)] = id;
    infos[graph_->IdOf(copy)] = plan.infos[id];
  }
  program_ =
      std::make_unique<Program>(*graph_, GraphFacts(*graph_, std::move(infos)), options, weights);
}

}  // namespace octavo
