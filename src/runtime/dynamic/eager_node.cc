#include "runtime/dynamic/eager_node.h"

#include <algorithm>
#include <cstring>

#include "core/check.h"
#include "core/fork_guard.h"
#include "core/limits.h"
#include "core/shape.h"
#include "graph/candidates.h"
#include "graph/node_summary.h"
#include "runtime/dynamic/room_pool.h"

namespace octavo {
namespace {

constexpr size_t kKeptKernels = 4;

Tensor RoomWithSlack(DType dtype, const Shape& shape) {
  const auto bytes = static_cast<int64_t>(NumElements(shape) * SizeOf(dtype) + kBufferSlack);
  const std::shared_ptr<Tensor> room = RoomPool::Take(bytes);
  return Tensor::View(dtype, shape, room->data(), room);
}

bool IsShortList(const Tensor& tensor) {
  return tensor.rank() <= 1 && tensor.size() <= 2 * kMaxRank;
}

}  // namespace

Tensor HeldValue::In(Layout wanted) const {
  OCTAVO_REQUIRE(!sequence, "expected a tensor, got a sequence");
  const bool moves = wanted != layout && LayoutMatters(tensor.shape());
  if (tensor.size() == 0 || (!moves && (wanted == Layout::kPlain || has_slack))) return tensor;
  Tensor copy = RoomWithSlack(tensor.dtype(), tensor.shape());
  if (moves) {
    ChangeLayout(tensor.data(), layout, copy.data(), tensor.shape(), SizeOf(tensor.dtype()));
  } else {
    std::memcpy(copy.data(), tensor.data(), tensor.size_bytes());
  }
  return copy;
}

/// A node's kernel for one set of inputs.
struct EagerNode::Prepared {
  std::vector<ValueInfo> inputs;
  std::vector<Layout> layouts;
  std::vector<ValueInfo> outputs;
  KernelCandidate candidate;
  /// Null for a view, and where every output is empty or constant.
  std::unique_ptr<Kernel> kernel;
  std::unique_ptr<KernelState> state;
  bool has_run = false;

  bool Fits(std::span<const HeldValue* const> given) const {
    for (size_t slot = 0; slot < given.size(); ++slot) {
      if (given[slot] == nullptr || given[slot]->is_constant) continue;
      const Tensor& tensor = given[slot]->tensor;
      const ValueInfo& info = inputs[slot];
      if (info.shape != tensor.shape() || info.dtype != tensor.dtype() ||
          layouts[slot] != given[slot]->layout ||
          info.explicit_params != given[slot]->explicit_params) {
        return false;
      }
      if (info.constant && tensor.size() > 0 &&
          std::memcmp(info.constant->data(), tensor.data(), tensor.size_bytes()) != 0) {
        return false;
      }
    }
    return true;
  }

