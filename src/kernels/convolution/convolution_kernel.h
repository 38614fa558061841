#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "kernels/convolution/geometry.h"
#include "kernels/convolution/output_stage.h"
#include "kernels/convolution/vector_kernels.h"
#include "kernels/kernel.h"

namespace octavo::kernels {

/// Packing fewer weights than this is not worth another thread.
inline constexpr int64_t kPackedBytesPerThread = 64 << 10;

struct KernelRequest {
  const QuantizedConvolution& convolution;
  const VectorKernels& vectors;
  WeightCache& weights;
  Placement placement;
};

// All give the same bits. Each takes one or two spatial axes.

/// Any window and any groups.
std::unique_ptr<Kernel> NewDirectKernel(const KernelRequest& request);

bool DilatedTakes(const Geometry& geometry);
/// Skips the taps that fall on padding.
std::unique_ptr<Kernel> NewDilatedKernel(const KernelRequest& request);

bool WinogradTakes(const Geometry& geometry);
int64_t WinogradTileCount(const Geometry& geometry);
/// Whether it keeps the weights as they are, and not transformed and eight times as large.
bool WinogradKeepsTaps(const Geometry& geometry);
/// In one group. Null if some input could take a sum past what the transform keeps exact.
std::unique_ptr<Kernel> NewWinogradKernel(const KernelRequest& request);

bool DepthwiseTakes(const Geometry& geometry);
/// With a group for each channel.
std::unique_ptr<Kernel> NewDepthwiseKernel(const KernelRequest& request);

/// A convolution cut into chunks of pixels and blocks of output channels. A thread gets a run of
/// (chunk, block) pairs, so threads share out pixels if there are many, and otherwise weights.
class ConvolutionKernel : public Kernel {
 public:
  std::string name() const override { return name_; }
  size_t scratch_bytes() const override { return threads_ * thread_scratch_; }
  void Run(const KernelArgs& args) const override;

 protected:
  ConvolutionKernel(const KernelRequest& request, const std::string& name);

  /// Computes `blocks` of one chunk.
  virtual void RunChunk(const uint8_t* source, int64_t chunk, Interval blocks, std::byte* scratch,
                        const Output& output) const = 0;

  /// How many threads a layer of about so many cycles is worth.
  int64_t ThreadsFor(int64_t cycles) const;
  void SetWork(int64_t chunks, int64_t blocks, int64_t threads);
  /// Sets aside a piece of each thread's scratch, and returns its offset.
  int64_t Reserve(int64_t bytes);

  const Geometry geometry_;
  const VectorKernels& vectors_;
  std::string name_;
  int64_t chunks_ = 1;
  int64_t blocks_ = 1;

 private:
  /// Each thread's run of pairs is cut again, so that another thread can take over the rest.
  int64_t ItemAtCut(int64_t cut) const;

  OutputStage output_stage_;
  std::shared_ptr<const Tensor> filter_sums_;
  int64_t threads_ = 1;
  int64_t thread_scratch_ = 0;
};

/// Part `index` of [0, total), cut into `parts` nearly equal ones.
inline Interval EvenPart(int64_t total, int64_t parts, int64_t index) {
  const int64_t size = total / parts;
  const int64_t larger = total % parts;
  return index < larger ? Interval{index * (size + 1), size + 1}
                        : Interval{index * size + larger, size};
}

}  // namespace octavo::kernels
