#include "formats/onnx/token_layers.h"

#include <map>

#include "core/check.h"
#include "core/weights.h"
#include "graph/passes.h"
#include "graph/rewrite.h"
#include "graph/row_form.h"
#include "operator/nn/activation.h"
#include "operator/quantization/linear/token_layers.h"
#include "passes/pass.h"
#include "passes/tokens/token_rounding.h"

namespace octavo::onnx_io {
namespace {

class TokenLayerWriter {
 public:
  TokenLayerWriter(const Node& node, const Rewriter& rewriter, const Registry& registry)
      : node_(node),
        inputs_(rewriter.MappedSpec(node).inputs),
        registry_(registry),
        weights_(StoredRows(node)) {}

  Value Table() const {
    const Value codes = Apply("take", "codes", {inputs_[0], inputs_[1]}, node_.attributes());
    const Value scales = Constant("scales", Scales().Reshaped({weights_.codes.shape()[0], 1}));
    return Apply("broadcast_mul", "rows",
                 {AsType("real", codes, "float32"),
                  Apply("take", "row_scales", {scales, inputs_[1]}, node_.attributes())});
  }

  /// `rounded` has the uint8 codes of each value that an earlier layer read.
  Value Layer(std::map<Value, RoundedTokens>& rounded) const {
    const Value rows = TokenRowsOf(registry_, node_, inputs_[0]);
    RoundedTokens& tokens = rounded[rows];
    if (tokens.codes.node == nullptr) {
      tokens = RoundTokens(registry_, node_.name(), rows);
      // A cast saturates, so it stands for the clip.
      tokens.codes = AsType("codes", tokens.codes.node->inputs()[0], "uint8");
    }
    const Value sums = AsType("real", Product(tokens.codes), "float32");
    // Runtimes take no zero point for each row.
    const Value offsets =
        Apply("broadcast_mul", "offsets", {tokens.zero_point, Constant("totals", Totals())});
    Value result = Apply("broadcast_mul", "by_token",
                         {Apply("broadcast_sub", "centred", {sums, offsets}), tokens.scale});
    result = Apply("broadcast_mul", "by_output", {result, Constant("scales", Scales())});
    if (const int bias = node_.FindSlot("bias"); bias >= 0)
      result = Apply("broadcast_add", "biased", {result, inputs_[bias]});
    const EpilogueForm epilogue = EpilogueOf(node_);
    for (size_t i = 0; i < epilogue.steps.size(); ++i) {
      const int operand =
          epilogue.steps[i].kind == StepKind::kAdd ? epilogue.addend : epilogue.slope;
      result = ApplyStepAsNode(registry_, epilogue.steps[i], Cat(node_.name(), "_step", i), result,
                               operand < 0 ? Value() : inputs_[operand]);
    }
    return result;
  }

 private:
  Value Apply(const char* op, const char* part, std::vector<Value> inputs,
              Attributes attributes = {}) const {
    return registry_.Apply(op, Cat(node_.name(), '_', part), std::move(inputs),
                           std::move(attributes));
  }
  Value AsType(const char* part, const Value& x, const char* dtype) const {
    return Apply("Cast", part, {x}, {{"dtype", dtype}});
  }
  Value Constant(const char* part, const Tensor& tensor) const {
    return MakeConstant(Cat(node_.name(), '_', part), tensor);
  }

  Tensor Scales() const {
    std::vector<float> scales = weights_.limits;
    for (float& scale : scales) scale = WeightScale(scale);
    return {{std::ssize(scales)}, scales};
  }

  Tensor Totals() const {
    const Value sum = Apply(
        "sum", "totals", {Constant("weights", weights_.codes.As(DType::kInt32))}, {{"axis", "1"}});
    return EvaluateNode(*sum.node, {*ConstantOf(sum.node->inputs()[0])})[0].As(DType::kFloat32);
  }

  Value Product(const Value& codes) const {
    Tensor matrix = WeightView{.inputs_first = true}.FromFilters(weights_.codes);
    Tensor zero_point(DType::kInt8, {});
    if (!ObeysPairRule(weights_.codes, {weights_.codes.shape()[1]})) {
      // Unsigned weights go to a slower kernel that adds in 32 bits.
      matrix = matrix.As(DType::kInt16);
      for (int16_t& code : matrix.values<int16_t>()) code += 128;
      matrix = matrix.As(DType::kUInt8);
      zero_point = Tensor({}, std::vector<uint8_t>{128});
    }
    return Apply(
        "onnx_MatMulInteger", "sums",
        {codes, Constant("weights", matrix), Constant("data_zero", Tensor(DType::kUInt8, {})),
         Constant("weight_zero", zero_point)});
  }

  const Node& node_;
  std::vector<Value> inputs_;
  const Registry& registry_;
  QuantizedWeights weights_;
};

}  // namespace

Graph SpellOutTokenLayers(const Graph& graph, const Registry& registry) {
  const auto is_picked = [](const NodePtr& node) {
    return IsAnyOf(*node, {"quantized_take", "quantized_token_fully_connected"});
  };
  if (std::ranges::none_of(graph.nodes(), is_picked)) return graph;
  std::map<Value, RoundedTokens> rounded;
  return MakeNamesUnique(
      Rewrite(graph, [&](const NodePtr& node, const Rewriter& rewriter) -> std::vector<Value> {
        if (!is_picked(node)) return {};
        const TokenLayerWriter writer(*node, rewriter, registry);
        NodeSpec last =
            (node->Is("quantized_take") ? writer.Table() : writer.Layer(rounded)).node->spec();
        last.output_names = {node->output_name(0)};
        return {{MakeNode(std::move(last))}};
      }));
}

}  // namespace octavo::onnx_io
