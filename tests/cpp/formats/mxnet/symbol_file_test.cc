#include "core/text.h"
#include "octavo/files.h"
#include "octavo/session.h"
#include "support/testing.h"

namespace octavo {
namespace {

using Names = std::vector<std::string>;

/// A graph whose node 0 is the variable "data" and whose head is `head`.
std::string Json(const std::string& nodes, int head, int version = 10901) {
  return Cat(R"({"nodes": [{"op": "null", "name": "data", "inputs": []}, )", nodes,
             R"(], "arg_nodes": [0], "heads": [[)", head,
             R"(, 0, 0]], "attrs": {"mxnet_version": )", R"(["int", )", version, "]}}");
}

std::string Op(const std::string& op, const std::string& name, const std::string& inputs,
               const std::string& attributes = "") {
  return Cat(R"({"op": ")", op, R"(", "name": ")", name, R"(", "attrs": {)", attributes,
             R"(}, "inputs": [)", inputs, "]}");
}

testing::AssertionResult IsRefused(const std::string& json, const Names& pieces) {
  return FailsWith([&] { SymbolFromJson(json); }, pieces);
}

std::vector<float> RunOn(const Model& model, const Tensor& input) {
  return Floats(Session(model, {.threads = 1}).Run(input)[0]);
}

TEST(SymbolFile, TheOldestGenerationGainsItsAuxiliaryStates) {
  const Symbol symbol = SymbolFromJson(R"json({"nodes": [
    {"op": "null", "param": {}, "name": "data", "inputs": [], "backward_source_id": -1},
    {"op": "null", "param": {}, "name": "bn_gamma", "inputs": [], "attr": {"lr_mult": "2"}},
    {"op": "null", "param": {}, "name": "bn_beta", "inputs": []},
    {"op": "BatchNorm", "param": {"eps": "7", "fix_gamma": "True"}, "name": "bn",
     "attr": {"eps": "1", "ctx_group": "a", "gamma_wd_mult": "0"}, "inputs": [[0, 0], [1, 0], [2, 0]]},
    {"op": "_MulScalar", "param": {"scalar": "3"}, "name": "triple", "inputs": [[3, 0]]}],
    "arg_nodes": [0, 1, 2], "heads": [[4, 0]]})json");
  EXPECT_EQ(symbol.ListAuxiliaryStates(), (Names{"bn_moving_mean", "bn_moving_var"}));
  const auto one = [](float value) { return Tensor({1}, std::vector{value}); };
  const Model model(symbol, {{"bn_gamma", one(5)},
                             {"bn_beta", one(0)},
                             {"bn_moving_mean", one(2)},
                             {"bn_moving_var", one(3)}});
  EXPECT_EQ(RunOn(model, one(6).Reshaped({1, 1})), std::vector{6.0F});
}

TEST(SymbolFile, AnOldArgmaxOverAxisMinusOneSearchesEverything) {
  const std::string argmax = Op("argmax", "a", "[0, 0]", R"("axis": "-1")");
  const Tensor data({2, 2}, std::vector<float>{1, 0, 2, 3});
  EXPECT_EQ(RunOn(LoadFromMemory(Json(argmax, 1, 904)), data), std::vector<float>{3});
  EXPECT_EQ(RunOn(LoadFromMemory(Json(argmax, 1, 905)), data), (std::vector<float>{0, 1}));
}

TEST(SymbolFile, TakesABomAndKeysAndNodesInAnyOrder) {
  const Model model = LoadFromMemory(
      "\xEF\xBB\xBF\r\n"
      R"({"heads": [[0, 0]], "arg_nodes": [2], "nodes": [
      {"inputs": [[1, 0]], "name": "same", "op": "negative", "control_deps": [1]},
      {"inputs": [[2, 0, 0]], "name": "same", "attr": {"scalar": "2e-1"}, "op": "_PlusScalar"},
      {"inputs": [], "name": "donnée", "op": "null"},
      {"inputs": [], "name": "unreached", "op": "Mystery"}]})");
  EXPECT_EQ(model.inputs()[0].name, "donnée");
  EXPECT_EQ(RunOn(model, Tensor({1}, std::vector{1.0F})), std::vector{-1.2F});
}

TEST(SymbolFile, HalfPrecisionRunsAsFloat32) {
  const Model model = LoadFromMemory(
      Json(Cat(Op("amp_cast", "half", "[0, 0]", R"("dtype": "float16")"), ',',
               Op("amp_multicast", "both", "[0, 0], [1, 0]", R"("num_outputs": "2")"), ',',
               Op("_npi_add", "sum", "[2, 0], [2, 1]")),
           3));
  EXPECT_EQ(RunOn(model, Tensor({1}, std::vector{1.0001F})), std::vector{2.0002F});
}

