#include "passes/passes.h"

#include "api/builtin_operators.h"
#include "core/text.h"
#include "passes/fusion.h"

namespace octavo {
namespace {

std::string Spell(const Graph& graph) {
  std::vector<std::string> ops;
  for (const NodePtr& node : graph.nodes()) {
    if (node->op() == nullptr) continue;
    ops.push_back(node->op()->name);
    for (const char* key : {"epilogue", "act_type"}) {
      if (node->attributes().contains(key)) ops.back() += Cat('[', node->attributes().at(key), ']');
    }
  }
  return Join(ops, " ");
}

}  // namespace

Value PassTest::Input(const Shape& shape, const Attributes& declared) {
  const std::string name = Cat("x", feeds_.size());
  feeds_[name] = RandomFloats(shape, ++constants_, -4, 4);
  return MakeVariable(name, declared);
}

Value PassTest::Constant(const Tensor& value) {
  return MakeConstant(Cat("c", constants_++), value);
}

Value PassTest::Random(const Shape& shape, float low, float high) {
  return Constant(RandomFloats(shape, constants_, low, high));
}

Value PassTest::Op(const std::string& op, const std::vector<Value>& inputs,
                   const Attributes& attributes) {
  return Operators().Apply(op, Cat("n", nodes_++), inputs, attributes);
}

Value PassTest::Scalar(const std::string& op, const Value& x, double scalar) {
  return Op(op, {x}, {{"scalar", FormatAttribute(scalar)}});
}

Value PassTest::Conv(const Value& x, int64_t inputs, int64_t filters, int64_t kernel,
                     int64_t stride) {
  return Op("Convolution",
            {x, Random({filters, inputs, kernel, kernel}, -0.3F, 0.3F), Random({filters})},
            {{"kernel", FormatAttribute(Shape(2, kernel))},
             {"stride", FormatAttribute(Shape(2, stride))},
             {"pad", FormatAttribute(Shape(2, kernel / 2))},
             {"num_filter", FormatAttribute(filters)}});
}

Value PassTest::Dense(const Value& x, int64_t inputs, int64_t outputs, bool flatten) {
  return Op("FullyConnected", {x, Random({outputs, inputs}), Random({outputs})},
            {{"num_hidden", FormatAttribute(outputs)}, {"flatten", FormatAttribute(flatten)}});
}

Value PassTest::Norm(const Value& x, int64_t channels, int axis) {
  return Op(
      "BatchNorm",
      {x, Random({channels}), Random({channels}), Random({channels}), Random({channels}, 0.5F, 2)},
      {{"fix_gamma", "False"}, {"axis", FormatAttribute(axis)}});
}

std::string PassTest::Optimize(const std::vector<Value>& outputs, bool fuse) {
  const auto optimize = [fuse](const Graph& graph) {
    const Graph folded = Fold(graph, Operators());
    return fuse ? Fuse(folded, Operators()) : folded;
  };
  const Graph graph(NameOutputs(outputs));
  result_ = optimize(graph);
  EXPECT_TRUE(optimize(*result_).nodes() == result_->nodes())
      << Spell(graph) << "\nbecame " << Spell(*result_) << "\nand then "
      << Spell(optimize(*result_));

  TensorMap feeds;
  for (const NodePtr& input : graph.inputs()) feeds[input->name()] = feeds_.at(input->name());
  const std::vector<Tensor> expected = RunGraph(graph, feeds);
  outputs_ = RunGraph(*result_, feeds);
  for (size_t i = 0; i < expected.size(); ++i) {
    EXPECT_TRUE(NearRelative(outputs_.at(i), expected[i], 1e-5)) << "output " << i;
  }

  return Spell(*result_);
}

}  // namespace octavo
