#include <algorithm>
#include <cmath>

#include "core/range.h"
#include "core/shape.h"
#include "evaluation/tasks/box_layout.h"

namespace octavo {
namespace {

/// Fewer rows have been through a selection already.
constexpr int64_t kFewestRawRows = 64;
constexpr int64_t kMostSelectedRows = 1000;

class LayoutFinder {
 public:
  LayoutFinder(std::span<const Tensor> outputs, Size image) : outputs_(outputs), image_(image) {}

  std::optional<BoxLayout> Find() const {
    std::optional<BoxLayout> layout = InSeveralOutputs();
    if (const std::optional<BoxColumns> table = TableOf(0); !layout && table) {
      layout = InListOfResults(*table);
      if (!layout) layout = InRawHead(*table);
    }
    return layout && FindCoordinates(*layout) ? layout : std::nullopt;
  }

 private:
  /// The share of the rows that `holds` accepts.
  template <class Holds>
  double ShareOfRows(const BoxColumns& columns, const Holds& holds) const {
    const int64_t rows = columns.RowsIn(outputs_);
    int64_t count = 0;
    for (int64_t row = 0; row < rows; ++row) {
      count += holds([&](int64_t column) { return columns.At(outputs_, row, column); });
    }
    return static_cast<double>(count) / static_cast<double>(rows);
  }

  Range RangeOf(const BoxColumns& columns) const {
    Range range{columns.At(outputs_, 0), columns.At(outputs_, 0)};
    for (int64_t row = 0; row < columns.RowsIn(outputs_); ++row) {
      for (int64_t c = 0; c < columns.count; ++c) {
        const float x = columns.At(outputs_, row, c);
        range = {std::min(range.min, x), std::max(range.max, x)};
      }
    }
    return range;
  }
  bool AreProbabilities(const BoxColumns& columns) const {
    const Range range = RangeOf(columns);
    return range.min >= -1e-5F && range.max <= 1 + 1e-5F;
  }
  bool IsWhole(const BoxColumns& column) const {
    return ShareOfRows(column, [](const auto& at) { return at(0) == std::round(at(0)); }) == 1;
  }
  bool SumsToOne(const BoxColumns& table) const {
    const auto is_softmax = [&](const auto& at) {
      float sum = 0;
      for (int64_t c = 0; c < table.count; ++c) sum += at(c);
      return std::abs(sum - 1) < 1e-3F;
    };
    return ShareOfRows(table, is_softmax) == 1;
  }
  /// A list of fixed length may fill its empty rows with -1.
  bool IsScore(const BoxColumns& column) const {
    const auto fits = [](const auto& at) { return at(0) == -1 || (at(0) >= 0 && at(0) <= 1); };
    return !IsWhole(column) && ShareOfRows(column, fits) == 1;
  }

  /// An output that is one matrix, with its rows along the last axis but one.
  std::optional<BoxColumns> TableOf(size_t output) const {
    const Shape& shape = outputs_[output].shape();
    const int rank = Rank(shape);
    if (rank < 2 || Product(shape, 0, rank - 2) != 1 || outputs_[output].size() == 0)
      return std::nullopt;
    return BoxColumns{.output = output, .width = shape.back(), .count = shape.back()};
  }
  BoxColumns Transposed(const BoxColumns& table) const {
    const int64_t width = table.RowsIn(outputs_);
    return {.output = table.output, .width = width, .is_transposed = true, .count = width};
  }

  void FindBackground(BoxLayout& layout) const {
    const int64_t classes = layout.scores.count;
    const bool are_probabilities = AreProbabilities(layout.scores);
    for (const int64_t candidate : {int64_t{0}, classes - 1}) {
      const auto wins = [&](const auto& at) {
        float sum = 0;
        for (int64_t c = 0; c < classes; ++c) {
          if (at(c) > at(candidate)) return false;
          sum += at(c);
        }
        return !are_probabilities || std::abs(sum - 1) < 1e-3F;
      };
      if (classes > 1 && ShareOfRows(layout.scores, wins) > 0.5) layout.background = candidate;
    }
    if (are_probabilities) return;
    layout.form =
        layout.background ? BoxLayout::Scores::kBeforeSoftmax : BoxLayout::Scores::kBeforeSigmoid;
  }

