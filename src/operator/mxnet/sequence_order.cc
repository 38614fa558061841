// SequenceLast and SequenceReverse.

#include "operator/composite.h"
#include "operator/mxnet/families.h"
#include "operator/parameters.h"
#include "operator/tensor/dims.h"

namespace octavo {
namespace {

struct SequenceOrderParams {
  bool use_sequence_length = false;
  int64_t axis = 0;

  void Declare(Fields& fields) {
    fields.Optional("use_sequence_length", use_sequence_length,
                    "Adds the input `sequence_length`, without which each sequence is whole.");
    fields.Optional("axis", axis, "The axis of the steps, 0 or 1. The other holds the samples.");
  }
  void Check() const { RequireBetween("axis", axis, 0, 1); }
};

/// Its own inverse.
Term SamplesFirst(const Term& data, int64_t axis) {
  return axis == 1 ? data : data.Apply("SwapAxis", {}, {{"dim1", "0"}, {"dim2", "1"}});
}

Term StepsOfEachSample(const Term& data, int64_t axis, const Term& steps) {
  return SamplesFirst(data, axis)
      .Apply("onnx_GatherND", {steps.Unsqueeze(-1)}, {{"batch_dims", "1"}});
}

std::vector<Term> LastSteps(const Node& node, const std::vector<Term>& inputs) {
  const int64_t axis = node.params<SequenceOrderParams>().axis;
  if (inputs.size() == 1) return {inputs[0].At(axis, -1).Squeeze(axis)};
  return {StepsOfEachSample(inputs[0], axis, inputs[1].Cast(DType::kInt64) - 1)};
}

std::vector<Term> ReversedSteps(const Node& node, const std::vector<Term>& inputs) {
  const int64_t axis = node.params<SequenceOrderParams>().axis;
  if (inputs.size() == 1) return {inputs[0].Apply("reverse", {}, {{"axis", Cat(axis)}})};
  const Term steps = inputs[0].Indices(axis);
  const Term lengths = inputs[1].Cast(DType::kInt64).Unsqueeze(1);
  const Term sources = steps.Is("lesser", lengths).Where(lengths - 1 - steps, steps);
  return {SamplesFirst(StepsOfEachSample(inputs[0], axis, sources), axis)};
}

Operator SequenceOperator(const char* name, const char* doc, bool keeps_steps) {
  return {.name = name,
          .doc = doc,
          .parameters = ParametersOf<SequenceOrderParams>(),
          .inputs = {{"data"}, {"sequence_length"}},
          .has_input =
              [](const Node& node, const std::string& slot) {
                return slot == "data" || node.params<SequenceOrderParams>().use_sequence_length;
              },
          .infer =
              [keeps_steps](InferContext& context) {
                if (!context.input(0).shape) return;
                Shape shape = context.shape(0);
                const int64_t axis = context.params<SequenceOrderParams>().axis;
                OCTAVO_REQUIRE(Rank(shape) >= 2, "expected data of rank 2 or more, but got ",
                               shape);
                if (context.Has("sequence_length")) context.ExpectShape(1, {shape[1 - axis]});
                if (!keeps_steps) shape.erase(shape.begin() + axis);
                context.SetShape(0, std::move(shape));
              },
          .infers_inputs = true};
}

}  // namespace

void RegisterSequenceOrder(Registry& registry) {
  AddComposite(registry, SequenceOperator("SequenceLast", "The last step of each sequence.", false),
               LastSteps);
  AddComposite(registry,
               SequenceOperator("SequenceReverse",
                                "Each sequence backwards. The steps past its length stay.", true),
               ReversedSteps);
}

}  // namespace octavo
