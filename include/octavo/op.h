#pragma once

// Generated from the operator registry by `./run docs`.
//
// A typed call for every operator, under its registered name less leading underscores and
// `contrib_`. Data inputs and their ranges are arguments. The struct that follows them holds the
// parameters, then the weights and optional inputs, then the node's name, and designated
// initializers must keep that order. A weight that is left out becomes the variable
// `<node>_<input>`.

#include "octavo/op_support.h"

// clang-format off
// NOLINTBEGIN
namespace octavo::op {

enum class ActivationActType : uint8_t { kRelu, kSigmoid, kTanh, kSoftrelu, kSoftsign, kLogSigmoid,
    kMish, kSwish, kHardSwish, kGelu, kGeluTanh };
enum class AutoPad : uint8_t { kNone, kSameUpper, kSameLower };
enum class DropoutMode : uint8_t { kTraining, kAlways };
enum class L2NormalizationMode : uint8_t { kInstance, kChannel, kSpatial };
enum class LeakyReLUActType : uint8_t { kLeaky, kPrelu, kRrelu, kElu, kSelu, kGelu };
enum class PadMode : uint8_t { kConstant, kEdge, kReflect, kWrap };
enum class PoolType : uint8_t { kMax, kAvg, kSum, kLp };
enum class PoolingConvention : uint8_t { kValid, kFull, kSame, kCeil };
enum class RNNMode : uint8_t { kRnnRelu, kRnnTanh, kLstm, kGru };
enum class SoftmaxActivationMode : uint8_t { kInstance, kChannel };
enum class SampleType : uint8_t { kNearest, kBilinear };
enum class MultiInputMode : uint8_t { kConcat, kSum };
enum class BilinearResize2DMode : uint8_t { kSize, kOddScale, kLike, kToEvenDown, kToEvenUp,
    kToOddDown, kToOddUp };
enum class Format : uint8_t { kCorner, kCenter };
enum class InFormat : uint8_t { kCorner, kCenter };
enum class OutFormat : uint8_t { kCorner, kCenter };
enum class DequantizeOutType : uint8_t { kFloat32 };
enum class RoundMode : uint8_t { kHalfEven, kHalfUp, kHalfDown, kStdRound };
enum class Direction : uint8_t { kForward, kReverse, kBidirectional };
enum class OnnxGridSampleMode : uint8_t { kLinear, kNearest, kCubic };
enum class PaddingMode : uint8_t { kZeros, kBorder, kReflection };
enum class Distribution : uint8_t { kUniform, kNormal };
enum class OnnxResizeMode : uint8_t { kNearest, kLinear, kCubic };
enum class CoordinateTransformationMode : uint8_t { kHalfPixel, kHalfPixelSymmetric,
    kPytorchHalfPixel, kAlignCorners, kAsymmetric, kTfHalfPixelForNn, kTfCropAndResize };
enum class NearestMode : uint8_t { kRoundPreferFloor, kRoundPreferCeil, kFloor, kCeil };
enum class KeepAspectRatioPolicy : uint8_t { kStretch, kNotLarger, kNotSmaller };
enum class Reduction : uint8_t { kNone, kAdd, kMul, kMax, kMin };
enum class PickMode : uint8_t { kClip, kWrap, kRaise };
enum class QuantizeOutType : uint8_t { kUInt8, kInt8 };
enum class OutType : uint8_t { kAuto, kUInt8, kInt8, kInt32, kFloat32 };
enum class FloatOperand : uint8_t { kLhs, kRhs, kNone };
enum class Function : uint8_t { kSigmoid, kTanh, kHardSigmoid, kClip, kMaximumScalar,
    kMinimumScalar, kPlusScalar, kMinusScalar, kRminusScalar, kMulScalar, kDivScalar };
enum class RetTyp : uint8_t { kIndices, kValue, kMask, kBoth };

struct NodeName {
  std::string name = {};
};

struct ActivationParams {
  /// The function.
  Required<ActivationActType> act_type;
  /// For swish (by default 1) and hard_swish (1/6).
  std::optional<double> alpha = {};
  /// For hard_swish.
  double beta = 0.5;
  std::string name = {};
};
/// output = f(data)
///
/// - relu: max(x, 0)
/// - sigmoid: 1 / (1 + exp(-x))
/// - tanh: tanh(x)
/// - softrelu: log(1 + exp(x))
/// - softsign: x / (1 + abs(x))
/// - log_sigmoid: log(sigmoid(x))
/// - mish: x * tanh(softrelu(x))
/// - swish: x * sigmoid(alpha * x)
/// - hard_swish: x * clip(alpha * x + beta, 0, 1)
/// - gelu: x * (1 + erf(x / sqrt(2))) / 2
/// - gelu_tanh: x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2
inline Symbol Activation(const Symbol& data, const ActivationParams& params) {
  return detail::Apply("Activation", params.name, {}, {{"data", data}, {"act_type",
      params.act_type.value}, {"alpha", params.alpha}, {"beta", params.beta}});
}

struct BatchNormParams {
  /// Added to the variance.
  double eps = 0.001;
  /// Takes gamma to be 1, whatever it holds.
  bool fix_gamma = true;
  /// The axis of the channels.
  int64_t axis = 1;
  /// Also gives moving_mean and, as `var`, 1 / sqrt(moving_var + eps).
  bool output_mean_var = false;
  /// Steps that follow, in order, such as `relu` or `clip:0:6`. Fusion sets it.
  std::string epilogue = {};
  Symbol gamma = {};
  Symbol beta = {};
  Symbol moving_mean = {};
  Symbol moving_var = {};
  Symbol slope = {};
  std::string name = {};
};
/// output = (data - moving_mean) * gamma / sqrt(moving_var + eps) + beta
///
/// It always uses the stored statistics.
inline Symbol BatchNorm(const Symbol& data, const BatchNormParams& params = {}) {
  return detail::Apply("BatchNorm", params.name, {}, {{"data", data}, {"gamma", params.gamma},
      {"beta", params.beta}, {"moving_mean", params.moving_mean}, {"moving_var", params.moving_var},
      {"slope", params.slope}, {"eps", params.eps}, {"fix_gamma", params.fix_gamma}, {"axis",
      params.axis}, {"output_mean_var", params.output_mean_var}, {"epilogue", params.epilogue}});
}

/// The data, unchanged. In training it stops the gradient.
inline Symbol BlockGrad(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("BlockGrad", params.name, {}, {{"data", data}});
}

struct CastParams {
  /// The output's type.
  Required<DType> dtype;
  std::string name = {};
};
/// The data in another type. A float becomes an integer by rounding toward zero, and saturates.
inline Symbol Cast(const Symbol& data, const CastParams& params) {
  return detail::Apply("Cast", params.name, {}, {{"data", data}, {"dtype", params.dtype.value}});
}

struct ConcatParams {
  /// The axis to join along.
  int64_t dim = 1;
  std::string name = {};
};
/// The inputs, joined along one of their axes.
inline Symbol Concat(const std::vector<Symbol>& inputs, const ConcatParams& params = {}) {
  return detail::Apply("Concat", params.name, inputs, {{"dim", params.dim}});
}

struct ConvolutionParams {
  /// The size of a filter, with 1 to 3 axes.
  Required<Shape> kernel;
  /// The number of output channels.
  Required<int64_t> num_filter;
  /// The step along each spatial axis. By default 1.
  Shape stride = {};
  /// The distance between taps. By default 1.
  Shape dilate = {};
  /// Padding at both ends of each spatial axis. By default 0.
  Shape pad = {};
  /// Padding after the data, where it differs from `pad`.
  Shape pad_end = {};
  /// Replaces `pad` by what keeps the size, but for the stride. An odd one goes to the upper or
  /// the lower end.
  AutoPad auto_pad = AutoPad::kNone;
  /// NCW, NCHW or NCDHW by default; or NWC, NHWC or NDHWC.
  std::optional<std::string> layout = {};
  /// Splits the channels into groups that do not mix.
  int64_t num_group = 1;
  /// Leaves out the bias.
  bool no_bias = false;
  /// Steps that follow, in order, such as `relu` or `clip:0:6`. Fusion sets it.
  std::string epilogue = {};
  Symbol weight = {};
  Symbol bias = {};
  Symbol addend = {};
  Symbol slope = {};
  std::string name = {};
};
/// output[n, o] = bias[o] + the sum over i of data[n, i] correlated with weight[o, i]
///
/// The weight is (num_filter, channels / num_group, kernel...). An axis of size x gives 1 +
/// floor((x + pad + pad_end - dilate * (kernel - 1) - 1) / stride) outputs.
inline Symbol Convolution(const Symbol& data, const ConvolutionParams& params) {
  return detail::Apply("Convolution", params.name, {}, {{"data", data}, {"weight", params.weight},
      {"bias", params.bias}, {"addend", params.addend}, {"slope", params.slope}, {"kernel",
      params.kernel.value}, {"num_filter", params.num_filter.value}, {"stride", params.stride},
      {"dilate", params.dilate}, {"pad", params.pad}, {"pad_end", params.pad_end}, {"auto_pad",
      params.auto_pad}, {"layout", params.layout}, {"num_group", params.num_group}, {"no_bias",
      params.no_bias}, {"epilogue", params.epilogue}});
}

struct CropParams {
  /// The top and left of the crop.
  Shape offset = {0, 0};
  /// The height and width of the crop, given one input.
  Shape h_w = {0, 0};
  /// Centres the crop, whatever the offset.
  bool center_crop = false;
  std::string name = {};
};
/// A rectangle of each image of the first input.
inline Symbol Crop(const std::vector<Symbol>& inputs, const CropParams& params = {}) {
  return detail::Apply("Crop", params.name, inputs, {{"offset", params.offset}, {"h_w", params.h_w},
      {"center_crop", params.center_crop}});
}

struct DeconvolutionParams {
  /// The size of a filter, with 1 to 3 axes.
  Required<Shape> kernel;
  /// The number of output channels.
  Required<int64_t> num_filter;
  /// The step along each spatial axis. By default 1.
  Shape stride = {};
  /// The distance between taps. By default 1.
  Shape dilate = {};
  /// Padding at both ends of each spatial axis. By default 0.
  Shape pad = {};
  /// Padding after the data, where it differs from `pad`.
  Shape pad_end = {};
  /// Replaces `pad` by what keeps the size, but for the stride. An odd one goes to the upper or
  /// the lower end.
  AutoPad auto_pad = AutoPad::kNone;
  /// NCW, NCHW or NCDHW by default; or NWC, NHWC or NDHWC.
  std::optional<std::string> layout = {};
  /// Further outputs at the end of each spatial axis.
  Shape adj = {};
  /// The output size. It replaces `pad` and `adj`.
  Shape target_shape = {};
  /// Splits the channels into groups that do not mix.
  int64_t num_group = 1;
  /// Leaves out the bias.
  bool no_bias = true;
  /// Steps that follow, in order, such as `relu` or `clip:0:6`. Fusion sets it.
  std::string epilogue = {};
  Symbol weight = {};
  Symbol bias = {};
  std::string name = {};
};
/// output[n, o, stride * x + dilate * k - pad] += data[n, i, x] * weight[i, o, k]
///
/// The transpose of Convolution. The weight is (channels, num_filter / num_group, kernel...).
/// An axis of size x gives stride * (x - 1) + dilate * (kernel - 1) + 1 - pad - pad_end + adj
/// outputs.
inline Symbol Deconvolution(const Symbol& data, const DeconvolutionParams& params) {
  return detail::Apply("Deconvolution", params.name, {}, {{"data", data}, {"weight", params.weight},
      {"bias", params.bias}, {"kernel", params.kernel.value}, {"num_filter",
      params.num_filter.value}, {"stride", params.stride}, {"dilate", params.dilate}, {"pad",
      params.pad}, {"pad_end", params.pad_end}, {"auto_pad", params.auto_pad}, {"layout",
      params.layout}, {"adj", params.adj}, {"target_shape", params.target_shape}, {"num_group",
      params.num_group}, {"no_bias", params.no_bias}, {"epilogue", params.epilogue}});
}

struct DropoutParams {
  /// The share of elements that training drops.
  double p = 0.5;
  /// `always` would make inference random, and is refused unless p is 0.
  DropoutMode mode = DropoutMode::kTraining;
  std::string name = {};
};
/// output = data
///
/// It drops elements only in training.
inline Symbol Dropout(const Symbol& data, const DropoutParams& params = {}) {
  return detail::Apply("Dropout", params.name, {}, {{"data", data}, {"p", params.p}, {"mode",
      params.mode}});
}

struct EmbeddingParams {
  /// How many rows the table has.
  Required<int64_t> input_dim;
  /// The length of a row.
  Required<int64_t> output_dim;
  Symbol weight = {};
  std::string name = {};
};
/// The row of weight at each index in data. Indices are clipped.
inline Symbol Embedding(const Symbol& data, const EmbeddingParams& params) {
  return detail::Apply("Embedding", params.name, {}, {{"data", data}, {"weight", params.weight},
      {"input_dim", params.input_dim.value}, {"output_dim", params.output_dim.value}});
}

/// The same elements, with all axes after the first made one.
inline Symbol Flatten(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("Flatten", params.name, {}, {{"data", data}});
}

struct FullyConnectedParams {
  /// The number of outputs.
  Required<int64_t> num_hidden;
  /// Leaves out the bias.
  bool no_bias = false;
  /// Reads all axes after the first as one; else the last axis.
  bool flatten = true;
  /// Steps that follow, in order, such as `relu` or `clip:0:6`. Fusion sets it.
  std::string epilogue = {};
  Symbol weight = {};
  Symbol bias = {};
  Symbol addend = {};
  Symbol slope = {};
  std::string name = {};
};
/// output = data @ weight.T + bias
///
/// The weight is (num_hidden, inputs).
inline Symbol FullyConnected(const Symbol& data, const FullyConnectedParams& params) {
  return detail::Apply("FullyConnected", params.name, {}, {{"data", data}, {"weight",
      params.weight}, {"bias", params.bias}, {"addend", params.addend}, {"slope", params.slope},
      {"num_hidden", params.num_hidden.value}, {"no_bias", params.no_bias}, {"flatten",
      params.flatten}, {"epilogue", params.epilogue}});
}

struct GroupNormParams {
  /// How many groups the channels fall into.
  int64_t num_groups = 1;
  /// Added to the variance.
  double eps = 1e-05;
  /// Also gives the mean and the divisor.
  bool output_mean_var = false;
  Symbol gamma = {};
  Symbol beta = {};
  std::string name = {};
};
/// output = (data - mean) / sqrt(variance + eps) * gamma + beta
///
/// The statistics are of one group of channels of one sample. gamma and beta have an entry for
/// each group or each channel.
inline Symbol GroupNorm(const Symbol& data, const GroupNormParams& params = {}) {
  return detail::Apply("GroupNorm", params.name, {}, {{"data", data}, {"gamma", params.gamma},
      {"beta", params.beta}, {"num_groups", params.num_groups}, {"eps", params.eps},
      {"output_mean_var", params.output_mean_var}});
}

struct InstanceNormParams {
  /// Added to the variance.
  double eps = 0.001;
  Symbol gamma = {};
  Symbol beta = {};
  std::string name = {};
};
/// output = (data - mean) / sqrt(variance + eps) * gamma + beta
///
/// The statistics are of one channel of one sample.
inline Symbol InstanceNorm(const Symbol& data, const InstanceNormParams& params = {}) {
  return detail::Apply("InstanceNorm", params.name, {}, {{"data", data}, {"gamma", params.gamma},
      {"beta", params.beta}, {"eps", params.eps}});
}

struct L2NormalizationParams {
  /// Added to the sum of squares.
  double eps = 1e-10;
  /// Sums over all axes after the first, over axis 1, or over those after it.
  L2NormalizationMode mode = L2NormalizationMode::kInstance;
  std::string name = {};
};
/// output = data / sqrt(sum(data^2) + eps)
inline Symbol L2Normalization(const Symbol& data, const L2NormalizationParams& params = {}) {
  return detail::Apply("L2Normalization", params.name, {}, {{"data", data}, {"eps", params.eps},
      {"mode", params.mode}});
}

struct LRNParams {
  /// How many neighbouring channels are summed.
  Required<int64_t> nsize;
  /// Multiplies the mean of the squares.
  double alpha = 1e-04;
  /// The power.
  double beta = 0.75;
  /// Added before the power.
  double knorm = 2;
  std::string name = {};
};
/// output = data / (knorm + alpha / nsize * sum(data^2))^beta
///
/// The sum runs from floor((nsize - 1) / 2) channels before to floor(nsize / 2) after.
inline Symbol LRN(const Symbol& data, const LRNParams& params) {
  return detail::Apply("LRN", params.name, {}, {{"data", data}, {"nsize", params.nsize.value},
      {"alpha", params.alpha}, {"beta", params.beta}, {"knorm", params.knorm}});
}

struct LayerNormParams {
  /// The axis to normalize along.
  int64_t axis = -1;
  /// Added to the variance.
  double eps = 1e-05;
  /// Also gives the mean and the divisor.
  bool output_mean_var = false;
  Symbol gamma = {};
  Symbol beta = {};
  std::string name = {};
};
/// output = (data - mean) / sqrt(variance + eps) * gamma + beta
///
/// The statistics, gamma and beta run along `axis`.
inline Symbol LayerNorm(const Symbol& data, const LayerNormParams& params = {}) {
  return detail::Apply("LayerNorm", params.name, {}, {{"data", data}, {"gamma", params.gamma},
      {"beta", params.beta}, {"axis", params.axis}, {"eps", params.eps}, {"output_mean_var",
      params.output_mean_var}});
}

struct LeakyReLUParams {
  /// The function.
  LeakyReLUActType act_type = LeakyReLUActType::kLeaky;
  /// For leaky and elu.
  double slope = 0.25;
  /// For rrelu.
  double lower_bound = 0.125;
  /// For rrelu.
  double upper_bound = 0.334;
  Symbol gamma = {};
  std::string name = {};
};
/// output = data if data > 0, else f(data)
///
/// - leaky: slope * x
/// - prelu: gamma * x, with a gamma for each index of axis 1, or one for all
/// - rrelu: (lower_bound + upper_bound) / 2 * x
/// - elu: slope * (exp(x) - 1)
/// - selu: elu with slope 1.6733, and both sides times 1.0507
/// - gelu: on both sides as in Activation
inline Symbol LeakyReLU(const Symbol& data, const LeakyReLUParams& params = {}) {
  return detail::Apply("LeakyReLU", params.name, {}, {{"data", data}, {"gamma", params.gamma},
      {"act_type", params.act_type}, {"slope", params.slope}, {"lower_bound", params.lower_bound},
      {"upper_bound", params.upper_bound}});
}

struct LinearRegressionOutputParams {
  Symbol label = {};
  std::string name = {};
};
/// output = data
///
/// The label is for training, and needs no value.
inline Symbol LinearRegressionOutput(const Symbol& data, const LinearRegressionOutputParams& params
    = {}) {
  return detail::Apply("LinearRegressionOutput", params.name, {}, {{"data", data}, {"label",
      params.label}});
}

struct LogisticRegressionOutputParams {
  Symbol label = {};
  std::string name = {};
};
/// output = sigmoid(data)
///
/// The label is for training, and needs no value.
inline Symbol LogisticRegressionOutput(const Symbol& data, const LogisticRegressionOutputParams&
    params = {}) {
  return detail::Apply("LogisticRegressionOutput", params.name, {}, {{"data", data}, {"label",
      params.label}});
}

struct MAERegressionOutputParams {
  Symbol label = {};
  std::string name = {};
};
/// output = data
///
/// The label is for training, and needs no value.
inline Symbol MAERegressionOutput(const Symbol& data, const MAERegressionOutputParams& params = {})
    {
  return detail::Apply("MAERegressionOutput", params.name, {}, {{"data", data}, {"label",
      params.label}});
}

/// The data, unchanged. In training it is a loss.
inline Symbol MakeLoss(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("MakeLoss", params.name, {}, {{"data", data}});
}

struct PadParams {
  /// What fills the border. wrap is not in MXNet.
  Required<PadMode> mode;
  /// The widths before and after, for each axis in turn. A negative one crops.
  Required<Shape> pad_width;
  /// The value of a constant border.
  double constant_value = 0;
  std::string name = {};
};
/// The data with a border. reflect does not repeat the edge.
inline Symbol Pad(const Symbol& data, const PadParams& params) {
  return detail::Apply("Pad", params.name, {}, {{"data", data}, {"mode", params.mode.value},
      {"pad_width", params.pad_width.value}, {"constant_value", params.constant_value}});
}

struct PoolingParams {
  /// The size of a window, with 1 to 3 axes.
  Shape kernel = {};
  /// What a window gives.
  PoolType pool_type = PoolType::kMax;
  /// One window over the whole input.
  bool global_pool = false;
  /// How the output size is rounded.
  PoolingConvention pooling_convention = PoolingConvention::kValid;
  /// The step along each spatial axis. By default 1.
  Shape stride = {};
  /// The distance between taps. By default 1.
  Shape dilate = {};
  /// Padding at both ends of each spatial axis. By default 0.
  Shape pad = {};
  /// Padding after the data, where it differs from `pad`.
  Shape pad_end = {};
  /// Replaces `pad` by what keeps the size, but for the stride. An odd one goes to the upper or
  /// the lower end.
  AutoPad auto_pad = AutoPad::kNone;
  /// NCW, NCHW or NCDHW by default; or NWC, NHWC or NDHWC.
  std::optional<std::string> layout = {};
  /// Whether an average counts the padding. By default it does.
  std::optional<bool> count_include_pad = {};
  /// The power of the norm, for `lp`.
  std::optional<int64_t> p_value = {};
  std::string name = {};
};
/// output = the maximum, average, sum or p-norm of each window
///
/// With r = (x + pad + pad_end - dilate * (kernel - 1) - 1) / stride, an axis of size x gives
/// so many outputs:
///
/// - valid: 1 + floor(r)
/// - full: 1 + ceil(r)
/// - ceil: as full, less a last window that starts past the data
/// - same: ceil(x / stride)
///
/// The norm takes magnitudes, which MXNet does not for an odd p_value. A maximum ignores the
/// padding. An average never counts what hangs over the padding. A window with no data gives 0,
/// or the lowest number for a maximum.
inline Symbol Pooling(const Symbol& data, const PoolingParams& params = {}) {
  return detail::Apply("Pooling", params.name, {}, {{"data", data}, {"kernel", params.kernel},
      {"pool_type", params.pool_type}, {"global_pool", params.global_pool}, {"pooling_convention",
      params.pooling_convention}, {"stride", params.stride}, {"dilate", params.dilate}, {"pad",
      params.pad}, {"pad_end", params.pad_end}, {"auto_pad", params.auto_pad}, {"layout",
      params.layout}, {"count_include_pad", params.count_include_pad}, {"p_value",
      params.p_value}});
}

struct PoolingV1Params {
  /// The size of a window, with 1 to 3 axes.
  Shape kernel = {};
  /// What a window gives.
  PoolType pool_type = PoolType::kMax;
  /// One window over the whole input.
  bool global_pool = false;
  /// How the output size is rounded.
  PoolingConvention pooling_convention = PoolingConvention::kValid;
  /// The step along each spatial axis. By default 1.
  Shape stride = {};
  /// The distance between taps. By default 1.
  Shape dilate = {};
  /// Padding at both ends of each spatial axis. By default 0.
  Shape pad = {};
  /// Padding after the data, where it differs from `pad`.
  Shape pad_end = {};
  /// Replaces `pad` by what keeps the size, but for the stride. An odd one goes to the upper or
  /// the lower end.
  AutoPad auto_pad = AutoPad::kNone;
  /// NCW, NCHW or NCDHW by default; or NWC, NHWC or NDHWC.
  std::optional<std::string> layout = {};
  /// Whether an average counts the padding. By default it does.
  std::optional<bool> count_include_pad = {};
  /// The power of the norm, for `lp`.
  std::optional<int64_t> p_value = {};
  std::string name = {};
};
/// output = the maximum, average or sum of each window
///
/// As Pooling, but a maximum sees the padding as zeros and an average always divides by the
/// whole kernel.
inline Symbol Pooling_v1(const Symbol& data, const PoolingV1Params& params = {}) {
  return detail::Apply("Pooling_v1", params.name, {}, {{"data", data}, {"kernel", params.kernel},
      {"pool_type", params.pool_type}, {"global_pool", params.global_pool}, {"pooling_convention",
      params.pooling_convention}, {"stride", params.stride}, {"dilate", params.dilate}, {"pad",
      params.pad}, {"pad_end", params.pad_end}, {"auto_pad", params.auto_pad}, {"layout",
      params.layout}, {"count_include_pad", params.count_include_pad}, {"p_value",
      params.p_value}});
}

struct RMSNormParams {
  /// The axis to normalize along.
  int64_t axis = -1;
  /// Added to the mean square.
  double eps = 1e-05;
  Symbol gamma = {};
  std::string name = {};
};
/// output = data / sqrt(mean(data^2, axis) + eps) * gamma
inline Symbol RMSNorm(const Symbol& data, const RMSNormParams& params = {}) {
  return detail::Apply("RMSNorm", params.name, {}, {{"data", data}, {"gamma", params.gamma},
      {"axis", params.axis}, {"eps", params.eps}});
}

struct RNNParams {
  /// The size of each layer's state.
  Required<int64_t> state_size;
  /// How many layers are stacked.
  Required<int64_t> num_layers;
  /// The cell.
  Required<RNNMode> mode;
  /// Each layer also reads from the last step.
  bool bidirectional = false;
  /// Also gives the last states.
  bool state_outputs = false;
  /// LSTM: projects the state to this size.
  std::optional<int64_t> projection_size = {};
  /// Adds the input `sequence_length`. The output is 0 past each length.
  bool use_sequence_length = false;
  /// It must be None.
  std::optional<double> lstm_state_clip_min = {};
  /// It must be None.
  std::optional<double> lstm_state_clip_max = {};
  Symbol parameters = {};
  Symbol state_cell = {};
  Symbol sequence_length = {};
  std::string name = {};
};
/// Stacked recurrent layers over data of the shape (time, batch, features).
///
/// `parameters` holds the weights of each layer and direction, then their biases. A state is
/// (layers * directions, batch or 1, size).
inline Symbol RNN(const Symbol& data, const Symbol& state, const RNNParams& params) {
  return detail::Apply("RNN", params.name, {}, {{"data", data}, {"parameters", params.parameters},
      {"state", state}, {"state_cell", params.state_cell}, {"sequence_length",
      params.sequence_length}, {"state_size", params.state_size.value}, {"num_layers",
      params.num_layers.value}, {"mode", params.mode.value}, {"bidirectional",
      params.bidirectional}, {"state_outputs", params.state_outputs}, {"projection_size",
      params.projection_size}, {"use_sequence_length", params.use_sequence_length},
      {"lstm_state_clip_min", params.lstm_state_clip_min}, {"lstm_state_clip_max",
      params.lstm_state_clip_max}});
}

struct ROIPoolingParams {
  /// The output's height and width.
  Required<Shape> pooled_size;
  /// Takes the regions to the data's pixels.
  Required<double> spatial_scale;
  std::string name = {};
};
/// The largest pixel in each bin of each region. A region is a row of (image, left, top, right,
/// bottom), and one that names no image gives zeros.
inline Symbol ROIPooling(const Symbol& data, const Symbol& rois, const ROIPoolingParams& params) {
  return detail::Apply("ROIPooling", params.name, {}, {{"data", data}, {"rois", rois},
      {"pooled_size", params.pooled_size.value}, {"spatial_scale", params.spatial_scale.value}});
}

struct ReshapeParams {
  /// The new dimensions. 0 copies one, -1 is inferred, -2 copies the rest, -3 merges two, and -4
  /// splits one into the next two entries.
  Shape shape = {};
  /// Reads the codes and the dimensions from the right.
  bool reverse = false;
  /// Used if shape is empty. 0 is inferred.
  Shape target_shape = {};
  /// With target_shape, keeps the first dimension.
  bool keep_highest = false;
  std::string name = {};
};
/// The same elements under another shape.
inline Symbol Reshape(const Symbol& data, const ReshapeParams& params = {}) {
  return detail::Apply("Reshape", params.name, {}, {{"data", data}, {"shape", params.shape},
      {"reverse", params.reverse}, {"target_shape", params.target_shape}, {"keep_highest",
      params.keep_highest}});
}

struct SVMOutputParams {
  Symbol label = {};
  std::string name = {};
};
/// output = data
///
/// The label is for training, and needs no value.
inline Symbol SVMOutput(const Symbol& data, const SVMOutputParams& params = {}) {
  return detail::Apply("SVMOutput", params.name, {}, {{"data", data}, {"label", params.label}});
}

struct SequenceLastParams {
  /// Adds the input `sequence_length`, without which each sequence is whole.
  bool use_sequence_length = false;
  /// The axis of the steps, 0 or 1. The other holds the samples.
  int64_t axis = 0;
  Symbol sequence_length = {};
  std::string name = {};
};
/// The last step of each sequence.
inline Symbol SequenceLast(const Symbol& data, const SequenceLastParams& params = {}) {
  return detail::Apply("SequenceLast", params.name, {}, {{"data", data}, {"sequence_length",
      params.sequence_length}, {"use_sequence_length", params.use_sequence_length}, {"axis",
      params.axis}});
}

struct SequenceMaskParams {
  /// Adds the input `sequence_length`, without which nothing changes.
  bool use_sequence_length = false;
  /// What stands past the end of a sequence.
  double value = 0;
  /// The axis of the tokens, 0 or 1. The other holds the samples.
  int64_t axis = 0;
  Symbol sequence_length = {};
  std::string name = {};
};
/// The data, with `value` at each token past its sequence's length.
inline Symbol SequenceMask(const Symbol& data, const SequenceMaskParams& params = {}) {
  return detail::Apply("SequenceMask", params.name, {}, {{"data", data}, {"sequence_length",
      params.sequence_length}, {"use_sequence_length", params.use_sequence_length}, {"value",
      params.value}, {"axis", params.axis}});
}

struct SequenceReverseParams {
  /// Adds the input `sequence_length`, without which each sequence is whole.
  bool use_sequence_length = false;
  /// The axis of the steps, 0 or 1. The other holds the samples.
  int64_t axis = 0;
  Symbol sequence_length = {};
  std::string name = {};
};
/// Each sequence backwards. The steps past its length stay.
inline Symbol SequenceReverse(const Symbol& data, const SequenceReverseParams& params = {}) {
  return detail::Apply("SequenceReverse", params.name, {}, {{"data", data}, {"sequence_length",
      params.sequence_length}, {"use_sequence_length", params.use_sequence_length}, {"axis",
      params.axis}});
}

struct SliceChannelParams {
  /// How many equal parts.
  Required<int64_t> num_outputs;
  /// The axis to cut.
  int64_t axis = 1;
  /// Removes that axis from parts of length 1.
  bool squeeze_axis = false;
  std::string name = {};
};
/// The data, cut into equal parts along one axis.
inline Symbol SliceChannel(const Symbol& data, const SliceChannelParams& params) {
  return detail::Apply("SliceChannel", params.name, {}, {{"data", data}, {"num_outputs",
      params.num_outputs.value}, {"axis", params.axis}, {"squeeze_axis", params.squeeze_axis}});
}

struct SoftmaxActivationParams {
  /// Over the last axis, or over axis 1.
  SoftmaxActivationMode mode = SoftmaxActivationMode::kInstance;
  std::string name = {};
};
/// output = softmax(data)
///
/// The mode chooses the axis.
inline Symbol SoftmaxActivation(const Symbol& data, const SoftmaxActivationParams& params = {}) {
  return detail::Apply("SoftmaxActivation", params.name, {}, {{"data", data}, {"mode",
      params.mode}});
}

struct SoftmaxOutputParams {
  /// Works over axis 1.
  bool multi_output = false;
  /// Works over the last axis.
  bool preserve_shape = false;
  Symbol label = {};
  std::string name = {};
};
/// output = softmax(data)
///
/// By default over all axes after the first together. The label is for training, and needs no
/// value.
inline Symbol SoftmaxOutput(const Symbol& data, const SoftmaxOutputParams& params = {}) {
  return detail::Apply("SoftmaxOutput", params.name, {}, {{"data", data}, {"label", params.label},
      {"multi_output", params.multi_output}, {"preserve_shape", params.preserve_shape}});
}

struct SwapAxisParams {
  /// One axis.
  int64_t dim1 = 0;
  /// The other.
  int64_t dim2 = 0;
  std::string name = {};
};
/// The data with two axes exchanged.
inline Symbol SwapAxis(const Symbol& data, const SwapAxisParams& params = {}) {
  return detail::Apply("SwapAxis", params.name, {}, {{"data", data}, {"dim1", params.dim1}, {"dim2",
      params.dim2}});
}

struct UpSamplingParams {
  /// Multiplies the height and the width.
  Required<int64_t> scale;
  /// The method.
  Required<SampleType> sample_type;
  /// The number of channels. It may be left out.
  int64_t num_filter = 0;
  /// How `nearest` merges several inputs.
  MultiInputMode multi_input_mode = MultiInputMode::kConcat;
  std::string name = {};
};
/// output[n, c, y, x] = data[n, c, y / scale, x / scale]
///
/// That is `nearest`. Further inputs are scaled up to the same size and merged. `bilinear` is a
/// Deconvolution of each channel alone with the input `weight`, a kernel of 2 * scale - scale %
/// 2 and a padding of scale / 2.
inline Symbol UpSampling(const std::vector<Symbol>& inputs, const UpSamplingParams& params) {
  return detail::Apply("UpSampling", params.name, inputs, {{"scale", params.scale.value},
      {"sample_type", params.sample_type.value}, {"num_filter", params.num_filter},
      {"multi_input_mode", params.multi_input_mode}});
}

struct ArangeParams {
  /// The first value.
  double start = 0;
  /// The distance between values.
  double step = 1;
  /// How many times each value comes.
  int64_t repeat = 1;
  /// The bound, which is left out. None counts from 0 up to start.
  std::optional<double> stop = {};
  /// The output's type.
  DType dtype = DType::kFloat32;
  std::string name = {};
};
/// start, start + step, and so on, short of stop.
inline Symbol arange(const ArangeParams& params = {}) {
  return detail::Apply("_arange", params.name, {}, {{"start", params.start}, {"step", params.step},
      {"repeat", params.repeat}, {"stop", params.stop}, {"dtype", params.dtype}});
}

struct AdaptiveAvgPooling2DParams {
  /// (height, width), or one for both. By default 1.
  Shape output_size = {};
  std::string name = {};
};
/// output[i] = mean(data[floor(i * x / n) : ceil((i + 1) * x / n)])
///
/// Here x is the size of an axis and n its output size.
inline Symbol AdaptiveAvgPooling2D(const Symbol& data, const AdaptiveAvgPooling2DParams& params =
    {}) {
  return detail::Apply("_contrib_AdaptiveAvgPooling2D", params.name, {}, {{"data", data},
      {"output_size", params.output_size}});
}

struct BilinearResize2DParams {
  /// The output height.
  int64_t height = 1;
  /// The output width.
  int64_t width = 1;
  /// Multiplies the height, and replaces `height`.
  std::optional<double> scale_height = {};
  /// Multiplies the width, and replaces `width`.
  std::optional<double> scale_width = {};
  /// `odd_scale` turns an odd size x into (x - 1) * scale + 1, `like` takes the size of a second
  /// input, and the last four change the size by at most 1.
  BilinearResize2DMode mode = BilinearResize2DMode::kSize;
  /// Aligns the centres of the corner pixels; else their outer edges.
  bool align_corners = true;
  Symbol like = {};
  std::string name = {};
};
/// output = data, interpolated linearly along the height and the width
inline Symbol BilinearResize2D(const Symbol& data, const BilinearResize2DParams& params = {}) {
  return detail::Apply("_contrib_BilinearResize2D", params.name, {}, {{"data", data}, {"like",
      params.like}, {"height", params.height}, {"width", params.width}, {"scale_height",
      params.scale_height}, {"scale_width", params.scale_width}, {"mode", params.mode},
      {"align_corners", params.align_corners}});
}

struct DeformableConvolutionParams {
  /// The size of a filter, with 1 to 3 axes.
  Required<Shape> kernel;
  /// The number of output channels.
  Required<int64_t> num_filter;
  /// The step along each spatial axis. By default 1.
  Shape stride = {};
  /// The distance between taps. By default 1.
  Shape dilate = {};
  /// Padding at both ends of each spatial axis. By default 0.
  Shape pad = {};
  /// Padding after the data, where it differs from `pad`.
  Shape pad_end = {};
  /// Replaces `pad` by what keeps the size, but for the stride. An odd one goes to the upper or
  /// the lower end.
  AutoPad auto_pad = AutoPad::kNone;
  /// NCW, NCHW or NCDHW by default; or NWC, NHWC or NDHWC.
  std::optional<std::string> layout = {};
  /// Splits the channels into groups that do not mix.
  int64_t num_group = 1;
  /// Leaves out the bias.
  bool no_bias = false;
  /// Steps that follow, in order, such as `relu` or `clip:0:6`. Fusion sets it.
  std::string epilogue = {};
  /// How many groups of channels have offsets of their own.
  int64_t num_deformable_group = 1;
  Symbol weight = {};
  Symbol bias = {};
  std::string name = {};
};
/// A convolution in which each tap moves by a (y, x) of offset.
inline Symbol DeformableConvolution(const Symbol& data, const Symbol& offset, const
    DeformableConvolutionParams& params) {
  return detail::Apply("_contrib_DeformableConvolution", params.name, {}, {{"data", data},
      {"offset", offset}, {"weight", params.weight}, {"bias", params.bias}, {"kernel",
      params.kernel.value}, {"num_filter", params.num_filter.value}, {"stride", params.stride},
      {"dilate", params.dilate}, {"pad", params.pad}, {"pad_end", params.pad_end}, {"auto_pad",
      params.auto_pad}, {"layout", params.layout}, {"num_group", params.num_group}, {"no_bias",
      params.no_bias}, {"epilogue", params.epilogue}, {"num_deformable_group",
      params.num_deformable_group}});
}

struct ModulatedDeformableConvolutionParams {
  /// The size of a filter, with 1 to 3 axes.
  Required<Shape> kernel;
  /// The number of output channels.
  Required<int64_t> num_filter;
  /// The step along each spatial axis. By default 1.
  Shape stride = {};
  /// The distance between taps. By default 1.
  Shape dilate = {};
  /// Padding at both ends of each spatial axis. By default 0.
  Shape pad = {};
  /// Padding after the data, where it differs from `pad`.
  Shape pad_end = {};
  /// Replaces `pad` by what keeps the size, but for the stride. An odd one goes to the upper or
  /// the lower end.
  AutoPad auto_pad = AutoPad::kNone;
  /// NCW, NCHW or NCDHW by default; or NWC, NHWC or NDHWC.
  std::optional<std::string> layout = {};
  /// Splits the channels into groups that do not mix.
  int64_t num_group = 1;
  /// Leaves out the bias.
  bool no_bias = false;
  /// Steps that follow, in order, such as `relu` or `clip:0:6`. Fusion sets it.
  std::string epilogue = {};
  /// How many groups of channels have offsets of their own.
  int64_t num_deformable_group = 1;
  Symbol weight = {};
  Symbol bias = {};
  std::string name = {};
};
/// A convolution in which each tap moves by a (y, x) of offset, and counts as much as mask
/// says. Outside the data lie zeros.
inline Symbol ModulatedDeformableConvolution(const Symbol& data, const Symbol& offset, const Symbol&
    mask, const ModulatedDeformableConvolutionParams& params) {
  return detail::Apply("_contrib_ModulatedDeformableConvolution", params.name, {}, {{"data", data},
      {"offset", offset}, {"mask", mask}, {"weight", params.weight}, {"bias", params.bias},
      {"kernel", params.kernel.value}, {"num_filter", params.num_filter.value}, {"stride",
      params.stride}, {"dilate", params.dilate}, {"pad", params.pad}, {"pad_end", params.pad_end},
      {"auto_pad", params.auto_pad}, {"layout", params.layout}, {"num_group", params.num_group},
      {"no_bias", params.no_bias}, {"epilogue", params.epilogue}, {"num_deformable_group",
      params.num_deformable_group}});
}

struct MultiBoxDetectionParams {
  /// Keeps the boxes inside the image.
  bool clip = true;
  /// The lowest score that counts.
  double threshold = 0.01;
  /// This overlap or more drops the weaker box. Outside (0, 1], none is dropped.
  double nms_threshold = 0.5;
  /// Lets boxes drop those of other classes.
  bool force_suppress = false;
  /// Multiply the four predicted offsets.
  std::vector<float> variances = {0.1, 0.1, 0.2, 0.2};
  /// Only so many of the best boxes count. -1 takes all.
  int64_t nms_topk = -1;
  std::string name = {};
};
/// SSD's detections, as rows of (class, score, left, top, right, bottom). A row whose class is
/// -1 holds none.
inline Symbol MultiBoxDetection(const Symbol& cls_prob, const Symbol& loc_pred, const Symbol&
    anchor, const MultiBoxDetectionParams& params = {}) {
  return detail::Apply("_contrib_MultiBoxDetection", params.name, {}, {{"cls_prob", cls_prob},
      {"loc_pred", loc_pred}, {"anchor", anchor}, {"clip", params.clip}, {"threshold",
      params.threshold}, {"nms_threshold", params.nms_threshold}, {"force_suppress",
      params.force_suppress}, {"variances", params.variances}, {"nms_topk", params.nms_topk}});
}

struct MultiBoxPriorParams {
  /// Box sizes, as shares of the image's height.
  std::vector<float> sizes = {1};
  /// Width over height.
  std::vector<float> ratios = {1};
  /// Keeps the boxes inside the image.
  bool clip = false;
  /// The (y, x) distance between centres. -1 spreads them evenly.
  std::vector<float> steps = {-1, -1};
  /// The (y, x) of the first centre, in steps.
  std::vector<float> offsets = {0.5, 0.5};
  std::string name = {};
};
/// The corners of SSD's anchors for a feature map: at each pixel, every size with the first
/// ratio, then the first size with every other ratio.
inline Symbol MultiBoxPrior(const Symbol& data, const MultiBoxPriorParams& params = {}) {
  return detail::Apply("_contrib_MultiBoxPrior", params.name, {}, {{"data", data}, {"sizes",
      params.sizes}, {"ratios", params.ratios}, {"clip", params.clip}, {"steps", params.steps},
      {"offsets", params.offsets}});
}

struct MultiProposalParams {
  /// Only so many of the best boxes count. 0 or less takes all.
  int64_t rpn_pre_nms_top_n = 6000;
  /// The regions of each image. If fewer are left, they repeat.
  int64_t rpn_post_nms_top_n = 300;
  /// A larger overlap drops the weaker box.
  double threshold = 0.7;
  /// A box with a shorter side scores -1.
  int64_t rpn_min_size = 16;
  /// The sizes of the anchors, in strides.
  std::vector<float> scales = {4, 8, 16, 32};
  /// Their heights over their widths.
  std::vector<float> ratios = {0.5, 1, 2};
  /// The pixels from one anchor to the next.
  int64_t feature_stride = 16;
  /// Also gives each region's score.
  bool output_score = false;
  /// The predictions move the corners, in pixels.
  bool iou_loss = false;
  std::string name = {};
};
/// The best regions of each image as (image, left, top, right, bottom), from the scores and
/// moves of its anchors.
///
/// im_info holds each image's height, width and scale.
inline Symbol MultiProposal(const Symbol& cls_prob, const Symbol& bbox_pred, const Symbol& im_info,
    const MultiProposalParams& params = {}) {
  return detail::Apply("_contrib_MultiProposal", params.name, {}, {{"cls_prob", cls_prob},
      {"bbox_pred", bbox_pred}, {"im_info", im_info}, {"rpn_pre_nms_top_n",
      params.rpn_pre_nms_top_n}, {"rpn_post_nms_top_n", params.rpn_post_nms_top_n}, {"threshold",
      params.threshold}, {"rpn_min_size", params.rpn_min_size}, {"scales", params.scales},
      {"ratios", params.ratios}, {"feature_stride", params.feature_stride}, {"output_score",
      params.output_score}, {"iou_loss", params.iou_loss}});
}

struct ROIAlignParams {
  /// The output's height and width.
  Required<Shape> pooled_size;
  /// Takes the regions to the data's pixels.
  Required<double> spatial_scale;
  /// Samples along each side of a bin. -1 takes one for each pixel.
  int64_t sample_ratio = -1;
  /// Gives each bin its own input channels.
  bool position_sensitive = false;
  /// Puts pixel centres at halves.
  bool aligned = false;
  /// Takes the largest weighted pixel, as ONNX's mode max. Not in MXNet.
  bool largest_term = false;
  std::string name = {};
};
/// The mean of bilinear samples in each bin of each region. A region is a row of (image, left,
/// top, right, bottom), and one that names no image gives zeros.
inline Symbol ROIAlign(const Symbol& data, const Symbol& rois, const ROIAlignParams& params) {
  return detail::Apply("_contrib_ROIAlign", params.name, {}, {{"data", data}, {"rois", rois},
      {"pooled_size", params.pooled_size.value}, {"spatial_scale", params.spatial_scale.value},
      {"sample_ratio", params.sample_ratio}, {"position_sensitive", params.position_sensitive},
      {"aligned", params.aligned}, {"largest_term", params.largest_term}});
}

struct ArangeLikeParams {
  /// The first value.
  double start = 0;
  /// The distance between values.
  double step = 1;
  /// How many times each value comes.
  int64_t repeat = 1;
  /// The axis whose length to take. None takes the whole shape.
  std::optional<int64_t> axis = {};
  std::string name = {};
};
/// start, start + step, and so on, in the data's shape and type.
inline Symbol arange_like(const Symbol& data, const ArangeLikeParams& params = {}) {
  return detail::Apply("_contrib_arange_like", params.name, {}, {{"data", data}, {"start",
      params.start}, {"step", params.step}, {"repeat", params.repeat}, {"axis", params.axis}});
}

struct BoxDecodeParams {
  /// Multiplies the offset in x.
  double std0 = 1;
  /// Multiplies the offset in y.
  double std1 = 1;
  /// Multiplies the logarithm of the width's factor.
  double std2 = 1;
  /// Multiplies the logarithm of the height's factor.
  double std3 = 1;
  /// If positive, the bound on those logarithms.
  double clip = -1;
  /// The anchors: (left, top, right, bottom) or (x, y, width, height).
  Format format = Format::kCenter;
  std::string name = {};
};
/// The corners of anchors that are moved and scaled by predicted offsets.
inline Symbol box_decode(const Symbol& data, const Symbol& anchors, const BoxDecodeParams& params =
    {}) {
  return detail::Apply("_contrib_box_decode", params.name, {}, {{"data", data}, {"anchors",
      anchors}, {"std0", params.std0}, {"std1", params.std1}, {"std2", params.std2}, {"std3",
      params.std3}, {"clip", params.clip}, {"format", params.format}});
}

struct BoxIouParams {
  /// The boxes: (left, top, right, bottom) or (x, y, width, height).
  Format format = Format::kCorner;
  std::string name = {};
};
/// Intersection over union, for each box of lhs with each of rhs.
inline Symbol box_iou(const Symbol& lhs, const Symbol& rhs, const BoxIouParams& params = {}) {
  return detail::Apply("_contrib_box_iou", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}, {"format",
      params.format}});
}

