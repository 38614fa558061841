#include <algorithm>
#include <cmath>

#include "graph/control_flow.h"
#include "graph/registry.h"
#include "operator/control/families.h"
#include "operator/parameters.h"
#include "operator/tensor/dims.h"

namespace octavo {
namespace {

struct SuppressionParams {
  bool center_point_box = false;
  bool use_score_threshold = false;

  void Declare(Fields& fields) {
    fields.Optional("center_point_box", center_point_box,
                    "A box is (x, y, width, height), in place of two opposite corners.");
    fields.Optional("use_score_threshold", use_score_threshold, "Whether it has that input.");
  }
};

struct Corners {
  float low_a;
  float high_a;
  float low_b;
  float high_b;

  float area() const { return (high_a - low_a) * (high_b - low_b); }
};

Corners CornersOf(const float* box, bool centered) {
  if (centered) {
    return {box[0] - box[2] / 2, box[0] + box[2] / 2, box[1] - box[3] / 2, box[1] + box[3] / 2};
  }
  return {std::min(box[0], box[2]), std::max(box[0], box[2]), std::min(box[1], box[3]),
          std::max(box[1], box[3])};
}

/// The boxes kept so far, in bands along one axis. A box then meets only those near it, which
/// matters where a detector has moved each class to a region of its own.
class KeptBoxes {
 public:
  KeptBoxes(std::span<const Corners> boxes, float threshold) : threshold_(threshold) {
    constexpr double kMostBands = 256;
    double high = -INFINITY;
    double extents = 0;
    for (const Corners& box : boxes) {
      low_ = std::min<double>(low_, box.low_a);
      high = std::max<double>(high, box.high_a);
      extents += double{box.high_a} - box.low_a;
    }
    const double width =
        std::max(2 * extents / static_cast<double>(boxes.size()), (high - low_) / kMostBands);
    const bool divides = std::isfinite(extents) && width > 0 && high > low_;
    bands_a_unit_ = divides ? 1 / width : 0;
    bands_.resize(divides ? static_cast<size_t>((high - low_) * bands_a_unit_) + 1 : 1);
  }

  /// Keeps the box unless it overlaps one that is kept by more than the threshold.
  bool Add(const Corners& box) {
    if (!(box.high_a > box.low_a && box.high_b > box.low_b)) return true;
    const std::span<Band> near(&bands_[BandOf(box.low_a)], &bands_[BandOf(box.high_a)] + 1);
    if (std::ranges::any_of(near, [&](const Band& band) { return Overlaps(band, box); }))
      return false;
    for (Band& band : near) {
      band.low_a.push_back(box.low_a);
      band.high_a.push_back(box.high_a);
      band.low_b.push_back(box.low_b);
      band.high_b.push_back(box.high_b);
    }
    return true;
  }

 private:
  struct Band {
    std::vector<float> low_a;
    std::vector<float> high_a;
    std::vector<float> low_b;
    std::vector<float> high_b;
  };

  size_t BandOf(float place) const {
    return bands_.size() == 1
               ? 0
               : std::min(static_cast<size_t>((place - low_) * bands_a_unit_), bands_.size() - 1);
  }

  bool Overlaps(const Band& band, const Corners box) const {
    constexpr size_t kAtOnce = 32;
    const float area = box.area();
    const float threshold = threshold_;
    for (size_t begin = 0; begin < band.low_a.size(); begin += kAtOnce) {
      const size_t end = std::min(begin + kAtOnce, band.low_a.size());
      int overlaps = 0;
#pragma omp simd reduction(| : overlaps)
      for (size_t i = begin; i < end; ++i) {
        const float low_a = band.low_a[i];
        const float high_a = band.high_a[i];
        const float low_b = band.low_b[i];
        const float high_b = band.high_b[i];
        const float along_a =
            (high_a < box.high_a ? high_a : box.high_a) - (low_a > box.low_a ? low_a : box.low_a);
        const float along_b =
            (high_b < box.high_b ? high_b : box.high_b) - (low_b > box.low_b ? low_b : box.low_b);
        const float both = along_a * along_b;
        const float share = both / (area + (high_a - low_a) * (high_b - low_b) - both);
        overlaps |= static_cast<int>(along_a > 0) & static_cast<int>(share > threshold);
      }
      if (overlaps != 0) return true;
    }
    return false;
  }

