#include "cases.h"

#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/parallel.h"
#include "core/range.h"
#include "core/text.h"
#include "kernels/instruction_set.h"
#include "support/formula_reference.h"
#include "support/testing.h"

namespace octavo::kernels {
namespace {

Shape OutputShape(const QuantizedConvolution& convolution) {
  const Shape& size = convolution.window.output;
  return {convolution.batch, size[0], size[1], convolution.output_channels};
}

}  // namespace

Problem::Problem(const LayerCase& layer, int seed)
    : source(RandomCodes(DType::kUInt8, {layer.batch, layer.y.input, layer.x.input, layer.channels},
                         seed)) {
  Window& window = convolution.window;
  for (const AxisCase& axis : {layer.y, layer.x}) {
    const int64_t padded = axis.input + axis.pad_begin + axis.pad_end;
    window.input.push_back(axis.input);
    window.output.push_back((padded - (axis.kernel - 1) * axis.dilation - 1) / axis.stride + 1);
    window.kernel.push_back(axis.kernel);
    window.stride.push_back(axis.stride);
    window.dilation.push_back(axis.dilation);
    window.pad_begin.push_back(axis.pad_begin);
    window.pad_end.push_back(axis.pad_end);
  }
  convolution.batch = layer.batch;
  convolution.input_channels = layer.channels;
  convolution.output_channels = layer.depthwise ? layer.channels : layer.filters;
  convolution.groups = layer.depthwise ? layer.channels : layer.groups;
  convolution.weights =
      RandomCodes(DType::kInt8,
                  {convolution.output_channels, layer.channels / convolution.groups, layer.y.kernel,
                   layer.x.kernel},
                  seed + 1);
  convolution.source_zero_point = seed % 256;
  convolution.output_type = DType::kFloat32;
  convolution.formula = {.multiplier = std::vector<float>(convolution.output_channels, 1),
                         .bias = std::vector<float>(convolution.output_channels, 0),
                         .low = -INFINITY,
                         .high = INFINITY};
}

void Problem::Requantize(DType dtype) {
  const int64_t filters = convolution.output_channels;
  const float unit = 0.005F / std::sqrt(static_cast<float>(convolution.weights.size()) / filters);
  OutputFormula& formula = convolution.formula;
  convolution.output_type = dtype;
  formula.low = LowestCode(dtype);
  formula.high = HighestCode(dtype);
  formula.multiplier = Floats(RandomFloats({filters}, 1, unit / 2, unit * 2));
  formula.bias = Floats(RandomFloats({filters}, 2, formula.low + 64, formula.high - 64));
}

void Problem::AddAddend(DType dtype) {
  addend = RandomCodes(dtype, OutputShape(convolution), 3);
  convolution.addend_slot = 1;
  convolution.addend_type = dtype;
  convolution.formula.steps.push_back({StepKind::kAdd});
  // Its products are exact, so that CPUs with and without FMA give the same bits.
  convolution.formula.addend_scale = 0.375F;
}

void Problem::SetWeights(const std::function<int(int64_t, int64_t)>& weight) {
  const auto weights = convolution.weights.values<int8_t>();
  const int64_t terms = convolution.weights.size() / convolution.output_channels;
  for (int64_t i = 0; i < std::ssize(weights); ++i) weights[i] = weight(i / terms, i % terms);
}

std::string Problem::Describe() const {
  const Window& window = convolution.window;
  return Cat(convolution.source_type, " ", source.shape(), " * ", convolution.weights.shape(),
             " stride ", window.stride, " dilation ", window.dilation, " pad ", window.pad_begin,
             window.pad_end, " to ", convolution.output_type, " with ",
             FormatEpilogue(convolution.formula.steps));
}

std::vector<int64_t> KernelTargets() {
  std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  std::erase_if(targets, [](int64_t target) {
    return target > HWY_SSE4 || (target & AllowedTargets()) == 0;
  });
  return targets;
}

std::string NameOfTarget(const ::testing::TestParamInfo<int64_t>& info) {
  return hwy::TargetName(info.param);
}

void OnEveryTarget::SetUp() {
  UseTargetForTest(GetParam());
  ASSERT_STREQ(BestVectorKernels()->target, hwy::TargetName(GetParam()));
}

void OnEveryTarget::TearDown() { UseTargetForTest(0); }

std::unique_ptr<Kernel> OnEveryTarget::Build(NewKernel make, const Problem& problem, int64_t gap) {
  WeightCache weights;
  const Placement placement = {gap > 0 ? problem.convolution.output_channels + gap : 0};
  return make({problem.convolution, *BestVectorKernels(), weights, placement});
}

Tensor OnEveryTarget::Compute(NewKernel make, const Problem& problem, const RunOptions& options) {
  constexpr uint8_t kUntouched = 0xA5;
  const ThreadScope scope(options.threads);
  const auto kernel = Build(make, problem, options.gap);
  Tensor result(problem.convolution.output_type, OutputShape(problem.convolution));
  const size_t row = result.shape()[3] * SizeOf(result.dtype());
  const size_t pitch = row + options.gap * SizeOf(result.dtype());
  const size_t pixels = result.size_bytes() / row;

  // No buffer has any slack, so that a sanitizer sees every stray access.
  std::vector<uint8_t> wide(pixels * pitch, kUntouched);
  Tensor scratch(DType::kUInt8, {static_cast<int64_t>(kernel->scratch_bytes())});
  std::memset(scratch.data(), 0x7F, scratch.size_bytes());
  if (options.in_place) std::memcpy(wide.data(), problem.addend.data(), wide.size());
  const void* inputs[] = {problem.source.data(),
                          options.in_place ? wide.data() : problem.addend.data()};
  void* outputs[] = {wide.data()};
  kernel->Run({inputs, outputs, static_cast<std::byte*>(scratch.data())});

  size_t untouched = 0;
  for (size_t pixel = 0; pixel < pixels; ++pixel) {
    const uint8_t* from = wide.data() + pixel * pitch;
    std::memcpy(static_cast<uint8_t*>(result.data()) + pixel * row, from, row);
    untouched += std::count(from + row, from + pitch, kUntouched);
  }
  EXPECT_EQ(untouched, pixels * (pitch - row)) << problem.Describe();
  return result;
}

::testing::AssertionResult OnEveryTarget::IsExact(NewKernel make, const Problem& problem,
                                                  const RunOptions& options) {
  return Near(Compute(make, problem, options),
              ConvolveByFormula(problem.convolution, problem.source, problem.addend), 0)
         << " in " << problem.Describe();
}

int64_t OnEveryTarget::Between(int64_t low, int64_t high) {
  return low + static_cast<int64_t>(random_() % (high - low + 1));
}

AxisCase OnEveryTarget::RandomAxis(int64_t kernel, int64_t stride, int64_t dilation,
                                   int64_t most_input) {
  AxisCase axis = {Between(1, most_input), kernel, stride, dilation};
  if (Between(0, 2) > 0) {
    axis.pad_begin = Between(0, kernel);
    axis.pad_end = Between(0, kernel);
  }
  axis.input = std::max(axis.input, (kernel - 1) * dilation + 1 - axis.pad_begin - axis.pad_end);
  return axis;
}

void OnEveryTarget::CheckVariants(NewKernel make, const LayerCase& layer) {
  const auto any_type = [&] { return Between(0, 2) == 0 ? DType::kInt8 : DType::kUInt8; };
  Problem problem(layer, Between(0, 9999));
  if (Between(0, 1) == 0) {
    // As quantized weights are: mostly small, so that steps can be coupled.
    for (int8_t& weight : problem.convolution.weights.values<int8_t>()) weight /= 3;
  }
  EXPECT_TRUE(IsExact(make, problem));

  problem.convolution.source_type = any_type();
  problem.Requantize(any_type());
  if (Between(0, 1) == 0) problem.AddAddend(any_type());
  if (Between(0, 3) == 0) problem.convolution.formula.low += 90;
  if (Between(0, 3) == 0) problem.convolution.formula.high -= 90;
  const bool in_place = problem.convolution.addend_slot >= 0 && Between(0, 1) == 0;
  EXPECT_TRUE(IsExact(make, problem, {.gap = in_place ? 0 : Between(0, 3), .in_place = in_place}));
}

}  // namespace octavo::kernels
