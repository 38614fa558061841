#include "graph/properties.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/check.h"
#include "core/shape.h"

namespace octavo {
namespace {

template <class Answer>
Answer AskOfNode(const Node& node, Ask<Answer> Operator::* question) {
  if (node.op() == nullptr || !(node.op()->*question)) return {};
  std::vector<ValueInfo> inputs(node.inputs().size());
  std::vector<ValueInfo*> pointers;
  for (size_t slot = 0; slot < inputs.size(); ++slot) {
    if (const Tensor* constant = ConstantOf(node.inputs()[slot])) {
      inputs[slot] = ValueInfo::Of(*constant);
    }
    pointers.push_back(&inputs[slot]);
  }
  std::vector<ValueInfo> outputs(node.num_outputs());
  return (node.op()->*question)({node, std::move(pointers), outputs});
}

/// Reads a tensor as (outer, rows, columns, inner), and exchanges the middle two.
Tensor SwapBlocks(const Tensor& tensor, int64_t outer, int64_t rows, int64_t columns, Shape shape) {
  if (tensor.size() == 0) return tensor.Reshaped(std::move(shape));
  Tensor swapped = Tensor::Uninitialized(tensor.dtype(), std::move(shape));
  const size_t bytes = tensor.size_bytes() / (outer * rows * columns);
  const auto* from = static_cast<const std::byte*>(tensor.data());
  auto* to = static_cast<std::byte*>(swapped.data());
  for (int64_t block = 0; block < outer; ++block) {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column, from += bytes) {
        std::memcpy(to + ((block * columns + column) * rows + row) * bytes, from, bytes);
      }
    }
  }
  return swapped;
}

/// (a, b / groups, kernel...) as (b, a / groups, kernel...)
Tensor SwapSides(const Tensor& weights, int64_t groups) {
  Shape shape = weights.shape();
  OCTAVO_REQUIRE(Rank(shape) >= 2 && shape[0] % groups == 0, "weights of shape ", shape,
                 " do not make ", groups, " groups");
  const int64_t rows = shape[0] / groups;
  const int64_t columns = shape[1];
  shape[0] = groups * columns;
  shape[1] = rows;
  return SwapBlocks(weights, groups, rows, columns, shape);
}

/// Makes axis `first` the second, and puts those that came between at the end.
Tensor RotateAfterFirst(const Tensor& weights, int first) {
  const Shape& shape = weights.shape();
  OCTAVO_REQUIRE(Rank(shape) >= 2, "the weights have the shape ", shape);
  Shape rotated = shape;
  std::rotate(rotated.begin() + 1, rotated.begin() + first, rotated.end());
  return SwapBlocks(weights, shape[0], Product(shape, 1, first), Product(shape, first, Rank(shape)),
                    rotated);
}

bool IsDataSlot(const NodeFacts& facts, int slot) {
  return facts.node().slots()[slot].kind == SlotKind::kData;
}

void LinkInput(AxisLink& link, int slot, int axis) {
  if (slot >= std::ssize(link.input_axes)) link.input_axes.resize(slot + 1);
  link.input_axes[slot] = axis;
}

}  // namespace

Tensor WeightView::ToFilters(const Tensor& stored) const {
  const Tensor ordered = channels_last ? RotateAfterFirst(stored, stored.rank() - 1) : stored;
  return inputs_first ? SwapSides(ordered, groups) : ordered;
}

Tensor WeightView::FromFilters(const Tensor& filters) const {
  const Tensor ordered = inputs_first ? SwapSides(filters, groups) : filters;
  return channels_last ? RotateAfterFirst(ordered, 2) : ordered;
}

ScalarForm ScalarForm::Of(const EpilogueStep& step) {
  if (step.kind == StepKind::kPrelu) return {.step = step};
  return {[step](float x) { return ApplyStep(step, x); }, step};
}

ScalarForm ScalarForm::Clip(float low, float high) {
  const bool is_relu = low == 0 && high == std::numeric_limits<float>::infinity();
  return Of(is_relu ? EpilogueStep{StepKind::kRelu} : EpilogueStep{StepKind::kClip, low, high});
}

