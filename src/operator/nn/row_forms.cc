#include "operator/nn/row_forms.h"

#include <algorithm>

#include "core/shape.h"
#include "graph/attributes.h"
#include "graph/properties.h"
#include "graph/registry.h"
#include "operator/nn/activation.h"
#include "operator/nn/families.h"
#include "operator/tensor/elementwise.h"
#include "operator/tensor/indexing.h"
#include "operator/tensor/slice.h"

namespace octavo {
namespace {

using kernels::RowArithmetic;

const Tensor* FloatParameter(const NodeFacts& facts, SlotRef slot) {
  const Tensor* constant = facts.constant(slot);
  return constant != nullptr && constant->dtype() == DType::kFloat32 ? constant : nullptr;
}

bool IsLastAxis(const NodeFacts& facts, int64_t axis) {
  return axis == -1 || axis == Rank(facts.output_shape()) - 1;
}

std::optional<RowForm> FloatDenseRows(const NodeFacts& facts) {
  const Tensor* weights = FloatParameter(facts, "weight");
  return weights == nullptr ? std::nullopt : DenseRows(facts, {*weights});
}

std::optional<RowForm> NormRows(const NodeFacts& facts) {
  const Attributes& attributes = facts.node().attributes();
  const Tensor* gamma = FloatParameter(facts, "gamma");
  const Tensor* beta = facts.Has("beta") ? FloatParameter(facts, "beta") : gamma;
  if (gamma == nullptr || beta == nullptr ||
      !IsLastAxis(facts, AttributeOr<int64_t>(attributes, "axis", -1)))
    return std::nullopt;
  return RowForm{{{kernels::RowNorm{*gamma, facts.Has("beta") ? std::optional(*beta) : std::nullopt,
                                    AttributeOr(attributes, "eps", 1e-5F)}}}};
}

RowForm ActivationRows(kernels::RowActivation::Kind kind) {
  return {{{kernels::RowFunction{{kind}}}}};
}

std::optional<RowForm> GeluRows(const NodeFacts& facts) {
  using enum kernels::RowActivation::Kind;
  const auto type = AttributeOr<std::string>(facts.node().attributes(), "act_type", "");
  if (type == "gelu") return ActivationRows(kGelu);
  return type == "gelu_tanh" ? std::optional(ActivationRows(kGeluTanh)) : std::nullopt;
}

/// x with a constant on its right.
std::optional<RowForm> AffineRows(RowArithmetic arithmetic, std::vector<float> constant, int slot) {
  for (float& entry : constant) {
    if (arithmetic == RowArithmetic::kSubtract) entry = -entry;
    if (arithmetic == RowArithmetic::kDivide) entry = 1 / entry;
    if (!std::isfinite(entry)) return std::nullopt;
  }
  kernels::RowAffine affine;
  const bool shifts = arithmetic == RowArithmetic::kAdd || arithmetic == RowArithmetic::kSubtract;
  (shifts ? affine.offset : affine.gain) = std::move(constant);
  return RowForm{{{std::move(affine), {slot}}}};
}

std::optional<RowForm> BinaryRows(const NodeFacts& facts, RowArithmetic arithmetic) {
  const int64_t width = facts.output_shape().back();
  const auto fills_rows = [&](int slot) {
    const std::optional<Shape>& shape = facts.input(slot).shape;
    return shape && !shape->empty() && (shape->back() == width || shape->back() == kUnknownDim);
  };
  const bool commutes = arithmetic == RowArithmetic::kAdd || arithmetic == RowArithmetic::kMultiply;
  for (const int slot : {1, 0}) {
    const Tensor* constant = FloatParameter(facts, slot);
    if (constant == nullptr || (slot == 0 && !commutes) || !fills_rows(1 - slot) ||
        constant->rank() > Rank(facts.shape(1 - slot)))
      continue;
    if (constant->size() == 1 || (constant->size() == width && fills_rows(slot))) {
      const std::span values = constant->values<float>();
      return AffineRows(arithmetic, {values.begin(), values.end()}, 1 - slot);
    }
  }
  if (!fills_rows(0) || !fills_rows(1)) return std::nullopt;
  return RowForm{{{arithmetic, {0, 1}}}};
}

std::optional<RowForm> SliceRows(const NodeFacts& facts) {
  const auto& params = facts.params<SliceAxisParams>();
  const int64_t width = facts.shape(0).back();
  if (!IsLastAxis(facts, params.axis) || width == kUnknownDim) return std::nullopt;
  const AxisSlice slice = ResolveSlice(width, params.begin, params.end);
  return RowForm{{{kernels::RowSlice{slice.start, slice.count}}}};
}

/// Appends the steps of the node's epilogue, unless one has no row form.
std::optional<RowForm> WithEpilogueRows(const NodeFacts& facts, RowForm form) {
  const EpilogueForm epilogue = EpilogueOf(facts.node());
  for (const EpilogueStep& step : epilogue.steps) {
    if (step.kind == StepKind::kPrelu || step.kind == StepKind::kScale) return std::nullopt;
    form.steps.push_back(step.kind == StepKind::kAdd
                             ? RowStep{RowArithmetic::kAdd, {RowStep::kPrevious, epilogue.addend}}
                             : RowStep{RowFunctionOf(step), {RowStep::kPrevious}});
  }
  return form;
}

}  // namespace

std::optional<RowForm> DenseRows(const NodeFacts& facts, kernels::LinearWeights weights) {
  const std::optional<Shape>& data = facts.input(0).shape;
  if (!data || Rank(*data) != Rank(facts.output_shape())) return std::nullopt;
  if (facts.Has("bias")) {
    if (FloatParameter(facts, "bias") == nullptr) return std::nullopt;
    weights.bias = *facts.constant("bias");
  }
  return WithEpilogueRows(facts, {{{std::move(weights)}}});
}

std::optional<RowForm> LookupRows(const NodeFacts& facts, std::vector<float> scales) {
  const auto& params = facts.params<TakeParams>();
  const Tensor* table = facts.constant(0);
  if (table == nullptr || table->rank() != 2 || NormalizeAxis(params.axis, 2) != 0)
    return std::nullopt;
  const auto resolve = [rows = table->shape()[0], mode = params.mode,
                        source = facts.node().inputs()[1]](int64_t index) {
    return ResolveIndex(index, rows, mode, source);
  };
  return RowForm{{{kernels::RowLookup{*table, std::move(scales), resolve}, {1}}}};
}

void DeclareRowForms(Registry& registry) {
  registry.SetRowForm("FullyConnected", FloatDenseRows);
  registry.SetRowForm("take", [](const NodeFacts& facts) { return LookupRows(facts, {}); });
  registry.SetRowForm("slice_axis", SliceRows);
  for (const char* name : {"LayerNorm", "RMSNorm"}) registry.SetRowForm(name, NormRows);
  for (const char* name : {"Activation", "LeakyReLU"}) registry.SetRowForm(name, GeluRows);
  registry.SetRowForm("fused_add", [](const NodeFacts& facts) {
    return WithEpilogueRows(facts, {{{RowArithmetic::kAdd, {0, 1}}}});
  });
  const auto declare = [&](RowArithmetic arithmetic, const std::string& stem,
                           const char* with_scalar) {
    for (const char* prefix : {"broadcast_", "elemwise_"}) {
      registry.SetRowForm(prefix + stem,
                          [=](const NodeFacts& facts) { return BinaryRows(facts, arithmetic); });
    }
    registry.SetRowForm(with_scalar, [=](const NodeFacts& facts) {
      return AffineRows(arithmetic, {static_cast<float>(facts.params<ScalarParams>().scalar)}, 0);
    });
  };
  declare(RowArithmetic::kAdd, "add", "_plus_scalar");
  declare(RowArithmetic::kSubtract, "sub", "_minus_scalar");
  declare(RowArithmetic::kMultiply, "mul", "_mul_scalar");
  declare(RowArithmetic::kDivide, "div", "_div_scalar");
}

}  // namespace octavo
