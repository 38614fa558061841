#include "kernels/tokens/token_linear.h"

#include <algorithm>
#include <numeric>

#include "core/parallel.h"
#include "core/shape.h"
#include "core/text.h"

namespace octavo::kernels {
namespace {

Tensor RowTotals(const Tensor& weights, int64_t padded_rows) {
  const int64_t inputs = weights.shape()[1];
  Tensor totals(DType::kInt32, {padded_rows});
  for (int64_t output = 0; output < weights.shape()[0]; ++output) {
    const int8_t* row = weights.values<int8_t>().data() + output * inputs;
    int32_t total = 0;
#pragma omp simd reduction(+ : total)
    for (int64_t i = 0; i < inputs; ++i) total += row[i];
    totals.values<int32_t>()[output] = total;
  }
  return totals;
}

Tensor PackFloats(const Tensor& weights, int64_t width) {
  const int64_t outputs = weights.shape()[0];
  const int64_t inputs = weights.shape()[1];
  Tensor packed(DType::kFloat32, {CeilDiv(outputs, width), inputs * width});
  const float* from = weights.values<float>().data();
  for (int64_t output = 0; output < outputs; ++output) {
    float* column =
        packed.values<float>().data() + output / width * inputs * width + output % width;
    for (int64_t i = 0; i < inputs; ++i) column[i * width] = *from++;
  }
  return packed;
}

}  // namespace

TokenLinear::TokenLinear(const LinearWeights& layer, const RowKernels& kernels, WeightCache& cache)
    : kernels_(&kernels),
      inputs_(layer.inputs()),
      outputs_(layer.outputs()),
      panel_width_(layer.quantized() ? kernels.blocking.direct_vectors * kernels.blocking.lanes
                                     : kernels.float_panel),
      panels_(CeilDiv(outputs_, panel_width_)),
      scales_(layer.scales),
      bias_(panels_ * panel_width_) {
  if (layer.bias) std::ranges::copy(layer.bias->values<float>(), bias_.begin());
  if (layer.quantized()) {
    PackCodes(layer.weights, cache);
  } else {
    floats_ = cache.Get(layer.weights, Cat("float panels ", panel_width_),
                        [&] { return PackFloats(layer.weights, panel_width_); });
  }
}

void TokenLinear::PackCodes(const Tensor& weights, WeightCache& cache) {
  const Geometry geometry(
      {.window = PointwiseWindow(1, 1), .input_channels = inputs_, .output_channels = outputs_});
  codes_.emplace(weights, geometry, kernels_->blocking, cache);
  totals_ = cache.Get(weights, Cat("totals ", bias_.size()),
                      [&] { return RowTotals(weights, std::ssize(bias_)); });
  scales_.resize(bias_.size());
  quads_in_order_.resize(CeilDiv(inputs_, 4));
  std::iota(quads_in_order_.begin(), quads_in_order_.end(), 0);
}

std::string TokenLinear::name() const {
  if (!codes_) return "highway:token_float";
  return Cat("highway:token_int8", codes_->breaks_pair_rule() ? "+slow_exact_split" : "");
}

int64_t TokenLinear::BandRows(int64_t rows) const {
  constexpr int64_t kBandBytes = 240 << 10;
  // A multiple of every kernel's tile.
  constexpr int64_t kRowStep = 12;
  const int64_t most = std::max(kBandBytes / (inputs_ * (codes_ ? 1 : 4)), 2 * kRowStep);
  return RoundUp(CeilDiv(rows, CeilDiv(rows, most)), kRowStep);
}

int64_t TokenLinear::NumPieces(int64_t rows) const {
  return rows == 0 ? 0 : CeilDiv(rows, BandRows(rows)) * panels_;
}

int64_t TokenLinear::Grain(int64_t rows) const {
  return rows == 0 ? 1 : GrainFor(BandRows(rows) * inputs_ * panel_width_ / (codes_ ? 32 : 8));
}

IntegerPanel TokenLinear::PanelAt(int64_t index, int64_t rows) const {
  const VectorKernels& blocking = kernels_->blocking;
  const DirectWeights::Block& block = codes_->blocks()[index];
  const DirectWeights::Block& next = codes_->blocks()[index + 1 < panels_ ? index + 1 : 0];
  const void* next_start =
      next.quads.empty() ? static_cast<const void*>(next.weights) : next.quads.data();
  // An iteration of the inner loop covers one step, or two that are coupled.
  const int64_t iteration_bytes = (4 * panel_width_ + 2) * (blocking.vnni             ? 1
                                                            : block.tripled_steps > 0 ? 3
                                                                                      : 2);
  const int64_t stride =
      std::min(CeilDiv(iteration_bytes, CeilDiv(rows, blocking.direct_tile_pixels)), kCacheLine);
  return {.steps = {.vectors = block.vectors,
                    .weights = block.weights,
                    .steps = block.steps,
                    .tripled_steps = block.tripled_steps,
                    .coupled_steps = block.coupled_steps,
                    .lookahead = {reinterpret_cast<uintptr_t>(next_start), stride}},
          .quads = block.quads.empty() ? quads_in_order_.data() : block.quads.data(),
          .totals = static_cast<const int32_t*>(totals_->data()) + index * panel_width_,
          .scales = scales_.data() + index * panel_width_};
}

void TokenLinear::RunPieces(const Call& call, int64_t begin, int64_t end) const {
  if (begin >= end) return;
  const int64_t band = BandRows(call.rows);
  for (int64_t piece = begin; piece < end; ++piece) {
    const int64_t first = piece / panels_ * band;
    const int64_t index = piece % panels_;
    const int64_t column = index * panel_width_;
    const PanelOutput output = {.rows = std::min(band, call.rows - first),
                                .columns = std::min(panel_width_, outputs_ - column),
                                .bias = bias_.data() + column,
                                .activation = call.activation,
                                .addend = call.addend.From(first, column),
                                .output = call.output.From(first, column)};
    if (codes_) {
      kernels_->multiply_codes(call.codes.From(first), PanelAt(index, output.rows), output);
    } else {
      const float* panel = static_cast<const float*>(floats_->data()) + column * inputs_;
      kernels_->multiply_floats(call.floats.From(first), panel, inputs_, output);
    }
  }
}

void TokenLinear::Run(const Call& call) const {
  ParallelFor(NumPieces(call.rows), Grain(call.rows),
              [&](int64_t begin, int64_t end, int /*thread*/) { RunPieces(call, begin, end); });
}

}  // namespace octavo::kernels
