#include "operator/tensor/reduce.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "graph/properties.h"
#include "graph/registry.h"
#include "operator/parameters.h"
#include "operator/tensor/converting.h"
#include "operator/tensor/families.h"
#include "operator/tensor/strided.h"

namespace octavo {
namespace {

/// The data as (outer, reduced, inner).
struct Extents {
  int64_t outer = 1;
  int64_t reduced = 1;
  int64_t inner = 1;
};

/// A reduction is Finish(Combine(... Combine(kStart, Term(x0)), Term(x1) ...)), on totals of type
/// A: double for floats, so that long sums keep their precision.
template <class A>
struct Sum {
  static constexpr A kStart = 0;
  static A Term(A x) { return x; }
  static A Combine(A a, A b) { return static_cast<A>(Wrapping(a) + Wrapping(b)); }
  static A Finish(A total, int64_t /*count*/) { return total; }
};

template <class A>
struct Mean : Sum<A> {
  static A Finish(A total, int64_t count) {
    return count == 0 ? std::numeric_limits<A>::quiet_NaN() : total / static_cast<A>(count);
  }
};

template <class A>
struct NanSum : Sum<A> {
  static A Term(A x) { return std::isnan(x) ? 0 : x; }
};

template <class A>
struct Prod : Sum<A> {
  static constexpr A kStart = 1;
  static A Combine(A a, A b) { return static_cast<A>(Wrapping(a) * Wrapping(b)); }
};

template <class A>
struct NanProd : Prod<A> {
  static A Term(A x) { return std::isnan(x) ? 1 : x; }
};

template <class A>
struct Max : Sum<A> {
  using Limits = std::numeric_limits<A>;
  static constexpr A kStart = Limits::has_infinity ? -Limits::infinity() : Limits::min();
  static A Combine(A a, A b) { return ((a > b) | std::isnan(a)) ? a : b; }
};

template <class A>
struct Min : Sum<A> {
  using Limits = std::numeric_limits<A>;
  static constexpr A kStart = Limits::has_infinity ? Limits::infinity() : Limits::max();
  static A Combine(A a, A b) { return ((a < b) | std::isnan(a)) ? a : b; }
};

template <class A>
struct Norm1 : Sum<A> {
  static A Term(A x) { return x < 0 ? static_cast<A>(-Wrapping(x)) : x; }
};

template <class A>
struct Norm2 : Sum<A> {
  static A Term(A x) { return static_cast<A>(Wrapping(x) * Wrapping(x)); }
  static A Finish(A total, int64_t /*count*/) { return static_cast<A>(std::sqrt(Wrapping(total))); }
};

template <class T, template <class> class Reduction>
void Reduce(const void* input, void* output, Extents extents) {
  using A = std::conditional_t<std::is_integral_v<T>, int64_t, double>;
  using R = Reduction<A>;
  constexpr int64_t kWidth = 64;
  // A lone row is folded into a few columns, which then run side by side like any others.
  constexpr int64_t kFoldedWidth = 8;
  const int64_t reduced = extents.reduced;
  const int64_t inner = extents.inner;
  const int64_t blocks = CeilDiv(inner, kWidth);
  const int64_t grain =
      kElementsPerThread / std::max<int64_t>(reduced * std::min(inner, kWidth), 1);
  ParallelFor(extents.outer * blocks, grain, [=](int64_t begin, int64_t end, int /*thread*/) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t first = task % blocks * kWidth;
      const int64_t width = inner == 1 ? kFoldedWidth : std::min(kWidth, inner - first);
      const int64_t step = inner == 1 ? kFoldedWidth : inner;
      const int64_t size = reduced * inner;
      const T* x = static_cast<const T*>(input) + task / blocks * size;
      T* y = static_cast<T*>(output) + task / blocks * inner + first;

      std::array<A, kWidth> totals;
      std::fill_n(totals.begin(), width, R::kStart);
      for (int64_t row = first; row < size; row += step) {
        const int64_t count = std::min(width, size - row);
#pragma omp simd
        for (int64_t i = 0; i < count; ++i) totals[i] = R::Combine(totals[i], R::Term(x[row + i]));
      }
      for (int64_t i = 1; i < width && inner == 1; ++i)
        totals[0] = R::Combine(totals[0], totals[i]);
      for (int64_t i = 0; i < std::min(width, inner); ++i) {
        y[i] = static_cast<T>(R::Finish(totals[i], reduced));
      }
    }
  });
}

