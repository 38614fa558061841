#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "graph/properties.h"
#include "graph/registry.h"
#include "operator/parameters.h"
#include "operator/tensor/converting.h"
#include "operator/tensor/families.h"
#include "operator/tensor/strided.h"

namespace octavo {
namespace {

/// A strict order in which NaN is the largest.
template <class T>
bool Below(T a, T b) {
  return a < b || (std::isnan(b) && !std::isnan(a));
}

/// The length of the lines that an operator works along. No axis flattens the data.
int64_t LineLength(const Shape& shape, std::optional<int64_t> axis) {
  return axis ? shape[NormalizeAxis(*axis, Rank(shape))] : NumElements(shape);
}

std::vector<AxisLink> LineAxes(const NodeFacts& facts, std::optional<int64_t> axis) {
  return axis ? AxesBeside(facts, {*axis}) : std::vector<AxisLink>();
}

struct ArgParams {
  std::optional<int64_t> axis;
  bool keepdims = false;
  bool allow_scalar = false;
  std::optional<DType> dtype;

  void Declare(Fields& fields) {
    fields.Optional("axis", axis, "The axis to search. None searches the flattened data.");
    fields.Optional("keepdims", keepdims, "Leaves that axis with length 1.");
    fields.Optional("allow_scalar", allow_scalar, kAllowScalarDoc);
    fields.Optional("dtype", dtype, "The output's type, if not the data's. Not in MXNet.");
  }
};

Shape ArgShape(const Shape& input, std::optional<int64_t> axis, bool keepdims) {
  if (!axis) return Shape(keepdims ? input.size() : 0, 1);
  const int index = NormalizeAxis(*axis, Rank(input));
  const Shape without = WithoutAxis(input, index);
  return keepdims ? WithAxis(without, index, 1) : without;
}

template <class T>
int64_t FirstExtreme(const T* line, int64_t length, int64_t step, bool largest) {
  int64_t best = 0;
  for (int64_t i = 1; i < length; ++i) {
    if (largest ? line[i * step] > line[best * step] : line[i * step] < line[best * step]) best = i;
  }
  return best;
}

KernelCandidate ArgCandidate(const PrepareContext& context, std::optional<int64_t> axis,
                             bool largest) {
  const int64_t length = LineLength(context.shape(0), axis);
  OCTAVO_REQUIRE(length > 0, "there is nothing to search in the shape ", context.shape(0));
  const Shape lines = ArgShape(context.shape(0), axis, true);
  const Shape strides = InputStrides(context);
  const int64_t step = axis ? strides[NormalizeAxis(*axis, Rank(lines))] : 1;
  const StridedLoop loop(lines, {Strides(lines), strides});
  const DType compute = ComputeType(context.dtype(0));
  const auto run = [=](const KernelArgs& args) {
    VisitComputeType(compute, [&]<class T>(std::type_identity<T>) {
      loop.ForEachRun(
          [&](const StridedLoop::Offsets& offsets, int64_t count) {
            for (int64_t i = 0; i < count; ++i) {
              args.out<int64_t>()[offsets[0] + i] = FirstExtreme(
                  args.in<T>(0) + offsets[1] + i * loop.steps()[1], length, step, largest);
            }
          },
          kElementsPerThread / length);
    });
  };
  KernelCandidate candidate =
      ConvertingCandidate("plain:arg", context, {{compute}, {DType::kInt64}}, run);
  if (axis) LeaveInputsAsTheyLie(candidate, context);
  return candidate;
}

Operator Arg(const char* name, bool largest) {
  return {
      .name = name,
      .doc = Cat("The index of the first ", largest ? "largest" : "smallest",
                 " element along an axis."),
      .parameters = ParametersOf<ArgParams>(),
      .infer_type =
          [](InferContext& context) {
            context.SetType(0, context.params<ArgParams>().dtype.value_or(context.dtype(0)));
          },
      .infer =
          [](InferContext& context) {
            const auto& params = context.params<ArgParams>();
            context.SetShape(
                0, ScalarAsVector(ArgShape(context.shape(0), params.axis, params.keepdims),
                                  params.allow_scalar));
          },
      .prepare =
          [=](const PrepareContext& context) {
            return std::vector{ArgCandidate(context, context.params<ArgParams>().axis, largest)};
          },
      .axes =
          [](const NodeFacts& facts) { return LineAxes(facts, facts.params<ArgParams>().axis); },
      .head = [=](const NodeFacts& facts) -> std::optional<Head> {
        if (!largest) return std::nullopt;
        const int64_t axis = facts.params<ArgParams>().axis.value_or(-1);
        return Head{.class_axis = static_cast<int>(std::clamp<int64_t>(axis, -kMaxRank, kMaxRank))};
      }};
}

/// topk, of which sort and argsort are cases.
struct TopKParams {
  enum class Result : uint8_t { kIndices, kValue, kMask, kBoth };

