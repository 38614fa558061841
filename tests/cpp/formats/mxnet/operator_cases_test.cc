// Single operators against what MXNet 1.9.1 computed.

#include <nlohmann/json.hpp>

#include "api/builtin_operators.h"
#include "core/dtype.h"
#include "core/file.h"
#include "core/layout.h"
#include "core/shape.h"
#include "graph/rewrite.h"
#include "octavo/files.h"
#include "octavo/session.h"
#include "octavo/tensor_files.h"
#include "operator/tensor/strided.h"
#include "support/testing.h"

namespace octavo {
namespace {

/// The same model, with each input that has pixels fed channels last and seen through a view.
Model FedChannelsLast(const Model& model, TensorMap& inputs) {
  const auto transpose = [&](const NodePtr& node, const Rewriter&) -> std::vector<Value> {
    if (!node->is_variable() || !inputs.contains(node->name())) return {};
    Tensor& input = inputs.at(node->name());
    if (input.rank() < 3) return {};
    const std::vector<int> order = MemoryOrder(input.rank(), Layout::kChannelsLast);
    Shape shape;
    Shape back(input.rank());
    for (const int axis : order) {
      back[axis] = Rank(shape);
      shape.push_back(input.shape()[axis]);
    }
    Tensor moved(input.dtype(), shape);
    ChangeLayout(input.data(), Layout::kPlain, moved.data(), input.shape(), SizeOf(input.dtype()));
    input = moved;
    return {Operators().Apply("transpose", node->name() + "_view",
                              Variable(node->name(), {.dtype = input.dtype()}).values(),
                              {{"axes", ToString(back)}})};
  };
  const Graph unlisted = model.graph().WithOutputs(model.graph().outputs());
  return Model(std::make_shared<Graph>(Rewrite(unlisted, transpose)));
}

void ExpectOutputs(const std::vector<Tensor>& outputs, const nlohmann::json& test,
                   const TensorMap& arrays) {
  ASSERT_EQ(outputs.size(), test["outputs"].size());
  const bool has_other_levels = test.value("note", "").find("127.5") != std::string::npos;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& expected = arrays.at(test["outputs"][i]);
    EXPECT_EQ(outputs[i].dtype(), expected.dtype());
    if (IsFloat(expected.dtype())) {
      EXPECT_TRUE(NearRelative(outputs[i], expected, has_other_levels ? 4e-3 : 1e-4)) << i;
    } else {
      EXPECT_TRUE(Near(outputs[i], expected, has_other_levels ? 1 : 0)) << i;
    }
  }
}

void RunCases(const std::string& stem, size_t at_least) {
  const auto tests = nlohmann::json::parse(ReadFile(stem + ".json"));
  const TensorMap arrays = ReadTensors(stem + ".npz");
  ASSERT_GE(tests.size(), at_least);
  for (const nlohmann::json& test : tests) {
    SCOPED_TRACE(test["name"].get<std::string>());
    TensorMap inputs;
    for (const auto& [name, key] : test["inputs"].items()) inputs[name] = arrays.at(key);
    try {
      const Symbol symbol = SymbolFromJson(test["symbol"].dump());
      ExpectOutputs(Session(Model(symbol, inputs), {.threads = 1}).Run(TensorMap()), test, arrays);
      const Model fed(symbol, {});
      ExpectOutputs(Session(fed, {.threads = 1}).Run(inputs), test, arrays);
      const Model channels_last = FedChannelsLast(fed, inputs);
      ExpectOutputs(Session(channels_last, {.threads = 1}).Run(inputs), test, arrays);
    } catch (const Error& error) {
      ADD_FAILURE() << error.what();
    }
  }
}

TEST(OperatorCases, OfTheCorpus) {
  OCTAVO_NEED_CORPUS();
  RunCases(CorpusPath("mxnet-made/operators"), 243);
}

TEST(OperatorCases, OfTheTensorOperators) { RunCases(SourcePath("tests/data/tensor_cases"), 200); }

}  // namespace
}  // namespace octavo
