// Operators that find where elements are, and so give as many indices as the data has answers.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "graph/control_flow.h"
#include "graph/registry.h"
#include "operator/control/families.h"
#include "operator/parameters.h"
#include "operator/tensor/converting.h"
#include "operator/tensor/dims.h"

namespace octavo {
namespace {

void GiveIndices(InferContext& context) {
  for (int i = 0; i < context.num_outputs(); ++i) context.SetType(i, DType::kInt64);
}

std::vector<Datum> FindNonZero(const Node& /*node*/, const std::vector<Datum>& inputs) {
  const Tensor flags = inputs[0].tensor.As(DType::kBool);
  const auto* flag = static_cast<const uint8_t*>(flags.data());
  Shape places(flags.size() + 1);
  int64_t count = 0;
  for (int64_t i = 0; i < flags.size(); ++i) {
    places[count] = i;
    count += flag[i] != 0 ? 1 : 0;
  }
  Tensor indices = Tensor::Uninitialized(DType::kInt64, {flags.rank(), count});
  for (int axis = flags.rank(); axis-- > 0;) {
    int64_t* row = indices.values<int64_t>().data() + axis * count;
    const int64_t length = flags.shape()[axis];
    for (int64_t i = 0; i < count && axis > 0; ++i) {
      row[i] = places[i] % length;
      places[i] /= length;
    }
    if (axis == 0) std::copy_n(places.begin(), count, row);
  }
  return {{indices}};
}

struct UniqueParams {
  int64_t axis = 0;
  bool sorted = true;

  void Declare(Fields& fields) {
    fields.Optional("axis", axis, "The axis whose slices are compared.");
    fields.Optional("sorted", sorted, "Ascending order, in place of that of first appearance.");
  }
};

/// Orders the slices along an axis by their elements. NaN is the largest, and equals itself.
template <class T>
std::function<bool(int64_t, int64_t)> SliceOrder(const Tensor& data, int axis) {
  const int64_t inner = Product(data.shape(), axis + 1, data.rank());
  const int64_t stride = inner * data.shape()[axis];
  return [=, x = data.values<T>()](int64_t a, int64_t b) {
    for (int64_t outer = 0; outer < std::ssize(x); outer += stride) {
      for (int64_t i = outer; i < outer + inner; ++i) {
        const T left = x[i + a * inner];
        const T right = x[i + b * inner];
        if (std::isnan(left) != std::isnan(right)) return std::isnan(right);
        if (left < right || right < left) return left < right;
      }
    }
    return false;
  };
}

std::vector<Datum> FindUnique(const Node& node, const std::vector<Datum>& inputs) {
  const Tensor data = inputs[0].tensor.As(ComputeType(inputs[0].tensor.dtype()));
  const auto& params = node.params<UniqueParams>();
  const int axis = NormalizeAxis(params.axis, data.rank());
  const auto below = VisitComputeType(
      data.dtype(), [&]<class T>(std::type_identity<T>) { return SliceOrder<T>(data, axis); });
  Shape order(data.shape()[axis]);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, below);

  std::vector<std::span<const int64_t>> groups;
  for (auto begin = order.begin(); begin != order.end();) {
    const auto end = std::find_if(begin, order.end(), [&](int64_t i) { return below(*begin, i); });
    groups.emplace_back(std::exchange(begin, end), end);
  }
  if (!params.sorted) std::ranges::sort(groups, {}, [](auto group) { return group.front(); });
  Shape firsts;
  Shape inverse(order.size());
  Shape counts;
  for (const std::span<const int64_t> group : groups) {
    for (const int64_t member : group) inverse[member] = std::ssize(firsts);
    firsts.push_back(group.front());
    counts.push_back(std::ssize(group));
  }
  const auto as_list = [](const Shape& numbers) {
    return Datum{Tensor({std::ssize(numbers)}, numbers)};
  };
  return {as_list(firsts), as_list(inverse), as_list(counts)};
}

void InferUnique(InferContext& context) {
  const Shape& shape = context.shape(0);
  context.SetShape(0, {kUnknownDim});
  context.SetShape(1, {shape[NormalizeAxis(context.params<UniqueParams>().axis, Rank(shape))]});
  context.SetShape(2, {kUnknownDim});
}

}  // namespace

void RegisterSelectionOperators(Registry& registry) {
  registry.Add({.name = "onnx_NonZero",
                .doc = "The indices of the elements that are not 0, as (rank, count).",
                .infer_type = GiveIndices,
                .infer =
                    [](InferContext& context) {
                      context.SetShape(0, {Rank(context.shape(0)), kUnknownDim});
                    },
                .evaluate = FindNonZero});
  registry.Add(
      {.name = "onnx_Unique",
       .doc = "For the distinct slices along an axis: where each first appears, which of "
              "them each slice is, and how often each appears.",
       .parameters = ParametersOf<UniqueParams>(),
       .outputs =
           [](const Node&) { return std::vector<std::string>{"indices", "inverse", "counts"}; },
       .infer_type = GiveIndices,
       .infer = InferUnique,
       .evaluate = FindUnique});
}

}  // namespace octavo
