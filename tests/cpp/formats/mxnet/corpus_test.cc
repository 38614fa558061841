#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <numeric>

#include "core/file.h"
#include "core/text.h"
#include "formats/mxnet/params_file.h"
#include "octavo/files.h"
#include "octavo/session.h"
#include "octavo/tensor_files.h"
#include "support/testing.h"

namespace octavo {
namespace {

namespace fs = std::filesystem;

std::string FileEndingIn(const std::string& folder, const std::string& end) {
  std::vector<std::string> paths;
  for (const fs::path& path : fs::directory_iterator(CorpusPath(folder))) {
    if (path.string().ends_with(end)) paths.push_back(path);
  }
  return std::ranges::min(paths);
}

Model LoadFolder(const std::string& folder) {
  return Load(FileEndingIn(folder, ".json"), {.params = FileEndingIn(folder, ".params")});
}

std::vector<Tensor> RunRecorded(const Model& model, const TensorMap& recorded) {
  TensorMap inputs;
  for (const auto& [key, tensor] : recorded) {
    if (key.starts_with("input/")) inputs[key.substr(6)] = tensor;
  }
  return Session(model, {.threads = 1}).Run(inputs);
}

/// Of the multiplies.
double Int8Share(const Model& model, const ShapeMap& shapes) {
  double all = 0;
  double int8 = 0;
  for (const NodeSummary& node : model.Nodes(shapes)) {
    all += static_cast<double>(node.multiplies);
    if (node.quantized) int8 += static_cast<double>(node.multiplies);
  }
  return int8 / all;
}

class FloatCheckpoint : public testing::TestWithParam<const char*> {};

TEST_P(FloatCheckpoint, MatchesMxnetBeforeAndAfterSaving) {
  OCTAVO_NEED_CORPUS();
  const std::string folder = Cat("checkpoints/", GetParam());
  const Model model = LoadFolder(folder);
  const TensorMap recorded = ReadTensors(CorpusPath(folder + "/expected.npz"));
  const std::vector<Tensor> outputs = RunRecorded(model, recorded);
  ASSERT_FALSE(recorded.contains(Cat("output/", outputs.size())));
  const CheckpointBytes bytes = SaveToMemory(model);
  const std::vector<Tensor> again =
      RunRecorded(LoadFromMemory(bytes.graph, bytes.params), recorded);
  for (size_t i = 0; i < outputs.size(); ++i) {
    EXPECT_TRUE(NearRelative(outputs[i], recorded.at(Cat("output/", i)))) << "output " << i;
    EXPECT_TRUE(SameBits(again.at(i), outputs[i]));
  }
}

INSTANTIATE_TEST_SUITE_P(Corpus, FloatCheckpoint,
                         testing::Values("squeezenet1.0", "mobilenet-v1-0.25", "cifar-resnet20-v1",
                                         "cifar-resnet20-v2", "lenet-2015", "mobileface-v1",
                                         "mobileface-v3", "lffd-plate-small", "smilecnn-keras"));

TEST(Corpus, GluonExportMatchesMxnet) {
  OCTAVO_NEED_CORPUS();
  const std::string prefix = CorpusPath("mxnet-made/params/gluon-export");
  const TensorMap recorded = ReadTensors(prefix + "-expected.npz");
  EXPECT_TRUE(NearRelative(RunRecorded(Load(prefix), recorded)[0], recorded.at("output/0")));
  EXPECT_TRUE(FailsWith(
      [&] {
        Load(prefix, {.params = CorpusPath("mxnet-made/params/gluon-save-parameters.params")});
      },
      {"gluon-save-parameters.params", "save_parameters", "export"}));
}

TEST(Corpus, Int8CheckpointsRunInInt8AboveTheirFloors) {
  OCTAVO_NEED_CORPUS();
  for (const auto& [name, floor] :
       {std::pair("cifar-resnet20-v1", 20), {"cifar-resnet20-v2", 27}, {"concat-pool-fc", 33}}) {
    const std::string folder = Cat("mxnet-made/", name, "-int8");
    const Model model = LoadFolder(folder);
    const TensorMap recorded = ReadTensors(CorpusPath(folder + "/expected.npz"));
    const Tensor output = RunRecorded(model, recorded)[0];
    RecordProperty(name, FormatFixed(SqnrDb(output, recorded.at("float/0")), 1));
    EXPECT_GE(SqnrDb(output, recorded.at("float/0")), floor) << name;
    EXPECT_EQ(Int8Share(model, {{"data", recorded.at("input/data").shape()}}), 1) << name;
    const CheckpointBytes bytes = SaveToMemory(model);
    EXPECT_TRUE(
        SameBits(RunRecorded(LoadFromMemory(bytes.graph, bytes.params), recorded)[0], output));
  }
}

ShapeMap Named(const std::vector<std::string>& names,
               const std::vector<std::optional<Shape>>& shapes) {
  ShapeMap named;
  for (size_t i = 0; i < names.size(); ++i) named[names[i]] = shapes.at(i).value_or(Shape{-7});
  return named;
}

TEST(Corpus, SymbolsHaveMxnetsNamesAndShapes) {
  OCTAVO_NEED_CORPUS();
  const auto files = nlohmann::json::parse(ReadFile(CorpusPath("symbols/expected-shapes.json")));
  ASSERT_EQ(files.size(), 10);
  for (const auto& [file, expected] : files.items()) {
    SCOPED_TRACE(file);
    const Symbol symbol = LoadSymbol(CorpusPath("symbols/" + file));
    const Inferred<Shape> shapes = symbol.InferShape(expected["input"].get<ShapeMap>());
    EXPECT_EQ(Named(symbol.ListArguments(), shapes.arguments),
              expected["arguments"].get<ShapeMap>());
    EXPECT_EQ(Named(symbol.ListAuxiliaryStates(), shapes.auxiliary_states),
              expected["auxiliary"].get<ShapeMap>());
    ASSERT_EQ(symbol.size(), expected["outputs"].size());
    for (size_t i = 0; i < symbol.size(); ++i) {
      EXPECT_EQ(symbol.ListOutputs()[i], expected["outputs"][i][0].get<std::string>());
      EXPECT_EQ(shapes.outputs[i], expected["outputs"][i][1].get<Shape>());
    }
  }
}

TEST(Corpus, Int8SymbolsRunOnRandomWeights) {
  OCTAVO_NEED_CORPUS();
  const auto files = nlohmann::json::parse(ReadFile(CorpusPath("symbols/expected-shapes.json")));
  for (const char* name : {"mobilenet1.0", "resnet50_v1", "ssd_512_mobilenet1.0_voc"}) {
    SCOPED_TRACE(name);
    const std::string file = Cat(name, "_int8-symbol.json");
    TensorMap params;
    for (const char* kind : {"arguments", "auxiliary"}) {
      for (const auto& [key, shape] : files[file][kind].get<ShapeMap>()) {
        const bool positive = key.ends_with("var") || key.ends_with("gamma");
        params[key] = RandomFloats(shape, 1, positive ? 0.5F : -0.05F, positive ? 1 : 0.05F);
      }
    }
    const Tensor data = params.extract("data").mapped();
    const Model model(LoadSymbol(CorpusPath("symbols/" + file)), params);
    EXPECT_GT(Int8Share(model, {{"data", data.shape()}}), 0.95);
    const Tensor output = Session(model, {.threads = 1}).Run(data)[0];
    EXPECT_EQ(output.shape(), files[file]["outputs"][0][1].get<Shape>());
    EXPECT_TRUE(std::ranges::all_of(Floats(output), [](float x) { return std::isfinite(x); }));
  }
}

TEST(Corpus, EachParamsFormGivesItsValues) {
  OCTAVO_NEED_CORPUS();
  std::map<std::string, TensorMap> expected;
  for (const auto& [key, tensor] : ReadTensors(CorpusPath("mxnet-made/params/values.npz"))) {
    expected[key.substr(0, key.find('/'))][key.substr(key.find('/') + 1)] = tensor;
  }
  ASSERT_EQ(expected.size(), 6);
  for (const auto& [file, values] : expected) {
    const TensorMap params = ParseParams(ReadFile(CorpusPath("mxnet-made/params/" + file)));
    ASSERT_EQ(params.size(), values.size()) << file;
    for (const auto& [key, tensor] : values) EXPECT_TRUE(SameBits(params.at(key), tensor)) << key;
  }
}

TEST(Corpus, TheOldestParamsFileHoldsRanges) {
  OCTAVO_NEED_CORPUS();
  const TensorMap params = ParseParams(ReadFile(CorpusPath("checkpoints/legacy_ndarray.v0")));
  std::vector<float> range(128);
  std::iota(range.begin(), range.end(), 0);
  ASSERT_EQ(params.size(), 6);
  for (const auto& [key, tensor] : params) EXPECT_EQ(Floats(tensor), range);
}

}  // namespace
}  // namespace octavo
