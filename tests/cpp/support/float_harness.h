#pragma once

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "graph/attributes.h"
#include "graph/graph.h"
#include "octavo/session.h"
#include "support/float_layers.h"
#include "support/testing.h"

namespace octavo {

struct Outcome {
  std::vector<Tensor> outputs;
  std::string kernel;
};

struct RunOptions {
  /// Whether input 0 reaches the node with its channels last in memory.
  bool channels_last = false;
  /// Whether its parameters are constants, and not inputs of the graph.
  bool constant_parameters = true;
  Kernels kernels = Kernels::kFastest;
  int threads = 1;
};

/// Runs a graph of one node.
Outcome RunNode(const std::string& op, const std::vector<Tensor>& inputs,
                const Attributes& attributes, const RunOptions& options = {});
/// Whether output 0 is near `expected` in either layout, with constant and variable parameters, and
/// on the fastest kernel and oneDNN's.
::testing::AssertionResult Computes(const std::string& op, const std::vector<Tensor>& inputs,
                                    const Attributes& attributes, const Tensor& expected);

/// Runs a graph as it is, with no folding or fusion.
std::vector<Tensor> RunGraph(const Graph& graph, const TensorMap& inputs);

Tensor FloatTensor(const Shape& shape, const std::vector<float>& values);
/// `function(value, flat index)` of each element.
Tensor Mapped(const Tensor& tensor, const std::function<double(double, int64_t)>& function);

/// Seeded choices.
class Dice {
 public:
  explicit Dice(int seed) : engine_(seed) {}
  int64_t Between(int64_t low, int64_t high) { return low + engine_() % (high - low + 1); }
  template <class T>
  T OneOf(std::initializer_list<T> choices) {
    return choices.begin()[engine_() % choices.size()];
  }

 private:
  std::mt19937 engine_;
};

PlainWindow RandomWindow(Dice& dice, int rank);
/// (batch, channels, spatial...) with room for the window.
Shape RandomMap(Dice& dice, int64_t channels, const PlainWindow& window);
Attributes WindowAttributes(const PlainWindow& window, Attributes more = {});

}  // namespace octavo
