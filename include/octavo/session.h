#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "octavo/image_set.h"
#include "octavo/model.h"
#include "octavo/tensor.h"

namespace octavo {

class Executor;

enum class Kernels : uint8_t {
  kFastest,
  /// oneDNN's primitives wherever an operator has one.
  kOneDnn,
};

struct SessionOptions {
  /// The most that one call uses. 0 takes the least of the affinity mask, the cgroup's CPU quota
  /// and OMP_NUM_THREADS.
  int threads = 0;
  Kernels kernels = Kernels::kFastest;
  /// How many sets of input shapes stay compiled. The least recently used goes first.
  int max_programs = 8;
  /// If set, the model's only input is given as uint8 images of shape (N, H, W, C), in the order
  /// red, green, blue, and the Session applies this one's `mean`, `std`, `bgr` and `channels_last`.
  /// It does not resize.
  std::optional<Preprocess> pixels;
};

struct LayerProfile {
  std::string name;
  std::string op;
  std::string kernel;
  /// The original nodes that this layer stands for.
  std::vector<std::string> origins;
  bool quantized = false;
  int64_t multiplies = 0;
  /// The median over the repeats.
  double seconds = 0;
  /// Of its inputs, weights and outputs.
  int64_t bytes = 0;
};

struct Profile {
  std::vector<LayerProfile> layers;
  /// The median of whole runs, with the time between layers.
  double seconds = 0;
  size_t working_bytes = 0;
  size_t packed_weight_bytes = 0;
};

/// Runs a model at any batch or image size. Every method may be called from many threads at once.
class OCTAVO_API Session {
 public:
  explicit Session(const Model& model, const SessionOptions& options = {});

  /// The outputs, in the model's order. Inputs are read in place and never changed. A sample with a
  /// NaN gets NaN in its float outputs.
  std::vector<Tensor> Run(const TensorMap& inputs) const;
  /// For a model with one input.
  std::vector<Tensor> Run(const Tensor& input) const;
  TensorMap RunNamed(const TensorMap& inputs) const;
  /// Writes into the caller's tensors, which must have the outputs' types and shapes. Both lists
  /// are in the model's order. Once the shapes are compiled, a call allocates nothing, unless it
  /// must convert an input's type or the model has control flow or shapes that depend on data.
  void RunInto(std::span<const Tensor> inputs, std::span<Tensor> outputs) const;

  /// Compiles for these shapes now, so that the first Run is as quick as the rest.
  void WarmUp(const ShapeMap& input_shapes) const;
  /// Times each layer and names its kernel.
  Profile RunProfiled(const TensorMap& inputs, int repeats = 10) const;

  const Model& model() const { return model_; }
  int threads() const;

 private:
  std::vector<Tensor> Ordered(const TensorMap& inputs) const;

  Model model_;
  bool takes_pixels_;
  std::shared_ptr<const Executor> executor_;
};

}  // namespace octavo
