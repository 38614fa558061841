#include "operator/onnx/pool_indices.h"

#include <array>

#include "core/parallel.h"
#include "graph/registry.h"
#include "operator/onnx/families.h"
#include "operator/parameters.h"
#include "operator/tensor/dims.h"

namespace octavo {
namespace {

/// Finds each window's first maximum in one channel of one sample.
class MaximumFinder {
 public:
  MaximumFinder(Window window, bool column_major)
      : window_(std::move(window)), strides_(Strides(window_.input)), numbering_(strides_) {
    for (int axis = 0; axis < window_.rank(); ++axis) {
      spans_.push_back(WindowSpans(window_, axis));
      if (column_major) numbering_[axis] = Product(window_.input, 0, axis);
    }
  }

  /// The number of the element in its plane, or -1 for a window that holds no data.
  int64_t Find(const float* plane, int64_t output) const {
    std::array<WindowSpan, 3> spans;
    int64_t taps = 1;
    for (int axis = window_.rank() - 1; axis >= 0; --axis) {
      spans.at(axis) = spans_[axis][output % window_.output[axis]];
      output /= window_.output[axis];
      taps *= spans[axis].count;
    }
    int64_t best = -1;
    float maximum = 0;
    for (int64_t tap = 0; tap < taps; ++tap) {
      int64_t offset = 0;
      int64_t number = 0;
      int64_t rest = tap;
      for (int axis = window_.rank() - 1; axis >= 0; --axis) {
        const int64_t index = spans[axis].first + rest % spans[axis].count * window_.dilation[axis];
        rest /= spans[axis].count;
        offset += index * strides_[axis];
        number += index * numbering_[axis];
      }
      if (tap == 0 || plane[offset] > maximum) {
        maximum = plane[offset];
        best = number;
      }
    }
    return best;
  }

 private:
  Window window_;
  Shape strides_;
  Shape numbering_;
  std::vector<std::vector<WindowSpan>> spans_;
};

std::vector<KernelCandidate> PrepareIndices(const PrepareContext& context) {
  const auto& params = context.params<PoolIndicesParams>();
  const Window window = PoolingWindow(params.pooling, context.shape(0));
  const int64_t planes = Product(context.shape(0), 0, 2);
  const int64_t inputs = NumElements(window.input);
  const int64_t outputs = NumElements(window.output);
  const auto run = [=,
                    finder = MaximumFinder(window, params.column_major)](const KernelArgs& args) {
    ParallelFor(planes, kElementsPerThread / outputs, [&](int64_t begin, int64_t end, int) {
      for (int64_t i = begin * outputs; i < end * outputs; ++i) {
        const int64_t start = i / outputs * inputs;
        const int64_t number = finder.Find(args.in<float>(0) + start, i % outputs);
        args.out<int64_t>()[i] = number < 0 ? number : start + number;
      }
    });
  };
  return {FunctionCandidate("plain:max_pool_indices", run)};
}

}  // namespace

void PoolIndicesParams::Declare(Fields& fields) {
  pooling.Declare(fields);
  fields.Optional("column_major", column_major, "Counts along the first spatial axis fastest.");
}

void PoolIndicesParams::Check() const {
  pooling.Check();
  OCTAVO_REQUIRE(pooling.pool_type == PoolingParams::Type::kMax && !pooling.global_pool &&
                     !pooling.channels_last(),
                 "only max pooling in windows, with the channels first, has indices");
}

void RegisterPoolIndicesOperator(Registry& registry) {
  registry.Add({.name = "onnx_MaxPoolIndices",
                .doc = "Where in the flattened data each output of a max Pooling comes from.",
                .parameters = ParametersOf<PoolIndicesParams>(),
                .infer_type =
                    [](InferContext& context) {
                      context.ExpectType(0, DType::kFloat32);
                      context.SetType(0, DType::kInt64);
                    },
                .infer =
                    [](InferContext& context) {
                      InferPooling(context.params<PoolIndicesParams>().pooling, context);
                    },
                .prepare = PrepareIndices});
}

}  // namespace octavo
