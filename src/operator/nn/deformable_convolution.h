#pragma once

#include "operator/nn/convolution.h"

namespace octavo {

struct DeformableParams : ConvolutionParams {
  int64_t num_deformable_group = 1;

  void Declare(Fields& fields);
  void Check() const;
};

}  // namespace octavo
