#include "kernels/float/short_softmax.h"

#include <algorithm>

#include "core/parallel.h"
#include "core/shape.h"
#include "kernels/float/vector_math.h"

namespace octavo {
namespace {

constexpr int64_t kLinesAtOnce = 256;

/// From one entry of a line to the next, and from one line to the next.
struct LineSteps {
  int64_t entry;
  int64_t line;
};

void SoftmaxOfLines(const float* input, LineSteps from, int64_t size, int64_t lines, float* output,
                    LineSteps to) {
  float planes[kLongestShortSoftmax][kLinesAtOnce];
  float most[kLinesAtOnce];
  float totals[kLinesAtOnce] = {};
  for (int64_t entry = 0; entry < size; ++entry) {
    for (int64_t i = 0; i < lines; ++i)
      planes[entry][i] = input[entry * from.entry + i * from.line];
    const float* before = entry == 0 ? planes[0] : most;
#pragma omp simd
    for (int64_t i = 0; i < lines; ++i) {
      most[i] = before[i] > planes[entry][i] ? before[i] : planes[entry][i];
    }
  }
  for (int64_t entry = 0; entry < size; ++entry) {
    float* plane = planes[entry];
#pragma omp simd
    for (int64_t i = 0; i < lines; ++i) plane[i] -= most[i];
    ExpFloats(plane, plane, lines);
#pragma omp simd
    for (int64_t i = 0; i < lines; ++i) totals[i] += plane[i];
  }
  for (int64_t entry = 0; entry < size; ++entry) {
    float* quotients = to.line == 1 ? output + entry * to.entry : planes[entry];
#pragma omp simd
    for (int64_t i = 0; i < lines; ++i) quotients[i] = planes[entry][i] / totals[i];
    for (int64_t i = 0; i < lines && to.line != 1; ++i) {
      output[entry * to.entry + i * to.line] = quotients[i];
    }
  }
}

}  // namespace

void ShortSoftmax::Run(const float* input, float* output) const {
  if (inner == 1 && outer > 1) return ShortSoftmax{1, size, outer, true, true}.Run(input, output);
  const LineSteps from = input_is_swapped ? LineSteps{1, size} : LineSteps{inner, 1};
  const LineSteps to = output_is_swapped ? LineSteps{1, size} : LineSteps{inner, 1};
  const int64_t parts = CeilDiv(inner, kLinesAtOnce);
  const int64_t grain = GrainFor(4 * size * std::min(inner, kLinesAtOnce));
  ParallelFor(outer * parts, grain, [&](int64_t begin, int64_t end, int /*thread*/) {
    for (int64_t part = begin; part < end; ++part) {
      const int64_t start = part / parts * size * inner;
      const int64_t first = part % parts * kLinesAtOnce;
      SoftmaxOfLines(input + start + first * from.line, from, size,
                     std::min(inner - first, kLinesAtOnce), output + start + first * to.line, to);
    }
  });
}

}  // namespace octavo
