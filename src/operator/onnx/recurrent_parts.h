#pragma once

#include <vector>

#include "operator/onnx/recurrent.h"

namespace octavo {

/// Whether it is an LSTM or a GRU of sigmoid and tanh, with no clip and no coupled gates.
bool HasUsualGates(Cell cell, const RecurrentParams& params);

/// The scale of each row of int8 weights, from the ends of its range. Null is an error.
std::vector<float> RecurrentScales(const Tensor* lows, const Tensor* highs);

}  // namespace octavo
