#include "operator/tensor/pad.h"

#include <algorithm>

#include "graph/properties.h"
#include "graph/registry.h"
#include "operator/parameters.h"
#include "operator/tensor/elementwise.h"
#include "operator/tensor/families.h"
#include "operator/tensor/strided.h"

namespace octavo {
namespace {

int64_t Cropped(int64_t width) { return std::max<int64_t>(-width, 0); }
int64_t Added(int64_t width) { return std::max<int64_t>(width, 0); }
int64_t Modulo(int64_t value, int64_t period) { return (value % period + period) % period; }

Movement PadMovement(const NodeFacts& facts) {
  const auto& params = facts.params<PadParams>();
  if (params.pad_width == Shape(params.pad_width.size())) return Movement::kIdentity;
  return params.mode == PadParams::Mode::kConstant ? Movement::kNone : Movement::kSelect;
}

}  // namespace

void PadParams::Declare(Fields& fields) {
  fields.Choice("mode", mode, {"constant", "edge", "reflect", "wrap"},
                "What fills the border. wrap is not in MXNet.", true);
  fields.Required("pad_width", pad_width,
                  "The widths before and after, for each axis in turn. A negative one crops.");
  fields.Optional("constant_value", constant_value, "The value of a constant border.");
}

void InferPad(const PadParams& params, InferContext& context) {
  Shape shape = context.shape(0);
  OCTAVO_REQUIRE(params.pad_width.size() == 2 * shape.size(), "pad_width has ",
                 params.pad_width.size(), " entries, but the shape ", shape, " needs ",
                 2 * shape.size());
  for (const int64_t width : params.pad_width) RequireBetween("pad_width", width, -kMaxElements);
  for (int axis = 0; axis < Rank(shape); ++axis) {
    if (shape[axis] == kUnknownDim) continue;
    const int64_t before = params.pad_width[2 * axis];
    const int64_t after = params.pad_width[2 * axis + 1];
    const int64_t kept = shape[axis] - Cropped(before) - Cropped(after);
    OCTAVO_REQUIRE(kept >= 0, "pad_width crops more than axis ", axis, " of ", context.shape(0),
                   " has");
    shape[axis] += before + after;
    OCTAVO_REQUIRE(kept > 0 || shape[axis] == 0 || params.mode == PadParams::Mode::kConstant,
                   "axis ", axis, " has no data to pad with");
  }
  context.SetShape(0, std::move(shape));
}

std::vector<AxisLink> PadAxes(const PadParams& params, const NodeFacts& facts) {
  Shape padded;
  for (int axis = 0; axis < Rank(facts.shape(0)); ++axis) {
    if (params.pad_width[2 * axis] != 0 || params.pad_width[2 * axis + 1] != 0)
      padded.push_back(axis);
  }
  return PassingScale(AxesBeside(facts, padded),
                      params.mode != PadParams::Mode::kConstant || params.constant_value == 0);
}

PadKernel::PadKernel(const PadParams& params, const Shape& input, Layout layout,
                     size_t element_size)
    : mode_(params.mode), element_size_(element_size) {
  const Shape strides = LayoutStrides(input, layout);
  std::vector<int> order = MemoryOrder(Rank(input), layout);
  std::ranges::reverse(order);
  bool in_block = true;
  for (const int index : order) {
    const int64_t before = params.pad_width[2 * index];
    const int64_t after = params.pad_width[2 * index + 1];
    const Axis axis = {input[index] - Cropped(before) - Cropped(after), strides[index],
                       Added(before), Added(after)};
    offset_ += Cropped(before) * axis.stride;
    if (in_block) {
      row_ = axis;
      in_block = before == 0 && after == 0;
    } else {
      outer_.push_back(axis);
      rows_ *= axis.padded();
    }
  }
}

int64_t PadKernel::SourceIndex(const Axis& axis, int64_t index) const {
  index -= axis.before;
  if (index >= 0 && index < axis.count) return index;
  switch (mode_) {
    case PadParams::Mode::kEdge:
      return index < 0 ? 0 : axis.count - 1;
    case PadParams::Mode::kReflect: {
      const int64_t period = std::max<int64_t>(2 * (axis.count - 1), 1);
      return std::min(Modulo(index, period), Modulo(-index, period));
    }
    case PadParams::Mode::kWrap:
      return Modulo(index, axis.count);
    default:
      return -1;
  }
}

template <class T>
void PadKernel::PadRow(const T* source, T* destination, T fill) const {
  const int64_t block = row_.stride;
  const auto border = [&](int64_t begin, int64_t end) {
    if (mode_ == PadParams::Mode::kConstant) {
      std::fill(destination + begin * block, destination + end * block, fill);
      return;
    }
    for (int64_t i = begin; i < end; ++i) {
      std::copy_n(source + SourceIndex(row_, i) * block, block, destination + i * block);
    }
  };
  border(0, row_.before);
  std::copy_n(source, row_.count * block, destination + row_.before * block);
  border(row_.before + row_.count, row_.padded());
}

template <class T>
void PadKernel::RunAs(const T* source, T* destination, T fill) const {
  const int64_t row_size = row_.padded() * row_.stride;
  if (row_size == 0) return;
  ParallelFor(rows_, kElementsPerThread / row_size, [&](int64_t begin, int64_t end, int) {
    for (int64_t row = begin; row < end; ++row) {
      int64_t offset = offset_;
      int64_t rest = row;
      bool has_data = row_.count > 0;
      for (const Axis& axis : outer_) {
        const int64_t index = SourceIndex(axis, rest % axis.padded());
        rest /= axis.padded();
        has_data &= index >= 0;
        offset += index * axis.stride;
      }
      if (has_data) {
        PadRow(source + offset, destination + row * row_size, fill);
      } else {
        std::fill_n(destination + row * row_size, row_size, fill);
      }
    }
  });
}

void PadKernel::Run(const void* source, void* destination, const void* fill) const {
  VisitElementSize(element_size_, [&]<class T>(std::type_identity<T>) {
    T element;
    std::copy_n(static_cast<const std::byte*>(fill), sizeof(T),
                reinterpret_cast<std::byte*>(&element));
    RunAs(static_cast<const T*>(source), static_cast<T*>(destination), element);
  });
}

KernelCandidate PadCandidate(const PrepareContext& context, const PadParams& params) {
  const PadKernel kernel(params, context.shape(0), context.layout(0), SizeOf(context.dtype(0)));
  const Tensor fill = Tensor({}, std::vector{params.constant_value}).As(context.dtype(0));
  KernelCandidate candidate = FunctionCandidate("plain:pad", [=](const KernelArgs& args) {
    kernel.Run(args.inputs[0], args.outputs[0], fill.data());
  });
  SetLayouts(candidate, context, 1, context.layout(0));
  return candidate;
}

void RegisterPadOperator(Registry& registry) {
  registry.Add(
      {.name = "Pad",
       .aliases = {"pad"},
       .doc = "The data with a border. reflect does not repeat the edge.",
       .parameters = ParametersOf<PadParams>(),
       .infer = [](InferContext& context) { InferPad(context.params<PadParams>(), context); },
       .prepare =
           [](const PrepareContext& context) {
             return std::vector{PadCandidate(context, context.params<PadParams>())};
           },
       .axes = [](const NodeFacts& facts) { return PadAxes(facts.params<PadParams>(), facts); },
       .movement = PadMovement});
}

}  // namespace octavo
