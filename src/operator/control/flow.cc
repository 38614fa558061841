// Branches and loops, which the runtime itself carries out, and a check on a settled branch.

#include "operator/control/flow.h"

#include <algorithm>

#include "graph/control_flow.h"
#include "graph/properties.h"
#include "graph/registry.h"
#include "operator/control/families.h"
#include "operator/parameters.h"
#include "operator/tensor/dims.h"
#include "operator/tensor/elementwise.h"

namespace octavo {
namespace {

struct CountParams {
  int64_t num_args = 0;

  void Declare(Fields& fields) { fields.Required("num_args", num_args, "How many inputs."); }
  void Check() const { RequireBetween("num_args", num_args, 3, kMaxNodeInputs); }
};

std::vector<std::string> Numbered(std::vector<std::string> names, const char* stem, int64_t count) {
  for (int64_t i = 0; i < count; ++i) names.push_back(Cat(stem, i));
  return names;
}

std::vector<Slot> AsSlots(const std::vector<std::string>& names) {
  std::vector<Slot> slots;
  for (const std::string& name : names) slots.push_back({name});
  return slots;
}

std::vector<Slot> BranchSlots(const Node& node) {
  const int64_t count = node.params<CountParams>().num_args;
  OCTAVO_REQUIRE(count % 2 == 1, "it needs a condition and as many values for each side");
  return AsSlots(Numbered(Numbered({"condition"}, "then", count / 2), "else", count / 2));
}

void InferBranchTypes(InferContext& context) {
  for (int i = 0; i < context.num_outputs(); ++i) {
    const DType dtype = context.dtype(BranchSlot(context.node(), 0, i));
    context.ExpectType(BranchSlot(context.node(), 1, i), dtype);
    context.SetType(i, dtype);
  }
}

void InferBranchShapes(InferContext& context) {
  const Tensor* condition = context.constant(0);
  for (int i = 0; i < context.num_outputs(); ++i) {
    const auto side = [&](int index) {
      return context.input(BranchSlot(context.node(), index, i));
    };
    const ValueInfo info = condition == nullptr
                               ? ValueInfo{.shape = EitherShape(side(0).shape, side(1).shape)}
                               : side(IsTrue(*condition) ? 0 : 1);
    if (info.shape) context.SetShape(i, *info.shape);
    if (info.constant) context.SetConstant(i, *info.constant);
  }
}

std::optional<Shape> CarriedShape(const Node& begin, int carried, std::optional<Shape> shape) {
  const auto kept = static_cast<Kept>(begin.params<LoopBeginParams>().kept[carried]);
  if (!shape || kept == Kept::kNothing) return std::nullopt;
  if (kept == Kept::kRank) std::ranges::fill(*shape, kUnknownDim);
  return shape;
}

void InferBeginTypes(InferContext& context) {
  context.SetType(0, DType::kInt64);
  context.SetType(1, DType::kBool);
  for (int i = kLoopHeader; i < context.num_inputs(); ++i) context.SetType(i, context.dtype(i));
}

void InferBeginShapes(InferContext& context) {
  context.SetShape(0, {});
  context.SetShape(1, {});
  for (int i = kLoopHeader; i < context.num_inputs(); ++i) {
    if (const auto shape = CarriedShape(context.node(), i - kLoopHeader, context.input(i).shape)) {
      context.SetShape(i, *shape);
    }
  }
}

const Node& BeginOf(const Node& end) {
  const Node& begin = *end.inputs()[0].node;
  OCTAVO_REQUIRE(
      ControlOf(begin) == Control::kLoopBegin && begin.inputs().size() <= end.inputs().size(),
      "it must read a loop's begin, and have a value for each that the loop carries");
  return begin;
}

void InferEndShapes(InferContext& context) {
  const Node& begin = BeginOf(context.node());
  for (int i = 0; i < context.num_outputs(); ++i) {
    std::optional<Shape> shape = context.input(kLoopHeader + i).shape;
    if (kLoopHeader + i < begin.num_outputs()) {
      shape = CarriedShape(begin, i, shape);
    } else if (shape) {
      shape = WithAxis(*shape, 0, kUnknownDim);
    }
    if (shape) context.SetShape(i, *shape);
  }
}

struct RequireParams {
  bool expected = true;
  std::string message;

