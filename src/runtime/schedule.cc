#include "runtime/schedule.h"

#include <algorithm>
#include <array>

#include "core/check.h"
#include "core/shape.h"
#include "graph/candidates.h"
#include "graph/node_summary.h"
#include "graph/operator.h"

namespace octavo {
namespace {

size_t BytesOf(const ValueInfo& info) { return NumElements(*info.shape) * SizeOf(*info.dtype); }

Buffer BufferFor(const ValueInfo& info, int input = -1) {
  return {
      .bytes = BytesOf(info), .dtype = *info.dtype, .is_written = !info.constant, .input = input};
}

/// Leaves out what feeds only constants, such as the data behind a shape.
std::vector<bool> FindNeededValues(const Graph& graph, const GraphFacts& facts) {
  std::vector<bool> needed(graph.num_values());
  for (const GraphOutput& output : graph.outputs()) needed[graph.IdOf(output.value)] = true;
  for (auto node = graph.nodes().rbegin(); node != graph.nodes().rend(); ++node) {
    const bool runs = std::ranges::any_of(OutputsOf(*node), [&](const Value& value) {
      return needed[graph.IdOf(value)] && !facts[value].constant;
    });
    for (size_t slot = 0; runs && slot < (*node)->inputs().size(); ++slot) {
      if ((*node)->slots()[slot].kind != SlotKind::kLabel) {
        needed[graph.IdOf((*node)->inputs()[slot])] = true;
      }
    }
  }
  return needed;
}

class Scheduler {
 public:
  Scheduler(const Graph& graph, const GraphFacts& facts, const ScheduleOptions& options,
            WeightCache& weights)
      : graph_(graph),
        facts_(facts),
        options_(options),
        weights_(weights),
        needed_(options.observable ? std::vector(graph.num_values(), true)
                                   : FindNeededValues(graph, facts)),
        homes_(graph.num_values()) {
    for (int i = 0; i < std::ssize(graph.outputs()); ++i) {
      HomeOf(graph.outputs()[i].value).results.push_back(i);
    }
  }

  Schedule Build() && {
    for (int i = 0; i < std::ssize(graph_.inputs()); ++i) {
      const Value input{graph_.inputs()[i]};
      Place(input, Layout::kPlain, AddBuffer(BufferFor(facts_[input], i)));
      Show(input);
    }
    for (const NodePtr& node : graph_.nodes()) {
      if (node->op() != nullptr) WithContext(Describe(*node), [&] { AddNode(node); });
      for (const Value& value : OutputsOf(node)) {
        if (node->op() != nullptr) Show(value);
        for (const int index : HomeOf(value).results) AddResult(value, index);
      }
    }
    return std::move(schedule_);
  }

 private:
  struct Home {
    /// As its producer wrote it.
    Layout layout = Layout::kPlain;
    /// By layout.
    std::array<int, 2> buffers = {kNoBuffer, kNoBuffer};
    std::vector<int> results;
  };

  Home& HomeOf(const Value& value) { return homes_[graph_.IdOf(value)]; }

  int AddBuffer(Buffer buffer) {
    schedule_.buffers.push_back(std::move(buffer));
    return static_cast<int>(schedule_.buffers.size()) - 1;
  }

  void Place(const Value& value, Layout layout, int buffer) {
    HomeOf(value).layout = layout;
    HomeOf(value).buffers[static_cast<int>(layout)] = buffer;
  }

  void AddStep(Step step) {
    const auto index = static_cast<int>(schedule_.steps.size());
    for (const int input : step.inputs) {
      if (input != kNoBuffer) schedule_.buffers[input].readers.push_back(index);
    }
    for (const int output : step.outputs) schedule_.buffers[output].writer = index;
    for (const std::vector<int>* ids : {&step.inputs, &step.outputs}) {
      for (const int id : *ids) {
        if (id != kNoBuffer)
          step.description.bytes += static_cast<int64_t>(schedule_.buffers[id].bytes);
      }
    }
    schedule_.steps.push_back(std::move(step));
  }

  /// The value's buffer in a layout, converted if this is the first call for it.
  int BufferOf(const Value& value, Layout layout) {
    Home& home = HomeOf(value);
    int& buffer = home.buffers[static_cast<int>(layout)];
    if (buffer != kNoBuffer) return buffer;
    const ValueInfo& info = facts_[value];
    if (info.constant) {
      return buffer =
                 AddBuffer({.bytes = BytesOf(info), .constant = InLayout(*info.constant, layout)});
    }
    const int source = home.buffers[static_cast<int>(home.layout)];
    const bool lacks_slack =
        layout == Layout::kChannelsLast && !schedule_.buffers[source].in_arena();
    if (!LayoutMatters(*info.shape) && !lacks_slack) return buffer = source;

    return buffer = AddConversion(value, source, home.layout, *info.shape);
  }

