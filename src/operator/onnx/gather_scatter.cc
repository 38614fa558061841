// Operators that address single elements or sub-arrays by a tensor of indices.

#include <algorithm>
#include <cstring>

#include "graph/properties.h"
#include "graph/registry.h"
#include "operator/onnx/families.h"
#include "operator/parameters.h"
#include "operator/tensor/converting.h"
#include "operator/tensor/dims.h"
#include "operator/tensor/index_error.h"
#include "operator/tensor/strided.h"

namespace octavo {
namespace {

void RequireIndexType(InferContext& context) {
  OCTAVO_REQUIRE(context.dtype(1) == DType::kInt64 || context.dtype(1) == DType::kInt32,
                 "indices must be int64 or int32, not ", context.dtype(1));
}

/// Reads the entries of input 1.
class IndexReader {
 public:
  explicit IndexReader(const NodeFacts& facts)
      : wide_(facts.dtype(1) == DType::kInt64), source_(facts.node().inputs()[1]) {}

  /// A place on an axis of length `dim`. A negative one counts from the end.
  int64_t At(const KernelArgs& args, int64_t position, int64_t dim) const {
    const int64_t index = wide_ ? args.in<int64_t>(1)[position] : args.in<int32_t>(1)[position];
    if (index < -dim || index >= dim) FailForIndex(index, dim, source_);
    return index < 0 ? index + dim : index;
  }

  /// Whether these entries are all the same, as where a list was expanded to the data's shape.
  bool Repeats(const KernelArgs& args, int64_t position, int64_t count) const {
    const size_t size = wide_ ? sizeof(int64_t) : sizeof(int32_t);
    const std::byte* first = args.in<std::byte>(1) + position * size;
    return count > 1 && std::memcmp(first, first + size, (count - 1) * size) == 0;
  }

  /// The number of the sub-array that tuple `tuple` addresses among those of the leading `dims`.
  int64_t Flat(const KernelArgs& args, int64_t tuple, const Shape& dims) const {
    int64_t flat = 0;
    int64_t position = tuple * Rank(dims);
    for (const int64_t dim : dims) flat = flat * dim + At(args, position++, dim);
    return flat;
  }

 private:
  bool wide_;
  Value source_;
};

struct GatherElementsParams {
  int64_t axis = 0;

  void Declare(Fields& fields) { fields.Optional("axis", axis, "The axis that the indices pick."); }
};

/// Where in the data each entry of the indices points, given the axis that it picks along.
class ElementPlaces {
 public:
  ElementPlaces(const NodeFacts& facts, int64_t axis)
      : reader_(facts),
        data_(facts.shape(0)),
        indices_(facts.shape(1)),
        picked_(NormalizeAxis(axis, Rank(data_))) {
    RequireRank(indices_, Rank(data_));
    for (int other = 0; other < Rank(data_); ++other) {
      OCTAVO_REQUIRE(
          other == picked_ || data_[other] == kUnknownDim || indices_[other] <= data_[other],
          "the indices ", indices_, " reach past the data ", data_);
    }
  }

  /// Calls `visit(position, place)` for each entry, in order.
  template <class Visit>
  void ForEach(const KernelArgs& args, const Visit& visit) const {
    // Along the last axes that both have whole, neighbours lie side by side.
    int outer = Rank(data_) - 1;
    while (outer > picked_ + 1 && indices_[outer] == data_[outer]) --outer;
    const int64_t run = Product(indices_, outer, Rank(data_));
    const int64_t step = outer == picked_ ? 0 : 1;
    const int64_t stride = Product(data_, picked_ + 1, Rank(data_));
    for (int64_t first = 0, count = NumElements(indices_); first < count; first += run) {
      int64_t start = 0;
      int64_t size = Product(data_, outer, Rank(data_));
      for (int64_t axis = outer - 1, rest = first / run; axis >= 0; rest /= indices_[axis--]) {
        if (axis != picked_) start += rest % indices_[axis] * size;
        size *= data_[axis];
      }
      if (step == 1 && reader_.Repeats(args, first, run)) {
        start += reader_.At(args, first, data_[picked_]) * stride;
        for (int64_t i = 0; i < run; ++i) visit(first + i, start + i);
        continue;
      }
      for (int64_t i = 0; i < run; ++i) {
        visit(first + i, start + i * step + reader_.At(args, first + i, data_[picked_]) * stride);
      }
    }
  }

 private:
  IndexReader reader_;
  Shape data_;
  Shape indices_;
  int picked_;
};

void InferGatherElements(InferContext& context) {
  const ElementPlaces checked(context, context.params<GatherElementsParams>().axis);
  context.SetShape(0, context.shape(1));
}

std::vector<KernelCandidate> PrepareGatherElements(const PrepareContext& context) {
  const auto run = [places = ElementPlaces(context, context.params<GatherElementsParams>().axis),
                    size = SizeOf(context.dtype(0))](const KernelArgs& args) {
    VisitElementSize(size, [&]<class T>(std::type_identity<T>) {
      places.ForEach(args, [&](int64_t position, int64_t place) {
        args.out<T>()[position] = args.in<T>(0)[place];
      });
    });
  };
  return {FunctionCandidate("plain:gather_elements", run)};
}

/// The data's axes as (batch..., addressed..., sub-array...), given index tuples on the last axis.
struct Addressing {
  /// The indices' shape without its last axis.
  Shape tuples;
  Shape addressed;
  Shape sub_array;

