// ONNX's lists of tensors. Inference gives a list the type and shape that all its tensors share.

#include <algorithm>

#include "graph/control_flow.h"
#include "graph/registry.h"
#include "operator/control/families.h"
#include "operator/parameters.h"
#include "operator/tensor/concat.h"
#include "operator/tensor/dims.h"
#include "operator/tensor/elementwise.h"

namespace octavo {
namespace {

using Data = std::vector<Datum>;
using Tensors = std::vector<Tensor>;

Data AsSequence(Tensors tensors) {
  return {{.sequence = std::make_shared<const Tensors>(std::move(tensors))}};
}

const Tensors& SequenceIn(const Datum& datum) {
  OCTAVO_REQUIRE(datum.sequence, "expected a sequence, got a tensor");
  return *datum.sequence;
}

const Tensor& TensorIn(const Datum& datum) {
  OCTAVO_REQUIRE(!datum.sequence, "expected a tensor, got a sequence");
  return datum.tensor;
}

/// Counted from 0. `past_end` allows the place behind the last.
int64_t PositionIn(const Datum& datum, const Tensors& sequence, bool past_end = false) {
  OCTAVO_REQUIRE(TensorIn(datum).size() == 1, "the position must be one number");
  const int64_t position = datum.tensor.As(DType::kInt64).values<int64_t>()[0];
  const int64_t length = std::ssize(sequence);
  OCTAVO_REQUIRE(position >= -length && position < length + (past_end ? 1 : 0), "position ",
                 position, " is out of range for a sequence of ", length);
  return position < 0 ? position + length : position;
}

struct EmptySequenceParams {
  DType dtype = DType::kFloat32;

  void Declare(Fields& fields) { fields.Optional("dtype", dtype, "The type of its tensors."); }
};

struct ConstructParams {
  int64_t num_args = 0;

  void Declare(Fields& fields) { fields.Required("num_args", num_args, "How many inputs."); }
};

struct InsertParams {
  bool use_position = false;

  void Declare(Fields& fields) {
    fields.Optional("use_position", use_position,
                    "Whether it has that input. Without, it appends.");
  }
};

struct SplitSequenceParams {
  int64_t axis = 0;
  bool keepdims = true;
  bool use_split = false;

  void Declare(Fields& fields) {
    fields.Optional("axis", axis, "The axis to cut.");
    fields.Optional("keepdims", keepdims, "Without split: leaves that axis with length 1.");
    fields.Optional("use_split", use_split,
                    "Whether it has that input. Without, each part is 1 long.");
  }
};

struct JoinSequenceParams {
  int64_t axis = 0;
  bool new_axis = false;