using ReduceFunction = void (*)(const void* input, void* output, Extents extents);

template <template <class> class Reduction>
ReduceFunction ReduceFor(DType compute) {
  return VisitComputeType(compute, []<class T>(std::type_identity<T>) -> ReduceFunction {
    return Reduce<T, Reduction>;
  });
}

/// The extents of data whose axes lie in this order, if the reduced ones are neighbours.
std::optional<Extents> ExtentsOf(const Shape& shape, const std::vector<bool>& reduced,
                                 const std::vector<int>& order) {
  Extents extents;
  bool started = false;
  for (const int axis : order) {
    if (shape[axis] == 1) continue;
    if (reduced[axis] && extents.inner != 1) return std::nullopt;
    started |= reduced[axis];
    (reduced[axis] ? extents.reduced : started ? extents.inner : extents.outer) *= shape[axis];
  }
  return extents;
}

KernelCandidate ReduceCandidate(const PrepareContext& context, const ReduceParams& params,
                                ReduceFunction (*reduce_for)(DType)) {
  const Shape& shape = context.shape(0);
  const std::vector<bool> reduced = ReducedAxes(params, Rank(shape));
  // The extreme of nothing is infinite, which saturates to the end of an integer type.
  const DType compute = NumElements(shape) == 0 ? DType::kFloat64 : ComputeType(context.dtype(0));
  const ReduceFunction reduce = reduce_for(compute);
  const KernelTypes types = {{compute}, {compute}};

  for (const Layout layout : {context.layout(0), Layout::kPlain}) {
    std::vector<int> order = MemoryOrder(Rank(shape), layout);
    const std::optional<Extents> extents = ExtentsOf(shape, reduced, order);
    std::erase_if(order, [&](int axis) { return reduced[axis]; });
    const bool comes_out_plain = std::ranges::is_sorted(order);
    if (!extents || !(comes_out_plain || params.keepdims)) continue;
    KernelCandidate candidate = ConvertingCandidate(
        "plain:reduce", context, types,
        [=](const KernelArgs& args) { reduce(args.inputs[0], args.outputs[0], *extents); });
    candidate.input_layouts = {layout};
    candidate.output_layouts = {params.keepdims ? layout : Layout::kPlain};
    return candidate;
  }

  // The reduced axes lie apart, so a copy first moves them to the end.
  std::vector<int> order = MemoryOrder(Rank(shape), Layout::kPlain);
  std::ranges::stable_partition(order, [&](int axis) { return !reduced[axis]; });
  const StridedCopy gather(shape, {Strides(shape)}, {StridesInOrder(shape, order)},
                           SizeOf(compute));
  const auto run = [=, extents = *ExtentsOf(shape, reduced, order)](const KernelArgs& args) {
    gather.Run(args.inputs[0], args.scratch);
    reduce(args.scratch, args.outputs[0], extents);
  };
  return ConvertingCandidate("plain:reduce", context, types, run,
                             NumElements(shape) * SizeOf(compute));
}

std::vector<AxisLink> ReductionAxes(const ReduceParams& params, const NodeFacts& facts) {
  const std::vector<bool> is_reduced = ReducedAxes(params, Rank(facts.shape(0)));
  Shape reduced;
  for (int axis = 0; axis < std::ssize(is_reduced); ++axis) {
    if (is_reduced[axis]) reduced.push_back(axis);
  }
  return AxesBeside(facts, reduced);
}

