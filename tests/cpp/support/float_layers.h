#pragma once

#include <string>

#include "octavo/tensor.h"

namespace octavo {

/// A window with nothing left to default. Each list has an entry for each spatial axis.
struct PlainWindow {
  Shape kernel;
  Shape stride;
  Shape dilate;
  Shape pad;
  Shape pad_end;
};

// Textbook loops in double precision, on channels-first data. An empty bias is none.
Tensor PlainConvolution(const Tensor& data, const Tensor& weight, const Tensor& bias,
                        const PlainWindow& window, int64_t groups);
Tensor PlainDeconvolution(const Tensor& data, const Tensor& weight, const Tensor& bias,
                          const PlainWindow& window, const Shape& adj, int64_t groups);
/// `type` and `convention` are spelled as Pooling's attributes. `lp` takes the power 3.
Tensor PlainPooling(const Tensor& data, const PlainWindow& window, const std::string& type,
                    const std::string& convention, bool count_padding);
Tensor PlainTranspose(const Tensor& data, const Shape& axes);

}  // namespace octavo
