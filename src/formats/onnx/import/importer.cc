#include "formats/onnx/import/importer.h"

#include <algorithm>

#include "core/dtype.h"
#include "core/limits.h"
#include "core/shape.h"
#include "formats/onnx/import/formulas.h"
#include "formats/onnx/import/known_attributes.h"
#include "formats/onnx/structure.h"
#include "formats/onnx/symbols.h"
#include "graph/infer.h"

namespace octavo::onnx_io {
namespace {

/// Takes the node's description off an error: the file has no node of that name.
template <class Work>
auto WithoutNodeContext(const std::string& name, const std::string& op, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    const std::string context = Cat("node ", Quote(name), " (", op, "): ");
    const std::string_view message = error.what();
    Fail(message.substr(message.starts_with(context) ? context.size() : 0));
  }
}

}  // namespace

const ImportRules& AllImportRules() {
  static const ImportRules kRules = [] {
    ImportRules rules;
    AddLayerRules(rules);
    AddPoolingRules(rules);
    AddNormalizationRules(rules);
    AddElementwiseRules(rules);
    AddReductionRules(rules);
    AddShapeRules(rules);
    AddMovementRules(rules);
    AddControlRules(rules);
    AddBranchRule(rules);
    AddLoopRules(rules);
    AddDynamicShapeRules(rules);
    AddSequenceRules(rules);
    AddAttentionRules(rules);
    AddEinsumRule(rules);
    AddFusedAttentionRules(rules);
    AddFusionRules(rules);
    AddIntegerProductRules(rules);
    AddIndexingRules(rules);
    AddLossRules(rules);
    AddNgramRule(rules);
    AddRandomRules(rules);
    AddSamplingRules(rules);
    AddSignalRules(rules);
    // Last, since they build on the others.
    AddBitRules(rules);
    AddQuantizationRules(rules);
    return rules;
  }();
  return kRules;
}

DType RunType(DType stored) { return IsFloat(stored) ? DType::kFloat32 : stored; }

Shape ToInts(const Tensor& tensor) {
  OCTAVO_REQUIRE(!IsFloat(tensor.dtype()), "expected integers, got ", tensor.dtype());
  const Tensor wide = tensor.As(DType::kInt64);
  return {wide.values<int64_t>().begin(), wide.values<int64_t>().end()};
}

float ToFloat(const Tensor& tensor) {
  OCTAVO_REQUIRE(tensor.size() == 1, "expected one number, got the shape ", tensor.shape());
  return tensor.As(DType::kFloat32).values<float>()[0];
}

Value Importer::Remember(NodePtr node, std::vector<Facts> facts) {
  facts_[node] = std::move(facts);
  return {std::move(node), 0};
}

Value Importer::AddInput(const OnnxPort& port) {
  OCTAVO_REQUIRE(port.dtype, "the input ", Quote(port.name), " is no tensor of a supported type");
  const DType dtype = RunType(*port.dtype);
  Attributes attributes = {{"__dtype__", FormatAttribute(TypeFlag(dtype))}};
  Facts facts{.always = {.dtype = dtype}, .declared = {.dtype = dtype, .shape = port.shape}};
  if (port.shape) {
    OCTAVO_REQUIRE(Rank(*port.shape) <= kMaxRank, "the input ", Quote(port.name),
                   " is past the limit of rank ", kMaxRank);
    WithContext("input " + Quote(port.name), [&] { NumElements(*port.shape); });
    attributes["__shape__"] = FormatAttribute(*port.shape);
    attributes[kDeclaredKey] = "True";
    facts.always.shape = Shape(port.shape->size(), kUnknownDim);
  }
  const Value input = Remember(MakeVariable(port.name, attributes).node, {facts});
  if (changing_value_.node == nullptr) changing_value_ = input;
  return tensors_[port.name] = input;
}

void Importer::AddNode(const OnnxNode& node) {
  WithContext(Describe(node), [&] {
    const auto rule = AllImportRules().find(node.op);
    OCTAVO_REQUIRE(rule != AllImportRules().end(), "the operator is not supported");
    RequireKnownAttributes(node);
    NodeImport import(*this, node);
    const Values results = import.Name(rule->second(import));
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (i < results.size()) {
        tensors_[node.outputs[i]] = results[i];
      } else {
        missing_[node.outputs[i]] = Cat("output ", i, " of ", Describe(node), " is not supported");
      }
    }
  });
}

const Value& Importer::Find(const std::string& tensor) const {
  if (const auto found = tensors_.find(tensor); found != tensors_.end()) return found->second;
  if (missing_.contains(tensor)) Fail(missing_.at(tensor));
  Fail("nothing gives the tensor ", Quote(tensor));
}

NodeImport::NodeImport(Importer& importer, const OnnxNode& node)
    : importer_(importer), node_(node) {
  for (const std::string& name : node.inputs) {
    inputs_.push_back(name.empty() ? Value{} : importer.Find(name));
  }
}

