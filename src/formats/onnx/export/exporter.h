#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/check.h"
#include "formats/onnx/export/qdq_form.h"
#include "formats/onnx/message.h"
#include "graph/attributes.h"
#include "graph/graph.h"
#include "graph/infer.h"
#include "graph/operator.h"

namespace octavo::onnx_io {

class NodeExport;
/// Of a tensor in the file.
using Name = std::string;
using Names = std::vector<Name>;

/// Gives the tensors that hold a node's outputs. It may leave out optional ones at the end.
using ExportRule = std::function<Names(NodeExport&)>;
using ExportRules = std::map<std::string, ExportRule>;

/// By Octavo's operator name.
const ExportRules& AllExportRules();
void AddLayerRules(ExportRules& rules);
void AddPoolingRules(ExportRules& rules);
void AddNormalizationRules(ExportRules& rules);
void AddElementwiseRules(ExportRules& rules);
void AddReductionRules(ExportRules& rules);
void AddShapeRules(ExportRules& rules);
void AddMovementRules(ExportRules& rules);
void AddResizeRules(ExportRules& rules);
void AddSamplingRules(ExportRules& rules);
void AddSequenceRules(ExportRules& rules);
void AddControlFlowRules(ExportRules& rules);
void AddQuantizationRules(ExportRules& rules);

/// Ends the error about a node that cannot be written for open sizes.
inline constexpr const char* kNeedsSize =
    " can be written only for an input of a declared size; give --input-shape, or `input_shapes` "
    "when saving";

/// Gives out names that nobody has.
class NamePool {
 public:
  std::string Take(const std::string& wanted);

 private:
  /// With the last suffix that each has been given.
  std::unordered_map<std::string, int> taken_;
};

/// Turns a graph of float operators into ONNX nodes.
class Exporter {
 public:
  /// `inputs` gives at least the rank of each input. Unless `relies_on_sizes`, the nodes are
  /// written for any size wherever they can be.
  Exporter(const Graph& graph, const InfoMap& inputs, bool relies_on_sizes = false);

  /// The nodes that the outputs need, and the ports without their symbols.
  OnnxGraph Run() &&;

 private:
  friend class NodeExport;

  const Name& TensorOf(const Value& value) const;
  OnnxPort PortOf(const std::string& name, const Value& value) const;
  void AddLeaf(const NodePtr& node);
  void AddOperator(const NodePtr& node);
  void Rename(size_t first_node, const Name& from, const Name& to);

  const Graph& graph_;
  /// What holds at the declared sizes of the inputs, and what holds at any size.
  GraphFacts declared_;
  GraphFacts always_;
  OnnxGraph onnx_;
  NamePool tensor_names_;
  NamePool node_names_;
  /// By value id. Empty while the file does not hold the value.
  std::vector<Name> tensors_;
  /// The names that the graph's outputs give their values.
  std::map<Value, Name> output_names_;
  /// The tensors that come straight from a DequantizeLinear with one scale.
  std::unordered_map<Name, Grid> grids_;
};

/// One node on its way out: what a rule reads and writes with.
class NodeExport {
 public:
  NodeExport(Exporter& exporter, const Node& node);

  const Node& node() const { return node_; }
  /// With the dimensions that hold at any size of the model's inputs.
  const NodeFacts& facts() const { return facts_; }
  /// With those that hold at the declared sizes, for what ONNX cannot say otherwise.
  NodeFacts declared() const { return exporter_.declared_.Of(node_); }
  int RankOf(SlotRef slot) const { return static_cast<int>(facts_.shape(slot).size()); }

  const Name& In(SlotRef slot = 0) const;
  Names AllInputs() const;
  /// A parameter of the node, or its default.
  template <class T>
  T Parameter(const std::string& name) const {
    return ParseAttribute<T>(Text(name));
  }
  std::string Text(const std::string& name) const;
  /// A parameter that names an axis of input 0, counted from 0.
  int64_t Axis(const std::string& name) const;

  /// Adds a node. What only moves rounded values is followed by their rounding again, so that other
  /// runtimes see that it may work on the codes.
  Names EmitAll(const std::string& op, Names inputs, OnnxAttributes attributes, int outputs);
  Name Emit(const std::string& op, Names inputs, OnnxAttributes attributes = {});
  Name Constant(const Tensor& tensor);
  /// A constant of rank 0, by default in the type of output 0.
  Name Scalar(double number, std::optional<DType> dtype = std::nullopt);
  Name Ints(const Shape& numbers);
  Name Floats(const std::vector<float>& numbers);
  Name Cast(const Name& tensor, DType from, DType to);
  /// A 0 copies a dimension. Where there is a -1 too, the zeros must come first.
  Name Reshape(const Name& tensor, const Shape& shape);
  /// To a list of sizes, in which a 0 is a size too.
  Name ReshapeToSizes(const Name& tensor, const Name& sizes);
  Name Transpose(const Name& tensor, const Shape& axes);
  /// Some dimensions of an input as a list: a constant if they hold at any size.
  Name Dimensions(SlotRef slot, int64_t begin, int64_t end);
  Name Dimension(SlotRef slot, int64_t axis) { return Dimensions(slot, axis, axis + 1); }
  /// Joins lists.
  Name Join(const Names& lists);
  /// 0, 1 and so on in int64, short of the one number in a list.
  Name Count(const Name& length);
  /// Whether each index along an axis of input 0 lies below `lengths`, which is int64 and
  /// broadcasts against that input.
  Name WithinLengths(int64_t axis, const Name& lengths);

  /// A QuantizeLinear and a DequantizeLinear, unless the tensor lies on that grid already.
  Name Round(const Name& tensor, const Grid& grid);
  std::optional<Grid> GridOf(const Name& tensor) const;

 private:
  Names Append(const std::string& op, Names inputs, OnnxAttributes attributes, int outputs);

  Exporter& exporter_;
  const Node& node_;
  NodeFacts facts_;
};

}  // namespace octavo::onnx_io
