#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "octavo/symbol.h"
#include "octavo/tensor.h"

namespace octavo {

class Graph;

struct ValueSummary {
  std::string name;
  DType dtype = DType::kFloat32;
  /// nullopt if even the rank is open.
  std::optional<Shape> shape;
  /// Of a quantized value, unless it is found at run time.
  std::optional<Range> range;
  std::optional<QuantParams> quant_params;
  /// For each axis, what an open size is in terms of the inputs': "batch", "height/2", or nothing.
  /// Model::Nodes works them out, and the inputs and outputs have those that the file declares.
  std::vector<std::string> dim_names;
};

struct NodeSummary {
  std::string name;
  std::string op;
  Attributes attributes;
  std::vector<std::string> inputs;
  std::vector<ValueSummary> outputs;
  /// The original nodes that this one stands for.
  std::vector<std::string> origins;
  /// Whether it works on 8-bit data.
  bool quantized = false;
  /// Multiply-adds in one run; 0 while shapes are open.
  int64_t multiplies = 0;
};

/// An immutable network with its weights, float or quantized. Cheap to copy and safe to share.
class OCTAVO_API Model {
 public:
  /// Variables with no entry in `params` are the inputs. Keys may start with "arg:" or "aux:".
  /// The model shares the tensors' memory, so leave them unchanged.
  Model(const Symbol& symbol, const TensorMap& params);
  explicit Model(std::shared_ptr<const Graph> graph) : graph_(std::move(graph)) {}

  std::vector<ValueSummary> inputs() const;
  std::vector<ValueSummary> outputs() const;
  Symbol symbol() const;
  TensorMap params() const;
  bool is_quantized() const;

  /// Free text that is saved with the model.
  const std::map<std::string, std::string>& metadata() const;
  Model WithMetadata(const std::string& key, const std::string& text) const;

  /// Cuts or taps the model at values ("conv0_output") or nodes ("conv0"), by their original
  /// names. Quantized values come out as float32.
  Model WithOutputs(const std::vector<std::string>& names) const;

  /// The operator nodes in running order, with the shapes that follow from `input_shapes`.
  std::vector<NodeSummary> Nodes(const ShapeMap& input_shapes = {}) const;
  /// The graph in Graphviz's language.
  std::string ToDot(const ShapeMap& input_shapes = {}) const;

  /// For the library's own use.
  const Graph& graph() const { return *graph_; }

 private:
  std::shared_ptr<const Graph> graph_;
};

}  // namespace octavo
