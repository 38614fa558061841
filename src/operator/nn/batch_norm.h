#pragma once

#include <span>
#include <string>
#include <vector>

#include "graph/properties.h"
#include "kernels/epilogue.h"

namespace octavo {

class Registry;

class Fields;

/// The slots are data, gamma, beta, moving_mean, moving_var and, if the epilogue reads one, slope.
struct BatchNormParams {
  double eps = 1e-3;
  bool fix_gamma = true;
  int64_t axis = 1;
  bool output_mean_var = false;
  /// Activations only, with no add.
  Epilogue epilogue;

  void Declare(Fields& fields);
  void Check() const;
};

/// The shapes of those slots and of output 0.
void InferBatchNorm(const BatchNormParams& params, InferContext& context);
std::vector<AxisLink> BatchNormAxes(const BatchNormParams& params, const NodeFacts& facts);

/// Batch norm as y = scale * x + shift, with an entry for each channel.
struct ScaleShift {
  std::vector<float> scale;
  std::vector<float> shift;
};

/// The same for one channel, in double precision.
struct ChannelScaleShift {
  double scale = 1;
  double shift = 0;
};

ChannelScaleShift BatchNormChannel(const BatchNormParams& params, float gamma, float beta,
                                   float mean, float variance);
/// Throws unless the four have one size.
ScaleShift BatchNormScaleShift(const BatchNormParams& params, std::span<const float> gamma,
                               std::span<const float> beta, std::span<const float> mean,
                               std::span<const float> variance);

/// Multiplies each channel by its factor. A batch norm does so whatever the rank, which may be
/// open.
NodeSpec ScaleChannels(const Registry& registry, const std::string& name, const Value& data,
                       const std::vector<float>& factors, int axis = 1);

}  // namespace octavo
