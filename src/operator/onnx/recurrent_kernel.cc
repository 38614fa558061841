#include <algorithm>

#include "core/check.h"
#include "core/shape.h"
#include "kernels/onednn/matrix_product.h"
#include "operator/onnx/recurrent.h"

namespace octavo {
namespace {

/// Adds a (rows, depth) times the transpose of b (columns, depth) to c (rows, columns).
void AddProduct(int64_t rows, int64_t columns, int64_t depth, const float* a, const float* b,
                float* c) {
  AddMatrixProduct(rows, columns, depth, 1, {a, depth}, {b, depth, true}, c, columns);
}

class RecurrentKernel final : public Kernel {
 public:
  RecurrentKernel(Cell cell, const PrepareContext& context)
      : cell_(cell),
        params_(context.params<RecurrentParams>()),
        functions_(GateFunctions(cell, params_)),
        steps_(context.shape("X")[0]),
        batch_(context.shape("X")[1]),
        features_(context.shape("X")[2]),
        hidden_(params_.hidden_size),
        width_(GateCount(cell) * hidden_),
        bias_slot_(context.node().FindSlot("B")),
        lengths_slot_(context.node().FindSlot("sequence_lens")),
        state_slot_(context.node().FindSlot("initial_h")),
        cell_slot_(context.node().FindSlot("initial_c")),
        peephole_slot_(context.node().FindSlot("P")) {}

