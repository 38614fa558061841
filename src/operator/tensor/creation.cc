#include "operator/tensor/creation.h"

#include <algorithm>
#include <cmath>

#include "graph/registry.h"
#include "operator/parameters.h"
#include "operator/tensor/converting.h"
#include "operator/tensor/elementwise.h"
#include "operator/tensor/families.h"
#include "operator/tensor/strided.h"

namespace octavo {
namespace {

Tensor Scalar(double value) { return {{}, std::vector{value}}; }

template <class Params>
void InferDeclaredType(InferContext& context) {
  context.SetType(0, context.params<Params>().dtype);
}

struct FilledParams {
  Shape shape;
  DType dtype = DType::kFloat32;

  void Declare(Fields& fields) {
    fields.Optional("shape", shape, "The output's shape.");
    fields.Optional("dtype", dtype, "The output's type.");
    fields.Ignored({"ctx"});
  }
  void Check() const {
    for (const int64_t dim : shape) RequireBetween("an entry of shape", dim, 0);
  }
};

struct FullParams : FilledParams {
  double value = 0;

  void Declare(Fields& fields) {
    FilledParams::Declare(fields);
    fields.Required("value", value, "The value of every element.");
  }
};

template <class Params>
Operator Filled(const char* name, const char* doc, double (*value_of)(const Params&)) {
  return {
      .name = name,
      .doc = doc,
      .parameters = ParametersOf<Params>(),
      .inputs = {},
      .infer_type = InferDeclaredType<Params>,
      .infer = [](InferContext& context) { context.SetShape(0, context.params<Params>().shape); },
      .prepare =
          [=](const PrepareContext& context) {
            return std::vector{FillCandidate(context, Scalar(value_of(context.params<Params>())))};
          }};
}

Operator FilledLike(const char* name, double value) {
  return {.name = name,
          .doc = Cat(value, " in each element, with the data's shape and type."),
          .infer = InferShapeOfInput,
          .prepare =
              [=](const PrepareContext& context) {
                KernelCandidate candidate = FillCandidate(context, Scalar(value));
                candidate.output_layouts = {context.layout(0)};
                return std::vector{candidate};
              },
          .axes = ElementwiseAxes,
          .shape_rule = ShapeRule::kLikeData};
}

struct SequenceParams {
  double start = 0;
  double step = 1;
  int64_t repeat = 1;

  void Declare(Fields& fields) {
    fields.Optional("start", start, "The first value.");
    fields.Optional("step", step, "The distance between values.");
    fields.Optional("repeat", repeat, "How many times each value comes.");
    fields.Ignored({"ctx"});
  }
  void Check() const { RequireBetween("repeat", repeat, 1); }
};

struct ArangeParams : SequenceParams {
  std::optional<double> stop;
  DType dtype = DType::kFloat32;

  void Declare(Fields& fields) {
    SequenceParams::Declare(fields);
    fields.Optional("stop", stop, "The bound, which is left out. None counts from 0 up to start.");
    fields.Optional("dtype", dtype, "The output's type.");
    fields.Ignored({"infer_range"});
  }
  double first() const { return stop ? start : 0; }
};

void InferArange(InferContext& context) {
  const auto& params = context.params<ArangeParams>();
  const double count =
      std::ceil((params.stop.value_or(params.start) - params.first()) / params.step);
  OCTAVO_REQUIRE(std::isfinite(count) && count <= kMaxElements, "the range has too many values");
  context.SetShape(0, {Times(static_cast<int64_t>(std::max(count, 0.0)), params.repeat)});
}

struct ArangeLikeParams : SequenceParams {
  std::optional<int64_t> axis;