  float threshold_;
  double low_ = INFINITY;
  double bands_a_unit_ = 0;
  std::vector<Band> bands_;
};

void CheckBoxShapes(const Shape& boxes, const Shape& scores) {
  OCTAVO_REQUIRE(Rank(boxes) == 3 && Rank(scores) == 3 && Unify(boxes, {scores[0], scores[2], 4}),
                 "expected boxes (batch, count, 4) and scores (batch, classes, count), got ", boxes,
                 " and ", scores);
}

template <class T>
T SoleNumber(const Node& node, const std::vector<Datum>& inputs, int slot) {
  const Tensor& tensor = inputs[slot].tensor;
  OCTAVO_REQUIRE(tensor.size() == 1, node.slots()[slot].name,
                 " must be one number, but has the shape ", tensor.shape());
  return tensor.As(DTypeOf<T>()).template values<T>()[0];
}

std::vector<Datum> Suppress(const Node& node, const std::vector<Datum>& inputs) {
  const auto& params = node.params<SuppressionParams>();
  const Shape& shape = inputs[1].tensor.shape();
  CheckBoxShapes(inputs[0].tensor.shape(), shape);
  const auto most = SoleNumber<int64_t>(node, inputs, 2);
  const auto overlap = SoleNumber<float>(node, inputs, 3);
  const float floor = params.use_score_threshold ? SoleNumber<float>(node, inputs, 4) : 0;
  OCTAVO_REQUIRE(overlap >= 0 && overlap <= 1, "iou_threshold must be from 0 to 1, not ", overlap);

  Shape selected;
  std::vector<std::pair<float, int64_t>> order;
  std::vector<Corners> corners;
  for (int64_t row = 0; most > 0 && row * shape[2] < inputs[1].tensor.size(); ++row) {
    const int64_t sample = row / shape[1];
    const float* scores = inputs[1].tensor.values<float>().data() + row * shape[2];
    const float* boxes = inputs[0].tensor.values<float>().data() + sample * shape[2] * 4;
    order.clear();
    for (int64_t i = 0; i < shape[2]; ++i) {
      if (params.use_score_threshold ? scores[i] > floor : !std::isnan(scores[i]))
        order.emplace_back(-scores[i], i);
    }
    if (order.empty()) continue;
    std::ranges::sort(order);
    corners.clear();
    for (const auto& [score, i] : order)
      corners.push_back(CornersOf(boxes + 4 * i, params.center_point_box));
    KeptBoxes kept(corners, overlap);
    int64_t count = 0;
    for (size_t place = 0; place < order.size() && count < most; ++place) {
      if (!kept.Add(corners[place])) continue;
      selected.insert(selected.end(), {sample, row % shape[1], order[place].second});
      ++count;
    }
  }
  return {{Tensor({std::ssize(selected) / 3, 3}, selected)}};
}

}  // namespace

void RegisterSuppressionOperator(Registry& registry) {
  registry.Add({.name = "onnx_NonMaxSuppression",
                .doc = "The (sample, class, box) of each box that no better one of its class "
                       "overlaps by more than iou_threshold, the best first.",
                .parameters = ParametersOf<SuppressionParams>(),
                .inputs = {{"boxes"},
                           {"scores"},
                           {"max_output_boxes_per_class"},
                           {"iou_threshold"},
                           {"score_threshold"}},
                .has_input =
                    [](const Node& node, const std::string& slot) {
                      return slot != "score_threshold" ||
                             node.params<SuppressionParams>().use_score_threshold;
                    },
                .infer_type =
                    [](InferContext& context) {
                      context.ExpectType(0, DType::kFloat32);
                      context.ExpectType(1, DType::kFloat32);
                      context.SetType(0, DType::kInt64);
                    },
                .infer =
                    [](InferContext& context) {
                      CheckBoxShapes(context.shape(0), context.shape(1));
                      context.SetShape(0, {kUnknownDim, 3});
                    },
                .evaluate = Suppress});
}

}  // namespace octavo
