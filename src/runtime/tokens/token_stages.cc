#include "runtime/tokens/token_stages.h"

#include <algorithm>
#include <deque>
#include <map>

#include "core/parallel.h"
#include "core/shape.h"
#include "kernels/tokens/token_linear.h"
#include "runtime/memory_plan.h"

namespace octavo {
namespace {

using kernels::Rows;

/// Where the rows of a value lie.
struct RowBuffer {
  /// Times the number of rows, it is the place in the frame. It is filled in last.
  const size_t* offset = nullptr;
  int lifetime = -1;
  int64_t width = 0;
  int64_t stride = 0;
  int64_t column = 0;

  std::byte* Start(const TokenFrame& frame) const {
    return frame.values + *offset * frame.rows[0].count;
  }
  Rows In(const TokenFrame& frame) const {
    return offset == nullptr ? Rows()
                             : Rows{reinterpret_cast<float*>(Start(frame)) + column, stride};
  }
  kernels::CodeRows CodesIn(const TokenFrame& frame) const { return {Start(frame), width}; }
};

using RowWork = std::function<void(const TokenFrame& frame, const TokenRows& rows, int64_t row)>;

/// Work that each row goes through while it is in the first cache.
struct RowPass {
  std::vector<RowWork> works;
  int64_t width = 0;
};

struct LayerCall {
  kernels::TokenLinear layer;
  kernels::RowActivation activation;
  RowBuffer addend;
  RowBuffer output;
};

/// Linear layers that read one value, such as the query, key and value.
struct LayerPass {
  RowBuffer input;
  std::vector<LayerCall> calls;

  void Run(const TokenFrame& frame, int64_t rows) const {
    int64_t pieces = 0;
    for (const LayerCall& call : calls) pieces += call.layer.NumPieces(rows);
    ParallelFor(
        pieces, calls[0].layer.Grain(rows), [&](int64_t begin, int64_t end, int /*thread*/) {
          for (const LayerCall& call : calls) {
            const int64_t count = call.layer.NumPieces(rows);
            call.layer.RunPieces({rows, input.In(frame), input.CodesIn(frame), call.activation,
                                  call.addend.In(frame), call.output.In(frame)},
                                 std::max<int64_t>(begin, 0), std::min(end, count));
            begin -= count;
            end -= count;
          }
        });
  }
};

int64_t EntryOf(const TokenInput& input, const TokenRows& rows, int64_t row) {
  return rows.sequences[row] * input.sequence_stride + rows.places[row] * input.place_stride;
}

int64_t IndexAt(const TokenInput& input, const void* data, int64_t entry) {
  if (input.dtype == DType::kInt64) return static_cast<const int64_t*>(data)[entry];
  const auto* bytes = static_cast<const std::byte*>(data) + entry * SizeOf(input.dtype);
  return Tensor::View(input.dtype, {}, bytes).As(DType::kInt64).values<int64_t>()[0];
}

std::shared_ptr<const kernels::RowAffine> ForEachChannel(kernels::RowAffine affine, int64_t width) {
  affine.gain.resize(width, affine.gain[0]);
  affine.offset.resize(width, affine.offset[0]);
  return std::make_shared<const kernels::RowAffine>(std::move(affine));
}

class Lowering {
 public:
  Lowering(const TokenCode& code, WeightCache& weights)
      : code_(code),
        weights_(weights),
        readers_(ReadersOf(code)),
        first_only_(FindFirstOnly(code)),
        values_(code.instructions.size()) {}

  TokenStages Finish() && {
    for (int i = 0; i < std::ssize(code_.instructions); ++i) {
      const TokenInstruction& instruction = code_.instructions[i];
      if (instruction.removed) continue;
      if (const auto* operation = std::get_if<kernels::RowOperation>(&instruction.operation)) {
        std::visit([&](const auto& kind) { values_[i] = Lower(i, kind); }, *operation);
      } else {
        values_[i] = Load(i);
      }
      for (int output = 0; output < std::ssize(code_.outputs); ++output) {
        if (code_.outputs[output].instruction == i) Store(output);
      }
    }
    const MemoryPlan plan = PlanMemory(lifetimes_);
    std::ranges::copy(plan.offsets, offsets_->begin());
    return {std::move(stages_), plan.bytes};
  }

 private:
  RowBuffer NewBuffer(int64_t width, int64_t bytes) {
    const int stage = static_cast<int>(stages_.size()) - 1;
    lifetimes_.push_back({static_cast<size_t>(bytes), stage, stage});
    return {&offsets_->emplace_back(), static_cast<int>(lifetimes_.size()) - 1, width, bytes / 4};
  }
  /// Rows are an odd number of lines apart, so that they do not compete for one set of the cache.
  RowBuffer NewFloats(int64_t width) { return NewBuffer(width, 64 * (CeilDiv(width, 16) | 1)); }

