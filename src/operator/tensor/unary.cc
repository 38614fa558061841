#include <cmath>
#include <numbers>

#include "core/dtype.h"
#include "graph/properties.h"
#include "graph/registry.h"
#include "kernels/float/vector_math.h"
#include "operator/parameters.h"
#include "operator/tensor/converting.h"
#include "operator/tensor/elementwise.h"
#include "operator/tensor/families.h"
#include "operator/tensor/strided.h"

namespace octavo {
namespace {

using MapFunction = void (*)(const void* input, void* output, int64_t count);

/// One function's loop in each type. Integers go through float64 if they have none.
struct Maps {
  MapFunction float32;
  MapFunction float64;
  MapFunction int64 = nullptr;
};

template <class T, class Function>
void MapRun(const void* input, void* output, int64_t count) {
  const T* x = static_cast<const T*>(input);
  T* y = static_cast<T*>(output);
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) y[i] = static_cast<T>(Function{}(x[i]));
}

template <class Function>
Maps OnReals(Function /*function*/) {
  return {MapRun<float, Function>, MapRun<double, Function>};
}

template <class Function>
Maps OnNumbers(Function /*function*/) {
  return {MapRun<float, Function>, MapRun<double, Function>, MapRun<int64_t, Function>};
}

/// For functions that networks apply to whole feature maps.
template <void (*kVectorized)(const float*, float*, int64_t), class Function>
Maps Vectorized(Function /*function*/) {
  return {[](const void* input, void* output, int64_t count) {
            kVectorized(static_cast<const float*>(input), static_cast<float*>(output), count);
          },
          MapRun<double, Function>};
}

/// `map(input, output, count)` works on elements of the type `compute`.
template <class MapWork>
std::vector<KernelCandidate> UnaryCandidates(const PrepareContext& context, DType compute,
                                             MapWork map) {
  const auto run = [map, size = SizeOf(compute),
                    count = NumElements(context.shape(0))](const KernelArgs& args) {
    ParallelFor(count, kElementsPerThread, [&](int64_t begin, int64_t end, int /*thread*/) {
      map(args.in<std::byte>(0) + begin * size, args.out<std::byte>() + begin * size, end - begin);
    });
  };
  return {PointwiseCandidate(
      context, ConvertingCandidate("plain:unary", context, {{compute}, {compute}}, run))};
}

/// `step` is the same function in an epilogue, if there is one.
Operator Unary(const char* name, const char* formula, Maps maps, std::optional<StepKind> step) {
  const auto apply = [map = maps.float32](float x) {
    float y = 0;
    map(&x, &y, 1);
    return y;
  };
  ScalarForm form = step ? ScalarForm::Of({*step}) : ScalarForm{apply};
  const auto prepare = [maps](const PrepareContext& context) {
    const DType compute = ComputeType(context.dtype(0));
    if (compute == DType::kFloat32) return UnaryCandidates(context, compute, maps.float32);
    if (compute == DType::kInt64 && maps.int64 != nullptr) {
      return UnaryCandidates(context, compute, maps.int64);
    }
    return UnaryCandidates(context, DType::kFloat64, maps.float64);
  };
  return {.name = name,
          .doc = Cat(formula, ", for each element x."),
          .infer = InferShapeOfInput,
          .prepare = prepare,
          .axes = ElementwiseAxes,
          .scalar_function = [form = std::move(form)](const NodeFacts&) { return form; }};
}

std::vector<KernelCandidate> PrepareClip(const PrepareContext& context) {
  const auto& params = context.params<ClipParams>();
  const DType compute = ComputeType(context.dtype(0));
  const Tensor bounds = Tensor({2}, std::vector{params.a_min, params.a_max}).As(compute);
  return VisitComputeType(compute, [&]<class T>(std::type_identity<T>) {
    return UnaryCandidates(context, compute,
                           [low = bounds.values<T>()[0], high = bounds.values<T>()[1]](
                               const void* input, void* output, int64_t count) {
                             const T* x = static_cast<const T*>(input);
                             T* y = static_cast<T*>(output);
#pragma omp simd
                             for (int64_t i = 0; i < count; ++i) {
                               const T raised = x[i] < low ? low : x[i];
                               y[i] = raised > high ? high : raised;
                             }
                           });
  });
}

struct CastParams {
  DType dtype = DType::kFloat32;

  void Declare(Fields& fields) { fields.Required("dtype", dtype, "The output's type."); }
};

std::vector<KernelCandidate> PrepareCast(const PrepareContext& context) {
  const DType from = context.dtype(0);
  const DType to = context.output_dtype();
  if (from == to) return {ViewCandidate(context.layout(0))};
  const auto run = [=, count = NumElements(context.shape(0))](const KernelArgs& args) {
    ConvertInParallel(args.inputs[0], from, args.outputs[0], to, count);
  };
  KernelCandidate candidate = FunctionCandidate("plain:cast", run);
  SetLayouts(candidate, context, 1, context.layout(0));
  return {candidate};
}

constexpr auto kNegate = []<class T>(T x) { return static_cast<T>(-Wrapping(x)); };

}  // namespace

