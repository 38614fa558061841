#include "kernels/float/span_pooling.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/parallel.h"

namespace octavo {

using enum PoolingKind;

void SpanPooling::operator()(const KernelArgs& args) const {
  const auto depth = static_cast<int64_t>(spans[0].size());
  const auto height = static_cast<int64_t>(spans[1].size());
  const auto width = static_cast<int64_t>(spans[2].size());
  const int64_t image_size = input[0] * input[1] * input[2] * channels;
  const int64_t rows = depth * height;
  ParallelFor(batch * rows, GrainFor(image_size / rows), [&](int64_t begin, int64_t end, int) {
    for (int64_t row = begin; row < end; ++row) {
      for (int64_t x = 0; x < width; ++x) {
        PoolWindow(args.in<float>(0) + row / rows * image_size,
                   {spans[0][row / height % depth], spans[1][row % height], spans[2][x]},
                   args.out<float>() + (row * width + x) * channels);
      }
    }
  });
}

void SpanPooling::PoolWindow(const float* image, const std::array<WindowSpan, 3>& box,
                             float* output) const {
  const int64_t count = box[0].count * box[1].count * box[2].count;
  const int64_t padded_count = box[0].padded_count * box[1].padded_count * box[2].padded_count;
  const bool sees_zeros = legacy_divisor != 0 && padded_count > count;
  std::fill_n(output, channels,
              type == kMax && !sees_zeros ? std::numeric_limits<float>::lowest() : 0.0F);
  if (count == 0) return;

  for (int64_t i = 0; i < box[0].count; ++i) {
    const int64_t z = box[0].first + i * dilation[0];
    for (int64_t j = 0; j < box[1].count; ++j) {
      const int64_t row = (z * input[1] + box[1].first + j * dilation[1]) * input[2];
      for (int64_t k = 0; k < box[2].count; ++k) {
        Accumulate(image + (row + box[2].first + k * dilation[2]) * channels, output);
      }
    }
  }

  if (type == kAvg) {
    const int64_t taps = counts_padding ? padded_count : count;
    const auto divisor = static_cast<float>(legacy_divisor != 0 ? legacy_divisor : taps);
#pragma omp simd
    for (int64_t c = 0; c < channels; ++c) output[c] /= divisor;
  } else if (type == kLp) {
    for (int64_t c = 0; c < channels; ++c) output[c] = std::pow(output[c], 1 / power);
  }
}

void SpanPooling::Accumulate(const float* pixel, float* output) const {
  // NOLINTNEXTLINE(bugprone-branch-clone): it does not look inside OpenMP loops.
  if (type == kMax) {
#pragma omp simd
    for (int64_t c = 0; c < channels; ++c) output[c] = output[c] > pixel[c] ? output[c] : pixel[c];
  } else if (type == kLp) {
    for (int64_t c = 0; c < channels; ++c) output[c] += std::pow(std::abs(pixel[c]), power);
  } else {
#pragma omp simd
    for (int64_t c = 0; c < channels; ++c) output[c] += pixel[c];
  }
}

}  // namespace octavo
