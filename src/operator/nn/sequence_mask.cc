#include <algorithm>

#include "core/parallel.h"
#include "graph/properties.h"
#include "graph/registry.h"
#include "operator/nn/families.h"
#include "operator/parameters.h"
#include "operator/tensor/converting.h"
#include "operator/tensor/dims.h"

namespace octavo {
namespace {

struct SequenceMaskParams {
  bool use_sequence_length = false;
  float value = 0;
  int64_t axis = 0;

  void Declare(Fields& fields) {
    fields.Optional("use_sequence_length", use_sequence_length,
                    "Adds the input `sequence_length`, without which nothing changes.");
    fields.Optional("value", value, "What stands past the end of a sequence.");
    fields.Optional("axis", axis, "The axis of the tokens, 0 or 1. The other holds the samples.");
  }
  void Check() const { RequireBetween("axis", axis, 0, 1); }
};

void InferSequenceMask(InferContext& context) {
  const Shape data = context.shape(0);
  OCTAVO_REQUIRE(Rank(data) >= 2, "expected data of rank 2 or more, but got ", data);
  if (context.Has("sequence_length")) {
    context.ExpectShape(1, {data[1 - context.params<SequenceMaskParams>().axis]});
  }
  context.SetShape(0, data);
}

std::vector<KernelCandidate> PrepareSequenceMask(const PrepareContext& context) {
  if (!context.Has("sequence_length")) return {ViewCandidate()};
  const Shape& shape = context.shape(0);
  const DType compute = ComputeType(context.dtype(0));
  const auto& params = context.params<SequenceMaskParams>();
  const auto run = [compute, rows = shape[0] * shape[1], second = shape[1], axis = params.axis,
                    fill = Tensor({}, std::vector{params.value}).As(compute),
                    width = Product(shape, 2, Rank(shape))](const KernelArgs& args) {
    VisitComputeType(compute, [&]<class T>(std::type_identity<T>) {
      ParallelFor(rows, GrainFor(width), [&](int64_t begin, int64_t end, int /*thread*/) {
        for (int64_t row = begin; row < end; ++row) {
          const int64_t token = axis == 0 ? row / second : row % second;
          const int64_t sample = axis == 0 ? row % second : row / second;
          if (token < args.in<int64_t>(1)[sample]) {
            std::copy_n(args.in<T>(0) + row * width, width, args.out<T>() + row * width);
          } else {
            std::fill_n(args.out<T>() + row * width, width, fill.values<T>()[0]);
          }
        }
      });
    });
  };
  return {ConvertingCandidate("plain:sequence_mask", context, {{compute, DType::kInt64}, {compute}},
                              run)};
}

std::vector<AxisLink> SequenceMaskAxes(const NodeFacts& facts) {
  if (!facts.Has("sequence_length")) return ElementwiseAxes(facts);
  std::vector<AxisLink> links = AxesBeside(facts, {facts.params<SequenceMaskParams>().axis});
  links.front().input_axes.emplace_back(0);
  return links;
}

}  // namespace

void RegisterSequenceMask(Registry& registry) {
  registry.Add({.name = "SequenceMask",
                .doc = "The data, with `value` at each token past its sequence's length.",
                .parameters = ParametersOf<SequenceMaskParams>(),
                .inputs = {{"data"}, {"sequence_length"}},
                .has_input =
                    [](const Node& node, const std::string& slot) {
                      return slot == "data" ||
                             node.params<SequenceMaskParams>().use_sequence_length;
                    },
                .infer = InferSequenceMask,
                .prepare = PrepareSequenceMask,
                .axes = SequenceMaskAxes,
                .shape_rule = ShapeRule::kLikeData});
}

}  // namespace octavo
