#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/check.h"
#include "core/range.h"
#include "graph/prepare_context.h"

namespace octavo {

class Fields;

/// The encoding of one quantized input: known before the run if its range is constant or its scale
/// explicit, and otherwise read in each call.
class InputEncoding {
 public:
  /// The range's other end is in the slot after `min`.
  InputEncoding(const NodeFacts& facts, SlotRef data, SlotRef min);
  /// That of the slot "data".
  explicit InputEncoding(const NodeFacts& facts) : InputEncoding(facts, "data", "min_data") {}

  DType dtype() const { return dtype_; }
  const std::optional<Encoding>& fixed() const { return fixed_; }
  Encoding At(const KernelArgs& args) const;

 private:
  DType dtype_;
  int min_slot_;
  std::optional<Encoding> fixed_;
};

/// What an operator is to write.
struct OutputForm {
  DType dtype = DType::kUInt8;
  /// Absent for float32, and for a range that is found in each run.
  std::optional<Encoding> encoding;

  /// Scale 1 for float32.
  QuantParams params() const { return encoding ? encoding->params() : QuantParams{}; }
};

/// The attributes of an output that has a range of its own.
struct OutputParams {
  enum class Type : uint8_t { kAuto, kUInt8, kInt8, kInt32, kFloat32 };

  Type out_type = Type::kAuto;
  std::optional<float> min_calib_range;
  std::optional<float> max_calib_range;
  std::optional<float> scale;
  std::optional<int64_t> zero_point;

  void Declare(Fields& fields);
  void Check() const;

  bool has_range() const { return min_calib_range || scale; }
  /// Whether the node says nothing about its output.
  bool is_open() const { return out_type == Type::kAuto && !has_range(); }
  /// `open_type` is the type of an output that is open. Unless it is int32, int32 is refused.
  OutputForm Form(DType open_type) const;
  /// (output, min_output, max_output), or the first alone for float32.
  std::vector<std::string> Slots() const;
};

/// The parameters of a quantized operator: its reference operator's, and those of its output.
template <class ReferenceParams>
struct QuantizedParams {
  ReferenceParams reference;
  OutputParams output;

  void Declare(Fields& fields) {
    reference.Declare(fields);
    output.Declare(fields);
  }
  void Check() const {
    if constexpr (requires { reference.Check(); }) reference.Check();
    if constexpr (requires { reference.channels_last(); }) {
      OCTAVO_REQUIRE(!reference.channels_last(), "`layout` must have the channels first");
    }
    output.Check();
  }
};

/// Operator::outputs for parameters with a member `output`.
template <class Params>
std::vector<std::string> OutputSlotsOf(const Node& node) {
  return node.params<Params>().output.Slots();
}
/// Operator::outputs for an operator that always writes a range.
std::vector<std::string> OutputsWithRange(const Node& node);
/// Appends the slots `min_<name>` and `max_<name>` for each name.
std::vector<Slot> WithRangeSlots(std::vector<Slot> slots, const std::vector<std::string>& names);

/// The range as the outputs carry it: for a signed type, as far below 0 as above.
Range StatedRange(Range range, DType dtype);

// For Operator::infer_type, so that ranges are known even where shapes are not.

/// Requires float32 ranges of one element in the slot `min` and the next.
void ExpectRange(InferContext& context, SlotRef min);
/// Requires 8-bit data with such a range.
InputEncoding ExpectCodes(InferContext& context, SlotRef data = "data", SlotRef min = "min_data");
/// Sets the types of all outputs, and the range as constants if it is known.
void SetOutputForm(InferContext& context, const OutputForm& form);
/// The form of an output that keeps the encoding of an input.
inline OutputForm Inherited(const InputEncoding& input) { return {input.dtype(), input.fixed()}; }

/// Writes outputs 1 and 2.
void WriteRange(const KernelArgs& args, Range range);

}  // namespace octavo
