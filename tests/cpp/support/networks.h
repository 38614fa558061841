#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "octavo/data_source.h"
#include "octavo/model.h"
#include "octavo/ops.h"
#include "octavo/report.h"

namespace octavo {

/// Hands out a list of batches.
class ListSource : public DataSource {
 public:
  explicit ListSource(std::vector<Batch> batches) : batches_(std::move(batches)) {}
  explicit ListSource(const std::vector<Tensor>& tensors);

  std::optional<Batch> Next() override;
  std::map<std::string, std::string> metadata() const override { return notes; }

  std::map<std::string, std::string> notes;

 private:
  std::vector<Batch> batches_;
  size_t next_ = 0;
};

/// Builds a network and its weights together.
class Network {
 public:
  /// A 1x1 convolution with these weights, `inputs` for each filter.
  Symbol Pointwise(const Symbol& x, const std::string& name, const std::vector<float>& weights,
                   const std::vector<float>& bias = {}, int64_t inputs = 1);
  /// With random weights that keep the data's size, and padding that keeps its shape.
  Symbol Conv(const Symbol& x, const std::string& name, int64_t inputs, int64_t filters,
              int64_t kernel = 3, int64_t groups = 1);
  Symbol Dense(const Symbol& x, const std::string& name, int64_t inputs, int64_t outputs);
  /// With mean 0 and variance 1.
  Symbol Norm(const Symbol& x, const std::string& name, const std::vector<float>& gamma,
              const std::vector<float>& beta);

  /// Makes one channel between two layers `factor` times as large, and leaves the result as it is.
  void Inflate(const std::string& writer, const std::string& reader, int64_t channel, float factor);

  Model Finish(const Symbol& outputs) const { return {outputs, params}; }

  TensorMap params;
};

inline Symbol Relu(const Symbol& x, const std::string& name) {
  return Activation(x, {.name = name});
}

/// conv0 to conv3, each with a ReLU and the last with a residual, then pool0 and fc0 with 10
/// classes.
Symbol SmallClassifier(Network& network);
Model SmallClassifier();
/// (count, 3, size, size), smooth as photos are.
Tensor Images(int64_t count, int seed, int64_t size = 8);

Tensor RunModel(const Model& model, const Tensor& input, size_t output = 0);
LayerReport LayerNamed(const Report& report, const std::string& name);
/// The layers with multiplies that run in float.
std::vector<std::string> FloatLayers(const Model& model);
/// Everything that saving would write.
std::string SavedBytes(const Model& model);

}  // namespace octavo
