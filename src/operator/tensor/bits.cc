// Operators on the bits of integers.

#include <algorithm>
#include <functional>

#include "core/dtype.h"
#include "graph/properties.h"
#include "graph/registry.h"
#include "operator/parameters.h"
#include "operator/tensor/converting.h"
#include "operator/tensor/elementwise.h"
#include "operator/tensor/families.h"
#include "operator/tensor/strided.h"

namespace octavo {
namespace {

/// On both operands widened to 64 bits. The result is cut back to their type.
using BitFunction = uint64_t (*)(uint64_t a, uint64_t b, DType dtype);

uint64_t ShiftedRight(uint64_t bits, uint64_t places, DType dtype) {
  if (dtype == DType::kUInt64) return places < 64 ? bits >> places : 0;
  return static_cast<int64_t>(bits) >> std::min<uint64_t>(places, 63);
}

KernelCandidate BitwiseCandidate(const PrepareContext& context, BitFunction function) {
  const StridedLoop loop(context.output_shape(), OperandStrides(context, 2, Layout::kPlain));
  const auto run = [=, dtype = context.dtype(0)](const KernelArgs& args) {
    loop.ForEachRun([&](const StridedLoop::Offsets& offsets, int64_t count) {
      for (int64_t i = 0; i < count; ++i) {
        args.out<uint64_t>()[offsets[0] + i] =
            function(args.in<uint64_t>(0)[offsets[1] + i * loop.steps()[1]],
                     args.in<uint64_t>(1)[offsets[2] + i * loop.steps()[2]], dtype);
      }
    });
  };
  return ConvertingCandidate("plain:bitwise", context,
                             {{DType::kUInt64, DType::kUInt64}, {DType::kUInt64}}, run);
}

void AddBitwise(Registry& registry, const char* name, const char* formula, BitFunction function) {
  registry.Add({.name = name,
                .doc = Cat(formula, ", for integers that are broadcast as in NumPy."),
                .inputs = {{"lhs"}, {"rhs"}},
                .infer_type =
                    [](InferContext& context) {
                      OCTAVO_REQUIRE(!IsFloat(context.dtype(0)), "expected integers, but got ",
                                     context.dtype(0));
                      InferSameType(context);
                    },
                .infer = InferBroadcast,
                .prepare =
                    [=](const PrepareContext& context) {
                      return std::vector{BitwiseCandidate(context, function)};
                    },
                .axes = BroadcastAxes,
                .shape_rule = ShapeRule::kBroadcast});
}

struct BitCastParams {
  DType dtype = DType::kFloat32;

  void Declare(Fields& fields) { fields.Required("dtype", dtype, "The output's type."); }
};

void InferBitCastType(InferContext& context) {
  const DType to = context.params<BitCastParams>().dtype;
  OCTAVO_REQUIRE(SizeOf(to) == SizeOf(context.dtype(0)) && to != DType::kBool,
                 "cannot read the bits of ", context.dtype(0), " as ", to);
  context.SetType(0, to);
}

std::vector<KernelCandidate> PrepareBitCast(const PrepareContext& context) {
  const size_t bytes = NumElements(context.shape(0)) * SizeOf(context.dtype(0));
  return {FunctionCandidate("plain:bit_cast", [bytes](const KernelArgs& args) {
    std::copy_n(args.in<std::byte>(0), bytes, args.out<std::byte>());
  })};
}

}  // namespace

void RegisterBitOperators(Registry& registry) {
  AddBitwise(registry, "bitwise_and", "lhs & rhs",
             [](uint64_t a, uint64_t b, DType) { return a & b; });
  AddBitwise(registry, "bitwise_or", "lhs | rhs",
             [](uint64_t a, uint64_t b, DType) { return a | b; });
  AddBitwise(registry, "bitwise_xor", "lhs ^ rhs",
             [](uint64_t a, uint64_t b, DType) { return a ^ b; });
  AddBitwise(registry, "left_shift", "lhs << rhs",
             [](uint64_t a, uint64_t b, DType) { return b < 64 ? a << b : 0; });
  AddBitwise(registry, "right_shift", "lhs >> rhs", ShiftedRight);
  registry.Add({.name = "onnx_BitCast",
                .doc = "The bits of each element, read as another type of the same size.",
                .parameters = ParametersOf<BitCastParams>(),
                .infer_type = InferBitCastType,
                .infer = InferShapeOfInput,
                .prepare = PrepareBitCast,
                .axes = ElementwiseAxes,
                .shape_rule = ShapeRule::kLikeData});
}

}  // namespace octavo
