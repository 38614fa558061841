#include "formats/mxnet/formulas/file_call.h"

#include <algorithm>

#include "core/dtype.h"
#include "core/limits.h"
#include "core/shape.h"
#include "graph/infer.h"
#include "operator/tensor/dims.h"

namespace octavo::mxnet_io {

const ValueInfo& KnownValues::Of(const Value& value) {
  for (std::vector<NodePtr> pending = {value.node}; !pending.empty();) {
    const NodePtr node = pending.back();
    const size_t waiting = pending.size();
    for (const Value& input : node->inputs()) {
      if (!infos_.contains(input.node)) pending.push_back(input.node);
    }
    if (pending.size() > waiting) continue;
    pending.pop_back();
    if (infos_.contains(node)) continue;
    if (node->op() == nullptr) {
      ValueInfo info =
          node->is_constant() ? ValueInfo::Of(*ConstantOf({node})) : DeclaredInfo(*node);
      // A model also runs at other sizes than those that its inputs declare.
      if (info.shape && !info.constant) std::ranges::fill(*info.shape, kUnknownDim);
      infos_[node] = {info};
      continue;
    }
    std::vector<ValueInfo> inputs;
    for (const Value& input : node->inputs()) inputs.push_back(infos_.at(input.node)[input.index]);
    infos_[node] = InferNode(*node, std::move(inputs), Evaluate::kSmallConstants);
  }
  return infos_.at(value.node)[value.index];
}

FileCall::FileCall(const FileNode& node, const std::vector<Value>& inputs, const Registry& registry,
                   KnownValues& known)
    : node_(node), registry_(registry), known_(known) {
  const auto next_name = [this] { return Cat(node_.name, "_part", parts_++); };
  maker_.constant = [=](const Tensor& tensor) { return MakeConstant(next_name(), tensor); };
  maker_.apply = [=, this](const std::string& op, std::vector<Value> operands,
                           Attributes attributes) {
    last_part_ = MakeNode({.op = &registry_.Get(op),
                           .name = next_name(),
                           .attributes = std::move(attributes),
                           .inputs = std::move(operands),
                           .origins = {{node_.name, node_.op, ""}}});
    return OutputsOf(last_part_);
  };
  for (const Value& input : inputs) inputs_.emplace_back(maker_, input);
}

const std::vector<Term>& FileCall::inputs() const {
  In();
  return inputs_;
}

const Term& FileCall::In(size_t index) const {
  OCTAVO_REQUIRE(index < inputs_.size(), "it has ", inputs_.size(), " inputs, but needs ",
                 index + 1);
  return inputs_[index];
}

Term FileCall::Make(const std::string& op, Attributes attributes) const {
  return {maker_, maker_.apply(op, {}, std::move(attributes))[0]};
}

Attributes FileCall::AllAttributes() {
  for (const auto& [key, text] : node_.attributes) asked_.insert(key);
  return node_.attributes;
}

std::optional<int> FileCall::RankOf(const Term& term) const {
  const std::optional<Shape>& shape = InfoOf(term).shape;
  return shape ? std::optional(Rank(*shape)) : std::nullopt;
}

std::vector<Term> FileCall::Promoted(std::vector<Term> terms) const {
  DType common = DType::kBool;
  for (const Term& term : terms) {
    const DType dtype = TypeOf(term);
    if (dtype == DType::kBool || dtype == common || IsFloat(common)) continue;
    common = common == DType::kBool || IsFloat(dtype) ? dtype : DType::kInt64;
  }
  for (Term& term : terms) term = As(term, common);
  return terms;
}

Term FileCall::WithRank(const Term& term, int lowest, int highest,
                        const std::string& message) const {
  if (const std::optional<int> rank = RankOf(term)) {
    OCTAVO_REQUIRE(*rank >= lowest && *rank <= highest, message);
    return term;
  }
  const Term rank = term.Dimensions().Dimensions();
  const Term fits = rank.Is("greater_equal", lowest) * rank.Is("lesser_equal", highest);
  return term.Apply("_require", {fits.Cast(DType::kBool)}, {{"message", message}});
}

std::vector<Value> FileCall::Finish(const std::vector<Term>& results) const {
  for (const auto& [key, text] : node_.attributes) {
    OCTAVO_REQUIRE(IsAnnotation(key) || asked_.contains(key), "unknown attribute ", Quote(key));
  }
  std::vector<Value> outputs;
  for (const Value& result : results) {
    const std::string number = results.size() == 1 ? "" : Cat(outputs.size());
    const bool is_last =
        results.size() == 1 && result.node == last_part_ && last_part_->num_outputs() == 1;
    NodeSpec spec =
        is_last ? result.node->spec() : NodeSpec{.op = &registry_.Get("_copy"), .inputs = {result}};
    spec.name = outputs.empty() ? node_.name : Cat(node_.name, '_', number);
    spec.output_names = {Cat(node_.name, "_output", number)};
    spec.origins = {{node_.name, node_.op, outputs.empty() ? spec.output_names[0] : ""}};
    outputs.push_back({MakeNode(std::move(spec))});
  }
  return outputs;
}

const FileFormulas& AllFileFormulas() {
  static const FileFormulas kFormulas = [] {
    FileFormulas formulas;
    for (const auto add :
         {AddElementwiseFormulas, AddReductionFormulas, AddMovementFormulas, AddCreationFormulas,
          AddProductFormulas, AddImageFormulas, AddLayerFormulas}) {
      add(formulas);
    }
    return formulas;
  }();
  return kFormulas;
}

FileFormula SameAs(const std::string& op) {
  return [op](FileCall& call) {
    const Terms& inputs = call.inputs();
    return inputs[0].ApplyAll(op, {inputs.begin() + 1, inputs.end()}, call.AllAttributes());
  };
}

Term Swapped(const Term& term, int64_t a, int64_t b) {
  return term.Apply("SwapAxis", {}, {{"dim1", Cat(a)}, {"dim2", Cat(b)}});
}

Term MovedAxis(const Term& term, int64_t from, int64_t to) {
  for (const int64_t axis : {from, to}) RequireBetween("an axis", axis, -kMaxRank, kMaxRank - 1);
  if ((from < 0) != (to < 0)) {
    // A new axis at the target changes places with the one that moves. Between two axes that count
    // from different ends, the order is known only at the ends themselves.
    OCTAVO_REQUIRE(to == 0 || to == -1 || from == 0 || from == -1, "to move axis ", from, " to ",
                   to, ", the model's inputs must declare their shapes");
    return Swapped(term.Unsqueeze(to), from, to).Squeeze(from);
  }
  Term moved = term;
  for (const int64_t step = to > from ? 1 : -1; from != to; from += step) {
    moved = Swapped(moved, from, from + step);
  }
  return moved;
}

}  // namespace octavo::mxnet_io