void RegisterUnaryOperators(Registry& registry) {
  const auto add = [&](const char* name, const char* formula, Maps maps,
                       std::optional<StepKind> step = std::nullopt) {
    registry.Add(Unary(name, formula, maps, step));
  };
  add("relu", "max(x, 0)", OnNumbers([](auto x) { return x < 0 ? 0 : x; }), StepKind::kRelu);
  add("sigmoid", "1 / (1 + exp(-x))",
      Vectorized<SigmoidFloats>([](double x) { return 1 / (1 + std::exp(-x)); }),
      StepKind::kSigmoid);
  add("softsign", "x / (1 + |x|)", OnReals([](auto x) { return x / (1 + std::abs(x)); }));
  add("negative", "-x", OnNumbers(kNegate));
  add("abs", "|x|", OnNumbers([](auto x) { return std::signbit(x) ? kNegate(x) : x; }));
  add("sign", "-1, 0 or 1", OnNumbers([](auto x) { return (x > 0) - (x < 0); }));
  add("logical_not", "1 if x is 0, else 0", OnNumbers([](auto x) { return x == 0; }));
  add("square", "x^2", OnNumbers([](auto x) { return Wrapping(x) * Wrapping(x); }));
  add("reciprocal", "1 / x", OnReals([](auto x) { return 1 / x; }));
  add("sqrt", "x^(1/2)", OnReals([](auto x) { return std::sqrt(x); }));
  add("rsqrt", "x^(-1/2)", OnReals([](auto x) { return 1 / std::sqrt(x); }));
  add("cbrt", "x^(1/3)", OnReals([](auto x) { return std::cbrt(x); }));
  add("rcbrt", "x^(-1/3)", OnReals([](auto x) { return 1 / std::cbrt(x); }));

  add("floor", "x rounded down", OnReals([](auto x) { return std::floor(x); }));
  add("ceil", "x rounded up", OnReals([](auto x) { return std::ceil(x); }));
  for (const char* name : {"trunc", "fix"}) {
    add(name, "x rounded toward zero", OnReals([](auto x) { return std::trunc(x); }));
  }
  add("round", "The nearest integer, ties away from zero",
      OnReals([](auto x) { return std::round(x); }));
  add("rint", "The nearest integer, ties down", OnReals([](auto x) {
        return x - std::floor(x) <= std::ceil(x) - x ? std::floor(x) : std::ceil(x);
      }));
  add("round_half_even", "The nearest integer, ties to even",
      OnReals([](auto x) { return std::nearbyint(x); }));

  add("exp", "e^x", Vectorized<ExpFloats>([](double x) { return std::exp(x); }));
  add("expm1", "e^x - 1", OnReals([](auto x) { return std::expm1(x); }));
  add("log", "ln(x)", OnReals([](auto x) { return std::log(x); }));
  add("log1p", "ln(1 + x)", OnReals([](auto x) { return std::log1p(x); }));
  add("log2", "log2(x)", OnReals([](auto x) { return std::log2(x); }));
  add("log10", "log10(x)", OnReals([](auto x) { return std::log10(x); }));
  add("erf", "Gauss's error function", OnReals([](auto x) { return std::erf(x); }));
  add("gamma", "The gamma function", OnReals([](auto x) { return std::tgamma(x); }));

  add("sin", "sin(x)", OnReals([](auto x) { return std::sin(x); }));
  add("cos", "cos(x)", OnReals([](auto x) { return std::cos(x); }));
  add("tan", "tan(x)", OnReals([](auto x) { return std::tan(x); }));
  add("arcsin", "arcsin(x)", OnReals([](auto x) { return std::asin(x); }));
  add("arccos", "arccos(x)", OnReals([](auto x) { return std::acos(x); }));
  add("arctan", "arctan(x)", OnReals([](auto x) { return std::atan(x); }));
  add("sinh", "sinh(x)", OnReals([](auto x) { return std::sinh(x); }));
  add("cosh", "cosh(x)", OnReals([](auto x) { return std::cosh(x); }));
  add("tanh", "tanh(x)", Vectorized<TanhFloats>([](double x) { return std::tanh(x); }),
      StepKind::kTanh);
  add("arcsinh", "arcsinh(x)", OnReals([](auto x) { return std::asinh(x); }));
  add("arccosh", "arccosh(x)", OnReals([](auto x) { return std::acosh(x); }));
  add("arctanh", "arctanh(x)", OnReals([](auto x) { return std::atanh(x); }));
  add("degrees", "x * 180 / pi", OnReals([](auto x) { return x * (180 / std::numbers::pi); }));
  add("radians", "x * pi / 180", OnReals([](auto x) { return x * (std::numbers::pi / 180); }));

  registry.Add({.name = "clip",
                .doc = "min(max(x, a_min), a_max), for each element x.",
                .parameters = ParametersOf<ClipParams>(),
                .infer = InferShapeOfInput,
                .prepare = PrepareClip,
                .axes = ElementwiseAxes,
                .scalar_function = [](const NodeFacts& facts) {
                  const auto& params = facts.params<ClipParams>();
                  return ScalarForm::Clip(params.a_min, params.a_max);
                }});
  registry.Add(
      {.name = "Cast",
       .aliases = {"cast"},
       .doc = "The data in another type. A float becomes an integer by rounding toward "
              "zero, and saturates.",
       .parameters = ParametersOf<CastParams>(),
       .infer_type =
           [](InferContext& context) { context.SetType(0, context.params<CastParams>().dtype); },
       .infer = InferShapeOfInput,
       .prepare = PrepareCast,
       .axes = ElementwiseAxes,
       .movement = Moves<Movement::kConvert>});
}

}  // namespace octavo
