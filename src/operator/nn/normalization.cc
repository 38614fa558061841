#include <algorithm>
#include <cmath>
#include <type_traits>
#include <utility>

#include "core/check.h"
#include "core/parallel.h"
#include "core/shape.h"
#include "graph/properties.h"
#include "kernels/tokens/row_kernels.h"
#include "operator/nn/families.h"
#include "operator/nn/float_operator.h"
#include "operator/parameters.h"

namespace octavo {
namespace {

/// Calls `work(row, first)` for each line along the viewed axis. Its entries are `inner` apart.
template <class Work>
void ForEachLine(AxisView view, const Work& work) {
  ParallelFor(view.outer * view.inner, GrainFor(view.size), [&](int64_t begin, int64_t end, int) {
    for (int64_t row = begin; row < end; ++row) {
      work(row, row / view.inner * view.size * view.inner + row % view.inner);
    }
  });
}

/// The sum of (x - centre)^power over a line.
template <int kPower>
double SumAbout(double centre, const float* line, int64_t size, auto stride) {
  double sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(8)
  for (int64_t i = 0; i < size; ++i) {
    const double offset = line[i * stride] - centre;
    sum += kPower == 1 ? offset : offset * offset;
  }
  return sum;
}

/// Gives each line a mean of 0 and a variance of 1, then applies gamma and beta. Counting the
/// lines' entries one after another, `run` in a row share a gamma, and the `num_gammas` repeat.
struct Standardizer {
  AxisView view;
  float eps;
  int64_t run;
  int64_t num_gammas;

  void operator()(const KernelArgs& args) const {
    ForEachLine(view, [&](int64_t row, int64_t first) {
      // Only a stride that the compiler knows is vectorized.
      if (view.inner == 1) return RunLine(args, row, first, std::integral_constant<int64_t, 1>());
      RunLine(args, row, first, view.inner);
    });
  }

  void RunLine(const KernelArgs& args, int64_t row, int64_t first, auto stride) const {
    const float* input = args.in<float>(0) + first;
    float* output = args.out<float>() + first;
    const int64_t size = view.size;
    const double exact_mean = SumAbout<1>(0, input, size, stride) / static_cast<double>(size);
    const double squares = SumAbout<2>(exact_mean, input, size, stride);
    const auto mean = static_cast<float>(exact_mean);
    const auto deviation = static_cast<float>(std::sqrt(squares / static_cast<double>(size) + eps));
    const int64_t first_gamma = row * (size / run) % num_gammas;
    const float* gamma = args.in<float>(1) + first_gamma;
    const float* beta = args.in<float>(2) + first_gamma;
    if (run == 1) {
#pragma omp simd
      for (int64_t i = 0; i < size; ++i) {
        output[i * stride] = (input[i * stride] - mean) * (gamma[i] / deviation) + beta[i];
      }
    } else {
      for (int64_t part = 0; part < size / run; ++part) {
        const float scale = gamma[part] / deviation;
        const float shift = beta[part];
#pragma omp simd
        for (int64_t i = part * run; i < (part + 1) * run; ++i) {
          output[i * stride] = (input[i * stride] - mean) * scale + shift;
        }
      }
    }
    if (args.outputs.size() > 1) {
      args.out<float>(1)[row] = mean;
      args.out<float>(2)[row] = deviation;
    }
  }
};

KernelCandidate StandardizeCandidate(AxisView view, float eps, int64_t run, int64_t num_gammas) {
  return FunctionCandidate("plain:standardize", Standardizer{view, eps, run, num_gammas});
}

void RequireRankOrMore(const Shape& data, int least) {
  OCTAVO_REQUIRE(Rank(data) >= least, "expected data of rank ", least, " or more, but got ", data);
  OCTAVO_REQUIRE(Product(data, 1, Rank(data)) != 0, "data of shape ", data, " is empty");
}

void InferStandardized(InferContext& context, int64_t num_gammas, const Shape& statistics) {
  context.ExpectShape("gamma", {num_gammas});
  context.ExpectShape("beta", {num_gammas});
  InferLikeData(context);
  for (int output = 1; output < context.num_outputs(); ++output)
    context.SetShape(output, statistics);
}

template <class Params>
std::vector<std::string> StatisticsOutputs(const Node& node) {
  if (!node.params<Params>().output_mean_var) return {"output"};
  return {"output", "mean", "std"};
}

struct InstanceNormParams {
  float eps = 1e-3F;

