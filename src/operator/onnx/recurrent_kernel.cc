#include <algorithm>
#include <cmath>

#include "core/check.h"
#include "core/parallel.h"
#include "core/shape.h"
#include "core/weights.h"
#include "kernels/onednn/matrix_product.h"
#include "kernels/recurrent/gates.h"
#include "kernels/tokens/token_linear.h"
#include "operator/onnx/recurrent_parts.h"

namespace octavo {
namespace {

/// Fills `count` rows with the `size` numbers of `row`, or with zeros if that is null.
void FillRows(const float* row, int64_t size, int64_t count, kernels::Rows rows) {
  for (int64_t i = 0; i < count; ++i) {
    row == nullptr ? std::fill_n(rows[i], size, 0.0F) : std::copy_n(row, size, rows[i]);
  }
}

/// Some gates of one direction, from W or from R with its half of B. Constant weights are packed.
class GateProduct {
 public:
  /// The rows [begin, end) of that direction.
  GateProduct(const PrepareContext& context, const std::string& slot, int64_t direction,
              int64_t begin, int64_t end)
      : weight_slot_(context.node().SlotIndex(slot)),
        bias_slot_(context.node().FindSlot("B")),
        outputs_(end - begin),
        depth_(context.shape(slot)[2]),
        first_row_(direction * context.shape(slot)[1] + begin),
        first_bias_((2 * direction + (slot == "R" ? 1 : 0)) * context.shape(slot)[1] + begin),
        rounds_(context.dtype(slot) == DType::kInt8),
        loops_(&kernels::BestRowKernels()) {
    const Tensor* weights = context.constant(slot);
    const Tensor* bias = bias_slot_ < 0 ? nullptr : context.constant(bias_slot_);
    if (weights == nullptr || depth_ == 0 || (bias_slot_ >= 0 && bias == nullptr)) {
      OCTAVO_REQUIRE(!rounds_, "int8 weights and their bias must be constants, and not empty");
      return;
    }
    kernels::LinearWeights layer = {weights->Reshaped({weights->size() / depth_, depth_})
                                        .Slice(first_row_, first_row_ + outputs_)};
    if (bias != nullptr)
      layer.bias = bias->Reshaped({bias->size()}).Slice(first_bias_, first_bias_ + outputs_);
    if (rounds_) {
      const std::vector<float> scales =
          RecurrentScales(context.constant("min_" + slot), context.constant("max_" + slot));
      layer.scales.assign(scales.begin() + first_row_, scales.begin() + first_row_ + outputs_);
    }
    packed_.emplace(layer, *loops_, context.weights());
  }

  bool is_packed() const { return packed_.has_value(); }
  int64_t ScratchBytes(int64_t rows) const {
    return rounds_ ? rows * kernels::CodeRow::Bytes(depth_) : 0;
  }

  /// The rows of `input` are dense.
  void Run(const KernelArgs& args, const float* input, int64_t rows, kernels::Rows output) const {
    if (!packed_) {
      FillRows(bias_slot_ < 0 ? nullptr : args.in<float>(bias_slot_) + first_bias_, outputs_, rows,
               output);
      if (rows == 0 || depth_ == 0) return;
      AddMatrixProduct(rows, outputs_, depth_, 1, {input, depth_},
                       {args.in<float>(weight_slot_) + first_row_ * depth_, depth_, true},
                       output.data, output.stride);
      return;
    }
    const kernels::CodeRows codes = {args.scratch, depth_};
    for (int64_t row = 0; row < rows && rounds_; ++row) {
      loops_->quantize(input + row * depth_, depth_, {}, codes[row]);
    }
    packed_->Run({.rows = rows, .floats = {input, depth_}, .codes = codes, .output = output});
  }

