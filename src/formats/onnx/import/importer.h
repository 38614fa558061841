#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/check.h"
#include "formats/onnx/message.h"
#include "graph/attributes.h"
#include "graph/registry.h"
#include "graph/value_info.h"

namespace octavo::onnx_io {

class NodeImport;
using Values = std::vector<Value>;

/// Gives the values of a node's outputs. It may leave out optional ones at the end.
using ImportRule = std::function<Values(NodeImport&)>;
using ImportRules = std::map<std::string, ImportRule>;

/// By ONNX's operator name.
const ImportRules& AllImportRules();
void AddLayerRules(ImportRules& rules);
void AddPoolingRules(ImportRules& rules);
void AddNormalizationRules(ImportRules& rules);
void AddElementwiseRules(ImportRules& rules);
void AddReductionRules(ImportRules& rules);
void AddShapeRules(ImportRules& rules);
void AddMovementRules(ImportRules& rules);
void AddControlRules(ImportRules& rules);
void AddBranchRule(ImportRules& rules);
void AddLoopRules(ImportRules& rules);
void AddDynamicShapeRules(ImportRules& rules);
void AddSequenceRules(ImportRules& rules);
void AddAttentionRules(ImportRules& rules);
void AddEinsumRule(ImportRules& rules);
void AddFusedAttentionRules(ImportRules& rules);
void AddFusionRules(ImportRules& rules);
void AddIntegerProductRules(ImportRules& rules);
void AddQuantizationRules(ImportRules& rules);

/// Floats of every width run as float32.
DType RunType(DType stored);

/// 8-bit codes that stand for `real`, rounded with one scale and zero point.
struct Rounded {
  Value real;
  QuantParams params;
};

/// Builds a graph from ONNX nodes that come in order, and infers as it goes.
class Importer {
 public:
  /// With `fixes_ranks`, a Squeeze without axes leaves open dimensions alone.
  Importer(const Registry& registry, const OnnxModel& model, bool fixes_ranks)
      : registry_(registry), model_(model), fixes_ranks_(fixes_ranks) {}

  bool fixes_ranks() const { return fixes_ranks_; }

  Value AddInput(const OnnxPort& port);
  void AddNode(const OnnxNode& node);
  /// The value of a tensor of the file.
  const Value& Find(const std::string& tensor) const;
  /// Adds a subgraph's nodes and gives its outputs. Unless it is certain to run, it need not suit
  /// the declared sizes.
  Values AddBody(const OnnxGraph& body, const Values& arguments, bool is_certain = false);
  /// What holds at any size of the inputs.
  const ValueInfo& Always(const Value& value) const { return FactsOf(value).always; }
  bool IsSequence(const Value& value) const { return FactsOf(value).is_sequence; }
  /// A value that is new in each run, and in each iteration of the loop being read. Null in a model
  /// without inputs.
  const Value& changing_value() const { return changing_value_; }

 private:
  friend class NodeImport;

  struct Facts {
    /// What holds at any size of the inputs.
    ValueInfo always;
    /// What holds at the sizes that the file declares.
    ValueInfo declared;
    bool is_sequence = false;
  };

  /// A sequence where the node takes a tensor is an error.
  bool GivesSequence(const Node& node, int output) const;
  Value Remember(NodePtr node, std::vector<Facts> facts);
  const Facts& FactsOf(const Value& value) const { return facts_.at(value.node)[value.index]; }

  const Registry& registry_;
  const OnnxModel& model_;
  bool fixes_ranks_;
  std::unordered_map<NodePtr, std::vector<Facts>> facts_;
  std::unordered_map<std::string, Value> tensors_;
  /// Why an optional output has no value.
  std::unordered_map<std::string, std::string> missing_;
  std::map<Value, Rounded> rounded_;
  Value changing_value_;
  int nesting_ = 0;
  bool is_conditional_ = false;
  int64_t body_nodes_ = 0;
};

/// One ONNX node on its way in: what a rule reads and builds with.
class NodeImport {
 public:
  NodeImport(Importer& importer, const OnnxNode& node);

  const OnnxNode& node() const { return node_; }
  int64_t opset() const { return importer_.model_.opset; }
  Importer& importer() const { return importer_; }