std::vector<AxisLink> AxesOf(const NodeFacts& facts) {
  const Operator* op = facts.node().op();
  if (op == nullptr || !op->axes) return {};
  for (int slot = 0; slot < facts.num_inputs(); ++slot) {
    if (IsDataSlot(facts, slot) && !facts.input(slot).shape) return {};
  }
  for (int output = 0; output < facts.num_outputs(); ++output) {
    if (!facts.output(output).shape) return {};
  }
  return op->axes(facts);
}

std::optional<LinearForm> LinearFormOf(const Node& node) {
  return AskOfNode(node, &Operator::linear);
}

std::optional<ScalarForm> ScalarFormOf(const Node& node) {
  return AskOfNode(node, &Operator::scalar_function);
}

std::optional<EpilogueStep> ActivationStep(const Node& node) {
  const std::optional<EpilogueStep> step = ScalarFormOf(node).value_or(ScalarForm()).step;
  // An epilogue cannot spell NaN.
  return step && !std::isnan(step->alpha) && !std::isnan(step->beta) ? step : std::nullopt;
}

Movement MovementOf(const Node& node) { return AskOfNode(node, &Operator::movement); }

bool MovesCodes(const Node& node) {
  const Movement movement = MovementOf(node);
  return (movement == Movement::kIdentity || movement == Movement::kRearrange ||
          movement == Movement::kSelect) &&
         node.op()->reference_op.empty();
}

std::optional<Head> HeadOf(const Node& node) { return AskOfNode(node, &Operator::head); }

EpilogueForm EpilogueOf(const Node& node) {
  return node.op() != nullptr && node.op()->epilogue ? node.op()->epilogue(node) : EpilogueForm();
}

bool KeepsShape(const Node& node) {
  if (node.op() == nullptr) return false;
  const ShapeRule rule = node.op()->shape_rule;
  if (rule == ShapeRule::kLikeData || rule == ShapeRule::kElementwise) return true;
  const Movement movement = MovementOf(node);
  return movement == Movement::kIdentity || movement == Movement::kConvert || ScalarFormOf(node);
}

int RangeSlotOf(const Node& node, int slot) {
  const std::vector<Slot>& slots = node.slots();
  const auto low = std::ranges::find(slots, slots[slot].name, &Slot::range_of);
  return low == slots.end() ? -1 : static_cast<int>(low - slots.begin());
}

const std::vector<std::string>& RangedOutputs() {
  static const std::vector<std::string> kSlots = {"output", "min_output", "max_output"};
  return kSlots;
}

bool PassesScale(const Epilogue& steps) {
  return std::ranges::all_of(steps, [](const EpilogueStep& step) {
    return step.kind == StepKind::kAdd || step.kind == StepKind::kRelu ||
           step.kind == StepKind::kLeaky || step.kind == StepKind::kPrelu ||
           (step.kind == StepKind::kLinear && step.beta == 0);
  });
}

std::vector<AxisLink> ElementwiseAxes(const NodeFacts& facts) {
  const std::optional<EpilogueStep> step = ActivationStep(facts.node());
  return PassingScale(AxesBeside(facts, {}),
                      step ? PassesScale({*step}) : MovesCodes(facts.node()));
}

std::vector<AxisLink> BroadcastAxes(const NodeFacts& facts) {
  const Shape& output = facts.output_shape();
  std::vector<AxisLink> links;
  for (int axis = 0; axis < Rank(output); ++axis) {
    AxisLink& link = links.emplace_back(AxisLink{.axis = axis});
    for (int slot = 0; slot < facts.num_inputs(); ++slot) {
      if (!IsDataSlot(facts, slot)) continue;
      const Shape& input = facts.shape(slot);
      const int own = axis - (Rank(output) - Rank(input));
      if (own >= 0 && (input[own] != 1 || output[axis] == 1)) LinkInput(link, slot, own);
    }
  }
  return links;
}

std::vector<AxisLink> AxesBeside(const NodeFacts& facts, const Shape& worked_along) {
  const int rank = Rank(facts.shape(0));
  std::vector<bool> is_worked(rank);
  for (const int64_t axis : worked_along) is_worked[NormalizeAxis(axis, rank)] = true;
  // The other outputs of a quantized operator are its range.
  const bool writes_range =
      facts.num_outputs() == 3 && facts.node().op()->outputs(facts.node()) == RangedOutputs();
  std::vector<AxisLink> links;
  for (int output = 0; output < (writes_range ? 1 : facts.num_outputs()); ++output) {
    const bool keeps_rank = Rank(facts.output_shape(output)) == rank;
    for (int axis = 0, kept = 0; axis < rank; ++axis) {
      if (!is_worked[axis]) links.push_back({output, keeps_rank ? axis : kept++, {axis}});
    }
  }
  return links;
}

