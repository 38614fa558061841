#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "graph/operator.h"
#include "kernels/epilogue.h"
#include "kernels/window.h"

// What an operator's record says of it, how to ask, and the usual declarations.

namespace octavo {

/// An output axis along which slices do not affect each other. Cut it and the linked input axes
/// into the same number of equal parts: each part of the output follows from that part of those
/// inputs, and from the whole of the others, in the same way as every other part.
///
/// Linked axes have one length, except that merging or splitting links a known one to a multiple,
/// and that an unknown one may turn out to be broadcast.
struct AxisLink {
  int output = 0;
  int axis = 0;
  /// By slot position. Empty, or left out, for an input that every part reads whole.
  std::vector<std::optional<int>> input_axes;
  /// Multiplying a part of each linked kData input by s > 0 multiplies the output's part by s,
  /// before any epilogue.
  bool passes_scale = false;
  /// The slots of which each does that alone, while the others stay as they are: a product's.
  std::vector<int> proportional_to;

  std::optional<int> AxisOf(int slot) const {
    return slot < std::ssize(input_axes) ? input_axes[slot] : std::nullopt;
  }
};

/// How a layer stores its weights. As filters they are (outputs, inputs of a group, kernel...).
struct WeightView {
  int64_t groups = 1;
  /// They are stored as (inputs, outputs of a group, kernel...).
  bool inputs_first = false;
  /// The second of those axes is stored after the kernel's.
  bool channels_last = false;

  /// These take any type, and share the tensor if no element moves.
  Tensor ToFilters(const Tensor& stored) const;
  Tensor FromFilters(const Tensor& filters) const;
};

/// output = epilogue(filters applied to data + bias)
struct LinearForm {
  /// Slot positions. -1 if the node has no bias.
  int data = 0;
  int weight = 1;
  int bias = -1;
  /// The channel axes of the data and the output. A negative one counts from the end. Without a
  /// window, a filter also spans all axes of the data after `in_axis`.
  int in_axis = 1;
  int out_axis = 1;
  /// The output's channels.
  int64_t outputs = 0;
  WeightView view;
  /// The axes of the kernel, or 0 if no window slides.
  int window_rank = 0;
  /// For data of this shape.
  std::function<Window(const Shape& data)> window;
  /// The window slides over the output, and each input pixel adds to all that it covers.
  bool transposed = false;
  /// Attributes under which the node has a bias, in the slot after the weight. Empty if it cannot.
  Attributes with_bias;
};

/// What an operator does to each element of input 0, where that is float32.
struct ScalarForm {
  /// Empty for PReLU, whose slopes are input 1.
  std::function<float(float)> function;
  /// The same as a step of an epilogue, if it is one.
  std::optional<EpilogueStep> step;

  static ScalarForm Of(const EpilogueStep& step);
  /// min(max(x, low), high)
  static ScalarForm Clip(float low, float high);
};

/// From kIdentity on, each does more than the one before.
enum class Movement : uint8_t {
  /// It computes.
  kNone,
  /// The output is input 0.
  kIdentity,
  /// Input 0 in another type or encoding.
  kConvert,
  /// Each element of input 0, once.
  kRearrange,
  /// Elements of input 0, some of which may be dropped or repeated.
  kSelect,
  /// Each element of every kData input, once.
  kConcat,
};

/// An operator that would hide or magnify the errors of its inputs, so that those are scored.
struct Head {
  /// As a class axis, stands for all axes after the first, taken together.
  static constexpr int kAllButFirst = 1 << 10;

  /// Slot positions.
  std::vector<int> scored = {0};
  /// The axis of those inputs along which classes compete, if they do. It may be negative.
  std::optional<int> class_axis;
};

/// The steps that a node has taken in, and those that it could.
struct EpilogueForm {
  /// The attribute that spells the steps.
  static constexpr const char* kKey = "epilogue";

  Epilogue steps;
  /// Slot positions, or -1 where no step reads one.
  int addend = -1;
  int slope = -1;
  bool takes_addend = false;
  bool takes_slope = false;
};

// Asking. Each takes any node, and answers "nothing" where the record does. Given a node alone,
// the operator sees its constant inputs and no other shape.

/// Empty unless the data inputs and the outputs have ranks.
std::vector<AxisLink> AxesOf(const NodeFacts& facts);
std::optional<LinearForm> LinearFormOf(const Node& node);
std::optional<ScalarForm> ScalarFormOf(const Node& node);
/// The step of a scalar form, if an epilogue can spell it.
std::optional<EpilogueStep> ActivationStep(const Node& node);
Movement MovementOf(const Node& node);
/// Whether it moves the elements of input 0 whatever their type, so that a range goes round it.
bool MovesCodes(const Node& node);
std::optional<Head> HeadOf(const Node& node);
EpilogueForm EpilogueOf(const Node& node);
/// Whether output 0 has the shape of input 0.
bool KeepsShape(const Node& node);
/// The position of the low end of an input's range, or -1 if it has none.
int RangeSlotOf(const Node& node, int slot);
/// The output slots of an operator that writes codes with their range.
const std::vector<std::string>& RangedOutputs();
/// Whether f(s * x) = s * f(x) for s > 0, where an addend is scaled with x.
bool PassesScale(const Epilogue& steps);

// Declaring.

template <Movement kMovement>
Movement Moves(const NodeFacts& /*facts*/) {
  return kMovement;
}

/// Every axis, from input 0 to output 0. Scales pass if the node moves data or its step lets them.
std::vector<AxisLink> ElementwiseAxes(const NodeFacts& facts);
/// Every axis of output 0, from the kData inputs as NumPy broadcasts them.
std::vector<AxisLink> BroadcastAxes(const NodeFacts& facts);
/// For an operator that works along these axes of input 0, which may be negative. The others link
/// to every output. One of lower rank has lost the axes that were worked along.
std::vector<AxisLink> AxesBeside(const NodeFacts& facts, const Shape& worked_along);
/// The first `count` axes, from input 0 to every output.
std::vector<AxisLink> LeadingAxes(const NodeFacts& facts, int count);
/// Axis 0 alone.
std::vector<AxisLink> FirstAxisOnly(const NodeFacts& facts);
/// For output 0 as the elements of input 0 under another shape.
std::vector<AxisLink> ReshapeAxes(const NodeFacts& facts);
/// For an operator with a linear form: the axes that its filters do not span.
std::vector<AxisLink> LinearAxes(const NodeFacts& facts);

/// The same links, with `passes_scale` set.
std::vector<AxisLink> PassingScale(std::vector<AxisLink> links, bool passes = true);
/// The same links, where each input that is a vector of parameters runs along output axis `axis`.
std::vector<AxisLink> WithParametersAlong(std::vector<AxisLink> links, const NodeFacts& facts,
                                          int64_t axis);
/// The same links, where the other kData inputs have the axes of input 0, unless they are
/// broadcast.
std::vector<AxisLink> WithOtherInputs(std::vector<AxisLink> links, const NodeFacts& facts);
/// For a quantized operator: `axes`, unless it finds a range in the run, which couples all slices.
Ask<std::vector<AxisLink>> UnlessRangeCouples(Ask<std::vector<AxisLink>> axes);

}  // namespace octavo
