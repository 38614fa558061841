// Convolutions, matrix products and recurrent layers.

#include <algorithm>
#include <numeric>

#include "core/shape.h"
#include "formats/onnx/export/exporter.h"
#include "formats/onnx/export/window.h"
#include "operator/nn/convolution.h"
#include "operator/nn/deconvolution.h"
#include "operator/nn/fully_connected.h"
#include "operator/onnx/recurrent.h"

namespace octavo::onnx_io {
namespace {

Name Bias(NodeExport& out) { return out.facts().Has("bias") ? out.In("bias") : ""; }

Name Filter(NodeExport& out, const std::string& op, const WindowParams& params, int64_t groups,
            OnnxAttributes attributes) {
  attributes["group"] = groups;
  const Names inputs = {ToChannelsFirst(out, params, out.In()),
                        ToChannelsFirst(out, params, out.In("weight")), Bias(out)};
  return FromChannelsFirst(out, params, out.Emit(op, inputs, std::move(attributes)));
}

Names Convolution(NodeExport& out) {
  const auto& params = out.node().params<ConvolutionParams>();
  const Window window = DeclaredWindow(params, out.facts().shape(0));
  return {Filter(out, "Conv", params, params.num_group, WindowAttributes(window, params.auto_pad))};
}

Names ConvInteger(NodeExport& out) {
  const auto& params = out.node().params<ConvolutionParams>();
  OnnxAttributes attributes =
      WindowAttributes(DeclaredWindow(params, out.facts().shape(0)), params.auto_pad);
  attributes["group"] = params.num_group;
  return {out.Emit("ConvInteger", out.AllInputs(), std::move(attributes))};
}

Names Deconvolution(NodeExport& out) {
  const auto& params = out.node().params<DeconvolutionParams>();
  Shape data = out.declared().shape(0);
  const bool has_target = std::ranges::any_of(params.target_shape, [](int64_t x) { return x > 0; });
  const Window stated = DeclaredWindow(params, data);
  for (int axis = 0; axis < stated.rank(); ++axis) {
    if (stated.input[axis] != kUnknownDim) continue;
    OCTAVO_REQUIRE(!has_target, "target_shape", kNeedsSize);
    // Without a target, any size that leaves an output gives the same padding.
    data[axis + (params.channels_last() ? 1 : 2)] =
        1 + stated.pad_begin[axis] + stated.pad_end[axis];
  }
  Window window = DeconvolutionWindow(params, data);
  Shape extra;
  for (int64_t& pad : window.pad_end) {
    extra.push_back(std::max<int64_t>(-pad, 0));
    pad += extra.back();
  }
  OnnxAttributes attributes = WindowAttributes(window, AutoPad::kNone);
  attributes["output_padding"] = extra;
  return {Filter(out, "ConvTranspose", params, params.num_group, attributes)};
}

Names FullyConnected(NodeExport& out) {
  const auto& params = out.node().params<FullyConnectedParams>();
  const int rank = out.RankOf(0);
  const auto multiply = [&](const Name& rows) {
    return out.Emit("Gemm", {rows, out.In("weight"), Bias(out)}, {{"transB", int64_t{1}}});
  };
  if (rank == 2) return {multiply(out.In())};
  const int64_t leading = params.flatten ? 1 : rank - 1;
  const Name product = multiply(out.Emit("Flatten", {out.In()}, {{"axis", leading}}));
  if (params.flatten) return {product};
  return {out.ReshapeToSizes(
      product, out.Join({out.Dimensions(0, 0, leading), out.Ints({params.num_hidden})}))};
}

/// An input with its last two axes exchanged, if the parameter says so.
Name Matrices(NodeExport& out, int input, const char* parameter) {
  Shape axes(out.RankOf(input));
  std::iota(axes.begin(), axes.end(), 0);
  if (out.Parameter<bool>(parameter) && axes.size() >= 2) std::swap(axes.back(), axes.end()[-2]);
  return out.Transpose(out.In(input), axes);
}

Name BatchProduct(NodeExport& out) {
  return out.Emit("MatMul", {Matrices(out, 0, "transpose_a"), Matrices(out, 1, "transpose_b")});
}

Names Dot(NodeExport& out) {
  // Each side becomes a matrix, with the axis that is summed on one side and the rest on the other.
  Names matrices;
  Names kept;
  for (const int input : {0, 1}) {
    const int rank = out.RankOf(input);
    const bool transposed = out.Parameter<bool>(input == 0 ? "transpose_a" : "transpose_b");
    const bool sums_first = transposed == (input == 0);
    const Name matrix =
        out.Emit("Flatten", {out.In(input)}, {{"axis", int64_t{sums_first ? 1 : rank - 1}}});
    matrices.push_back(transposed ? out.Transpose(matrix, {1, 0}) : matrix);
    if (rank > 1)
      kept.push_back(out.Dimensions(input, sums_first ? 1 : 0, rank - (sums_first ? 0 : 1)));
  }
  const Name product = out.Emit("MatMul", matrices);
  if (out.RankOf(0) == 2 && out.RankOf(1) == 2) return {product};
  return {out.ReshapeToSizes(product, kept.empty() ? out.Ints({1}) : out.Join(kept))};
}

ExportRule Recurrent(const std::string& op) {
  return [op](NodeExport& out) {
    const auto& params = out.node().params<RecurrentParams>();
    Names inputs;
    for (const Slot& slot : out.node().op()->inputs) {
      inputs.push_back(out.facts().Has(slot.name) ? out.In(slot.name) : "");
    }
    OnnxAttributes attributes = {{"hidden_size", params.hidden_size},
                                 {"direction", out.Text("direction")}};
    if (!params.activations.empty()) attributes["activations"] = SplitAtCommas(params.activations);
    if (!params.activation_alpha.empty()) attributes["activation_alpha"] = params.activation_alpha;
    if (!params.activation_beta.empty()) attributes["activation_beta"] = params.activation_beta;
    if (params.clip) attributes["clip"] = *params.clip;
    if (params.input_forget && op == "LSTM") attributes["input_forget"] = int64_t{1};
    if (params.linear_before_reset && op == "GRU") attributes["linear_before_reset"] = int64_t{1};
    return out.EmitAll(op, inputs, attributes, out.node().num_outputs());
  };
}

}  // namespace

void AddLayerRules(ExportRules& rules) {
  rules["Convolution"] = Convolution;
  rules["Deconvolution"] = Deconvolution;
  rules["FullyConnected"] = FullyConnected;
  rules["_npi_matmul"] = [](NodeExport& out) { return Names{out.Emit("MatMul", out.AllInputs())}; };
  rules["batch_dot"] = [](NodeExport& out) { return Names{BatchProduct(out)}; };
  rules["_linalg_gemm2"] = [](NodeExport& out) {
    return Names{out.Emit("Mul", {BatchProduct(out), out.Scalar(out.Parameter<double>("alpha"))})};
  };
  rules["dot"] = Dot;
  rules["onnx_ConvInteger"] = ConvInteger;
  rules["onnx_MatMulInteger"] = [](NodeExport& out) {
    return Names{out.Emit("MatMulInteger", out.AllInputs())};
  };
  rules["onnx_DynamicQuantizeLinear"] = [](NodeExport& out) {
    return out.EmitAll("DynamicQuantizeLinear", {out.In()}, {}, 3);
  };
  for (const std::string op : {"LSTM", "GRU", "RNN"}) rules["onnx_" + op] = Recurrent(op);
}

}  // namespace octavo::onnx_io
