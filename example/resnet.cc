#include "resnet.h"

#include <array>
#include <string>

#include "octavo/ops.h"

namespace example {
namespace {

using namespace octavo;

struct Layer {
  std::string conv_name;
  std::string norm_name;
  int64_t filters;
  int64_t kernel;
  int64_t stride = 1;
};

Symbol ConvNorm(const Symbol& x, const Layer& layer) {
  const Symbol conv = Convolution(x, {.kernel = {layer.kernel, layer.kernel},
                                      .num_filter = layer.filters,
                                      .stride = {layer.stride, layer.stride},
                                      .pad = {layer.kernel / 2, layer.kernel / 2},
                                      .no_bias = true,
                                      .weight = Variable(layer.conv_name + ".weight"),
                                      .name = layer.conv_name});
  return BatchNorm(conv, {.eps = 1e-5,
                          .fix_gamma = false,
                          .gamma = Variable(layer.norm_name + ".weight"),
                          .beta = Variable(layer.norm_name + ".bias"),
                          .moving_mean = Variable(layer.norm_name + ".running_mean"),
                          .moving_var = Variable(layer.norm_name + ".running_var"),
                          .name = layer.norm_name});
}

Symbol Relu(const Symbol& x, const std::string& name) { return Activation(x, {.name = name}); }

Symbol BasicBranch(Symbol x, const std::string& block, int64_t filters, int64_t stride) {
  x = Relu(ConvNorm(x, {block + "conv1", block + "bn1", filters, 3, stride}), block + "act1");
  return ConvNorm(x, {block + "conv2", block + "bn2", filters, 3});
}

Symbol BottleneckBranch(Symbol x, const std::string& block, int64_t filters, int64_t stride) {
  x = Relu(ConvNorm(x, {block + "conv1", block + "bn1", filters / 4, 1}), block + "act1");
  x = Relu(ConvNorm(x, {block + "conv2", block + "bn2", filters / 4, 3, stride}), block + "act2");
  return ConvNorm(x, {block + "conv3", block + "bn3", filters, 1});
}

}  // namespace

Symbol ResNet(int depth) {
  if (depth != 18 && depth != 50) throw Error("the depth of a ResNet must be 18 or 50");
  const auto branch = depth == 18 ? BasicBranch : BottleneckBranch;
  const auto blocks = depth == 18 ? std::array{2, 2, 2, 2} : std::array{3, 4, 6, 3};

  int64_t channels = 64;
  Symbol x = Relu(ConvNorm(Variable("data"), {"conv1", "bn1", channels, 7, 2}), "act1");
  x = Pooling(x, {.kernel = {3, 3}, .stride = {2, 2}, .pad = {1, 1}, .name = "maxpool"});
  for (int stage = 0; stage < 4; ++stage) {
    const int64_t filters = (depth == 18 ? 64 : 256) << stage;
    for (int index = 0; index < blocks[stage]; ++index) {
      const std::string block =
          "layer" + std::to_string(stage + 1) + "." + std::to_string(index) + ".";
      const int64_t stride = stage > 0 && index == 0 ? 2 : 1;
      const Layer projection{block + "downsample.0", block + "downsample.1", filters, 1, stride};
      const Symbol shortcut = channels == filters ? x : ConvNorm(x, projection);
      x = ElemwiseAdd(branch(x, block, filters, stride), shortcut, {.name = block + "add"});
      x = Relu(x, block + "out");
      channels = filters;
    }
  }
  x = Pooling(x, {.pool_type = kAvg, .global_pool = true, .name = "global_pool"});
  return FullyConnected(x, {.num_hidden = 1000,
                            .weight = Variable("fc.weight"),
                            .bias = Variable("fc.bias"),
                            .name = "fc"});
}

}  // namespace example
