#include "evaluation/tasks/box_layout.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace octavo {
namespace {

/// As detectors' own evaluations have them. The weak boxes fill out the curve of precision.
constexpr float kLeastBoxScore = 0.001F;
constexpr size_t kMostCandidateBoxes = 1000;
constexpr double kMostOverlap = 0.45;

void FindClass(const BoxLayout& layout, std::span<const Tensor> outputs, int64_t row,
               Detection& box) {
  box.score = -std::numeric_limits<float>::infinity();
  for (int64_t c = 0; c < layout.scores.count; ++c) {
    const float score = layout.scores.At(outputs, row, c);
    if (c == layout.background || !(score > box.score)) continue;
    box.score = score;
    box.label = c;
  }
  if (layout.form == BoxLayout::Scores::kBeforeSigmoid) box.score = 1 / (1 + std::exp(-box.score));
  if (layout.form == BoxLayout::Scores::kBeforeSoftmax) {
    float sum = 0;
    for (int64_t c = 0; c < layout.scores.count; ++c)
      sum += std::exp(layout.scores.At(outputs, row, c) - box.score);
    box.score = 1 / sum;
  }
  if (layout.objectness) box.score *= layout.objectness->At(outputs, row);
  if (layout.labels) {
    const float label = layout.labels->At(outputs, row);
    box.label = label >= 0 && label < 1e9F ? std::lround(label) : -1;
  }
}

/// Gives a centre and a size in pixels.
std::array<float, 4> FromGrid(const std::array<float, 4>& offsets, int64_t cell, Size image) {
  int64_t stride = 8;
  for (; stride < 32 && cell >= image.height / stride * (image.width / stride); stride *= 2) {
    cell -= image.height / stride * (image.width / stride);
  }
  const auto [y, x] = std::div(cell, std::max<int64_t>(image.width / stride, 1));
  const auto step = static_cast<float>(stride);
  return {(offsets[0] + static_cast<float>(x)) * step, (offsets[1] + static_cast<float>(y)) * step,
          std::exp(offsets[2]) * step, std::exp(offsets[3]) * step};
}

std::array<float, 4> CornersOf(const BoxLayout& layout, std::span<const Tensor> outputs,
                               int64_t row, Size image) {
  std::array<float, 4> box{};
  for (int i = 0; i < 4; ++i) {
    const auto side = static_cast<float>(i % 2 == 0 ? image.width : image.height);
    box[i] = layout.boxes.At(outputs, row, i) * (layout.is_normalized ? side : 1);
  }
  if (layout.coordinates == BoxLayout::Coordinates::kCorners) return box;
  if (layout.coordinates == BoxLayout::Coordinates::kOnGrid) box = FromGrid(box, row, image);
  return {box[0] - box[2] / 2, box[1] - box[3] / 2, box[0] + box[2] / 2, box[1] + box[3] / 2};
}

}  // namespace

float BoxColumns::At(std::span<const Tensor> outputs, int64_t row, int64_t column) const {
  column += first;
  const int64_t at = is_transposed ? column * RowsIn(outputs) + row : row * width + column;
  return static_cast<const float*>(outputs[output].data())[at];
}

Detections DecodeBoxes(const BoxLayout& layout, std::span<const Tensor> outputs, Size image) {
  int64_t rows = std::min(layout.boxes.RowsIn(outputs), layout.scores.RowsIn(outputs));
  if (layout.labels) rows = std::min(rows, layout.labels->RowsIn(outputs));
  Detections boxes;
  for (int64_t row = 0; row < rows; ++row) {
    Detection box;
    FindClass(layout, outputs, row, box);
    if (!(box.score >= kLeastBoxScore) || box.label < 0) continue;
    const auto [left, top, right, bottom] = CornersOf(layout, outputs, row, image);
    if (!std::isfinite(left + top + right + bottom) || right <= left || bottom <= top) continue;
    boxes.push_back({left, top, right, bottom, box.label, box.score});
  }
  std::ranges::stable_sort(boxes, std::greater(), &Detection::score);
  boxes.resize(std::min(boxes.size(), kMostCandidateBoxes));
  return layout.needs_suppression ? WithoutOverlaps(boxes, kMostOverlap) : boxes;
}

}  // namespace octavo