  RowBuffer Read(const RowBuffer& buffer) {
    lifetimes_[buffer.lifetime].last_step = static_cast<int>(stages_.size()) - 1;
    return buffer;
  }

  void NewStage(bool first_only, const LayerProfile& description, std::string kernel,
                std::function<void(const TokenFrame&)> run) {
    row_pass_.reset();
    layer_pass_.reset();
    // Each stage keeps the offsets alive.
    stages_.push_back(
        {[run = std::move(run), offsets = offsets_](const TokenFrame& frame) { run(frame); },
         description, first_only});
    stages_.back().description.kernel = std::move(kernel);
  }

  void Note(const LayerProfile& description) {
    LayerProfile& stage = stages_.back().description;
    for (const std::string& origin : description.origins) {
      if (std::ranges::count(stage.origins, origin) == 0) stage.origins.push_back(origin);
    }
    stage.quantized |= description.quantized;
  }

  /// Joins the last stage if that is a pass over the same rows.
  void OpenRowPass(bool first_only, const LayerProfile& description, const std::string& name) {
    if (row_pass_ && stages_.back().first_only == first_only) {
      std::string& kernel = stages_.back().description.kernel;
      if (kernel.find(name) == std::string::npos) kernel += "+" + name;
      return Note(description);
    }
    const auto pass = std::make_shared<RowPass>();
    NewStage(first_only, description, "highway:" + name, [=](const TokenFrame& frame) {
      const TokenRows& rows = frame.rows[first_only];
      ParallelFor(rows.count, GrainFor(pass->width),
                  [&](int64_t begin, int64_t end, int /*thread*/) {
                    for (int64_t row = begin; row < end; ++row) {
                      for (const RowWork& work : pass->works) work(frame, rows, row);
                    }
                  });
    });
    row_pass_ = pass;
  }

  void AddWork(int64_t width, RowWork work) {
    row_pass_->works.push_back(std::move(work));
    row_pass_->width += width;
  }

  /// The rows of a value for a reader that takes all tokens, or the first ones.
  RowBuffer RowsOf(int value, bool first_only) {
    if (first_only_[value] == first_only) return values_[value];
    if (const auto picked = firsts_.find(value); picked != firsts_.end()) return picked->second;
    OpenRowPass(true, {.name = code_.instructions[value].description.name, .op = "(first tokens)"},
                "pick");
    const RowBuffer x = Read(values_[value]);
    const RowBuffer y = NewFloats(x.width);
    AddWork(x.width, [=](const TokenFrame& frame, const TokenRows& rows, int64_t row) {
      std::copy_n(x.In(frame)[rows.runs[row].keys.first_row], x.width, y.In(frame)[row]);
    });
    return firsts_[value] = y;
  }

  RowBuffer Operand(int index, size_t side) {
    return RowsOf(code_.instructions[index].operands[side], first_only_[index]);
  }

  /// Adds `map(x, y)` of an instruction's only operand.
  template <class Map>
  RowBuffer MapRows(int index, const std::string& name, const Map& map) {
    const RowBuffer x = Operand(index, 0);
    OpenRowPass(first_only_[index], code_.instructions[index].description, name);
    const RowBuffer y = NewFloats(Read(x).width);
    AddWork(x.width, [=](const TokenFrame& frame, const TokenRows& /*rows*/, int64_t row) {
      map(x.In(frame)[row], x.width, y.In(frame)[row]);
    });
    return y;
  }

  /// Adds `read(input, data, entry, y)` of an instruction's only input.
  template <class Reader>
  RowBuffer ReadRows(int index, const std::string& name, const Reader& read) {
    const TokenInstruction& instruction = code_.instructions[index];
    OpenRowPass(first_only_[index], instruction.description, name);
    const RowBuffer y = NewFloats(instruction.width);
    AddWork(y.width, [=, input = instruction.inputs[0]](const TokenFrame& frame,
                                                        const TokenRows& rows, int64_t row) {
      read(frame.inputs[input], frame.args.inputs[input], EntryOf(frame.inputs[input], rows, row),
           y.In(frame)[row]);
    });
    return y;
  }

  RowBuffer Load(int index) {
    return ReadRows(index, "load",
                    [width = code_.instructions[index].width](
                        const TokenInput& /*input*/, const void* data, int64_t entry, float* y) {
                      std::copy_n(static_cast<const float*>(data) + entry * width, width, y);
                    });
  }

