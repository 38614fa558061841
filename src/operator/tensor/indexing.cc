#include "operator/tensor/indexing.h"

#include <algorithm>
#include <cstring>

#include "graph/properties.h"
#include "graph/registry.h"
#include "operator/parameters.h"
#include "operator/tensor/converting.h"
#include "operator/tensor/families.h"
#include "operator/tensor/index_error.h"
#include "operator/tensor/strided.h"

namespace octavo {
namespace {

void DeclareMode(Fields& fields, IndexMode& mode) {
  fields.Choice(
      "mode", mode, {"clip", "wrap", "raise"},
      "What an index out of range does. Under raise, a negative one counts from the end.");
}

/// Makes output 0 of blocks of `block` elements. Block i starts at `source_of(i, indices)` in the
/// input `data`, where `indices` is the other of the two inputs as int64.
template <class SourceOf>
std::vector<KernelCandidate> GatherCandidates(const PrepareContext& context, int data,
                                              int64_t block, SourceOf source_of) {
  const int64_t blocks = NumElements(context.output_shape()) / block;
  const size_t size = SizeOf(context.dtype(data));
  const auto run = [=](const KernelArgs& args) {
    ParallelFor(blocks, kElementsPerThread / block, [&](int64_t begin, int64_t end, int) {
      for (int64_t i = begin; i < end; ++i) {
        std::memcpy(args.out<std::byte>() + i * block * size,
                    args.in<std::byte>(data) + source_of(i, args.in<int64_t>(1 - data)) * size,
                    block * size);
      }
    });
  };
  KernelTypes types = {.inputs = {DType::kInt64, DType::kInt64}};
  types.inputs[data] = context.dtype(data);
  return {ConvertingCandidate("plain:gather", context, types, run)};
}

std::vector<KernelCandidate> TakeCandidates(const PrepareContext& context, int data, int axis,
                                            IndexMode mode) {
  const Shape& shape = context.shape(data);
  const int64_t dim = shape[axis];
  const int64_t inner = Product(shape, axis + 1, Rank(shape));
  const int64_t count = NumElements(context.shape(1 - data));
  const Value source = context.node().inputs()[1 - data];
  return GatherCandidates(context, data, inner, [=](int64_t i, const int64_t* indices) {
    return (i / count * dim + ResolveIndex(indices[i % count], dim, mode, source)) * inner;
  });
}

/// The axes of input `data`, with those of the indices in place of `axis`.
std::vector<AxisLink> TakeAxes(const NodeFacts& facts, int data, int axis) {
  const int inserted = Rank(facts.shape(1 - data));
  std::vector<AxisLink> links;
  for (int own = 0; own < Rank(facts.output_shape()); ++own) {
    AxisLink& link = links.emplace_back(AxisLink{0, own, {std::nullopt, std::nullopt}});
    if (own >= axis && own < axis + inserted) {
      link.input_axes[1 - data] = own - axis;
    } else {
      link.input_axes[data] = own < axis ? own : own - inserted + 1;
      link.passes_scale = data == 0;
    }
  }
  return links;
}

void InferTake(InferContext& context) {
  const int axis = NormalizeAxis(context.params<TakeParams>().axis, Rank(context.shape(0)));
  const Shape& indices = context.shape(1);
  Shape shape = WithoutAxis(context.shape(0), axis);
  shape.insert(shape.begin() + axis, indices.begin(), indices.end());
  context.SetShape(0, std::move(shape));
}

std::vector<KernelCandidate> PrepareTake(const PrepareContext& context) {
  const auto& params = context.params<TakeParams>();
  return TakeCandidates(context, 0, NormalizeAxis(params.axis, Rank(context.shape(0))),
                        params.mode);
}

struct EmbeddingParams {
  int64_t input_dim = 1;
  int64_t output_dim = 1;