  void Declare(Fields& fields) { fields.Optional("eps", eps, "Added to the variance."); }
};

void InferInstanceNorm(InferContext& context) {
  RequireRankOrMore(context.shape(0), 3);
  InferStandardized(context, context.shape(0)[1], {});
}

std::vector<KernelCandidate> PrepareInstanceNorm(const PrepareContext& context) {
  const Shape& data = context.shape(0);
  const int64_t pixels = Product(data, 2, Rank(data));
  return {StandardizeCandidate({data[0] * data[1], pixels},
                               context.params<InstanceNormParams>().eps, pixels, data[1])};
}

struct LayerNormParams {
  int64_t axis = -1;
  float eps = 1e-5F;
  bool output_mean_var = false;

  void Declare(Fields& fields) {
    fields.Optional("axis", axis, "The axis to normalize along.");
    fields.Optional("eps", eps, "Added to the variance.");
    fields.Optional("output_mean_var", output_mean_var, "Also gives the mean and the divisor.");
  }
};

void InferLayerNorm(InferContext& context) {
  Shape shape = context.shape(0);
  int64_t& size = shape[NormalizeAxis(context.params<LayerNormParams>().axis, Rank(shape))];
  OCTAVO_REQUIRE(size != 0, "data of shape ", shape, " is empty");
  const int64_t num_gammas = std::exchange(size, 1);
  InferStandardized(context, num_gammas, shape);
}

std::vector<KernelCandidate> PrepareLayerNorm(const PrepareContext& context) {
  const auto& params = context.params<LayerNormParams>();
  const Shape& data = context.shape(0);
  const int axis = NormalizeAxis(params.axis, Rank(data));
  const Layout layout = axis == 1 ? context.layout(0) : Layout::kPlain;
  const AxisView view = ViewAlong(data, axis, layout);
  if (view.inner > 1 || params.output_mean_var) {
    return {InLayout(StandardizeCandidate(view, params.eps, 1, data[axis]), layout)};
  }
  const auto run = [view, eps = params.eps,
                    normalize = kernels::BestRowKernels().normalize](const KernelArgs& args) {
    ForEachLine(view, [&](int64_t /*row*/, int64_t first) {
      normalize(args.in<float>(0) + first, view.size, args.in<float>(1), args.in<float>(2), eps,
                args.out<float>() + first);
    });
  };
  return {InLayout(FunctionCandidate("highway:normalize", run), layout)};
}

struct GroupNormParams {
  int64_t num_groups = 1;
  float eps = 1e-5F;
  bool output_mean_var = false;

  void Declare(Fields& fields) {
    fields.Optional("num_groups", num_groups, "How many groups the channels fall into.");
    fields.Optional("eps", eps, "Added to the variance.");
    fields.Optional("output_mean_var", output_mean_var, "Also gives the mean and the divisor.");
  }
  void Check() const { OCTAVO_REQUIRE(num_groups > 0, "num_groups must be positive"); }
};

void InferGroupNorm(InferContext& context) {
  const int64_t groups = context.params<GroupNormParams>().num_groups;
  const Shape data = context.shape(0);
  RequireRankOrMore(data, 3);
  OCTAVO_REQUIRE(data[1] == kUnknownDim || data[1] % groups == 0, "num_groups is ", groups,
                 ", which does not divide the ", data[1], " channels");
  const std::optional<Shape>& gamma = context.input("gamma").shape;
  const bool per_channel = gamma && *gamma != Shape{groups};
  InferStandardized(context, per_channel ? data[1] : groups, {data[0], groups});
}

std::vector<KernelCandidate> PrepareGroupNorm(const PrepareContext& context) {
  const auto& params = context.params<GroupNormParams>();
  const Shape& data = context.shape(0);
  const int64_t image = Product(data, 1, Rank(data));
  const int64_t num_gammas = context.shape("gamma")[0];
  return {StandardizeCandidate({data[0] * params.num_groups, image / params.num_groups}, params.eps,
                               image / num_gammas, num_gammas)};
}

struct L2NormalizationParams {
  enum class Mode : uint8_t { kInstance, kChannel, kSpatial };
  float eps = 1e-10F;
  Mode mode = Mode::kInstance;