struct BoxNmsParams {
  /// A larger overlap drops the weaker box.
  double overlap_thresh = 0.5;
  /// Only boxes with a higher score count.
  double valid_thresh = 0;
  /// Only so many of the best boxes count. -1 takes all.
  int64_t topk = -1;
  /// The first of the box's four columns.
  int64_t coord_start = 2;
  /// The column of the score.
  int64_t score_index = 1;
  /// The column of the class, or -1.
  int64_t id_index = -1;
  /// A class whose boxes do not count.
  int64_t background_id = -1;
  /// Lets boxes drop those of other classes.
  bool force_suppress = false;
  /// The input's boxes: (left, top, right, bottom) or (x, y, width, height).
  InFormat in_format = InFormat::kCorner;
  /// The output's boxes: (left, top, right, bottom) or (x, y, width, height).
  OutFormat out_format = OutFormat::kCorner;
  std::string name = {};
};
/// Non-maximum suppression. The last axis describes a box. Those that survive come first, by
/// falling score, and the other rows hold -1.
inline Symbol box_nms(const Symbol& data, const BoxNmsParams& params = {}) {
  return detail::Apply("_contrib_box_nms", params.name, {}, {{"data", data}, {"overlap_thresh",
      params.overlap_thresh}, {"valid_thresh", params.valid_thresh}, {"topk", params.topk},
      {"coord_start", params.coord_start}, {"score_index", params.score_index}, {"id_index",
      params.id_index}, {"background_id", params.background_id}, {"force_suppress",
      params.force_suppress}, {"in_format", params.in_format}, {"out_format", params.out_format}});
}