void AddReduction(Registry& registry, const char* name, std::vector<std::string> aliases,
                  const char* result, ReduceFunction (*reduce_for)(DType),
                  bool passes_scale = true) {
  static const ParameterSet kParameters = ParametersOf<ReduceParams>();
  registry.Add(
      {.name = name,
       .aliases = std::move(aliases),
       .doc = Cat(result, " over some axes."),
       .parameters = kParameters,
       .infer =
           [](InferContext& context) {
             context.SetShape(0, ReducedShape(context.params<ReduceParams>(), context.shape(0)));
           },
       .prepare =
           [=](const PrepareContext& context) {
             return std::vector{
                 ReduceCandidate(context, context.params<ReduceParams>(), reduce_for)};
           },
       .axes =
           [=](const NodeFacts& facts) {
             return PassingScale(ReductionAxes(facts.params<ReduceParams>(), facts), passes_scale);
           }});
}

struct NormParams : ReduceParams {
  int64_t ord = 2;

  void Declare(Fields& fields) {
    fields.Optional("ord", ord, "1 or 2.");
    ReduceParams::Declare(fields);
    fields.Ignored({"out_dtype"});
  }
  void Check() const { RequireBetween("ord", ord, 1, 2); }
};

}  // namespace

void ReduceParams::Declare(Fields& fields) {
  fields.Optional("axis", axis, "The axes to reduce. Empty reduces all.");
  fields.Optional("keepdims", keepdims, "Leaves each reduced axis with length 1.");
  fields.Optional("exclude", exclude, "Reduces the axes that are not listed.");
  fields.Optional("allow_scalar", allow_scalar, kAllowScalarDoc);
}

std::vector<bool> ReducedAxes(const ReduceParams& params, int rank) {
  std::vector<bool> reduced = AxisFlags(params.axis, rank);
  if (params.exclude || params.axis.empty()) reduced.flip();
  return reduced;
}

Shape ReducedShape(const ReduceParams& params, const Shape& input) {
  const std::vector<bool> reduced = ReducedAxes(params, Rank(input));
  Shape output;
  for (int axis = 0; axis < Rank(input); ++axis) {
    if (!reduced[axis] || params.keepdims) output.push_back(reduced[axis] ? 1 : input[axis]);
  }
  return ScalarAsVector(output, params.allow_scalar);
}

void RegisterReduceOperators(Registry& registry) {
  AddReduction(registry, "sum", {"sum_axis"}, "The sum", ReduceFor<Sum>);
  AddReduction(registry, "mean", {}, "The mean", ReduceFor<Mean>);
  AddReduction(registry, "prod", {}, "The product", ReduceFor<Prod>, /*passes_scale=*/false);
  AddReduction(registry, "max", {"max_axis"}, "The largest element", ReduceFor<Max>);
  AddReduction(registry, "min", {"min_axis"}, "The smallest element", ReduceFor<Min>);
  AddReduction(registry, "nansum", {}, "The sum of all but NaN", ReduceFor<NanSum>);
  AddReduction(registry, "nanprod", {}, "The product of all but NaN", ReduceFor<NanProd>,
               /*passes_scale=*/false);
  registry.Add({.name = "norm",
                .doc = "sum(|x|^ord)^(1/ord) over some axes.",
                .parameters = ParametersOf<NormParams>(),
                .infer =
                    [](InferContext& context) {
                      context.SetShape(
                          0, ReducedShape(context.params<NormParams>(), context.shape(0)));
                    },
                .prepare =
                    [](const PrepareContext& context) {
                      const auto& params = context.params<NormParams>();
                      return std::vector{ReduceCandidate(
                          context, params, params.ord == 1 ? ReduceFor<Norm1> : ReduceFor<Norm2>)};
                    },
                .axes =
                    [](const NodeFacts& facts) {
                      return PassingScale(ReductionAxes(facts.params<NormParams>(), facts));
                    }});
}

}  // namespace octavo
