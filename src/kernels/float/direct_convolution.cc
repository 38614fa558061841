#include "kernels/float/direct_convolution.h"

#include <algorithm>
#include <array>
#include <limits>

#include "core/check.h"
#include "core/parallel.h"
#include "core/shape.h"
#include "kernels/float/direct_tiles.h"
#include "kernels/float/pointwise.h"

namespace octavo {
namespace {

/// A multiple of both tile heights, and few enough for their inputs to stay in the first cache.
constexpr int64_t kPixelsAtOnce = 48;

/// Removes a leading ReLU or clip from the epilogue, and returns its bounds.
Range TakeClamp(Epilogue& epilogue) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const EpilogueStep first = epilogue.empty() ? EpilogueStep{StepKind::kAdd} : epilogue.front();
  if (first.kind != StepKind::kRelu && first.kind != StepKind::kClip)
    return {-kInfinity, kInfinity};
  epilogue.erase(epilogue.begin());
  return first.kind == StepKind::kRelu ? Range{0, kInfinity} : Range{first.alpha, first.beta};
}

/// The products of a filter come in the order (row, column, channel).
Tensor PackFilters(const Tensor& weight, FilterBlocking blocking) {
  const int64_t filters = weight.shape()[0];
  const int64_t channels = weight.shape()[1];
  const int64_t products = weight.size() / filters;
  const int64_t taps = products / channels;
  Tensor packed(DType::kFloat32, {RoundUp(filters, blocking.lanes), products});
  const float* from = weight.values<float>().data();
  for (int64_t filter = 0; filter < filters; ++filter) {
    const int64_t first = filter - filter % blocking.block;
    const int64_t width = std::min(blocking.block, packed.shape()[0] - first);
    float* column = packed.values<float>().data() + first * products + filter - first;
    for (int64_t c = 0; c < channels; ++c) {
      for (int64_t tap = 0; tap < taps; ++tap) column[(tap * channels + c) * width] = *from++;
    }
  }
  return packed;
}

class DirectConvolution : public Kernel {
 public:
  DirectConvolution(const FloatConvolution& convolution, const Placement& placement,
                    WeightCache& weights)
      : window_(convolution.window),
        batch_(convolution.batch),
        channels_(convolution.weight.shape()[1]),
        depth_(convolution.layout == Layout::kPlain ? 1 : channels_),
        padded_height_(window_.pad_begin[0] + window_.input[0] + window_.pad_end[0]),
        padded_width_(window_.pad_begin[1] + window_.input[1] + window_.pad_end[1]),
        later_steps_(convolution.epilogue),
        bias_slot_(convolution.bias_slot),
        addend_slot_(convolution.addend_slot),
        slope_slot_(convolution.slope_slot) {
    const int64_t plane =
        NumElements({batch_, channels_, padded_height_, padded_width_}) / batch_ / channels_;
    for (int64_t y = 0; y < window_.kernel[0]; ++y) {
      for (int64_t x = 0; x < window_.kernel[1]; ++x) {
        const int64_t pixel = y * window_.dilation[0] * padded_width_ + x * window_.dilation[1];
        for (int64_t c = 0; c < channels_; ++c) {
          offsets_.push_back(pixel * depth_ +
                             c * (convolution.layout == Layout::kPlain ? plane : 1));
        }
      }
    }
    const Tensor& weight = convolution.weight;
    const int64_t filters = weight.shape()[0];
    const FilterBlocking blocking = DirectBlocking(filters);
    weights_ = weights.Get(weight, Cat("direct float ", weight.shape(), blocking.lanes),
                           [&] { return PackFilters(weight, blocking); });
    const Range clamp = TakeClamp(later_steps_);
    tiles_ = {.offsets = offsets_,
              .weights = weights_->values<float>().data(),
              .filters = filters,
              .low = clamp.min,
              .high = clamp.max,
              .pixel_stride = placement.pixel_stride != 0 ? placement.pixel_stride : filters};
  }

  std::string name() const override { return "highway:float_direct"; }

  size_t scratch_bytes() const override {
    return is_padded() ? batch_ * image_size() * sizeof(float) : 0;
  }

