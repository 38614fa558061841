#include "core/shape.h"
#include "kernels/float/pointwise.h"
#include "operator/nn/families.h"
#include "operator/nn/float_operator.h"

namespace octavo {
namespace {

std::vector<KernelCandidate> PrepareIdentity(const PrepareContext& context) {
  return {ViewCandidate(context.layout(0))};
}

std::vector<KernelCandidate> PrepareSigmoid(const PrepareContext& context) {
  const auto run = [size = NumElements(context.shape(0))](const KernelArgs& args) {
    const EpilogueStep step{StepKind::kSigmoid};
    RunPointwise({.input = args.in<float>(0),
                  .output = args.out<float>(),
                  .inner = size,
                  .steps = {&step, 1}});
  };
  return {InLayout(FunctionCandidate("highway:activation", run), context.layout(0))};
}

/// `label_is_class` drops the last axis from the label's shape.
Operator LossHead(std::string name, const std::string& formula, bool label_is_class,
                  std::vector<KernelCandidate> (*prepare)(const PrepareContext&)) {
  return {.name = std::move(name),
          .doc = formula + "\n\nThe label is for training, and needs no value.",
          .inputs = {{"data"}, {"label", SlotKind::kLabel}},
          .infer =
              [label_is_class](InferContext& context) {
                Shape label = context.shape(0);
                const bool is_column = Rank(label) == 2 && label[1] == 1;
                if (Rank(label) > 1 && (label_is_class || is_column)) label.pop_back();
                if (!context.input("label").shape) context.ExpectShape("label", label);
                InferLikeData(context);
              },
          .prepare = prepare,
          .axes = ElementwiseAxes};
}

}  // namespace

void RegisterLossHeads(Registry& registry) {
  const auto add_identity = [&](const char* name, bool label_is_class) {
    Operator op = LossHead(name, "output = data", label_is_class, PrepareIdentity);
    op.movement = Moves<Movement::kIdentity>;
    AddFloatOperator(registry, std::move(op));
  };
  add_identity("LinearRegressionOutput", false);
  add_identity("MAERegressionOutput", false);
  Operator logistic =
      LossHead("LogisticRegressionOutput", "output = sigmoid(data)", false, PrepareSigmoid);
  // It is no step, since an epilogue has no place for the label.
  logistic.scalar_function = [](const NodeFacts&) {
    return ScalarForm{ScalarForm::Of({StepKind::kSigmoid}).function};
  };
  AddFloatOperator(registry, std::move(logistic));
  add_identity("SVMOutput", true);
}

}  // namespace octavo