  std::optional<int64_t> axis = -1;
  int64_t k = 1;
  Result ret_typ = Result::kIndices;
  bool is_ascend = false;
  DType dtype = DType::kFloat32;

  void DeclareOrder(Fields& fields) {
    fields.Optional("axis", axis, "The axis to sort along. None sorts the flattened data.");
    fields.Optional("is_ascend", is_ascend, "Puts the smallest first.");
  }
  void Declare(Fields& fields) {
    DeclareOrder(fields);
    fields.Optional("k", k, "How many to keep. Less than 1 keeps all.");
    fields.Choice("ret_typ", ret_typ, {"indices", "value", "mask", "both"},
                  "What to give. mask is 1 at the kept elements; both is values, then indices.");
    fields.Optional("dtype", dtype, "The type of the indices.");
  }
  /// Which output holds the indices, or -1.
  int index_output() const {
    return ret_typ == Result::kBoth ? 1 : ret_typ == Result::kIndices ? 0 : -1;
  }
};

struct SortParams : TopKParams {
  SortParams() : TopKParams{.k = 0, .ret_typ = Result::kValue, .is_ascend = true} {}
  void Declare(Fields& fields) { DeclareOrder(fields); }
};

struct ArgsortParams : TopKParams {
  ArgsortParams() : TopKParams{.k = 0, .is_ascend = true} {}
  void Declare(Fields& fields) {
    DeclareOrder(fields);
    fields.Optional("dtype", dtype, "The type of the indices.");
  }
};

void InferTopK(const TopKParams& params, InferContext& context) {
  const Shape& input = context.shape(0);
  Shape shape = params.axis ? input : Shape{NumElements(input)};
  int64_t& length = shape[NormalizeAxis(params.axis.value_or(0), Rank(shape))];
  OCTAVO_REQUIRE(length == kUnknownDim || params.k <= length, "k is ", params.k,
                 ", but there are only ", length, " elements to choose from");
  if (params.k > 0) length = params.k;
  for (int i = 0; i < context.num_outputs(); ++i) {
    context.SetShape(i, params.ret_typ == TopKParams::Result::kMask ? input : shape);
  }
}

struct Lines {
  int64_t count;
  int64_t length;
  int64_t step;
};

/// Puts the indices of the first k in `order`. Numbers that hold both the element and its index
/// sort several times faster than indices that look their elements up.
void OrderFloats(const float* x, Lines lines, int64_t k, bool ascending, int64_t* order) {
  for (int64_t i = 0; i < lines.length; ++i) {
    const float element = x[i * lines.step];
    const auto bits = std::bit_cast<int32_t>(element);
    const int32_t rank = std::isnan(element) ? INT32_MAX : bits < 0 ? -(bits & INT32_MAX) : bits;
    order[i] = int64_t{ascending ? rank : -rank} * (int64_t{1} << 32) + i;
  }
  if (k < lines.length / 64) {
    std::partial_sort(order, order + k, order + lines.length);
  } else {
    std::nth_element(order, order + k, order + lines.length);
    std::sort(order, order + k);
  }
  for (int64_t i = 0; i < lines.length; ++i) order[i] &= UINT32_MAX;
}

template <class T>
void OrderLine(const T* x, Lines lines, int64_t k, bool ascending, int64_t* order) {
  if constexpr (std::is_same_v<T, float>) {
    if (lines.length <= UINT32_MAX) return OrderFloats(x, lines, k, ascending, order);
  }
  std::iota(order, order + lines.length, 0);
  std::partial_sort(order, order + k, order + lines.length, [&](int64_t a, int64_t b) {
    if (Below(x[a * lines.step], x[b * lines.step])) return ascending;
    return Below(x[b * lines.step], x[a * lines.step]) ? !ascending : a < b;
  });
}

template <class T>
void RunTopK(const TopKParams& params, Lines lines, const KernelArgs& args) {
  const int64_t k = params.k > 0 ? params.k : lines.length;
  auto* order = reinterpret_cast<int64_t*>(args.scratch);
  for (int64_t line = 0; line < lines.count; ++line) {
    const auto start = [&](int64_t length) {
      return line / lines.step * length * lines.step + line % lines.step;
    };
    const T* x = args.in<T>(0) + start(lines.length);
    OrderLine(x, lines, k, params.is_ascend, order);
    if (params.ret_typ == TopKParams::Result::kMask) {
      for (int64_t i = 0; i < lines.length; ++i) {
        args.out<T>()[start(lines.length) + order[i] * lines.step] = i < k ? 1 : 0;
      }
      continue;
    }
    for (int64_t i = 0; i < k; ++i) {
      const int64_t place = start(k) + i * lines.step;
      if (params.index_output() != 0) args.out<T>()[place] = x[order[i] * lines.step];
      if (params.index_output() >= 0) args.out<int64_t>(params.index_output())[place] = order[i];
    }
  }
}

KernelCandidate TopKCandidate(const TopKParams& params, const PrepareContext& context) {
  const Shape& shape = context.shape(0);
  const int64_t length = LineLength(shape, params.axis);
  const Lines lines = {NumElements(shape) / length, length,
                       params.axis ? Strides(shape)[NormalizeAxis(*params.axis, Rank(shape))] : 1};
  const DType compute = ComputeType(context.dtype(0));
  KernelTypes types = {{compute}, std::vector(context.num_outputs(), compute)};
  if (params.index_output() >= 0) types.outputs[params.index_output()] = DType::kInt64;
  const auto run = [=](const KernelArgs& args) {
    VisitComputeType(compute,
                     [&]<class T>(std::type_identity<T>) { RunTopK<T>(params, lines, args); });
  };
  return ConvertingCandidate("plain:topk", context, types, run, length * sizeof(int64_t));
}

template <class Params>
Operator Sorting(const char* name, const std::string& doc) {
  return {
      .name = name,
      .doc = doc + " Equal elements keep their order.",
      .parameters = ParametersOf<Params>(),
      .outputs = [](const Node& node) -> std::vector<std::string> {
        if (node.params<Params>().index_output() == 1) return {"output0", "output1"};
        return {"output"};
      },
      .infer_type =
          [](InferContext& context) {
            const auto& params = context.params<Params>();
            for (int i = 0; i < context.num_outputs(); ++i) {
              context.SetType(i, i == params.index_output() ? params.dtype : context.dtype(0));
            }
          },
      .infer = [](InferContext& context) { InferTopK(context.params<Params>(), context); },
      .prepare =
          [](const PrepareContext& context) {
            return std::vector{TopKCandidate(context.params<Params>(), context)};
          },
      .axes = [](const NodeFacts& facts) { return LineAxes(facts, facts.params<Params>().axis); }};
}

struct ComputedTopKParams {
  int64_t axis = -1;
  bool largest = true;

