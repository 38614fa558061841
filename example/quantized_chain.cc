// Builds quantize, pooling, batch norm, a linear layer and dequantize by hand, with the min and max
// tensors that travel beside the codes, and compares the result with float.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>

#include "octavo/octavo.h"
#include "octavo/op.h"

namespace {

using namespace octavo;

Symbol FloatChain() {
  Symbol x = op::Pooling(Variable("data"), {.kernel = {2, 2}, .stride = {2, 2}});
  x = op::BatchNorm(x, {.fix_gamma = false, .name = "bn"});
  return op::FullyConnected(x, {.num_hidden = 4, .name = "fc"});
}

Symbol QuantizedChain() {
  auto x = op::quantize_v2(
      Variable("data"),
      {.out_type = op::OutType::kUInt8, .min_calib_range = 0, .max_calib_range = 1});
  x = op::quantized_pooling(x.output, x.min_output, x.max_output,
                            {.kernel = {2, 2}, .stride = {2, 2}});
  // With no range of its own, it finds one in each run.
  x = op::quantized_batch_norm(x.output, x.min_output, x.max_output,
                               {.fix_gamma = false, .name = "bn"});
  // Its int32 sums have a range too.
  x = op::quantized_fully_connected(x.output, x.min_output, x.max_output,
                                    {.num_hidden = 4, .name = "fc"});
  return op::dequantize(x.output, x.min_output, x.max_output);
}

/// Weights from -1 to 1, as int8 codes with that range.
void QuantizeWeights(TensorMap& params) {
  const Tensor weight = params.at("fc_weight");
  Tensor codes(DType::kInt8, weight.shape());
  std::ranges::transform(weight.values<float>(), codes.values<int8_t>().begin(),
                         [](float value) { return static_cast<int8_t>(std::lrint(value * 127)); });
  params["fc_weight"] = codes;
  params["fc_min_weight"] = Tensor({1}, std::vector<float>{-1});
  params["fc_max_weight"] = Tensor({1}, std::vector<float>{1});
}

}  // namespace

int main() try {
  std::mt19937 generator;
  const auto random = [&](const Shape& shape, float low, float high) {
    Tensor tensor(DType::kFloat32, shape);
    std::uniform_real_distribution<float> draw(low, high);
    std::ranges::generate(tensor.values<float>(), [&] { return draw(generator); });
    return tensor;
  };
  TensorMap params = {{"fc_weight", random({4, 48}, -1, 1)}, {"fc_bias", random({4}, -1, 1)}};
  for (const char* name : {"bn_gamma", "bn_beta", "bn_moving_mean", "bn_moving_var"}) {
    params[name] = random({3}, 0.5F, 1);
  }
  const Model expected(FloatChain(), params);
  QuantizeWeights(params);
  const Model actual(QuantizedChain(), params);

  std::fputs(GraphText(actual).c_str(), stdout);
  const std::string fault =
      Disagreement(actual, expected, {{"data", random({8, 3, 8, 8}, 0, 1)}}, 35);
  std::puts(fault.empty() ? "Within 35 dB of float" : fault.c_str());
  return fault.empty() ? 0 : 1;
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
