#include <cmath>
#include <functional>
#include <utility>

#include "core/dtype.h"
#include "graph/properties.h"
#include "graph/registry.h"
#include "operator/parameters.h"
#include "operator/tensor/concat.h"
#include "operator/tensor/converting.h"
#include "operator/tensor/elementwise.h"
#include "operator/tensor/families.h"
#include "operator/tensor/strided.h"

namespace octavo {
namespace {

/// A run of elements. `step` is 0 for one that repeats.
struct Operand {
  const void* data;
  int64_t step;
};

using RowFunction = void (*)(Operand a, Operand b, void* output, int64_t count);
/// One function's loop for a result of OperandType.
using RowFor = RowFunction (*)(DType compute);

DType OperandType(DType dtype) { return dtype == DType::kUInt64 ? dtype : ComputeType(dtype); }

/// Dividing the lowest integer by it would trap.
template <class T>
bool IsMinusOne(T value) {
  return std::is_signed_v<T> && value == static_cast<T>(-1);
}

template <class T, class Function>
void Row(Operand lhs, Operand rhs, void* output, int64_t count) {
  const T* a = static_cast<const T*>(lhs.data);
  const T* b = static_cast<const T*>(rhs.data);
  T* y = static_cast<T*>(output);
  const auto apply = [](T left, T right) { return static_cast<T>(Function{}(left, right)); };
  if constexpr (std::is_same_v<T, float>) {
    if (lhs.step == 1 && rhs.step == 1) {
#pragma omp simd
      for (int64_t i = 0; i < count; ++i) y[i] = apply(a[i], b[i]);
      return;
    }
    if (lhs.step == 1 && rhs.step == 0) {
      const T right = *b;
#pragma omp simd
      for (int64_t i = 0; i < count; ++i) y[i] = apply(a[i], right);
      return;
    }
    if (lhs.step == 0 && rhs.step == 1) {
      const T left = *a;
#pragma omp simd
      for (int64_t i = 0; i < count; ++i) y[i] = apply(left, b[i]);
      return;
    }
  }
  for (int64_t i = 0; i < count; ++i) y[i] = apply(a[i * lhs.step], b[i * rhs.step]);
}

template <class Function>
RowFor Rows(Function /*function*/) {
  return [](DType compute) -> RowFunction {
    if (compute == DType::kUInt64) return Row<uint64_t, Function>;
    return VisitComputeType(
        compute, []<class T>(std::type_identity<T>) -> RowFunction { return Row<T, Function>; });
  };
}

constexpr auto kAdd = [](auto a, auto b) { return Wrapping(a) + Wrapping(b); };

constexpr auto kDivide = []<class T>(T a, T b) -> T {
  if constexpr (std::is_integral_v<T>) {
    if (b == 0 || IsMinusOne(b)) return static_cast<T>(Wrapping(a) * Wrapping(b));
  }
  return a / b;
};

constexpr auto kTruncatedRemainder = []<class T>(T a, T b) -> T {
  if constexpr (std::is_integral_v<T>) {
    return b == 0 || IsMinusOne(b) ? 0 : a % b;
  } else {
    return std::fmod(a, b);
  }
};

constexpr auto kFlooredRemainder = []<class T>(T a, T b) -> T {
  if (b == 0) return 0;
  const T rest = kTruncatedRemainder(a, b);
  return rest != 0 && (rest > 0) != (b > 0) ? rest + b : rest;
};

constexpr auto kPower = []<class T>(T base, T exponent) -> T {
  if constexpr (std::is_integral_v<T>) {
    if (std::cmp_less(exponent, 0) && base != 1 && !IsMinusOne(base)) return 0;
    uint64_t result = 1;
    uint64_t square = base;
    for (uint64_t bits = exponent; bits != 0; bits >>= 1, square *= square) {
      if ((bits & 1) != 0) result *= square;
    }
    return static_cast<T>(result);
  } else {
    // Spelled-out normalizations square whole feature maps.
    return exponent == 2 ? base * base : std::pow(base, exponent);
  }
};

/// Converts a result that was computed in floating point.
template <class T, class Real>
T FromReal(Real value) {
  if constexpr (std::is_integral_v<T>) {
    return std::abs(value) < 0x1p63 ? static_cast<T>(value) : 0;
  } else {
    return static_cast<T>(value);
  }
}

constexpr auto kSmoothL1 = []<class T>(T x, T sigma) {
  const double steepness = static_cast<double>(sigma) * sigma;
  const double size = std::abs(static_cast<double>(x));
  return FromReal<T>(size * steepness > 1 ? size - 0.5 / steepness : 0.5 * size * size * steepness);
};

KernelCandidate TensorCandidate(const PrepareContext& context, RowFor rows) {
  const DType compute = OperandType(context.dtype(0));
  const Layout layout = PrevailingLayout(context, 2);
  const StridedLoop loop(context.output_shape(), OperandStrides(context, 2, layout));
  const auto run = [loop, row = rows(compute),
                    size = static_cast<int64_t>(SizeOf(compute))](const KernelArgs& args) {
    loop.ForEachRun([&](const StridedLoop::Offsets& offsets, int64_t count) {
      row({args.in<std::byte>(0) + offsets[1] * size, loop.steps()[1]},
          {args.in<std::byte>(1) + offsets[2] * size, loop.steps()[2]},
          args.out<std::byte>() + offsets[0] * size, count);
    });
  };
  KernelCandidate candidate =
      ConvertingCandidate("plain:binary", context, {{compute, compute}, {compute}}, run);
  SetLayouts(candidate, context, 2, layout);
  for (const int i : {1, 0}) {
    if (context.shape(i) == context.output_shape() && context.constant(i) == nullptr) {
      candidate.in_place_input = i;
    }
  }
  return candidate;
}

KernelCandidate ScalarCandidate(const PrepareContext& context, RowFor rows, bool scalar_first) {
  const DType compute = OperandType(context.dtype(0));
  const Tensor scalar = Tensor({}, std::vector{context.params<ScalarParams>().scalar}).As(compute);
  const auto run = [=, row = rows(compute), size = SizeOf(compute),
                    count = NumElements(context.shape(0))](const KernelArgs& args) {
    ParallelFor(count, kElementsPerThread, [&](int64_t begin, int64_t end, int /*thread*/) {
      Operand a = {args.in<std::byte>(0) + begin * size, 1};
      Operand b = {scalar.data(), 0};
      if (scalar_first) std::swap(a, b);
      row(a, b, args.out<std::byte>() + begin * size, end - begin);
    });
  };
  return PointwiseCandidate(
      context, ConvertingCandidate("plain:binary", context, {{compute}, {compute}}, run));
}

/// One function in each of its forms. A form is its name, then its aliases; none if it is empty.
struct Family {
  /// In terms of `a` and `b`.
  std::string formula;
  RowFor rows;
  std::vector<std::string> broadcast;
  std::vector<std::string> same_shape;
  std::vector<std::string> scalar;
  std::vector<std::string> scalar_first;
  /// With positive s, whether f(s * a, s * b) = s * f(a, b), and whether f(s * a, b) and f(a, s *
  /// b) are.
  bool scales_with_both = false;
  bool scales_with_first = false;
  bool scales_with_second = false;
  /// The form that takes a scalar, where an epilogue has a step for it.
  ScalarForm (*as_step)(float scalar) = nullptr;
};

std::vector<AxisLink> BinaryAxes(const NodeFacts& facts, bool scales_with_both,
                                 bool scales_with_first, bool scales_with_second) {
  std::vector<AxisLink> links = BroadcastAxes(facts);
  for (AxisLink& link : links) {
    link.passes_scale = link.AxisOf(0) && (link.AxisOf(1) ? scales_with_both : scales_with_first);
    if (scales_with_first && link.AxisOf(0)) link.proportional_to.push_back(0);
    if (scales_with_second && link.AxisOf(1)) link.proportional_to.push_back(1);
  }
  return links;
}

ScalarForm FormWithScalar(const Family& family, bool scalar_first, float scalar) {
  if (family.as_step != nullptr) return family.as_step(scalar);
  return {[=, row = family.rows(DType::kFloat32)](float x) {
    float y = 0;
    row({scalar_first ? &scalar : &x, 0}, {scalar_first ? &x : &scalar, 0}, &y, 1);
    return y;
  }};
}

void AddForm(Registry& registry, const std::vector<std::string>& names, Operator op) {
  if (names.empty()) return;
  op.name = names[0];
  op.aliases.assign(names.begin() + 1, names.end());
  registry.Add(std::move(op));
}

void AddFamily(Registry& registry, const Family& family) {
  const RowFor rows = family.rows;
  Operator tensors = {
      .doc = family.formula + ", where a is lhs and b is rhs, broadcast as in NumPy.",
      .inputs = {{"lhs"}, {"rhs"}},
      .infer_type = InferSameType,
      .infer = InferBroadcast,
      .prepare =
          [=](const PrepareContext& context) {
            return std::vector{TensorCandidate(context, rows)};
          },
      .axes = [both = family.scales_with_both, first = family.scales_with_first,
               second = family.scales_with_second](
                  const NodeFacts& facts) { return BinaryAxes(facts, both, first, second); },
      .shape_rule = ShapeRule::kBroadcast};
  AddForm(registry, family.broadcast, tensors);
  tensors.doc = family.formula + ", where a is lhs and b is rhs, of one shape.";
  tensors.infer = InferSameShape;
  tensors.infers_inputs = true;
  tensors.shape_rule = ShapeRule::kElementwise;
  AddForm(registry, family.same_shape, tensors);

  static const ParameterSet kScalar = ParametersOf<ScalarParams>();
  for (const bool first : {false, true}) {
    AddForm(registry, first ? family.scalar_first : family.scalar,
            {.doc = family.formula + (first ? ", where a is scalar and b is data."
                                            : ", where a is data and b is scalar."),
             .parameters = kScalar,
             .infer = InferShapeOfInput,
             .prepare =
                 [=](const PrepareContext& context) {
                   return std::vector{ScalarCandidate(context, rows, first)};
                 },
             .axes =
                 [is_linear = family.scales_with_first && !first](const NodeFacts& facts) {
                   return is_linear ? PassingScale(ElementwiseAxes(facts)) : ElementwiseAxes(facts);
                 },
             .scalar_function =
                 [=](const NodeFacts& facts) {
                   return FormWithScalar(family, first,
                                         static_cast<float>(facts.params<ScalarParams>().scalar));
                 }});
  }
}

/// A family whose names follow MXNet's pattern. `old_name` is the stem of its oldest aliases.
Family Regular(const std::string& name, const std::string& old_name, const std::string& formula,
               RowFor rows, bool has_scalar_first = false) {
  std::string joined = old_name;
  std::erase(joined, '_');
  Family family = {formula,
                   rows,
                   {"broadcast_" + name},
                   {"_" + name, "_" + old_name},
                   {Cat('_', name, "_scalar"), Cat('_', joined, "Scalar")}};
  if (has_scalar_first) {
    family.scalar_first = {Cat("_r", name, "_scalar"), Cat("_R", joined, "Scalar")};
  }
  return family;
}

/// The maximum or the minimum.
Family Bounding(Family family, ScalarForm (*as_step)(float scalar)) {
  family.scales_with_both = true;
  family.as_step = as_step;
  return family;
}

void AddArithmetic(Registry& registry) {
  AddFamily(registry, {"a + b",
                       Rows(kAdd),
                       {"broadcast_add", "broadcast_plus"},
                       {"elemwise_add", "_add", "_plus", "_Plus"},
                       {"_plus_scalar", "_PlusScalar"},
                       {},
                       /*scales_with_both=*/true});
  AddFamily(registry, {"a - b",
                       Rows([](auto a, auto b) { return Wrapping(a) - Wrapping(b); }),
                       {"broadcast_sub", "broadcast_minus"},
                       {"elemwise_sub", "_sub", "_minus", "_Minus"},
                       {"_minus_scalar", "_MinusScalar"},
                       {"_rminus_scalar", "_RMinusScalar"},
                       /*scales_with_both=*/true});
  AddFamily(registry, {"a * b",
                       Rows([](auto a, auto b) { return Wrapping(a) * Wrapping(b); }),
                       {"broadcast_mul"},
                       {"elemwise_mul", "_mul", "_Mul"},
                       {"_mul_scalar", "_MulScalar"},
                       {},
                       /*scales_with_both=*/false,
                       /*scales_with_first=*/true,
                       /*scales_with_second=*/true});
  AddFamily(registry, {"a / b (integers round toward zero, and give 0 if b is 0)",
                       Rows(kDivide),
                       {"broadcast_div"},
                       {"elemwise_div", "_div", "_Div"},
                       {"_div_scalar", "_DivScalar"},
                       {"_rdiv_scalar", "_RDivScalar"},
                       /*scales_with_both=*/false,
                       /*scales_with_first=*/true});
  AddFamily(
      registry,
      {"The remainder of a / b with the sign of a", Rows(kTruncatedRemainder), {"broadcast_fmod"}});
  AddFamily(registry, {.formula = "(a * b)^2 / 2 if |a| < 1 / b^2, else |a| - 1 / (2 * b^2)",
                       .rows = Rows(kSmoothL1),
                       .scalar = {"smooth_l1"}});
  AddFamily(registry, Regular("mod", "Mod", "The remainder of a / b with the sign of b",
                              Rows(kFlooredRemainder), true));
  AddFamily(registry, Regular("power", "Power", "a^b", Rows(kPower), true));
  AddFamily(registry, Bounding(Regular("maximum", "Maximum", "max(a, b)", Rows([](auto a, auto b) {
                                         return ((a > b) | std::isnan(a)) ? a : b;
                                       })),
                               [](float low) { return ScalarForm::Clip(low, HUGE_VALF); }));
  AddFamily(registry, Bounding(Regular("minimum", "Minimum", "min(a, b)", Rows([](auto a, auto b) {
                                         return ((a < b) | std::isnan(a)) ? a : b;
                                       })),
                               [](float high) { return ScalarForm::Clip(-HUGE_VALF, high); }));
  AddFamily(registry, Regular("hypot", "Hypot", "sqrt(a^2 + b^2)", Rows([]<class T>(T a, T b) {
                                return FromReal<T>(std::hypot(a, b));
                              })));
}

void AddPredicates(Registry& registry) {
  const auto add = [&](const std::string& name, const std::string& old_name, const char* test,
                       RowFor rows) {
    AddFamily(registry,
              Regular(name, old_name, Cat("1 if ", test, ", else 0, in the inputs' type"), rows));
  };
  add("equal", "Equal", "a == b", Rows(std::equal_to()));
  add("not_equal", "Not_Equal", "a != b", Rows(std::not_equal_to()));
  add("greater", "Greater", "a > b", Rows(std::greater()));
  add("greater_equal", "Greater_Equal", "a >= b", Rows(std::greater_equal()));
  add("lesser", "Lesser", "a < b", Rows(std::less()));
  add("lesser_equal", "Lesser_Equal", "a <= b", Rows(std::less_equal()));
  add("logical_and", "Logical_And", "neither a nor b is 0", Rows(std::logical_and()));
  add("logical_or", "Logical_Or", "a or b is not 0", Rows(std::logical_or()));
  add("logical_xor", "Logical_Xor", "just one of a and b is 0",
      Rows([](auto a, auto b) { return (a != 0) != (b != 0); }));
}

struct AddNParams {
  int64_t num_args = 0;