const Values& NodeImport::inputs() const {
  for (size_t index = 0; index < std::max<size_t>(inputs_.size(), 1); ++index) Input(index);
  return inputs_;
}

const Value& NodeImport::Input(size_t index) const {
  OCTAVO_REQUIRE(Has(index), "input ", index, " is missing");
  return inputs_[index];
}

const Tensor& NodeImport::ConstantInput(size_t index, const char* what) const {
  const Tensor* constant = ConstantOf(Input(index));
  OCTAVO_REQUIRE(constant != nullptr, "the input '", what, "' must be a constant");
  return *constant;
}

bool NodeImport::HasOutput(size_t index) const {
  return index < node_.outputs.size() && !node_.outputs[index].empty();
}

const OnnxAttribute& NodeImport::FindAttribute(const std::string& name) const {
  OCTAVO_REQUIRE(HasAttribute(name), "the attribute ", Quote(name), " is missing");
  const OnnxAttribute& attribute = node_.attributes.at(name);
  if (const auto* unreadable = std::get_if<Unreadable>(&attribute)) Fail(unreadable->reason);
  return attribute;
}

int64_t NodeImport::Int(const std::string& name, int64_t otherwise) const {
  return HasAttribute(name) ? Attribute<int64_t>(name) : otherwise;
}

float NodeImport::Float(const std::string& name, float otherwise) const {
  return HasAttribute(name) ? Attribute<float>(name) : otherwise;
}

std::string NodeImport::Text(const std::string& name, const std::string& otherwise) const {
  return HasAttribute(name) ? Attribute<std::string>(name) : otherwise;
}

Shape NodeImport::Ints(const std::string& name) const {
  return HasAttribute(name) ? Attribute<Shape>(name) : Shape{};
}

Shape NodeImport::IntsOrInput(const char* name, size_t input) const {
  return Has(input) ? ToInts(ConstantInput(input, name)) : Ints(name);
}

DType NodeImport::TypeOf(const Value& value) const {
  return importer_.FactsOf(value).always.dtype.value();
}

int NodeImport::RankOf(const Value& value) const { return Rank(DeclaredShape(value)); }

const Shape& NodeImport::ShapeOf(const Value& value) const {
  const std::optional<Shape>& shape = importer_.FactsOf(value).always.shape;
  return shape ? *shape : DeclaredShape(value);
}

const Shape& NodeImport::DeclaredShape(const Value& value) const {
  OCTAVO_REQUIRE(Declared(value).shape, "the rank of ", Quote(NameOf(value)),
                 " is not known; the file must declare the ranks of its inputs");
  return *Declared(value).shape;
}

int64_t NodeImport::StatedDim(size_t input, int axis) const {
  const Shape& declared = DeclaredShape(Input(input));
  const auto& noted = importer_.model_.graph.noted_shapes;
  const auto found = noted.find(node_.inputs[input]);
  const bool is_noted = found != noted.end() && found->second.size() == declared.size();
  return declared[axis] == kUnknownDim && is_noted ? found->second[axis] : declared[axis];
}

std::string NodeImport::NextName() { return Cat(NameOf(node_), "_part", names_used_++); }

Values NodeImport::Add(const NodePtr& made) {
  std::vector<ValueInfo> always;
  std::vector<ValueInfo> declared;
  for (const Value& input : made->inputs()) {
    always.push_back(importer_.FactsOf(input).always);
    declared.push_back(importer_.FactsOf(input).declared);
  }
  always = InferNode(*made, std::move(always), Evaluate::kAllConstants);
  const auto is_constant = [](const ValueInfo& info) { return info.constant.has_value(); };
  if (std::ranges::all_of(always, is_constant)) {
    Values constants;
    for (const ValueInfo& info : always)
      constants.push_back(NamedConstant(NextName(), *info.constant));
    return constants;
  }
  try {
    declared = InferNode(*made, std::move(declared), Evaluate::kSmallConstants);
  } catch (const Error&) {
    if (!importer_.is_conditional_) throw;
    declared = always;
  }
  std::vector<Importer::Facts> facts;
  for (int i = 0; i < made->num_outputs(); ++i) {
    facts.push_back({always[i], declared[i], importer_.GivesSequence(*made, i)});
  }
  made_.push_back(made.get());
  importer_.Remember(made, std::move(facts));
  return OutputsOf(made);
}

Values NodeImport::ApplyAll(const std::string& op, Values inputs, Attributes attributes) {
  const std::string name = NextName();
  return WithoutNodeContext(name, op, [&] {
    return Add(MakeNode({.op = &importer_.registry_.Get(op),
                         .name = name,
                         .attributes = std::move(attributes),
                         .inputs = std::move(inputs),
                         .output_names = {name},
                         .origins = {{NameOf(node_), node_.op, name}}}));
  });
}

Value NodeImport::Apply(const std::string& op, Values inputs, Attributes attributes) {
  return ApplyAll(op, std::move(inputs), std::move(attributes)).front();
}

