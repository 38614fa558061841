#include "runtime/tokens/token_code.h"

#include <algorithm>

#include "core/check.h"
#include "core/shape.h"
#include "kernels/tokens/attention.h"

namespace octavo {
namespace {

using kernels::AttentionHeads;
using kernels::LinearWeights;
using kernels::RowAffine;

/// second(first(x))
RowAffine Compose(const RowAffine& first, const RowAffine& second, int64_t width) {
  const auto at = [](const std::vector<float>& entries, int64_t i) {
    return entries[entries.size() > 1 ? i : 0];
  };
  RowAffine both = {{}, {}};
  for (int64_t i = 0; i < width; ++i) {
    both.gain.push_back(at(first.gain, i) * at(second.gain, i));
    both.offset.push_back(at(first.offset, i) * at(second.gain, i) + at(second.offset, i));
  }
  return both;
}

/// Has `host` do the work of `guest` too, if it can. `side` is the guest's operand that it gives.
bool Absorb(TokenInstruction& host, int host_index, const TokenInstruction& guest, size_t side) {
  if (host.As<RowAffine>() != nullptr && guest.As<RowAffine>() != nullptr) {
    host.operation = Compose(*host.As<RowAffine>(), *guest.As<RowAffine>(), host.width);
    return true;
  }
  if (host.As<LinearWeights>() == nullptr || host.operands.size() > 1) return false;
  using enum kernels::RowActivation::Kind;
  if (const auto* function = guest.As<kernels::RowFunction>()) {
    if (function->activation.kind == kNone || host.activation.kind != kNone) return false;
    host.activation = function->activation;
    return true;
  }
  const auto* arithmetic = guest.As<kernels::RowArithmetic>();
  if (arithmetic == nullptr || *arithmetic != kernels::RowArithmetic::kAdd ||
      guest.operands[1 - side] >= host_index)
    return false;
  host.operands.push_back(guest.operands[1 - side]);
  return true;
}

}  // namespace

int64_t TokenGrid::length() const { return Product(axes, 1, Rank(axes)); }

Shape GridAxesOf(const TokenInstruction& reader, const Shape& input) {
  if (reader.As<kernels::RowLookup>() != nullptr) return input;
  OCTAVO_REQUIRE(!input.empty() && (input.back() == reader.width || input.back() == kUnknownDim),
                 "rows of ", reader.width, " channels cannot come from the shape ", input);
  return {input.begin(), input.end() - 1};
}

TokenGrid GridOf(const TokenCode& code, const std::vector<Shape>& inputs) {
  // An instruction's own axes are those of the inputs that it follows from.
  std::vector<Shape> own(code.instructions.size());
  Shape grid;
  for (size_t i = 0; i < own.size(); ++i) {
    const TokenInstruction& instruction = code.instructions[i];
    if (instruction.removed) continue;
    if (instruction.operands.empty()) {
      own[i] = GridAxesOf(instruction, inputs[instruction.inputs[0]]);
      grid = Broadcast(grid, own[i]);
      continue;
    }
    own[i] = own[instruction.operands[0]];
    for (const int operand : instruction.operands) {
      if (own[operand] != own[i]) own[i] = Broadcast(own[i], own[operand]);
    }
  }
  const auto require = [&](bool holds) {
    OCTAVO_REQUIRE(holds, "its values do not share the tokens ", grid);
  };
  require(!grid.empty());
  for (const TokenOutput& output : code.outputs) require(own[output.instruction] == grid);
  for (size_t i = 0; i < own.size(); ++i) {
    const TokenInstruction& instruction = code.instructions[i];
    if (const auto* attention = instruction.As<AttentionHeads>()) {
      for (const int operand : instruction.operands)
        require(Rank(grid) == 2 && own[operand] == grid);
      for (const int term : instruction.inputs)
        require(kernels::FitsScores(inputs[term], {grid[0], attention->heads, grid[1], grid[1]}));
    } else if (instruction.operands.empty() && IsKnown(grid)) {
      own[i].insert(own[i].begin(), grid.size() - own[i].size(), 1);
      const int64_t length = Product(own[i], 1, Rank(grid));
      require(length == 1 || length == Product(grid, 1, Rank(grid)));
    }
  }
  return {std::move(grid)};
}

std::vector<std::vector<int>> ReadersOf(const TokenCode& code) {
  std::vector<std::vector<int>> readers(code.instructions.size());
  for (int i = 0; i < std::ssize(code.instructions); ++i) {
    if (code.instructions[i].removed) continue;
    for (const int operand : code.instructions[i].operands) readers[operand].push_back(i);
  }
  for (const TokenOutput& output : code.outputs)
    readers[output.instruction].push_back(TokenInstruction::kNone);
  return readers;
}

void FuseInstructions(TokenCode& code) {
  std::vector<std::vector<int>> readers = ReadersOf(code);
  std::vector<int> hosts(code.instructions.size());
  for (int i = 0; i < std::ssize(hosts); ++i) {
    hosts[i] = i;
    TokenInstruction& guest = code.instructions[i];
    for (int& operand : guest.operands) operand = hosts[operand];
    for (size_t side = 0; side < guest.operands.size() && !guest.removed; ++side) {
      const int index = guest.operands[side];
      TokenInstruction& host = code.instructions[index];
      if (readers[index].size() != 1 || !Absorb(host, index, guest, side)) continue;
      guest.removed = true;
      hosts[i] = index;
      readers[index] = readers[i];
      std::vector<std::string>& origins = host.description.origins;
      origins.insert(origins.end(), guest.description.origins.begin(),
                     guest.description.origins.end());
    }
  }
  for (TokenOutput& output : code.outputs) output.instruction = hosts[output.instruction];
}

std::vector<bool> FindFirstOnly(const TokenCode& code) {
  std::vector<bool> first_only(code.instructions.size(), true);
  for (const TokenOutput& output : code.outputs) {
    if (!output.first_only) first_only[output.instruction] = false;
  }
  for (size_t i = code.instructions.size(); i-- > 0;) {
    const TokenInstruction& instruction = code.instructions[i];
    for (size_t side = 0; side < instruction.operands.size() && !instruction.removed; ++side) {
      const bool is_key_or_value = side > 0 && instruction.As<AttentionHeads>() != nullptr;
      if (!first_only[i] || is_key_or_value) first_only[instruction.operands[side]] = false;
    }
  }
  return first_only;
}

}  // namespace octavo