  /// Under a shape of one axis this is a plain copy.
  int AddConversion(const Value& value, int source, Layout from, const Shape& shape) {
    const int buffer = AddBuffer(BufferFor(facts_[value]));
    const auto convert = [shape, from,
                          size = SizeOf(*facts_[value].dtype)](const KernelArgs& args) {
      ChangeLayout(args.inputs[0], from, args.outputs[0], shape, size);
    };
    const char* name =
        from == Layout::kPlain ? "plain:to_channels_last" : "plain:to_channels_first";
    AddStep({.description = {.name = NameOf(value), .op = "(layout)"},
             .inputs = {source},
             .outputs = {buffer},
             .candidate = FunctionCandidate(LayoutMatters(shape) ? name : "plain:copy", convert)});
    return buffer;
  }

  StoredValue Stored(const Value& value, Layout layout) {
    return {value, *facts_[value].dtype, *facts_[value].shape, layout, BufferOf(value, layout)};
  }

  void Show(const Value& value) {
    if (!options_.observable) return;
    StoredValue stored = Stored(value, HomeOf(value).layout);
    AddStep({.inputs = {stored.buffer}, .shown = stored});
  }

  void AddResult(const Value& value, int index) {
    const bool has_plain = HomeOf(value).buffers[static_cast<int>(Layout::kPlain)] != kNoBuffer;
    StoredValue stored = Stored(value, has_plain ? Layout::kPlain : HomeOf(value).layout);
    AddStep({.inputs = {stored.buffer}, .result = stored, .result_index = index});
  }

  void AddNode(const NodePtr& node) {
    const std::vector<Value> outputs = OutputsOf(node);
    const auto wanted = [&](const Value& value) { return needed_[graph_.IdOf(value)]; };
    if (std::ranges::none_of(outputs, wanted)) return;
    bool has_work = false;
    for (const Value& value : outputs) {
      const ValueInfo& info = facts_[value];
      OCTAVO_REQUIRE(info.shape && IsKnown(*info.shape), "the shape of ", Quote(NameOf(value)),
                     " does not follow from the shapes of the model's inputs");
      has_work |= wanted(value) && NeedsComputing(info);
    }
    if (!has_work) {
      for (const Value& value : outputs) {
        if (!facts_[value].constant) Place(value, Layout::kPlain, AddBuffer({}));
      }
      return;
    }

    std::vector<Layout> layouts;
    for (const Value& input : node->inputs()) layouts.push_back(HomeOf(input).layout);
    Step step{.node = node,
              .description = {.name = node->name(),
                              .op = node->op()->name,
                              .origins = OriginNames(*node),
                              .quantized = WorksOnCodes(facts_.Of(*node)),
                              .multiplies = facts_.Multiplies(*node)},
              .context = std::make_unique<PrepareContext>(facts_.Of(*node), layouts, weights_,
                                                          graph_.IsOutput(outputs[0]))};
    step.candidate = ChooseCandidate(*step.context, options_.prefer_onednn);
    step.reports_nans = step.candidate.reports_nans;
    if (step.candidate.is_view) {
      int buffer = BufferOf(node->inputs()[0], step.candidate.input_layouts[0]);
      const Layout layout = step.candidate.output_layouts[0];
      if (layout == Layout::kChannelsLast && !schedule_.buffers[buffer].in_arena()) {
        // The caller's memory has no slack behind it.
        buffer =
            AddConversion(outputs[0], buffer, layout, {NumElements(*facts_[outputs[0]].shape)});
      }
      Place(outputs[0], layout, buffer);
      step.description.kernel = "view";
      step.candidate.build = nullptr;
      return AddStep(std::move(step));
    }
    for (size_t slot = 0; slot < node->inputs().size(); ++slot) {
      const bool is_label = node->slots()[slot].kind == SlotKind::kLabel;
      step.inputs.push_back(
          is_label ? kNoBuffer
                   : BufferOf(node->inputs()[slot], step.candidate.input_layouts[slot]));
    }
    for (const Value& value : outputs) {
      step.outputs.push_back(AddBuffer(BufferFor(facts_[value])));
      if (!facts_[value].constant) {
        Place(value, step.candidate.output_layouts[value.index], step.outputs.back());
      }
    }
    AddStep(std::move(step));
  }

  const Graph& graph_;
  const GraphFacts& facts_;
  ScheduleOptions options_;
  WeightCache& weights_;
  std::vector<bool> needed_;
  std::vector<Home> homes_;
  Schedule schedule_;
};

}  // namespace

Schedule MakeSchedule(const Graph& graph, const GraphFacts& facts, const ScheduleOptions& options,
                      WeightCache& weights) {
  return Scheduler(graph, facts, options, weights).Build();
}

}  // namespace octavo
