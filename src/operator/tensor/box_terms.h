#pragma once

// Boxes in formulas, which is how their operators are written to ONNX. A box is four numbers along
// the last axis.

#include <array>
#include <optional>

#include "operator/tensor/box.h"
#include "operator/term.h"

namespace octavo {

/// Each member has (x, y) along its last axis.
struct BoxTerms {
  Term low;
  Term high;

  static BoxTerms Around(const Term& centre, const Term& size);
  static BoxTerms Read(const Term& boxes, BoxFormat format = BoxFormat::kCorner);
  Term Written(BoxFormat format = BoxFormat::kCorner) const;

  Term centre() const { return (low + high) / 2; }
  Term size() const { return high - low; }
  Term area() const;
};

/// The anchors, moved and scaled by `offsets` times `factors`. A positive `bound` limits the
/// logarithm of the scale.
Term DecodedBoxes(const BoxTerms& anchors, const Term& offsets, const std::array<float, 4>& factors,
                  float bound = -1);

/// Rows (images, count, columns) by falling `keys` (images, count, 1). Ties keep their order.
Term ByFallingKeys(const Term& rows, const Term& keys);

/// Whether each of the rows (images, count, columns) is one of an image's first `count`.
Term AmongFirst(const Term& rows, int64_t count);

/// For boxes (images, count, 4) with the best first: 1 for each that is `counted` and that no
/// survivor of its class overlaps by more than the threshold. The others are (images, count, 1).
Term Survivors(const BoxTerms& boxes, const Term& counted, const std::optional<Term>& classes,
               float threshold);

}  // namespace octavo