  void Declare(Fields& fields) {
    fields.Required("input_dim", input_dim, "How many rows the table has.");
    fields.Required("output_dim", output_dim, "The length of a row.");
    fields.Ignored({"dtype", "sparse_grad"});
  }
  void Check() const {
    RequireBetween("input_dim", input_dim, 1);
    RequireBetween("output_dim", output_dim, 1);
  }
};

void InferEmbeddingType(InferContext& context) {
  context.SetType(0, context.input("weight").dtype.value_or(DType::kFloat32));
}

void InferEmbedding(InferContext& context) {
  const auto& params = context.params<EmbeddingParams>();
  context.ExpectShape("weight", {params.input_dim, params.output_dim});
  context.SetShape(0, WithAxis(context.shape(0), Rank(context.shape(0)), params.output_dim));
}

struct PickParams {
  int64_t axis = -1;
  bool keepdims = false;
  IndexMode mode = IndexMode::kClip;

  void Declare(Fields& fields) {
    fields.Optional("axis", axis, "The axis that the indices refer to.");
    fields.Optional("keepdims", keepdims, "Leaves that axis with length 1.");
    DeclareMode(fields, mode);
  }
};

void InferPick(InferContext& context) {
  const auto& params = context.params<PickParams>();
  const int axis = NormalizeAxis(params.axis, Rank(context.shape(0)));
  const Shape without = WithoutAxis(context.shape(0), axis);
  const Shape with = WithAxis(without, axis, 1);
  context.ExpectShape(1, Rank(context.shape(1)) == Rank(with) ? with : without);
  context.SetShape(0, params.keepdims ? with : ScalarAsVector(without, false));
}

std::vector<AxisLink> PickAxes(const NodeFacts& facts) {
  std::vector<AxisLink> links = AxesBeside(facts, {facts.params<PickParams>().axis});
  const bool keeps_axis = Rank(facts.shape(1)) == Rank(facts.shape(0));
  for (int i = 0; i < std::ssize(links); ++i) {
    links[i].input_axes.emplace_back(keeps_axis ? *links[i].AxisOf(0) : i);
  }
  return links;
}

std::vector<KernelCandidate> PreparePick(const PrepareContext& context) {
  const auto& params = context.params<PickParams>();
  const Shape& shape = context.shape(0);
  const int axis = NormalizeAxis(params.axis, Rank(shape));
  const int64_t dim = shape[axis];
  const int64_t inner = Product(shape, axis + 1, Rank(shape));
  const Value source = context.node().inputs()[1];
  return GatherCandidates(
      context, 0, 1, [=, mode = params.mode](int64_t i, const int64_t* indices) {
        return (i / inner * dim + ResolveIndex(indices[i], dim, mode, source)) * inner + i % inner;
      });
}

void InferGatherNd(InferContext& context) {
  const Shape& data = context.shape(0);
  const Shape& indices = context.shape(1);
  OCTAVO_REQUIRE(Rank(indices) >= 2 && indices[0] <= Rank(data), "indices of shape ", indices,
                 " do not fit data of shape ", data);
  if (indices[0] == kUnknownDim) return;
  Shape shape = WithoutAxis(indices, 0);
  shape.insert(shape.end(), data.begin() + indices[0], data.end());
  context.SetShape(0, std::move(shape));
}

std::vector<KernelCandidate> PrepareGatherNd(const PrepareContext& context) {
  const Shape& shape = context.shape(0);
  const auto axes = static_cast<int>(context.shape(1)[0]);
  const int64_t count = Product(context.shape(1), 1, Rank(context.shape(1)));
  const int64_t block = Product(shape, axes, Rank(shape));
  const Value source = context.node().inputs()[1];
  return GatherCandidates(context, 0, block, [=](int64_t i, const int64_t* indices) {
    int64_t place = 0;
    for (int axis = 0; axis < axes; ++axis) {
      place = place * shape[axis] +
              ResolveIndex(indices[axis * count + i], shape[axis], IndexMode::kRaise, source);
    }
    return place * block;
  });
}

struct OneHotParams {
  int64_t depth = 0;
  double on_value = 1;
  double off_value = 0;
  DType dtype = DType::kFloat32;

