#include "formats/onnx/import/known_attributes.h"

#include <array>
#include <iterator>
#include <set>
#include <sstream>

#include "core/check.h"

namespace octavo::onnx_io {
namespace {

/// Both are lists with spaces between the names. An operator may have several lines.
struct KnownAttributes {
  const char* operators;
  const char* attributes;
};

/// Each is read by the operator's rule, or has no bearing on inference in float32.
constexpr auto kKnownAttributes = std::to_array<KnownAttributes>({
    // Layers and windows.
    {"Conv ConvInteger ConvTranspose QLinearConv DeformConv", "group"},
    {"Conv ConvInteger ConvTranspose QLinearConv DeformConv AveragePool LpPool MaxPool MaxUnpool "
     "com.microsoft.QLinearAveragePool",
     "kernel_shape pads strides"},
    {"Conv ConvInteger ConvTranspose QLinearConv AveragePool LpPool MaxPool "
     "com.microsoft.QLinearAveragePool",
     "auto_pad dilations"},
    {"AveragePool LpPool MaxPool com.microsoft.QLinearAveragePool", "ceil_mode"},
    {"AveragePool com.microsoft.QLinearAveragePool", "count_include_pad"},
    {"com.microsoft.QLinearAveragePool com.microsoft.QLinearGlobalAveragePool", "channels_last"},
    {"ConvTranspose", "output_padding output_shape"},
    {"DeformConv", "dilations offset_group"},
    {"Col2Im", "dilations pads strides"},
    {"MaxPool", "storage_order"},
    {"LpPool GlobalLpPool LpNormalization", "p"},
    {"Gemm com.microsoft.FusedGemm", "alpha beta transA transB"},
    {"com.microsoft.QGemm com.microsoft.FusedMatMul", "alpha transA transB"},
    {"com.microsoft.FusedGemm", "activation activation_alpha"},
    {"com.microsoft.FusedMatMul", "transBatchA transBatchB"},
    {"Einsum", "equation"},
    {"LSTM GRU RNN com.microsoft.DynamicQuantizeLSTM",
     "activation_alpha activation_beta activations clip direction hidden_size layout"},
    {"LSTM com.microsoft.DynamicQuantizeLSTM", "input_forget"},
    {"GRU", "linear_before_reset"},

    // Normalization and activations.
    {"BatchNormalization", "epsilon momentum spatial training_mode"},
    {"LayerNormalization RMSNormalization SimplifiedLayerNormalization", "axis epsilon stash_type"},
    {"GroupNormalization", "epsilon num_groups stash_type"},
    {"InstanceNormalization com.microsoft.SkipLayerNormalization "
     "com.microsoft.SkipSimplifiedLayerNormalization com.microsoft.EmbedLayerNormalization "
     "com.microsoft.QEmbedLayerNormalization",
     "epsilon"},
    {"com.microsoft.EmbedLayerNormalization", "mask_index_type"},
    {"MeanVarianceNormalization", "axes epsilon"},
    {"LRN", "alpha beta bias size"},
    {"Celu Elu LeakyRelu Swish SwiGLU ThresholdedRelu com.microsoft.QuickGelu "
     "com.microsoft.QLinearLeakyRelu",
     "alpha"},
    {"HardSigmoid HammingWindow", "alpha beta"},
    {"Selu", "alpha gamma"},
    {"Gelu GeGLU", "approximate"},
    {"Shrink", "bias lambd"},
    {"Clip", "max min"},
    {"Dropout", "ratio seed"},
    {"NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", "ignore_index reduction"},

    // Attention.
    {"Attention",
     "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode right_window_size "
     "scale softcap softmax_precision"},
    {"com.microsoft.Attention com.microsoft.QAttention com.microsoft.MultiHeadAttention",
     "mask_filter_value num_heads scale unidirectional"},
    {"com.microsoft.Attention com.microsoft.QAttention",
     "do_rotary past_present_share_buffer qkv_hidden_sizes rotary_embedding_dim"},
    {"RotaryEmbedding com.microsoft.RotaryEmbedding", "interleaved num_heads rotary_embedding_dim"},
    {"com.microsoft.RotaryEmbedding", "is_packed_batching scale"},

    // Along axes.
    {"ArgMax ArgMin Compress Concat ConcatFromSequence DFT Flatten Gather GatherElements Hardmax "
     "LogSoftmax LpNormalization OneHot Scatter ScatterElements Softmax Split SplitToSequence "
     "TensorScatter TopK Unique com.microsoft.QLinearConcat com.microsoft.QLinearSoftmax",
     "axis"},
    {"CenterCropPad Slice Squeeze Unsqueeze", "axes"},
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
     "ReduceSum ReduceSumSquare",
     "axes keepdims noop_with_empty_axes"},
    {"ArgMax ArgMin", "keepdims select_last_index"},
    {"CumSum CumProd", "exclusive reverse"},
    {"TopK", "k largest sorted"},
    {"Unique", "sorted"},

    // Shapes and movement.
    {"Constant", "sparse_value value value_float value_floats value_int value_ints"},
    {"ConstantOfShape", "value"},
    {"Range", "stash_type"},
    {"Shape", "end start"},
    {"Reshape", "allowzero"},
    {"Slice", "ends starts"},
    {"Split", "num_outputs split"},
    {"Pad", "mode pads value"},
    {"Transpose", "perm"},
    {"Trilu", "upper"},
    {"EyeLike", "dtype k"},
    {"DepthToSpace SpaceToDepth", "blocksize mode"},
    {"GatherND", "batch_dims"},
    {"ScatterElements ScatterND", "reduction"},
    {"TensorScatter", "mode"},
    {"ReverseSequence", "batch_axis time_axis"},

    // Images and signals.
    {"Resize",
     "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
     "extrapolation_value keep_aspect_ratio_policy mode nearest_mode"},
    {"Upsample", "mode scales"},
    {"AffineGrid GridSample", "align_corners"},
    {"GridSample", "mode padding_mode"},
    {"RoiAlign",
     "coordinate_transformation_mode mode output_height output_width sampling_ratio spatial_scale"},
    {"MaxRoiPool", "pooled_shape spatial_scale"},
    {"NonMaxSuppression", "center_point_box"},
    {"DFT", "inverse onesided"},
    {"STFT", "onesided"},
    {"BlackmanWindow HammingWindow HannWindow", "output_datatype periodic"},
    {"MelWeightMatrix", "output_datatype"},
    {"TfIdfVectorizer",
     "max_gram_length max_skip_count min_gram_length mode ngram_counts ngram_indexes pool_int64s "
     "weights"},

    // Numbers and types.
    {"Cast CastLike", "round_mode saturate"},
    {"Cast BitCast", "to"},
    {"BitShift", "direction"},
    {"IsInf", "detect_negative detect_positive"},
    {"Mod", "fmod"},
    {"QuantizeLinear DequantizeLinear", "axis block_size output_dtype"},
    {"QuantizeLinear", "precision saturate"},
    {"com.microsoft.QuantizeLinear com.microsoft.DequantizeLinear", "axis"},
    {"com.microsoft.QLinearSoftmax", "opset"},
    {"Bernoulli Multinomial RandomNormal RandomNormalLike RandomUniform RandomUniformLike",
     "dtype seed"},
    {"RandomNormal RandomNormalLike", "mean scale"},
    {"RandomUniform RandomUniformLike", "high low"},
    {"RandomNormal RandomUniform", "shape"},
    {"Multinomial", "sample_size"},

    // Control flow and sequences.
    {"If", "else_branch then_branch"},
    {"Loop Scan SequenceMap", "body"},
    {"Scan",
     "directions num_scan_inputs scan_input_axes scan_input_directions scan_output_axes "
     "scan_output_directions"},
    {"ConcatFromSequence", "new_axis"},
    {"SplitToSequence", "keepdims"},
    {"SequenceEmpty", "dtype"},
    {"Optional", "type"},
});

std::vector<std::string> Words(const char* text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

}  // namespace

void RequireKnownAttributes(const OnnxNode& node) {
  static const auto kPairs = [] {
    std::set<std::pair<std::string, std::string>> pairs;
    for (const KnownAttributes& line : kKnownAttributes) {
      for (const std::string& op : Words(line.operators)) {
        for (const std::string& attribute : Words(line.attributes)) pairs.emplace(op, attribute);
      }
    }
    return pairs;
  }();
  for (const auto& entry : node.attributes) {
    // ONNX leaves names that start so to tools, for their own notes.
    OCTAVO_REQUIRE(entry.first.starts_with("__") || kPairs.contains({node.op, entry.first}),
                   "the attribute ", Quote(entry.first), " is not supported");
  }
}

}  // namespace octavo::onnx_io
