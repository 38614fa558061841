#include "operator/onnx/integer_operands.h"

#include "core/dtype.h"
#include "core/parallel.h"
#include "operator/tensor/dims.h"

namespace octavo {

void InferIntegerProductTypes(InferContext& context) {
  for (const int slot : {0, 1}) {
    OCTAVO_REQUIRE(Is8Bit(context.dtype(slot)), context.node().slots()[slot].name,
                   " must be uint8 or int8, not ", context.dtype(slot));
    context.ExpectType(slot + 2, context.dtype(slot));
  }
  context.SetType(0, DType::kInt32);
}

void RequireZeroPoints(const NodeFacts& facts, int slot, int64_t lines, const Shape& batch) {
  const int64_t count = NumElements(facts.shape(slot));
  OCTAVO_REQUIRE(count == 1 || count == lines || Unify({count}, {Times(lines, NumElements(batch))}),
                 facts.node().slots()[slot].name, " has the shape ", facts.shape(slot),
                 ", which does not fit ", facts.shape(slot - 2));
}

void WidenedRows::Fill(const KernelArgs& args) const {
  ParallelFor(count, GrainFor(depth + 1), [&](int64_t begin, int64_t end, int /*thread*/) {
    for (int64_t row = begin; row < end; ++row) {
      Sums(args)[row] = WidenRow(lines.Codes(args), row * depth, depth, lines.ZeroPoint(args, row),
                                 Row(args, row));
    }
  });
}

}  // namespace octavo
