#pragma once

#include <string>
#include <vector>

#include "octavo/session.h"
#include "octavo/symbol.h"
#include "support/quantized_reference.h"
#include "support/testing.h"

namespace octavo {

inline constexpr DType kU8 = DType::kUInt8;
inline constexpr DType kS8 = DType::kInt8;

/// 8-bit data with its range.
struct Codes {
  Tensor data;
  Range range;

  static Codes Random(DType dtype, const Shape& shape, Range range, int seed = 1) {
    return {RandomCodes(dtype, shape, seed), range};
  }
  reference::Grid grid() const { return reference::GridOf(range, data.dtype()); }
  Tensor reals() const { return reference::Decode(data, grid()); }
};

/// How a node is run.
struct Mode {
  Kernels kernels = Kernels::kFastest;
  /// Ranges are inputs of the model, not constants.
  bool run_time_ranges = false;
  /// So are the parameters, and the ranges with them.
  bool run_time_parameters = false;
  int threads = 1;
};

/// Each choice of kernels with constant ranges, then ranges that come with the run.
inline constexpr Mode kModes[] = {{}, {Kernels::kOneDnn}, {.run_time_ranges = true}};
std::string ToString(const Mode& mode);

struct Outcome {
  /// The range is empty for float32.
  Codes output;
  std::string kernel;

  /// Whether the output is these real values, rounded to nearest but for float32's own error.
  ::testing::AssertionResult Holds(const Tensor& reals) const;
};

/// One node, whose inputs are given in the order of its slots. Ranges go last by themselves.
class NodeUnderTest {
 public:
  NodeUnderTest(std::string op, Attributes attributes)
      : op_(std::move(op)), attributes_(std::move(attributes)) {}

  NodeUnderTest& Data(const Codes& codes);
  NodeUnderTest& Data(const Tensor& values);
  NodeUnderTest& Parameter(const Tensor& values);
  NodeUnderTest& Ranges(const std::vector<float>& min, const std::vector<float>& max);
  /// Adds attributes.
  NodeUnderTest With(const Attributes& attributes) const;

  Outcome Run(const Mode& mode = {}) const;

 private:
  struct Input {
    Tensor value;
    bool is_data;
  };

  std::string op_;
  Attributes attributes_;
  std::vector<Input> inputs_;
  std::vector<Tensor> ranges_;
};

/// The attributes of a calibrated output.
Attributes Calibrated(DType dtype, Range range);
/// The extremes of the values, times `share`, so that some saturate if that is under 1.
Range RangeOf(const Tensor& values, double share = 1);
Tensor Relu(const Tensor& values);

}  // namespace octavo
