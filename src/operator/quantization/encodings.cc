#include "operator/quantization/encodings.h"

#include <algorithm>
#include <cmath>

#include "core/check.h"
#include "core/dtype.h"
#include "core/shape.h"
#include "graph/properties.h"
#include "operator/parameters.h"

namespace octavo {
namespace {

std::optional<float> ConstantEnd(const NodeFacts& facts, int slot) {
  const Tensor* end = facts.constant(slot);
  if (end == nullptr || end->size() != 1) return std::nullopt;
  return end->values<float>()[0];
}

}  // namespace

InputEncoding::InputEncoding(const NodeFacts& facts, SlotRef data, SlotRef min)
    : dtype_(facts.dtype(data)), min_slot_(min.In(facts.node())) {
  const std::optional<QuantParams>& params = facts.input(data).explicit_params;
  const std::optional<float> low = ConstantEnd(facts, min_slot_);
  const std::optional<float> high = ConstantEnd(facts, min_slot_ + 1);
  if (params) fixed_ = ExplicitEncoding(dtype_, *params);
  if (low && high) {
    fixed_ = Encoding{dtype_, {*low, *high}, params};
    fixed_->params();  // Refuses a range that is backwards or not finite.
  }
}

Encoding InputEncoding::At(const KernelArgs& args) const {
  if (fixed_) return *fixed_;
  return {dtype_, {*args.in<float>(min_slot_), *args.in<float>(min_slot_ + 1)}};
}

void OutputParams::Declare(Fields& fields) {
  fields.Choice("out_type", out_type, {"auto", "uint8", "int8", "int32", "float32"},
                "The output's type. Given a range, auto is int8 if that goes below 0 and otherwise "
                "uint8. float32 has no range outputs.");
  fields.Optional("min_calib_range", min_calib_range,
                  "The low end of the output's range. Without one, an 8-bit output finds its range "
                  "in each run.");
  fields.Optional("max_calib_range", max_calib_range, "The high end of the output's range.");
  fields.Optional("scale", scale, "The output's scale, which wins over its range.");
  fields.Optional("zero_point", zero_point, "The zero point that goes with `scale`; by default 0.");
}

void OutputParams::Check() const {
  OCTAVO_REQUIRE(min_calib_range.has_value() == max_calib_range.has_value(),
                 "min_calib_range and max_calib_range must be given together");
  OCTAVO_REQUIRE(scale || !zero_point, "zero_point needs a scale");
  OCTAVO_REQUIRE(!scale || out_type != Type::kAuto, "scale needs out_type uint8 or int8");
  OCTAVO_REQUIRE(!has_range() || out_type < Type::kInt32, "only an 8-bit output takes a range");
  OCTAVO_REQUIRE(zero_point.value_or(0) >= -128 && zero_point.value_or(0) <= 255, "the zero point ",
                 zero_point.value_or(0), " does not fit 8 bits");
  if (min_calib_range) ToQuantParams({*min_calib_range, *max_calib_range}, DType::kUInt8);
  if (has_range()) Form(DType::kUInt8);
}

OutputForm OutputParams::Form(DType open_type) const {
  if (is_open()) return {open_type};
  if (out_type == Type::kFloat32) return {DType::kFloat32};
  if (out_type == Type::kInt32) {
    OCTAVO_REQUIRE(open_type == DType::kInt32,
                   "out_type must be uint8, int8 or float32, not int32");
    return {DType::kInt32};
  }
  const bool is_signed = out_type == Type::kAuto ? *min_calib_range < 0 : out_type == Type::kInt8;
  const DType dtype = is_signed ? DType::kInt8 : DType::kUInt8;
  if (scale) {
    return {dtype, ExplicitEncoding(dtype, {*scale, static_cast<int32_t>(zero_point.value_or(0))})};
  }
  if (!has_range()) return {dtype};
  return {dtype, Encoding{dtype, StatedRange({*min_calib_range, *max_calib_range}, dtype)}};
}

std::vector<std::string> OutputParams::Slots() const {
  if (out_type == Type::kFloat32) return {"output"};
  return RangedOutputs();
}

std::vector<std::string> OutputsWithRange(const Node& /*node*/) { return OutputParams().Slots(); }

std::vector<Slot> WithRangeSlots(std::vector<Slot> slots, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    slots.push_back({"min_" + name, SlotKind::kRange, name});
    slots.push_back({"max_" + name, SlotKind::kRange, name});
  }
  return slots;
}

Range StatedRange(Range range, DType dtype) {
  if (dtype == DType::kUInt8) return range;
  const float limit = std::max(std::abs(range.min), std::abs(range.max));
  return {-limit, limit};
}

void ExpectRange(InferContext& context, SlotRef min) {
  const int first = min.In(context.node());
  for (const int slot : {first, first + 1}) {
    context.ExpectType(slot, DType::kFloat32);
    const std::optional<Shape>& shape = context.input(slot).shape;
    if (!shape || NumElements(*shape) != 1) context.ExpectShape(slot, {1});
  }
}

InputEncoding ExpectCodes(InferContext& context, SlotRef data, SlotRef min) {
  const std::string& name = context.node().slots()[data.In(context.node())].name;
  OCTAVO_REQUIRE(Is8Bit(context.dtype(data)), "the input ", Quote(name),
                 " must be uint8 or int8, not ", context.dtype(data),
                 "; quantize it, or declare the variable's dtype");
  ExpectRange(context, min);
  return {context, data, min};
}

void SetOutputForm(InferContext& context, const OutputForm& form) {
  context.SetType(0, form.dtype);
  if (form.dtype == DType::kFloat32) return;
  for (const int end : {1, 2}) {
    context.SetType(end, DType::kFloat32);
    context.SetShape(end, {1});
  }
  if (!form.encoding) return;
  context.SetConstant(1, Tensor({1}, std::vector{form.encoding->range.min}));
  context.SetConstant(2, Tensor({1}, std::vector{form.encoding->range.max}));
  context.SetExplicitParams(0, form.encoding->explicit_params);
}

void WriteRange(const KernelArgs& args, Range range) {
  *args.out<float>(1) = range.min;
  *args.out<float>(2) = range.max;
}

}  // namespace octavo
