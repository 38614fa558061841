#pragma once

// What MatMulInteger and ConvInteger share. Their slots are two tensors of codes, and then a zero
// point for each.

#include <memory>
#include <vector>

#include "graph/prepare_context.h"
#include "kernels/integer/integer_product.h"

namespace octavo {

void InferIntegerProductTypes(InferContext& context);
/// There is one zero point, one for each of a matrix's `lines`, or that many for each matrix.
void RequireZeroPoints(const NodeFacts& facts, int slot, int64_t lines, const Shape& batch = {});

/// One of a product's two inputs, as lines along the summed axis.
struct CodeLines {
  int slot;
  DType dtype;
  /// They repeat over the lines.
  int64_t zero_points;

  CodeLines(const NodeFacts& facts, int input)
      : slot(input), dtype(facts.dtype(input)), zero_points(NumElements(facts.shape(input + 2))) {}
  CodeArray Codes(const KernelArgs& args) const { return {args.inputs[slot], dtype}; }
  int8_t ZeroPoint(const KernelArgs& args, int64_t line) const {
    return CodeArray{args.inputs[slot + 2], dtype}[line % zero_points];
  }
};

/// A product's left side, widened at the start of the scratch memory.
struct WidenedRows {
  CodeLines lines;
  int64_t count;
  int64_t depth;

  size_t bytes() const { return RoundUp(count * (4 + 2 * PairedDepth(depth)), 64); }
  int32_t* Sums(const KernelArgs& args) const { return reinterpret_cast<int32_t*>(args.scratch); }
  int16_t* Row(const KernelArgs& args, int64_t row) const {
    return reinterpret_cast<int16_t*>(Sums(args) + count) + row * PairedDepth(depth);
  }
  void Fill(const KernelArgs& args) const;
};

template <class Product>
std::vector<KernelCandidate> PrepareIntegerProduct(const PrepareContext& context) {
  return {{.build = [&context](const Placement&) { return std::make_unique<Product>(context); }}};
}

}  // namespace octavo
