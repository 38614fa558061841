#include "graph/infer.h"

#include <algorithm>

#include "core/check.h"
#include "core/dtype.h"
#include "core/limits.h"
#include "core/shape.h"
#include "graph/attributes.h"
#include "graph/candidates.h"
#include "graph/control_flow.h"
#include "graph/operator.h"
#include "graph/properties.h"

namespace octavo {
namespace {

constexpr int64_t kSmallConstant = 4096;
/// Another sweep helps only where a later node fills in a variable that an earlier one reads.
constexpr int kMostSweeps = 3;

/// The tables of one node, which inference writes to.
struct NodeTables {
  const Node& node;
  std::vector<ValueInfo*> inputs;
  std::span<ValueInfo> outputs;

  SlotKind kind(size_t slot) const { return node.slots()[slot].kind; }
};

NodeTables TablesOf(const Graph& graph, const NodePtr& node, std::vector<ValueInfo>& infos) {
  NodeTables tables{
      *node, {}, std::span(infos).subspan(graph.IdOf(Value{node}), node->num_outputs())};
  for (const Value& input : node->inputs()) tables.inputs.push_back(&infos[graph.IdOf(input)]);
  return tables;
}

void CheckShape(const Shape& shape) {
  OCTAVO_REQUIRE(Rank(shape) <= kMaxRank, "rank ", shape.size(), " is past the limit of ",
                 kMaxRank);
  OCTAVO_REQUIRE(std::ranges::all_of(shape, [](int64_t dim) { return dim >= kUnknownDim; }),
                 "no value can have the shape ", shape);
  NumElements(shape);  // Throws past the limit.
}

bool TakesDataRange(const Node& node) {
  return std::ranges::any_of(node.slots(), [&](const Slot& slot) {
    const int of = slot.kind == SlotKind::kRange ? node.FindSlot(slot.range_of) : -1;
    return slot.kind == SlotKind::kRange && (of < 0 || node.slots()[of].kind == SlotKind::kData);
  });
}

/// Only a quantizer takes a range together with float data.
bool ReadsCodes(const Node& node) {
  return TakesDataRange(node) && (!node.op()->reference_op.empty() || node.num_outputs() == 1);
}

void InferTypes(const NodeTables& tables) {
  const auto settle = [](ValueInfo& info, DType dtype) { info.dtype = info.dtype.value_or(dtype); };
  for (size_t i = 0; i < tables.inputs.size(); ++i) {
    if (tables.kind(i) != SlotKind::kData || tables.inputs[i]->dtype) continue;
    tables.inputs[i]->dtype = ReadsCodes(tables.node) ? DType::kUInt8 : DType::kFloat32;
  }
  InferContext context(tables.node, tables.inputs, tables.outputs);
  if (tables.node.op()->infer_type) tables.node.op()->infer_type(context);
  for (ValueInfo* input : tables.inputs) settle(*input, DType::kFloat32);
  for (ValueInfo& output : tables.outputs) {
    settle(output, tables.inputs.empty() ? DType::kFloat32 : *tables.inputs[0]->dtype);
  }
}

void InferShapes(const NodeTables& tables) {
  const Operator& op = *tables.node.op();
  size_t ranked = 0;
  size_t open = 0;
  for (size_t i = 0; i < tables.inputs.size(); ++i) {
    if (tables.kind(i) == SlotKind::kData) ++(tables.inputs[i]->shape ? ranked : open);
  }
  if (open > 0 && !(op.infers_inputs && ranked > 0)) return;
  InferContext context(tables.node, tables.inputs, tables.outputs);
  op.infer(context);
  for (const ValueInfo& output : tables.outputs) {
    if (output.shape) CheckShape(*output.shape);
  }
}

/// An operator that moves codes knows nothing of their scale, so it is carried over for it.
void CarryExplicitParams(const NodeTables& tables) {
  if (tables.inputs.empty() || !tables.inputs[0]->explicit_params || !MovesCodes(tables.node))
    return;
  for (ValueInfo& output : tables.outputs) {
    if (output.dtype == tables.inputs[0]->dtype && !output.explicit_params) {
      output.explicit_params = tables.inputs[0]->explicit_params;
    }
  }
}

void EvaluateWithOpenShapes(const NodeTables& tables, int64_t most) {
  std::vector<Datum> inputs;
  for (const ValueInfo* input : tables.inputs) {
    if (input->constant->size() > most) return;
    inputs.push_back({*input->constant});
  }
  const std::vector<Datum> values = tables.node.op()->evaluate(tables.node, inputs);
  for (size_t i = 0; i < values.size(); ++i) tables.outputs[i] = ValueInfo::Of(values[i].tensor);
}

void EvaluateIfConstant(const NodeTables& tables, Evaluate evaluate) {
  if (ControlOf(tables.node) != Control::kNone) return;
  const int64_t most = evaluate == Evaluate::kAllConstants ? kMaxElements : kSmallConstant;
  for (size_t i = 0; i < tables.inputs.size(); ++i) {
    if (tables.kind(i) != SlotKind::kLabel && !tables.inputs[i]->constant) return;
  }
  if (tables.node.op()->evaluate) return EvaluateWithOpenShapes(tables, most);
  for (const ValueInfo& output : tables.outputs) {
    if (!output.shape || !IsKnown(*output.shape) || NumElements(*output.shape) > most) return;
  }
  std::vector<Tensor> values = RunOnConstants({tables.node, tables.inputs, tables.outputs});
  for (size_t i = 0; i < values.size(); ++i) tables.outputs[i].constant = std::move(values[i]);
}

void Settle(const NodeTables& tables, Evaluate evaluate) {
  try {
    InferTypes(tables);
    InferShapes(tables);
    CarryExplicitParams(tables);
    EvaluateIfConstant(tables, evaluate);
  } catch (const std::exception&) {
    RethrowWithContext(Describe(tables.node));
  }
}

ValueInfo LeafInfo(const Node& node, const InfoMap& known) {
  if (node.is_constant()) return ValueInfo::Of(*node.spec().constant);
  ValueInfo declared = DeclaredInfo(node);
  const auto given = known.find(node.name());
  if (given == known.end()) return declared;
  ValueInfo info = given->second;
  if (!info.dtype) info.dtype = declared.dtype;
  if (!info.shape) info.shape = std::move(declared.shape);
  return info;
}

}  // namespace

GraphFacts Infer(const Graph& graph, const InfoMap& known, Evaluate evaluate) {
  std::vector<ValueInfo> infos(graph.num_values());
  std::vector<NodePtr> open;
  for (const NodePtr& node : graph.nodes()) {
    if (node->op() != nullptr) {
      open.push_back(node);
      continue;
    }
    ValueInfo& info = infos[graph.IdOf(Value{node})] = LeafInfo(*node, known);
    if (info.shape && !info.constant)
      WithContext(Describe(*node), [&] { CheckShape(*info.shape); });
  }
  std::optional<Scopes> scopes;
  for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
    const size_t settled = std::erase_if(open, [&](const NodePtr& node) {
      const NodeTables tables = TablesOf(graph, node, infos);
      try {
        Settle(tables, evaluate);
      } catch (const Error&) {
        // A branch need not suit inputs for which it is not taken. It fails if it runs.
        if (!scopes) scopes = FindScopes(graph);
        if (scopes->scope_of[graph.IdOf(*node)] == 0) throw;
        for (ValueInfo& output : tables.outputs) output = {.dtype = output.dtype};
        return true;
      }
      return tables.outputs[0].shape.has_value();
    });
    if (settled == 0) break;
  }
  for (ValueInfo& info : infos) info.dtype = info.dtype.value_or(DType::kFloat32);
  return {graph, std::move(infos)};
}

