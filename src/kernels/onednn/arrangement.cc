#include "kernels/onednn/arrangement.h"

#include <algorithm>
#include <cstring>

#include "core/parallel.h"
#include "core/shape.h"
#include "core/text.h"
#include "kernels/codes/codes.h"

namespace octavo {
namespace {

std::vector<int64_t> Columns(int64_t inputs, const ArrangementOptions& options) {
  const int64_t distance = options.pair_distance;
  std::vector<int64_t> columns;
  if (distance == 1) {
    for (int64_t c = 0; c < inputs; ++c) columns.push_back(c);
  } else {
    for (int64_t first = 0; first < inputs; first += 2 * distance) {
      for (int64_t c = first; c < first + distance; ++c) {
        columns.insert(columns.end(), {c, c + distance});
      }
    }
  }
  for (int64_t c = inputs; std::ssize(columns) % options.channel_block != 0; ++c) {
    columns.push_back(c);
  }
  return columns;
}

Window Framed(Window window) {
  for (int axis = 0; axis < window.rank(); ++axis) {
    window.input[axis] += window.pad_begin[axis] + window.pad_end[axis];
    window.pad_begin[axis] = window.pad_end[axis] = 0;
  }
  return window;
}

void FlipSigns(uint8_t* bytes, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) bytes[i] ^= SignFlip(DType::kInt8);
}

}  // namespace

Arrangement::Arrangement(const QuantizedConvolution& convolution, const ArrangementOptions& options)
    : options_(options),
      batch_(convolution.batch),
      channels_(convolution.input_channels),
      flip_(SignFlip(convolution.source_type)),
      source_window_(WithThreeAxes(convolution.window)),
      window_(options.framed ? Framed(convolution.window) : convolution.window),
      groups_(options.depthwise ? convolution.output_channels : convolution.groups),
      real_inputs_(convolution.input_channels / convolution.groups),
      real_outputs_(convolution.output_channels / groups_),
      group_outputs_(RoundUp(real_outputs_, options.channel_block)),
      columns_(Columns(real_inputs_, options)),
      keeps_columns_(options.pair_distance == 1 && std::ssize(columns_) == real_inputs_),
      source_shuffle_(SourcePicks(convolution), channels_, 1) {}

std::vector<int64_t> Arrangement::SourcePicks(const QuantizedConvolution& convolution) const {
  std::vector<int64_t> picks;
  for (int64_t group = 0; group < groups_; ++group) {
    const int64_t first = group / (groups_ / convolution.groups) * real_inputs_;
    for (int copy = 0; copy < (options_.split ? 2 : 1); ++copy) {
      // Padding meets zero weights, so any channel will do, and the next one keeps the run going.
      for (const int64_t column : columns_)
        picks.push_back(std::min(first + column, channels_ - 1));
    }
  }
  return picks;
}

Shape Arrangement::weight_shape() const {
  Shape shape = Prepend(group_outputs_, group_inputs(), window_.kernel);
  shape.insert(shape.begin(), groups_);
  return shape;
}

void Arrangement::ArrangeWeights(const int8_t* weights, int8_t* arranged) const {
  const int64_t taps = NumElements(window_.kernel);
  const int64_t half = std::ssize(columns_) * taps;
  const int64_t row_size = group_inputs() * taps;
  const auto arrange_rows = [&](int64_t begin, int64_t end, int /*thread*/) {
    std::memset(arranged + begin * row_size, 0, (end - begin) * row_size);
    for (int64_t row = begin; row < end; ++row) {
      if (row % group_outputs_ >= real_outputs_) continue;
      const int64_t output = row / group_outputs_ * real_outputs_ + row % group_outputs_;
      const int8_t* from = weights + output * real_inputs_ * taps;
      int8_t* to = arranged + row * row_size;
      for (int64_t i = 0; i < std::ssize(columns_); ++i) {
        if (columns_[i] >= real_inputs_) continue;
        for (int64_t tap = 0; tap < taps; ++tap)
          to[i * taps + tap] = from[columns_[i] * taps + tap];
      }
      if (!options_.split) continue;
      for (int64_t i = 0; i < half; ++i) {
        to[half + i] = static_cast<int8_t>(to[i] / 2);
        to[i] = static_cast<int8_t>(to[i] - to[half + i]);
      }
    }
  };
  ParallelFor(groups_ * group_outputs_, kCodesPerThread / row_size, arrange_rows);
}

std::string Arrangement::WeightKey() const {
  return Cat("int8 block ", options_.channel_block, " pairs ", options_.pair_distance,
             options_.split ? " split " : " whole ");
}

size_t Arrangement::staged_bytes() const {
  if (!options_.framed && flip_ == 0 && source_shuffle_.is_identity()) return 0;
  return NumElements(Prepend(batch_, source_shuffle_.result_bytes(), window_.input));
}

void Arrangement::StageSource(const void* source, uint8_t zero_point, uint8_t* staged) const {
  const Shape& size = source_window_.input;
  const auto before = [&](int axis) {
    return options_.framed ? source_window_.pad_begin[axis] : 0;
  };
  const auto framed = [&](int axis) {
    return before(axis) + size[axis] + (options_.framed ? source_window_.pad_end[axis] : 0);
  };
  const int64_t pixel_bytes = source_shuffle_.result_bytes();
  const int64_t row_bytes = framed(2) * pixel_bytes;
  const int64_t left = before(2) * pixel_bytes;
  const int64_t middle = size[2] * pixel_bytes;
  const auto stage_rows = [&](int64_t begin, int64_t end, int /*thread*/) {
    for (int64_t row = begin; row < end; ++row) {
      uint8_t* to = staged + row * row_bytes;
      const int64_t y = row % framed(1) - before(1);
      const int64_t z = row / framed(1) % framed(0) - before(0);
      const int64_t sample = row / framed(1) / framed(0);
      if (y < 0 || y >= size[1] || z < 0 || z >= size[0]) {
        std::memset(to, zero_point, row_bytes);
        continue;
      }
      const int64_t pixel = ((sample * size[0] + z) * size[1] + y) * size[2];
      std::memset(to, zero_point, left);
      source_shuffle_.Apply(static_cast<const uint8_t*>(source) + pixel * channels_, to + left,
                            size[2]);
      if (flip_ != 0) FlipSigns(to + left, middle);
      std::memset(to + left + middle, zero_point, row_bytes - left - middle);
    }
  };
  ParallelFor(batch_ * framed(0) * framed(1), kCodesPerThread / row_bytes, stage_rows);
}

ChannelShuffle Arrangement::SpreadOutputs(size_t element_size) const {
  const int64_t channels = groups_ * real_outputs_;
  std::vector<int64_t> picks;
  for (int64_t i = 0; i < groups_ * group_outputs_; ++i) {
    picks.push_back(
        std::min(i / group_outputs_ * real_outputs_ + i % group_outputs_, channels - 1));
  }
  return {picks, channels, element_size};
}

ChannelShuffle Arrangement::GatherOutputs(size_t element_size) const {
  std::vector<int64_t> picks;
  for (int64_t i = 0; i < groups_ * real_outputs_; ++i) {
    picks.push_back(i / real_outputs_ * group_outputs_ + i % real_outputs_);
  }
  return {picks, groups_ * group_outputs_, element_size};
}

}  // namespace octavo