TEST(SymbolFile, ListsEveryUnsupportedOperatorAndCutsBeforeThem) {
  const TemporaryFolder folder;
  const std::string path = folder.Write(
      "net.json", Json(Cat(Op("negative", "body", "[0, 0]"), ',', Op("Proposal", "rois", "[1, 0]"),
                           ',', Op("Custom", "loss", "[2, 0]")),
                       3));
  EXPECT_TRUE(FailsWith([&] { Load(path); }, {"net.json", "'Proposal' (node 'rois', cut at 'body')",
                                              "'Custom' (node 'loss'", "--output-name"}));
  for (const char* name : {"body", "body_output"}) {
    const Model model = Load(path, {.outputs = {name}});
    EXPECT_EQ(model.outputs()[0].name, name);
    EXPECT_EQ(RunOn(model, Tensor({1}, std::vector{1.0F})), std::vector{-1.0F});
  }
  EXPECT_TRUE(FailsWith([&] { Load(path, {.outputs = {"bodi"}}); }, {"did you mean 'body'"}));
}

TEST(SymbolFile, RefusesBrokenGraphs) {
  EXPECT_TRUE(IsRefused(Json(Cat(Op("exp", "a", "[2, 0]"), ',', Op("exp", "b", "[1, 0]")), 2),
                        {"cycle", "node '"}));
  EXPECT_TRUE(IsRefused(Json(Op("exp", "a", "[1, 0]"), 1), {"cycle", "'a'"}));
  EXPECT_TRUE(IsRefused(Json(Op("exp", "a", "[7, 0]"), 1), {"'a'", "node 7", "only 2"}));
  EXPECT_TRUE(IsRefused(Json(Op("exp", "a", "[-1, 0]"), 1), {"'a'", "whole numbers"}));
  EXPECT_TRUE(IsRefused(Json(Op("exp", "a", "[0, 1]"), 1), {"'a'", "output 1", "'data'"}));
  EXPECT_TRUE(IsRefused(Json(Op("exp", "a", "[0, 0]"), 2), {"'heads'", "node 2"}));
  EXPECT_TRUE(IsRefused(Json(Op("exp", "a", ""), 1), {"'a'", "expected 1 inputs"}));
  EXPECT_TRUE(IsRefused(Json(Op("null", "a", "[0, 0]"), 1), {"'a'", "cannot have inputs"}));
  EXPECT_TRUE(IsRefused(Json(Op("tile", "a", "[0, 0]", R"("reps": 2)"), 1), {"'reps'", "string"}));
  EXPECT_TRUE(IsRefused(Json(R"({"op": "exp", "name": "a", "inputs": [], "x": 1})", 1),
                        {"'a'", "unknown key 'x'"}));
  EXPECT_TRUE(IsRefused(Json(Op("_sg_mkldnn_conv", "a", "[0, 0]"), 1), {"'a'", "subgraph"}));
}

TEST(SymbolFile, RefusesWhatIsNoSymbol) {
  EXPECT_TRUE(IsRefused("", {"empty"}));
  EXPECT_TRUE(IsRefused("<!DOCTYPE html><html>", {"web page"}));
  EXPECT_TRUE(IsRefused("version https://git-lfs.github.com/spec/v1\n", {"Git LFS"}));
  EXPECT_TRUE(IsRefused(R"({"class_name": "Sequential"})", {"no MXNet symbol"}));
  EXPECT_TRUE(IsRefused(R"({"nodes": )" + std::string(1'000'000, '['), {"nested"}));
  const std::string whole = Json(Op("exp", "a", "[0, 0]"), 1);
  for (size_t size = 1; size < whole.size(); ++size) {
    ASSERT_TRUE(IsRefused(whole.substr(0, size), {"cut short"}));
  }
}

TEST(SymbolFile, ALongChainLoadsAndSaves) {
  constexpr int kLength = 100'000;
  std::string nodes;
  for (int i = 0; i < kLength; ++i) {
    nodes += Cat(i == 0 ? "" : ",", Op("negative", "step", Cat('[', i, ", 0]")));
  }
  const CheckpointBytes bytes = SaveToMemory(LoadFromMemory(Json(nodes, kLength)));
  EXPECT_EQ(SymbolFromJson(bytes.graph).GetInternals().size(), kLength + 1);
}

}  // namespace
}  // namespace octavo
