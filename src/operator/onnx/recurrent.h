#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/prepare_context.h"

namespace octavo {

class Fields;

enum class Cell : uint8_t { kRnn, kGru, kLstm };

/// How many blocks of `hidden_size` rows the weights have.
constexpr int64_t GateCount(Cell cell) {
  return cell == Cell::kRnn ? 1 : cell == Cell::kGru ? 3 : 4;
}

/// ONNX's attributes, under their own names.
struct RecurrentParams {
  enum class Direction : uint8_t { kForward, kReverse, kBidirectional };

  int64_t hidden_size = 0;
  Direction direction = Direction::kForward;
  std::string given;
  std::string activations;
  std::vector<float> activation_alpha;
  std::vector<float> activation_beta;
  std::optional<float> clip;
  bool input_forget = false;
  bool linear_before_reset = false;

  int64_t directions() const { return direction == Direction::kBidirectional ? 2 : 1; }

  void Declare(Fields& fields);
  void Check() const;
};

/// The entries of a list with commas between them.
std::vector<std::string> SplitAtCommas(const std::string& list);

/// One of ONNX's activation functions for recurrent layers.
struct GateFunction {
  float (*function)(float x, float alpha, float beta);
  float alpha;
  float beta;
};

/// Those of the first direction, then those of the second.
std::vector<GateFunction> GateFunctions(Cell cell, const RecurrentParams& params);

std::unique_ptr<Kernel> MakeRecurrentKernel(Cell cell, const PrepareContext& context);

}  // namespace octavo