  void Declare(Fields& fields) {
    fields.Optional("eps", eps, "Added to the sum of squares.");
    fields.Choice("mode", mode, {"instance", "channel", "spatial"},
                  "Sums over all axes after the first, over axis 1, or over those after it.");
  }
};

void InferL2Normalization(InferContext& context) {
  const auto mode = context.params<L2NormalizationParams>().mode;
  RequireRankOrMore(context.shape(0), 1 + static_cast<int>(mode));
  InferLikeData(context);
}

std::vector<AxisLink> L2NormalizationAxes(const NodeFacts& facts) {
  using enum L2NormalizationParams::Mode;
  const auto mode = facts.params<L2NormalizationParams>().mode;
  return mode == kChannel ? AxesBeside(facts, {1}) : LeadingAxes(facts, mode == kSpatial ? 2 : 1);
}

std::vector<KernelCandidate> PrepareL2Normalization(const PrepareContext& context) {
  using enum L2NormalizationParams::Mode;
  const auto& params = context.params<L2NormalizationParams>();
  const Shape& data = context.shape(0);
  const Layout layout = params.mode == kSpatial ? Layout::kPlain : context.layout(0);
  const int kept_axes = params.mode == kSpatial ? 2 : 1;
  const AxisView view = params.mode == kChannel ? ViewAlong(data, 1, layout)
                                                : AxisView{Product(data, 0, kept_axes),
                                                           Product(data, kept_axes, Rank(data))};
  const auto run = [view, eps = params.eps](const KernelArgs& args) {
    ForEachLine(view, [&](int64_t /*row*/, int64_t first) {
      const float* input = args.in<float>(0) + first;
      float* output = args.out<float>() + first;
      const auto norm =
          static_cast<float>(std::sqrt(SumAbout<2>(0, input, view.size, view.inner) + eps));
#pragma omp simd
      for (int64_t i = 0; i < view.size; ++i) output[i * view.inner] = input[i * view.inner] / norm;
    });
  };
  return {InLayout(FunctionCandidate("plain:l2_normalization", run), layout)};
}

struct LrnParams {
  float alpha = 1e-4F;
  float beta = 0.75F;
  float knorm = 2;
  int64_t nsize = 0;