Value NodeImport::NamedConstant(const std::string& name, const Tensor& tensor) {
  const ValueInfo info = ValueInfo::Of(tensor);
  return importer_.Remember(MakeConstant(name, tensor).node, {{info, info}});
}

Value NodeImport::Constant(const Tensor& tensor) {
  return NamedConstant(NextName(), tensor.As(RunType(tensor.dtype())));
}

Value NodeImport::Scalar(double number, DType dtype) {
  return Constant(Tensor({}, std::vector{number}).As(dtype));
}

Value NodeImport::IntList(const Shape& numbers) {
  return Constant(Tensor({std::ssize(numbers)}, numbers));
}

Value NodeImport::Cast(const Value& value, DType dtype) {
  if (TypeOf(value) == dtype) return value;
  if (const Tensor* constant = ConstantOf(value))
    return NamedConstant(NextName(), constant->As(dtype));
  return Apply("Cast", {value}, {{"dtype", FormatAttribute(dtype)}});
}

Value NodeImport::Reshape(const Value& value, const Shape& shape) {
  return Apply("Reshape", {value}, {{"shape", FormatAttribute(shape)}});
}

Value NodeImport::Transpose(const Value& value, const Shape& axes) {
  return Apply("transpose", {value}, {{"axes", FormatAttribute(axes)}});
}

Value NodeImport::Reduce(const std::string& op, const Value& value, const Shape& axes, bool keep) {
  Attributes attributes = {{"keepdims", FormatAttribute(keep)}};
  if (!axes.empty()) attributes["axis"] = FormatAttribute(axes);
  if (axes.empty() || std::ssize(axes) == RankOf(value)) attributes["allow_scalar"] = "True";
  return Apply(op, {value}, attributes);
}

Value NodeImport::ApplyScalar(const std::string& op, const Value& value, float scalar) {
  return Apply(op, {value}, {{"scalar", FormatAttribute(scalar)}});
}

Value NodeImport::Extent(const Value& value, int axis) {
  if (ShapeOf(value)[axis] != kUnknownDim) return IntList({ShapeOf(value)[axis]});
  return Apply("take", {Apply("shape_array", {value}), IntList({axis})});
}

Value NodeImport::Indices(const Value& value, int axis) {
  return Apply("onnx_Range", {Scalar(0, DType::kInt64), Reshape(Extent(value, axis), {}),
                              Scalar(1, DType::kInt64)});
}

Value NodeImport::Compare(const std::string& relation, const Value& a, const Value& b) {
  return Cast(Apply("broadcast_" + relation, {a, b}), DType::kBool);
}

const Rounded* NodeImport::FindRounded(const Value& codes) const {
  const auto found = importer_.rounded_.find(codes);
  return found == importer_.rounded_.end() ? nullptr : &found->second;
}

void NodeImport::SetRounded(const Value& codes, Rounded rounded) {
  importer_.rounded_.insert_or_assign(codes, std::move(rounded));
}

NodePtr NodeImport::Renamed(const NodePtr& made, const Values& results) {
  NodeSpec spec = made->spec();
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].node == made && HasOutput(i)) {
      spec.output_names[results[i].index] = node_.outputs[i];
    }
  }
  if (results.front().node == made) spec.name = NameOf(node_);
  spec.origins.front().output = spec.output_names.front();
  const NodePtr renamed = MakeNode(std::move(spec));
  return importer_.Remember(renamed, importer_.facts_.at(made)).node;
}

Value NodeImport::AsOutput(size_t index, const Value& value) {
  if (!HasOutput(index) || std::ranges::find(made_, value.node.get()) == made_.end()) return value;
  Values results(index + 1);
  results[index] = value;
  return named_early_[index] = {Renamed(value.node, results), value.index};
}

Values NodeImport::Name(Values results) {
  results.resize(std::min(results.size(), node_.outputs.size()));
  const Values unnamed = results;
  for (size_t i = 0; i < results.size(); ++i) {
    if (named_early_.contains(i)) continue;
    Value& result = results[i];
    const bool is_new = std::ranges::find(made_, result.node.get()) != made_.end();
    if (!is_new && importer_.IsSequence(result)) {
      named_early_[i] = result;
      continue;
    }
    // So that the file's name for a value that only passes through can still be asked for.
    if (!is_new && !result.node->is_constant()) result = Apply("_copy", {result});
  }
  Values named;
  std::unordered_map<NodePtr, NodePtr> renamed;
  for (size_t i = 0; i < results.size(); ++i) {
    if (named_early_.contains(i)) {
      named.push_back(results[i]);
      continue;
    }
    if (const Tensor* constant = ConstantOf(results[i])) {
      named.push_back(NamedConstant(node_.outputs[i], *constant));
      continue;
    }
    NodePtr& node = renamed[results[i].node];
    if (node == nullptr) node = Renamed(results[i].node, results);
    named.push_back({node, results[i].index});
    if (const Rounded* rounded = FindRounded(unnamed[i])) SetRounded(named.back(), *rounded);
  }
  return named;
}

}  // namespace octavo::onnx_io
