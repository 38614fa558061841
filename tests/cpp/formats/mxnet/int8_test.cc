// Checkpoints that MXNet's quantizer wrote.

#include <algorithm>
#include <set>

#include "core/file.h"
#include "core/text.h"
#include "formats/mxnet/params_file.h"
#include "octavo/files.h"
#include "octavo/session.h"
#include "octavo/tensor_files.h"
#include "support/testing.h"

namespace octavo {
namespace {

using NameSet = std::set<std::string>;

std::string Data(const std::string& name) { return SourcePath("tests/data/mxnet_int8/" + name); }

double SqnrOf(const Model& model) {
  const TensorMap recorded = ReadTensors(Data("expected.npz"));
  return SqnrDb(Session(model, {.threads = 1}).Run(recorded.at("data"))[0], recorded.at("output"));
}

/// The original names of the layers with weights that run in INT8.
NameSet Int8Layers(const Model& model) {
  NameSet names;
  for (const NodeSummary& node : model.Nodes({{"data", {1, 3, 6, 6}}})) {
    if (node.quantized && node.multiplies > 0) names.insert(node.origins.at(0));
  }
  return names;
}

// One rounding to 8 bits of a normal signal, over 4 deviations a side, leaves 41 dB. About ten of
// them in a row cost 10 dB.
constexpr double kLeastSqnr = 44;

TEST(MxnetInt8, EachFormRunsInInt8CloseToFloat) {
  for (const char* form : {"fused", "channel-wise", "uncalibrated"}) {
    const Model model = Load(Data(form));
    RecordProperty(form, FormatFixed(SqnrOf(model), 1));
    EXPECT_GT(SqnrOf(model), kLeastSqnr) << form;
    EXPECT_EQ(Int8Layers(model), (NameSet{"stem", "block", "side", "hidden", "scores"})) << form;
  }
}

TEST(MxnetInt8, AnExcludedLayerStaysFloat) {
  const Model model = Load(Data("unfused"));
  RecordProperty("unfused", FormatFixed(SqnrOf(model), 1));
  EXPECT_GT(SqnrOf(model), kLeastSqnr);
  EXPECT_EQ(Int8Layers(model), (NameSet{"block", "side", "hidden", "scores"}));
  EXPECT_EQ(model.outputs()[0].name, "scores_dequantize_output");
}

TEST(MxnetInt8, CalibratedRangesStayFixed) {
  const Tensor batch = ReadTensors(Data("expected.npz")).at("data");
  for (const char* form : {"fused", "channel-wise", "unfused"}) {
    const Model model = Load(Data(form));
    for (const NodeSummary& node : model.Nodes({{"data", batch.shape()}})) {
      const ValueSummary& value = node.outputs[0];
      EXPECT_TRUE(value.dtype == DType::kFloat32 || value.range) << form << ": " << value.name;
    }
  }
}

TEST(MxnetInt8, Int8WeightsKeepTheirCodes) {
  const Tensor codes =
      ParseParams(ReadFile(Data("fused-0000.params"))).at("arg:scores_weight_quantize");
  const Model model = Load(Data("fused"));
  EXPECT_TRUE(SameBits(model.params().at(model.Nodes().back().inputs.at(1)), codes));
}

TEST(MxnetInt8, ASymbolGivesTheSameModelOnceItHasWeights) {
  const Symbol symbol = SymbolFromJson(ToJson(LoadSymbol(Data("fused"))));
  const Model model(symbol, ParseParams(ReadFile(Data("fused-0000.params"))));
  EXPECT_EQ(SaveToMemory(model).graph, SaveToMemory(Load(Data("fused"))).graph);
}

TEST(MxnetInt8, CutsInsideAFusedNode) {
  const Model model = Load(Data("fused"), {.outputs = {"side_clip_output"}});
  EXPECT_EQ(Int8Layers(model), (NameSet{"stem", "side"}));
  const Tensor data = ReadTensors(Data("expected.npz")).at("data");
  EXPECT_EQ(std::ranges::max(Floats(Session(model, {.threads = 1}).Run(data)[0])), 0.5F);
}

}  // namespace
}  // namespace octavo
