#include "kernels/convolution/convolution_kernel.h"

#include <algorithm>

#include "core/parallel.h"

namespace octavo::kernels {
namespace {

/// Below this, waking a thread and moving its data between caches costs more than it saves.
constexpr int64_t kLeastCyclesPerThread = 12'000;
constexpr int64_t kCutsPerThread = 4;

}  // namespace

ConvolutionKernel::ConvolutionKernel(const KernelRequest& request, const std::string& name)
    : geometry_(request.convolution),
      vectors_(request.vectors),
      name_(std::string("highway:") + name + ":" + vectors_.target),
      output_stage_(request.convolution, request.placement),
      filter_sums_(request.convolution.filter_sums) {}

int64_t ConvolutionKernel::ThreadsFor(int64_t cycles) const {
  return std::clamp<int64_t>(cycles / kLeastCyclesPerThread, 1, AvailableThreads());
}

void ConvolutionKernel::SetWork(int64_t chunks, int64_t blocks, int64_t threads) {
  chunks_ = chunks;
  blocks_ = blocks;
  threads_ = std::min(threads, chunks * blocks);
}

int64_t ConvolutionKernel::Reserve(int64_t bytes) {
  const int64_t offset = thread_scratch_;
  // With a line to spare, since vectors read past the last channel.
  thread_scratch_ += RoundUp(bytes, kCacheLine) + kCacheLine;
  return offset;
}

int64_t ConvolutionKernel::ItemAtCut(int64_t cut) const {
  const Interval part = EvenPart(chunks_ * blocks_, threads_, cut / kCutsPerThread);
  if (cut % kCutsPerThread == 0) return part.first;
  // Cutting among the blocks of one chunk would prepare its input twice.
  const int64_t even = part.first + part.count * (cut % kCutsPerThread) / kCutsPerThread;
  return std::min(RoundUp(even, blocks_), part.first + part.count);
}

void ConvolutionKernel::Run(const KernelArgs& args) const {
  const Output output = output_stage_.For(args);
  const ThreadScope scope(std::min(static_cast<int>(threads_), AvailableThreads()));
  ParallelFor(threads_ * kCutsPerThread, 1, [&](int64_t first_cut, int64_t end_cut, int thread) {
    std::byte* scratch = args.scratch + thread * thread_scratch_;
    const int64_t end = ItemAtCut(end_cut);
    for (int64_t item = ItemAtCut(first_cut); item < end;) {
      const int64_t block = item % blocks_;
      const int64_t count = std::min(blocks_ - block, end - item);
      RunChunk(args.in<uint8_t>(0), item / blocks_, {block, count}, scratch, output);
      item += count;
    }
  });
}

}  // namespace octavo::kernels
