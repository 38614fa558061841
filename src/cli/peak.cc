#include "cli/peak.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <future>
#include <vector>

#include "octavo/quantize.h"
#include "octavo/session.h"

namespace octavo::cli {
namespace {

double CopyRate(size_t bytes) {
  constexpr int kCopies = 10;
  std::vector<char> memory(bytes, 1);
  double best = 0;
  for (int copy = 0; copy < kCopies; ++copy) {
    const auto start = std::chrono::steady_clock::now();
    std::memcpy(memory.data(), memory.data() + bytes / 2, bytes / 2);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    // Reading the copy keeps the compiler from dropping it.
    best = std::max(best, static_cast<double>(bytes * memory[bytes / 4]) / taken.count());
  }
  return best;
}

double MeasureBandwidth(int threads, size_t footprint) {
  const size_t bytes = std::clamp<size_t>(footprint, 1 << 20, 256 << 20) / threads;
  std::vector<std::future<double>> rates(threads);
  for (auto& rate : rates) rate = std::async(std::launch::async, CopyRate, bytes);
  double total = 0;
  for (auto& rate : rates) total += rate.get();
  return total;
}

}  // namespace

Peak MeasurePeak(int threads, size_t footprint) {
  constexpr int64_t kChannels = 128;
  constexpr int64_t kSide = 28;
  constexpr int kRounds = 10;
  const auto ones = [](const Shape& shape) {
    Tensor tensor(DType::kFloat32, shape);
    std::ranges::fill(tensor.values<float>(), 1.0F);
    return tensor;
  };
  const Symbol layer =
      Call("Convolution", {Variable("data"), Variable("weight")},
           {{"kernel", "(3, 3)"}, {"num_filter", std::to_string(kChannels)}, {"no_bias", "True"}});
  const Model model(layer, {{"weight", ones({kChannels, kChannels, 3, 3})}});
  const Tensor images = ones({threads, kChannels, kSide + 2, kSide + 2});
  const auto best_rate = [&](const Model& form) {
    const Session session(form, {.threads = threads, .kernels = Kernels::kOneDnn});
    double best = 0;
    for (int round = 0; round < kRounds; ++round) {
      for (const LayerProfile& timed : session.RunProfiled({{"data", images}}, 3).layers) {
        if (timed.seconds > 0)
          best = std::max(best, static_cast<double>(timed.multiplies) / timed.seconds);
      }
    }
    return best;
  };
  const QuantizeOptions options{.calib_mode = CalibMode::kNaive, .threads = threads};
  return {best_rate(model), best_rate(QuantizeModel(model, images.Slice(0, 1), options)),
          MeasureBandwidth(threads, footprint)};
}

}  // namespace octavo::cli
