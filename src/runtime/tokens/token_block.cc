#include "runtime/tokens/token_block.h"

#include <algorithm>
#include <chrono>
#include <set>

#include "core/check.h"
#include "core/parallel.h"
#include "core/shape.h"
#include "graph/properties.h"
#include "runtime/compound_kernel.h"
#include "runtime/tokens/token_stages.h"

namespace octavo {
namespace {

/// Sequences go through all stages in groups of about this many tokens, whose values stay in cache.
constexpr int64_t kGroupRows = 384;

struct CompiledBlock {
  TokenCode code;
  TokenStages stages;
  std::vector<kernels::AttentionHeads> attentions;
  /// The distinct terms of those, as inputs of the block, each with its number of heads.
  std::set<std::pair<std::vector<int>, int64_t>> terms;
  /// The instructions that load or look up an input.
  std::vector<int> sources;
};

TokenGrid GridOf(const CompiledBlock& block, const NodeFacts& facts) {
  std::vector<Shape> shapes;
  for (int slot = 0; slot < facts.num_inputs(); ++slot) shapes.push_back(facts.shape(slot));
  return GridOf(block.code, shapes);
}

class TokenBlockKernel final : public CompoundKernel {
 public:
  TokenBlockKernel(std::shared_ptr<const CompiledBlock> compiled, const NodeFacts& facts)
      : block_(std::move(compiled)) {
    const TokenGrid grid = GridOf(*block_, facts);
    sequences_ = grid.sequences();
    length_ = grid.length();
    OCTAVO_REQUIRE(std::max(sequences_, length_) <= INT32_MAX,
                   "there are too many tokens: ", grid.axes);
    for (int slot = 0; slot < facts.num_inputs(); ++slot)
      inputs_.push_back({facts.dtype(slot), facts.shape(slot)});
    for (const int source : block_->sources) {
      const TokenInstruction& reader = block_->code.instructions[source];
      TokenInput& input = inputs_[reader.inputs[0]];
      Shape axes = GridAxesOf(reader, input.shape);
      axes.insert(axes.begin(), grid.axes.size() - axes.size(), 1);
      const int64_t length = Product(axes, 1, Rank(axes));
      input.sequence_stride = axes[0] == 1 ? 0 : length;
      input.place_stride = length == 1 ? 0 : 1;
    }
    capacity_ =
        std::min(sequences_ * length_, attends() ? std::max(kGroupRows, length_) : kGroupRows);
    for (const kernels::AttentionHeads& heads : block_->attentions) {
      attention_bytes_ = std::max(attention_bytes_, kernels::AttentionScratchBytes(
                                                        kernels::BestRowKernels(), heads, length_));
    }
    values_at_ = 2 * table_bytes() + attention_bytes_ * AvailableThreads();
  }

  std::string name() const override { return "highway:tokens"; }
  size_t scratch_bytes() const override {
    return values_at_ + capacity_ * block_->stages.bytes_a_row;
  }

  size_t num_parts() const override { return block_->stages.stages.size(); }

  LayerProfile Part(size_t index) const override {
    const TokenStage& stage = block_->stages.stages[index];
    LayerProfile part = stage.description;
    part.multiplies *=
        sequences_ * (stage.first_only ? 1 : length_) * (stage.attends ? length_ : 1);
    return part;
  }

  void RunParts(const KernelArgs& args, std::span<double> seconds) const override {
    std::ranges::fill(seconds, 0);
    TokenFrame frame = {.args = args,
                        .inputs = inputs_,
                        .length = length_,
                        .rows = {Table(args.scratch), Table(args.scratch + table_bytes())},
                        .values = args.scratch + values_at_,
                        .attention_scratch = args.scratch + 2 * table_bytes(),
                        .attention_bytes = attention_bytes_};
    for (int64_t sequence = 0; sequence < sequences_; ++sequence) {
      if (attends()) {
        AddSequence(frame, sequence, seconds);
        continue;
      }
      for (int64_t place = 0; place < length_; ++place) {
        if (frame.rows[0].count == capacity_) RunGroup(frame, seconds);
        Append(frame.rows[0], sequence, place);
      }
    }
    RunGroup(frame, seconds);
  }