NodeFacts GraphFacts::Of(const Node& node) const {
  // NodeFacts gives no way to write through these.
  auto& infos = const_cast<std::vector<ValueInfo>&>(infos_);
  NodeTables tables = TablesOf(*graph_, graph_->nodes()[graph_->IdOf(node)], infos);
  return {node, std::move(tables.inputs), tables.outputs};
}

int64_t GraphFacts::Multiplies(const Node& node) const {
  if (node.op() == nullptr || !node.op()->multiplies) return 0;
  const NodeFacts facts = Of(node);
  const auto known = [](const ValueInfo& info) { return info.shape && IsKnown(*info.shape); };
  for (int i = 0; i < facts.num_inputs(); ++i) {
    if (!known(facts.input(i))) return 0;
  }
  return known(facts.output()) ? node.op()->multiplies(facts) : 0;
}

InfoMap WithShapes(const ShapeMap& shapes) {
  InfoMap infos;
  for (const auto& [name, shape] : shapes) infos[name].shape = shape;
  return infos;
}

ValueInfo DeclaredInfo(const Node& variable) {
  ValueInfo info;
  const Attributes& attributes = variable.attributes();
  try {
    if (const auto text = attributes.find("__shape__"); text != attributes.end()) {
      // MXNet writes () for a shape that it knows nothing about.
      Shape shape = ParseAttribute<Shape>(text->second);
      std::ranges::replace(shape, 0, kUnknownDim);
      if (!shape.empty()) info.shape = std::move(shape);
    }
    if (const auto text = attributes.find("__dtype__"); text != attributes.end()) {
      const std::string& type = text->second;
      if (!type.empty() && type[0] >= 'a') {
        info.dtype = ParseDType(type);
      } else if (const auto flag = ParseAttribute<int64_t>(type); flag != -1) {
        info.dtype = FromTypeFlag(flag);
      }
    }
  } catch (const Error&) {
    RethrowWithContext(Describe(variable));
  }
  return info;
}

std::vector<ValueInfo> InferNode(const Node& node, std::vector<ValueInfo> inputs,
                                 Evaluate evaluate) {
  OCTAVO_REQUIRE(inputs.size() == node.inputs().size(), Describe(node), " takes ",
                 node.inputs().size(), " inputs, not ", inputs.size());
  std::vector<ValueInfo> outputs(node.num_outputs());
  NodeTables tables{node, {}, outputs};
  for (ValueInfo& input : inputs) tables.inputs.push_back(&input);
  Settle(tables, evaluate);
  return outputs;
}

std::vector<ValueInfo> InferShapesOfNode(const Node& node, std::vector<ValueInfo>& inputs,
                                         std::vector<ValueInfo> outputs) {
  for (ValueInfo& output : outputs) {
    if (!output.constant) output.shape.reset();
  }
  NodeTables tables{node, {}, outputs};
  for (ValueInfo& input : inputs) tables.inputs.push_back(&input);
  InferShapes(tables);
  return outputs;
}

std::vector<Tensor> EvaluateNode(const Node& node, const std::vector<Tensor>& inputs) {
  std::vector<ValueInfo> infos;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const bool is_label = i < node.slots().size() && node.slots()[i].kind == SlotKind::kLabel;
    infos.push_back(is_label ? ValueInfo() : ValueInfo::Of(inputs[i]));
  }
  std::vector<Tensor> outputs;
  for (const ValueInfo& info : InferNode(node, std::move(infos), Evaluate::kAllConstants)) {
    OCTAVO_REQUIRE(info.constant, Describe(node), ": its shape does not follow from its inputs");
    outputs.push_back(*info.constant);
  }
  return outputs;
}

}  // namespace octavo
