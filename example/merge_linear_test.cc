#include "merge_linear.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "octavo/op.h"
#include "octavo/regression.h"

namespace {

using namespace octavo;

class MergeLinear : public ::testing::Test {
 protected:
  Tensor Random(const Shape& shape) {
    Tensor tensor(DType::kFloat32, shape);
    std::ranges::generate(tensor.values<float>(), [&] { return draw_(generator_); });
    return tensor;
  }

  Model WithWeights(const Symbol& net) {
    const std::vector<std::string> names = net.ListArguments();
    const auto shapes = net.InferShape({{"data", {1, 8}}}).arguments;
    TensorMap params;
    for (size_t i = 1; i < names.size(); ++i) params[names[i]] = Random(*shapes[i]);
    return {net, params};
  }

  static Symbol Linear(const Symbol& x, int64_t size) {
    return op::FullyConnected(x, {.num_hidden = size});
  }

  const Symbol data_ = Variable("data");

 private:
  std::mt19937 generator_;
  std::normal_distribution<float> draw_;
};

TEST_F(MergeLinear, TwoLayersBecomeOneWithTheSameResult) {
  const Model model = WithWeights(op::relu(Linear(Linear(data_, 16), 4)));
  const Model merged = MergeLinearLayers(model);
  EXPECT_EQ(FirstDifference(merged, WithWeights(op::relu(Linear(data_, 4)))), "");
  EXPECT_EQ(Disagreement(merged, model, {{"data", Random({5, 8})}}, 100), "");
}

TEST_F(MergeLinear, ABottleneckStays) {
  const Model model = WithWeights(Linear(Linear(data_, 2), 8));
  EXPECT_EQ(GraphText(MergeLinearLayers(model)), GraphText(model));
}

TEST_F(MergeLinear, ALayerThatAnotherReadsStays) {
  const Symbol first = Linear(data_, 16);
  const Model model = WithWeights(op::elemwise_add(Linear(first, 16), first));
  EXPECT_EQ(FirstDifference(MergeLinearLayers(model), model), "");
}

}  // namespace