  void Run(const KernelArgs& args) const override {
    const auto optional_input = [&](int slot) { return slot < 0 ? nullptr : args.in<float>(slot); };
    const float* data = args.in<float>(0);
    if (is_padded()) {
      Pad(data, reinterpret_cast<float*>(args.scratch));
      data = reinterpret_cast<const float*>(args.scratch);
    }
    DirectTiles tiles = tiles_;
    tiles.bias = optional_input(bias_slot_);
    const int64_t pixels = batch_ * window_.output[0] * window_.output[1];
    const int64_t grain = GrainFor(kPixelsAtOnce * tiles.filters * std::ssize(offsets_) / 16);
    ParallelFor(CeilDiv(pixels, kPixelsAtOnce), grain, [&](int64_t begin, int64_t end, int) {
      RunPixels(tiles, data, begin * kPixelsAtOnce, std::min(end * kPixelsAtOnce, pixels),
                args.out<float>());
    });
    if (later_steps_.empty()) return;
    RunPointwise({.input = args.out<float>(),
                  .output = args.out<float>(),
                  .outer = pixels,
                  .channels = tiles.filters,
                  .steps = later_steps_,
                  .addend = optional_input(addend_slot_),
                  .slope = optional_input(slope_slot_)});
  }

 private:
  bool is_padded() const {
    return padded_height_ != window_.input[0] || padded_width_ != window_.input[1];
  }
  int64_t image_size() const { return channels_ * padded_height_ * padded_width_; }

  void Pad(const float* data, float* padded) const {
    const int64_t row = window_.input[1] * depth_;
    const int64_t padded_row = padded_width_ * depth_;
    const int64_t before = window_.pad_begin[1] * depth_;
    const int64_t rows = batch_ * image_size() / padded_row;
    ParallelFor(rows, GrainFor(padded_row / 4), [&](int64_t begin, int64_t end, int) {
      for (int64_t index = begin; index < end; ++index) {
        float* target = padded + index * padded_row;
        const int64_t y = index % padded_height_ - window_.pad_begin[0];
        if (y < 0 || y >= window_.input[0]) {
          std::fill_n(target, padded_row, 0.0F);
          continue;
        }
        std::fill_n(target, before, 0.0F);
        std::copy_n(data + (index / padded_height_ * window_.input[0] + y) * row, row,
                    target + before);
        std::fill(target + before + row, target + padded_row, 0.0F);
      }
    });
  }

  void RunPixels(const DirectTiles& tiles, const float* data, int64_t begin, int64_t end,
                 float* output) const {
    const int64_t height = window_.output[0];
    const int64_t width = window_.output[1];
    const int64_t step = window_.stride[1] * depth_;
    std::array<const float*, kPixelsAtOnce> windows;
    for (int64_t first = begin; first < end; first += kPixelsAtOnce) {
      const int64_t count = std::min(kPixelsAtOnce, end - first);
      for (int64_t i = 0; i < count;) {
        const int64_t row = (first + i) / width;
        const float* start = data + row / height * image_size() +
                             row % height * window_.stride[0] * padded_width_ * depth_;
        for (int64_t x = (first + i) % width; x < width && i < count; ++x)
          windows[i++] = start + x * step;
      }
      tiles.Run(std::span(windows).first(count), output + first * tiles.pixel_stride);
    }
  }

  Window window_;
  int64_t batch_;
  int64_t channels_;
  /// Elements from one input pixel to the next.
  int64_t depth_;
  int64_t padded_height_;
  int64_t padded_width_;
  /// What the tiles leave to a second pass.
  Epilogue later_steps_;
  int bias_slot_;
  int addend_slot_;
  int slope_slot_;
  std::vector<int64_t> offsets_;
  std::shared_ptr<const Tensor> weights_;
  DirectTiles tiles_;
};

}  // namespace

bool FitsDirectConvolution(const Window& window) {
  // The padding is stored, so it must not dwarf the data.
  constexpr int64_t kMostPadding = 16;
  return window.rank() == 2 && std::max(std::ranges::max(window.pad_begin),
                                        std::ranges::max(window.pad_end)) <= kMostPadding;
}

bool DirectConvolutionWritesStrided(Epilogue epilogue) {
  TakeClamp(epilogue);
  return epilogue.empty();
}

std::unique_ptr<Kernel> MakeDirectConvolution(const FloatConvolution& convolution,
                                              const Placement& placement, WeightCache& weights) {
  return std::make_unique<DirectConvolution>(convolution, placement, weights);
}

}  // namespace octavo
