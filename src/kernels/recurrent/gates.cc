#include "kernels/recurrent/gates.h"

#include <algorithm>
#include <array>

#include "kernels/tokens/row_kernels.h"

namespace octavo::kernels {
namespace {

/// A part of one step, short enough for its gates to lie on the stack.
class GatePart {
 public:
  static constexpr int64_t kMost = 128;
  using Row = std::array<float, kMost>;

  GatePart(const GateStep& step, int64_t first, const RowKernels& loops)
      : step_(step), first_(first), count_(std::min(kMost, step.hidden - first)), loops_(loops) {}

  int64_t count() const { return count_; }
  float* state() const { return step_.state + first_; }
  float* cell() const { return step_.cell + first_; }
  const float* from_input(int gate) const {
    return step_.from_input + gate * step_.hidden + first_;
  }
  const float* from_state(int gate) const {
    return step_.from_state + gate * step_.hidden + first_;
  }

  void Sum(int gate, float* y) const {
    loops_.combine(from_input(gate), from_state(gate), count_, RowArithmetic::kAdd, y);
  }
  void Open(int gate, float* y) const {
    Sum(gate, y);
    loops_.activate(y, count_, {RowActivation::Kind::kSigmoid}, y);
  }
  /// y = tanh(x), where y is not x.
  void Squash(const float* x, float* y) const {
    loops_.combine(x, x, count_, RowArithmetic::kAdd, y);
    loops_.activate(y, count_, {RowActivation::Kind::kSigmoid}, y);
#pragma omp simd
    for (int64_t i = 0; i < count_; ++i) {
      // Near 0 the logistic form cancels, and the series is as good as a float. Blending by a
      // product lets the loop run in vectors.
      const float square = x[i] * x[i];
      const float near = square < 0.01F ? x[i] : 0.0F;
      const float far = square < 0.01F ? 0.0F : 1.0F;
      const float series = near + near * near * near * (near * near * (2.0F / 15) - 1.0F / 3);
      y[i] = series + far * (2 * y[i] - 1);
    }
  }

 private:
  const GateStep& step_;
  int64_t first_;
  int64_t count_;
  const RowKernels& loops_;
};

template <class Work>
void ForEachGatePart(const GateStep& step, const Work& work) {
  const RowKernels& loops = BestRowKernels();
  for (int64_t first = 0; first < step.hidden; first += GatePart::kMost) {
    work(GatePart(step, first, loops), first);
  }
}

void AdvanceLstm(const GateStep& step) {
  ForEachGatePart(step, [](const GatePart& part, int64_t /*first*/) {
    GatePart::Row gate;
    GatePart::Row forget;
    GatePart::Row squashed;
    float* cell = part.cell();
    float* state = part.state();
    part.Sum(3, gate.data());
    part.Squash(gate.data(), squashed.data());
    part.Open(0, gate.data());
    part.Open(2, forget.data());
#pragma omp simd
    for (int64_t i = 0; i < part.count(); ++i)
      cell[i] = forget[i] * cell[i] + gate[i] * squashed[i];
    part.Open(1, gate.data());
    part.Squash(cell, squashed.data());
#pragma omp simd
    for (int64_t i = 0; i < part.count(); ++i) state[i] = gate[i] * squashed[i];
  });
}

void AdvanceGru(const GateStep& step, bool is_reset) {
  ForEachGatePart(step, [is_reset](const GatePart& part, int64_t /*first*/) {
    GatePart::Row gate;
    GatePart::Row fresh;
    const float* from_input = part.from_input(2);
    const float* from_state = part.from_state(2);
    float* state = part.state();
    if (is_reset) {
      part.Sum(2, gate.data());
    } else {
      part.Open(1, gate.data());
#pragma omp simd
      for (int64_t i = 0; i < part.count(); ++i) gate[i] = from_input[i] + gate[i] * from_state[i];
    }
    part.Squash(gate.data(), fresh.data());
    part.Open(0, gate.data());
#pragma omp simd
    for (int64_t i = 0; i < part.count(); ++i)
      state[i] = fresh[i] + gate[i] * (state[i] - fresh[i]);
  });
}

void ResetState(const GateStep& step, float* result) {
  ForEachGatePart(step, [result](const GatePart& part, int64_t first) {
    part.Open(1, result + first);
    for (int64_t i = 0; i < part.count(); ++i) result[first + i] *= part.state()[i];
  });
}

}  // namespace

const GateKernels& BestGateKernels() {
  static constexpr GateKernels kKernels = {AdvanceLstm, AdvanceGru, ResetState};
  return kKernels;
}

}  // namespace octavo::kernels