 private:
  int weight_slot_;
  int bias_slot_;
  int64_t outputs_;
  int64_t depth_;
  int64_t first_row_;
  int64_t first_bias_;
  bool rounds_;
  const kernels::RowKernels* loops_;
  std::optional<kernels::TokenLinear> packed_;
};

class RecurrentKernel final : public Kernel {
 public:
  RecurrentKernel(Cell cell, const PrepareContext& context)
      : cell_(cell),
        params_(context.params<RecurrentParams>()),
        functions_(GateFunctions(cell, params_)),
        steps_(context.shape("X")[0]),
        batch_(context.shape("X")[1]),
        hidden_(params_.hidden_size),
        width_(GateCount(cell) * hidden_),
        lengths_slot_(context.node().FindSlot("sequence_lens")),
        state_slot_(context.node().FindSlot("initial_h")),
        cell_slot_(context.node().FindSlot("initial_c")),
        peephole_slot_(context.node().FindSlot("P")) {
    if (HasUsualGates(cell, params_) && peephole_slot_ < 0) gates_ = &kernels::BestGateKernels();
    const int64_t at_once = resets_first() ? 2 * hidden_ : width_;
    for (int64_t i = 0; i < params_.directions(); ++i) {
      directions_.push_back({{context, "W", i, 0, width_}, {context, "R", i, 0, at_once}});
      if (resets_first()) directions_.back().candidate.emplace(context, "R", i, at_once, width_);
    }
    code_bytes_ = std::max(directions_[0].input.ScratchBytes(steps_ * batch_),
                           directions_[0].recurrence.ScratchBytes(batch_));
  }

  std::string name() const override {
    if (code_bytes_ > 0) return "highway:recurrent_int8";
    return directions_[0].recurrence.is_packed() ? "highway:recurrent" : "plain:recurrent";
  }
  size_t scratch_bytes() const override {
    return code_bytes_ + NumElements({steps_ + 2, batch_, width_}) * sizeof(float);
  }

  void Run(const KernelArgs& args) const override {
    for (int64_t sample = 0; sample < batch_; ++sample) {
      OCTAVO_REQUIRE(Length(args, sample) >= 0 && Length(args, sample) <= steps_,
                     "a sequence length of ", Length(args, sample), " does not fit ", steps_,
                     " time steps");
    }
    for (int64_t direction = 0; direction < params_.directions(); ++direction) {
      RunDirection(args, direction);
    }
  }

 private:
  struct Products {
    GateProduct input;
    GateProduct recurrence;
    /// Of a GRU that resets its state first.
    std::optional<GateProduct> candidate;
  };

  /// What one direction has for gates other than the usual.
  struct Pass {
    const GateFunction* functions;
    /// Null if the node has none.
    const float* peepholes;
  };

  bool resets_first() const { return cell_ == Cell::kGru && !params_.linear_before_reset; }

  int64_t Length(const KernelArgs& args, int64_t sample) const {
    return lengths_slot_ < 0 ? steps_ : args.in<int32_t>(lengths_slot_)[sample];
  }

  float Apply(const GateFunction& gate, float x) const {
    if (params_.clip) x = std::clamp(x, -*params_.clip, *params_.clip);
    return gate.function(x, gate.alpha, gate.beta);
  }

  void RunDirection(const KernelArgs& args, int64_t direction) const {
    const auto part = [&](int slot, int64_t size) {
      return slot < 0 ? nullptr : args.in<float>(slot) + direction * size;
    };
    const Products& products = directions_[direction];
    const Pass pass = {&functions_[direction * functions_.size() / params_.directions()],
                       part(peephole_slot_, 3 * hidden_)};
    const int64_t size = batch_ * hidden_;
    const kernels::Rows from_input = {reinterpret_cast<float*>(args.scratch + code_bytes_), width_};
    const kernels::Rows from_state = from_input.From(steps_ * batch_);
    float* reset_state = from_state[batch_];
    const kernels::Rows state = {args.out<float>(1) + direction * size, hidden_};
    const kernels::Rows cell = {
        cell_ == Cell::kLstm ? args.out<float>(2) + direction * size : nullptr, hidden_};
    FillRows(part(state_slot_, size), size, 1, state);
    if (cell.data != nullptr) FillRows(part(cell_slot_, size), size, 1, cell);
    products.input.Run(args, args.in<float>(0), steps_ * batch_, from_input);

    const bool backwards =
        direction == 1 || params_.direction == RecurrentParams::Direction::kReverse;
    for (int64_t step = 0; step < steps_; ++step) {
      const int64_t time = backwards ? steps_ - 1 - step : step;
      const auto step_of = [&](int64_t sample) {
        return kernels::GateStep{hidden_, from_input[time * batch_ + sample], from_state[sample],
                                 state[sample], cell.From(sample).data};
      };
      products.recurrence.Run(args, state.data, batch_, from_state);
      if (products.candidate) {
        for (int64_t i = 0; i < batch_; ++i) Reset(pass, step_of(i), reset_state + i * hidden_);
        products.candidate->Run(args, reset_state, batch_, from_state.From(0, 2 * hidden_));
      }
      const kernels::Rows output = {
          args.out<float>(0) + (time * params_.directions() + direction) * size, hidden_};
      for (int64_t sample = 0; sample < batch_; ++sample) {
        const bool live = time < Length(args, sample);
        if (live) Advance(pass, step_of(sample));
        FillRows(live ? state[sample] : nullptr, hidden_, 1, output.From(sample));
      }
    }
  }

