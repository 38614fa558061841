#pragma once

#include <vector>

#include "kernels/tokens/row_operation.h"
#include "octavo/session.h"

namespace octavo {

/// Reads rows from an input of the block, which may be broadcast over sequences or tokens.
struct LoadRows {};

struct TokenInstruction {
  static constexpr int kNone = -1;

  std::variant<LoadRows, kernels::RowOperation> operation;
  /// Of its result.
  int64_t width = 0;
  /// Earlier instructions.
  std::vector<int> operands;
  /// Inputs of the block: what it loads, the indices that it looks up, or the terms of its scores.
  std::vector<int> inputs;
  LayerProfile description;

  // A linear layer may take in an activation, and then an add whose addend is its second operand.
  kernels::RowActivation activation;
  bool removed = false;

  template <class Operation>
  const Operation* As() const {
    const auto* row = std::get_if<kernels::RowOperation>(&operation);
    return row == nullptr ? nullptr : std::get_if<Operation>(row);
  }
};

struct TokenOutput {
  int instruction = 0;
  /// It holds only the first token of each sequence.
  bool first_only = false;
};

/// Part of a graph as instructions over rows, one for each token of a (sequences, length) grid.
struct TokenCode {
  std::vector<TokenInstruction> instructions;
  std::vector<TokenOutput> outputs;
  /// Tokens that every attention hides are left out, and come out as zeros.
  bool drops_padding = false;
  /// The first token of a sequence is computed even if it is padding.
  bool keeps_first = false;
};

/// The sizes of one call.
struct TokenGrid {
  /// The axes before the rows. All but the first count as the length.
  Shape axes;

  int64_t sequences() const { return axes[0]; }
  int64_t length() const;
};

/// Throws unless each input is broadcast in a way that the instructions can follow.
TokenGrid GridOf(const TokenCode& code, const std::vector<Shape>& inputs);
/// The axes of an input that lie before its rows.
Shape GridAxesOf(const TokenInstruction& reader, const Shape& input);

/// Moves activations and adds into the linear layers before them, and joins affine maps.
void FuseInstructions(TokenCode& code);
/// By instruction: those that read it, once for each operand. An output counts as kNone.
std::vector<std::vector<int>> ReadersOf(const TokenCode& code);
/// By instruction: whether nothing needs more of it than the first token of each sequence.
std::vector<bool> FindFirstOnly(const TokenCode& code);

}  // namespace octavo
