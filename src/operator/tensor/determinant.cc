#include <algorithm>
#include <cmath>

#include "graph/properties.h"
#include "graph/registry.h"
#include "operator/tensor/box.h"
#include "operator/tensor/dims.h"
#include "operator/tensor/families.h"

namespace octavo {
namespace {

void InferDeterminant(InferContext& context) {
  const Shape& shape = context.shape(0);
  OCTAVO_REQUIRE(Rank(shape) >= 2 && Unify({shape.back()}, {shape.end()[-2]}), "the shape ", shape,
                 " holds no square matrix");
  context.SetShape(0, {shape.begin(), shape.end() - 2});
}

/// By Gaussian elimination with partial pivoting, in place.
double Determinant(double* matrix, int64_t size) {
  double product = 1;
  for (int64_t k = 0; k < size && product != 0; ++k) {
    double* top = matrix + k * size;
    double* pivot = top;
    for (double* row = top; row != matrix + size * size; row += size) {
      if (std::abs(row[k]) > std::abs(pivot[k])) pivot = row;
    }
    if (pivot != top) std::swap_ranges(top, top + size, pivot);
    product *= pivot == top ? top[k] : -top[k];
    for (double* row = top + size; row != matrix + size * size && product != 0; row += size) {
      const double factor = row[k] / top[k];
      for (int64_t column = k; column < size; ++column) row[column] -= factor * top[column];
    }
  }
  return product;
}

std::vector<KernelCandidate> PrepareDeterminant(const PrepareContext& context) {
  const int64_t size = context.shape(0).back();
  const auto run = [size, count = NumElements(context.output_shape())](const KernelArgs& args) {
    auto* matrix = reinterpret_cast<double*>(args.scratch);
    for (int64_t i = 0; i < count; ++i) {
      std::copy_n(args.in<float>(0) + i * size * size, size * size, matrix);
      args.out<float>()[i] = static_cast<float>(Determinant(matrix, size));
    }
  };
  return {FunctionCandidate("plain:determinant", run, size * size * sizeof(double))};
}

}  // namespace

void RegisterDeterminantOperator(Registry& registry) {
  registry.Add({.name = "onnx_Det",
                .doc = "The determinant of each matrix in the last two axes.",
                .infer_type = InferAllFloat,
                .infer = InferDeterminant,
                .prepare = PrepareDeterminant,
                .axes = [](const NodeFacts& facts) { return AxesBeside(facts, {-2, -1}); }});
}

}  // namespace octavo
