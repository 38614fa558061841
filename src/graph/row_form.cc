#include "graph/row_form.h"

#include "graph/properties.h"

namespace octavo {

std::optional<RowForm> RowFormOf(const NodeFacts& facts) {
  const Operator* op = facts.node().op();
  if (op == nullptr || facts.num_outputs() != 1) return std::nullopt;
  const ValueInfo& output = facts.output();
  if (output.dtype != DType::kFloat32 || output.constant || !output.shape ||
      output.shape->size() < 2 || output.shape->back() <= 0) {
    return std::nullopt;
  }
  if (std::optional<RowForm> own = op->rows ? op->rows(facts) : std::nullopt) return own;
  const std::optional<ScalarForm> scalar = ScalarFormOf(facts.node());
  if (!scalar || !scalar->function || facts.dtype(0) != DType::kFloat32) return std::nullopt;
  return RowForm{{{scalar->step ? RowFunctionOf(*scalar->step)
                                : kernels::RowFunction{.scalar = scalar->function}}}};
}

bool Attends(const NodeFacts& facts) {
  const std::optional<RowForm> form = RowFormOf(facts);
  return form && std::holds_alternative<kernels::AttentionHeads>(form->steps[0].operation);
}

kernels::RowFunction RowFunctionOf(const EpilogueStep& step) {
  using enum kernels::RowActivation::Kind;
  if (step.kind == StepKind::kRelu) return {{kRelu}};
  if (step.kind == StepKind::kSigmoid) return {{kSigmoid}};
  if (step.kind == StepKind::kSwish) return {{kSwish, step.alpha}};
  return {.scalar = [step](float x) { return ApplyStep(step, x); }};
}

}  // namespace octavo