  void Declare(Fields& fields) {
    fields.Required("depth", depth, "The length of the new axis.");
    fields.Optional("on_value", on_value, "The value at the index.");
    fields.Optional("off_value", off_value, "The value elsewhere.");
    fields.Optional("dtype", dtype, "The output's type.");
  }
  void Check() const { RequireBetween("depth", depth, 0); }
};

void InferOneHot(InferContext& context) {
  const Shape& shape = context.shape(0);
  context.SetShape(0, WithAxis(shape, Rank(shape), context.params<OneHotParams>().depth));
}

std::vector<KernelCandidate> PrepareOneHot(const PrepareContext& context) {
  const auto& params = context.params<OneHotParams>();
  const auto run = [params, count = NumElements(context.shape(0))](const KernelArgs& args) {
    std::fill_n(args.out<double>(), count * params.depth, params.off_value);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t index = args.in<int64_t>(0)[i];
      if (index >= 0 && index < params.depth) {
        args.out<double>()[i * params.depth + index] = params.on_value;
      }
    }
  };
  return {ConvertingCandidate("plain:one_hot", context, {{DType::kInt64}, {DType::kFloat64}}, run)};
}

}  // namespace

int64_t ResolveIndex(int64_t index, int64_t dim, IndexMode mode, const Value& source) {
  if (index >= 0 && index < dim) return index;
  if (dim == 0 || (mode == IndexMode::kRaise && (index >= 0 || index < -dim))) {
    FailForIndex(index, dim, source);
  }
  return mode == IndexMode::kClip ? std::clamp<int64_t>(index, 0, dim - 1)
                                  : (index % dim + dim) % dim;
}

void TakeParams::Declare(Fields& fields) {
  fields.Optional("axis", axis, "The axis that the indices refer to.");
  DeclareMode(fields, mode);
}

void RegisterIndexingOperators(Registry& registry) {
  registry.Add({.name = "take",
                .doc = "The slices of a at the given indices of one axis.",
                .parameters = ParametersOf<TakeParams>(),
                .inputs = {{"a"}, {"indices"}},
                .infer = InferTake,
                .prepare = PrepareTake,
                .quantize = MoveDataRule,
                .axes =
                    [](const NodeFacts& facts) {
                      return TakeAxes(
                          facts, 0,
                          NormalizeAxis(facts.params<TakeParams>().axis, Rank(facts.shape(0))));
                    },
                .movement = Moves<Movement::kSelect>});
  registry.Add({.name = "Embedding",
                .doc = "The row of weight at each index in data. Indices are clipped.",
                .parameters = ParametersOf<EmbeddingParams>(),
                .inputs = {{"data"}, {"weight", SlotKind::kParameter}},
                .infer_type = InferEmbeddingType,
                .infer = InferEmbedding,
                .prepare =
                    [](const PrepareContext& context) {
                      return TakeCandidates(context, 1, 0, IndexMode::kClip);
                    },
                .axes = [](const NodeFacts& facts) { return TakeAxes(facts, 1, 0); }});
  registry.Add({.name = "pick",
                .doc = "One element of each line along an axis, at that line's index.",
                .parameters = ParametersOf<PickParams>(),
                .inputs = {{"data"}, {"index"}},
                .infer = InferPick,
                .prepare = PreparePick,
                .axes = PickAxes,
                .movement = Moves<Movement::kSelect>});
  registry.Add({.name = "gather_nd",
                .doc = "output[i...] = data[indices[0, i...], indices[1, i...], ...]",
                .inputs = {{"data"}, {"indices"}},
                .infer = InferGatherNd,
                .prepare = PrepareGatherNd,
                .movement = Moves<Movement::kSelect>});
  registry.Add(
      {.name = "one_hot",
       .doc = "A new last axis that holds on_value at each index, and off_value elsewhere.",
       .parameters = ParametersOf<OneHotParams>(),
       .inputs = {{"indices"}},
       .infer_type =
           [](InferContext& context) { context.SetType(0, context.params<OneHotParams>().dtype); },
       .infer = InferOneHot,
       .prepare = PrepareOneHot,
       .axes = ElementwiseAxes});
}

}  // namespace octavo