  void Declare(Fields& fields) {
    fields.Optional("axis", axis, "The axis to sort along.");
    fields.Optional("largest", largest, "Puts the largest first.");
  }
};

/// Its k is kUnknownDim until that input is known.
TopKParams ComputedTopK(const NodeFacts& facts) {
  const auto& params = facts.params<ComputedTopKParams>();
  TopKParams plain{params.axis, kUnknownDim, TopKParams::Result::kBoth, !params.largest,
                   DType::kInt64};
  if (const Tensor* count = facts.constant(1)) {
    OCTAVO_REQUIRE(count->size() == 1, "k must be one number");
    plain.k = count->As(DType::kInt64).values<int64_t>()[0];
    OCTAVO_REQUIRE(plain.k >= 0, "k cannot be ", plain.k);
  }
  return plain;
}

Operator TopKOfComputedCount() {
  return {
      .name = "onnx_TopK",
      .doc = "The k largest elements along an axis, in order, and their indices. k is computed.",
      .parameters = ParametersOf<ComputedTopKParams>(),
      .inputs = {{"data"}, {"k"}},
      .outputs = [](const Node&) { return std::vector<std::string>{"values", "indices"}; },
      .infer_type = [](InferContext& context) { context.SetType(1, DType::kInt64); },
      .infer =
          [](InferContext& context) {
            const TopKParams params = ComputedTopK(context);
            InferTopK(params, context);
            Shape shape = context.shape(0);
            shape[NormalizeAxis(*params.axis, Rank(shape))] = params.k;
            for (const int output : {0, 1}) context.SetShape(output, shape);
          },
      .prepare =
          [](const PrepareContext& context) {
            return std::vector{TopKCandidate(ComputedTopK(context), context)};
          }};
}

}  // namespace

void RegisterOrderingOperators(Registry& registry) {
  registry.Add(Arg("argmax", true));
  registry.Add(Arg("argmin", false));
  registry.Add(
      {.name = "argmax_channel",
       .doc = "The index of the first largest element along axis 1.",
       .infer =
           [](InferContext& context) { context.SetShape(0, ArgShape(context.shape(0), 1, false)); },
       .prepare =
           [](const PrepareContext& context) {
             return std::vector{ArgCandidate(context, 1, true)};
           },
       .axes = [](const NodeFacts& facts) { return LineAxes(facts, 1); },
       .head = [](const NodeFacts&) { return Head{.class_axis = 1}; }});
  registry.Add(Sorting<TopKParams>("topk", "The k largest elements along an axis, in order."));
  registry.Add(TopKOfComputedCount());
  registry.Add(Sorting<SortParams>("sort", "The data, sorted along an axis."));
  registry.Add(Sorting<ArgsortParams>("argsort", "The indices that sort the data along an axis."));
}

}  // namespace octavo