  static float SumOf(const kernels::GateStep& step, int gate, int64_t i) {
    return step.from_input[gate * step.hidden + i] + step.from_state[gate * step.hidden + i];
  }

  void Reset(const Pass& pass, const kernels::GateStep& step, float* result) const {
    if (gates_ != nullptr) return gates_->reset_state(step, result);
    for (int64_t i = 0; i < hidden_; ++i) {
      result[i] = Apply(pass.functions[0], SumOf(step, 1, i)) * step.state[i];
    }
  }

  void Advance(const Pass& pass, const kernels::GateStep& step) const {
    if (cell_ == Cell::kLstm) {
      gates_ != nullptr ? gates_->advance_lstm(step) : AdvanceLstm(pass, step);
    } else if (cell_ == Cell::kGru) {
      gates_ != nullptr ? gates_->advance_gru(step, resets_first()) : AdvanceGru(pass, step);
    } else {
      for (int64_t i = 0; i < hidden_; ++i)
        step.state[i] = Apply(pass.functions[0], SumOf(step, 0, i));
    }
  }

  /// The gates are input, output, forget and candidate.
  void AdvanceLstm(const Pass& pass, const kernels::GateStep& step) const {
    const GateFunction& squash = pass.functions[2];
    for (int64_t i = 0; i < hidden_; ++i) {
      float& cell = step.cell[i];
      const auto open = [&](int gate) {
        const float peephole = pass.peepholes == nullptr ? 0 : pass.peepholes[gate * hidden_ + i];
        return Apply(pass.functions[0], SumOf(step, gate, i) + peephole * cell);
      };
      const float input = open(0);
      const float forget = params_.input_forget ? 1 - input : open(2);
      cell = forget * cell + input * Apply(pass.functions[1], SumOf(step, 3, i));
      step.state[i] = open(1) * squash.function(cell, squash.alpha, squash.beta);
    }
  }

  /// The gates are update, reset and candidate.
  void AdvanceGru(const Pass& pass, const kernels::GateStep& step) const {
    for (int64_t i = 0; i < hidden_; ++i) {
      const float update = Apply(pass.functions[0], SumOf(step, 0, i));
      const float reset = resets_first() ? 1 : Apply(pass.functions[0], SumOf(step, 1, i));
      const int64_t last = 2 * hidden_ + i;
      const float fresh =
          Apply(pass.functions[1], step.from_input[last] + reset * step.from_state[last]);
      step.state[i] = (1 - update) * fresh + update * step.state[i];
    }
  }

  Cell cell_;
  RecurrentParams params_;
  std::vector<GateFunction> functions_;
  int64_t steps_;
  int64_t batch_;
  int64_t hidden_;
  /// Of all the gates side by side.
  int64_t width_;
  // -1 for an input that the node lacks.
  int lengths_slot_;
  int state_slot_;
  int cell_slot_;
  int peephole_slot_;
  /// Null unless the gates are the usual ones.
  const kernels::GateKernels* gates_ = nullptr;
  std::vector<Products> directions_;
  /// The scratch starts with the codes of a product's input.
  int64_t code_bytes_ = 0;
};

}  // namespace

std::vector<float> RecurrentScales(const Tensor* lows, const Tensor* highs) {
  OCTAVO_REQUIRE(lows && highs, "the ranges of the weights must be constants");
  std::vector<float> scales(lows->size());
  std::ranges::transform(lows->values<float>(), highs->values<float>(), scales.begin(),
                         [](float low, float high) { return WeightScale(std::max(-low, high)); });
  return scales;
}

std::unique_ptr<Kernel> MakeRecurrentKernel(Cell cell, const PrepareContext& context) {
  return std::make_unique<RecurrentKernel>(cell, context);
}

}  // namespace octavo
