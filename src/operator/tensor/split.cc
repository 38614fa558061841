#include <algorithm>

#include "graph/properties.h"
#include "graph/registry.h"
#include "operator/parameters.h"
#include "operator/tensor/families.h"
#include "operator/tensor/strided.h"

namespace octavo {
namespace {

/// Each kind of parameters gives the number of parts, and their lengths on an axis of length `dim`.
struct SplitAxis {
  int64_t axis = 1;
  bool squeeze_axis = false;

  void Declare(Fields& fields) {
    fields.Optional("axis", axis, "The axis to cut.");
    fields.Optional("squeeze_axis", squeeze_axis, "Removes that axis from parts of length 1.");
  }
};

struct SliceChannelParams : SplitAxis {
  int64_t num_outputs = 1;

  void Declare(Fields& fields) {
    fields.Required("num_outputs", num_outputs, "How many equal parts.");
    SplitAxis::Declare(fields);
  }
  void Check() const { RequireBetween("num_outputs", num_outputs, 1, kMaxNodeInputs); }

  int64_t parts() const { return num_outputs; }
  Shape Lengths(int64_t dim) const { return Shape(num_outputs, DividedExactly(dim, num_outputs)); }
};

struct SplitV2Params : SplitAxis {
  Shape indices;
  int64_t sections = 0;

  void Declare(Fields& fields) {
    fields.Optional("indices", indices, "The index at which each part starts, the first being 0.");
    SplitAxis::Declare(fields);
    fields.Optional("sections", sections,
                    "If not 0, how many parts to make, the first ones longer by 1 if need be.");
  }
  void Check() const {
    RequireBetween("the number of parts", parts(), 1, kMaxNodeInputs);
    OCTAVO_REQUIRE(sections > 0 || (indices[0] == 0 && std::ranges::is_sorted(indices)),
                   "indices must start at 0 and rise");
  }

  int64_t parts() const { return sections != 0 ? sections : std::ssize(indices); }
  Shape Lengths(int64_t dim) const {
    Shape lengths(parts(), kUnknownDim);
    if (sections > 0) {
      for (int64_t i = 0; i < sections && dim != kUnknownDim; ++i) {
        lengths[i] = dim / sections + (i < dim % sections ? 1 : 0);
      }
      return lengths;
    }
    for (size_t i = 0; i + 1 < indices.size(); ++i) lengths[i] = indices[i + 1] - indices[i];
    if (dim == kUnknownDim) return lengths;
    OCTAVO_REQUIRE(indices.back() <= dim, "index ", indices.back(), " lies past the length ", dim);
    lengths.back() = dim - indices.back();
    return lengths;
  }
};

void InferSplit(const SplitAxis& params, int axis, const Shape& lengths, InferContext& context) {
  Shape part = context.shape(0);
  for (int i = 0; i < context.num_outputs(); ++i) {
    part[axis] = lengths[i];
    OCTAVO_REQUIRE(!params.squeeze_axis || part[axis] == 1 || part[axis] == kUnknownDim,
                   "squeeze_axis needs parts of length 1, not ", part[axis]);
    context.SetShape(i,
                     params.squeeze_axis ? ScalarAsVector(WithoutAxis(part, axis), false) : part);
  }
}

KernelCandidate SplitCandidate(const SplitAxis& params, int axis, const Shape& lengths,
                               const PrepareContext& context) {
  const Layout layout = params.squeeze_axis ? Layout::kPlain : context.layout(0);
  StridedView from = {InputStrides(context)};
  Shape part = context.shape(0);
  std::vector<StridedCopy> copies;
  for (const int64_t length : lengths) {
    part[axis] = length;
    copies.emplace_back(part, from, StridedView{LayoutStrides(part, layout)},
                        SizeOf(context.dtype(0)));
    from.offset += length * from.strides[axis];
  }
  KernelCandidate candidate = FunctionCandidate("plain:split", [copies](const KernelArgs& args) {
    for (size_t i = 0; i < copies.size(); ++i) copies[i].Run(args.inputs[0], args.outputs[i]);
  });
  candidate.input_layouts = {context.layout(0)};
  candidate.output_layouts.assign(copies.size(), layout);
  return candidate;
}

template <class Params>
void AddSplit(Registry& registry, Operator op) {
  op.parameters = ParametersOf<Params>();
  op.outputs = [](const Node& node) {
    std::vector<std::string> names;
    for (int64_t i = 0; i < node.params<Params>().parts(); ++i) names.push_back(Cat("output", i));
    return names;
  };
  op.infer = [](InferContext& context) {
    const auto& params = context.params<Params>();
    const int axis = NormalizeAxis(params.axis, Rank(context.shape(0)));
    InferSplit(params, axis, params.Lengths(context.shape(0)[axis]), context);
  };
  op.prepare = [](const PrepareContext& context) {
    const auto& params = context.params<Params>();
    const int axis = NormalizeAxis(params.axis, Rank(context.shape(0)));
    return std::vector{
        SplitCandidate(params, axis, params.Lengths(context.shape(0)[axis]), context)};
  };
  op.quantize = MoveDataRule;
  op.axes = [](const NodeFacts& facts) {
    return PassingScale(AxesBeside(facts, {facts.params<Params>().axis}));
  };
  op.movement = Moves<Movement::kSelect>;
  registry.Add(std::move(op));
}

}  // namespace

void RegisterSplitOperators(Registry& registry) {
  AddSplit<SliceChannelParams>(registry, {.name = "SliceChannel",
                                          .aliases = {"split"},
                                          .doc = "The data, cut into equal parts along one axis."});
  AddSplit<SplitV2Params>(
      registry, {.name = "_split_v2", .doc = "The data, cut at given indices along one axis."});
}

}  // namespace octavo
