#pragma once

#include <string>
#include <vector>

#include "support/float_harness.h"

namespace octavo {

/// Builds small graphs with random weights, and checks what Fold and Fuse make of them.
class PassTest : public ::testing::Test {
 protected:
  /// An input with no declared shape, which is fed random data of this one.
  Value Input(const Shape& shape, const Attributes& declared = {});
  Value Constant(const Tensor& value);
  Value Random(const Shape& shape, float low = -1, float high = 1);
  /// The nodes are called n0, n1 and so on.
  Value Op(const std::string& op, const std::vector<Value>& inputs,
           const Attributes& attributes = {});
  Value Scalar(const std::string& op, const Value& x, double scalar);
  Value Conv(const Value& x, int64_t inputs, int64_t filters, int64_t kernel = 3,
             int64_t stride = 1);
  Value Dense(const Value& x, int64_t inputs, int64_t outputs, bool flatten = true);
  Value Norm(const Value& x, int64_t channels, int axis = 1);
  Value Relu(const Value& x) { return Op("Activation", {x}, {{"act_type", "relu"}}); }

  /// Folds, and fuses if asked. Checks that the results stay the same and that a second round
  /// changes nothing. Returns the operators, such as "Convolution[add,relu] Pooling".
  std::string Folded(const std::vector<Value>& outputs) { return Optimize(outputs, false); }
  std::string Fused(const std::vector<Value>& outputs) { return Optimize(outputs, true); }

  /// What the last of those made.
  const Graph& result() const { return *result_; }
  const Node& last_node() const { return *result_->outputs()[0].value.node; }
  const std::vector<Tensor>& outputs() const { return outputs_; }

  TensorMap feeds_;

 private:
  std::string Optimize(const std::vector<Value>& outputs, bool fuse);

  int nodes_ = 0;
  int constants_ = 0;
  std::optional<Graph> result_;
  std::vector<Tensor> outputs_;
};

}  // namespace octavo