  NodeFacts FactsOf(const Node& node) {
    std::vector<ValueInfo*> pointers;
    for (ValueInfo& input : inputs) pointers.push_back(&input);
    return {node, std::move(pointers), outputs};
  }
};

EagerNode::EagerNode(NodePtr node, const ScheduleOptions& options, WeightCache& weights)
    : node_(std::move(node)),
      prefer_onednn_(options.prefer_onednn),
      weights_(weights),
      first_list_(node_->inputs().size()) {}

EagerNode::~EagerNode() = default;

void EagerNode::InferFor(std::span<const HeldValue* const> inputs, Prepared& prepared) {
  const auto is_settled = [](const ValueInfo& info) { return info.shape && IsKnown(*info.shape); };
  while (true) {
    prepared.inputs.assign(inputs.size(), {});
    for (size_t slot = 0; slot < inputs.size(); ++slot) {
      if (inputs[slot] == nullptr) continue;
      const Tensor& tensor = inputs[slot]->tensor;
      ValueInfo& info = prepared.inputs[slot];
      info = {tensor.dtype(), tensor.shape(), std::nullopt, inputs[slot]->explicit_params};
      if (inputs[slot]->is_constant) {
        info.constant = tensor;
      } else if (slot >= first_list_ && IsShortList(tensor)) {
        info.constant = tensor.Clone();
      }
    }
    prepared.outputs = InferNode(*node_, prepared.inputs, Evaluate::kAllConstants);
    if (std::ranges::all_of(prepared.outputs, is_settled)) return;
    OCTAVO_REQUIRE(first_list_ > 0, Describe(*node_),
                   ": its shape does not follow from its inputs");
    // Input 0 is most often the data, whose contents would make every call a new one.
    first_list_ = first_list_ > 1 ? 1 : 0;
  }
}

EagerNode::Prepared& EagerNode::Find(std::span<const HeldValue* const> inputs) {
  const auto found =
      std::ranges::find_if(prepared_, [&](const Prepared& entry) { return entry.Fits(inputs); });
  if (found != prepared_.end()) {
    prepared_.splice(prepared_.begin(), prepared_, found);
    return prepared_.front();
  }
  const ForkGuard guard;
  Prepared prepared;
  InferFor(inputs, prepared);
  for (const HeldValue* input : inputs) {
    prepared.layouts.push_back(input == nullptr ? Layout::kPlain : input->layout);
  }
  if (std::ranges::any_of(prepared.outputs, NeedsComputing)) {
    try {
      const PrepareContext context(prepared.FactsOf(*node_), prepared.layouts, weights_);
      prepared.candidate = ChooseCandidate(context, prefer_onednn_);
      if (!prepared.candidate.is_view) {
        prepared.kernel = prepared.candidate.build({});
        prepared.state = prepared.kernel->NewState();
      }
      prepared.candidate.build = nullptr;
    } catch (const std::exception&) {
      RethrowWithContext(Describe(*node_));
    }
  }
  // Packed weights live only while a kernel holds them, so one without any goes first.
  if (prepared_.size() >= kKeptKernels) {
    const auto idle = std::ranges::find_if(prepared_.rbegin(), prepared_.rend(),
                                           [](const Prepared& entry) { return !entry.kernel; });
    prepared_.erase(std::prev(idle == prepared_.rend() ? prepared_.end() : idle.base()));
  }
  return prepared_.emplace_front(std::move(prepared));
}

void EagerNode::Evaluate(std::span<const HeldValue* const> inputs,
                         std::span<HeldValue> outputs) const {
  const bool takes_sequences = ControlOf(*node_) == Control::kSequence;
  std::vector<Datum> data;
  data.reserve(inputs.size());
  for (const HeldValue* input : inputs) {
    data.push_back(takes_sequences && input->sequence ? Datum{.sequence = input->sequence}
                                                      : Datum{input->In(Layout::kPlain)});
  }
  data = node_->op()->evaluate(*node_, data);
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = {std::move(data[i])};
}

void EagerNode::RunKernel(Prepared& prepared, std::span<const HeldValue* const> inputs,
                          std::span<HeldValue> outputs) const {
  const KernelCandidate& candidate = prepared.candidate;
  if (candidate.is_view) {
    const Layout layout = candidate.output_layouts[0];
    outputs[0] = {{inputs[0]->In(candidate.input_layouts[0]).Reshaped(*prepared.outputs[0].shape)},
                  layout,
                  candidate.input_layouts[0] == Layout::kChannelsLast};
    return;
  }
  std::vector<Tensor> held;
  std::vector<const void*> input_data(inputs.size());
  for (size_t slot = 0; slot < inputs.size(); ++slot) {
    if (inputs[slot] == nullptr) continue;
    const Layout layout = candidate.input_layouts[slot];
    const bool as_it_lies = layout == Layout::kPlain && inputs[slot]->layout == layout;
    input_data[slot] =
        (as_it_lies ? inputs[slot]->tensor : held.emplace_back(inputs[slot]->In(layout))).data();
  }
  std::vector<void*> output_data;
  for (size_t i = 0; i < outputs.size(); ++i) {
    Tensor room = RoomWithSlack(*prepared.outputs[i].dtype, *prepared.outputs[i].shape);
    output_data.push_back(room.data());
    if (prepared.outputs[i].constant || outputs[i].is_constant) {
      held.push_back(std::move(room));
    } else {
      outputs[i] = {{std::move(room)}, candidate.output_layouts[i], true};
    }
  }
  const auto scratch_bytes = static_cast<int64_t>(prepared.kernel->scratch_bytes());
  Tensor scratch = RoomWithSlack(DType::kUInt64, {CeilDiv(scratch_bytes, 8)});
  // A kernel's first run may set up statics, and oneDNN's may generate code.
  std::optional<ForkGuard> guard;
  if (!prepared.has_run && !prepared.kernel->name().starts_with("custom:")) guard.emplace();
  prepared.kernel->Run(
      {input_data, output_data, static_cast<std::byte*>(scratch.data()), prepared.state.get()});
  prepared.has_run = true;
}

void EagerNode::Run(std::span<const HeldValue* const> inputs, std::span<HeldValue> outputs) {
  if (node_->op()->evaluate) {
    try {
      return Evaluate(inputs, outputs);
    } catch (const std::exception&) {
      RethrowWithContext(Describe(*node_));
    }
  }
  for (const HeldValue* input : inputs) {
    OCTAVO_REQUIRE(input == nullptr || !input->sequence, Describe(*node_),
                   ": expected a tensor, got a sequence");
  }
  Prepared& prepared = Find(inputs);
  const bool runs = prepared.kernel || prepared.candidate.is_view;
  try {
    if (runs) RunKernel(prepared, inputs, outputs);
  } catch (const std::exception&) {
    RethrowWithContext(Describe(*node_));
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const ValueInfo& info = prepared.outputs[i];
    if (outputs[i].is_constant) continue;
    if (info.constant) {
      outputs[i] = {{*info.constant}};
    } else if (!runs) {
      outputs[i] = {{Tensor(*info.dtype, *info.shape)}};
    }
    outputs[i].explicit_params = info.explicit_params;
  }
}

LayerProfile EagerNode::Description() const {
  LayerProfile description{.name = node_->name(),
                           .op = node_->op()->name,
                           .kernel = "plain:dynamic",
                           .origins = OriginNames(*node_)};
  if (prepared_.empty()) return description;
  // NodeFacts gives no way to write through it.
  auto& last = const_cast<Prepared&>(prepared_.front());
  const NodeFacts facts = last.FactsOf(*node_);
  description.kernel = last.kernel ? last.kernel->name() : "view";
  description.quantized = WorksOnCodes(facts);
  if (last.kernel && node_->op()->multiplies)
    description.multiplies = node_->op()->multiplies(facts);
  return description;
}

}  // namespace octavo
