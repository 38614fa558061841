// An operator that declares a property needs a line here. Even lengths let each axis be halved.

#include "operator/record_cases.h"

#include "support/testing.h"

namespace octavo {
namespace {

Tensor Ints(const Shape& values, const Shape& shape = {}) {
  return Tensor(shape.empty() ? Shape{std::ssize(values)} : shape, values);
}

/// For a quantized operator, whose slices stay apart only under a fixed range.
Attributes Calibrated(Attributes attributes = {}) {
  attributes.insert({{"out_type", "int8"}, {"min_calib_range", "-8"}, {"max_calib_range", "8"}});
  return attributes;
}

/// Rows that each span [0, 1] in steps of 1/255, and so lose nothing to a range of their own.
Tensor RowsOfWholeSteps(const Shape& shape) {
  Tensor rows = RandomCodes(DType::kUInt8, shape, 1).As(DType::kFloat32);
  for (int64_t i = 0; i < rows.size(); ++i) {
    float& x = rows.values<float>()[i];
    x = i % shape.back() == 0 ? 1 : x / 255;
  }
  return rows;
}

Attributes With(Attributes attributes, const Attributes& more) {
  attributes.insert(more.begin(), more.end());
  return attributes;
}

}  // namespace

std::vector<RecordCase> RecordCases() {
  const CaseInput map = {2, 4, 6, 8};
  const CaseInput rows = {2, 4, 6};
  const CaseInput channels = {4, 1, 1};
  const Tensor indices = Ints({1, 0, 1, 1, 0, 0, 1, 0}, {2, 4});
  const Tensor regions({2, 5}, std::vector<float>{0, 0, 0, 4, 4, 1, 2, 1, 6, 5});
  const Attributes window = {
      {"kernel", "(3, 2)"}, {"stride", "(2, 1)"}, {"dilate", "(1, 2)"}, {"pad", "(1, 0)"}};
  const Attributes filters = With(window, {{"num_filter", "6"}, {"num_group", "2"}});
  const Attributes border = {{"pad_width", "(0, 0, 0, 0, 1, 1, 2, 0)"}};
  // clang-format off
  return {
      // Element by element.
      {"abs arccos arccosh arcsin arcsinh arctan arctanh cbrt ceil cos cosh degrees erf exp expm1 "
       "fix floor gamma log log10 log1p log2 logical_not negative radians rcbrt reciprocal relu "
       "rint round round_half_even rsqrt sigmoid sign sin sinh softsign sqrt square tan tanh trunc "
       "hard_sigmoid LeakyReLU zeros_like ones_like", {rows}},
      {"_copy BlockGrad MakeLoss Dropout LinearRegressionOutput MAERegressionOutput SVMOutput "
       "LogisticRegressionOutput", {rows}},
      {"_plus_scalar _minus_scalar _rminus_scalar _mul_scalar _div_scalar _rdiv_scalar _mod_scalar "
       "_rmod_scalar _power_scalar _rpower_scalar _maximum_scalar _minimum_scalar _hypot_scalar "
       "_equal_scalar _not_equal_scalar _greater_scalar _greater_equal_scalar _lesser_scalar "
       "_lesser_equal_scalar _logical_and_scalar _logical_or_scalar _logical_xor_scalar smooth_l1",
       {rows}, {{"scalar", "0.3"}}},
      {"_maximum_scalar", {rows}, {{"scalar", "0"}}},
      {"elemwise_add elemwise_sub elemwise_mul elemwise_div _mod _power _maximum _minimum _hypot "
       "_equal _not_equal _greater _greater_equal _lesser _lesser_equal _logical_and _logical_or "
       "_logical_xor add_n fused_add", {rows, rows}},
      {"broadcast_add broadcast_sub broadcast_mul broadcast_div broadcast_mod broadcast_fmod "
       "broadcast_power broadcast_maximum broadcast_minimum broadcast_hypot broadcast_equal "
       "broadcast_not_equal broadcast_greater broadcast_greater_equal broadcast_lesser "
       "broadcast_lesser_equal broadcast_logical_and broadcast_logical_or broadcast_logical_xor",
       {map, channels}},
      {"broadcast_mul broadcast_div", {channels, map}},
      {"where", {Tensor({2}, std::vector<float>{0, 1}), rows, rows}},
      {"_npi_where", {indices.Reshaped({2, 4, 1}), rows, {6}}},
      {"clip", {rows}, {{"a_min", "-0.2"}, {"a_max", "0.5"}}},
      {"Cast", {rows}, {{"dtype", "float64"}}},
      {"Activation", {rows}, {{"act_type", "relu"}}},
      {"Activation", {rows}, {{"act_type", "hard_swish"}}},
      {"Activation LeakyReLU", {rows}, {{"act_type", "gelu"}}},
      {"LeakyReLU", {map}, {{"act_type", "prelu"}}},
      {"fused_add", {map, map}, {{"epilogue", "prelu,clip:0:1"}}},
      {"fake_quantize", {rows, RandomFloats({4}, 1, 0.01F, 0.1F), Tensor(DType::kInt32, {4})}, {{"axis", "1"}}},

      // Layers.
      {"Convolution Deconvolution", {map}, filters},
      {"Convolution Deconvolution", {map}, With(filters, {{"layout", "NHWC"}, {"no_bias", "0"}})},
      {"Convolution", {map}, With(filters, {{"epilogue", "prelu,add,tanh"}, {"no_bias", "1"}})},
      {"Deconvolution", {map}, With(filters, {{"epilogue", "leaky:0.1"}, {"adj", "(1, 0)"}})},
      {"FullyConnected", {map}, {{"num_hidden", "4"}, {"epilogue", "add,relu"}}},
      {"FullyConnected", {rows}, {{"num_hidden", "8"}, {"flatten", "0"}, {"no_bias", "1"}}},
      {"dot _npi_matmul", {rows, RandomFloats({6, 8}, 1)}},
      {"dot", {rows, RandomFloats({8, 6}, 1)}, {{"transpose_b", "1"}}},
      {"dot", {rows, {2, 8}}, {{"transpose_a", "1"}}},
      {"batch_dot _linalg_gemm2 _npi_matmul", {rows, {2, 6, 8}}},
      {"batch_dot", {rows, {2, 8, 4}}, {{"transpose_a", "1"}, {"transpose_b", "1"}}},
      {"_npi_matmul", {{6}, {2, 6, 4}}},
      {"_npi_matmul", {map, {4, 8, 2}}},
      {"BatchNorm", {map}, {{"fix_gamma", "0"}, {"epilogue", "prelu"}}},
      {"BatchNorm LayerNorm", {map}, {{"axis", "-2"}}},
      {"LayerNorm GroupNorm", {map}, {{"output_mean_var", "1"}}},
      {"InstanceNorm L2Normalization softmax log_softmax softmin SoftmaxActivation SoftmaxOutput", {map}},
      {"L2Normalization SoftmaxActivation", {map}, {{"mode", "channel"}}},
      {"L2Normalization", {map}, {{"mode", "spatial"}}},
      {"softmax", {rows, RandomFloats({2, 6}, 1, 1, 4)}, {{"axis", "1"}, {"use_length", "1"}}},
      {"LRN", {map}, {{"nsize", "3"}, {"alpha", "1"}}},
      {"Pooling Pooling_v1", {map}, window},
      {"Pooling", {map}, With(window, {{"layout", "NHWC"}, {"pool_type", "avg"}})},
      {"_contrib_AdaptiveAvgPooling2D", {map}, {{"output_size", "(2, 3)"}}},
      {"_contrib_BilinearResize2D", {map, {2, 2, 4, 4}}, {{"mode", "like"}}},
      {"UpSampling", {map}, {{"scale", "2"}, {"sample_type", "nearest"}}},
      {"UpSampling", {map}, {{"scale", "2"}, {"sample_type", "bilinear"}}},
      {"onnx_Resize", {map, Ints({2, 4, 9, 4})}, {{"axes", "(0, 1, 2, 3)"}}},
      {"onnx_Resize", {map, Ints({9, 4})}, {{"axes", "(2, 3)"}, {"mode", "linear"}}},
      {"onnx_RNN onnx_GRU onnx_LSTM", {rows}, {{"hidden_size", "2"}}},
      {"onnx_LSTM", {rows}, {{"hidden_size", "2"}, {"given", "initial_h,initial_c"}}},

      // Sequences.
      {"RMSNorm SequenceMask _contrib_div_sqrt_dim", {rows}},
      {"SequenceMask", {rows, Ints({1, 0, 2, 1})}, {{"use_sequence_length", "1"}}},
      {"attention", {rows, {2, 8, 6}, {2, 8, 6}}, {{"num_heads", "2"}}},
      {"attention", {rows, rows, rows, {2, 1, 1, 4}, {1, 2, 4, 4}}, {{"num_heads", "2"}, {"use_mask", "1"}, {"use_bias", "1"}}},
      {"SequenceLast SequenceReverse", {rows, Ints({1, 2, 2, 1})}, {{"use_sequence_length", "1"}}},
      {"RNN", {rows}, {{"mode", "lstm"}, {"state_size", "2"}, {"num_layers", "2"}}},
      {"rotary_embedding", {map, {2, 6, 4}, {2, 6, 4}}},
      {"rotary_embedding", {rows, {2, 3}, {2, 3}, indices}, {{"num_heads", "1"}, {"use_positions", "1"}}},
      {"_contrib_interleaved_matmul_selfatt_qk", {{4, 2, 12}}, {{"heads", "2"}}},
      {"_contrib_interleaved_matmul_selfatt_valatt", {{4, 2, 12}, {4, 4, 4}}, {{"heads", "2"}}},
      {"_contrib_interleaved_matmul_encdec_qk", {{6, 2, 4}, {4, 2, 8}}, {{"heads", "2"}}},
      {"_contrib_interleaved_matmul_encdec_valatt", {{4, 2, 8}, {4, 6, 4}}, {{"heads", "2"}}},

      // Along some axes.
      {"sum mean prod max min nansum nanprod norm", {map}, {{"axis", "(1, -1)"}}},
      {"sum argmax argmin", {rows}, {{"axis", "1"}, {"keepdims", "1"}}},
      {"argmax sort argsort cumsum", {rows}, {{"axis", "-2"}}},
      {"argmax_channel", {rows}},
      {"topk", {rows}, {{"k", "2"}, {"ret_typ", "both"}}},

      // Moving data.
      {"Reshape", {map}, {{"shape", "(-1, 6, 2, 4)"}}},
      {"Reshape", {{4, 6}}, {{"shape", "(-1, 2, 1, 6)"}}},
      {"Flatten transpose", {map}},
      {"transpose", {map}, {{"axes", "(0, 2, 3, 1)"}}},
      {"SwapAxis", {map}, {{"dim1", "0"}, {"dim2", "2"}}},
      {"expand_dims squeeze reverse", {{2, 1, 4}}, {{"axis", "1"}}},
      {"reshape_like", {map, {2, 24, 8}}},
      {"onnx_Reshape", {map, Ints({0, -1, 8})}},
      {"depth_to_space space_to_depth", {map}, {{"block_size", "2"}}},
      {"tile", {rows}, {{"reps", "(2, 1, 2, 1)"}}},
      {"repeat", {rows}, {{"repeats", "2"}, {"axis", "1"}}},
      {"broadcast_to", {{2, 1, 6}}, {{"shape", "(0, 4, 0)"}}},
      {"broadcast_axis", {{2, 1, 6}}, {{"axis", "1"}, {"size", "4"}}},
      {"broadcast_like", {{2, 1, 6}, rows}},
      {"broadcast_like", {{2, 1, 6}, rows}, {{"lhs_axes", "1"}, {"rhs_axes", "2"}}},
      {"onnx_Expand onnx_Tile", {{2, 1, 6}, Ints({1, 4, 1})}},
      {"slice", {map}, {{"begin", "(0, 1, None)"}, {"end", "(None, 3, None)"}, {"step", "(1, 1, -1)"}}},
      {"slice_axis", {map}, {{"axis", "1"}, {"begin", "1"}, {"end", "3"}}},
      {"slice_like Crop", {map, {2, 4, 4, 4}}},
      {"onnx_Slice", {map, Ints({1}), Ints({5})}, {{"axes", "2"}, {"steps", "2"}}},
      {"SliceChannel", {rows}, {{"num_outputs", "4"}, {"squeeze_axis", "1"}}},
      {"_split_v2", {rows}, {{"indices", "(0, 1, 2)"}}},
      {"Concat stack", {rows, rows}},
      {"Pad", {map}, With(border, {{"mode", "reflect"}})},
      {"Pad quantized_pad", {map}, With(border, {{"mode", "constant"}, {"constant_value", "0.5"}})},
      {"Pad", {rows}, {{"mode", "constant"}, {"pad_width", "(0, 0, 0, 0, 0, 0)"}}},
      {"onnx_Pad", {map, Ints({1, 2})}, {{"mode", "edge"}, {"axes", "2"}}},
      {"take", {rows, indices}, {{"axis", "1"}}},
      {"pick", {rows, indices}},
      {"gather_nd", {rows, indices}},
      {"Embedding", {indices}, {{"input_dim", "2"}, {"output_dim", "6"}}},
      {"one_hot", {indices}, {{"depth", "2"}}},
      {"onnx_GatherElements", {{2, 6}, indices}, {{"axis", "1"}}},
      {"onnx_GatherND", {rows, indices.Reshaped({2, 4, 1})}, {{"batch_dims", "1"}}},

      {"onnx_ScatterElements", {{2, 6}, indices, {2, 4}}, {{"axis", "1"}, {"reduction", "add"}}},
      // Bits, signals and sampling.
      {"bitwise_and bitwise_or bitwise_xor left_shift right_shift", {indices, Ints({1, 2, 3, 5})}},
      {"onnx_BitCast", {rows}, {{"dtype", "int32"}}},
      {"cumprod", {rows}, {{"axis", "1"}}},
      {"onnx_Det", {{2, 4, 4}}},
      {"onnx_DFT", {{2, 6, 4, 2}}, {{"axis", "1"}}},
      {"onnx_GridSample", {map, {2, 4, 6, 2}}},
      {"_contrib_DeformableConvolution", {map, {2, 12, 3, 6}}, filters},
      {"_contrib_ModulatedDeformableConvolution", {map, {2, 12, 3, 6}, {2, 6, 3, 6}}, filters},
      // Boxes.
      {"_contrib_box_nms", {rows}},
      {"_contrib_MultiBoxPrior", {map}},
      {"_contrib_MultiProposal", {{2, 2, 4, 4}, {2, 4, 4, 4}, RandomFloats({2, 3}, 1, 40, 60)}, {{"scales", "(2,)"}, {"ratios", "(1,)"}, {"rpn_min_size", "0"}}},
      {"_contrib_box_iou", {{2, 6, 4}, {8, 4}}},
      {"_contrib_box_decode", {{2, 6, 4}, {1, 6, 4}}},
      {"_contrib_MultiBoxDetection", {rows, {2, 24}, {1, 6, 4}}},
      {"ROIPooling _contrib_ROIAlign", {map, regions}, {{"pooled_size", "(2, 2)"}, {"spatial_scale", "1"}}},

      // Quantized.
      {"quantize dequantize quantized_flatten", {rows}},
      {"quantize_v2 quantized_concat quantized_batch_norm", {rows}, Calibrated()},
      {"quantize_v2", {rows}},
      {"requantize", {RandomCodes(DType::kUInt8, {2, 4}, 1)}, Calibrated()},
      {"quantized_conv quantized_deconvolution", {map}, Calibrated(With(filters, {{"epilogue", "relu"}}))},
      {"quantized_conv", {map}, Calibrated(With(filters, {{"epilogue", "add,prelu"}}))},
      {"quantized_conv", {map}, With(filters, {{"out_type", "uint8"}})},
      {"quantized_fully_connected", {rows}, Calibrated({{"num_hidden", "4"}, {"flatten", "0"}})},
      {"quantized_token_fully_connected", {RowsOfWholeSteps(rows.shape), RandomCodes(DType::kInt8, {8, 6}, 2)}, {{"num_hidden", "8"}, {"flatten", "0"}, {"epilogue", "add,relu"}}},
      {"quantized_take", {RandomCodes(DType::kInt8, {2, 6}, 1), indices}},
      {"onnx_ConvInteger", {RandomCodes(DType::kUInt8, map.shape, 1), RandomCodes(DType::kInt8, {6, 2, 3, 2}, 2), RandomCodes(DType::kUInt8, {}, 3), RandomCodes(DType::kInt8, {}, 4)}, filters},
      {"quantized_LSTM quantized_GRU", {rows}, {{"hidden_size", "4"}, {"given", "B,initial_h"}}},
      {"quantized_pooling", {map}, window},
      {"quantized_act", {rows}, {{"act_type", "relu"}}},
      {"quantized_leaky_relu", {rows}, Calibrated({{"act_type", "prelu"}})},
      {"quantized_lookup", {rows}, Calibrated({{"function", "tanh"}})},
      {"quantized_concat", {rows, rows}},
      {"quantized_elemwise_add quantized_elemwise_mul", {map, channels}, Calibrated({{"epilogue", "prelu"}})},
  };
  // clang-format on
}

}  // namespace octavo
