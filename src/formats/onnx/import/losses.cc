// The losses that a model exported with its labels ends in.

#include "formats/onnx/import/formulas.h"

namespace octavo::onnx_io {
namespace {

Term LikelihoodLoss(NodeImport& in, const Term& log_probabilities) {
  const std::string reduction = in.Text("reduction", "mean");
  OCTAVO_REQUIRE(reduction == "none" || reduction == "sum" || reduction == "mean",
                 "unknown reduction ", Quote(reduction));
  Term labels = TermOf(in, in.Cast(in.Input(1), DType::kInt64));
  const Term counted =
      in.HasAttribute("ignore_index")
          ? labels.Is("not_equal", labels.List({in.Int("ignore_index", 0)}).Reshape({}))
          : labels.Apply("ones_like");
  labels = labels * counted;
  Term weights = counted.Cast(DType::kFloat32);
  if (in.Has(2)) weights = weights * InputTerm(in, 2).Take(0, labels);
  const Term picked =
      log_probabilities.Apply("onnx_GatherElements", {labels.Unsqueeze(1)}, {{"axis", "1"}});
  Term losses = counted.Where(picked.Squeeze(1) * weights * -1, labels.Number(0));
  if (reduction == "none") return losses;
  const Term total = losses.Reduce("sum", {});
  return reduction == "sum" ? total : total / weights.Reduce("sum", {});
}

}  // namespace

void AddLossRules(ImportRules& rules) {
  rules["NegativeLogLikelihoodLoss"] = [](NodeImport& in) {
    return Values{LikelihoodLoss(in, InputTerm(in, 0))};
  };
  rules["SoftmaxCrossEntropyLoss"] = [](NodeImport& in) {
    const Value logarithms =
        in.AsOutput(1, in.Apply("log_softmax", {in.Input(0)}, {{"axis", "1"}}));
    return Values{LikelihoodLoss(in, TermOf(in, logarithms)), logarithms};
  };
}

}  // namespace octavo::onnx_io