  void Store(int output) {
    const auto [value, first_only] = code_.outputs[output];
    const RowBuffer x = RowsOf(value, first_only);
    OpenRowPass(first_only, {.name = code_.instructions[value].description.name, .op = "(tokens)"},
                "store");
    AddWork(Read(x).width, [=](const TokenFrame& frame, const TokenRows& rows, int64_t row) {
      const int64_t entry =
          rows.sequences[row] * (first_only ? 1 : frame.length) + rows.places[row];
      std::copy_n(x.In(frame)[row], x.width, frame.args.out<float>(output) + entry * x.width);
    });
  }

  RowBuffer Lower(int index, const kernels::RowLookup& lookup) {
    return ReadRows(index, "lookup",
                    [lookup](const TokenInput& input, const void* data, int64_t entry, float* y) {
                      kernels::LookUpRow(lookup, IndexAt(input, data, entry), y);
                    });
  }

  RowBuffer Lower(int index, const kernels::RowNorm& norm) {
    return MapRows(index, "norm",
                   [norm, normalize = kernels_.normalize](const float* x, int64_t width, float* y) {
                     normalize(x, width, static_cast<const float*>(norm.gamma.data()),
                               norm.beta ? static_cast<const float*>(norm.beta->data()) : nullptr,
                               norm.eps, y);
                   });
  }

  RowBuffer Lower(int index, const kernels::RowFunction& function) {
    return MapRows(
        index, "activate",
        [function, activate = kernels_.activate](const float* x, int64_t width, float* y) {
          if (!function.scalar) return activate(x, width, function.activation, y);
          std::transform(x, x + width, y, std::cref(function.scalar));
        });
  }

  /// Whether an affine map is left to the rounding of the INT8 layers, which alone read it.
  bool IsLeftToRounding(int index) const {
    return code_.instructions[index].As<kernels::RowAffine>() != nullptr &&
           std::ranges::all_of(readers_[index], [&](int reader) {
             if (reader == TokenInstruction::kNone) return false;
             const TokenInstruction& layer = code_.instructions[reader];
             const auto* linear = layer.As<kernels::LinearWeights>();
             return linear != nullptr && linear->quantized() &&
                    (layer.operands.size() == 1 || layer.operands[1] != index);
           });
  }

  RowBuffer Lower(int index, const kernels::RowAffine& affine) {
    if (IsLeftToRounding(index)) return {};
    return MapRows(index, "affine",
                   [map = ForEachChannel(affine, code_.instructions[index].width),
                    run = kernels_.map_channels](const float* x, int64_t width, float* y) {
                     run(x, width, {map->gain.data(), map->offset.data()}, y);
                   });
  }

  RowBuffer Lower(int index, kernels::RowArithmetic arithmetic) {
    const RowBuffer a = Operand(index, 0);
    const RowBuffer b = Operand(index, 1);
    OpenRowPass(first_only_[index], code_.instructions[index].description, "arithmetic");
    const RowBuffer y = NewFloats(Read(a).width);
    AddWork(Read(b).width, [=, combine = kernels_.combine](const TokenFrame& frame,
                                                           const TokenRows& /*rows*/, int64_t row) {
      combine(a.In(frame)[row], b.In(frame)[row], y.width, arithmetic, y.In(frame)[row]);
    });
    return y;
  }

  RowBuffer Lower(int index, kernels::RowSlice slice) {
    RowBuffer view = Operand(index, 0);
    view.column += slice.begin;
    view.width = slice.width;
    return view;
  }

  /// The codes of a value, which all its INT8 readers share.
  RowBuffer CodesOf(int value, bool first_only) {
    if (const auto found = codes_.find({value, first_only}); found != codes_.end())
      return found->second;
    const TokenInstruction& instruction = code_.instructions[value];
    const bool maps = IsLeftToRounding(value);
    const auto map =
        maps ? ForEachChannel(*instruction.As<kernels::RowAffine>(), instruction.width) : nullptr;
    const RowBuffer x = RowsOf(maps ? instruction.operands[0] : value, first_only);
    OpenRowPass(first_only,
                {.name = instruction.description.name + "_quantize",
                 .op = "(token ranges)",
                 .quantized = true},
                "quantize");
    const RowBuffer y = NewBuffer(Read(x).width, kernels::CodeRow::Bytes(x.width));
    AddWork(x.width, [=, quantize = kernels_.quantize](const TokenFrame& frame,
                                                       const TokenRows& /*rows*/, int64_t row) {
      quantize(
          x.In(frame)[row], x.width,
          maps ? kernels::ChannelMap{map->gain.data(), map->offset.data()} : kernels::ChannelMap{},
          y.CodesIn(frame)[row]);
    });
    return codes_[{value, first_only}] = y;
  }

