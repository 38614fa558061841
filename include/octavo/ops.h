#pragma once

#include <string>
#include <vector>

#include "octavo/symbol.h"

// Typed calls for the common operators, with MXNet's defaults. octavo/op.h has all of them. An
// empty name is made up, and a weight that is left out becomes the variable `<name>_weight`.

namespace octavo {

struct ConvolutionOptions {
  Shape kernel;
  int64_t num_filter = 0;
  Shape stride;
  Shape dilate;
  Shape pad;
  /// Padding after the data, where it differs from `pad`.
  Shape pad_end;
  int64_t num_group = 1;
  bool no_bias = false;
  Symbol weight;
  Symbol bias;
  std::string name;
};
OCTAVO_API Symbol Convolution(const Symbol& data, const ConvolutionOptions& options);

struct FullyConnectedOptions {
  int64_t num_hidden = 0;
  bool no_bias = false;
  /// Whether it reads all axes after the first, or the last alone.
  bool flatten = true;
  Symbol weight;
  Symbol bias;
  std::string name;
};
OCTAVO_API Symbol FullyConnected(const Symbol& data, const FullyConnectedOptions& options);

struct BatchNormOptions {
  double eps = 1e-3;
  /// Takes gamma as 1, whatever its values. True by default, as in MXNet.
  bool fix_gamma = true;
  int64_t axis = 1;
  Symbol gamma;
  Symbol beta;
  Symbol moving_mean;
  Symbol moving_var;
  std::string name;
};
OCTAVO_API Symbol BatchNorm(const Symbol& data, const BatchNormOptions& options = {});

enum PoolType : uint8_t { kMax, kAvg, kSum };
/// kFull rounds the output size up, so the last window may hang over the edge.
enum PoolingConvention : uint8_t { kValid, kFull };

struct PoolingOptions {
  Shape kernel;
  PoolType pool_type = kMax;
  /// By default 1, not the kernel.
  Shape stride;
  Shape pad;
  PoolingConvention convention = kValid;
  bool global_pool = false;
  bool count_include_pad = true;
  std::string name;
};
OCTAVO_API Symbol Pooling(const Symbol& data, const PoolingOptions& options);

enum ActType : uint8_t { kRelu, kSigmoid, kTanh, kSoftRelu, kSoftSign };

struct ActivationOptions {
  ActType act_type = kRelu;
  std::string name;
};
OCTAVO_API Symbol Activation(const Symbol& data, const ActivationOptions& options = {});

enum LeakyType : uint8_t { kLeaky, kPrelu, kElu, kSelu, kGelu };

struct LeakyReLUOptions {
  LeakyType act_type = kLeaky;
  float slope = 0.25F;
  /// kPrelu's slopes, one for each channel.
  Symbol gamma;
  std::string name;
};
OCTAVO_API Symbol LeakyReLU(const Symbol& data, const LeakyReLUOptions& options = {});

struct ClipOptions {
  float a_min = 0;
  float a_max = 0;
  std::string name;
};
OCTAVO_API Symbol Clip(const Symbol& data, const ClipOptions& options);

struct NameOption {
  std::string name;
};
/// The shapes must be equal.
OCTAVO_API Symbol ElemwiseAdd(const Symbol& lhs, const Symbol& rhs, const NameOption& options = {});
OCTAVO_API Symbol operator+(const Symbol& lhs, const Symbol& rhs);
OCTAVO_API Symbol Flatten(const Symbol& data, const NameOption& options = {});
/// Does nothing at inference.
OCTAVO_API Symbol Dropout(const Symbol& data, const NameOption& options = {});
/// Over all axes after the first. Its label needs no value.
OCTAVO_API Symbol SoftmaxOutput(const Symbol& data, const NameOption& options = {});

struct ConcatOptions {
  int64_t dim = 1;
  std::string name;
};
OCTAVO_API Symbol Concat(const std::vector<Symbol>& inputs, const ConcatOptions& options = {});

struct ReshapeOptions {
  /// With MXNet's codes: 0 copies a dimension, -1 takes what is left, and so on.
  Shape shape;
  std::string name;
};
OCTAVO_API Symbol Reshape(const Symbol& data, const ReshapeOptions& options);

enum PadMode : uint8_t { kConstant, kEdge, kReflect };

struct PadOptions {
  /// (before, after) for every axis.
  Shape pad_width;
  PadMode mode = kConstant;
  float constant_value = 0;
  std::string name;
};
OCTAVO_API Symbol Pad(const Symbol& data, const PadOptions& options);

struct SoftmaxOptions {
  int64_t axis = -1;
  std::string name;
};
OCTAVO_API Symbol Softmax(const Symbol& data, const SoftmaxOptions& options = {});

}  // namespace octavo