  /// A sub-array for each tuple.
  Shape Gathered() const {
    Shape shape = tuples;
    shape.insert(shape.end(), sub_array.begin(), sub_array.end());
    return shape;
  }
};

Addressing AddressingOf(const NodeFacts& facts, int64_t batch_dims) {
  const Shape& data = facts.shape(0);
  const Shape& indices = facts.shape(1);
  OCTAVO_REQUIRE(batch_dims >= 0 && batch_dims < Rank(indices) && indices.back() >= 0 &&
                     indices.back() <= Rank(data) - batch_dims &&
                     Unify({data.begin(), data.begin() + batch_dims},
                           {indices.begin(), indices.begin() + batch_dims}),
                 "the indices ", indices, " do not address the data ", data);
  const auto addressed = data.begin() + batch_dims;
  return {{indices.begin(), indices.end() - 1},
          {addressed, addressed + indices.back()},
          {addressed + indices.back(), data.end()}};
}

struct GatherNdParams {
  int64_t batch_dims = 0;

  void Declare(Fields& fields) {
    fields.Optional("batch_dims", batch_dims, "How many leading axes data and indices share.");
  }
};

void InferGatherNd(InferContext& context) {
  if (!context.shape(1).empty() && context.shape(1).back() == kUnknownDim) return;
  context.SetShape(0,
                   AddressingOf(context, context.params<GatherNdParams>().batch_dims).Gathered());
}

std::vector<KernelCandidate> PrepareGatherNd(const PrepareContext& context) {
  const int64_t batch_dims = context.params<GatherNdParams>().batch_dims;
  const Addressing axes = AddressingOf(context, batch_dims);
  const int64_t tuples = NumElements(axes.tuples);
  const int64_t per_batch = Product(axes.tuples, static_cast<int>(batch_dims), Rank(axes.tuples));
  const int64_t sub_arrays = NumElements(axes.addressed);
  const size_t size = NumElements(axes.sub_array) * SizeOf(context.dtype(0));
  const auto run = [=, indices = IndexReader(context)](const KernelArgs& args) {
    for (int64_t tuple = 0; tuple < tuples; ++tuple) {
      const int64_t from =
          tuple / per_batch * sub_arrays + indices.Flat(args, tuple, axes.addressed);
      std::memcpy(args.out<std::byte>() + tuple * size, args.in<std::byte>(0) + from * size, size);
    }
  };
  return {FunctionCandidate("plain:gather_nd", run)};
}

struct ScatterParams {
  enum class Reduction : uint8_t { kNone, kAdd, kMul, kMax, kMin };

  Reduction reduction = Reduction::kNone;

  void Declare(Fields& fields) {
    fields.Choice("reduction", reduction, {"none", "add", "mul", "max", "min"},
                  "How an update meets what is there.");
  }
};

template <class T>
T Combine(ScatterParams::Reduction reduction, T a, T b) {
  using enum ScatterParams::Reduction;
  if (reduction == kAdd) return static_cast<T>(Wrapping(a) + Wrapping(b));
  if (reduction == kMul) return static_cast<T>(Wrapping(a) * Wrapping(b));
  return reduction == kMax ? std::max(a, b) : std::min(a, b);
}

/// `for_each(args, visit)` calls `visit(update, place)` for each element of the updates.
template <class ForEach>
std::vector<KernelCandidate> ScatterCandidates(const PrepareContext& context,
                                               ScatterParams::Reduction reduction,
                                               const ForEach& for_each) {
  const bool replaces = reduction == ScatterParams::Reduction::kNone;
  const DType dtype = replaces ? context.dtype(0) : ComputeType(context.dtype(0));
  const auto run = [=, count = NumElements(context.shape(0))](const KernelArgs& args) {
    if (args.outputs[0] != args.inputs[0]) {
      std::memcpy(args.outputs[0], args.inputs[0], count * SizeOf(dtype));
    }
    if (replaces) {
      return VisitElementSize(SizeOf(dtype), [&]<class T>(std::type_identity<T>) {
        for_each(args, [output = args.out<T>(), updates = args.in<T>(2)](int64_t from, int64_t to) {
          output[to] = updates[from];
        });
      });
    }
    VisitComputeType(dtype, [&]<class T>(std::type_identity<T>) {
      for_each(args, [&](int64_t from, int64_t to) {
        args.out<T>()[to] = Combine(reduction, args.out<T>()[to], args.in<T>(2)[from]);
      });
    });
  };
  KernelCandidate candidate = ConvertingCandidate("plain:scatter", context,
                                                  {{dtype, context.dtype(1), dtype}, {dtype}}, run);
  const std::vector<Value>& inputs = context.node().inputs();
  if (context.constant(0) == nullptr && std::ranges::count(inputs, inputs[0]) == 1) {
    candidate.in_place_input = 0;
  }
  return {candidate};
}

void InferScatterNd(InferContext& context) {
  context.ExpectType(2, context.dtype(0));
  context.SetShape(0, context.shape(0));
  if (!context.shape(1).empty() && context.shape(1).back() == kUnknownDim) return;
  context.ExpectShape(2, AddressingOf(context, 0).Gathered());
}

std::vector<KernelCandidate> PrepareScatterNd(const PrepareContext& context) {
  const Addressing axes = AddressingOf(context, 0);
  return ScatterCandidates(
      context, context.params<ScatterParams>().reduction,
      [=, indices = IndexReader(context), tuples = NumElements(axes.tuples),
       length = NumElements(axes.sub_array)](const KernelArgs& args, const auto& visit) {
        for (int64_t tuple = 0; tuple < tuples; ++tuple) {
          const int64_t to = indices.Flat(args, tuple, axes.addressed) * length;
          for (int64_t i = 0; i < length; ++i) visit(tuple * length + i, to + i);
        }
      });
}

struct ScatterElementsParams : ScatterParams {
  int64_t axis = 0;

