#include "api/builtin_operators.h"
#include "core/file.h"
#include "formats/onnx/onnx.h"
#include "graph/infer.h"
#include "support/testing.h"

namespace octavo {
namespace {

Shape FirstOutputShape(const std::string& file, const Shape& input) {
  const Graph graph = ReadOnnx(ReadFile(CorpusPath(file)), std::nullopt, {}, Operators());
  const GraphFacts facts = Infer(graph, WithShapes({{graph.inputs()[0]->name(), input}}));
  return facts[graph.outputs()[0].value].shape.value();
}

TEST(OnnxCorpus, ClassifiersTakeAnyBatchAndSize) {
  OCTAVO_NEED_CORPUS();
  for (const std::string name : {"squeezenet1.0", "mobilenet-v1-0.25", "efficientnet-lite0"}) {
    EXPECT_EQ(FirstOutputShape("imagenet/" + name + ".onnx", {3, 3, 160, 200}), Shape({3, 1000}));
  }
  EXPECT_EQ(FirstOutputShape("onnx/SqueezeNet_fp16.onnx", {2, 3, 99, 99}), Shape({2, 1000, 1, 1}));
}

TEST(OnnxCorpus, ShapeArithmeticLeavesTheBatchFree) {
  OCTAVO_NEED_CORPUS();
  EXPECT_EQ(FirstOutputShape("onnx/version-RFB-320.onnx", {5, 3, 240, 320}), Shape({5, 4420, 2}));
}

TEST(OnnxCorpus, AFixedBatchIsRefusedByTheNodeThatFixesIt) {
  OCTAVO_NEED_CORPUS();
  EXPECT_EQ(FirstOutputShape("onnx/mnist.onnx", {1, 1, 28, 28}), Shape({1, 10}));
  EXPECT_TRUE(FailsWith([] { FirstOutputShape("onnx/mnist.onnx", {2, 1, 28, 28}); },
                        {"Times212_reshape0"}));
}

}  // namespace
}  // namespace octavo
