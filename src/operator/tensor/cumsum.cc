#include "core/parallel.h"
#include "graph/properties.h"
#include "graph/registry.h"
#include "operator/parameters.h"
#include "operator/tensor/converting.h"
#include "operator/tensor/dims.h"
#include "operator/tensor/families.h"

namespace octavo {
namespace {

struct CumsumParams {
  std::optional<int64_t> axis;
  std::optional<DType> dtype;
  bool exclusive = false;
  bool reverse = false;

  void Declare(Fields& fields) {
    fields.Optional("axis", axis, "The axis to sum along. None flattens the data first.");
    fields.Optional("dtype", dtype, "The type of the sums. None keeps the data's.");
    fields.Optional("exclusive", exclusive, "Leaves each element out of its sum. Not in MXNet.");
    fields.Optional("reverse", reverse, "Sums from the end. Not in MXNet.");
  }
};

int CumsumAxis(const NodeFacts& facts) {
  return NormalizeAxis(facts.params<CumsumParams>().axis.value_or(0), Rank(facts.output_shape()));
}

void InferCumsum(InferContext& context) {
  const Shape& data = context.shape(0);
  context.SetShape(0, context.params<CumsumParams>().axis ? data : Shape{NumElements(data)});
  CumsumAxis(context);
}

/// Of `size` slices that have `inner` elements each.
template <class Combine, int kStart, class T>
void AccumulateSlices(const CumsumParams& params, const T* input, T* output, int64_t size,
                      int64_t inner) {
  const int64_t step = params.reverse ? -inner : inner;
  int64_t at = params.reverse ? (size - 1) * inner : 0;
  for (int64_t i = at; i < at + inner; ++i) output[i] = params.exclusive ? T{kStart} : input[i];
  for (int64_t slice = 1; slice < size; ++slice, at += step) {
    const T* terms = input + (params.exclusive ? at : at + step);
    for (int64_t i = 0; i < inner; ++i) {
      output[at + step + i] =
          static_cast<T>(Combine()(Wrapping(output[at + i]), Wrapping(terms[i])));
    }
  }
}

template <class Combine, int kStart>
std::vector<KernelCandidate> PrepareCumulative(const PrepareContext& context) {
  const Shape& shape = context.output_shape();
  const int axis = CumsumAxis(context);
  const DType compute = ComputeType(context.output_dtype());
  const auto run = [compute, params = context.params<CumsumParams>(),
                    outer = Product(shape, 0, axis), size = shape[axis],
                    inner = Product(shape, axis + 1, Rank(shape))](const KernelArgs& args) {
    VisitComputeType(compute, [&]<class T>(std::type_identity<T>) {
      ParallelFor(outer, GrainFor(size * inner), [&](int64_t begin, int64_t end, int /*thread*/) {
        for (int64_t at = begin * size * inner; at < end * size * inner; at += size * inner) {
          AccumulateSlices<Combine, kStart>(params, args.in<T>(0) + at, args.out<T>() + at, size,
                                            inner);
        }
      });
    });
  };
  return {ConvertingCandidate("plain:cumsum", context, {{compute}, {compute}}, run)};
}

}  // namespace

void RegisterCumsumOperator(Registry& registry) {
  const auto axes = [](const NodeFacts& facts) {
    const std::optional<int64_t> axis = facts.params<CumsumParams>().axis;
    return axis ? AxesBeside(facts, {*axis}) : std::vector<AxisLink>();
  };
  Operator op = {.name = "cumsum",
                 .aliases = {"_np_cumsum"},
                 .doc = "output[i] = a[0] + ... + a[i], along an axis.",
                 .parameters = ParametersOf<CumsumParams>(),
                 .inputs = {{"a"}},
                 .infer_type =
                     [](InferContext& context) {
                       context.SetType(
                           0, context.params<CumsumParams>().dtype.value_or(context.dtype(0)));
                     },
                 .infer = InferCumsum,
                 .prepare = PrepareCumulative<std::plus<>, 0>,
                 .axes = [=](const NodeFacts& facts) { return PassingScale(axes(facts)); }};
  registry.Add(op);

  op.name = "cumprod";
  op.aliases.clear();
  op.doc = "output[i] = a[0] * ... * a[i], along an axis.";
  op.prepare = PrepareCumulative<std::multiplies<>, 1>;
  op.axes = axes;
  registry.Add(std::move(op));
}

}  // namespace octavo
