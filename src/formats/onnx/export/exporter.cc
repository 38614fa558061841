#include "formats/onnx/export/exporter.h"

#include <algorithm>
#include <set>

#include "core/shape.h"
#include "formats/onnx/export/control_flow.h"
#include "formats/onnx/structure.h"

namespace octavo::onnx_io {
namespace {

InfoMap WithOpenSizes(InfoMap inputs) {
  for (auto& [name, info] : inputs) std::ranges::fill(info.shape.value(), kUnknownDim);
  return inputs;
}

void RequireRules(const Graph& graph) {
  std::set<std::string> listed;
  std::vector<std::string> entries;
  for (const NodePtr& node : graph.nodes()) {
    if (node->op() == nullptr || AllExportRules().contains(node->op()->name)) continue;
    if (!listed.insert(node->op()->name).second) continue;
    entries.push_back(
        Cat(node->op()->name, " (node ", Quote(node->name()),
            node->inputs().empty() ? "" : ", cut at " + Quote(NameOf(node->inputs()[0])), ")"));
  }
  OCTAVO_REQUIRE(entries.empty(), "cannot write as ONNX: ", Join(entries, "; "),
                 ". To cut the model, give --output-name, or `outputs` when loading");
}

/// Whether each output element is one of the first input's.
bool OnlyMovesValues(const std::string& op, const OnnxAttributes& attributes) {
  if (op == "Resize") {
    return std::get<std::string>(attributes.at("mode")) == "nearest" &&
           !attributes.contains("extrapolation_value");
  }
  static const std::set<std::string> kMovers = {
      "DepthToSpace", "Expand",  "Flatten",   "Gather",   "GlobalMaxPool",
      "MaxPool",      "Reshape", "Slice",     "Split",    "SpaceToDepth",
      "Squeeze",      "Tile",    "Transpose", "Unsqueeze"};
  return kMovers.contains(op);
}

}  // namespace

const ExportRules& AllExportRules() {
  static const ExportRules kRules = [] {
    ExportRules rules;
    AddLayerRules(rules);
    AddPoolingRules(rules);
    AddNormalizationRules(rules);
    AddElementwiseRules(rules);
    AddReductionRules(rules);
    AddShapeRules(rules);
    AddMovementRules(rules);
    AddResizeRules(rules);
    AddSamplingRules(rules);
    AddSequenceRules(rules);
    AddControlFlowRules(rules);
    AddQuantizationRules(rules);
    return rules;
  }();
  return kRules;
}

std::string NamePool::Take(const std::string& wanted) {
  const auto [entry, is_new] = taken_.try_emplace(wanted, 0);
  int& suffix = entry->second;
  std::string name = wanted;
  for (bool taken = !is_new; taken; taken = !taken_.try_emplace(name, 0).second) {
    name = Cat(wanted, '_', ++suffix);
  }
  return name;
}

Exporter::Exporter(const Graph& graph, const InfoMap& inputs, bool relies_on_sizes)
    : graph_(graph),
      declared_(Infer(graph, inputs)),
      always_(Infer(graph, relies_on_sizes ? inputs : WithOpenSizes(inputs))),
      tensors_(graph.num_values()) {
  RequireRules(graph);
  tensor_names_.Take("");
  for (const NodePtr& input : graph.inputs()) tensor_names_.Take(input->name());
  std::map<std::string, Value> outputs;
  for (const auto& [name, value] : graph.outputs()) {
    if (value.node->is_variable() && name == NameOf(value)) continue;
    const auto [entry, is_new] = outputs.emplace(name, value);
    OCTAVO_REQUIRE(is_new ? tensor_names_.Take(name) == name : entry->second == value,
                   "two of the inputs and outputs are named ", Quote(name));
    if (value.node->op() != nullptr) output_names_.emplace(value, name);
  }
}

const Name& Exporter::TensorOf(const Value& value) const {
  const Name& tensor = tensors_[graph_.IdOf(value)];
  OCTAVO_REQUIRE(!tensor.empty(), "cannot write the value ", Quote(NameOf(value)), " as ONNX");
  return tensor;
}

OnnxPort Exporter::PortOf(const std::string& name, const Value& value) const {
  const ValueInfo& info = declared_[value];
  OCTAVO_REQUIRE(info.shape, "the rank of ", Quote(name), " is open, and ONNX needs it");
  return {name, info.dtype, info.shape};
}

void Exporter::AddLeaf(const NodePtr& node) {
  Name& tensor = tensors_[graph_.IdOf(Value{node})] = node->name();
  if (!node->is_constant()) return;
  tensor = tensor_names_.Take(node->name());
  onnx_.nodes.push_back({"Constant", "", {}, {tensor}, {{"value", *node->spec().constant}}});
}

void Exporter::Rename(size_t first_node, const Name& from, const Name& to) {
  for (size_t i = first_node; i < onnx_.nodes.size(); ++i) {
    std::ranges::replace(onnx_.nodes[i].inputs, from, to);
    std::ranges::replace(onnx_.nodes[i].outputs, from, to);
  }
  if (const auto grid = grids_.find(from); grid != grids_.end()) grids_[to] = Grid(grid->second);
}

void Exporter::AddOperator(const NodePtr& node) {
  const size_t first_node = onnx_.nodes.size();
  NodeExport out(*this, *node);
  const Names results = AllExportRules().at(node->op()->name)(out);
  std::set<Name> made;
  OnnxNode* main = nullptr;
  for (size_t i = first_node; i < onnx_.nodes.size(); ++i) {
    OnnxNode& added = onnx_.nodes[i];
    if (added.op == "Constant") continue;
    made.insert(added.outputs.begin(), added.outputs.end());
    if (main == nullptr || !added.op.ends_with("uantizeLinear")) main = &added;
  }
  if (main != nullptr) main->name = node_names_.Take(node->name());

  for (int index = 0; index < std::ssize(results); ++index) {
    const Value value = {node, index};
    Name& tensor = tensors_[graph_.IdOf(value)] = results[index];
    if (made.erase(tensor) == 0) continue;
    const auto output = output_names_.find(value);
    tensor = output != output_names_.end() ? output->second : tensor_names_.Take(NameOf(value));
    Rename(first_node, results[index], tensor);
  }
}

OnnxGraph Exporter::Run() && {
  for (const NodePtr& node : graph_.nodes()) {
    if (node->op() == nullptr) {
      AddLeaf(node);
    } else {
      WithContext(Describe(*node), [&] { AddOperator(node); });
    }
  }
  for (const NodePtr& input : graph_.inputs()) {
    onnx_.inputs.push_back(PortOf(input->name(), {input}));
  }
  std::set<std::string> written;
  for (const auto& [name, value] : graph_.outputs()) {
    if (TensorOf(value) != name && written.insert(name).second) {
      onnx_.nodes.push_back({"Identity", node_names_.Take(name), {TensorOf(value)}, {name}});
    }
    onnx_.outputs.push_back(PortOf(name, value));
  }
  std::vector<const OnnxNode*> needed = NeededNodes(onnx_);
  std::ranges::sort(needed);
  OnnxGraph graph{.inputs = onnx_.inputs, .outputs = onnx_.outputs};
  for (const OnnxNode* node : needed) graph.nodes.push_back(*node);
  return NestControlFlow(std::move(graph), tensor_names_);
}

NodeExport::NodeExport(Exporter& exporter, const Node& node)
    : exporter_(exporter), node_(node), facts_(exporter.always_.Of(node)) {}

const Name& NodeExport::In(SlotRef slot) const {
  return exporter_.TensorOf(node_.inputs()[slot.In(node_)]);
}

Names NodeExport::AllInputs() const {
  Names names;
  for (const Value& input : node_.inputs()) names.push_back(exporter_.TensorOf(input));
  return names;
}

std::string NodeExport::Text(const std::string& name) const {
  if (node_.attributes().contains(name)) return node_.attributes().at(name);
  const std::vector<ParameterInfo>& fields = node_.op()->parameters.fields;
  const auto field = std::ranges::find(fields, name, &ParameterInfo::name);
  OCTAVO_REQUIRE(field != fields.end(), "it has no parameter ", Quote(name));
  return field->default_value.value();
}

int64_t NodeExport::Axis(const std::string& name) const {
  return NormalizeAxis(Parameter<int64_t>(name), RankOf(0));
}

Names NodeExport::Append(const std::string& op, Names inputs, OnnxAttributes attributes,
                         int outputs) {
  const std::string stem = Cat(node_.name(), '_', op);
  OnnxNode added = {
      op, exporter_.node_names_.Take(stem), std::move(inputs), {}, std::move(attributes)};
  while (!added.inputs.empty() && added.inputs.back().empty()) added.inputs.pop_back();
  for (int i = 0; i < outputs; ++i) added.outputs.push_back(exporter_.tensor_names_.Take(stem));
  return exporter_.onnx_.nodes.emplace_back(std::move(added)).outputs;
}

Names NodeExport::EmitAll(const std::string& op, Names inputs, OnnxAttributes attributes,
                          int outputs) {
  const std::optional<Grid> grid =
      OnlyMovesValues(op, attributes) && (outputs == 1 || op == "Split") ? GridOf(inputs.front())
                                                                         : std::nullopt;
  Names results = Append(op, std::move(inputs), std::move(attributes), outputs);
  if (grid) {
    for (Name& result : results) result = Round(result, *grid);
  }
  return results;
}

Name NodeExport::Emit(const std::string& op, Names inputs, OnnxAttributes attributes) {
  return EmitAll(op, std::move(inputs), std::move(attributes), 1).front();
}

Name NodeExport::Constant(const Tensor& tensor) {
  return Append("Constant", {}, {{"value", tensor}}, 1).front();
}

Name NodeExport::Scalar(double number, std::optional<DType> dtype) {
  return Constant(Tensor({}, std::vector{number}).As(dtype.value_or(facts_.output_dtype())));
}

Name NodeExport::Ints(const Shape& numbers) {
  return Constant(Tensor({std::ssize(numbers)}, numbers));
}

Name NodeExport::Floats(const std::vector<float>& numbers) {
  return Constant(Tensor({std::ssize(numbers)}, numbers));
}

Name NodeExport::Cast(const Name& tensor, DType from, DType to) {
  return from == to ? tensor : Emit("Cast", {tensor}, {{"to", OnnxTypeCode(to)}});
}

Name NodeExport::Reshape(const Name& tensor, const Shape& shape) {
  const int64_t copied = std::ranges::count(shape, 0);
  const int64_t open = std::ranges::find(shape, -1) - shape.begin();
  if (copied == 0 || open == Rank(shape) || IsKnown(declared().shape(0))) {
    return Emit("Reshape", {tensor, Ints(shape)});
  }
  // ONNX cannot infer a dimension beside an empty one.
  const Shape before(shape.begin(), shape.begin() + open);
  const Shape after(shape.begin() + open + 1, shape.end());
  const int64_t given =
      Product(before, static_cast<int>(copied), Rank(before)) * NumElements(after);
  const Name rest = Emit("ReduceProd", {Emit("Shape", {tensor}, {{"start", copied}})});
  return ReshapeToSizes(tensor, Join({Emit("Shape", {tensor}, {{"end", copied}}),
                                      Ints({before.begin() + copied, before.end()}),
                                      Emit("Div", {rest, Ints({given})}), Ints(after)}));
}

Name NodeExport::ReshapeToSizes(const Name& tensor, const Name& sizes) {
  return Emit("Reshape", {tensor, sizes}, {{"allowzero", int64_t{1}}});
}

Name NodeExport::Transpose(const Name& tensor, const Shape& axes) {
  return std::ranges::is_sorted(axes) ? tensor : Emit("Transpose", {tensor}, {{"perm", axes}});
}

Name NodeExport::Dimensions(SlotRef slot, int64_t begin, int64_t end) {
  const Shape dims(facts_.shape(slot).begin() + begin, facts_.shape(slot).begin() + end);
  if (IsKnown(dims)) return Ints(dims);
  return Emit("Shape", {In(slot)}, {{"start", begin}, {"end", end}});
}

Name NodeExport::Join(const Names& lists) {
  if (lists.empty()) return Ints({});
  return lists.size() == 1 ? lists.front() : Emit("Concat", lists, {{"axis", int64_t{0}}});
}

Name NodeExport::Count(const Name& length) {
  return Emit("Range", {Scalar(0, DType::kInt64), Reshape(length, {}), Scalar(1, DType::kInt64)});
}

Name NodeExport::WithinLengths(int64_t axis, const Name& lengths) {
  const Name indices = Count(Dimension(0, axis));
  Shape along_axis(RankOf(0) - axis, 1);
  along_axis[0] = -1;
  return Emit("Less", {Reshape(indices, along_axis), lengths});
}

std::optional<Grid> NodeExport::GridOf(const Name& tensor) const {
  const auto found = exporter_.grids_.find(tensor);
  return found == exporter_.grids_.end() ? std::nullopt : std::optional(found->second);
}

Name NodeExport::Round(const Name& tensor, const Grid& grid) {
  if (GridOf(tensor) == grid) return tensor;
  const Name scale = Scalar(grid.params.scale, DType::kFloat32);
  const Name zero_point = Scalar(grid.params.zero_point, grid.dtype);
  const Name codes = Append("QuantizeLinear", {tensor, scale, zero_point}, {}, 1).front();
  Name rounded = Append("DequantizeLinear", {codes, scale, zero_point}, {}, 1).front();
  exporter_.grids_[rounded] = grid;
  return rounded;
}

}  // namespace octavo::onnx_io