 private:
  bool attends() const { return !block_->attentions.empty(); }
  /// A sequence is listed before it is known to fit, so there is room for one more.
  int64_t table_entries() const { return capacity_ + (attends() ? length_ : 0); }
  size_t table_bytes() const {
    return RoundUp(table_entries() * (sizeof(kernels::AttendedSequence) + 2 * sizeof(int32_t)), 64);
  }

  TokenRows Table(std::byte* memory) const {
    auto* runs = reinterpret_cast<kernels::AttendedSequence*>(memory);
    auto* numbers = reinterpret_cast<int32_t*>(runs + table_entries());
    return {.sequences = numbers, .places = numbers + table_entries(), .runs = {runs, 0}};
  }

  static void Append(TokenRows& rows, int64_t sequence, int64_t place) {
    rows.sequences[rows.count] = static_cast<int32_t>(sequence);
    rows.places[rows.count++] = static_cast<int32_t>(place);
  }

  static void AppendRun(TokenRows& rows, const kernels::AttendedSequence& run) {
    rows.runs = {rows.runs.data(), rows.runs.size() + 1};
    rows.runs.back() = run;
  }

  bool IsPadding(const TokenFrame& frame, int64_t sequence, int64_t place) const {
    if (!block_->code.drops_padding || (place == 0 && block_->code.keeps_first)) return false;
    std::array<kernels::ScoreTerm, kernels::kMostScoreTerms> storage;
    for (const auto& [inputs, heads] : block_->terms) {
      const std::span terms = frame.Terms(inputs, storage);
      const bool by_head = std::ranges::any_of(
          terms, [](const kernels::ScoreTerm& term) { return term.strides[1] != 0; });
      for (int64_t head = 0; head < (by_head ? heads : 1); ++head) {
        if (!kernels::IsHidden(terms, sequence, head, {.count = length_}, place)) return false;
      }
    }
    return true;
  }

  void ZeroOutputs(const KernelArgs& args, int64_t entry) const {
    for (int i = 0; i < std::ssize(block_->code.outputs); ++i) {
      const TokenOutput& output = block_->code.outputs[i];
      const int64_t width = block_->code.instructions[output.instruction].width;
      if (!output.first_only) std::fill_n(args.out<float>(i) + entry * width, width, 0.0F);
    }
  }

  void AddSequence(TokenFrame& frame, int64_t sequence, std::span<double> seconds) const {
    TokenRows& all = frame.rows[0];
    int64_t first = all.count;
    for (int64_t place = 0; place < length_; ++place) {
      if (IsPadding(frame, sequence, place)) {
        ZeroOutputs(frame.args, sequence * length_ + place);
      } else {
        Append(all, sequence, place);
      }
    }
    const int64_t count = all.count - first;
    if (count == 0) return;
    if (all.count > capacity_) {
      all.count = first;
      RunGroup(frame, seconds);
      for (int64_t row = first; row < first + count; ++row) Append(all, sequence, all.places[row]);
      first = 0;
    }
    const kernels::TokenRun tokens = {first, count, all.places + first};
    AppendRun(all, {sequence, tokens, tokens});
    TokenRows& firsts = frame.rows[1];
    AppendRun(firsts, {sequence, {firsts.count, 1}, tokens});
    Append(firsts, sequence, 0);
  }

  void RunGroup(TokenFrame& frame, std::span<double> seconds) const {
    using Clock = std::chrono::steady_clock;
    const std::vector<TokenStage>& stages = block_->stages.stages;
    for (size_t i = 0; i < stages.size() && frame.rows[0].count > 0; ++i) {
      const Clock::time_point start = seconds.empty() ? Clock::time_point() : Clock::now();
      try {
        stages[i].run(frame);
      } catch (const Error&) {
        RethrowWithContext(
            Cat("node ", Quote(stages[i].description.name), " (", stages[i].description.op, ")"));
      }
      if (!seconds.empty())
        seconds[i] += std::chrono::duration<double>(Clock::now() - start).count();
    }
    for (TokenRows& rows : frame.rows) {
      rows.count = 0;
      rows.runs = rows.runs.first(0);
    }
  }

