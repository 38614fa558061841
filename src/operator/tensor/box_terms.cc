#include "operator/tensor/box_terms.h"

#include <algorithm>

namespace octavo {

BoxTerms BoxTerms::Around(const Term& centre, const Term& size) {
  return {centre - size / 2, centre + size / 2};
}

BoxTerms BoxTerms::Read(const Term& boxes, BoxFormat format) {
  const Term first = boxes.Slice(-1, 0, 2);
  const Term second = boxes.Slice(-1, 2, 4);
  return format == BoxFormat::kCenter ? Around(first, second) : BoxTerms{first, second};
}

Term BoxTerms::Written(BoxFormat format) const {
  return format == BoxFormat::kCenter ? Concatenated({centre(), size()}, -1)
                                      : Concatenated({low, high}, -1);
}

Term BoxTerms::area() const {
  const Term sides = size().Apply("relu");
  return sides.At(-1, 0) * sides.At(-1, 1);
}

Term DecodedBoxes(const BoxTerms& anchors, const Term& offsets, const std::array<float, 4>& factors,
                  float bound) {
  const Term scaled =
      offsets * offsets.Constant(Tensor({4}, std::vector<float>(factors.begin(), factors.end())));
  Term growth = scaled.Slice(-1, 2, 4);
  if (bound > 0) growth = growth.WithScalar("_minimum_scalar", bound);
  const Term size = anchors.size();
  return BoxTerms::Around(scaled.Slice(-1, 0, 2) * size + anchors.centre(),
                          growth.Apply("exp") * size)
      .Written();
}

Term ByFallingKeys(const Term& rows, const Term& keys) {
  const Term order =
      keys.Apply("argsort", {}, {{"axis", "1"}, {"is_ascend", "False"}, {"dtype", "int64"}});
  return rows.Apply("onnx_GatherElements", {order.ExpandTo(rows.Dimensions())}, {{"axis", "1"}});
}

Term AmongFirst(const Term& rows, int64_t count) {
  return rows.Indices(1).Is("lesser", rows.List({count})).Cast(DType::kFloat32).Unsqueeze(1);
}

Term Survivors(const BoxTerms& boxes, const Term& counted, const std::optional<Term>& classes,
               float threshold) {
  // Places serve as scores, which settles ties. A box that does not count scores 0.
  const Term places = (counted.Extent(1) - counted.Indices(1)).Cast(DType::kFloat32);
  Term scores = counted.Transpose({0, 2, 1}) * places;
  if (classes) {
    const Term ids = counted.Where(*classes, counted.Number(0));
    const Term all = ids.Reshape({-1});
    const Term distinct = all.Take(0, all.Apply("onnx_Unique", {}, {{"axis", "0"}}));
    scores = scores * ids.Transpose({0, 2, 1}).Is("equal", distinct.Unsqueeze(1));
  }
  // ONNX would turn a box of negative width round, where here it overlaps nothing.
  const Term corners =
      BoxTerms{boxes.low, boxes.high.Apply("broadcast_maximum", {boxes.low})}.Written();
  const Term selected =
      corners.Apply("onnx_NonMaxSuppression",
                    {scores, scores.List({threshold < 0 ? 1 : INT32_MAX}),
                     scores.Number(std::clamp(threshold, 0.0F, 1.0F)), scores.Number(0.5)},
                    {{"use_score_threshold", "True"}});
  const Term marks = selected.At(1, 0).Cast(DType::kFloat32).Apply("ones_like");
  return counted.Apply("zeros_like")
      .Apply("onnx_ScatterND", {selected.Take(1, selected.List({0, 2})), marks});
}

}  // namespace octavo
