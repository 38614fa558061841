#include "graph/value_info.h"

#include "core/check.h"
#include "core/shape.h"

namespace octavo {
namespace {

std::string DescribeInput(const Node& node, int index) {
  return Cat("the input '", node.slots()[index].name, "' (", Quote(NameOf(node.inputs()[index])),
             ")");
}

}  // namespace

const Shape& NodeFacts::shape(SlotRef slot) const {
  const ValueInfo& info = input(slot);
  OCTAVO_REQUIRE(info.shape, DescribeInput(node(), slot.In(node())), " has no known shape");
  return *info.shape;
}

DType NodeFacts::dtype(SlotRef slot) const {
  const ValueInfo& info = input(slot);
  OCTAVO_REQUIRE(info.dtype, DescribeInput(node(), slot.In(node())), " has no known type");
  return *info.dtype;
}

const Tensor* NodeFacts::constant(SlotRef slot) const {
  const ValueInfo& info = input(slot);
  return info.constant ? &*info.constant : nullptr;
}

const Shape& NodeFacts::output_shape(int index) const {
  OCTAVO_REQUIRE(output(index).shape, "output ", index, " has no known shape");
  return *output(index).shape;
}

DType NodeFacts::output_dtype(int index) const {
  OCTAVO_REQUIRE(output(index).dtype, "output ", index, " has no known type");
  return *output(index).dtype;
}

void InferContext::ExpectShape(SlotRef slot, const Shape& shape) {
  const int index = slot.In(node());
  ValueInfo& info = mutable_input(index);
  std::optional<Shape> both = info.shape ? Unify(*info.shape, shape) : shape;
  OCTAVO_REQUIRE(both, DescribeInput(node(), index), " has the shape ", *info.shape, ", but ",
                 shape, " is expected");
  info.shape = std::move(both);
}

void InferContext::ExpectType(SlotRef slot, DType dtype) {
  const int index = slot.In(node());
  ValueInfo& info = mutable_input(index);
  OCTAVO_REQUIRE(info.dtype.value_or(dtype) == dtype, DescribeInput(node(), index), " is ",
                 *info.dtype, ", but ", dtype, " is expected");
  info.dtype = dtype;
}

}  // namespace octavo