  /// All of them, none being left out.
  const Values& inputs() const;
  size_t num_inputs() const { return inputs_.size(); }
  bool Has(size_t input) const { return input < inputs_.size() && inputs_[input].node != nullptr; }
  const Value& Input(size_t index) const;
  /// Null if it is left out.
  Value InputIfGiven(size_t index) const { return Has(index) ? inputs_[index] : Value{}; }
  /// For a rule that hands the node on to another.
  void ReplaceInputs(Values inputs) { inputs_ = std::move(inputs); }
  /// An input that must not depend on the model's inputs.
  const Tensor& ConstantInput(size_t index, const char* what) const;
  bool HasOutput(size_t index) const;

  bool HasAttribute(const std::string& name) const { return node_.attributes.contains(name); }
  template <class T>
  const T& Attribute(const std::string& name) const {
    const T* value = std::get_if<T>(&FindAttribute(name));
    OCTAVO_REQUIRE(value != nullptr, "the attribute ", Quote(name), " has the wrong type");
    return *value;
  }
  int64_t Int(const std::string& name, int64_t otherwise) const;
  float Float(const std::string& name, float otherwise) const;
  std::string Text(const std::string& name, const std::string& otherwise) const;
  const OnnxGraph& Subgraph(const std::string& name) const;
  /// Empty if there is none.
  Shape Ints(const std::string& name) const;
  /// A list that old opsets give as an attribute and new ones as a constant input.
  Shape IntsOrInput(const char* name, size_t input) const;

  DType TypeOf(const Value& value) const;
  int RankOf(const Value& value) const;
  /// The dimensions that hold at any size of the model's inputs.
  const Shape& ShapeOf(const Value& value) const;
  /// What holds at the sizes that the file declares. A rule must not fix those without need.
  const ValueInfo& Declared(const Value& value) const { return importer_.FactsOf(value).declared; }
  const Shape& DeclaredShape(const Value& value) const;
  /// A dimension of an input: as declared, or else as the file notes it, or else unknown.
  int64_t StatedDim(size_t input, int axis) const;

  /// Adds a node, or constants if its outputs are known now.
  Values ApplyAll(const std::string& op, Values inputs, Attributes attributes = {});
  Value Apply(const std::string& op, Values inputs, Attributes attributes = {});
  /// In the type that the tensor runs as.
  Value Constant(const Tensor& tensor);
  /// A constant of rank 0.
  Value Scalar(double number, DType dtype = DType::kFloat32);
  Value IntList(const Shape& numbers);
  Value Cast(const Value& value, DType dtype);
  /// To dimensions in the notation of the Reshape operator.
  Value Reshape(const Value& value, const Shape& shape);
  Value Transpose(const Value& value, const Shape& axes);
  /// `op` is sum, mean, max, min or prod. No axes means all.
  Value Reduce(const std::string& op, const Value& value, const Shape& axes, bool keep = true);
  /// For the operators named `_*_scalar`.
  Value ApplyScalar(const std::string& op, const Value& value, float scalar);
  /// The size of an axis as a list of one number.
  Value Extent(const Value& value, int axis);
  /// 0, 1 and so on in int64, as many as an axis is long.
  Value Indices(const Value& value, int axis);
  /// The bool result of the operator `broadcast_<relation>`.
  Value Compare(const std::string& relation, const Value& a, const Value& b);

  /// Null unless the value is known to be the codes of a float value.
  const Rounded* FindRounded(const Value& codes) const;
  void SetRounded(const Value& codes, Rounded rounded);

  /// Names an output that the rule goes on to read, which would otherwise be computed twice.
  Value AsOutput(size_t index, const Value& value);
  /// Gives what the rule made the names of the node and its outputs.
  Values Name(Values results);

 private:
  const OnnxAttribute& FindAttribute(const std::string& name) const;
  std::string NextName();
  Values Add(const NodePtr& made);
  Value NamedConstant(const std::string& name, const Tensor& tensor);
  NodePtr Renamed(const NodePtr& made, const Values& results);

  Importer& importer_;
  const OnnxNode& node_;
  Values inputs_;
  /// The nodes that this import has added.
  std::vector<const Node*> made_;
  /// By output, what AsOutput has named.
  std::map<size_t, Value> named_early_;
  int names_used_ = 0;
};

/// The elements of an integer tensor.
Shape ToInts(const Tensor& tensor);
/// The one element of a tensor.
float ToFloat(const Tensor& tensor);

}  // namespace octavo::onnx_io