  std::optional<BoxLayout> BesideBoxes(const BoxColumns& boxes) const {
    const int64_t rows = boxes.RowsIn(outputs_);
    BoxLayout layout{.boxes = boxes};
    std::optional<BoxColumns> score;
    std::optional<BoxColumns> classes;
    for (size_t i = 0; i < outputs_.size(); ++i) {
      if (i == boxes.output) continue;
      if (const BoxColumns column{i}; outputs_[i].size() == rows) {
        if (!score && IsScore(column)) score = column;
        if (IsWhole(column)) layout.labels = column;
      } else if (const std::optional<BoxColumns> table = TableOf(i); table && !classes) {
        if (table->width == rows) classes = Transposed(*table);
        if (table->RowsIn(outputs_) == rows) classes = table;
      }
    }
    if (!score && (!classes || rows < kFewestRawRows)) return std::nullopt;
    // The scores of four classes have the shape of boxes.
    const auto is_inside = [](const auto& at) { return at(2) >= 0 && at(3) >= 0; };
    if (!score && (SumsToOne(boxes) || ShareOfRows(boxes, is_inside) < 0.9)) return std::nullopt;
    layout.scores = score ? *score : *classes;
    if (!score) FindBackground(layout);
    // A few hundred rows of logits are a set prediction, as DETR's.
    layout.needs_suppression =
        rows > kMostSelectedRows || (!score && layout.form == BoxLayout::Scores::kProbabilities);
    return layout;
  }

  std::optional<BoxLayout> InSeveralOutputs() const {
    for (size_t i = 0; i < outputs_.size(); ++i) {
      const std::optional<BoxColumns> table = TableOf(i);
      if (!table || table->width != 4) continue;
      if (const std::optional<BoxLayout> layout = BesideBoxes(*table)) return layout;
    }
    return std::nullopt;
  }

  std::optional<BoxLayout> InListOfResults(const BoxColumns& table) const {
    struct Order {
      int64_t width, box, score, label;
    };
    // Those of seven columns start with the image's number.
    for (const Order order : {Order{6, 0, 4, 5}, {6, 2, 1, 0}, {7, 3, 2, 1}, {7, 1, 6, 5}}) {
      if (table.width != order.width || !IsWhole(table.Part(order.label)) ||
          !IsScore(table.Part(order.score)))
        continue;
      return BoxLayout{table.Part(order.box, 4), table.Part(order.score), table.Part(order.label)};
    }
    return std::nullopt;
  }

  /// A box, perhaps its objectness, a score for each class, and perhaps a mask or key points.
  std::optional<BoxLayout> InRawHead(BoxColumns table) const {
    if (SumsToOne(table)) return std::nullopt;
    if (table.width > table.RowsIn(outputs_)) table = Transposed(table);
    if (table.RowsIn(outputs_) < kFewestRawRows) return std::nullopt;
    int64_t end = 4;
    while (end < table.width && AreProbabilities(table.Part(end))) ++end;
    if (end == 4 || (end < table.width && RangeOf(table.Part(0, 4)).max < 16)) return std::nullopt;
    BoxLayout layout{
        .boxes = table.Part(0, 4), .scores = table.Part(4, end - 4), .needs_suppression = true};
    // Most rows hold no object. Scores that are high even there are given that there is one.
    const auto names_a_class = [&](const auto& at) {
      for (int64_t c = 5; c < end; ++c) {
        if (at(c) > 0.02F) return true;
      }
      return false;
    };
    if (ShareOfRows(table, [](const auto& at) { return at(4) < kConfidentScore; }) < 0.5)
      return std::nullopt;
    if (ShareOfRows(table, names_a_class) > 0.5) {
      layout.objectness = table.Part(4);
      layout.scores = table.Part(5, end - 5);
    }
    return layout;
  }

  bool FindCoordinates(BoxLayout& layout) const {
    using enum BoxLayout::Coordinates;
    int64_t cells = 0;
    for (const int64_t stride : {8, 16, 32})
      cells += image_.height / stride * (image_.width / stride);
    const Range range = RangeOf(layout.boxes);
    if (layout.objectness && cells == layout.boxes.RowsIn(outputs_) && range.min < 0 &&
        range.max < 16) {
      layout.coordinates = kOnGrid;
      return true;
    }
    layout.is_normalized = range.max < 4;
    const auto are_corners = [](const auto& at) { return at(2) >= at(0) && at(3) >= at(1); };
    if (ShareOfRows(layout.boxes, are_corners) > 0.95) return true;
    layout.coordinates = kCentreAndSize;
    return RangeOf(layout.boxes.Part(layout.boxes.first + 2, 2)).min >= 0;
  }

  std::span<const Tensor> outputs_;
  Size image_;
};

}  // namespace

std::optional<BoxLayout> FindBoxLayout(std::span<const Tensor> outputs, Size image) {
  return LayoutFinder(outputs, image).Find();
}

}  // namespace octavo
