#pragma once

#include <vector>

#include "graph/prepare_context.h"
#include "graph/properties.h"

namespace octavo {

class Fields;

struct PadParams {
  enum class Mode : uint8_t { kConstant, kEdge, kReflect, kWrap };

  Mode mode = Mode::kConstant;
  /// (before, after) for each axis in turn. A negative width crops.
  Shape pad_width;
  double constant_value = 0;

  void Declare(Fields& fields);
};

/// The shape of output 0.
void InferPad(const PadParams& params, InferContext& context);
std::vector<AxisLink> PadAxes(const PadParams& params, const NodeFacts& facts);

/// Pads a value of any element size, within one layout.
class PadKernel {
 public:
  PadKernel(const PadParams& params, const Shape& input, Layout layout, size_t element_size);

  /// `fill` is the one element that constant padding repeats.
  void Run(const void* source, void* destination, const void* fill) const;

 private:
  struct Axis {
    /// What is left of the input after cropping.
    int64_t count;
    int64_t stride;
    int64_t before;
    int64_t after;

    int64_t padded() const { return before + count + after; }
  };
  /// The input index that an output index reads, or -1 for the constant.
  int64_t SourceIndex(const Axis& axis, int64_t index) const;
  template <class T>
  void PadRow(const T* source, T* destination, T fill) const;
  template <class T>
  void RunAs(const T* source, T* destination, T fill) const;

  PadParams::Mode mode_;
  size_t element_size_;
  /// The axes outside a row, innermost first.
  std::vector<Axis> outer_;
  /// The innermost axis that changes. Its stride is the size of the blocks that move whole.
  Axis row_ = {1, 1, 0, 0};
  int64_t rows_ = 1;
  int64_t offset_ = 0;
};

/// Pads input 0 as it lies.
KernelCandidate PadCandidate(const PrepareContext& context, const PadParams& params);

}  // namespace octavo
