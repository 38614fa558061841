#pragma once

#include <cstdint>

namespace octavo::kernels {

/// One step of one sequence. Each gate is the sum of two shares, which hold `hidden` numbers a
/// gate.
struct GateStep {
  int64_t hidden = 0;
  const float* from_input = nullptr;
  const float* from_state = nullptr;
  float* state = nullptr;
  /// An LSTM's.
  float* cell = nullptr;
};

/// The usual cells, of sigmoid and tanh, for one instruction set.
struct GateKernels {
  /// The gates are input, output, forget and candidate.
  void (*advance_lstm)(const GateStep& step);
  /// The gates are update, reset and candidate. The reset gate scales the state's share of the
  /// candidate, unless it has scaled the state that went into that share.
  void (*advance_gru)(const GateStep& step, bool is_reset);
  /// The state times a GRU's reset gate.
  void (*reset_state)(const GateStep& step, float* result);
};

const GateKernels& BestGateKernels();

}  // namespace octavo::kernels
