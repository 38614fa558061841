#include "merge_linear.h"

#include "octavo/op.h"
#include "octavo/pass.h"

namespace {

using namespace octavo;

bool IsPlain(const pass::View& layer) {
  return layer.attributes().at("epilogue").empty() && layer.Number("flatten") != 0 &&
         layer.input("weight")->constant() && layer.input("bias") &&
         layer.input("bias")->constant();
}

Tensor Weights(const pass::View& layer, const char* slot) { return *layer.input(slot)->constant(); }

/// sum + a @ b, where a is (rows, inner), and b and sum have `columns` in each row.
Tensor AddProduct(Tensor sum, const Tensor& a, const Tensor& b) {
  const int64_t inner = a.shape()[1];
  const int64_t columns = b.size() / inner;
  for (int64_t i = 0; i < sum.size(); ++i) {
    for (int64_t k = 0; k < inner; ++k) {
      sum.values<float>()[i] +=
          a.values<float>()[i / columns * inner + k] * b.values<float>()[k * columns + i % columns];
    }
  }
  return sum;
}

Symbol Merge(const pass::Match& match) {
  const Tensor first = Weights(match["first"], "weight");
  const Tensor second = Weights(match.root, "weight");
  const Shape merged = {second.shape()[0], first.shape()[1]};
  // A bottleneck is quicker as it is.
  if (merged[0] * merged[1] > first.size() + second.size()) return {};

  const Tensor weight = AddProduct(Tensor(DType::kFloat32, merged), second, first);
  const Tensor bias =
      AddProduct(Weights(match.root, "bias").Clone(), second, Weights(match["first"], "bias"));
  const std::string name = match.root.name() + "_merged";
  return op::FullyConnected(match["x"].symbol(),
                            {.num_hidden = merged[0],
                             .weight = pass::Constant(name + "_weight", weight),
                             .bias = pass::Constant(name + "_bias", bias),
                             .name = name});
}

}  // namespace

Model MergeLinearLayers(const Model& model) {
  const pass::Pattern first = {
      .op = "FullyConnected", .inputs = {{.label = "x"}}, .label = "first", .where = IsPlain};
  return pass::Rewrite(model, {.op = "FullyConnected", .inputs = {first}, .where = IsPlain}, Merge);
}