/// output = data / sqrt(the length of the last axis)
inline Symbol div_sqrt_dim(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("_contrib_div_sqrt_dim", params.name, {}, {{"data", data}});
}

struct InterleavedMatmulEncdecQkParams {
  /// The number of heads.
  Required<int64_t> heads;
  std::string name = {};
};
/// queries * transpose(keys) / sqrt(channels), as (batch * heads, queries, keys).
///
/// keys_values is (tokens, batch, heads * 2 * channels).
inline Symbol interleaved_matmul_encdec_qk(const Symbol& queries, const Symbol& keys_values, const
    InterleavedMatmulEncdecQkParams& params) {
  return detail::Apply("_contrib_interleaved_matmul_encdec_qk", params.name, {}, {{"queries",
      queries}, {"keys_values", keys_values}, {"heads", params.heads.value}});
}

struct InterleavedMatmulEncdecValattParams {
  /// The number of heads.
  Required<int64_t> heads;
  std::string name = {};
};
/// attention * values, as (queries, batch, heads * channels).
///
/// keys_values is (tokens, batch, heads * 2 * channels). The attention is (batch * heads,
/// queries, keys).
inline Symbol interleaved_matmul_encdec_valatt(const Symbol& keys_values, const Symbol& attention,
    const InterleavedMatmulEncdecValattParams& params) {
  return detail::Apply("_contrib_interleaved_matmul_encdec_valatt", params.name, {},
      {{"keys_values", keys_values}, {"attention", attention}, {"heads", params.heads.value}});
}

struct InterleavedMatmulSelfattQkParams {
  /// The number of heads.
  Required<int64_t> heads;
  std::string name = {};
};
/// queries * transpose(keys) / sqrt(channels), as (batch * heads, queries, keys).
///
/// queries_keys_values is (tokens, batch, heads * 3 * channels).
inline Symbol interleaved_matmul_selfatt_qk(const Symbol& queries_keys_values, const
    InterleavedMatmulSelfattQkParams& params) {
  return detail::Apply("_contrib_interleaved_matmul_selfatt_qk", params.name, {},
      {{"queries_keys_values", queries_keys_values}, {"heads", params.heads.value}});
}

struct InterleavedMatmulSelfattValattParams {
  /// The number of heads.
  Required<int64_t> heads;
  std::string name = {};
};
/// attention * values, as (queries, batch, heads * channels).
///
/// queries_keys_values is (tokens, batch, heads * 3 * channels). The attention is (batch *
/// heads, queries, keys).
inline Symbol interleaved_matmul_selfatt_valatt(const Symbol& queries_keys_values, const Symbol&
    attention, const InterleavedMatmulSelfattValattParams& params) {
  return detail::Apply("_contrib_interleaved_matmul_selfatt_valatt", params.name, {},
      {{"queries_keys_values", queries_keys_values}, {"attention", attention}, {"heads",
      params.heads.value}});
}

/// The data, unchanged.
inline Symbol copy(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("_copy", params.name, {}, {{"data", data}});
}

struct DivScalarParams {
  /// The other operand, converted to the data's type.
  double scalar = 1;
  std::string name = {};
};
/// a / b (integers round toward zero, and give 0 if b is 0), where a is data and b is scalar.
inline Symbol div_scalar(const Symbol& data, const DivScalarParams& params = {}) {
  return detail::Apply("_div_scalar", params.name, {}, {{"data", data}, {"scalar", params.scalar}});
}