std::vector<AxisLink> LeadingAxes(const NodeFacts& facts, int count) {
  Shape others;
  for (int axis = count; axis < Rank(facts.shape(0)); ++axis) others.push_back(axis);
  return AxesBeside(facts, others);
}

std::vector<AxisLink> FirstAxisOnly(const NodeFacts& facts) { return LeadingAxes(facts, 1); }

std::vector<AxisLink> ReshapeAxes(const NodeFacts& facts) {
  const Shape& input = facts.shape(0);
  const Shape& output = facts.output_shape();
  if (!IsKnown(input) || !IsKnown(output) || NumElements(input) == 0) return {};
  // Two axes are linked if as many elements come before each. An axis of length 1 pairs only with
  // its like, or it would take the place of the one that follows it.
  std::vector<AxisLink> links;
  int next = 0;
  for (int axis = 0; axis < Rank(output); ++axis) {
    for (int own = next; own < Rank(input); ++own) {
      const auto [shorter, longer] = std::minmax(input[own], output[axis]);
      if (Product(input, 0, own) != Product(output, 0, axis) || longer % shorter != 0 ||
          (shorter == 1 && longer != 1)) {
        continue;
      }
      links.push_back({0, axis, {own}, /*passes_scale=*/true});
      next = own + 1;
      break;
    }
  }
  return links;
}

std::vector<AxisLink> LinearAxes(const NodeFacts& facts) {
  const std::optional<LinearForm> form = facts.node().op()->linear(facts);
  if (!form) return {};
  int rows = form->window ? 1 : form->in_axis;
  if (rows < 0) rows += Rank(facts.shape(form->data));
  const int addend = EpilogueOf(facts.node()).addend;
  std::vector<AxisLink> links;
  for (int axis = 0; axis < rows; ++axis) {
    AxisLink& link = links.emplace_back(AxisLink{.axis = axis});
    LinkInput(link, form->data, axis);
    if (addend >= 0) LinkInput(link, addend, axis);
  }
  return links;
}

std::vector<AxisLink> PassingScale(std::vector<AxisLink> links, bool passes) {
  for (AxisLink& link : links) link.passes_scale = passes;
  return links;
}

std::vector<AxisLink> WithParametersAlong(std::vector<AxisLink> links, const NodeFacts& facts,
                                          int64_t axis) {
  const Shape& output = facts.output_shape();
  if (output.empty()) return links;
  const int along = NormalizeAxis(axis, Rank(output));
  for (AxisLink& link : links) {
    for (int slot = 0; link.axis == along && slot < facts.num_inputs(); ++slot) {
      const SlotKind kind = facts.node().slots()[slot].kind;
      const std::optional<Shape>& shape = facts.input(slot).shape;
      if ((kind == SlotKind::kParameter || kind == SlotKind::kAuxiliary) && shape &&
          Rank(*shape) == 1 && (shape->front() != 1 || output[along] == 1)) {
        LinkInput(link, slot, 0);
      }
    }
  }
  return links;
}

std::vector<AxisLink> WithOtherInputs(std::vector<AxisLink> links, const NodeFacts& facts) {
  const Shape& first = facts.shape(0);
  for (AxisLink& link : links) {
    const std::optional<int> axis = link.AxisOf(0);
    for (int slot = 1; axis && slot < facts.num_inputs(); ++slot) {
      if (!IsDataSlot(facts, slot)) continue;
      const Shape& shape = facts.shape(slot);
      if (Rank(shape) == Rank(first) && Unify({shape[*axis]}, {first[*axis]})) {
        LinkInput(link, slot, *axis);
      }
    }
  }
  return links;
}

Ask<std::vector<AxisLink>> UnlessRangeCouples(Ask<std::vector<AxisLink>> axes) {
  return [axes = std::move(axes)](const NodeFacts& facts) -> std::vector<AxisLink> {
    if (facts.num_outputs() > 1 && !facts.output(1).constant) return {};
    // Rounding to fixed steps does not commute with a scale.
    return PassingScale(axes(facts), false);
  };
}

}  // namespace octavo