  RowBuffer Lower(int index, const kernels::LinearWeights& linear) {
    const TokenInstruction& instruction = code_.instructions[index];
    const bool first_only = first_only_[index];
    const bool adds = instruction.operands.size() > 1;
    const RowBuffer addend = adds ? Operand(index, 1) : RowBuffer();
    const RowBuffer x =
        linear.quantized() ? CodesOf(instruction.operands[0], first_only) : Operand(index, 0);
    kernels::TokenLinear layer(linear, kernels_, weights_);
    // An addend may be the result of a layer in the same pass.
    if (layer_pass_ && !adds && layer_pass_->input.offset == x.offset &&
        layer_pass_->input.column == x.column) {
      Note(instruction.description);
    } else {
      const auto pass = std::make_shared<LayerPass>(LayerPass{x});
      NewStage(first_only, instruction.description, layer.name(),
               [=](const TokenFrame& frame) { pass->Run(frame, frame.rows[first_only].count); });
      layer_pass_ = pass;
    }
    Read(x);
    if (adds) Read(addend);
    stages_.back().description.multiplies += linear.weights.size();
    layer_pass_->calls.push_back(
        {std::move(layer), instruction.activation, addend, NewFloats(instruction.width)});
    return layer_pass_->calls.back().output;
  }

  /// Whether a value comes from an INT8 layer, in whose noise a rounding to 16 bits is lost.
  bool IsInt8Result(int index) const {
    const TokenInstruction& instruction = code_.instructions[index];
    if (const auto* linear = instruction.As<kernels::LinearWeights>()) return linear->quantized();
    return instruction.operands.size() == 1 && IsInt8Result(instruction.operands[0]);
  }

  RowBuffer Lower(int index, kernels::AttentionHeads heads) {
    const TokenInstruction& instruction = code_.instructions[index];
    heads.may_round = std::ranges::all_of(instruction.operands,
                                          [&](int operand) { return IsInt8Result(operand); });
    const bool first_only = first_only_[index];
    const RowBuffer query = Operand(index, 0);
    const RowBuffer key = values_[instruction.operands[1]];
    const RowBuffer value = values_[instruction.operands[2]];
    const auto output = std::make_shared<RowBuffer>();
    NewStage(first_only, instruction.description,
             heads.may_round ? "highway:attention_int16" : "highway:attention",
             [=, &kernels = kernels_, from = instruction.inputs](const TokenFrame& frame) {
               std::array<kernels::ScoreTerm, kernels::kMostScoreTerms> terms;
               kernels::RunAttention(
                   kernels,
                   {heads, query.In(frame), key.In(frame), value.In(frame),
                    frame.Terms(from, terms), frame.rows[first_only].runs, output->In(frame)},
                   frame.attention_scratch, frame.attention_bytes);
             });
    stages_.back().attends = true;
    stages_.back().description.multiplies = heads.heads * (heads.key_size + heads.value_size);
    for (const RowBuffer& operand : {query, key, value}) Read(operand);
    return *output = NewFloats(instruction.width);
  }

  const TokenCode& code_;
  WeightCache& weights_;
  const kernels::RowKernels& kernels_ = kernels::BestRowKernels();
  std::vector<std::vector<int>> readers_;
  // By instruction.
  std::vector<bool> first_only_;
  std::vector<RowBuffer> values_;
  std::map<int, RowBuffer> firsts_;
  std::map<std::pair<int, bool>, RowBuffer> codes_;

  std::vector<TokenStage> stages_;
  /// The last stage, if it is of that kind.
  std::shared_ptr<RowPass> row_pass_;
  std::shared_ptr<LayerPass> layer_pass_;
  std::vector<Lifetime> lifetimes_;
  std::shared_ptr<std::deque<size_t>> offsets_ = std::make_shared<std::deque<size_t>>();
};

}  // namespace

std::span<const kernels::ScoreTerm> TokenFrame::Terms(const std::vector<int>& from,
                                                      std::span<kernels::ScoreTerm> storage) const {
  for (size_t i = 0; i < from.size(); ++i)
    storage[i] = {args.in<float>(from[i]), inputs[from[i]].shape};
  return storage.first(from.size());
}

TokenStages LowerToStages(const TokenCode& code, WeightCache& weights) {
  return Lowering(code, weights).Finish();
}

}  // namespace octavo