/// 1 if a == b, else 0, in the inputs' type, where a is lhs and b is rhs, of one shape.
inline Symbol equal(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("_equal", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

struct EqualScalarParams {
  /// The other operand, converted to the data's type.
  double scalar = 1;
  std::string name = {};
};
/// 1 if a == b, else 0, in the inputs' type, where a is data and b is scalar.
inline Symbol equal_scalar(const Symbol& data, const EqualScalarParams& params = {}) {
  return detail::Apply("_equal_scalar", params.name, {}, {{"data", data}, {"scalar",
      params.scalar}});
}

struct FullParams {
  /// The output's shape.
  Shape shape = {};
  /// The output's type.
  DType dtype = DType::kFloat32;
  /// The value of every element.
  Required<double> value;
  std::string name = {};
};
/// One value throughout.
inline Symbol full(const FullParams& params) {
  return detail::Apply("_full", params.name, {}, {{"shape", params.shape}, {"dtype", params.dtype},
      {"value", params.value.value}});
}

/// 1 if a > b, else 0, in the inputs' type, where a is lhs and b is rhs, of one shape.
inline Symbol greater(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("_greater", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

/// 1 if a >= b, else 0, in the inputs' type, where a is lhs and b is rhs, of one shape.
inline Symbol greater_equal(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("_greater_equal", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

struct GreaterEqualScalarParams {
  /// The other operand, converted to the data's type.
  double scalar = 1;
  std::string name = {};
};
/// 1 if a >= b, else 0, in the inputs' type, where a is data and b is scalar.
inline Symbol greater_equal_scalar(const Symbol& data, const GreaterEqualScalarParams& params = {})
    {
  return detail::Apply("_greater_equal_scalar", params.name, {}, {{"data", data}, {"scalar",
      params.scalar}});
}

struct GreaterScalarParams {
  /// The other operand, converted to the data's type.
  double scalar = 1;
  std::string name = {};
};
/// 1 if a > b, else 0, in the inputs' type, where a is data and b is scalar.
inline Symbol greater_scalar(const Symbol& data, const GreaterScalarParams& params = {}) {
  return detail::Apply("_greater_scalar", params.name, {}, {{"data", data}, {"scalar",
      params.scalar}});
}

/// sqrt(a^2 + b^2), where a is lhs and b is rhs, of one shape.
inline Symbol hypot(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("_hypot", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

struct HypotScalarParams {
  /// The other operand, converted to the data's type.
  double scalar = 1;
  std::string name = {};
};
/// sqrt(a^2 + b^2), where a is data and b is scalar.
inline Symbol hypot_scalar(const Symbol& data, const HypotScalarParams& params = {}) {
  return detail::Apply("_hypot_scalar", params.name, {}, {{"data", data}, {"scalar",
      params.scalar}});
}

/// The first half of the values if the condition holds, and else the second. What only the
/// other half needs is not computed.
inline Symbol if_(const std::vector<Symbol>& inputs, const NodeName& params = {}) {
  return detail::Apply("_if", params.name, inputs, {});
}

/// 1 if a < b, else 0, in the inputs' type, where a is lhs and b is rhs, of one shape.
inline Symbol lesser(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("_lesser", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

/// 1 if a <= b, else 0, in the inputs' type, where a is lhs and b is rhs, of one shape.
inline Symbol lesser_equal(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("_lesser_equal", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

struct LesserEqualScalarParams {
  /// The other operand, converted to the data's type.
  double scalar = 1;
  std::string name = {};
};
/// 1 if a <= b, else 0, in the inputs' type, where a is data and b is scalar.
inline Symbol lesser_equal_scalar(const Symbol& data, const LesserEqualScalarParams& params = {}) {
  return detail::Apply("_lesser_equal_scalar", params.name, {}, {{"data", data}, {"scalar",
      params.scalar}});
}

struct LesserScalarParams {
  /// The other operand, converted to the data's type.
  double scalar = 1;
  std::string name = {};
};
/// 1 if a < b, else 0, in the inputs' type, where a is data and b is scalar.
inline Symbol lesser_scalar(const Symbol& data, const LesserScalarParams& params = {}) {
  return detail::Apply("_lesser_scalar", params.name, {}, {{"data", data}, {"scalar",
      params.scalar}});
}

struct LinalgGemm2Params {
  /// Transposes the first input.
  bool transpose_a = false;
  /// Transposes the second input.
  bool transpose_b = false;
  /// Multiplies the product.
  double alpha = 1;
  /// The axis of the rows, which must be the last but one.
  int64_t axis = -2;
  std::string name = {};
};
/// alpha * A * B for each pair of matrices, which lie in the last two axes.
inline Symbol linalg_gemm2(const Symbol& A, const Symbol& B, const LinalgGemm2Params& params = {}) {
  return detail::Apply("_linalg_gemm2", params.name, {}, {{"A", A}, {"B", B}, {"transpose_a",
      params.transpose_a}, {"transpose_b", params.transpose_b}, {"alpha", params.alpha}, {"axis",
      params.axis}});
}

/// 1 if neither a nor b is 0, else 0, in the inputs' type, where a is lhs and b is rhs, of one
/// shape.
inline Symbol logical_and(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("_logical_and", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

struct LogicalAndScalarParams {
  /// The other operand, converted to the data's type.
  double scalar = 1;
  std::string name = {};
};
/// 1 if neither a nor b is 0, else 0, in the inputs' type, where a is data and b is scalar.
inline Symbol logical_and_scalar(const Symbol& data, const LogicalAndScalarParams& params = {}) {
  return detail::Apply("_logical_and_scalar", params.name, {}, {{"data", data}, {"scalar",
      params.scalar}});
}

/// 1 if a or b is not 0, else 0, in the inputs' type, where a is lhs and b is rhs, of one
/// shape.
inline Symbol logical_or(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("_logical_or", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

struct LogicalOrScalarParams {
  /// The other operand, converted to the data's type.
  double scalar = 1;
  std::string name = {};
};
/// 1 if a or b is not 0, else 0, in the inputs' type, where a is data and b is scalar.
inline Symbol logical_or_scalar(const Symbol& data, const LogicalOrScalarParams& params = {}) {
  return detail::Apply("_logical_or_scalar", params.name, {}, {{"data", data}, {"scalar",
      params.scalar}});
}

/// 1 if just one of a and b is 0, else 0, in the inputs' type, where a is lhs and b is rhs, of
/// one shape.
inline Symbol logical_xor(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("_logical_xor", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

struct LogicalXorScalarParams {
  /// The other operand, converted to the data's type.
  double scalar = 1;
  std::string name = {};
};
/// 1 if just one of a and b is 0, else 0, in the inputs' type, where a is data and b is scalar.
inline Symbol logical_xor_scalar(const Symbol& data, const LogicalXorScalarParams& params = {}) {
  return detail::Apply("_logical_xor_scalar", params.name, {}, {{"data", data}, {"scalar",
      params.scalar}});
}

struct LoopBeginParams {
  /// For each carried value: 0 if it keeps its shape, 1 its rank, 2 neither.
  Shape kept = {};
  std::string name = {};
};
/// The iteration's number, its condition and the carried values, for a body that runs at most
/// trip_count times while the condition holds.
inline Symbol loop_begin(const std::vector<Symbol>& inputs, const LoopBeginParams& params = {}) {
  return detail::Apply("_loop_begin", params.name, inputs, {{"kept", params.kept}});
}

/// Closes the loop whose iteration it reads. It gives the last of each carried value, then each
/// further value stacked over the iterations.
inline Symbol loop_end(const std::vector<Symbol>& inputs, const NodeName& params = {}) {
  return detail::Apply("_loop_end", params.name, inputs, {});
}

/// max(a, b), where a is lhs and b is rhs, of one shape.
inline Symbol maximum(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("_maximum", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

struct MaximumScalarParams {
  /// The other operand, converted to the data's type.
  double scalar = 1;
  std::string name = {};
};
/// max(a, b), where a is data and b is scalar.
inline Symbol maximum_scalar(const Symbol& data, const MaximumScalarParams& params = {}) {
  return detail::Apply("_maximum_scalar", params.name, {}, {{"data", data}, {"scalar",
      params.scalar}});
}

/// min(a, b), where a is lhs and b is rhs, of one shape.
inline Symbol minimum(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("_minimum", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

struct MinimumScalarParams {
  /// The other operand, converted to the data's type.
  double scalar = 1;
  std::string name = {};
};
/// min(a, b), where a is data and b is scalar.
inline Symbol minimum_scalar(const Symbol& data, const MinimumScalarParams& params = {}) {
  return detail::Apply("_minimum_scalar", params.name, {}, {{"data", data}, {"scalar",
      params.scalar}});
}

struct MinusScalarParams {
  /// The other operand, converted to the data's type.
  double scalar = 1;
  std::string name = {};
};
/// a - b, where a is data and b is scalar.
inline Symbol minus_scalar(const Symbol& data, const MinusScalarParams& params = {}) {
  return detail::Apply("_minus_scalar", params.name, {}, {{"data", data}, {"scalar",
      params.scalar}});
}

/// The remainder of a / b with the sign of b, where a is lhs and b is rhs, of one shape.
inline Symbol mod(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("_mod", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

struct ModScalarParams {
  /// The other operand, converted to the data's type.
  double scalar = 1;
  std::string name = {};
};
/// The remainder of a / b with the sign of b, where a is data and b is scalar.
inline Symbol mod_scalar(const Symbol& data, const ModScalarParams& params = {}) {
  return detail::Apply("_mod_scalar", params.name, {}, {{"data", data}, {"scalar", params.scalar}});
}

struct MulScalarParams {
  /// The other operand, converted to the data's type.
  double scalar = 1;
  std::string name = {};
};
/// a * b, where a is data and b is scalar.
inline Symbol mul_scalar(const Symbol& data, const MulScalarParams& params = {}) {
  return detail::Apply("_mul_scalar", params.name, {}, {{"data", data}, {"scalar", params.scalar}});
}

/// 1 if a != b, else 0, in the inputs' type, where a is lhs and b is rhs, of one shape.
inline Symbol not_equal(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("_not_equal", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

struct NotEqualScalarParams {
  /// The other operand, converted to the data's type.
  double scalar = 1;
  std::string name = {};
};
/// 1 if a != b, else 0, in the inputs' type, where a is data and b is scalar.
inline Symbol not_equal_scalar(const Symbol& data, const NotEqualScalarParams& params = {}) {
  return detail::Apply("_not_equal_scalar", params.name, {}, {{"data", data}, {"scalar",
      params.scalar}});
}

/// The matrix product, as NumPy's matmul.
inline Symbol npi_matmul(const Symbol& a, const Symbol& b, const NodeName& params = {}) {
  return detail::Apply("_npi_matmul", params.name, {}, {{"a", a}, {"b", b}});
}

/// x where the condition is not 0, else y, all broadcast as in NumPy.
inline Symbol npi_where(const Symbol& condition, const Symbol& x, const Symbol& y, const NodeName&
    params = {}) {
  return detail::Apply("_npi_where", params.name, {}, {{"condition", condition}, {"x", x}, {"y",
      y}});
}

struct OnesParams {
  /// The output's shape.
  Shape shape = {};
  /// The output's type.
  DType dtype = DType::kFloat32;
  std::string name = {};
};
/// Ones.
inline Symbol ones(const OnesParams& params = {}) {
  return detail::Apply("_ones", params.name, {}, {{"shape", params.shape}, {"dtype",
      params.dtype}});
}

struct PlusScalarParams {
  /// The other operand, converted to the data's type.
  double scalar = 1;
  std::string name = {};
};
/// a + b, where a is data and b is scalar.
inline Symbol plus_scalar(const Symbol& data, const PlusScalarParams& params = {}) {
  return detail::Apply("_plus_scalar", params.name, {}, {{"data", data}, {"scalar",
      params.scalar}});
}

/// a^b, where a is lhs and b is rhs, of one shape.
inline Symbol power(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("_power", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

struct PowerScalarParams {
  /// The other operand, converted to the data's type.
  double scalar = 1;
  std::string name = {};
};
/// a^b, where a is data and b is scalar.
inline Symbol power_scalar(const Symbol& data, const PowerScalarParams& params = {}) {
  return detail::Apply("_power_scalar", params.name, {}, {{"data", data}, {"scalar",
      params.scalar}});
}

struct RdivScalarParams {
  /// The other operand, converted to the data's type.
  double scalar = 1;
  std::string name = {};
};
/// a / b (integers round toward zero, and give 0 if b is 0), where a is scalar and b is data.
inline Symbol rdiv_scalar(const Symbol& data, const RdivScalarParams& params = {}) {
  return detail::Apply("_rdiv_scalar", params.name, {}, {{"data", data}, {"scalar",
      params.scalar}});
}

struct RequireParams {
  /// What the condition must be.
  bool expected = true;
  /// The error if it is not.
  std::string message = {};
  std::string name = {};
};
/// The data, or an error if the condition is not as expected.
inline Symbol require(const Symbol& data, const Symbol& condition, const RequireParams& params = {})
    {
  return detail::Apply("_require", params.name, {}, {{"data", data}, {"condition", condition},
      {"expected", params.expected}, {"message", params.message}});
}

struct RminusScalarParams {
  /// The other operand, converted to the data's type.
  double scalar = 1;
  std::string name = {};
};
/// a - b, where a is scalar and b is data.
inline Symbol rminus_scalar(const Symbol& data, const RminusScalarParams& params = {}) {
  return detail::Apply("_rminus_scalar", params.name, {}, {{"data", data}, {"scalar",
      params.scalar}});
}

struct RmodScalarParams {
  /// The other operand, converted to the data's type.
  double scalar = 1;
  std::string name = {};
};
/// The remainder of a / b with the sign of b, where a is scalar and b is data.
inline Symbol rmod_scalar(const Symbol& data, const RmodScalarParams& params = {}) {
  return detail::Apply("_rmod_scalar", params.name, {}, {{"data", data}, {"scalar",
      params.scalar}});
}

struct RpowerScalarParams {
  /// The other operand, converted to the data's type.
  double scalar = 1;
  std::string name = {};
};
/// a^b, where a is scalar and b is data.
inline Symbol rpower_scalar(const Symbol& data, const RpowerScalarParams& params = {}) {
  return detail::Apply("_rpower_scalar", params.name, {}, {{"data", data}, {"scalar",
      params.scalar}});
}

struct SplitV2Params {
  /// The index at which each part starts, the first being 0.
  Shape indices = {};
  /// The axis to cut.
  int64_t axis = 1;
  /// Removes that axis from parts of length 1.
  bool squeeze_axis = false;
  /// If not 0, how many parts to make, the first ones longer by 1 if need be.
  int64_t sections = 0;
  std::string name = {};
};
/// The data, cut at given indices along one axis.
inline Symbol split_v2(const Symbol& data, const SplitV2Params& params = {}) {
  return detail::Apply("_split_v2", params.name, {}, {{"data", data}, {"indices", params.indices},
      {"axis", params.axis}, {"squeeze_axis", params.squeeze_axis}, {"sections", params.sections}});
}

struct ZerosParams {
  /// The output's shape.
  Shape shape = {};
  /// The output's type.
  DType dtype = DType::kFloat32;
  std::string name = {};
};
/// Zeros.
inline Symbol zeros(const ZerosParams& params = {}) {
  return detail::Apply("_zeros", params.name, {}, {{"shape", params.shape}, {"dtype",
      params.dtype}});
}

/// |x|, for each element x.
inline Symbol abs(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("abs", params.name, {}, {{"data", data}});
}

/// arg0 + arg1 + ..., all of one shape.
inline Symbol add_n(const std::vector<Symbol>& inputs, const NodeName& params = {}) {
  return detail::Apply("add_n", params.name, inputs, {});
}

/// arccos(x), for each element x.
inline Symbol arccos(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("arccos", params.name, {}, {{"data", data}});
}

/// arccosh(x), for each element x.
inline Symbol arccosh(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("arccosh", params.name, {}, {{"data", data}});
}

/// arcsin(x), for each element x.
inline Symbol arcsin(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("arcsin", params.name, {}, {{"data", data}});
}

/// arcsinh(x), for each element x.
inline Symbol arcsinh(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("arcsinh", params.name, {}, {{"data", data}});
}

/// arctan(x), for each element x.
inline Symbol arctan(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("arctan", params.name, {}, {{"data", data}});
}

/// arctanh(x), for each element x.
inline Symbol arctanh(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("arctanh", params.name, {}, {{"data", data}});
}

struct ArgmaxParams {
  /// The axis to search. None searches the flattened data.
  std::optional<int64_t> axis = {};
  /// Leaves that axis with length 1.
  bool keepdims = false;
  /// Gives a result of rank 0 in place of the shape (1). Not in MXNet.
  bool allow_scalar = false;
  /// The output's type, if not the data's. Not in MXNet.
  std::optional<DType> dtype = {};
  std::string name = {};
};
/// The index of the first largest element along an axis.
inline Symbol argmax(const Symbol& data, const ArgmaxParams& params = {}) {
  return detail::Apply("argmax", params.name, {}, {{"data", data}, {"axis", params.axis},
      {"keepdims", params.keepdims}, {"allow_scalar", params.allow_scalar}, {"dtype",
      params.dtype}});
}

/// The index of the first largest element along axis 1.
inline Symbol argmax_channel(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("argmax_channel", params.name, {}, {{"data", data}});
}

struct ArgminParams {
  /// The axis to search. None searches the flattened data.
  std::optional<int64_t> axis = {};
  /// Leaves that axis with length 1.
  bool keepdims = false;
  /// Gives a result of rank 0 in place of the shape (1). Not in MXNet.
  bool allow_scalar = false;
  /// The output's type, if not the data's. Not in MXNet.
  std::optional<DType> dtype = {};
  std::string name = {};
};
/// The index of the first smallest element along an axis.
inline Symbol argmin(const Symbol& data, const ArgminParams& params = {}) {
  return detail::Apply("argmin", params.name, {}, {{"data", data}, {"axis", params.axis},
      {"keepdims", params.keepdims}, {"allow_scalar", params.allow_scalar}, {"dtype",
      params.dtype}});
}

struct ArgsortParams {
  /// The axis to sort along. None sorts the flattened data.
  std::optional<int64_t> axis = -1;
  /// Puts the smallest first.
  bool is_ascend = true;
  /// The type of the indices.
  DType dtype = DType::kFloat32;
  std::string name = {};
};
/// The indices that sort the data along an axis. Equal elements keep their order.
inline Symbol argsort(const Symbol& data, const ArgsortParams& params = {}) {
  return detail::Apply("argsort", params.name, {}, {{"data", data}, {"axis", params.axis},
      {"is_ascend", params.is_ascend}, {"dtype", params.dtype}});
}

struct AttentionParams {
  /// The heads of the query.
  Required<int64_t> num_heads;
  /// The heads of the key and the value, if there are fewer.
  std::optional<int64_t> num_key_heads = {};
  /// Multiplies the products. By default 1 / sqrt(a head's size).
  std::optional<double> scale = {};
  /// Adds the input `mask`.
  bool use_mask = false;
  /// Adds the input `bias`.
  bool use_bias = false;
  Symbol mask = {};
  Symbol bias = {};
  std::string name = {};
};
/// softmax(scale * query @ key.T + bias + mask) @ value, for each head.
///
/// The query, key, value and output are (batch, tokens, heads * size). The mask and the bias
/// broadcast to (batch, heads, queries, keys). A mask hides a key with -9000 or less. A query
/// that gets -inf for every key gives zeros.
inline Symbol attention(const Symbol& query, const Symbol& key, const Symbol& value, const
    AttentionParams& params) {
  return detail::Apply("attention", params.name, {}, {{"query", query}, {"key", key}, {"value",
      value}, {"mask", params.mask}, {"bias", params.bias}, {"num_heads", params.num_heads.value},
      {"num_key_heads", params.num_key_heads}, {"scale", params.scale}, {"use_mask",
      params.use_mask}, {"use_bias", params.use_bias}});
}

struct BatchDotParams {
  /// Transposes the first input.
  bool transpose_a = false;
  /// Transposes the second input.
  bool transpose_b = false;
  std::string name = {};
};
/// The product of each pair of matrices, which lie in the last two axes.
inline Symbol batch_dot(const Symbol& lhs, const Symbol& rhs, const BatchDotParams& params = {}) {
  return detail::Apply("batch_dot", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}, {"transpose_a",
      params.transpose_a}, {"transpose_b", params.transpose_b}});
}

/// lhs & rhs, for integers that are broadcast as in NumPy.
inline Symbol bitwise_and(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("bitwise_and", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

/// lhs | rhs, for integers that are broadcast as in NumPy.
inline Symbol bitwise_or(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("bitwise_or", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

/// lhs ^ rhs, for integers that are broadcast as in NumPy.
inline Symbol bitwise_xor(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("bitwise_xor", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

/// a + b, where a is lhs and b is rhs, broadcast as in NumPy.
inline Symbol broadcast_add(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("broadcast_add", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

struct BroadcastAxisParams {
  /// The axes to stretch.
  Shape axis = {};
  /// The new length of each.
  Shape size = {};
  std::string name = {};
};
/// The data, with some axes of length 1 stretched.
inline Symbol broadcast_axis(const Symbol& data, const BroadcastAxisParams& params = {}) {
  return detail::Apply("broadcast_axis", params.name, {}, {{"data", data}, {"axis", params.axis},
      {"size", params.size}});
}

/// a / b (integers round toward zero, and give 0 if b is 0), where a is lhs and b is rhs,
/// broadcast as in NumPy.
inline Symbol broadcast_div(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("broadcast_div", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

/// 1 if a == b, else 0, in the inputs' type, where a is lhs and b is rhs, broadcast as in
/// NumPy.
inline Symbol broadcast_equal(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("broadcast_equal", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

/// The remainder of a / b with the sign of a, where a is lhs and b is rhs, broadcast as in
/// NumPy.
inline Symbol broadcast_fmod(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("broadcast_fmod", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

/// 1 if a > b, else 0, in the inputs' type, where a is lhs and b is rhs, broadcast as in NumPy.
inline Symbol broadcast_greater(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("broadcast_greater", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

/// 1 if a >= b, else 0, in the inputs' type, where a is lhs and b is rhs, broadcast as in
/// NumPy.
inline Symbol broadcast_greater_equal(const Symbol& lhs, const Symbol& rhs, const NodeName& params =
    {}) {
  return detail::Apply("broadcast_greater_equal", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

/// sqrt(a^2 + b^2), where a is lhs and b is rhs, broadcast as in NumPy.
inline Symbol broadcast_hypot(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("broadcast_hypot", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

/// 1 if a < b, else 0, in the inputs' type, where a is lhs and b is rhs, broadcast as in NumPy.
inline Symbol broadcast_lesser(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("broadcast_lesser", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

/// 1 if a <= b, else 0, in the inputs' type, where a is lhs and b is rhs, broadcast as in
/// NumPy.
inline Symbol broadcast_lesser_equal(const Symbol& lhs, const Symbol& rhs, const NodeName& params =
    {}) {
  return detail::Apply("broadcast_lesser_equal", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

struct BroadcastLikeParams {
  /// The axes to stretch. Empty stretches all.
  Shape lhs_axes = {};
  /// The axis of rhs that gives the length of each.
  Shape rhs_axes = {};
  std::string name = {};
};
/// lhs, with axes of length 1 stretched to the shape of rhs.
inline Symbol broadcast_like(const Symbol& lhs, const Symbol& rhs, const BroadcastLikeParams& params
    = {}) {
  return detail::Apply("broadcast_like", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}, {"lhs_axes",
      params.lhs_axes}, {"rhs_axes", params.rhs_axes}});
}

/// 1 if neither a nor b is 0, else 0, in the inputs' type, where a is lhs and b is rhs,
/// broadcast as in NumPy.
inline Symbol broadcast_logical_and(const Symbol& lhs, const Symbol& rhs, const NodeName& params =
    {}) {
  return detail::Apply("broadcast_logical_and", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

/// 1 if a or b is not 0, else 0, in the inputs' type, where a is lhs and b is rhs, broadcast as
/// in NumPy.
inline Symbol broadcast_logical_or(const Symbol& lhs, const Symbol& rhs, const NodeName& params =
    {}) {
  return detail::Apply("broadcast_logical_or", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

/// 1 if just one of a and b is 0, else 0, in the inputs' type, where a is lhs and b is rhs,
/// broadcast as in NumPy.
inline Symbol broadcast_logical_xor(const Symbol& lhs, const Symbol& rhs, const NodeName& params =
    {}) {
  return detail::Apply("broadcast_logical_xor", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

/// max(a, b), where a is lhs and b is rhs, broadcast as in NumPy.
inline Symbol broadcast_maximum(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("broadcast_maximum", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

/// min(a, b), where a is lhs and b is rhs, broadcast as in NumPy.
inline Symbol broadcast_minimum(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("broadcast_minimum", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

/// The remainder of a / b with the sign of b, where a is lhs and b is rhs, broadcast as in
/// NumPy.
inline Symbol broadcast_mod(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("broadcast_mod", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

/// a * b, where a is lhs and b is rhs, broadcast as in NumPy.
inline Symbol broadcast_mul(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("broadcast_mul", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

/// 1 if a != b, else 0, in the inputs' type, where a is lhs and b is rhs, broadcast as in
/// NumPy.
inline Symbol broadcast_not_equal(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {})
    {
  return detail::Apply("broadcast_not_equal", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

/// a^b, where a is lhs and b is rhs, broadcast as in NumPy.
inline Symbol broadcast_power(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("broadcast_power", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

/// a - b, where a is lhs and b is rhs, broadcast as in NumPy.
inline Symbol broadcast_sub(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("broadcast_sub", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

struct BroadcastToParams {
  /// The output's shape. 0 keeps a dimension.
  Required<Shape> shape;
  std::string name = {};
};
/// The data, with axes of length 1 stretched to a given shape.
inline Symbol broadcast_to(const Symbol& data, const BroadcastToParams& params) {
  return detail::Apply("broadcast_to", params.name, {}, {{"data", data}, {"shape",
      params.shape.value}});
}

/// x^(1/3), for each element x.
inline Symbol cbrt(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("cbrt", params.name, {}, {{"data", data}});
}

/// x rounded up, for each element x.
inline Symbol ceil(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("ceil", params.name, {}, {{"data", data}});
}

struct ClipParams {
  /// The lower bound.
  Required<double> a_min;
  /// The upper bound.
  Required<double> a_max;
  std::string name = {};
};
/// min(max(x, a_min), a_max), for each element x.
inline Symbol clip(const Symbol& data, const ClipParams& params) {
  return detail::Apply("clip", params.name, {}, {{"data", data}, {"a_min", params.a_min.value},
      {"a_max", params.a_max.value}});
}

/// cos(x), for each element x.
inline Symbol cos(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("cos", params.name, {}, {{"data", data}});
}

/// cosh(x), for each element x.
inline Symbol cosh(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("cosh", params.name, {}, {{"data", data}});
}

struct CumprodParams {
  /// The axis to sum along. None flattens the data first.
  std::optional<int64_t> axis = {};
  /// The type of the sums. None keeps the data's.
  std::optional<DType> dtype = {};
  /// Leaves each element out of its sum. Not in MXNet.
  bool exclusive = false;
  /// Sums from the end. Not in MXNet.
  bool reverse = false;
  std::string name = {};
};
/// output[i] = a[0] * ... * a[i], along an axis.
inline Symbol cumprod(const Symbol& a, const CumprodParams& params = {}) {
  return detail::Apply("cumprod", params.name, {}, {{"a", a}, {"axis", params.axis}, {"dtype",
      params.dtype}, {"exclusive", params.exclusive}, {"reverse", params.reverse}});
}

struct CumsumParams {
  /// The axis to sum along. None flattens the data first.
  std::optional<int64_t> axis = {};
  /// The type of the sums. None keeps the data's.
  std::optional<DType> dtype = {};
  /// Leaves each element out of its sum. Not in MXNet.
  bool exclusive = false;
  /// Sums from the end. Not in MXNet.
  bool reverse = false;
  std::string name = {};
};
/// output[i] = a[0] + ... + a[i], along an axis.
inline Symbol cumsum(const Symbol& a, const CumsumParams& params = {}) {
  return detail::Apply("cumsum", params.name, {}, {{"a", a}, {"axis", params.axis}, {"dtype",
      params.dtype}, {"exclusive", params.exclusive}, {"reverse", params.reverse}});
}

/// x * 180 / pi, for each element x.
inline Symbol degrees(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("degrees", params.name, {}, {{"data", data}});
}

struct DepthToSpaceParams {
  /// A block's side, b.
  Required<int64_t> block_size;
  std::string name = {};
};
/// output[n, c, y*b + i, x*b + j] = data[n, (i*b + j)*C + c, y, x], for C output channels.
inline Symbol depth_to_space(const Symbol& data, const DepthToSpaceParams& params) {
  return detail::Apply("depth_to_space", params.name, {}, {{"data", data}, {"block_size",
      params.block_size.value}});
}

struct DequantizeParams {
  /// The output's type.
  DequantizeOutType out_type = DequantizeOutType::kFloat32;
  std::string name = {};
};
/// output = (data - zero_point) * scale
///
/// The data is uint8, int8 or int32.
inline Symbol dequantize(const Symbol& data, const Symbol& min_range, const Symbol& max_range, const
    DequantizeParams& params = {}) {
  return detail::Apply("dequantize", params.name, {}, {{"data", data}, {"min_range", min_range},
      {"max_range", max_range}, {"out_type", params.out_type}});
}

struct DotParams {
  /// Transposes the first input.
  bool transpose_a = false;
  /// Transposes the second input.
  bool transpose_b = false;
  std::string name = {};
};
/// The sum of products over the last axis of lhs and the first of rhs.
inline Symbol dot(const Symbol& lhs, const Symbol& rhs, const DotParams& params = {}) {
  return detail::Apply("dot", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}, {"transpose_a",
      params.transpose_a}, {"transpose_b", params.transpose_b}});
}

/// a + b, where a is lhs and b is rhs, of one shape.
inline Symbol elemwise_add(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("elemwise_add", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

/// a / b (integers round toward zero, and give 0 if b is 0), where a is lhs and b is rhs, of
/// one shape.
inline Symbol elemwise_div(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("elemwise_div", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

/// a * b, where a is lhs and b is rhs, of one shape.
inline Symbol elemwise_mul(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("elemwise_mul", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

/// a - b, where a is lhs and b is rhs, of one shape.
inline Symbol elemwise_sub(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("elemwise_sub", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

/// Gauss's error function, for each element x.
inline Symbol erf(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("erf", params.name, {}, {{"data", data}});
}

/// e^x, for each element x.
inline Symbol exp(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("exp", params.name, {}, {{"data", data}});
}

struct ExpandDimsParams {
  /// The new axis.
  Required<int64_t> axis;
  std::string name = {};
};
/// The same elements, with a new axis of length 1.
inline Symbol expand_dims(const Symbol& data, const ExpandDimsParams& params) {
  return detail::Apply("expand_dims", params.name, {}, {{"data", data}, {"axis",
      params.axis.value}});
}

/// e^x - 1, for each element x.
inline Symbol expm1(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("expm1", params.name, {}, {{"data", data}});
}

struct FakeQuantizeParams {
  /// The lowest code.
  int64_t quant_min = 0;
  /// The highest code.
  int64_t quant_max = 255;
  /// The axis with a scale and zero point for each index, if any.
  std::optional<int64_t> axis = {};
  /// Where a tie goes: to even, toward +infinity, toward zero, or away from zero.
  RoundMode round_mode = RoundMode::kHalfEven;
  Symbol scale = {};
  Symbol zero_point = {};
  std::string name = {};
};
/// (clamp(round(data * (1 / scale)) + zero_point, quant_min, quant_max) - zero_point) * scale.
/// The result stays a float. A float zero point may hold fractions, and is added before
/// rounding.
inline Symbol fake_quantize(const Symbol& data, const FakeQuantizeParams& params = {}) {
  return detail::Apply("fake_quantize", params.name, {}, {{"data", data}, {"scale", params.scale},
      {"zero_point", params.zero_point}, {"quant_min", params.quant_min}, {"quant_max",
      params.quant_max}, {"axis", params.axis}, {"round_mode", params.round_mode}});
}

/// x rounded toward zero, for each element x.
inline Symbol fix(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("fix", params.name, {}, {{"data", data}});
}

/// x rounded down, for each element x.
inline Symbol floor(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("floor", params.name, {}, {{"data", data}});
}

struct FusedAddParams {
  /// Steps that follow, in order, such as `relu` or `clip:0:6`. Fusion sets it.
  std::string epilogue = {};
  Symbol slope = {};
  std::string name = {};
};
/// output = epilogue(lhs + rhs)
///
/// Fusion makes it from an elemwise_add that no layer absorbs and the activations after it.
inline Symbol fused_add(const Symbol& lhs, const Symbol& rhs, const FusedAddParams& params = {}) {
  return detail::Apply("fused_add", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}, {"slope",
      params.slope}, {"epilogue", params.epilogue}});
}

/// The gamma function, for each element x.
inline Symbol gamma(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("gamma", params.name, {}, {{"data", data}});
}

/// output[i...] = data[indices[0, i...], indices[1, i...], ...]
inline Symbol gather_nd(const Symbol& data, const Symbol& indices, const NodeName& params = {}) {
  return detail::Apply("gather_nd", params.name, {}, {{"data", data}, {"indices", indices}});
}

struct HardSigmoidParams {
  /// The slope.
  double alpha = 0.2;
  /// The value at 0.
  double beta = 0.5;
  std::string name = {};
};
/// output = clip(alpha * data + beta, 0, 1)
inline Symbol hard_sigmoid(const Symbol& data, const HardSigmoidParams& params = {}) {
  return detail::Apply("hard_sigmoid", params.name, {}, {{"data", data}, {"alpha", params.alpha},
      {"beta", params.beta}});
}

/// lhs << rhs, for integers that are broadcast as in NumPy.
inline Symbol left_shift(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("left_shift", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

/// ln(x), for each element x.
inline Symbol log(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("log", params.name, {}, {{"data", data}});
}

/// log10(x), for each element x.
inline Symbol log10(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("log10", params.name, {}, {{"data", data}});
}

/// ln(1 + x), for each element x.
inline Symbol log1p(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("log1p", params.name, {}, {{"data", data}});
}

/// log2(x), for each element x.
inline Symbol log2(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("log2", params.name, {}, {{"data", data}});
}

struct LogSoftmaxParams {
  /// The axis along which the outputs sum to 1.
  int64_t axis = -1;
  /// Divides the data first.
  std::optional<double> temperature = {};
  /// Adds the input `length`: entries from there on are left out and give 0.
  std::optional<bool> use_length = {};
  Symbol length = {};
  std::string name = {};
};
/// output = data - log(sum(exp(data), axis))
inline Symbol log_softmax(const Symbol& data, const LogSoftmaxParams& params = {}) {
  return detail::Apply("log_softmax", params.name, {}, {{"data", data}, {"length", params.length},
      {"axis", params.axis}, {"temperature", params.temperature}, {"use_length",
      params.use_length}});
}

/// 1 if x is 0, else 0, for each element x.
inline Symbol logical_not(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("logical_not", params.name, {}, {{"data", data}});
}

struct MaxParams {
  /// The axes to reduce. Empty reduces all.
  Shape axis = {};
  /// Leaves each reduced axis with length 1.
  bool keepdims = false;
  /// Reduces the axes that are not listed.
  bool exclude = false;
  /// Gives a result of rank 0 in place of the shape (1). Not in MXNet.
  bool allow_scalar = false;
  std::string name = {};
};
/// The largest element over some axes.
inline Symbol max(const Symbol& data, const MaxParams& params = {}) {
  return detail::Apply("max", params.name, {}, {{"data", data}, {"axis", params.axis}, {"keepdims",
      params.keepdims}, {"exclude", params.exclude}, {"allow_scalar", params.allow_scalar}});
}

struct MeanParams {
  /// The axes to reduce. Empty reduces all.
  Shape axis = {};
  /// Leaves each reduced axis with length 1.
  bool keepdims = false;
  /// Reduces the axes that are not listed.
  bool exclude = false;
  /// Gives a result of rank 0 in place of the shape (1). Not in MXNet.
  bool allow_scalar = false;
  std::string name = {};
};
/// The mean over some axes.
inline Symbol mean(const Symbol& data, const MeanParams& params = {}) {
  return detail::Apply("mean", params.name, {}, {{"data", data}, {"axis", params.axis}, {"keepdims",
      params.keepdims}, {"exclude", params.exclude}, {"allow_scalar", params.allow_scalar}});
}

struct MinParams {
  /// The axes to reduce. Empty reduces all.
  Shape axis = {};
  /// Leaves each reduced axis with length 1.
  bool keepdims = false;
  /// Reduces the axes that are not listed.
  bool exclude = false;
  /// Gives a result of rank 0 in place of the shape (1). Not in MXNet.
  bool allow_scalar = false;
  std::string name = {};
};
/// The smallest element over some axes.
inline Symbol min(const Symbol& data, const MinParams& params = {}) {
  return detail::Apply("min", params.name, {}, {{"data", data}, {"axis", params.axis}, {"keepdims",
      params.keepdims}, {"exclude", params.exclude}, {"allow_scalar", params.allow_scalar}});
}

struct NanprodParams {
  /// The axes to reduce. Empty reduces all.
  Shape axis = {};
  /// Leaves each reduced axis with length 1.
  bool keepdims = false;
  /// Reduces the axes that are not listed.
  bool exclude = false;
  /// Gives a result of rank 0 in place of the shape (1). Not in MXNet.
  bool allow_scalar = false;
  std::string name = {};
};
/// The product of all but NaN over some axes.
inline Symbol nanprod(const Symbol& data, const NanprodParams& params = {}) {
  return detail::Apply("nanprod", params.name, {}, {{"data", data}, {"axis", params.axis},
      {"keepdims", params.keepdims}, {"exclude", params.exclude}, {"allow_scalar",
      params.allow_scalar}});
}

struct NansumParams {
  /// The axes to reduce. Empty reduces all.
  Shape axis = {};
  /// Leaves each reduced axis with length 1.
  bool keepdims = false;
  /// Reduces the axes that are not listed.
  bool exclude = false;
  /// Gives a result of rank 0 in place of the shape (1). Not in MXNet.
  bool allow_scalar = false;
  std::string name = {};
};
/// The sum of all but NaN over some axes.
inline Symbol nansum(const Symbol& data, const NansumParams& params = {}) {
  return detail::Apply("nansum", params.name, {}, {{"data", data}, {"axis", params.axis},
      {"keepdims", params.keepdims}, {"exclude", params.exclude}, {"allow_scalar",
      params.allow_scalar}});
}

/// -x, for each element x.
inline Symbol negative(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("negative", params.name, {}, {{"data", data}});
}

struct NormParams {
  /// 1 or 2.
  int64_t ord = 2;
  /// The axes to reduce. Empty reduces all.
  Shape axis = {};
  /// Leaves each reduced axis with length 1.
  bool keepdims = false;
  /// Reduces the axes that are not listed.
  bool exclude = false;
  /// Gives a result of rank 0 in place of the shape (1). Not in MXNet.
  bool allow_scalar = false;
  std::string name = {};
};
/// sum(|x|^ord)^(1/ord) over some axes.
inline Symbol norm(const Symbol& data, const NormParams& params = {}) {
  return detail::Apply("norm", params.name, {}, {{"data", data}, {"ord", params.ord}, {"axis",
      params.axis}, {"keepdims", params.keepdims}, {"exclude", params.exclude}, {"allow_scalar",
      params.allow_scalar}});
}

struct OneHotParams {
  /// The length of the new axis.
  Required<int64_t> depth;
  /// The value at the index.
  double on_value = 1;
  /// The value elsewhere.
  double off_value = 0;
  /// The output's type.
  DType dtype = DType::kFloat32;
  std::string name = {};
};
/// A new last axis that holds on_value at each index, and off_value elsewhere.
inline Symbol one_hot(const Symbol& indices, const OneHotParams& params) {
  return detail::Apply("one_hot", params.name, {}, {{"indices", indices}, {"depth",
      params.depth.value}, {"on_value", params.on_value}, {"off_value", params.off_value}, {"dtype",
      params.dtype}});
}

/// 1 in each element, with the data's shape and type.
inline Symbol ones_like(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("ones_like", params.name, {}, {{"data", data}});
}

struct OnnxBitCastParams {
  /// The output's type.
  Required<DType> dtype;
  std::string name = {};
};
/// The bits of each element, read as another type of the same size.
inline Symbol onnx_BitCast(const Symbol& data, const OnnxBitCastParams& params) {
  return detail::Apply("onnx_BitCast", params.name, {}, {{"data", data}, {"dtype",
      params.dtype.value}});
}

struct OnnxConcatFromSequenceParams {
  /// The axis to join along.
  int64_t axis = 0;
  /// Stacks along a new axis.
  bool new_axis = false;
  std::string name = {};
};
/// A sequence's tensors, joined or stacked.
inline Symbol onnx_ConcatFromSequence(const Symbol& sequence, const OnnxConcatFromSequenceParams&
    params = {}) {
  return detail::Apply("onnx_ConcatFromSequence", params.name, {}, {{"sequence", sequence}, {"axis",
      params.axis}, {"new_axis", params.new_axis}});
}

struct OnnxConvIntegerParams {
  /// The size of a filter, with 1 to 3 axes.
  Required<Shape> kernel;
  /// The number of output channels.
  Required<int64_t> num_filter;
  /// The step along each spatial axis. By default 1.
  Shape stride = {};
  /// The distance between taps. By default 1.
  Shape dilate = {};
  /// Padding at both ends of each spatial axis. By default 0.
  Shape pad = {};
  /// Padding after the data, where it differs from `pad`.
  Shape pad_end = {};
  /// Replaces `pad` by what keeps the size, but for the stride. An odd one goes to the upper or
  /// the lower end.
  AutoPad auto_pad = AutoPad::kNone;
  /// NCW, NCHW or NCDHW by default; or NWC, NHWC or NDHWC.
  std::optional<std::string> layout = {};
  /// Splits the channels into groups that do not mix.
  int64_t num_group = 1;
  /// Leaves out the bias.
  bool no_bias = false;
  /// Steps that follow, in order, such as `relu` or `clip:0:6`. Fusion sets it.
  std::string epilogue = {};
  std::string name = {};
};
/// Convolution(data - data_zero_point, weight - weight_zero_point), exactly, in int32.
///
/// Each filter may have its own zero point. There is no bias.
inline Symbol onnx_ConvInteger(const Symbol& data, const Symbol& weight, const Symbol&
    data_zero_point, const Symbol& weight_zero_point, const OnnxConvIntegerParams& params) {
  return detail::Apply("onnx_ConvInteger", params.name, {}, {{"data", data}, {"weight", weight},
      {"data_zero_point", data_zero_point}, {"weight_zero_point", weight_zero_point}, {"kernel",
      params.kernel.value}, {"num_filter", params.num_filter.value}, {"stride", params.stride},
      {"dilate", params.dilate}, {"pad", params.pad}, {"pad_end", params.pad_end}, {"auto_pad",
      params.auto_pad}, {"layout", params.layout}, {"num_group", params.num_group}, {"no_bias",
      params.no_bias}, {"epilogue", params.epilogue}});
}

struct OnnxDFTParams {
  /// The axis of the signal.
  int64_t axis = -2;
  /// Goes from the spectrum to the signal.
  bool inverse = false;
  /// The signal is real, and the spectrum its first half.
  bool onesided = false;
  /// Adds the input `length`, to which the signal is cut or padded.
  bool use_length = false;
  Symbol length = {};
  std::string name = {};
};
/// The discrete Fourier transform along an axis. The last axis holds a real number, or a real
/// and an imaginary part.
inline Symbol onnx_DFT(const Symbol& data, const OnnxDFTParams& params = {}) {
  return detail::Apply("onnx_DFT", params.name, {}, {{"data", data}, {"length", params.length},
      {"axis", params.axis}, {"inverse", params.inverse}, {"onesided", params.onesided},
      {"use_length", params.use_length}});
}

/// The determinant of each matrix in the last two axes.
inline Symbol onnx_Det(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("onnx_Det", params.name, {}, {{"data", data}});
}

/// An output that the node's parameters leave out is empty.
struct OnnxDynamicQuantizeLinearOutputs {
  Symbol output;
  Symbol scale;
  Symbol zero_point;
};

/// output = round(data / scale) + zero_point, in uint8.
///
/// The 255 steps span 0 and all of the data.
inline OnnxDynamicQuantizeLinearOutputs onnx_DynamicQuantizeLinear(const Symbol& data, const
    NodeName& params = {}) {
  const Symbol all = detail::Apply("onnx_DynamicQuantizeLinear", params.name, {}, {{"data", data}});
  return {detail::OutputOf(all, 0), detail::OutputOf(all, 1), detail::OutputOf(all, 2)};
}

/// The data, broadcast against a computed shape.
inline Symbol onnx_Expand(const Symbol& data, const Symbol& shape, const NodeName& params = {}) {
  return detail::Apply("onnx_Expand", params.name, {}, {{"data", data}, {"shape", shape}});
}

/// An output that the node's parameters leave out is empty.
struct OnnxGRUOutputs {
  Symbol output;
  Symbol state;
};

struct OnnxGRUParams {
  /// The size of the state.
  Required<int64_t> hidden_size;
  /// The order in which the time steps are read.
  Direction direction = Direction::kForward;
  /// The optional inputs that the node has, as in B,initial_h.
  std::string given = {};
  /// Other functions than the usual, as in Relu,Tanh.
  std::string activations = {};
  /// For each function that takes an alpha.
  std::vector<float> activation_alpha = {};
  /// For each function that takes a beta.
  std::vector<float> activation_beta = {};
  /// Bounds the magnitude of each gate before its function.
  std::optional<double> clip = {};
  /// LSTM: the forget gate is 1 - the input gate.
  bool input_forget = false;
  /// GRU: the reset gate applies after the recurrent weights.
  bool linear_before_reset = false;
  Symbol W = {};
  Symbol R = {};
  Symbol B = {};
  Symbol sequence_lens = {};
  Symbol initial_h = {};
  std::string name = {};
};
/// A gated recurrent unit over X, of the shape (time, batch, features), as ONNX defines it.
inline OnnxGRUOutputs onnx_GRU(const Symbol& X, const OnnxGRUParams& params) {
  const Symbol all = detail::Apply("onnx_GRU", params.name, {}, {{"X", X}, {"W", params.W}, {"R",
      params.R}, {"B", params.B}, {"sequence_lens", params.sequence_lens}, {"initial_h",
      params.initial_h}, {"hidden_size", params.hidden_size.value}, {"direction", params.direction},
      {"given", params.given}, {"activations", params.activations}, {"activation_alpha",
      params.activation_alpha}, {"activation_beta", params.activation_beta}, {"clip", params.clip},
      {"input_forget", params.input_forget}, {"linear_before_reset", params.linear_before_reset}});
  return {detail::OutputOf(all, 0), detail::OutputOf(all, 1)};
}

struct OnnxGatherElementsParams {
  /// The axis that the indices pick.
  int64_t axis = 0;
  std::string name = {};
};
/// output[i, j] = data[indices[i, j], j] for axis 0, and so for any rank.
inline Symbol onnx_GatherElements(const Symbol& data, const Symbol& indices, const
    OnnxGatherElementsParams& params = {}) {
  return detail::Apply("onnx_GatherElements", params.name, {}, {{"data", data}, {"indices",
      indices}, {"axis", params.axis}});
}

struct OnnxGatherNDParams {
  /// How many leading axes data and indices share.
  int64_t batch_dims = 0;
  std::string name = {};
};
/// The sub-array of data at each tuple along the last axis of indices.
inline Symbol onnx_GatherND(const Symbol& data, const Symbol& indices, const OnnxGatherNDParams&
    params = {}) {
  return detail::Apply("onnx_GatherND", params.name, {}, {{"data", data}, {"indices", indices},
      {"batch_dims", params.batch_dims}});
}

struct OnnxGridSampleParams {
  /// How to interpolate.
  OnnxGridSampleMode mode = OnnxGridSampleMode::kLinear;
  /// What lies outside the data.
  PaddingMode padding_mode = PaddingMode::kZeros;
  /// -1 and 1 are the centres of the outer pixels, not their edges.
  bool align_corners = false;
  std::string name = {};
};
/// The data, interpolated at each point of a grid. A point is (x, y) or (x, y, z), each from -1
/// to 1 across the data.
inline Symbol onnx_GridSample(const Symbol& data, const Symbol& grid, const OnnxGridSampleParams&
    params = {}) {
  return detail::Apply("onnx_GridSample", params.name, {}, {{"data", data}, {"grid", grid}, {"mode",
      params.mode}, {"padding_mode", params.padding_mode}, {"align_corners",
      params.align_corners}});
}

/// An output that the node's parameters leave out is empty.
struct OnnxLSTMOutputs {
  Symbol output;
  Symbol state;
  Symbol cell;
};

struct OnnxLSTMParams {
  /// The size of the state.
  Required<int64_t> hidden_size;
  /// The order in which the time steps are read.
  Direction direction = Direction::kForward;
  /// The optional inputs that the node has, as in B,initial_h.
  std::string given = {};
  /// Other functions than the usual, as in Relu,Tanh.
  std::string activations = {};
  /// For each function that takes an alpha.
  std::vector<float> activation_alpha = {};
  /// For each function that takes a beta.
  std::vector<float> activation_beta = {};
  /// Bounds the magnitude of each gate before its function.
  std::optional<double> clip = {};
  /// LSTM: the forget gate is 1 - the input gate.
  bool input_forget = false;
  /// GRU: the reset gate applies after the recurrent weights.
  bool linear_before_reset = false;
  Symbol W = {};
  Symbol R = {};
  Symbol B = {};
  Symbol sequence_lens = {};
  Symbol initial_h = {};
  Symbol initial_c = {};
  Symbol P = {};
  std::string name = {};
};
/// A long short-term memory over X, of the shape (time, batch, features), as ONNX defines it.
inline OnnxLSTMOutputs onnx_LSTM(const Symbol& X, const OnnxLSTMParams& params) {
  const Symbol all = detail::Apply("onnx_LSTM", params.name, {}, {{"X", X}, {"W", params.W}, {"R",
      params.R}, {"B", params.B}, {"sequence_lens", params.sequence_lens}, {"initial_h",
      params.initial_h}, {"initial_c", params.initial_c}, {"P", params.P}, {"hidden_size",
      params.hidden_size.value}, {"direction", params.direction}, {"given", params.given},
      {"activations", params.activations}, {"activation_alpha", params.activation_alpha},
      {"activation_beta", params.activation_beta}, {"clip", params.clip}, {"input_forget",
      params.input_forget}, {"linear_before_reset", params.linear_before_reset}});
  return {detail::OutputOf(all, 0), detail::OutputOf(all, 1), detail::OutputOf(all, 2)};
}

/// matmul(a - a_zero_point, b - b_zero_point), exactly, in int32.
///
/// Each row of a and each column of b may have its own zero point.
inline Symbol onnx_MatMulInteger(const Symbol& a, const Symbol& b, const Symbol& a_zero_point, const
    Symbol& b_zero_point, const NodeName& params = {}) {
  return detail::Apply("onnx_MatMulInteger", params.name, {}, {{"a", a}, {"b", b}, {"a_zero_point",
      a_zero_point}, {"b_zero_point", b_zero_point}});
}

struct OnnxMaxPoolIndicesParams {
  /// The size of a window, with 1 to 3 axes.
  Shape kernel = {};
  /// What a window gives.
  PoolType pool_type = PoolType::kMax;
  /// One window over the whole input.
  bool global_pool = false;
  /// How the output size is rounded.
  PoolingConvention pooling_convention = PoolingConvention::kValid;
  /// The step along each spatial axis. By default 1.
  Shape stride = {};
  /// The distance between taps. By default 1.
  Shape dilate = {};
  /// Padding at both ends of each spatial axis. By default 0.
  Shape pad = {};
  /// Padding after the data, where it differs from `pad`.
  Shape pad_end = {};
  /// Replaces `pad` by what keeps the size, but for the stride. An odd one goes to the upper or
  /// the lower end.
  AutoPad auto_pad = AutoPad::kNone;
  /// NCW, NCHW or NCDHW by default; or NWC, NHWC or NDHWC.
  std::optional<std::string> layout = {};
  /// Whether an average counts the padding. By default it does.
  std::optional<bool> count_include_pad = {};
  /// The power of the norm, for `lp`.
  std::optional<int64_t> p_value = {};
  /// Counts along the first spatial axis fastest.
  bool column_major = false;
  std::string name = {};
};
/// Where in the flattened data each output of a max Pooling comes from.
inline Symbol onnx_MaxPoolIndices(const Symbol& data, const OnnxMaxPoolIndicesParams& params = {}) {
  return detail::Apply("onnx_MaxPoolIndices", params.name, {}, {{"data", data}, {"kernel",
      params.kernel}, {"pool_type", params.pool_type}, {"global_pool", params.global_pool},
      {"pooling_convention", params.pooling_convention}, {"stride", params.stride}, {"dilate",
      params.dilate}, {"pad", params.pad}, {"pad_end", params.pad_end}, {"auto_pad",
      params.auto_pad}, {"layout", params.layout}, {"count_include_pad", params.count_include_pad},
      {"p_value", params.p_value}, {"column_major", params.column_major}});
}

struct OnnxNonMaxSuppressionParams {
  /// A box is (x, y, width, height), in place of two opposite corners.
  bool center_point_box = false;
  /// Whether it has that input.
  bool use_score_threshold = false;
  Symbol score_threshold = {};
  std::string name = {};
};
/// The (sample, class, box) of each box that no better one of its class overlaps by more than
/// iou_threshold, the best first.
inline Symbol onnx_NonMaxSuppression(const Symbol& boxes, const Symbol& scores, const Symbol&
    max_output_boxes_per_class, const Symbol& iou_threshold, const OnnxNonMaxSuppressionParams&
    params = {}) {
  return detail::Apply("onnx_NonMaxSuppression", params.name, {}, {{"boxes", boxes}, {"scores",
      scores}, {"max_output_boxes_per_class", max_output_boxes_per_class}, {"iou_threshold",
      iou_threshold}, {"score_threshold", params.score_threshold}, {"center_point_box",
      params.center_point_box}, {"use_score_threshold", params.use_score_threshold}});
}

/// The indices of the elements that are not 0, as (rank, count).
inline Symbol onnx_NonZero(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("onnx_NonZero", params.name, {}, {{"data", data}});
}

struct OnnxPadParams {
  /// What fills the border.
  PadMode mode = PadMode::kConstant;
  /// The axes that pads has entries for.
  Required<Shape> axes;
  /// The value of a constant border.
  double constant_value = 0;
  std::string name = {};
};
/// The data with a border of computed widths: those before each listed axis, then those after.
inline Symbol onnx_Pad(const Symbol& data, const Symbol& pads, const OnnxPadParams& params) {
  return detail::Apply("onnx_Pad", params.name, {}, {{"data", data}, {"pads", pads}, {"mode",
      params.mode}, {"axes", params.axes.value}, {"constant_value", params.constant_value}});
}

struct OnnxRNNParams {
  /// The size of the state.
  Required<int64_t> hidden_size;
  /// The order in which the time steps are read.
  Direction direction = Direction::kForward;
  /// The optional inputs that the node has, as in B,initial_h.
  std::string given = {};
  /// Other functions than the usual, as in Relu,Tanh.
  std::string activations = {};
  /// For each function that takes an alpha.
  std::vector<float> activation_alpha = {};
  /// For each function that takes a beta.
  std::vector<float> activation_beta = {};
  /// Bounds the magnitude of each gate before its function.
  std::optional<double> clip = {};
  /// LSTM: the forget gate is 1 - the input gate.
  bool input_forget = false;
  /// GRU: the reset gate applies after the recurrent weights.
  bool linear_before_reset = false;
  Symbol W = {};
  Symbol R = {};
  Symbol B = {};
  Symbol sequence_lens = {};
  Symbol initial_h = {};
  std::string name = {};
};
/// A simple recurrent layer over X, of the shape (time, batch, features), as ONNX defines it.
inline OnnxGRUOutputs onnx_RNN(const Symbol& X, const OnnxRNNParams& params) {
  const Symbol all = detail::Apply("onnx_RNN", params.name, {}, {{"X", X}, {"W", params.W}, {"R",
      params.R}, {"B", params.B}, {"sequence_lens", params.sequence_lens}, {"initial_h",
      params.initial_h}, {"hidden_size", params.hidden_size.value}, {"direction", params.direction},
      {"given", params.given}, {"activations", params.activations}, {"activation_alpha",
      params.activation_alpha}, {"activation_beta", params.activation_beta}, {"clip", params.clip},
      {"input_forget", params.input_forget}, {"linear_before_reset", params.linear_before_reset}});
  return {detail::OutputOf(all, 0), detail::OutputOf(all, 1)};
}

struct OnnxRandomParams {
  /// From 0 up to 1, or with mean 0 and variance 1.
  Distribution distribution = Distribution::kUniform;
  /// Gives every new session the same series of draws.
  std::optional<double> seed = {};
  std::string name = {};
};
/// Random numbers in the listed shape. They are drawn anew whenever `trigger` is computed,
/// whose contents do not matter.
inline Symbol onnx_Random(const Symbol& trigger, const Symbol& shape, const OnnxRandomParams& params
    = {}) {
  return detail::Apply("onnx_Random", params.name, {}, {{"trigger", trigger}, {"shape", shape},
      {"distribution", params.distribution}, {"seed", params.seed}});
}

/// start, start + delta and so on, up to but without limit.
inline Symbol onnx_Range(const Symbol& start, const Symbol& limit, const Symbol& delta, const
    NodeName& params = {}) {
  return detail::Apply("onnx_Range", params.name, {}, {{"start", start}, {"limit", limit}, {"delta",
      delta}});
}

struct OnnxReshapeParams {
  /// Takes 0 as a size, where it would copy a dimension.
  bool allowzero = false;
  std::string name = {};
};
/// The same elements under a computed shape. 0 copies a dimension, and -1 is inferred.
inline Symbol onnx_Reshape(const Symbol& data, const Symbol& shape, const OnnxReshapeParams& params
    = {}) {
  return detail::Apply("onnx_Reshape", params.name, {}, {{"data", data}, {"shape", shape},
      {"allowzero", params.allowzero}});
}

struct OnnxResizeParams {
  /// The axes that the target has entries for.
  Required<Shape> axes;
  /// How to interpolate.
  OnnxResizeMode mode = OnnxResizeMode::kNearest;
  /// Where an output lies among the inputs.
  CoordinateTransformationMode coordinate_transformation_mode = CoordinateTransformationMode::kHalfPixel;
  /// Which input is the nearest.
  NearestMode nearest_mode = NearestMode::kRoundPreferFloor;
  /// Whether sizes are met exactly, or bound one scale for all the axes.
  KeepAspectRatioPolicy keep_aspect_ratio_policy = KeepAspectRatioPolicy::kStretch;
  /// The cubic filter's slope at distance 1.
  double cubic_coeff_a = -0.75;
  /// Gives no weight to taps past the edge.
  bool exclude_outside = false;
  /// Widens the filter along axes that shrink.
  bool antialias = false;
  /// For tf_crop_and_resize: each axis's start, then each one's end.
  std::vector<float> roi = {};
  /// Takes roi from the input `region`.
  bool use_region = false;
  /// For outputs outside the input.
  double extrapolation_value = 0;
  Symbol region = {};
  std::string name = {};
};
/// The data, resampled along the listed axes as by ONNX's Resize. The target holds float32
/// scales or int64 sizes.
inline Symbol onnx_Resize(const Symbol& data, const Symbol& target, const OnnxResizeParams& params)
    {
  return detail::Apply("onnx_Resize", params.name, {}, {{"data", data}, {"target", target},
      {"region", params.region}, {"axes", params.axes.value}, {"mode", params.mode},
      {"coordinate_transformation_mode", params.coordinate_transformation_mode}, {"nearest_mode",
      params.nearest_mode}, {"keep_aspect_ratio_policy", params.keep_aspect_ratio_policy},
      {"cubic_coeff_a", params.cubic_coeff_a}, {"exclude_outside", params.exclude_outside},
      {"antialias", params.antialias}, {"roi", params.roi}, {"use_region", params.use_region},
      {"extrapolation_value", params.extrapolation_value}});
}

struct OnnxScatterElementsParams {
  /// The axis that the indices pick.
  int64_t axis = 0;
  /// How an update meets what is there.
  Reduction reduction = Reduction::kNone;
  std::string name = {};
};
/// The data with output[indices[i, j], j] = updates[i, j] for axis 0, and so for any rank.
inline Symbol onnx_ScatterElements(const Symbol& data, const Symbol& indices, const Symbol& updates,
    const OnnxScatterElementsParams& params = {}) {
  return detail::Apply("onnx_ScatterElements", params.name, {}, {{"data", data}, {"indices",
      indices}, {"updates", updates}, {"axis", params.axis}, {"reduction", params.reduction}});
}

struct OnnxScatterNDParams {
  /// How an update meets what is there.
  Reduction reduction = Reduction::kNone;
  std::string name = {};
};
/// The data with an update at each tuple along the last axis of indices.
inline Symbol onnx_ScatterND(const Symbol& data, const Symbol& indices, const Symbol& updates, const
    OnnxScatterNDParams& params = {}) {
  return detail::Apply("onnx_ScatterND", params.name, {}, {{"data", data}, {"indices", indices},
      {"updates", updates}, {"reduction", params.reduction}});
}

/// The tensor at a position of a sequence.
inline Symbol onnx_SequenceAt(const Symbol& sequence, const Symbol& position, const NodeName& params
    = {}) {
  return detail::Apply("onnx_SequenceAt", params.name, {}, {{"sequence", sequence}, {"position",
      position}});
}

/// A sequence of the inputs.
inline Symbol onnx_SequenceConstruct(const std::vector<Symbol>& inputs, const NodeName& params = {})
    {
  return detail::Apply("onnx_SequenceConstruct", params.name, inputs, {});
}

struct OnnxSequenceEmptyParams {
  /// The type of its tensors.
  DType dtype = DType::kFloat32;
  std::string name = {};
};
/// A sequence of no tensors.
inline Symbol onnx_SequenceEmpty(const OnnxSequenceEmptyParams& params = {}) {
  return detail::Apply("onnx_SequenceEmpty", params.name, {}, {{"dtype", params.dtype}});
}

/// The sequence without the tensor at a position.
inline Symbol onnx_SequenceErase(const Symbol& sequence, const Symbol& position, const NodeName&
    params = {}) {
  return detail::Apply("onnx_SequenceErase", params.name, {}, {{"sequence", sequence}, {"position",
      position}});
}

struct OnnxSequenceInsertParams {
  /// Whether it has that input. Without, it appends.
  bool use_position = false;
  Symbol position = {};
  std::string name = {};
};
/// The sequence with one more tensor.
inline Symbol onnx_SequenceInsert(const Symbol& sequence, const Symbol& tensor, const
    OnnxSequenceInsertParams& params = {}) {
  return detail::Apply("onnx_SequenceInsert", params.name, {}, {{"sequence", sequence}, {"tensor",
      tensor}, {"position", params.position}, {"use_position", params.use_position}});
}

/// How many tensors a sequence has.
inline Symbol onnx_SequenceLength(const Symbol& sequence, const NodeName& params = {}) {
  return detail::Apply("onnx_SequenceLength", params.name, {}, {{"sequence", sequence}});
}

struct OnnxSliceParams {
  /// The axis of each start and end.
  Required<Shape> axes;
  /// The step along each of those axes.
  Required<Shape> steps;
  std::string name = {};
};
/// data[start:end:step] along each listed axis, with computed starts and ends.
inline Symbol onnx_Slice(const Symbol& data, const Symbol& starts, const Symbol& ends, const
    OnnxSliceParams& params) {
  return detail::Apply("onnx_Slice", params.name, {}, {{"data", data}, {"starts", starts}, {"ends",
      ends}, {"axes", params.axes.value}, {"steps", params.steps.value}});
}

struct OnnxSplitToSequenceParams {
  /// The axis to cut.
  int64_t axis = 0;
  /// Without split: leaves that axis with length 1.
  bool keepdims = true;
  /// Whether it has that input. Without, each part is 1 long.
  bool use_split = false;
  Symbol split = {};
  std::string name = {};
};
/// A sequence of the data's parts along an axis.
inline Symbol onnx_SplitToSequence(const Symbol& data, const OnnxSplitToSequenceParams& params = {})
    {
  return detail::Apply("onnx_SplitToSequence", params.name, {}, {{"data", data}, {"split",
      params.split}, {"axis", params.axis}, {"keepdims", params.keepdims}, {"use_split",
      params.use_split}});
}

/// A computed number of copies of the data along each axis.
inline Symbol onnx_Tile(const Symbol& data, const Symbol& repeats, const NodeName& params = {}) {
  return detail::Apply("onnx_Tile", params.name, {}, {{"data", data}, {"repeats", repeats}});
}

/// An output that the node's parameters leave out is empty.
struct OnnxTopKOutputs {
  Symbol values;
  Symbol indices;
};

struct OnnxTopKParams {
  /// The axis to sort along.
  int64_t axis = -1;
  /// Puts the largest first.
  bool largest = true;
  std::string name = {};
};
/// The k largest elements along an axis, in order, and their indices. k is computed.
inline OnnxTopKOutputs onnx_TopK(const Symbol& data, const Symbol& k, const OnnxTopKParams& params =
    {}) {
  const Symbol all = detail::Apply("onnx_TopK", params.name, {}, {{"data", data}, {"k", k}, {"axis",
      params.axis}, {"largest", params.largest}});
  return {detail::OutputOf(all, 0), detail::OutputOf(all, 1)};
}

/// An output that the node's parameters leave out is empty.
struct OnnxUniqueOutputs {
  Symbol indices;
  Symbol inverse;
  Symbol counts;
};

struct OnnxUniqueParams {
  /// The axis whose slices are compared.
  int64_t axis = 0;
  /// Ascending order, in place of that of first appearance.
  bool sorted = true;
  std::string name = {};
};
/// For the distinct slices along an axis: where each first appears, which of them each slice
/// is, and how often each appears.
inline OnnxUniqueOutputs onnx_Unique(const Symbol& data, const OnnxUniqueParams& params = {}) {
  const Symbol all = detail::Apply("onnx_Unique", params.name, {}, {{"data", data}, {"axis",
      params.axis}, {"sorted", params.sorted}});
  return {detail::OutputOf(all, 0), detail::OutputOf(all, 1), detail::OutputOf(all, 2)};
}

struct PickParams {
  /// The axis that the indices refer to.
  int64_t axis = -1;
  /// Leaves that axis with length 1.
  bool keepdims = false;
  /// What an index out of range does. Under raise, a negative one counts from the end.
  PickMode mode = PickMode::kClip;
  std::string name = {};
};
/// One element of each line along an axis, at that line's index.
inline Symbol pick(const Symbol& data, const Symbol& index, const PickParams& params = {}) {
  return detail::Apply("pick", params.name, {}, {{"data", data}, {"index", index}, {"axis",
      params.axis}, {"keepdims", params.keepdims}, {"mode", params.mode}});
}

struct ProdParams {
  /// The axes to reduce. Empty reduces all.
  Shape axis = {};
  /// Leaves each reduced axis with length 1.
  bool keepdims = false;
  /// Reduces the axes that are not listed.
  bool exclude = false;
  /// Gives a result of rank 0 in place of the shape (1). Not in MXNet.
  bool allow_scalar = false;
  std::string name = {};
};
/// The product over some axes.
inline Symbol prod(const Symbol& data, const ProdParams& params = {}) {
  return detail::Apply("prod", params.name, {}, {{"data", data}, {"axis", params.axis}, {"keepdims",
      params.keepdims}, {"exclude", params.exclude}, {"allow_scalar", params.allow_scalar}});
}

/// An output that the node's parameters leave out is empty.
struct QuantizedOutputs {
  Symbol output;
  Symbol min_output;
  Symbol max_output;
};

struct QuantizeParams {
  /// The output's type.
  QuantizeOutType out_type = QuantizeOutType::kUInt8;
  std::string name = {};
};
/// output = saturate(round(data / scale) + zero_point)
///
/// The scale and zero point follow from the given range. Ties round to even.
inline QuantizedOutputs quantize(const Symbol& data, const Symbol& min_range, const Symbol&
    max_range, const QuantizeParams& params = {}) {
  const Symbol all = detail::Apply("quantize", params.name, {}, {{"data", data}, {"min_range",
      min_range}, {"max_range", max_range}, {"out_type", params.out_type}});
  return {detail::OutputOf(all, 0), detail::OutputOf(all, 1), detail::OutputOf(all, 2)};
}

struct QuantizeV2Params {
  /// The output's type. Given a range, auto is int8 if that goes below 0 and otherwise uint8.
  /// float32 has no range outputs.
  OutType out_type = OutType::kInt8;
  /// The low end of the output's range. Without one, an 8-bit output finds its range in each run.
  std::optional<double> min_calib_range = {};
  /// The high end of the output's range.
  std::optional<double> max_calib_range = {};
  /// The output's scale, which wins over its range.
  std::optional<double> scale = {};
  /// The zero point that goes with `scale`; by default 0.
  std::optional<int64_t> zero_point = {};
  /// Added to float data before it is rounded. It needs a range.
  double offset = 0;
  std::string name = {};
};
/// As quantize, with the range from the attributes or else from the data's extremes in each
/// run.
///
/// 8-bit data passes through, and is given the range.
inline QuantizedOutputs quantize_v2(const Symbol& data, const QuantizeV2Params& params = {}) {
  const Symbol all = detail::Apply("quantize_v2", params.name, {}, {{"data", data}, {"out_type",
      params.out_type}, {"min_calib_range", params.min_calib_range}, {"max_calib_range",
      params.max_calib_range}, {"scale", params.scale}, {"zero_point", params.zero_point},
      {"offset", params.offset}});
  return {detail::OutputOf(all, 0), detail::OutputOf(all, 1), detail::OutputOf(all, 2)};
}

struct QuantizedGRUParams {
  /// The size of the state.
  Required<int64_t> hidden_size;
  /// The order in which the time steps are read.
  Direction direction = Direction::kForward;
  /// The optional inputs that the node has, as in B,initial_h.
  std::string given = {};
  /// Other functions than the usual, as in Relu,Tanh.
  std::string activations = {};
  /// For each function that takes an alpha.
  std::vector<float> activation_alpha = {};
  /// For each function that takes a beta.
  std::vector<float> activation_beta = {};
  /// Bounds the magnitude of each gate before its function.
  std::optional<double> clip = {};
  /// LSTM: the forget gate is 1 - the input gate.
  bool input_forget = false;
  /// GRU: the reset gate applies after the recurrent weights.
  bool linear_before_reset = false;
  Symbol W = {};
  Symbol R = {};
  Symbol B = {};
  Symbol sequence_lens = {};
  Symbol initial_h = {};
  Symbol min_W = {};
  Symbol max_W = {};
  Symbol min_R = {};
  Symbol max_R = {};
  std::string name = {};
};
/// onnx_GRU with int8 weights, which rounds each step's float32 data and state to uint8 at
/// their own extremes.
///
/// W and R have a range for each row. The gates and the states are float32.
inline OnnxGRUOutputs quantized_GRU(const Symbol& X, const QuantizedGRUParams& params) {
  const Symbol all = detail::Apply("quantized_GRU", params.name, {}, {{"X", X}, {"W", params.W},
      {"R", params.R}, {"B", params.B}, {"sequence_lens", params.sequence_lens}, {"initial_h",
      params.initial_h}, {"min_W", params.min_W}, {"max_W", params.max_W}, {"min_R", params.min_R},
      {"max_R", params.max_R}, {"hidden_size", params.hidden_size.value}, {"direction",
      params.direction}, {"given", params.given}, {"activations", params.activations},
      {"activation_alpha", params.activation_alpha}, {"activation_beta", params.activation_beta},
      {"clip", params.clip}, {"input_forget", params.input_forget}, {"linear_before_reset",
      params.linear_before_reset}});
  return {detail::OutputOf(all, 0), detail::OutputOf(all, 1)};
}

struct QuantizedLSTMParams {
  /// The size of the state.
  Required<int64_t> hidden_size;
  /// The order in which the time steps are read.
  Direction direction = Direction::kForward;
  /// The optional inputs that the node has, as in B,initial_h.
  std::string given = {};
  /// Other functions than the usual, as in Relu,Tanh.
  std::string activations = {};
  /// For each function that takes an alpha.
  std::vector<float> activation_alpha = {};
  /// For each function that takes a beta.
  std::vector<float> activation_beta = {};
  /// Bounds the magnitude of each gate before its function.
  std::optional<double> clip = {};
  /// LSTM: the forget gate is 1 - the input gate.
  bool input_forget = false;
  /// GRU: the reset gate applies after the recurrent weights.
  bool linear_before_reset = false;
  Symbol W = {};
  Symbol R = {};
  Symbol B = {};
  Symbol sequence_lens = {};
  Symbol initial_h = {};
  Symbol initial_c = {};
  Symbol P = {};
  Symbol min_W = {};
  Symbol max_W = {};
  Symbol min_R = {};
  Symbol max_R = {};
  std::string name = {};
};
/// onnx_LSTM with int8 weights, which rounds each step's float32 data and state to uint8 at
/// their own extremes.
///
/// W and R have a range for each row. The gates and the states are float32.
inline OnnxLSTMOutputs quantized_LSTM(const Symbol& X, const QuantizedLSTMParams& params) {
  const Symbol all = detail::Apply("quantized_LSTM", params.name, {}, {{"X", X}, {"W", params.W},
      {"R", params.R}, {"B", params.B}, {"sequence_lens", params.sequence_lens}, {"initial_h",
      params.initial_h}, {"initial_c", params.initial_c}, {"P", params.P}, {"min_W", params.min_W},
      {"max_W", params.max_W}, {"min_R", params.min_R}, {"max_R", params.max_R}, {"hidden_size",
      params.hidden_size.value}, {"direction", params.direction}, {"given", params.given},
      {"activations", params.activations}, {"activation_alpha", params.activation_alpha},
      {"activation_beta", params.activation_beta}, {"clip", params.clip}, {"input_forget",
      params.input_forget}, {"linear_before_reset", params.linear_before_reset}});
  return {detail::OutputOf(all, 0), detail::OutputOf(all, 1), detail::OutputOf(all, 2)};
}

struct QuantizedActParams {
  /// The function.
  Required<ActivationActType> act_type;
  /// For swish (by default 1) and hard_swish (1/6).
  std::optional<double> alpha = {};
  /// For hard_swish.
  double beta = 0.5;
  /// The output's type. Given a range, auto is int8 if that goes below 0 and otherwise uint8.
  /// float32 has no range outputs.
  OutType out_type = OutType::kAuto;
  /// The low end of the output's range. Without one, an 8-bit output finds its range in each run.
  std::optional<double> min_calib_range = {};
  /// The high end of the output's range.
  std::optional<double> max_calib_range = {};
  /// The output's scale, which wins over its range.
  std::optional<double> scale = {};
  /// The zero point that goes with `scale`; by default 0.
  std::optional<int64_t> zero_point = {};
  std::string name = {};
};
/// Activation of 8-bit data, through a table.
///
/// Unless the attributes say otherwise, relu keeps the input's type and range, and the others
/// keep its type and find a range in each run.
inline QuantizedOutputs quantized_act(const Symbol& data, const Symbol& min_data, const Symbol&
    max_data, const QuantizedActParams& params) {
  const Symbol all = detail::Apply("quantized_act", params.name, {}, {{"data", data}, {"min_data",
      min_data}, {"max_data", max_data}, {"act_type", params.act_type.value}, {"alpha",
      params.alpha}, {"beta", params.beta}, {"out_type", params.out_type}, {"min_calib_range",
      params.min_calib_range}, {"max_calib_range", params.max_calib_range}, {"scale", params.scale},
      {"zero_point", params.zero_point}});
  return {detail::OutputOf(all, 0), detail::OutputOf(all, 1), detail::OutputOf(all, 2)};
}

struct QuantizedBatchNormParams {
  /// Added to the variance.
  double eps = 0.001;
  /// Takes gamma to be 1, whatever it holds.
  bool fix_gamma = true;
  /// The axis of the channels.
  int64_t axis = 1;
  /// Also gives moving_mean and, as `var`, 1 / sqrt(moving_var + eps).
  bool output_mean_var = false;
  /// Steps that follow, in order, such as `relu` or `clip:0:6`. Fusion sets it.
  std::string epilogue = {};
  /// The output's type. Given a range, auto is int8 if that goes below 0 and otherwise uint8.
  /// float32 has no range outputs.
  OutType out_type = OutType::kAuto;
  /// The low end of the output's range. Without one, an 8-bit output finds its range in each run.
  std::optional<double> min_calib_range = {};
  /// The high end of the output's range.
  std::optional<double> max_calib_range = {};
  /// The output's scale, which wins over its range.
  std::optional<double> scale = {};
  /// The zero point that goes with `scale`; by default 0.
  std::optional<int64_t> zero_point = {};
  Symbol gamma = {};
  Symbol beta = {};
  Symbol moving_mean = {};
  Symbol moving_var = {};
  Symbol slope = {};
  std::string name = {};
};
/// BatchNorm of 8-bit data, with float32 parameters. `epilogue="relu"` adds a ReLU.
///
/// By default the output has the input's type and finds its range in each run.
inline QuantizedOutputs quantized_batch_norm(const Symbol& data, const Symbol& min_data, const
    Symbol& max_data, const QuantizedBatchNormParams& params = {}) {
  const Symbol all = detail::Apply("quantized_batch_norm", params.name, {}, {{"data", data},
      {"gamma", params.gamma}, {"beta", params.beta}, {"moving_mean", params.moving_mean},
      {"moving_var", params.moving_var}, {"slope", params.slope}, {"min_data", min_data},
      {"max_data", max_data}, {"eps", params.eps}, {"fix_gamma", params.fix_gamma}, {"axis",
      params.axis}, {"output_mean_var", params.output_mean_var}, {"epilogue", params.epilogue},
      {"out_type", params.out_type}, {"min_calib_range", params.min_calib_range},
      {"max_calib_range", params.max_calib_range}, {"scale", params.scale}, {"zero_point",
      params.zero_point}});
  return {detail::OutputOf(all, 0), detail::OutputOf(all, 1), detail::OutputOf(all, 2)};
}

struct QuantizedConcatParams {
  /// The axis to join along.
  int64_t dim = 1;
  /// The output's type. Given a range, auto is int8 if that goes below 0 and otherwise uint8.
  /// float32 has no range outputs.
  OutType out_type = OutType::kAuto;
  /// The low end of the output's range. Without one, an 8-bit output finds its range in each run.
  std::optional<double> min_calib_range = {};
  /// The high end of the output's range.
  std::optional<double> max_calib_range = {};
  /// The output's scale, which wins over its range.
  std::optional<double> scale = {};
  /// The zero point that goes with `scale`; by default 0.
  std::optional<int64_t> zero_point = {};
  std::string name = {};
};
/// Concat of 8-bit inputs.
///
/// Unless the attributes say otherwise, the output's range covers all of theirs, and it is int8
/// if one of them is. Inputs in another encoding than the output's are rescaled.
inline QuantizedOutputs quantized_concat(const std::vector<Symbol>& inputs, const
    QuantizedConcatParams& params = {}) {
  const Symbol all = detail::Apply("quantized_concat", params.name, inputs, {{"dim", params.dim},
      {"out_type", params.out_type}, {"min_calib_range", params.min_calib_range},
      {"max_calib_range", params.max_calib_range}, {"scale", params.scale}, {"zero_point",
      params.zero_point}});
  return {detail::OutputOf(all, 0), detail::OutputOf(all, 1), detail::OutputOf(all, 2)};
}

struct QuantizedConvParams {
  /// The size of a filter, with 1 to 3 axes.
  Required<Shape> kernel;
  /// The number of output channels.
  Required<int64_t> num_filter;
  /// The step along each spatial axis. By default 1.
  Shape stride = {};
  /// The distance between taps. By default 1.
  Shape dilate = {};
  /// Padding at both ends of each spatial axis. By default 0.
  Shape pad = {};
  /// Padding after the data, where it differs from `pad`.
  Shape pad_end = {};
  /// Replaces `pad` by what keeps the size, but for the stride. An odd one goes to the upper or
  /// the lower end.
  AutoPad auto_pad = AutoPad::kNone;
  /// NCW, NCHW or NCDHW by default; or NWC, NHWC or NDHWC.
  std::optional<std::string> layout = {};
  /// Splits the channels into groups that do not mix.
  int64_t num_group = 1;
  /// Leaves out the bias.
  bool no_bias = false;
  /// Steps that follow, in order, such as `relu` or `clip:0:6`. Fusion sets it.
  std::string epilogue = {};
  /// The output's type. Given a range, auto is int8 if that goes below 0 and otherwise uint8.
  /// float32 has no range outputs.
  OutType out_type = OutType::kAuto;
  /// The low end of the output's range. Without one, an 8-bit output finds its range in each run.
  std::optional<double> min_calib_range = {};
  /// The high end of the output's range.
  std::optional<double> max_calib_range = {};
  /// The output's scale, which wins over its range.
  std::optional<double> scale = {};
  /// The zero point that goes with `scale`; by default 0.
  std::optional<int64_t> zero_point = {};
  Symbol weight = {};
  Symbol bias = {};
  Symbol addend = {};
  Symbol slope = {};
  Symbol min_weight = {};
  Symbol max_weight = {};
  Symbol min_addend = {};
  Symbol max_addend = {};
  Symbol min_bias = {};
  Symbol max_bias = {};
  std::string name = {};
};
/// Convolution of 8-bit data with int8 weights.
///
/// The weights have one range, or one for each output channel. The bias is float32, or int8 if
/// its range is given. The output is int32 unless `out_type` or a range says otherwise.
inline QuantizedOutputs quantized_conv(const Symbol& data, const Symbol& min_data, const Symbol&
    max_data, const QuantizedConvParams& params) {
  const Symbol all = detail::Apply("quantized_conv", params.name, {}, {{"data", data}, {"weight",
      params.weight}, {"bias", params.bias}, {"addend", params.addend}, {"slope", params.slope},
      {"min_data", min_data}, {"max_data", max_data}, {"min_weight", params.min_weight},
      {"max_weight", params.max_weight}, {"min_addend", params.min_addend}, {"max_addend",
      params.max_addend}, {"min_bias", params.min_bias}, {"max_bias", params.max_bias}, {"kernel",
      params.kernel.value}, {"num_filter", params.num_filter.value}, {"stride", params.stride},
      {"dilate", params.dilate}, {"pad", params.pad}, {"pad_end", params.pad_end}, {"auto_pad",
      params.auto_pad}, {"layout", params.layout}, {"num_group", params.num_group}, {"no_bias",
      params.no_bias}, {"epilogue", params.epilogue}, {"out_type", params.out_type},
      {"min_calib_range", params.min_calib_range}, {"max_calib_range", params.max_calib_range},
      {"scale", params.scale}, {"zero_point", params.zero_point}});
  return {detail::OutputOf(all, 0), detail::OutputOf(all, 1), detail::OutputOf(all, 2)};
}

struct QuantizedDeconvolutionParams {
  /// The size of a filter, with 1 to 3 axes.
  Required<Shape> kernel;
  /// The number of output channels.
  Required<int64_t> num_filter;
  /// The step along each spatial axis. By default 1.
  Shape stride = {};
  /// The distance between taps. By default 1.
  Shape dilate = {};
  /// Padding at both ends of each spatial axis. By default 0.
  Shape pad = {};
  /// Padding after the data, where it differs from `pad`.
  Shape pad_end = {};
  /// Replaces `pad` by what keeps the size, but for the stride. An odd one goes to the upper or
  /// the lower end.
  AutoPad auto_pad = AutoPad::kNone;
  /// NCW, NCHW or NCDHW by default; or NWC, NHWC or NDHWC.
  std::optional<std::string> layout = {};
  /// Further outputs at the end of each spatial axis.
  Shape adj = {};
  /// The output size. It replaces `pad` and `adj`.
  Shape target_shape = {};
  /// Splits the channels into groups that do not mix.
  int64_t num_group = 1;
  /// Leaves out the bias.
  bool no_bias = true;
  /// Steps that follow, in order, such as `relu` or `clip:0:6`. Fusion sets it.
  std::string epilogue = {};
  /// The output's type. Given a range, auto is int8 if that goes below 0 and otherwise uint8.
  /// float32 has no range outputs.
  OutType out_type = OutType::kAuto;
  /// The low end of the output's range. Without one, an 8-bit output finds its range in each run.
  std::optional<double> min_calib_range = {};
  /// The high end of the output's range.
  std::optional<double> max_calib_range = {};
  /// The output's scale, which wins over its range.
  std::optional<double> scale = {};
  /// The zero point that goes with `scale`; by default 0.
  std::optional<int64_t> zero_point = {};
  Symbol weight = {};
  Symbol bias = {};
  Symbol min_weight = {};
  Symbol max_weight = {};
  std::string name = {};
};
/// Deconvolution of 8-bit data with constant int8 weights.
///
/// Unlike Deconvolution's, the weight is (num_filter, channels / num_group, kernel...), so that
/// each output channel can have a range. Otherwise as quantized_conv.
inline QuantizedOutputs quantized_deconvolution(const Symbol& data, const Symbol& min_data, const
    Symbol& max_data, const QuantizedDeconvolutionParams& params) {
  const Symbol all = detail::Apply("quantized_deconvolution", params.name, {}, {{"data", data},
      {"weight", params.weight}, {"bias", params.bias}, {"min_data", min_data}, {"max_data",
      max_data}, {"min_weight", params.min_weight}, {"max_weight", params.max_weight}, {"kernel",
      params.kernel.value}, {"num_filter", params.num_filter.value}, {"stride", params.stride},
      {"dilate", params.dilate}, {"pad", params.pad}, {"pad_end", params.pad_end}, {"auto_pad",
      params.auto_pad}, {"layout", params.layout}, {"adj", params.adj}, {"target_shape",
      params.target_shape}, {"num_group", params.num_group}, {"no_bias", params.no_bias},
      {"epilogue", params.epilogue}, {"out_type", params.out_type}, {"min_calib_range",
      params.min_calib_range}, {"max_calib_range", params.max_calib_range}, {"scale", params.scale},
      {"zero_point", params.zero_point}});
  return {detail::OutputOf(all, 0), detail::OutputOf(all, 1), detail::OutputOf(all, 2)};
}

struct QuantizedElemwiseAddParams {
  /// Steps that follow, in order, such as `relu` or `clip:0:6`. Fusion sets it.
  std::string epilogue = {};
  /// The output's type. Given a range, auto is int8 if that goes below 0 and otherwise uint8.
  /// float32 has no range outputs.
  OutType out_type = OutType::kAuto;
  /// The low end of the output's range. Without one, an 8-bit output finds its range in each run.
  std::optional<double> min_calib_range = {};
  /// The high end of the output's range.
  std::optional<double> max_calib_range = {};
  /// The output's scale, which wins over its range.
  std::optional<double> scale = {};
  /// The zero point that goes with `scale`; by default 0.
  std::optional<int64_t> zero_point = {};
  /// An operand that is float32 and has no range, such as a constant.
  FloatOperand float_operand = FloatOperand::kNone;
  Symbol slope = {};
  std::string name = {};
};
/// output = epilogue(lhs + rhs)
///
/// The operands are 8-bit, of either type, and broadcast as in NumPy. The output is int32
/// unless `out_type` or a range says otherwise.
inline QuantizedOutputs quantized_elemwise_add(const Symbol& lhs, const Symbol& rhs, const Symbol&
    lhs_min, const Symbol& lhs_max, const Symbol& rhs_min, const Symbol& rhs_max, const
    QuantizedElemwiseAddParams& params = {}) {
  const Symbol all = detail::Apply("quantized_elemwise_add", params.name, {}, {{"lhs", lhs}, {"rhs",
      rhs}, {"slope", params.slope}, {"lhs_min", lhs_min}, {"lhs_max", lhs_max}, {"rhs_min",
      rhs_min}, {"rhs_max", rhs_max}, {"epilogue", params.epilogue}, {"out_type", params.out_type},
      {"min_calib_range", params.min_calib_range}, {"max_calib_range", params.max_calib_range},
      {"scale", params.scale}, {"zero_point", params.zero_point}, {"float_operand",
      params.float_operand}});
  return {detail::OutputOf(all, 0), detail::OutputOf(all, 1), detail::OutputOf(all, 2)};
}

struct QuantizedElemwiseMulParams {
  /// Steps that follow, in order, such as `relu` or `clip:0:6`. Fusion sets it.
  std::string epilogue = {};
  /// The output's type. Given a range, auto is int8 if that goes below 0 and otherwise uint8.
  /// float32 has no range outputs.
  OutType out_type = OutType::kAuto;
  /// The low end of the output's range. Without one, an 8-bit output finds its range in each run.
  std::optional<double> min_calib_range = {};
  /// The high end of the output's range.
  std::optional<double> max_calib_range = {};
  /// The output's scale, which wins over its range.
  std::optional<double> scale = {};
  /// The zero point that goes with `scale`; by default 0.
  std::optional<int64_t> zero_point = {};
  /// An operand that is float32 and has no range, such as a constant.
  FloatOperand float_operand = FloatOperand::kNone;
  Symbol slope = {};
  std::string name = {};
};
/// output = epilogue(lhs * rhs)
///
/// The operands are 8-bit, of either type, and broadcast as in NumPy. The output is int32
/// unless `out_type` or a range says otherwise.
inline QuantizedOutputs quantized_elemwise_mul(const Symbol& lhs, const Symbol& rhs, const Symbol&
    lhs_min, const Symbol& lhs_max, const Symbol& rhs_min, const Symbol& rhs_max, const
    QuantizedElemwiseMulParams& params = {}) {
  const Symbol all = detail::Apply("quantized_elemwise_mul", params.name, {}, {{"lhs", lhs}, {"rhs",
      rhs}, {"slope", params.slope}, {"lhs_min", lhs_min}, {"lhs_max", lhs_max}, {"rhs_min",
      rhs_min}, {"rhs_max", rhs_max}, {"epilogue", params.epilogue}, {"out_type", params.out_type},
      {"min_calib_range", params.min_calib_range}, {"max_calib_range", params.max_calib_range},
      {"scale", params.scale}, {"zero_point", params.zero_point}, {"float_operand",
      params.float_operand}});
  return {detail::OutputOf(all, 0), detail::OutputOf(all, 1), detail::OutputOf(all, 2)};
}

/// Flatten of 8-bit data, which keeps its range.
inline QuantizedOutputs quantized_flatten(const Symbol& data, const Symbol& min_data, const Symbol&
    max_data, const NodeName& params = {}) {
  const Symbol all = detail::Apply("quantized_flatten", params.name, {}, {{"data", data},
      {"min_data", min_data}, {"max_data", max_data}});
  return {detail::OutputOf(all, 0), detail::OutputOf(all, 1), detail::OutputOf(all, 2)};
}

struct QuantizedFullyConnectedParams {
  /// The number of outputs.
  Required<int64_t> num_hidden;
  /// Leaves out the bias.
  bool no_bias = false;
  /// Reads all axes after the first as one; else the last axis.
  bool flatten = true;
  /// Steps that follow, in order, such as `relu` or `clip:0:6`. Fusion sets it.
  std::string epilogue = {};
  /// The output's type. Given a range, auto is int8 if that goes below 0 and otherwise uint8.
  /// float32 has no range outputs.
  OutType out_type = OutType::kAuto;
  /// The low end of the output's range. Without one, an 8-bit output finds its range in each run.
  std::optional<double> min_calib_range = {};
  /// The high end of the output's range.
  std::optional<double> max_calib_range = {};
  /// The output's scale, which wins over its range.
  std::optional<double> scale = {};
  /// The zero point that goes with `scale`; by default 0.
  std::optional<int64_t> zero_point = {};
  /// The channels of the map that the data was flattened from, if the weights obey the pair rule
  /// along those. It changes only the speed.
  int64_t input_channels = 0;
  Symbol weight = {};
  Symbol bias = {};
  Symbol addend = {};
  Symbol slope = {};
  Symbol min_weight = {};
  Symbol max_weight = {};
  Symbol min_addend = {};
  Symbol max_addend = {};
  Symbol min_bias = {};
  Symbol max_bias = {};
  std::string name = {};
};
/// FullyConnected of 8-bit data with int8 weights.
///
/// The weights have one range, or one for each output. The bias is float32. The output is int32
/// unless `out_type` or a range says otherwise.
inline QuantizedOutputs quantized_fully_connected(const Symbol& data, const Symbol& min_data, const
    Symbol& max_data, const QuantizedFullyConnectedParams& params) {
  const Symbol all = detail::Apply("quantized_fully_connected", params.name, {}, {{"data", data},
      {"weight", params.weight}, {"bias", params.bias}, {"addend", params.addend}, {"slope",
      params.slope}, {"min_data", min_data}, {"max_data", max_data}, {"min_weight",
      params.min_weight}, {"max_weight", params.max_weight}, {"min_addend", params.min_addend},
      {"max_addend", params.max_addend}, {"min_bias", params.min_bias}, {"max_bias",
      params.max_bias}, {"num_hidden", params.num_hidden.value}, {"no_bias", params.no_bias},
      {"flatten", params.flatten}, {"epilogue", params.epilogue}, {"out_type", params.out_type},
      {"min_calib_range", params.min_calib_range}, {"max_calib_range", params.max_calib_range},
      {"scale", params.scale}, {"zero_point", params.zero_point}, {"input_channels",
      params.input_channels}});
  return {detail::OutputOf(all, 0), detail::OutputOf(all, 1), detail::OutputOf(all, 2)};
}

struct QuantizedLeakyReluParams {
  /// The function.
  LeakyReLUActType act_type = LeakyReLUActType::kLeaky;
  /// For leaky and elu.
  double slope = 0.25;
  /// For rrelu.
  double lower_bound = 0.125;
  /// For rrelu.
  double upper_bound = 0.334;
  /// The output's type. Given a range, auto is int8 if that goes below 0 and otherwise uint8.
  /// float32 has no range outputs.
  OutType out_type = OutType::kAuto;
  /// The low end of the output's range. Without one, an 8-bit output finds its range in each run.
  std::optional<double> min_calib_range = {};
  /// The high end of the output's range.
  std::optional<double> max_calib_range = {};
  /// The output's scale, which wins over its range.
  std::optional<double> scale = {};
  /// The zero point that goes with `scale`; by default 0.
  std::optional<int64_t> zero_point = {};
  Symbol gamma = {};
  std::string name = {};
};
/// LeakyReLU of 8-bit data. `gamma` is float32.
///
/// By default the output has the input's type and finds its range in each run.
inline QuantizedOutputs quantized_leaky_relu(const Symbol& data, const Symbol& min_data, const
    Symbol& max_data, const QuantizedLeakyReluParams& params = {}) {
  const Symbol all = detail::Apply("quantized_leaky_relu", params.name, {}, {{"data", data},
      {"gamma", params.gamma}, {"min_data", min_data}, {"max_data", max_data}, {"act_type",
      params.act_type}, {"slope", params.slope}, {"lower_bound", params.lower_bound},
      {"upper_bound", params.upper_bound}, {"out_type", params.out_type}, {"min_calib_range",
      params.min_calib_range}, {"max_calib_range", params.max_calib_range}, {"scale", params.scale},
      {"zero_point", params.zero_point}});
  return {detail::OutputOf(all, 0), detail::OutputOf(all, 1), detail::OutputOf(all, 2)};
}

struct QuantizedLookupParams {
  /// The float operator to apply.
  Required<Function> function;
  /// For clip.
  std::optional<double> a_min = {};
  /// For clip.
  std::optional<double> a_max = {};
  /// For hard_sigmoid.
  std::optional<double> alpha = {};
  /// For hard_sigmoid.
  std::optional<double> beta = {};
  /// For the operators with a scalar.
  std::optional<double> scalar = {};
  /// The output's type. Given a range, auto is int8 if that goes below 0 and otherwise uint8.
  /// float32 has no range outputs.
  OutType out_type = OutType::kAuto;
  /// The low end of the output's range. Without one, an 8-bit output finds its range in each run.
  std::optional<double> min_calib_range = {};
  /// The high end of the output's range.
  std::optional<double> max_calib_range = {};
  /// The output's scale, which wins over its range.
  std::optional<double> scale = {};
  /// The zero point that goes with `scale`; by default 0.
  std::optional<int64_t> zero_point = {};
  std::string name = {};
};
/// A float operator of one input on 8-bit data, through a table.
///
/// By default the output has the input's type and finds its range in each run.
inline QuantizedOutputs quantized_lookup(const Symbol& data, const Symbol& min_data, const Symbol&
    max_data, const QuantizedLookupParams& params) {
  const Symbol all = detail::Apply("quantized_lookup", params.name, {}, {{"data", data},
      {"min_data", min_data}, {"max_data", max_data}, {"function", params.function.value}, {"a_min",
      params.a_min}, {"a_max", params.a_max}, {"alpha", params.alpha}, {"beta", params.beta},
      {"scalar", params.scalar}, {"out_type", params.out_type}, {"min_calib_range",
      params.min_calib_range}, {"max_calib_range", params.max_calib_range}, {"scale", params.scale},
      {"zero_point", params.zero_point}});
  return {detail::OutputOf(all, 0), detail::OutputOf(all, 1), detail::OutputOf(all, 2)};
}

struct QuantizedPadParams {
  /// What fills the border. wrap is not in MXNet.
  Required<PadMode> mode;
  /// The widths before and after, for each axis in turn. A negative one crops.
  Required<Shape> pad_width;
  /// The value of a constant border.
  double constant_value = 0;
  std::string name = {};
};
/// Pad of 8-bit data, which keeps its range. `constant_value` is a real value.
inline QuantizedOutputs quantized_pad(const Symbol& data, const Symbol& min_data, const Symbol&
    max_data, const QuantizedPadParams& params) {
  const Symbol all = detail::Apply("quantized_pad", params.name, {}, {{"data", data}, {"min_data",
      min_data}, {"max_data", max_data}, {"mode", params.mode.value}, {"pad_width",
      params.pad_width.value}, {"constant_value", params.constant_value}});
  return {detail::OutputOf(all, 0), detail::OutputOf(all, 1), detail::OutputOf(all, 2)};
}

struct QuantizedPoolingParams {
  /// The size of a window, with 1 to 3 axes.
  Shape kernel = {};
  /// What a window gives.
  PoolType pool_type = PoolType::kMax;
  /// One window over the whole input.
  bool global_pool = false;
  /// How the output size is rounded.
  PoolingConvention pooling_convention = PoolingConvention::kValid;
  /// The step along each spatial axis. By default 1.
  Shape stride = {};
  /// The distance between taps. By default 1.
  Shape dilate = {};
  /// Padding at both ends of each spatial axis. By default 0.
  Shape pad = {};
  /// Padding after the data, where it differs from `pad`.
  Shape pad_end = {};
  /// Replaces `pad` by what keeps the size, but for the stride. An odd one goes to the upper or
  /// the lower end.
  AutoPad auto_pad = AutoPad::kNone;
  /// NCW, NCHW or NCDHW by default; or NWC, NHWC or NDHWC.
  std::optional<std::string> layout = {};
  /// Whether an average counts the padding. By default it does.
  std::optional<bool> count_include_pad = {};
  /// The power of the norm, for `lp`.
  std::optional<int64_t> p_value = {};
  /// The output's type. Given a range, auto is int8 if that goes below 0 and otherwise uint8.
  /// float32 has no range outputs.
  OutType out_type = OutType::kAuto;
  /// The low end of the output's range. Without one, an 8-bit output finds its range in each run.
  std::optional<double> min_calib_range = {};
  /// The high end of the output's range.
  std::optional<double> max_calib_range = {};
  /// The output's scale, which wins over its range.
  std::optional<double> scale = {};
  /// The zero point that goes with `scale`; by default 0.
  std::optional<int64_t> zero_point = {};
  std::string name = {};
};
/// Pooling of 8-bit data, in every convention of Pooling.
///
/// A maximum keeps the input's type and range. So does an average, unless the attributes say
/// otherwise.
inline QuantizedOutputs quantized_pooling(const Symbol& data, const Symbol& min_data, const Symbol&
    max_data, const QuantizedPoolingParams& params = {}) {
  const Symbol all = detail::Apply("quantized_pooling", params.name, {}, {{"data", data},
      {"min_data", min_data}, {"max_data", max_data}, {"kernel", params.kernel}, {"pool_type",
      params.pool_type}, {"global_pool", params.global_pool}, {"pooling_convention",
      params.pooling_convention}, {"stride", params.stride}, {"dilate", params.dilate}, {"pad",
      params.pad}, {"pad_end", params.pad_end}, {"auto_pad", params.auto_pad}, {"layout",
      params.layout}, {"count_include_pad", params.count_include_pad}, {"p_value", params.p_value},
      {"out_type", params.out_type}, {"min_calib_range", params.min_calib_range},
      {"max_calib_range", params.max_calib_range}, {"scale", params.scale}, {"zero_point",
      params.zero_point}});
  return {detail::OutputOf(all, 0), detail::OutputOf(all, 1), detail::OutputOf(all, 2)};
}

struct QuantizedTakeParams {
  /// The axis that the indices refer to.
  int64_t axis = 0;
  /// What an index out of range does. Under raise, a negative one counts from the end.
  PickMode mode = PickMode::kClip;
  Symbol weight = {};
  Symbol min_weight = {};
  Symbol max_weight = {};
  std::string name = {};
};
/// The float32 row of an int8 table at each index. The table has a range for each row.
inline Symbol quantized_take(const Symbol& indices, const QuantizedTakeParams& params = {}) {
  return detail::Apply("quantized_take", params.name, {}, {{"weight", params.weight}, {"indices",
      indices}, {"min_weight", params.min_weight}, {"max_weight", params.max_weight}, {"axis",
      params.axis}, {"mode", params.mode}});
}

struct QuantizedTokenFullyConnectedParams {
  /// The number of outputs.
  Required<int64_t> num_hidden;
  /// Leaves out the bias.
  bool no_bias = false;
  /// Reads all axes after the first as one; else the last axis.
  bool flatten = true;
  /// Steps that follow, in order, such as `relu` or `clip:0:6`. Fusion sets it.
  std::string epilogue = {};
  Symbol weight = {};
  Symbol bias = {};
  Symbol addend = {};
  Symbol slope = {};
  Symbol min_weight = {};
  Symbol max_weight = {};
  std::string name = {};
};
/// FullyConnected with int8 weights, which rounds each row of its float32 data to uint8 at that
/// row's own extremes.
///
/// The weights have a range for each output. The bias, the addend and the output are float32.
inline Symbol quantized_token_fully_connected(const Symbol& data, const
    QuantizedTokenFullyConnectedParams& params) {
  return detail::Apply("quantized_token_fully_connected", params.name, {}, {{"data", data},
      {"weight", params.weight}, {"bias", params.bias}, {"addend", params.addend}, {"slope",
      params.slope}, {"min_weight", params.min_weight}, {"max_weight", params.max_weight},
      {"num_hidden", params.num_hidden.value}, {"no_bias", params.no_bias}, {"flatten",
      params.flatten}, {"epilogue", params.epilogue}});
}

/// x * pi / 180, for each element x.
inline Symbol radians(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("radians", params.name, {}, {{"data", data}});
}

/// x^(-1/3), for each element x.
inline Symbol rcbrt(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("rcbrt", params.name, {}, {{"data", data}});
}

/// 1 / x, for each element x.
inline Symbol reciprocal(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("reciprocal", params.name, {}, {{"data", data}});
}

/// max(x, 0), for each element x.
inline Symbol relu(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("relu", params.name, {}, {{"data", data}});
}

struct RepeatParams {
  /// How many times each element comes.
  Required<int64_t> repeats;
  /// The axis to repeat along. None flattens the data first.
  std::optional<int64_t> axis = {};
  std::string name = {};
};
/// Each element, several times in a row.
inline Symbol repeat(const Symbol& data, const RepeatParams& params) {
  return detail::Apply("repeat", params.name, {}, {{"data", data}, {"repeats",
      params.repeats.value}, {"axis", params.axis}});
}

struct RequantizeParams {
  /// The output's type. Given a range, auto is int8 if that goes below 0 and otherwise uint8.
  /// float32 has no range outputs.
  OutType out_type = OutType::kInt8;
  /// The low end of the output's range. Without one, an 8-bit output finds its range in each run.
  std::optional<double> min_calib_range = {};
  /// The high end of the output's range.
  std::optional<double> max_calib_range = {};
  /// The output's scale, which wins over its range.
  std::optional<double> scale = {};
  /// The zero point that goes with `scale`; by default 0.
  std::optional<int64_t> zero_point = {};
  std::string name = {};
};
/// output = quantize_v2(dequantize(data))
///
/// The data is int32, uint8 or int8.
inline QuantizedOutputs requantize(const Symbol& data, const Symbol& min_range, const Symbol&
    max_range, const RequantizeParams& params = {}) {
  const Symbol all = detail::Apply("requantize", params.name, {}, {{"data", data}, {"min_range",
      min_range}, {"max_range", max_range}, {"out_type", params.out_type}, {"min_calib_range",
      params.min_calib_range}, {"max_calib_range", params.max_calib_range}, {"scale", params.scale},
      {"zero_point", params.zero_point}});
  return {detail::OutputOf(all, 0), detail::OutputOf(all, 1), detail::OutputOf(all, 2)};
}

struct ReshapeLikeParams {
  /// The first axis of lhs to replace.
  std::optional<int64_t> lhs_begin = {};
  /// One past the last axis of lhs to replace.
  std::optional<int64_t> lhs_end = {};
  /// The first axis of rhs to take.
  std::optional<int64_t> rhs_begin = {};
  /// One past the last axis of rhs to take.
  std::optional<int64_t> rhs_end = {};
  std::string name = {};
};
/// The elements of lhs under the shape of rhs.
inline Symbol reshape_like(const Symbol& lhs, const Symbol& rhs, const ReshapeLikeParams& params =
    {}) {
  return detail::Apply("reshape_like", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}, {"lhs_begin",
      params.lhs_begin}, {"lhs_end", params.lhs_end}, {"rhs_begin", params.rhs_begin}, {"rhs_end",
      params.rhs_end}});
}

struct ReverseParams {
  /// The axes to reverse.
  Required<Shape> axis;
  std::string name = {};
};
/// The data with some axes in reverse order.
inline Symbol reverse(const Symbol& data, const ReverseParams& params) {
  return detail::Apply("reverse", params.name, {}, {{"data", data}, {"axis", params.axis.value}});
}

/// lhs >> rhs, for integers that are broadcast as in NumPy.
inline Symbol right_shift(const Symbol& lhs, const Symbol& rhs, const NodeName& params = {}) {
  return detail::Apply("right_shift", params.name, {}, {{"lhs", lhs}, {"rhs", rhs}});
}

/// The nearest integer, ties down, for each element x.
inline Symbol rint(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("rint", params.name, {}, {{"data", data}});
}

struct RotaryEmbeddingParams {
  /// How many heads data of rank 3 holds.
  int64_t num_heads = 0;
  /// How many of a head's first channels are rotated. 0 means all.
  int64_t rotary_embedding_dim = 0;
  /// Pairs neighbouring channels, and not the first half with the second.
  bool interleaved = false;
  /// Adds the input `positions`, (batch, tokens), which picks rows of cos and sin.
  bool use_positions = false;
  Symbol positions = {};
  std::string name = {};
};
/// (a, b) becomes (a * cos - b * sin, a * sin + b * cos), for each pair of a head's channels.
///
/// The data is (batch, heads, tokens, channels) or (batch, tokens, heads * channels). cos and
/// sin are (batch, tokens, pairs), or tables of (positions, pairs). A batch of 1 serves every
/// sample.
inline Symbol rotary_embedding(const Symbol& data, const Symbol& cos, const Symbol& sin, const
    RotaryEmbeddingParams& params = {}) {
  return detail::Apply("rotary_embedding", params.name, {}, {{"data", data}, {"cos", cos}, {"sin",
      sin}, {"positions", params.positions}, {"num_heads", params.num_heads},
      {"rotary_embedding_dim", params.rotary_embedding_dim}, {"interleaved", params.interleaved},
      {"use_positions", params.use_positions}});
}

/// The nearest integer, ties away from zero, for each element x.
inline Symbol round(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("round", params.name, {}, {{"data", data}});
}

/// The nearest integer, ties to even, for each element x.
inline Symbol round_half_even(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("round_half_even", params.name, {}, {{"data", data}});
}

/// x^(-1/2), for each element x.
inline Symbol rsqrt(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("rsqrt", params.name, {}, {{"data", data}});
}

/// The data's dimensions, as int64.
inline Symbol shape_array(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("shape_array", params.name, {}, {{"data", data}});
}

/// 1 / (1 + exp(-x)), for each element x.
inline Symbol sigmoid(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("sigmoid", params.name, {}, {{"data", data}});
}

/// -1, 0 or 1, for each element x.
inline Symbol sign(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("sign", params.name, {}, {{"data", data}});
}

/// sin(x), for each element x.
inline Symbol sin(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("sin", params.name, {}, {{"data", data}});
}

/// sinh(x), for each element x.
inline Symbol sinh(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("sinh", params.name, {}, {{"data", data}});
}

/// The data's number of elements, as int64.
inline Symbol size_array(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("size_array", params.name, {}, {{"data", data}});
}

struct SliceParams {
  /// The first index, for each of the leading axes.
  Required<OptionalInts> begin;
  /// One step past the last index, for each of those axes.
  Required<OptionalInts> end;
  /// The step for each of those axes. Empty means 1.
  OptionalInts step = {};
  std::string name = {};
};
/// data[begin[0]:end[0]:step[0], begin[1]:end[1]:step[1], ...], as in Python.
inline Symbol slice(const Symbol& data, const SliceParams& params) {
  return detail::Apply("slice", params.name, {}, {{"data", data}, {"begin", params.begin.value},
      {"end", params.end.value}, {"step", params.step}});
}

struct SliceAxisParams {
  /// The axis to cut.
  Required<int64_t> axis;
  /// The first index. A negative one counts from the end.
  Required<int64_t> begin;
  /// One past the last index. None takes the rest.
  std::optional<int64_t> end = {};
  std::string name = {};
};
/// Indices begin to end of one axis, all of which must exist.
inline Symbol slice_axis(const Symbol& data, const SliceAxisParams& params) {
  return detail::Apply("slice_axis", params.name, {}, {{"data", data}, {"axis", params.axis.value},
      {"begin", params.begin.value}, {"end", params.end}});
}

struct SliceLikeParams {
  /// The axes to cut. Empty cuts all.
  Shape axes = {};
  std::string name = {};
};
/// The start of each axis of data, as long as the same axis of shape_like.
inline Symbol slice_like(const Symbol& data, const Symbol& shape_like, const SliceLikeParams& params
    = {}) {
  return detail::Apply("slice_like", params.name, {}, {{"data", data}, {"shape_like", shape_like},
      {"axes", params.axes}});
}

struct SmoothL1Params {
  /// The other operand, converted to the data's type.
  double scalar = 1;
  std::string name = {};
};
/// (a * b)^2 / 2 if |a| < 1 / b^2, else |a| - 1 / (2 * b^2), where a is data and b is scalar.
inline Symbol smooth_l1(const Symbol& data, const SmoothL1Params& params = {}) {
  return detail::Apply("smooth_l1", params.name, {}, {{"data", data}, {"scalar", params.scalar}});
}

struct SoftmaxParams {
  /// The axis along which the outputs sum to 1.
  int64_t axis = -1;
  /// Divides the data first.
  std::optional<double> temperature = {};
  /// Adds the input `length`: entries from there on are left out and give 0.
  std::optional<bool> use_length = {};
  Symbol length = {};
  std::string name = {};
};
/// output = exp(data) / sum(exp(data), axis)
inline Symbol softmax(const Symbol& data, const SoftmaxParams& params = {}) {
  return detail::Apply("softmax", params.name, {}, {{"data", data}, {"length", params.length},
      {"axis", params.axis}, {"temperature", params.temperature}, {"use_length",
      params.use_length}});
}

struct SoftminParams {
  /// The axis along which the outputs sum to 1.
  int64_t axis = -1;
  /// Divides the data first.
  std::optional<double> temperature = {};
  /// Adds the input `length`: entries from there on are left out and give 0.
  std::optional<bool> use_length = {};
  Symbol length = {};
  std::string name = {};
};
/// output = softmax(-data)
inline Symbol softmin(const Symbol& data, const SoftminParams& params = {}) {
  return detail::Apply("softmin", params.name, {}, {{"data", data}, {"length", params.length},
      {"axis", params.axis}, {"temperature", params.temperature}, {"use_length",
      params.use_length}});
}

/// x / (1 + |x|), for each element x.
inline Symbol softsign(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("softsign", params.name, {}, {{"data", data}});
}

struct SortParams {
  /// The axis to sort along. None sorts the flattened data.
  std::optional<int64_t> axis = -1;
  /// Puts the smallest first.
  bool is_ascend = true;
  std::string name = {};
};
/// The data, sorted along an axis. Equal elements keep their order.
inline Symbol sort(const Symbol& data, const SortParams& params = {}) {
  return detail::Apply("sort", params.name, {}, {{"data", data}, {"axis", params.axis},
      {"is_ascend", params.is_ascend}});
}

struct SpaceToDepthParams {
  /// A block's side, b.
  Required<int64_t> block_size;
  std::string name = {};
};
/// The inverse of depth_to_space.
inline Symbol space_to_depth(const Symbol& data, const SpaceToDepthParams& params) {
  return detail::Apply("space_to_depth", params.name, {}, {{"data", data}, {"block_size",
      params.block_size.value}});
}

/// x^(1/2), for each element x.
inline Symbol sqrt(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("sqrt", params.name, {}, {{"data", data}});
}

/// x^2, for each element x.
inline Symbol square(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("square", params.name, {}, {{"data", data}});
}

struct SqueezeParams {
  /// The axes to remove. None removes all of length 1.
  Shape axis = {};
  /// Gives a result of rank 0 in place of the shape (1). Not in MXNet.
  bool allow_scalar = false;
  std::string name = {};
};
/// The same elements, without axes of length 1.
inline Symbol squeeze(const Symbol& data, const SqueezeParams& params = {}) {
  return detail::Apply("squeeze", params.name, {}, {{"data", data}, {"axis", params.axis},
      {"allow_scalar", params.allow_scalar}});
}

struct StackParams {
  /// The new axis.
  int64_t axis = 0;
  std::string name = {};
};
/// The inputs, all of one shape, joined along a new axis.
inline Symbol stack(const std::vector<Symbol>& inputs, const StackParams& params = {}) {
  return detail::Apply("stack", params.name, inputs, {{"axis", params.axis}});
}

struct SumParams {
  /// The axes to reduce. Empty reduces all.
  Shape axis = {};
  /// Leaves each reduced axis with length 1.
  bool keepdims = false;
  /// Reduces the axes that are not listed.
  bool exclude = false;
  /// Gives a result of rank 0 in place of the shape (1). Not in MXNet.
  bool allow_scalar = false;
  std::string name = {};
};
/// The sum over some axes.
inline Symbol sum(const Symbol& data, const SumParams& params = {}) {
  return detail::Apply("sum", params.name, {}, {{"data", data}, {"axis", params.axis}, {"keepdims",
      params.keepdims}, {"exclude", params.exclude}, {"allow_scalar", params.allow_scalar}});
}

struct TakeParams {
  /// The axis that the indices refer to.
  int64_t axis = 0;
  /// What an index out of range does. Under raise, a negative one counts from the end.
  PickMode mode = PickMode::kClip;
  std::string name = {};
};
/// The slices of a at the given indices of one axis.
inline Symbol take(const Symbol& a, const Symbol& indices, const TakeParams& params = {}) {
  return detail::Apply("take", params.name, {}, {{"a", a}, {"indices", indices}, {"axis",
      params.axis}, {"mode", params.mode}});
}

/// tan(x), for each element x.
inline Symbol tan(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("tan", params.name, {}, {{"data", data}});
}

/// tanh(x), for each element x.
inline Symbol tanh(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("tanh", params.name, {}, {{"data", data}});
}

struct TileParams {
  /// How many copies along each of the last axes.
  Required<Shape> reps;
  std::string name = {};
};
/// Copies of the whole data, side by side.
inline Symbol tile(const Symbol& data, const TileParams& params) {
  return detail::Apply("tile", params.name, {}, {{"data", data}, {"reps", params.reps.value}});
}

struct TopkParams {
  /// The axis to sort along. None sorts the flattened data.
  std::optional<int64_t> axis = -1;
  /// Puts the smallest first.
  bool is_ascend = false;
  /// How many to keep. Less than 1 keeps all.
  int64_t k = 1;
  /// What to give. mask is 1 at the kept elements; both is values, then indices.
  RetTyp ret_typ = RetTyp::kIndices;
  /// The type of the indices.
  DType dtype = DType::kFloat32;
  std::string name = {};
};
/// The k largest elements along an axis, in order. Equal elements keep their order.
inline Symbol topk(const Symbol& data, const TopkParams& params = {}) {
  return detail::Apply("topk", params.name, {}, {{"data", data}, {"axis", params.axis},
      {"is_ascend", params.is_ascend}, {"k", params.k}, {"ret_typ", params.ret_typ}, {"dtype",
      params.dtype}});
}

struct TransposeParams {
  /// The input axis that each output axis is. Empty reverses them.
  Shape axes = {};
  std::string name = {};
};
/// The data with its axes in another order.
inline Symbol transpose(const Symbol& data, const TransposeParams& params = {}) {
  return detail::Apply("transpose", params.name, {}, {{"data", data}, {"axes", params.axes}});
}

/// x rounded toward zero, for each element x.
inline Symbol trunc(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("trunc", params.name, {}, {{"data", data}});
}

/// x where the condition is not 0, else y. The condition has their shape, or one entry for each
/// index of their first axis.
inline Symbol where(const Symbol& condition, const Symbol& x, const Symbol& y, const NodeName&
    params = {}) {
  return detail::Apply("where", params.name, {}, {{"condition", condition}, {"x", x}, {"y", y}});
}

/// 0 in each element, with the data's shape and type.
inline Symbol zeros_like(const Symbol& data, const NodeName& params = {}) {
  return detail::Apply("zeros_like", params.name, {}, {{"data", data}});
}

}  // namespace octavo::op
// NOLINTEND
