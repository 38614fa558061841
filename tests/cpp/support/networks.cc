#include "support/networks.h"

#include <cmath>
#include <stdexcept>

#include "octavo/files.h"
#include "octavo/session.h"
#include "support/testing.h"

namespace octavo {

ListSource::ListSource(const std::vector<Tensor>& tensors) {
  for (const Tensor& tensor : tensors) batches_.push_back({.inputs = {{"", tensor}}});
}

std::optional<Batch> ListSource::Next() {
  if (next_ == batches_.size()) return std::nullopt;
  return batches_[next_++];
}

Symbol Network::Pointwise(const Symbol& x, const std::string& name,
                          const std::vector<float>& weights, const std::vector<float>& bias,
                          int64_t inputs) {
  const int64_t filters = std::ssize(weights) / inputs;
  params[name + "_weight"] = Tensor({filters, inputs, 1, 1}, weights);
  if (!bias.empty()) params[name + "_bias"] = Tensor({filters}, bias);
  return Convolution(
      x, {.kernel = {1, 1}, .num_filter = filters, .no_bias = bias.empty(), .name = name});
}

Symbol Network::Conv(const Symbol& x, const std::string& name, int64_t inputs, int64_t filters,
                     int64_t kernel, int64_t groups) {
  const int seed = static_cast<int>(params.size());
  const int64_t terms = inputs / groups * kernel * kernel;
  const float limit = std::sqrt(6 / static_cast<float>(terms));
  params[name + "_weight"] =
      RandomFloats({filters, inputs / groups, kernel, kernel}, seed, -limit, limit);
  params[name + "_bias"] = RandomFloats({filters}, seed + 1, 0, 0.2F);
  return Convolution(x, {.kernel = {kernel, kernel},
                         .num_filter = filters,
                         .pad = {kernel / 2, kernel / 2},
                         .num_group = groups,
                         .name = name});
}

Symbol Network::Dense(const Symbol& x, const std::string& name, int64_t inputs, int64_t outputs) {
  const float limit = std::sqrt(6 / static_cast<float>(inputs));
  params[name + "_weight"] =
      RandomFloats({outputs, inputs}, static_cast<int>(params.size()), -limit, limit);
  return FullyConnected(x, {.num_hidden = outputs, .no_bias = true, .name = name});
}

Symbol Network::Norm(const Symbol& x, const std::string& name, const std::vector<float>& gamma,
                     const std::vector<float>& beta) {
  const Shape shape = {std::ssize(gamma)};
  params[name + "_gamma"] = Tensor(shape, gamma);
  params[name + "_beta"] = Tensor(shape, beta);
  params[name + "_moving_mean"] = Tensor(DType::kFloat32, shape);
  params[name + "_moving_var"] = Tensor(shape, std::vector(gamma.size(), 0.75F));
  return BatchNorm(x, {.eps = 0.25, .fix_gamma = false, .name = name});
}

void Network::Inflate(const std::string& writer, const std::string& reader, int64_t channel,
                      float factor) {
  Tensor filter = params.at(writer + "_weight").Slice(channel, channel + 1);
  for (float& weight : filter.values<float>()) weight *= factor;
  params.at(writer + "_bias").values<float>()[channel] *= factor;
  Tensor& weights = params.at(reader + "_weight");
  const int64_t channels = weights.shape()[1];
  const int64_t taps = weights.size() / weights.shape()[0] / channels;
  for (int64_t i = 0; i < weights.size(); ++i) {
    if (i / taps % channels == channel) weights.values<float>()[i] /= factor;
  }
}

Symbol SmallClassifier(Network& network) {
  Symbol x = Relu(network.Conv(Variable("data"), "conv0", 3, 16), "relu0");
  const Symbol skip = Relu(network.Conv(x, "conv1", 16, 16), "relu1");
  x = Relu(network.Conv(skip, "conv2", 16, 16), "relu2");
  x = Relu(ElemwiseAdd(network.Conv(x, "conv3", 16, 16), skip, {.name = "add0"}), "relu3");
  x = Pooling(x, {.pool_type = kAvg, .global_pool = true, .name = "pool0"});
  return network.Dense(Flatten(x, {.name = "flatten0"}), "fc0", 16, 10);
}

Model SmallClassifier() {
  Network network;
  return network.Finish(SmallClassifier(network));
}

Tensor Images(int64_t count, int seed, int64_t size) {
  Tensor images = RandomFloats({count, 3, size, size}, seed, -0.3F, 0.3F);
  const std::vector<float> tones = Floats(RandomFloats({count, 3}, seed + 1000));
  const std::span<float> pixels = images.values<float>();
  for (size_t i = 0; i < pixels.size(); ++i) pixels[i] += tones[i / (size * size)];
  return images;
}

Tensor RunModel(const Model& model, const Tensor& input, size_t output) {
  return Session(model, {.threads = 1}).Run(input).at(output);
}

LayerReport LayerNamed(const Report& report, const std::string& name) {
  for (const LayerReport& layer : report.layers) {
    if (layer.name == name) return layer;
  }
  throw std::out_of_range("the report has no layer " + name);
}

std::vector<std::string> FloatLayers(const Model& model) {
  std::vector<std::string> names;
  for (const NodeSummary& node : model.Nodes()) {
    if (node.op == "Convolution" || node.op == "FullyConnected") names.push_back(node.name);
  }
  return names;
}

std::string SavedBytes(const Model& model) {
  const CheckpointBytes bytes = SaveToMemory(model);
  return bytes.graph + bytes.params;
}

}  // namespace octavo
