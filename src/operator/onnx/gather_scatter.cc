// Operators that address single elements or sub-arrays by a tensor of indices.

#include <algorithm>
#include <cstring>

#include "graph/properties.h"
#include "graph/registry.h"
#include "operator/onnx/families.h"
#include "operator/parameters.h"
#include "operator/tensor/dims.h"
#include "operator/tensor/index_error.h"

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

void InferGatherElements(InferContext& context) {
  const Shape& data = context.shape(0);
  const Shape& indices = context.shape(1);
  RequireRank(indices, Rank(data));
  const int picked = NormalizeAxis(context.params<GatherElementsParams>().axis, Rank(data));
  for (int axis = 0; axis < Rank(data); ++axis) {
    OCTAVO_REQUIRE(axis == picked || data[axis] == kUnknownDim || indices[axis] <= data[axis],
                   "the indices ", indices, " reach past the data ", data);
  }
  context.SetShape(0, indices);
}

std::vector<KernelCandidate> PrepareGatherElements(const PrepareContext& context) {
  const Shape& data = context.shape(0);
  const Shape& output = context.output_shape();
  const int picked = NormalizeAxis(context.params<GatherElementsParams>().axis, Rank(data));
  const size_t size = SizeOf(context.dtype(0));
  const auto run = [=, indices = IndexReader(context), strides = Strides(data),
                    count = NumElements(output)](const KernelArgs& args) {
    for (int64_t position = 0; position < count; ++position) {
      int64_t offset = indices.At(args, position, data[picked]) * strides[picked];
      int64_t rest = position;
      for (int axis = Rank(data) - 1; axis >= 0; --axis) {
        if (axis != picked) offset += rest % output[axis] * strides[axis];
        rest /= output[axis];
      }
      std::memcpy(args.out<std::byte>() + position * size, args.in<std::byte>(0) + offset * size,
                  size);
    }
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

struct ScatterNdParams {
  enum class Reduction : uint8_t { kNone, kAdd, kMul, kMax, kMin };
  Reduction reduction = Reduction::kNone;

  void Declare(Fields& fields) {
    fields.Choice("reduction", reduction, {"none", "add", "mul", "max", "min"},
                  "How an update meets what is there. All but none need float32.");
  }
};

float Combine(ScatterNdParams::Reduction reduction, float a, float b) {
  using enum ScatterNdParams::Reduction;
  if (reduction == kAdd) return a + b;
  if (reduction == kMul) return a * b;
  return reduction == kMax ? std::max(a, b) : std::min(a, b);
}

void InferScatterNd(InferContext& context) {
  const bool replaces =
      context.params<ScatterNdParams>().reduction == ScatterNdParams::Reduction::kNone;
  if (!replaces) context.ExpectType(0, DType::kFloat32);
  context.ExpectType(2, context.dtype(0));
  context.SetShape(0, context.shape(0));
  if (!context.shape(1).empty() && context.shape(1).back() == kUnknownDim) return;
  context.ExpectShape(2, AddressingOf(context, 0).Gathered());
}

std::vector<KernelCandidate> PrepareScatterNd(const PrepareContext& context) {
  const auto reduction = context.params<ScatterNdParams>().reduction;
  const Addressing axes = AddressingOf(context, 0);
  const int64_t tuples = NumElements(axes.tuples);
  const int64_t length = NumElements(axes.sub_array);
  const size_t size = SizeOf(context.dtype(0));
  const size_t data_bytes = NumElements(context.shape(0)) * size;
  const auto run = [=, indices = IndexReader(context)](const KernelArgs& args) {
    std::memcpy(args.outputs[0], args.inputs[0], data_bytes);
    for (int64_t tuple = 0; tuple < tuples; ++tuple) {
      const int64_t to = indices.Flat(args, tuple, axes.addressed) * length;
      if (reduction == ScatterNdParams::Reduction::kNone) {
        std::memcpy(args.out<std::byte>() + to * size,
                    args.in<std::byte>(2) + tuple * length * size, length * size);
        continue;
      }
      for (int64_t i = 0; i < length; ++i) {
        float& element = args.out<float>()[to + i];
        element = Combine(reduction, element, args.in<float>(2)[tuple * length + i]);
      }
    }
  };
  return {FunctionCandidate("plain:scatter_nd", run)};
}

std::vector<AxisLink> GatherElementsAxes(const NodeFacts& facts) {
  std::vector<AxisLink> links = AxesBeside(facts, {facts.params<GatherElementsParams>().axis});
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
                .axes = GatherElementsAxes,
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
                .parameters = ParametersOf<ScatterNdParams>(),
                .inputs = {{"data"}, {"indices"}, {"updates"}},
                .infer_type = RequireIndexType,
                .infer = InferScatterNd,
                .prepare = PrepareScatterNd});
}

}  // namespace octavo