  void Declare(Fields& fields) {
    fields.Required("nsize", nsize, "How many neighbouring channels are summed.");
    fields.Optional("alpha", alpha, "Multiplies the mean of the squares.");
    fields.Optional("beta", beta, "The power.");
    fields.Optional("knorm", knorm, "Added before the power.");
  }
  void Check() const { OCTAVO_REQUIRE(nsize > 0, "nsize must be positive"); }
};

void NormalizeLocally(const LrnParams& params, const float* input, float* output,
                      int64_t channels) {
  std::fill_n(output, channels, 0.0F);
  const int64_t before = std::min((params.nsize - 1) / 2, channels);
  const int64_t after = std::min(params.nsize / 2, channels);
  for (int64_t shift = -before; shift <= after; ++shift) {
    const int64_t end = std::min(channels, channels - shift);
#pragma omp simd
    for (int64_t c = std::max<int64_t>(0, -shift); c < end; ++c) {
      output[c] += input[c + shift] * input[c + shift];
    }
  }
  const float weight = params.alpha / static_cast<float>(params.nsize);
  const float knorm = params.knorm;
  if (params.beta == 0.75F) {  // Nearly every network's, and much quicker than a power.
#pragma omp simd
    for (int64_t c = 0; c < channels; ++c) {
      const float root = std::sqrt(knorm + weight * output[c]);
      output[c] = input[c] / (root * std::sqrt(root));
    }
  } else {
    for (int64_t c = 0; c < channels; ++c) {
      output[c] = input[c] * std::pow(knorm + weight * output[c], -params.beta);
    }
  }
}

std::vector<KernelCandidate> PrepareLrn(const PrepareContext& context) {
  const AxisView view = ViewAlong(context.shape(0), 1, Layout::kChannelsLast);
  const auto run = [view, params = context.params<LrnParams>()](const KernelArgs& args) {
    ForEachLine(view, [&](int64_t /*row*/, int64_t first) {
      NormalizeLocally(params, args.in<float>(0) + first, args.out<float>() + first, view.size);
    });
  };
  return {InLayout(FunctionCandidate("plain:lrn", run), Layout::kChannelsLast)};
}

}  // namespace

void RegisterNormalizations(Registry& registry) {
  const std::vector<Slot> slots = {
      {"data"}, {"gamma", SlotKind::kParameter}, {"beta", SlotKind::kParameter}};
  const std::string formula = "output = (data - mean) / sqrt(variance + eps) * gamma + beta\n\n";
  AddFloatOperator(registry, {.name = "InstanceNorm",
                              .doc = formula + "The statistics are of one channel of one sample.",
                              .parameters = ParametersOf<InstanceNormParams>(),
                              .inputs = slots,
                              .infer = InferInstanceNorm,
                              .prepare = PrepareInstanceNorm,
                              .axes =
                                  [](const NodeFacts& facts) {
                                    return WithParametersAlong(LeadingAxes(facts, 2), facts, 1);
                                  },
                              .shape_rule = ShapeRule::kLikeData});
  AddFloatOperator(registry, {.name = "LayerNorm",
                              .doc = formula + "The statistics, gamma and beta run along `axis`.",
                              .parameters = ParametersOf<LayerNormParams>(),
                              .inputs = slots,
                              .outputs = StatisticsOutputs<LayerNormParams>,
                              .infer = InferLayerNorm,
                              .prepare = PrepareLayerNorm,
                              .axes =
                                  [](const NodeFacts& facts) {
                                    return AxesBeside(facts,
                                                      {facts.params<LayerNormParams>().axis});
                                  },
                              .shape_rule = ShapeRule::kLikeData});
  AddFloatOperator(registry,
                   {.name = "GroupNorm",
                    .doc = formula + "The statistics are of one group of channels of one sample. "
                                     "gamma and beta have an entry for each group or each channel.",
                    .parameters = ParametersOf<GroupNormParams>(),
                    .inputs = slots,
                    .outputs = StatisticsOutputs<GroupNormParams>,
                    .infer = InferGroupNorm,
                    .prepare = PrepareGroupNorm,
                    .axes = FirstAxisOnly,
                    .shape_rule = ShapeRule::kLikeData});
  AddFloatOperator(registry, {.name = "L2Normalization",
                              .doc = "output = data / sqrt(sum(data^2) + eps)",
                              .parameters = ParametersOf<L2NormalizationParams>(),
                              .infer = InferL2Normalization,
                              .prepare = PrepareL2Normalization,
                              .axes = L2NormalizationAxes,
                              .shape_rule = ShapeRule::kLikeData});
  AddFloatOperator(registry,
                   {.name = "LRN",
                    .doc = "output = data / (knorm + alpha / nsize * sum(data^2))^beta\n\nThe sum "
                           "runs from floor((nsize - 1) / 2) channels before to floor(nsize / 2) "
                           "after.",
                    .parameters = ParametersOf<LrnParams>(),
                    .infer =
                        [](InferContext& context) {
                          RequireRankOrMore(context.shape(0), 2);
                          InferLikeData(context);
                        },
                    .prepare = PrepareLrn,
                    .axes = [](const NodeFacts& facts) { return AxesBeside(facts, {1}); },
                    .shape_rule = ShapeRule::kLikeData});
}

}  // namespace octavo