  void Declare(Fields& fields) {
    fields.Optional("expected", expected, "What the condition must be.");
    fields.Optional("message", message, "The error if it is not.");
  }
};

std::vector<KernelCandidate> PrepareRequire(const PrepareContext& context) {
  const auto& params = context.params<RequireParams>();
  if (const Tensor* condition = context.constant(1)) {
    OCTAVO_REQUIRE(IsTrue(*condition) == params.expected, params.message);
    return {ViewCandidate(context.layout(0))};
  }
  OCTAVO_REQUIRE(NumElements(context.shape(1)) == 1, "its condition must be one value");
  const size_t bytes = NumElements(context.shape(0)) * SizeOf(context.dtype(0));
  return {FunctionCandidate("plain:require", [params, bytes](const KernelArgs& args) {
    OCTAVO_REQUIRE((*args.in<uint8_t>(1) != 0) == params.expected, params.message);
    std::copy_n(args.in<std::byte>(0), bytes, args.out<std::byte>());
  })};
}

}  // namespace

void LoopBeginParams::Declare(Fields& fields) {
  fields.Required("num_args", num_args, "How many inputs.");
  fields.Optional("kept", kept,
                  "For each carried value: 0 if it keeps its shape, 1 its rank, 2 neither.");
}

void LoopBeginParams::Check() const {
  OCTAVO_REQUIRE(Rank(kept) + kLoopHeader == num_args,
                 "kept needs an entry for each carried value");
  for (const int64_t entry : kept) RequireBetween("an entry of kept", entry, 0, 2);
}

void RegisterFlowOperators(Registry& registry) {
  registry.Add(
      {.name = "_if",
       .doc = "The first half of the values if the condition holds, and else the second. "
              "What only the other half needs is not computed.",
       .parameters = ParametersOf<CountParams>(),
       .variadic_inputs = BranchSlots,
       .outputs =
           [](const Node& node) { return Numbered({}, "output", std::ssize(node.slots()) / 2); },
       .infer_type = InferBranchTypes,
       .infer = InferBranchShapes,
       .infers_inputs = true,
       .control = Control::kBranch});
  registry.Add({.name = "_loop_begin",
                .doc = "The iteration's number, its condition and the carried values, for a body "
                       "that runs at most trip_count times while the condition holds.",
                .parameters = ParametersOf<LoopBeginParams>(),
                .variadic_inputs =
                    [](const Node& node) {
                      return AsSlots(Numbered({"trip_count", "condition"}, "initial",
                                              Rank(node.params<LoopBeginParams>().kept)));
                    },
                .outputs =
                    [](const Node& node) {
                      return Numbered({"iteration", "condition"}, "carried",
                                      std::ssize(node.slots()) - kLoopHeader);
                    },
                .infer_type = InferBeginTypes,
                .infer = InferBeginShapes,
                .infers_inputs = true,
                .control = Control::kLoopBegin});
  registry.Add({.name = "_loop_end",
                .doc =
                    "Closes the loop whose iteration it reads. It gives the last of each carried "
                    "value, then each further value stacked over the iterations.",
                .parameters = ParametersOf<CountParams>(),
                .variadic_inputs =
                    [](const Node& node) {
                      return AsSlots(Numbered({"iteration", "condition"}, "value",
                                              node.params<CountParams>().num_args - kLoopHeader));
                    },
                .outputs =
                    [](const Node& node) {
                      BeginOf(node);
                      return Numbered({}, "output", std::ssize(node.slots()) - kLoopHeader);
                    },
                .infer_type =
                    [](InferContext& context) {
                      for (int i = 0; i < context.num_outputs(); ++i) {
                        context.SetType(i, context.dtype(kLoopHeader + i));
                      }
                    },
                .infer = InferEndShapes,
                .infers_inputs = true,
                .control = Control::kLoopEnd});
  registry.Add({.name = "_require",
                .doc = "The data, or an error if the condition is not as expected.",
                .parameters = ParametersOf<RequireParams>(),
                .inputs = {{"data"}, {"condition"}},
                .infer_type = [](InferContext& context) { context.ExpectType(1, DType::kBool); },
                .infer = InferShapeOfInput,
                .prepare = PrepareRequire});
}

}  // namespace octavo
