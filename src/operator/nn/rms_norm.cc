#include "operator/nn/rms_norm.h"

#include <cmath>
#include <type_traits>

#include "core/parallel.h"
#include "core/shape.h"
#include "graph/properties.h"
#include "operator/nn/families.h"
#include "operator/nn/float_operator.h"
#include "operator/parameters.h"

namespace octavo {
namespace {

void NormalizeByRms(const float* input, const float* gamma, float* output, int64_t size, float eps,
                    auto stride) {
  double squares = 0;
#pragma omp simd reduction(+ : squares) simdlen(8)
  for (int64_t i = 0; i < size; ++i) squares += double{input[i * stride]} * input[i * stride];
  const auto factor = static_cast<float>(1 / std::sqrt(squares / static_cast<double>(size) + eps));
#pragma omp simd
  for (int64_t i = 0; i < size; ++i) output[i * stride] = input[i * stride] * factor * gamma[i];
}

int RmsNormAxis(const NodeFacts& facts) {
  return NormalizeAxis(facts.params<RmsNormParams>().axis, Rank(facts.shape(0)));
}

void InferRmsNorm(InferContext& context) {
  context.ExpectShape("gamma", {context.shape(0)[RmsNormAxis(context)]});
  InferLikeData(context);
}

std::vector<KernelCandidate> PrepareRmsNorm(const PrepareContext& context) {
  const auto run = [view = ViewAlong(context.shape(0), RmsNormAxis(context)),
                    eps = context.params<RmsNormParams>().eps](const KernelArgs& args) {
    ParallelFor(view.outer * view.inner, GrainFor(view.size), [&](int64_t begin, int64_t end, int) {
      for (int64_t line = begin; line < end; ++line) {
        const int64_t first = line / view.inner * view.size * view.inner + line % view.inner;
        const auto normalize = [&](auto stride) {
          NormalizeByRms(args.in<float>(0) + first, args.in<float>(1), args.out<float>() + first,
                         view.size, eps, stride);
        };
        // Only a stride that the compiler knows is vectorized.
        view.inner == 1 ? normalize(std::integral_constant<int64_t, 1>()) : normalize(view.inner);
      }
    });
  };
  return {FunctionCandidate("plain:rms_norm", run)};
}

}  // namespace

void RmsNormParams::Declare(Fields& fields) {
  fields.Optional("axis", axis, "The axis to normalize along.");
  fields.Optional("eps", eps, "Added to the mean square.");
}

void RegisterRmsNorm(Registry& registry) {
  AddFloatOperator(registry, {.name = "RMSNorm",
                              .doc = "output = data / sqrt(mean(data^2, axis) + eps) * gamma",
                              .parameters = ParametersOf<RmsNormParams>(),
                              .inputs = {{"data"}, {"gamma", SlotKind::kParameter}},
                              .infer = InferRmsNorm,
                              .prepare = PrepareRmsNorm,
                              .axes =
                                  [](const NodeFacts& facts) {
                                    return AxesBeside(facts, {facts.params<RmsNormParams>().axis});
                                  },
                              .shape_rule = ShapeRule::kLikeData});
}

}  // namespace octavo
