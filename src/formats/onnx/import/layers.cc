// Convolutions, matrix products and recurrent layers.

#include "formats/onnx/import/layers.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/shape.h"
#include "formats/onnx/import/importer.h"
#include "formats/onnx/import/recurrent_codes.h"
#include "formats/onnx/import/window.h"

namespace octavo::onnx_io {
namespace {

const Shape& WeightShape(const NodeImport& in) {
  const Shape& shape = in.DeclaredShape(in.Input(1));
  OCTAVO_REQUIRE(Rank(shape) >= 3 && IsKnown(shape), "the weight has the shape ", shape,
                 ", but needs three or more known dimensions");
  return shape;
}

WindowParams ReadFilterWindow(const NodeImport& in) {
  const Shape kernel(WeightShape(in).begin() + 2, WeightShape(in).end());
  const Shape declared = in.Ints("kernel_shape");
  OCTAVO_REQUIRE(declared.empty() || declared == kernel, "kernel_shape is ", declared,
                 ", but the weight has the shape ", WeightShape(in));
  return ReadWindow(in, kernel);
}

Value ApplyFilter(NodeImport& in, const std::string& op, int64_t filters, Attributes attributes) {
  attributes["num_filter"] = FormatAttribute(filters);
  attributes["num_group"] = FormatAttribute(in.Int("group", 1));
  attributes["no_bias"] = FormatAttribute(!in.Has(2));
  Values inputs = {in.Input(0), in.Input(1)};
  if (in.Has(2)) inputs.push_back(in.Input(2));
  return in.Apply(op, inputs, std::move(attributes));
}

Values Conv(NodeImport& in) {
  const Attributes attributes = WindowAttributes(ReadFilterWindow(in));
  return {ApplyFilter(in, "Convolution", WeightShape(in)[0], attributes)};
}

/// Sets the padding and `adj` that give the output these sizes.
void PadToOutputShape(const NodeImport& in, const Shape& sizes, WindowParams& window, Shape& adj) {
  const Shape& data = in.DeclaredShape(in.Input(0));
  const size_t rank = window.kernel.size();
  OCTAVO_REQUIRE(sizes.size() >= rank && data.size() == rank + 2 && adj.size() == rank,
                 "output_shape ", sizes, " does not suit the input ", data);
  for (size_t axis = 0; axis < rank; ++axis) {
    const int64_t size = sizes[sizes.size() - rank + axis];
    OCTAVO_REQUIRE(data[axis + 2] != kUnknownDim, "output_shape needs an input of a fixed size");
    OCTAVO_REQUIRE(size > 0 && adj[axis] >= 0 && adj[axis] <= kMaxWindow,
                   "output_shape or output_padding is out of range");
    const int64_t extra = window.stride[axis] * (data[axis + 2] - 1) + adj[axis] +
                          (window.kernel[axis] - 1) * window.dilate[axis] + 1 - size;
    const int64_t cut = std::max<int64_t>(extra, 0);
    window.pad[axis] = window.auto_pad == AutoPad::kSameUpper ? cut / 2 : cut - cut / 2;
    window.pad_end[axis] = cut - window.pad[axis];
    adj[axis] += cut - extra;
  }
  window.auto_pad = AutoPad::kNone;
}

Values ConvTranspose(NodeImport& in) {
  WindowParams window = ReadFilterWindow(in);
  Shape adj = in.Ints("output_padding");
  if (adj.empty()) adj.resize(window.kernel.size());
  if (const Shape sizes = in.Ints("output_shape"); !sizes.empty()) {
    PadToOutputShape(in, sizes, window, adj);
  }
  Attributes attributes = WindowAttributes(window);
  attributes["adj"] = FormatAttribute(adj);
  const int64_t filters = NumElements({WeightShape(in)[1], in.Int("group", 1)});
  return {ApplyFilter(in, "Deconvolution", filters, attributes)};
}

bool IsWeightMatrix(const Value& value) {
  const Tensor* constant = ConstantOf(value);
  return constant != nullptr && constant->rank() == 2 && constant->dtype() == DType::kFloat32 &&
         constant->size() > 0;
}

/// `inputs` are the data, a constant weight with a row for each output, and maybe a bias.
Value FullyConnected(NodeImport& in, const Values& inputs) {
  return in.Apply("FullyConnected", inputs,
                  {{"num_hidden", FormatAttribute(in.ShapeOf(inputs[1])[0])},
                   {"no_bias", FormatAttribute(inputs.size() == 2)},
                   {"flatten", FormatAttribute(in.RankOf(inputs[0]) == 2)}});
}

Value Scaled(NodeImport& in, const Value& value, float factor) {
  OCTAVO_REQUIRE(in.TypeOf(value) == DType::kFloat32 || factor == std::floor(factor),
                 "integers cannot be scaled by ", factor);
  return factor == 1 ? value : in.ApplyScalar("_mul_scalar", value, factor);
}

Values Gemm(NodeImport& in) {
  // From opset 29 on, A may be a vector or a stack of matrices.
  const int rank = in.RankOf(in.Input(0));
  OCTAVO_REQUIRE((rank == 2 || (rank > 0 && in.opset() >= 29)) && in.RankOf(in.Input(1)) == 2,
                 "A and B must be matrices, but have the shapes ", in.DeclaredShape(in.Input(0)),
                 " and ", in.DeclaredShape(in.Input(1)));
  const auto matrix = [&](int index, bool transposed) {
    Shape axes(in.RankOf(in.Input(index)));
    if (!transposed || axes.size() < 2) return in.Input(index);
    std::iota(axes.begin(), axes.end(), 0);
    std::swap(axes.back(), axes.end()[-2]);
    return in.Transpose(in.Input(index), axes);
  };
  const Value a = matrix(0, in.Int("transA", 0) != 0);
  const bool b_has_output_rows = in.Int("transB", 0) != 0;
  const float alpha = in.Float("alpha", 1);
  const float beta = in.Float("beta", 1);
  const Value c = in.Has(2) && beta != 0 ? Scaled(in, in.Input(2), beta) : Value{};

  Value product;
  if (IsWeightMatrix(in.Input(1)) && rank >= 2) {
    const Value weight = Scaled(in, matrix(1, !b_has_output_rows), alpha);
    const Shape row = {in.ShapeOf(weight)[0]};
    if (c.node != nullptr && in.ShapeOf(c) == row) return {FullyConnected(in, {a, weight, c})};
    if (c.node != nullptr && in.ShapeOf(c) == Shape{1, row[0]}) {
      return {FullyConnected(in, {a, weight, in.Reshape(c, row)})};
    }
    product = FullyConnected(in, {a, weight});
  } else {
    product = Scaled(in, in.Apply("_npi_matmul", {a, matrix(1, b_has_output_rows)}), alpha);
  }
  return {c.node == nullptr ? product : in.Apply("broadcast_add", {product, c})};
}

Values MatMul(NodeImport& in) { return {MatrixProduct(in, in.Input(0), in.Input(1))}; }

Attributes RecurrentAttributes(const NodeImport& in) {
  const Shape& recurrence = in.DeclaredShape(in.Input(2));
  OCTAVO_REQUIRE(Rank(recurrence) == 3, "R has the shape ", recurrence, ", but needs rank 3");
  Attributes attributes = {{"hidden_size", FormatAttribute(in.Int("hidden_size", recurrence[2]))},
                           {"direction", in.Text("direction", "forward")}};
  if (in.HasAttribute("activations")) {
    attributes["activations"] = Join(in.Attribute<std::vector<std::string>>("activations"), ",");
  }
  for (const char* name : {"activation_alpha", "activation_beta"}) {
    if (!in.HasAttribute(name)) continue;
    attributes[name] = FormatAttribute(in.Attribute<std::vector<float>>(name));
  }
  if (in.HasAttribute("clip")) attributes["clip"] = FormatAttribute(in.Attribute<float>("clip"));
  for (const char* name : {"input_forget", "linear_before_reset"}) {
    if (in.Int(name, 0) != 0) attributes[name] = "True";
  }
  return attributes;
}

Values Recurrent(NodeImport& in) {
  const bool batch_first = in.Int("layout", 0) != 0;
  const auto swapped = [&](const Value& value) {
    return batch_first ? in.Transpose(value, {1, 0, 2}) : value;
  };
  Values inputs = {swapped(in.Input(0)), in.Input(1), in.Input(2)};
  std::vector<std::string> given;
  size_t index = inputs.size();
  for (const std::string slot : {"B", "sequence_lens", "initial_h", "initial_c", "P"}) {
    if (in.Has(index)) {
      given.push_back(slot);
      inputs.push_back(slot.starts_with("initial") ? swapped(in.Input(index)) : in.Input(index));
    }
    ++index;
  }
  Attributes attributes = RecurrentAttributes(in);
  attributes["given"] = Join(given, ",");

  const bool is_int8 = TakeRecurrentCodes(in, inputs);
  Values outputs =
      in.ApplyAll((is_int8 ? "quantized_" : "onnx_") + in.node().op, inputs, attributes);
  if (batch_first) outputs[0] = in.Transpose(outputs[0], {2, 0, 1, 3});
  for (size_t i = 1; i < outputs.size(); ++i) outputs[i] = swapped(outputs[i]);
  return outputs;
}

}  // namespace

Value MatrixProduct(NodeImport& in, const Value& a, const Value& b) {
  if (IsWeightMatrix(b) && in.RankOf(a) >= 2) {
    return FullyConnected(in, {a, in.Transpose(b, {1, 0})});
  }
  return in.Apply("_npi_matmul", {a, b});
}

Attributes ConvolutionAttributes(const NodeImport& in) {
  Attributes attributes = WindowAttributes(ReadFilterWindow(in));
  attributes["num_filter"] = FormatAttribute(WeightShape(in)[0]);
  attributes["num_group"] = FormatAttribute(in.Int("group", 1));
  return attributes;
}

void AddLayerRules(ImportRules& rules) {
  rules["Conv"] = Conv;
  rules["ConvTranspose"] = ConvTranspose;
  rules["Gemm"] = Gemm;
  rules["MatMul"] = MatMul;
  rules["LSTM"] = rules["GRU"] = rules["RNN"] = Recurrent;
}

}  // namespace octavo::onnx_io