  void Declare(Fields& fields) {
    fields.Optional("axis", axis, "The axis that the indices pick.");
    ScatterParams::Declare(fields);
  }
};

void InferScatterElements(InferContext& context) {
  const ElementPlaces checked(context, context.params<ScatterElementsParams>().axis);
  context.ExpectType(2, context.dtype(0));
  context.ExpectShape(2, Shape(context.shape(1)));
  context.SetShape(0, context.shape(0));
}

std::vector<KernelCandidate> PrepareScatterElements(const PrepareContext& context) {
  const auto& params = context.params<ScatterElementsParams>();
  return ScatterCandidates(
      context, params.reduction,
      [places = ElementPlaces(context, params.axis)](const KernelArgs& args, const auto& visit) {
        places.ForEach(args, visit);
      });
}

template <class Params>
std::vector<AxisLink> UnpickedAxes(const NodeFacts& facts) {
  std::vector<AxisLink> links = AxesBeside(facts, {facts.params<Params>().axis});
  std::erase_if(links, [&](const AxisLink& link) {
    const int64_t dim = facts.shape(0)[link.axis];
    return dim == kUnknownDim || dim != facts.shape(1)[link.axis];
  });
  return WithOtherInputs(std::move(links), facts);
}

std::vector<AxisLink> GatherNdAxes(const NodeFacts& facts) {
  std::vector<AxisLink> links;
  for (int axis = 0; axis < facts.params<GatherNdParams>().batch_dims; ++axis) {
    links.push_back({0, axis, {axis, axis}});
  }
  return links;
}

}  // namespace

void RegisterGatherScatterOperators(Registry& registry) {
  registry.Add({.name = "onnx_GatherElements",
                .doc = "output[i, j] = data[indices[i, j], j] for axis 0, and so for any rank.",
                .parameters = ParametersOf<GatherElementsParams>(),
                .inputs = {{"data"}, {"indices"}},
                .infer_type = RequireIndexType,
                .infer = InferGatherElements,
                .prepare = PrepareGatherElements,
                .axes = UnpickedAxes<GatherElementsParams>,
                .movement = Moves<Movement::kSelect>});
  registry.Add({.name = "onnx_GatherND",
                .doc = "The sub-array of data at each tuple along the last axis of indices.",
                .parameters = ParametersOf<GatherNdParams>(),
                .inputs = {{"data"}, {"indices"}},
                .infer_type = RequireIndexType,
                .infer = InferGatherNd,
                .prepare = PrepareGatherNd,
                .axes = GatherNdAxes,
                .movement = Moves<Movement::kSelect>});
  registry.Add({.name = "onnx_ScatterND",
                .doc = "The data with an update at each tuple along the last axis of indices.",
                .parameters = ParametersOf<ScatterParams>(),
                .inputs = {{"data"}, {"indices"}, {"updates"}},
                .infer_type = RequireIndexType,
                .infer = InferScatterNd,
                .prepare = PrepareScatterNd});
  registry.Add({.name = "onnx_ScatterElements",
                .doc = "The data with output[indices[i, j], j] = updates[i, j] for axis 0, and so "
                       "for any rank.",
                .parameters = ParametersOf<ScatterElementsParams>(),
                .inputs = {{"data"}, {"indices"}, {"updates"}},
                .infer_type = RequireIndexType,
                .infer = InferScatterElements,
                .prepare = PrepareScatterElements,
                .axes = UnpickedAxes<ScatterElementsParams>});
}

}  // namespace octavo
