#include "kernels/float/bilinear.h"

#include <algorithm>
#include <array>
#include <type_traits>
#include <utility>

#include "core/parallel.h"
#include "core/shape.h"

namespace octavo {
namespace {

/// An infinity would become NaN if it were given the weight 0.
std::vector<Neighbours> WithoutIdleTaps(std::vector<Neighbours> all) {
  for (Neighbours& each : all) {
    if (each.share == 1) each.first = each.second;
    if (each.share == 0) each.second = each.first;
    if (each.first == each.second) each.share = 0.5F;
  }
  return all;
}

void Blend(const float* __restrict a, const float* __restrict b, float share, auto count,
           float* __restrict to) {
  const int64_t size = count;
#pragma omp simd
  for (int64_t i = 0; i < size; ++i) to[i] = (1 - share) * a[i] + share * b[i];
}

/// Works on `images` arrays of (height, width, depth). Each input row is widened once, and the two
/// under an output row stay in cache.
struct Bilinear {
  int64_t images;
  int64_t height;
  int64_t width;
  int64_t depth;
  std::vector<Neighbours> rows;
  std::vector<Neighbours> columns;

  int64_t new_row() const { return std::ssize(columns) * depth; }
  /// With a cache line between the threads' rows.
  int64_t thread_floats() const { return 2 * new_row() + 16; }

  void Widen(const float* row, auto channels, float* to) const {
    for (const Neighbours x : columns) {
      Blend(row + x.first * channels, row + x.second * channels, x.share, channels, to);
      to += channels;
    }
  }

  void ResizeRows(const float* input, int64_t begin, int64_t end, float* widened,
                  float* output) const {
    std::array<int64_t, 2> held = {-1, -1};
    const auto fetch = [&](int64_t row, int64_t kept) {
      const int slot = held[0] == row || (held[1] != row && held[0] != kept) ? 0 : 1;
      float* to = widened + slot * new_row();
      if (std::exchange(held[slot], row) == row) return to;
      const float* from = input + row * width * depth;
      depth == 1 ? Widen(from, std::integral_constant<int64_t, 1>(), to) : Widen(from, depth, to);
      return to;
    };
    for (int64_t row = begin; row < end; ++row) {
      const int64_t top = row / std::ssize(rows) * height;
      const Neighbours y = rows[row % std::ssize(rows)];
      const float* upper = fetch(top + y.first, top + y.second);
      Blend(upper, fetch(top + y.second, top + y.first), y.share, new_row(),
            output + row * new_row());
    }
  }

  void operator()(const KernelArgs& args) const {
    ParallelFor(images * std::ssize(rows), GrainFor(new_row() / 2),
                [&](int64_t begin, int64_t end, int thread) {
                  float* widened =
                      reinterpret_cast<float*>(args.scratch) + thread * thread_floats();
                  ResizeRows(args.in<float>(0), begin, end, widened, args.out<float>());
                });
  }
};

}  // namespace

KernelCandidate BilinearCandidate(const Shape& data, Layout layout, std::vector<Neighbours> rows,
                                  std::vector<Neighbours> columns) {
  const bool plain = layout == Layout::kPlain;
  const Bilinear kernel{.images = data[0] * (plain ? data[1] : 1),
                        .height = data[2],
                        .width = data[3],
                        .depth = plain ? 1 : data[1],
                        .rows = WithoutIdleTaps(std::move(rows)),
                        .columns = WithoutIdleTaps(std::move(columns))};
  KernelCandidate candidate = FunctionCandidate(
      "plain:bilinear", kernel, AvailableThreads() * kernel.thread_floats() * sizeof(float));
  candidate.input_layouts = candidate.output_layouts = {layout};
  return candidate;
}

}  // namespace octavo
