#include "cli/peak.h"

#include <algorithm>

#include "octavo/quantize.h"
#include "octavo/session.h"

namespace octavo::cli {

Peak MeasurePeak(int threads) {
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
  return {best_rate(model), best_rate(QuantizeModel(model, images.Slice(0, 1), options))};
}

}  // namespace octavo::cli
