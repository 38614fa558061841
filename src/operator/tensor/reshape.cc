#include "operator/tensor/reshape.h"

#include <algorithm>

#include "graph/properties.h"
#include "graph/registry.h"
#include "operator/parameters.h"
#include "operator/tensor/dims.h"
#include "operator/tensor/families.h"

namespace octavo {
namespace {

enum Code : int64_t { kCopy = 0, kInfer = -1, kCopyRest = -2, kMerge = -3, kSplit = -4 };

/// Reads Reshape's codes with a cursor on the input's dimensions. Copied, merged and split
/// dimensions cancel on both sides, so an unknown batch does not make the inferred one unknown.
class Reshaper {
 public:
  Reshaper(const Shape& input, const Shape& codes) : input_(input) {
    for (size_t i = 0; i < codes.size(); ++i) {
      RequireBetween("an entry of shape", codes[i], kSplit);
      if (codes[i] == kCopy) {
        output_.push_back(Take());
      } else if (codes[i] == kCopyRest) {
        while (cursor_ < input_.size()) output_.push_back(Take());
      } else if (codes[i] == kMerge) {
        const int64_t first = Take();
        output_.push_back(Times(first, Take()));
      } else if (codes[i] == kSplit) {
        OCTAVO_REQUIRE(i + 2 < codes.size(), "-4 needs two entries after it");
        Split(Take(), codes[i + 1], codes[i + 2]);
        i += 2;
      } else {
        Replace(codes[i]);
      }
    }
    while (cursor_ < input_.size()) replaced_.push_back(Take());
  }

  Shape Finish() {
    const int64_t replaced = NumElements(replaced_);
    const int64_t given = NumElements(given_);
    if (replaced == kUnknownDim) return output_;
    OCTAVO_REQUIRE(inferred_ ? replaced % given == 0 : replaced == given,
                   "the numbers of elements differ");
    if (inferred_) output_[*inferred_] = replaced / given;
    return output_;
  }

 private:
  int64_t Take() {
    OCTAVO_REQUIRE(cursor_ < input_.size(), "the data has too few dimensions");
    return input_[cursor_++];
  }

  void Split(int64_t dim, int64_t first, int64_t second) {
    OCTAVO_REQUIRE(std::max(first, second) > 0 && std::min(first, second) >= kInfer && first != 0 &&
                       second != 0,
                   "-4 needs two positive entries after it, or one and -1");
    if (first == kInfer)
      first = DividedExactly(dim, second);
    else if (second == kInfer)
      second = DividedExactly(dim, first);
    OCTAVO_REQUIRE(dim == kUnknownDim || Times(first, second) == dim, dim, " does not split into ",
                   first, " and ", second);
    output_.insert(output_.end(), {first, second});
  }

  void Replace(int64_t code) {
    if (code == kInfer) {
      OCTAVO_REQUIRE(!inferred_, "only one dimension can be inferred");
      inferred_ = output_.size();
    } else {
      given_.push_back(code);
    }
    output_.push_back(code);
    if (cursor_ < input_.size()) replaced_.push_back(Take());
  }

  const Shape& input_;
  size_t cursor_ = 0;
  Shape output_;
  /// The dimensions of each side that do not cancel.
  Shape replaced_;
  Shape given_;
  std::optional<size_t> inferred_;
};

struct ExpandDimsParams {
  int64_t axis = 0;

  void Declare(Fields& fields) { fields.Required("axis", axis, "The new axis."); }
};

Shape ExpandedShape(const NodeFacts& facts) {
  const Shape& input = facts.shape(0);
  return WithAxis(input, NormalizeAxis(facts.params<ExpandDimsParams>().axis, Rank(input) + 1), 1);
}

struct SqueezeParams {
  std::optional<Shape> axis;
  bool allow_scalar = false;

  void Declare(Fields& fields) {
    fields.Optional("axis", axis, "The axes to remove. None removes all of length 1.");
    fields.Optional("allow_scalar", allow_scalar, kAllowScalarDoc);
  }
};

void InferSqueeze(InferContext& context) {
  const auto& params = context.params<SqueezeParams>();
  const Shape& input = context.shape(0);
  // An unknown dimension may turn out to be 1, so even the rank is open.
  if (!params.axis && !IsKnown(input)) return;
  const std::vector<bool> listed = AxisFlags(params.axis.value_or(Shape()), Rank(input));
  Shape output;
  for (int axis = 0; axis < Rank(input); ++axis) {
    OCTAVO_REQUIRE(!listed[axis] || input[axis] == 1 || input[axis] == kUnknownDim, "axis ", axis,
                   " of ", input, " does not have length 1");
    if (params.axis ? !listed[axis] : input[axis] != 1) output.push_back(input[axis]);
  }
  context.SetShape(0, ScalarAsVector(output, params.allow_scalar));
}

struct ReshapeLikeParams {
  std::optional<int64_t> lhs_begin;
  std::optional<int64_t> lhs_end;
  std::optional<int64_t> rhs_begin;
  std::optional<int64_t> rhs_end;

