#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <random>
#include <string>

#include "kernels/convolution/convolution_kernel.h"

namespace octavo::kernels {

using NewKernel = std::unique_ptr<Kernel> (*)(const KernelRequest&);

struct AxisCase {
  int64_t input = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_begin = 0;
  int64_t pad_end = 0;
};

struct LayerCase {
  int64_t batch = 1;
  int64_t channels = 1;
  int64_t filters = 1;
  bool depthwise = false;
  AxisCase y;
  AxisCase x;
  int64_t groups = 1;
};

/// A convolution with its inputs.
struct Problem {
  /// Full-range weights and source, and the raw sums as a float32 output.
  Problem(const LayerCase& layer, int seed);

  /// Makes the output codes that mostly do not saturate.
  void Requantize(DType dtype);
  void AddAddend(DType dtype);
  void SetWeights(const std::function<int(int64_t filter, int64_t index)>& weight);
  std::string Describe() const;

  QuantizedConvolution convolution;
  Tensor source;
  Tensor addend;
};

struct RunOptions {
  int threads = 1;
  /// So many channels lie between the pixels of the output, and must stay untouched.
  int64_t gap = 0;
  bool in_place = false;
};

/// Runs once on each Highway target of this machine that has the kernels.
class OnEveryTarget : public ::testing::TestWithParam<int64_t> {
 protected:
  void SetUp() override;
  void TearDown() override;

  static std::unique_ptr<Kernel> Build(NewKernel make, const Problem& problem, int64_t gap = 0);
  static Tensor Compute(NewKernel make, const Problem& problem, const RunOptions& options = {});
  /// The same bits as the scalar reference.
  static ::testing::AssertionResult IsExact(NewKernel make, const Problem& problem,
                                            const RunOptions& options = {});

  int64_t Between(int64_t low, int64_t high);
  /// Random padding, and an input of up to `most_input` that the window fits.
  AxisCase RandomAxis(int64_t kernel, int64_t stride, int64_t dilation, int64_t most_input);
  /// Checks the raw sums, and then a random choice of types, addend and placement.
  void CheckVariants(NewKernel make, const LayerCase& layer);

 private:
  std::mt19937 random_{1};
};

std::vector<int64_t> KernelTargets();
std::string NameOfTarget(const ::testing::TestParamInfo<int64_t>& info);

}  // namespace octavo::kernels

// NOLINTBEGIN(bugprone-macro-parentheses): it declares `Suite`.
#define OCTAVO_TEST_ON_EVERY_TARGET(Suite) \
  class Suite : public OnEveryTarget {};   \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::ValuesIn(KernelTargets()), NameOfTarget)
// NOLINTEND(bugprone-macro-parentheses)