  std::string name() const override { return "plain:recurrent"; }
  size_t scratch_bytes() const override {
    return NumElements({steps_ + 2, batch_, width_}) * sizeof(float);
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
  /// One direction's weights and working memory. Rows are samples.
  struct Pass {
    const GateFunction* functions;
    const float* recurrence;
    /// Null if the node has none.
    const float* recurrent_bias;
    const float* peepholes;
    float* state;
    float* cell;
    /// The state's share of each gate.
    float* from_state;
    float* reset_state;
  };

  int64_t Length(const KernelArgs& args, int64_t sample) const {
    return lengths_slot_ < 0 ? steps_ : args.in<int32_t>(lengths_slot_)[sample];
  }

  float Apply(const GateFunction& gate, float x) const {
    if (params_.clip) x = std::clamp(x, -*params_.clip, *params_.clip);
    return gate.function(x, gate.alpha, gate.beta);
  }

  /// Fills `count` rows with the `size` numbers of `row`, or with zeros if that is null.
  static void FillRows(const float* row, int64_t size, int64_t count, float* rows) {
    if (row == nullptr) std::fill_n(rows, count * size, 0.0F);
    for (int64_t i = 0; i < count && row != nullptr; ++i) std::copy_n(row, size, rows + i * size);
  }

  void RunDirection(const KernelArgs& args, int64_t direction) const {
    const auto part = [&](int slot, int64_t size) {
      return slot < 0 ? nullptr : args.in<float>(slot) + direction * size;
    };
    const int64_t state_size = batch_ * hidden_;
    const float* bias = part(bias_slot_, 2 * width_);
    auto* from_input = reinterpret_cast<float*>(args.scratch);
    const Pass pass = {
        .functions = &functions_[direction * functions_.size() / params_.directions()],
        .recurrence = part(2, width_ * hidden_),
        .recurrent_bias = bias == nullptr ? nullptr : bias + width_,
        .peepholes = part(peephole_slot_, 3 * hidden_),
        .state = args.out<float>(1) + direction * state_size,
        .cell = cell_ == Cell::kLstm ? args.out<float>(2) + direction * state_size : nullptr,
        .from_state = from_input + steps_ * batch_ * width_,
        .reset_state = from_input + (steps_ + 1) * batch_ * width_};
    FillRows(part(state_slot_, state_size), state_size, 1, pass.state);
    if (pass.cell != nullptr) FillRows(part(cell_slot_, state_size), state_size, 1, pass.cell);
    FillRows(bias, width_, steps_ * batch_, from_input);
    AddProduct(steps_ * batch_, width_, features_, args.in<float>(0), part(1, width_ * features_),
               from_input);

    const bool backwards =
        direction == 1 || params_.direction == RecurrentParams::Direction::kReverse;
    for (int64_t step = 0; step < steps_; ++step) {
      const int64_t time = backwards ? steps_ - 1 - step : step;
      const float* gates = from_input + time * batch_ * width_;
      FillRows(pass.recurrent_bias, width_, batch_, pass.from_state);
      AddProduct(batch_, width_, hidden_, pass.state, pass.recurrence, pass.from_state);
      float* output = args.out<float>(0) + (time * params_.directions() + direction) * state_size;
      for (int64_t sample = 0; sample < batch_; ++sample) {
        const bool live = time < Length(args, sample);
        if (live) Advance(pass, sample, gates + sample * width_);
        FillRows(live ? pass.state + sample * hidden_ : nullptr, hidden_, 1,
                 output + sample * hidden_);
      }
    }
  }

  void Advance(const Pass& pass, int64_t sample, const float* from_input) const {
    float* from_state = pass.from_state + sample * width_;
    float* state = pass.state + sample * hidden_;
    if (cell_ == Cell::kLstm) {
      AdvanceLstm(pass, from_input, from_state, state, pass.cell + sample * hidden_);
    } else if (cell_ == Cell::kGru) {
      AdvanceGru(pass, from_input, from_state, state);
    } else {
      for (int64_t i = 0; i < hidden_; ++i) {
        state[i] = Apply(pass.functions[0], from_input[i] + from_state[i]);
      }
    }
  }

  /// The gates are input, output, forget and candidate.
  void AdvanceLstm(const Pass& pass, const float* from_input, const float* from_state, float* state,
                   float* cell) const {
    const GateFunction& squash = pass.functions[2];
    for (int64_t i = 0; i < hidden_; ++i) {
      const auto sum = [&](int gate) {
        return from_input[gate * hidden_ + i] + from_state[gate * hidden_ + i];
      };
      const auto open = [&](int gate) {
        const float peephole = pass.peepholes == nullptr ? 0 : pass.peepholes[gate * hidden_ + i];
        return Apply(pass.functions[0], sum(gate) + peephole * cell[i]);
      };
      const float input = open(0);
      const float forget = params_.input_forget ? 1 - input : open(2);
      cell[i] = forget * cell[i] + input * Apply(pass.functions[1], sum(3));
      state[i] = open(1) * squash.function(cell[i], squash.alpha, squash.beta);
    }
  }

  /// The gates are update, reset and candidate.
  void AdvanceGru(const Pass& pass, const float* from_input, float* from_state,
                  float* state) const {
    const auto open = [&](int64_t i) {
      return Apply(pass.functions[0], from_input[i] + from_state[i]);
    };
    const int64_t last = 2 * hidden_;
    float* candidate = from_state + last;
    if (params_.linear_before_reset) {
      for (int64_t i = 0; i < hidden_; ++i) candidate[i] *= open(hidden_ + i);
    } else {
      for (int64_t i = 0; i < hidden_; ++i) pass.reset_state[i] = open(hidden_ + i) * state[i];
      FillRows(pass.recurrent_bias == nullptr ? nullptr : pass.recurrent_bias + last, hidden_, 1,
               candidate);
      AddProduct(1, hidden_, hidden_, pass.reset_state, pass.recurrence + last * hidden_,
                 candidate);
    }
    for (int64_t i = 0; i < hidden_; ++i) {
      const float update = open(i);
      const float fresh = Apply(pass.functions[1], from_input[last + i] + candidate[i]);
      state[i] = (1 - update) * fresh + update * state[i];
    }
  }

  Cell cell_;
  RecurrentParams params_;
  std::vector<GateFunction> functions_;
  int64_t steps_;
  int64_t batch_;
  int64_t features_;
  int64_t hidden_;
  /// Of all the gates side by side.
  int64_t width_;
  // -1 for an input that the node lacks.
  int bias_slot_;
  int lengths_slot_;
  int state_slot_;
  int cell_slot_;
  int peephole_slot_;
};

}  // namespace

std::unique_ptr<Kernel> MakeRecurrentKernel(Cell cell, const PrepareContext& context) {
  return std::make_unique<RecurrentKernel>(cell, context);
}

}  // namespace octavo