  void Declare(Fields& fields) { fields.Required("num_args", num_args, "How many inputs."); }
};

void InferAddN(InferContext& context) {
  for (int i = 1; i < context.num_inputs(); ++i) context.ExpectShape(0, Shape(context.shape(i)));
  InferShapeOfInput(context);
}

std::vector<KernelCandidate> PrepareAddN(const PrepareContext& context) {
  const int inputs = context.num_inputs();
  if (inputs == 1) return {ViewCandidate(context.layout(0))};
  const DType compute = OperandType(context.dtype(0));
  const auto run = [=, add = Rows(kAdd)(compute), size = SizeOf(compute),
                    count = NumElements(context.shape(0))](const KernelArgs& args) {
    ParallelFor(count, kElementsPerThread, [&](int64_t begin, int64_t end, int /*thread*/) {
      constexpr int64_t kCachedElements = 2048;
      for (; begin < end; begin += kCachedElements) {
        const void* partial = args.in<std::byte>(0) + begin * size;
        void* sum = args.out<std::byte>() + begin * size;
        for (int i = 1; i < inputs; ++i, partial = sum) {
          add({partial, 1}, {args.in<std::byte>(i) + begin * size, 1}, sum,
              std::min(kCachedElements, end - begin));
        }
      }
    });
  };
  KernelCandidate candidate =
      ConvertingCandidate("plain:add_n", context, {std::vector(inputs, compute), {compute}}, run);
  SetLayouts(candidate, context, inputs, PrevailingLayout(context, inputs));
  return {candidate};
}

}  // namespace

void RegisterBinaryOperators(Registry& registry) {
  AddArithmetic(registry);
  AddPredicates(registry);
  registry.Add({.name = "add_n",
                .aliases = {"ElementWiseSum"},
                .doc = "arg0 + arg1 + ..., all of one shape.",
                .parameters = ParametersOf<AddNParams>(),
                .variadic_inputs = NumberedInputs<AddNParams>,
                .infer_type = InferSameType,
                .infer = InferAddN,
                .prepare = PrepareAddN,
                .axes = [](const NodeFacts& facts) { return PassingScale(BroadcastAxes(facts)); },
                .shape_rule = ShapeRule::kElementwise});
}

}  // namespace octavo