  std::shared_ptr<const CompiledBlock> block_;
  std::vector<TokenInput> inputs_;
  int64_t sequences_ = 0;
  int64_t length_ = 0;
  /// The most rows in a group.
  int64_t capacity_ = 0;
  size_t attention_bytes_ = 0;
  size_t values_at_ = 0;
};

void InferBlock(const CompiledBlock& block, InferContext& context) {
  const TokenGrid grid = GridOf(block, context);
  for (int i = 0; i < context.num_outputs(); ++i) {
    const TokenOutput& output = block.code.outputs[i];
    Shape shape = grid.axes;
    if (output.first_only && shape[1] != 0) shape[1] = 1;
    shape.push_back(block.code.instructions[output.instruction].width);
    context.SetShape(i, std::move(shape));
  }
}

/// Sequences are apart. Slices of a batch would undo the packing of its real tokens, though.
std::vector<AxisLink> BlockAxes(const CompiledBlock& block, const NodeFacts& facts) {
  if (block.code.drops_padding) return {};
  std::vector<std::optional<int>> input_axes(facts.num_inputs());
  const auto link = [&](int slot, const Shape& axes, int full_rank) {
    if (Rank(axes) == full_rank && axes[0] != 1) input_axes[slot] = 0;
  };
  for (const int source : block.sources) {
    const TokenInstruction& reader = block.code.instructions[source];
    link(reader.inputs[0], GridAxesOf(reader, facts.shape(reader.inputs[0])),
         Rank(facts.output_shape()) - 1);
  }
  for (const auto& [inputs, heads] : block.terms) {
    for (const int slot : inputs) link(slot, facts.shape(slot), 4);
  }
  std::vector<AxisLink> links;
  for (int output = 0; output < facts.num_outputs(); ++output)
    links.push_back({output, 0, input_axes});
  return links;
}

}  // namespace

std::unique_ptr<Operator> MakeTokenBlock(TokenCode code, int num_inputs, WeightCache& weights) {
  FuseInstructions(code);
  auto compiled = std::make_shared<CompiledBlock>(CompiledBlock{std::move(code)});
  compiled->stages = LowerToStages(compiled->code, weights);
  for (int i = 0; i < std::ssize(compiled->code.instructions); ++i) {
    const TokenInstruction& instruction = compiled->code.instructions[i];
    if (instruction.operands.empty()) compiled->sources.push_back(i);
    if (const auto* heads = instruction.As<kernels::AttentionHeads>()) {
      compiled->attentions.push_back(*heads);
      compiled->terms.emplace(instruction.inputs, heads->heads);
    }
  }
  const std::shared_ptr<const CompiledBlock> block = std::move(compiled);
  auto op = std::make_unique<Operator>(
      Operator{.name = "(tokens)",
               .inputs = {},
               .outputs =
                   [count = block->code.outputs.size()](const Node& /*node*/) {
                     std::vector<std::string> slots;
                     for (size_t i = 0; i < count; ++i) slots.push_back(Cat("output", i));
                     return slots;
                   },
               .infer_type =
                   [](InferContext& context) {
                     for (int i = 0; i < context.num_outputs(); ++i)
                       context.SetType(i, DType::kFloat32);
                   },
               .infer = [=](InferContext& context) { InferBlock(*block, context); },
               .prepare =
                   [=](const PrepareContext& context) {
                     const auto build = [=, &context](const Placement& /*placement*/) {
                       return std::make_unique<TokenBlockKernel>(block, context);
                     };
                     return std::vector{KernelCandidate{.build = build}};
                   },
               .axes = [=](const NodeFacts& facts) { return BlockAxes(*block, facts); }});
  for (int i = 0; i < num_inputs; ++i) op->inputs.push_back({Cat("input", i)});
  return op;
}

}  // namespace octavo
