#include <algorithm>

#include "api/builtin_operators.h"
#include "core/shape.h"
#include "formats/onnx/export/exporter.h"
#include "formats/onnx/message.h"
#include "formats/onnx/onnx.h"
#include "runtime/executor.h"
#include "support/testing.h"

namespace octavo::onnx_io {
namespace {

OnnxNode Constant(const std::string& name, const Tensor& value) {
  return {"Constant", name, {}, {name}, {{"value", value}}};
}

OnnxPort FloatPort(const std::string& name, const Shape& shape) {
  return {name, DType::kFloat32, shape, std::vector<std::string>(shape.size())};
}

std::string FileOf(std::vector<OnnxNode> nodes, const Shape& input, const Shape& output) {
  return SerializeOnnx(
      {.opset = 19,
       .graph = {std::move(nodes), {FloatPort("x", input)}, {FloatPort("y", output)}}});
}

Graph Read(std::string_view bytes) { return ReadOnnx(bytes, std::nullopt, {}, Operators()); }

Tensor Apply(const Graph& graph, const Tensor& x) {
  return Executor(graph, {{.threads = 1}}).Run(std::span(&x, 1)).front();
}

/// It has an attribute or a constant of each kind that sizes something.
std::string SmallNetwork() {
  return FileOf({Constant("w", RandomFloats({2, 1, 2, 2}, 1)),
                 Constant("scales", Tensor({4}, std::vector<float>{1, 1, 1.5, 2})),
                 Constant("pads", Tensor({8}, Shape{0, 0, 1, 0, 0, 0, 0, 1})),
                 Constant("step", Tensor({}, std::vector{0.01F})),
                 Constant("rows", Tensor({2}, Shape{0, -1})),
                 {"QuantizeLinear", "", {"x", "step"}, {"q"}},
                 {"DequantizeLinear", "", {"q", "step"}, {"d"}},
                 {"Conv", "", {"d", "w"}, {"c"}, {{"strides", Shape{1, 1}}, {"group", int64_t{1}}}},
                 {"Resize", "", {"c", "", "scales"}, {"r"}, {{"mode", "linear"}}},
                 {"Pad", "", {"r", "pads"}, {"p"}},
                 {"MaxPool", "", {"p"}, {"m"}, {{"kernel_shape", Shape{2, 2}}}},
                 {"Reshape", "", {"m", "rows"}, {"y"}}},
                {1, 1, 4, 4}, {1, 48});
}

TEST(OnnxFile, AFileCutAtAnyByteIsRefused) {
  const std::string bytes = SmallNetwork();
  EXPECT_EQ(Apply(Read(bytes), RandomFloats({1, 1, 4, 4}, 2)).shape(), Shape({1, 48}));
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THROW(Read(std::string_view(bytes).substr(0, size)), Error) << size;
  }
}

TEST(OnnxFile, AChangedByteGivesAResultOrAnError) {
  const std::string bytes = SmallNetwork();
  const Tensor x = RandomFloats({1, 1, 4, 4}, 2);
  int refused = 0;
  int ran = 0;
  for (size_t position = 0; position < bytes.size(); ++position) {
    for (const int flipped : {0x01, 0x82}) {
      std::string damaged = bytes;
      damaged[position] = static_cast<char>(damaged[position] ^ flipped);
      try {
        const Graph graph = Read(damaged);
        // A width in the millions is valid, but too slow for a test.
        if (NumElements(Infer(graph)[graph.outputs()[0].value].shape.value_or(Shape())) > 9999)
          continue;
        Apply(graph, x);
        ++ran;
      } catch (const Error&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 100);
  EXPECT_GT(ran, 100);
}

TEST(OnnxFile, ATensorThatClaimsMoreThanItHoldsIsRefused) {
  std::string bytes =
      FileOf({Constant("w", RandomFloats({100}, 1)), {"Add", "", {"x", "w"}, {"y"}}}, {1}, {1});
  bytes[bytes.find("\x08\x64") + 1] = 127;  // The field `dims`.
  EXPECT_TRUE(FailsWith([&] { Read(bytes); }, {"'w'", "400 bytes", "needs 508"}));
}

TEST(OnnxFile, ALongChainIsReadAndWritten) {
  constexpr int kLength = 20'001;
  std::vector<OnnxNode> nodes;
  for (int i = 0; i < kLength; ++i) {
    nodes.push_back({"Neg", "", {i == 0 ? "x" : Cat(i)}, {i + 1 == kLength ? "y" : Cat(i + 1)}});
  }
  std::ranges::reverse(nodes);
  const std::string written = WriteOnnx(Read(FileOf(nodes, {1}, {1})), Operators());
  EXPECT_EQ(ParseOnnx(written, std::nullopt).graph.nodes.size(), kLength);
}

TEST(OnnxFile, EachExportRuleHasAnOperatorsOwnName) {
  for (const auto& [name, rule] : AllExportRules()) EXPECT_EQ(Operators().Get(name).name, name);
}

}  // namespace
}  // namespace octavo::onnx_io
