// Adds an operator from outside the library, then quantizes, saves, reloads and runs a model with
// it.

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "octavo/octavo.h"

namespace {

using namespace octavo;

float Shrink(float x, float threshold) { return x - std::clamp(x, -threshold, threshold); }

void RunFloat(const Parameters& parameters, const std::vector<Tensor>& inputs, Tensor& output) {
  const float threshold = parameters.Float("threshold");
  std::ranges::transform(inputs[0].values<float>(), output.values<float>().begin(),
                         [&](float x) { return Shrink(x, threshold); });
}

/// With 256 possible inputs, a table does it.
void RunQuantized(const Parameters& parameters, const std::vector<QuantizedTensor>& inputs,
                  QuantizedTensor& output) {
  const auto& [codes, from] = inputs[0];
  const float threshold = parameters.Float("threshold");
  const int lowest_in = codes.dtype() == DType::kInt8 ? -128 : 0;
  const int lowest_out = output.codes.dtype() == DType::kInt8 ? -128 : 0;
  uint8_t table[256];
  for (int code = lowest_in; code < lowest_in + 256; ++code) {
    const float real = Shrink(from.scale * static_cast<float>(code - from.zero_point), threshold);
    const long result = std::lrint(real / output.params.scale) + output.params.zero_point;
    table[code & 255] =
        static_cast<uint8_t>(std::clamp<long>(result, lowest_out, lowest_out + 255));
  }
  const auto* bytes = static_cast<const uint8_t*>(codes.data());
  std::transform(bytes, bytes + codes.size(), static_cast<uint8_t*>(output.codes.data()),
                 [&](uint8_t byte) { return table[byte]; });
}

}  // namespace

int main(int argc, char** argv) try {
  RegisterOperator({.name = "soft_shrink",
                    .doc = "Moves each value towards 0 by `threshold`.",
                    .parameters = {{.name = "threshold", .type = "float", .default_value = "0.5"}},
                    .run = RunFloat,
                    .run_quantized = RunQuantized});

  Symbol net = FullyConnected(Variable("data"), {.num_hidden = 2, .no_bias = true, .name = "fc0"});
  net = Call("soft_shrink", {net}, {{"threshold", "1"}});
  net = FullyConnected(net, {.num_hidden = 1, .no_bias = true, .name = "fc1"});
  const Model model(net, {{"fc0_weight", Tensor({2, 1}, std::vector<float>{1, 2})},
                          {"fc1_weight", Tensor({1, 2}, std::vector<float>{1, 1})}});

  const Tensor samples({4, 1}, std::vector<float>{-2, 0.25F, 1, 3});
  const std::string path = argc > 1 ? argv[1] : "soft-shrink-symbol.json";
  Save(QuantizeModel(model, samples, {.calib_mode = CalibMode::kNaive}), path);

  const Session session(Load(path));
  for (const LayerProfile& layer : session.RunProfiled({{"data", samples}}, 1).layers) {
    std::printf("%s: %s\n", layer.name.c_str(), layer.kernel.c_str());
  }
  const Tensor result = session.Run(samples)[0];
  for (const float value : result.values<float>()) std::printf("%.1f ", value);
  std::printf("\n");
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
