// Single INT8 convolutions, on Octavo's kernels and on oneDNN's. The time is the layer's alone, and
// the counter is oneDNN's time over it.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <random>
#include <string>

#include "octavo/ops.h"
#include "octavo/quantize.h"
#include "octavo/session.h"

namespace {

struct Layer {
  int64_t channels;
  int64_t filters;
  int64_t size;
  int64_t kernel;
  int64_t stride = 1;
  bool depthwise = false;
};

constexpr Layer kLayers[] = {
    {3, 64, 224, 7, 2},         {3, 32, 224, 3, 2},        {16, 96, 112, 1},
    {144, 24, 56, 1},           {64, 256, 56, 1},          {1024, 256, 14, 1},
    {512, 2048, 7, 1},          {16, 64, 55, 3},           {64, 64, 56, 3},
    {256, 256, 14, 3},          {512, 512, 7, 3},          {128, 128, 56, 3, 2},
    {144, 144, 56, 3, 1, true}, {96, 96, 112, 3, 2, true}, {672, 672, 14, 5, 1, true},
    {144, 144, 56, 5, 2, true},
};

octavo::Tensor Gaussian(const octavo::Shape& shape) {
  std::mt19937 random;
  std::normal_distribution<float> normal;
  octavo::Tensor tensor(octavo::DType::kFloat32, shape);
  for (float& value : tensor.values<float>()) value = normal(random);
  return tensor;
}

octavo::Model Quantized(const Layer& layer, const octavo::Tensor& input) {
  const int64_t groups = layer.depthwise ? layer.channels : 1;
  const octavo::Symbol convolution =
      octavo::Convolution(octavo::Variable("data"), {.kernel = {layer.kernel, layer.kernel},
                                                     .num_filter = layer.filters,
                                                     .stride = {layer.stride, layer.stride},
                                                     .pad = {layer.kernel / 2, layer.kernel / 2},
                                                     .num_group = groups,
                                                     .no_bias = true,
                                                     .name = "conv"});
  // A layer after it makes it write 8-bit data, as it would inside a network.
  const octavo::Symbol net = octavo::Convolution(
      convolution, {.kernel = {1, 1}, .num_filter = 2, .no_bias = true, .name = "next"});
  const octavo::TensorMap params = {
      {"conv_weight",
       Gaussian({layer.filters, layer.channels / groups, layer.kernel, layer.kernel})},
      {"next_weight", Gaussian({2, layer.filters, 1, 1})}};
  return octavo::QuantizeModel({net, params}, input, {.calib_mode = octavo::CalibMode::kNaive});
}

octavo::LayerProfile ProfileLayer(const octavo::Session& session, const octavo::Tensor& input) {
  const octavo::Profile profile = session.RunProfiled({{"data", input}}, 5);
  return *std::ranges::find(profile.layers, "quantized_conv", &octavo::LayerProfile::op);
}

void Compare(benchmark::State& state, const Layer& layer) {
  const octavo::Tensor input = Gaussian({1, layer.channels, layer.size, layer.size});
  const octavo::Model model = Quantized(layer, input);
  const octavo::Session fastest(model, {.threads = 1});
  const octavo::Session onednn(model, {.threads = 1, .kernels = octavo::Kernels::kOneDnn});
  double ratios = 0;
  for ([[maybe_unused]] const auto iteration : state) {
    const double seconds = ProfileLayer(fastest, input).seconds;
    state.SetIterationTime(seconds);
    ratios += ProfileLayer(onednn, input).seconds / seconds;
  }
  state.counters["gain"] = {ratios, benchmark::Counter::kAvgIterations};
  state.SetLabel(ProfileLayer(fastest, input).kernel);
}

}  // namespace

int main(int argc, char** argv) {
  for (const Layer& layer : kLayers) {
    using std::to_string;
    const std::string name = (layer.depthwise ? "depthwise " : "") + to_string(layer.kernel) + "x" +
                             to_string(layer.kernel) + "/" + to_string(layer.stride) + " " +
                             to_string(layer.channels) + ">" + to_string(layer.filters) + " at " +
                             to_string(layer.size);
    benchmark::RegisterBenchmark(name, Compare, layer)
        ->UseManualTime()
        ->Iterations(20)
        ->Unit(benchmark::kMicrosecond);
  }
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