  void Declare(Fields& fields) {
    fields.Optional("axis", axis, "The axis to join along.");
    fields.Optional("new_axis", new_axis, "Stacks along a new axis.");
  }
};

void InferConstructed(InferContext& context) {
  std::optional<Shape> shape = context.shape(0);
  for (int i = 1; i < context.num_inputs(); ++i) shape = EitherShape(shape, context.shape(i));
  if (shape) context.SetShape(0, *shape);
}

void InferInserted(InferContext& context) {
  const std::optional<Shape>& added = context.input(1).shape;
  if (!added) return;
  // An empty sequence has no rank yet.
  const Shape others = context.input(0).shape.value_or(Shape(added->size(), kUnknownDim));
  if (const std::optional<Shape> shape = EitherShape(others, added)) context.SetShape(0, *shape);
}

Data Insert(const Node& /*node*/, const Data& inputs) {
  Tensors tensors = SequenceIn(inputs[0]);
  const int64_t position =
      inputs.size() > 2 ? PositionIn(inputs[2], tensors, true) : std::ssize(tensors);
  tensors.insert(tensors.begin() + position, TensorIn(inputs[1]));
  return AsSequence(std::move(tensors));
}

Data Erase(const Node& /*node*/, const Data& inputs) {
  Tensors tensors = SequenceIn(inputs[0]);
  tensors.erase(tensors.begin() + PositionIn(inputs[1], tensors));
  return AsSequence(std::move(tensors));
}

void InferSplitParts(InferContext& context) {
  const auto& params = context.params<SplitSequenceParams>();
  Shape shape = context.shape(0);
  const int axis = NormalizeAxis(params.axis, Rank(shape));
  shape[axis] = params.use_split ? kUnknownDim : 1;
  context.SetShape(0, params.use_split || params.keepdims ? shape : WithoutAxis(shape, axis));
}

/// `split` is one length for all parts but the last, or a length for each.
Shape PartLengths(int64_t extent, const Tensor& split) {
  const Tensor wide = split.As(DType::kInt64);
  Shape lengths(wide.values<int64_t>().begin(), wide.values<int64_t>().end());
  if (split.rank() == 0) {
    const int64_t length = lengths[0];
    RequireBetween("split", length, 1, INT64_MAX);
    lengths.assign(extent / length, length);
    if (extent % length != 0) lengths.push_back(extent % length);
  }
  int64_t total = 0;
  for (const int64_t length : lengths) {
    RequireBetween("the length of a part", length, 0, extent - total);
    total += length;
  }
  OCTAVO_REQUIRE(total == extent, "the parts add up to ", total, ", but the axis has ", extent);
  return lengths;
}

/// Copies `rows` runs of `bytes`.
void CopyRuns(const void* from, size_t from_stride, void* to, size_t to_stride, int64_t rows,
              size_t bytes) {
  for (int64_t row = 0; row < rows && bytes > 0; ++row) {
    std::copy_n(static_cast<const std::byte*>(from) + row * from_stride, bytes,
                static_cast<std::byte*>(to) + row * to_stride);
  }
}

Data SplitIntoSequence(const Node& node, const Data& inputs) {
  const auto& params = node.params<SplitSequenceParams>();
  const Tensor& data = TensorIn(inputs[0]);
  Shape shape = data.shape();
  const int axis = NormalizeAxis(params.axis, data.rank());
  const size_t entry = Product(shape, axis + 1, data.rank()) * SizeOf(data.dtype());
  const auto* place = static_cast<const std::byte*>(data.data());
  Tensors parts;
  for (const int64_t length : PartLengths(
           shape[axis], params.use_split ? TensorIn(inputs[1]) : Tensor(Shape(), Shape{1}))) {
    shape[axis] = length;
    Tensor& part = parts.emplace_back(Tensor::Uninitialized(
        data.dtype(), params.use_split || params.keepdims ? shape : WithoutAxis(shape, axis)));
    CopyRuns(place, data.shape()[axis] * entry, part.data(), length * entry,
             Product(shape, 0, axis), length * entry);
    place += length * entry;
  }
  return AsSequence(std::move(parts));
}

/// A tensor's shape as a part of the joined one.
Shape PartShape(const JoinSequenceParams& params, const Shape& shape) {
  return params.new_axis ? WithAxis(shape, NormalizeAxis(params.axis, Rank(shape) + 1), 1) : shape;
}

void InferJoined(InferContext& context) {
  const auto& params = context.params<JoinSequenceParams>();
  Shape shape = PartShape(params, context.shape(0));
  shape[NormalizeAxis(params.axis, Rank(shape))] = kUnknownDim;
  context.SetShape(0, shape);
}

Data JoinSequence(const Node& node, const Data& inputs) {
  const auto& params = node.params<JoinSequenceParams>();
  const Tensors& parts = SequenceIn(inputs[0]);
  OCTAVO_REQUIRE(!parts.empty(), "the sequence is empty");
  Shape shape = PartShape(params, parts[0].shape());
  const int axis = NormalizeAxis(params.axis, Rank(shape));
  shape[axis] = 0;
  for (const Tensor& part : parts) {
    const Shape own = PartShape(params, part.shape());
    OCTAVO_REQUIRE(part.dtype() == parts[0].dtype() && own.size() == shape.size() &&
                       WithoutAxis(own, axis) == WithoutAxis(shape, axis),
                   "cannot join the shapes ", parts[0].shape(), " and ", part.shape());
    shape[axis] += own[axis];
  }
  Tensor joined = Tensor::Uninitialized(parts[0].dtype(), shape);
  if (joined.size() == 0) return {{joined}};
  const int64_t rows = Product(shape, 0, axis);
  auto* place = static_cast<std::byte*>(joined.data());
  for (const Tensor& part : parts) {
    const size_t bytes = part.size_bytes() / rows;
    CopyRuns(part.data(), bytes, place, joined.size_bytes() / rows, rows, bytes);
    place += bytes;
  }
  return {{joined}};
}

void AddOnSequences(Registry& registry, Operator op) {
  op.control = Control::kSequence;
  registry.Add(std::move(op));
}

void AddSequenceMakers(Registry& registry) {
  AddOnSequences(registry, {.name = "onnx_SequenceEmpty",
                            .doc = "A sequence of no tensors.",
                            .parameters = ParametersOf<EmptySequenceParams>(),
                            .inputs = {},
                            .infer_type =
                                [](InferContext& context) {
                                  context.SetType(0, context.params<EmptySequenceParams>().dtype);
                                },
                            .infer = [](InferContext&) {},
                            .evaluate = [](const Node&, const Data&) { return AsSequence({}); }});
  AddOnSequences(registry, {.name = "onnx_SequenceConstruct",
                            .doc = "A sequence of the inputs.",
                            .parameters = ParametersOf<ConstructParams>(),
                            .variadic_inputs =
                                [](const Node& node) {
                                  return NumberedSlots(node.params<ConstructParams>().num_args);
                                },
                            .infer_type = InferSameType,
                            .infer = InferConstructed,
                            .evaluate =
                                [](const Node&, const Data& inputs) {
                                  Tensors tensors;
                                  for (const Datum& input : inputs)
                                    tensors.push_back(TensorIn(input));
                                  return AsSequence(std::move(tensors));
                                }});
  AddOnSequences(registry, {.name = "onnx_SplitToSequence",
                            .doc = "A sequence of the data's parts along an axis.",
                            .parameters = ParametersOf<SplitSequenceParams>(),
                            .inputs = {{"data"}, {"split"}},
                            .has_input =
                                [](const Node& node, const std::string& slot) {
                                  return slot == "data" ||
                                         node.params<SplitSequenceParams>().use_split;
                                },
                            .infer = InferSplitParts,
                            .evaluate = SplitIntoSequence});
  AddOnSequences(
      registry,
      {.name = "onnx_SequenceInsert",
       .doc = "The sequence with one more tensor.",
       .parameters = ParametersOf<InsertParams>(),
       .inputs = {{"sequence"}, {"tensor"}, {"position"}},
       .has_input =
           [](const Node& node, const std::string& slot) {
             return slot != "position" || node.params<InsertParams>().use_position;
           },
       .infer_type = [](InferContext& context) { context.ExpectType(1, context.dtype(0)); },
       .infer = InferInserted,
       .infers_inputs = true,
       .evaluate = Insert});
  AddOnSequences(registry, {.name = "onnx_SequenceErase",
                            .doc = "The sequence without the tensor at a position.",
                            .inputs = {{"sequence"}, {"position"}},
                            .infer = InferShapeOfInput,
                            .evaluate = Erase});
}

void AddSequenceReaders(Registry& registry) {
  AddOnSequences(registry, {.name = "onnx_SequenceAt",
                            .doc = "The tensor at a position of a sequence.",
                            .inputs = {{"sequence"}, {"position"}},
                            .infer = InferShapeOfInput,
                            .evaluate = [](const Node&, const Data& inputs) {
                              const Tensors& tensors = SequenceIn(inputs[0]);
                              return Data{{tensors[PositionIn(inputs[1], tensors)]}};
                            }});
  AddOnSequences(registry,
                 {.name = "onnx_SequenceLength",
                  .doc = "How many tensors a sequence has.",
                  .inputs = {{"sequence"}},
                  .infer_type =
                      [](InferContext& context) {
                        context.SetType(0, DType::kInt64);
                        // Here, since `infer` does not run for a sequence whose tensors have no
                        // known rank.
                        context.SetShape(0, {});
                      },
                  .infer = [](InferContext&) {},
                  .evaluate =
                      [](const Node&, const Data& inputs) {
                        return Data{{Tensor(Shape(), Shape{std::ssize(SequenceIn(inputs[0]))})}};
                      }});
  AddOnSequences(registry, {.name = "onnx_ConcatFromSequence",
                            .doc = "A sequence's tensors, joined or stacked.",
                            .parameters = ParametersOf<JoinSequenceParams>(),
                            .inputs = {{"sequence"}},
                            .infer = InferJoined,
                            .evaluate = JoinSequence});
}

}  // namespace

void RegisterTensorSequenceOperators(Registry& registry) {
  AddSequenceMakers(registry);
  AddSequenceReaders(registry);
}

}  // namespace octavo
