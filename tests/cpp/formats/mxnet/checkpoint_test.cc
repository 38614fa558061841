#include "formats/mxnet/checkpoint.h"

#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "api/builtin_operators.h"
#include "core/file.h"
#include "core/text.h"
#include "formats/mxnet/params_file.h"
#include "graph/graph.h"
#include "octavo/files.h"
#include "octavo/session.h"
#include "support/testing.h"

namespace octavo {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

Symbol Dense() {
  const Symbol dense =
      Call("FullyConnected", {Variable("data")}, {{"num_hidden", "64"}}, {.name = "net0_fc"});
  return Call("SoftmaxOutput", {dense}, {}, {.name = "softmax"});
}

TensorMap Weights(int seed, const std::string& prefix = "arg:net0_") {
  return {{prefix + "fc_weight", RandomFloats({64, 64}, seed)},
          {prefix + "fc_bias", RandomFloats({64}, seed)}};
}

std::string ParamsBytes(const TensorMap& params) {
  std::string bytes;
  WriteParams(params, [&](std::string_view piece) { bytes += piece; });
  return bytes;
}

testing::AssertionResult HasWeights(const Model& model, int seed) {
  return SameBits(model.params().at("net0_fc_weight"), RandomFloats({64, 64}, seed));
}

Names FilesIn(const TemporaryFolder& folder) {
  Names names;
  for (const fs::path& path : fs::directory_iterator(folder.path()))
    names.push_back(path.filename());
  std::ranges::sort(names);
  return names;
}

TEST(Checkpoint, FindsItsParameters) {
  const TemporaryFolder folder;
  const std::string path = folder.Write("é net-symbol.json", ToJson(Dense()));
  folder.Write("é net-quantized-0000.params", ParamsBytes(Weights(9)));
  EXPECT_TRUE(FailsWith([&] { Load(path); }, {"é net-NNNN.params", "é net-quantized-0000.params"}));
  EXPECT_TRUE(HasWeights(Load(path, {.params = folder / "é net-quantized-0000.params"}), 9));

  folder.Write("é net-0010.params", ParamsBytes(Weights(10)));
  EXPECT_TRUE(HasWeights(Load(path), 10));
  EXPECT_TRUE(HasWeights(Load(folder / "é net"), 10));
  folder.Write("é net-12000.params", ParamsBytes(Weights(12)));
  EXPECT_TRUE(FailsWith([&] { Load(path); }, {"net-0010.params", "net-12000.params", "epoch"}));
  EXPECT_TRUE(HasWeights(Load(path, {.epoch = 10}), 10));
  EXPECT_TRUE(FailsWith([&] { Load(path, {.epoch = 3}); }, {"net-0003.params", "cannot open"}));
  EXPECT_TRUE(FailsWith([&] { Load(folder / "é net-0010.params"); }, {"symbol.json"}));
}

TEST(Checkpoint, TakesEachWayOfNamingParameters) {
  for (const char* prefix : {"arg:net0_", "net0_", ""}) {
    EXPECT_TRUE(HasWeights(LoadFromMemory(ToJson(Dense()), ParamsBytes(Weights(1, prefix))), 1));
  }
  TensorMap with_last_batch = Weights(1);
  with_last_batch["arg:data"] = RandomFloats({8, 64}, 2);
  with_last_batch["arg:softmax_label"] = RandomFloats({8}, 2);
  const Model model = LoadFromMemory(ToJson(Dense()), ParamsBytes(with_last_batch));
  EXPECT_EQ(Session(model, {.threads = 1}).Run(RandomFloats({3, 64}, 3))[0].shape(),
            (Shape{3, 64}));
}

TEST(Checkpoint, RefusesAnotherNetworksParameters) {
  const auto refused = [](const TensorMap& params, const Names& pieces) {
    const TemporaryFolder folder;
    folder.Write("a-0000.params", ParamsBytes(params));
    Names all = pieces;
    all.insert(all.end(), {"a-symbol.json", "a-0000.params"});
    return FailsWith([&] { Load(folder.Write("a-symbol.json", ToJson(Dense()))); }, all);
  };
  EXPECT_TRUE(refused(Weights(1, "arg:other_"), {"another network", "net0_fc_weight"}));
  EXPECT_TRUE(refused(Weights(1, "features.0."), {"save_parameters"}));
  EXPECT_TRUE(refused({}, {"net0_fc_weight", "no value"}));
  TensorMap params = Weights(1);
  params["arg:net0_fc_bias"] = RandomFloats({5}, 1);
  EXPECT_TRUE(refused(params, {"net0_fc_bias", "(5)"}));
  params.erase("arg:net0_fc_bias");
  EXPECT_TRUE(refused(params, {"net0_fc_bias", "no value"}));
}

TEST(Checkpoint, KeepsAllThatAGraphKnows) {
  const Value second = MakeVariable("second", {{"__shape__", "(-1, 2)"}, {"__dtype__", "float64"}});
  const Value unused = MakeVariable("unused");
  const Value scale = MakeConstant("scale.0", Tensor({}, std::vector{0.1}));
  const NodePtr product = MakeNode({.op = &Operators().Get("broadcast_mul"),
                                    .name = "/a \"b\"\\\n\x01é",
                                    .inputs = {second, scale},
                                    .output_names = {"value"},
                                    .origins = {{"x", "Mul", ""}, {"y", "Mul", "value"}}});
  const Metadata metadata = {{"note", "two\nlines"}, {"", ""}};
  const Model model(std::make_shared<Graph>(
      Graph({{"first", {product}}, {"again", {product}}}, {unused.node, second.node}, metadata)));

  const CheckpointBytes bytes = SaveToMemory(model);
  const Model loaded = LoadFromMemory(bytes.graph, bytes.params);
  EXPECT_EQ(loaded.metadata(), metadata);
  EXPECT_EQ(loaded.inputs().at(0).name, "unused");
  EXPECT_EQ(loaded.inputs().at(1).shape, (Shape{kUnknownDim, 2}));
  EXPECT_EQ(loaded.outputs().at(1).name, "again");
  const Node& node = *loaded.graph().outputs()[0].value.node;
  EXPECT_EQ(node.name(), product->name());
  EXPECT_EQ(node.output_name(0), "value");
  EXPECT_EQ(node.origins(), product->origins());
  EXPECT_TRUE(node.attributes().empty());
  EXPECT_TRUE(SameBits(loaded.params().at("scale.0"), *ConstantOf(scale)));
  EXPECT_EQ(SaveToMemory(loaded).graph, bytes.graph);
  EXPECT_EQ(SaveToMemory(loaded).params, bytes.params);
}

TEST(Checkpoint, SpellsUnequalPaddingAsMxnetWould) {
  const Attributes attributes = {
      {"kernel", "(3, 2)"}, {"num_filter", "1"}, {"auto_pad", "same_upper"}};
  const std::string json = ToJson(Call("Convolution", {Variable("data")}, attributes));
  EXPECT_NE(json.find(R"json("pad_width": "(0, 0, 0, 0, 1, 1, 0, 1)")json"), std::string::npos);
  EXPECT_EQ(json.find("auto_pad"), std::string::npos);
  const NodePtr loaded = SymbolFromJson(json).values()[0].node;
  EXPECT_EQ(loaded->attributes(), attributes);
  EXPECT_EQ(loaded->inputs()[0].node->name(), "data");
}

TEST(Checkpoint, RefusesAMixedOrDamagedPair) {
  const CheckpointBytes first = SaveToMemory(Model(Dense(), Weights(1)));
  const CheckpointBytes second = SaveToMemory(Model(Dense(), Weights(2)));
  EXPECT_TRUE(FailsWith([&] { LoadFromMemory(first.graph, second.params); }, {"checksum"}));
  std::string damaged = first.params;
  damaged[damaged.size() / 2] ^= 1;
  EXPECT_TRUE(FailsWith([&] { LoadFromMemory(first.graph, damaged); }, {"checksum"}));
}

TEST(Checkpoint, RefusesANewerFormatByName) {
  EXPECT_TRUE(
      FailsWith([] { LoadFromMemory(R"({"layers": [], "attrs": {"octavo_format": ["int", 2]}})"); },
                {"format version 2", "newer Octavo", "version 1"}));
}

TEST(Checkpoint, SavesTwoFilesAndNothingElse) {
  const TemporaryFolder folder;
  for (const char* name : {"net", "net-symbol.json"}) {
    EXPECT_EQ(Save(Model(Dense(), Weights(1)), folder / name),
              (Names{folder / "net-symbol.json", folder / "net-0000.params"}));
  }
  EXPECT_EQ(FilesIn(folder), (Names{"net-0000.params", "net-symbol.json"}));
  EXPECT_TRUE(HasWeights(Load(folder / "net-symbol.json"), 1));
  EXPECT_TRUE(FailsWith([&] { Save(Model(Dense(), Weights(1)), folder / "no/net"); }, {"no/net"}));
  EXPECT_TRUE(FailsWith([&] { Save(Model(Dense(), Weights(1)), folder / "."); }, {"no file"}));
}

TEST(Checkpoint, AFullDiskLeavesTheOldModel) {
  const TemporaryFolder folder;
  Save(Model(Dense(), Weights(1)), folder / "net");
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit room_for_the_graph = {8192, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &room_for_the_graph);
  const auto failed =
      FailsWith([&] { Save(Model(Dense(), Weights(2)), folder / "net"); }, {"net-0000.params"});
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(failed);
  EXPECT_EQ(FilesIn(folder), (Names{"net-0000.params", "net-symbol.json"}));
  EXPECT_TRUE(HasWeights(Load(folder / "net"), 1));
}

TEST(Checkpoint, AKillBetweenRenamesLeavesOneWholeModel) {
  const TemporaryFolder folder;
  Save(Model(Dense(), Weights(1)), folder / "net");
  const Checkpoint next = MakeCheckpoint(Model(Dense(), Weights(2)).graph());
  folder.Write(Cat("net-0000.params.", next.checksum, ".new"), ParamsBytes(next.params));
  EXPECT_TRUE(HasWeights(Load(folder / "net"), 1));
  folder.Write("net-symbol.json", next.json);
  EXPECT_TRUE(HasWeights(Load(folder / "net"), 2));
  EXPECT_TRUE(HasWeights(Load(folder / "net", {.params = folder / "net-0000.params"}), 2));

  Save(Model(Dense(), Weights(3)), folder / "net");
  EXPECT_EQ(FilesIn(folder), (Names{"net-0000.params", "net-symbol.json"}));
}

}  // namespace
}  // namespace octavo