  void Declare(Fields& fields) {
    SequenceParams::Declare(fields);
    fields.Optional("axis", axis, "The axis whose length to take. None takes the whole shape.");
  }
};

void InferArangeLike(InferContext& context) {
  const std::optional<int64_t>& axis = context.params<ArangeLikeParams>().axis;
  const Shape& shape = context.shape(0);
  context.SetShape(0, axis ? Shape{shape[NormalizeAxis(*axis, Rank(shape))]} : shape);
}

std::vector<KernelCandidate> SequenceCandidates(const PrepareContext& context,
                                                const SequenceParams& params, double first) {
  const auto run = [=, count = NumElements(context.output_shape())](const KernelArgs& args) {
    for (int64_t i = 0; i < count; ++i) {
      const int64_t steps = i / params.repeat;
      args.out<double>()[i] = first + static_cast<double>(steps) * params.step;
    }
  };
  KernelCandidate candidate =
      ConvertingCandidate("plain:arange", context, {.outputs = {DType::kFloat64}}, run);
  LeaveInputsAsTheyLie(candidate, context);
  return {candidate};
}

/// An int64 vector that follows from the data's shape, and is a constant once that is known.
Operator ShapeFact(const char* name, const char* doc, Shape (*fact_of)(const Shape&)) {
  return {.name = name,
          .doc = doc,
          .infer_type = [](InferContext& context) { context.SetType(0, DType::kInt64); },
          .infer =
              [=](InferContext& context) {
                const Shape fact = fact_of(context.shape(0));
                context.SetShape(0, {Rank(fact)});
                if (IsKnown(fact)) context.SetConstant(0, Tensor({Rank(fact)}, fact));
              },
          .prepare =
              [=](const PrepareContext& context) {
                KernelCandidate candidate = FunctionCandidate(
                    "plain:shape", [fact = fact_of(context.shape(0))](const KernelArgs& args) {
                      std::ranges::copy(fact, args.out<int64_t>());
                    });
                LeaveInputsAsTheyLie(candidate, context);
                return std::vector{candidate};
              }};
}

}  // namespace

KernelCandidate FillCandidate(const PrepareContext& context, const Tensor& value) {
  const auto run = [element = value.As(context.output_dtype()),
                    count = NumElements(context.output_shape())](const KernelArgs& args) {
    VisitElementSize(SizeOf(element.dtype()), [&]<class T>(std::type_identity<T>) {
      std::fill_n(args.out<T>(), count, *static_cast<const T*>(element.data()));
    });
  };
  KernelCandidate candidate = FunctionCandidate("plain:fill", run);
  LeaveInputsAsTheyLie(candidate, context);
  return candidate;
}

void RegisterCreationOperators(Registry& registry) {
  registry.Add(Filled<FilledParams>("_zeros", "Zeros.", [](const FilledParams&) { return 0.0; }));
  registry.Add(Filled<FilledParams>("_ones", "Ones.", [](const FilledParams&) { return 1.0; }));
  registry.Add(Filled<FullParams>("_full", "One value throughout.",
                                  [](const FullParams& params) { return params.value; }));
  registry.Add(FilledLike("zeros_like", 0));
  registry.Add(FilledLike("ones_like", 1));
  registry.Add({.name = "_arange",
                .doc = "start, start + step, and so on, short of stop.",
                .parameters = ParametersOf<ArangeParams>(),
                .inputs = {},
                .infer_type = InferDeclaredType<ArangeParams>,
                .infer = InferArange,
                .prepare = [](const PrepareContext& context) {
                  const auto& params = context.params<ArangeParams>();
                  return SequenceCandidates(context, params, params.first());
                }});
  registry.Add({.name = "_contrib_arange_like",
                .doc = "start, start + step, and so on, in the data's shape and type.",
                .parameters = ParametersOf<ArangeLikeParams>(),
                .infer = InferArangeLike,
                .prepare = [](const PrepareContext& context) {
                  const auto& params = context.params<ArangeLikeParams>();
                  return SequenceCandidates(context, params, params.start);
                }});
  registry.Add(ShapeFact("shape_array", "The data's dimensions, as int64.",
                         [](const Shape& shape) { return shape; }));
  registry.Add(ShapeFact("size_array", "The data's number of elements, as int64.",
                         [](const Shape& shape) { return Shape{NumElements(shape)}; }));
}

}  // namespace octavo
