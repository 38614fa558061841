#pragma once

// PyTorch's affine quantization, real = scale * (code - zero_point), on tensors outside any graph.

#include "octavo/affine/batch_norm.h"
#include "octavo/affine/fake_quantize.h"
#include "octavo/affine/observer.h"
#include "octavo/affine/observers.h"
#include "octavo/affine/quantize.h"
