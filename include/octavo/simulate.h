#pragma once

#include "octavo/export.h"
#include "octavo/model.h"

namespace octavo {

/// The fake-quantized form of an INT8 model: ordinary operators, with a fake_quantize on each
/// weight and wherever the model rounds to 8 bits. Values keep their names and hold real numbers.
/// Given the same inputs, each layer agrees with the quantized one to a step.
OCTAVO_API Model SimulateQuantized(const Model& model);

}  // namespace octavo