  void Declare(Fields& fields) {
    fields.Optional("lhs_begin", lhs_begin, "The first axis of lhs to replace.");
    fields.Optional("lhs_end", lhs_end, "One past the last axis of lhs to replace.");
    fields.Optional("rhs_begin", rhs_begin, "The first axis of rhs to take.");
    fields.Optional("rhs_end", rhs_end, "One past the last axis of rhs to take.");
  }
};

std::pair<int, int> AxisRange(std::optional<int64_t> begin, std::optional<int64_t> end, int rank) {
  const auto place = [&](int64_t axis) { return axis == rank ? rank : NormalizeAxis(axis, rank); };
  const std::pair range = {place(begin.value_or(0)), place(end.value_or(rank))};
  OCTAVO_REQUIRE(range.first <= range.second, "a range of axes ends before it begins");
  return range;
}

Shape ShapeLike(const NodeFacts& facts) {
  const auto& params = facts.params<ReshapeLikeParams>();
  const Shape& lhs = facts.shape(0);
  const Shape& rhs = facts.shape(1);
  const auto [lhs_begin, lhs_end] = AxisRange(params.lhs_begin, params.lhs_end, Rank(lhs));
  const auto [rhs_begin, rhs_end] = AxisRange(params.rhs_begin, params.rhs_end, Rank(rhs));
  OCTAVO_REQUIRE(Unify({Product(lhs, lhs_begin, lhs_end)}, {Product(rhs, rhs_begin, rhs_end)}),
                 "cannot reshape ", lhs, " like ", rhs);
  Shape output(lhs.begin(), lhs.begin() + lhs_begin);
  output.insert(output.end(), rhs.begin() + rhs_begin, rhs.begin() + rhs_end);
  output.insert(output.end(), lhs.begin() + lhs_end, lhs.end());
  return output;
}

/// Links the axes of rhs that give the output its lengths.
std::vector<AxisLink> WithLikeInput(std::vector<AxisLink> links, const NodeFacts& facts) {
  if (facts.shape(1) != facts.output_shape()) return links;
  for (AxisLink& link : links) link.input_axes.emplace_back(link.axis);
  return links;
}

void AddView(Registry& registry, Operator op, Shape (*shape_of)(const NodeFacts&) = nullptr) {
  if (shape_of != nullptr) {
    op.infer = [=](InferContext& context) { context.SetShape(0, shape_of(context)); };
  }
  op.prepare = [](const PrepareContext& context) { return std::vector{ReshapeCandidate(context)}; };
  op.quantize = MoveDataRule;
  if (!op.axes) op.axes = ReshapeAxes;
  op.movement = Moves<Movement::kRearrange>;
  registry.Add(std::move(op));
}

}  // namespace

void ReshapeParams::Declare(Fields& fields) {
  fields.Optional("shape", shape,
                  "The new dimensions. 0 copies one, -1 is inferred, -2 copies the rest, -3 merges "
                  "two, and -4 splits one into the next two entries.");
  fields.Optional("reverse", reverse, "Reads the codes and the dimensions from the right.");
  fields.Optional("target_shape", target_shape, "Used if shape is empty. 0 is inferred.");
  fields.Optional("keep_highest", keep_highest, "With target_shape, keeps the first dimension.");
}

Shape ReshapeCodes(const ReshapeParams& params) {
  if (!params.shape.empty()) return params.shape;
  Shape codes = params.target_shape;
  for (int64_t& code : codes) {
    if (code == 0) code = kInfer;
  }
  if (params.keep_highest && !codes.empty()) codes[0] = kCopy;
  return codes;
}

Shape ReshapedShape(const ReshapeParams& params, const Shape& input) {
  const Shape codes = ReshapeCodes(params);
  const auto ordered = [&](Shape shape) {
    if (params.reverse && !params.shape.empty()) std::ranges::reverse(shape);
    return shape;
  };
  try {
    return ordered(Reshaper(ordered(input), ordered(codes)).Finish());
  } catch (const Error&) {
    RethrowWithContext(Cat("cannot reshape ", input, " to ", FormatAttribute(codes)));
  }
}

Shape FlattenedShape(const Shape& input) {
  return {input.empty() ? 1 : input[0], Product(input, 1, Rank(input))};
}

std::vector<AxisLink> FlattenAxes(const NodeFacts& facts) {
  return IsKnown(facts.shape(0)) ? ReshapeAxes(facts) : PassingScale(FirstAxisOnly(facts));
}

KernelCandidate ReshapeCandidate(const PrepareContext& context) {
  const Shape& input = context.shape(0);
  const Shape& output = context.output_shape();
  const bool keeps_channels =
      Rank(input) >= 3 && Rank(output) >= 3 && input[0] == output[0] && input[1] == output[1];
  return ViewCandidate(keeps_channels ? context.layout(0) : Layout::kPlain);
}

void RegisterReshapeOperators(Registry& registry) {
  AddView(registry,
          {.name = "Reshape",
           .aliases = {"reshape"},
           .doc = "The same elements under another shape.",
           .parameters = ParametersOf<ReshapeParams>()},
          [](const NodeFacts& facts) {
            return ReshapedShape(facts.params<ReshapeParams>(), facts.shape(0));
          });
  AddView(registry,
          {.name = "Flatten",
           .aliases = {"flatten"},
           .doc = "The same elements, with all axes after the first made one.",
           .axes = FlattenAxes},
          [](const NodeFacts& facts) { return FlattenedShape(facts.shape(0)); });
  AddView(registry,
          {.name = "expand_dims",
           .doc = "The same elements, with a new axis of length 1.",
           .parameters = ParametersOf<ExpandDimsParams>()},
          ExpandedShape);
  AddView(registry, {.name = "squeeze",
                     .doc = "The same elements, without axes of length 1.",
                     .parameters = ParametersOf<SqueezeParams>(),
                     .infer = InferSqueeze});
  AddView(registry,
          {.name = "reshape_like",
           .doc = "The elements of lhs under the shape of rhs.",
           .parameters = ParametersOf<ReshapeLikeParams>(),
           .inputs = {{"lhs"}, {"rhs"}},
           .axes = [](const NodeFacts& facts) { return WithLikeInput(ReshapeAxes(facts), facts); }},
          ShapeLike);
}

}  // namespace octavo
