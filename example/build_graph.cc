// Builds a small network, infers its shapes, quantizes it and runs it.

#include <iostream>
#include <random>

#include "octavo/ops.h"
#include "octavo/quantize.h"
#include "octavo/report.h"
#include "octavo/session.h"

int main() {
  using namespace octavo;
  std::mt19937 generator;
  const auto random = [&](const Shape& shape) {
    Tensor tensor(DType::kFloat32, shape);
    for (float& value : tensor.values<float>())
      value = std::normal_distribution<float>(0, 0.2F)(generator);
    return tensor;
  };

  Symbol net = Convolution(Variable("data"), {.kernel = {3, 3}, .num_filter = 16});
  net = Pooling(Activation(net), {.kernel = {3, 3}, .stride = {2, 2}, .convention = kFull});
  net = FullyConnected(net, {.num_hidden = 10});

  // The input's shape settles those of the weights.
  const std::vector<std::string> names = net.ListArguments();
  const Inferred<Shape> shapes = net.InferShape({{"data", {1, 3, 32, 32}}});
  TensorMap params;
  for (size_t i = 0; i < names.size(); ++i) {
    std::cout << names[i] << ' ' << ToString(*shapes.arguments[i]) << '\n';
    if (names[i] != "data") params[names[i]] = random(*shapes.arguments[i]);
  }

  const Model model(net, params);
  const Model int8 = QuantizeModel(model, random({64, 3, 32, 32}));
  std::cout << ToText(*ReportOf(int8));

  const Tensor image = random({1, 3, 32, 32});
  std::cout << "First output: " << Session(model).Run(image)[0].values<float>()[0] << " in float, "
            << Session(int8).Run(image)[0].values<float>()[0] << " in INT8\n";
}
