#include "evaluation/tasks/annotation_meter.h"

#include <algorithm>

#include "core/check.h"
#include "core/file.h"
#include "data/image/preprocess.h"

namespace octavo {
namespace {

constexpr std::array kNumberings = {"as the annotations number them", "in order from 0",
                                    "in order from 1"};
/// Pascal VOC's mark for pixels that do not count.
constexpr uint8_t kUnlabelledPixel = 255;

int64_t CategoryOf(int64_t label, size_t numbering, const std::vector<int64_t>& categories) {
  if (numbering == 0) return label;
  const int64_t place = label - static_cast<int64_t>(numbering - 1);
  if (categories.empty()) return place;
  return place >= 0 && place < std::ssize(categories) ? categories[place] : -1;
}

}  // namespace

void AnnotationMeter::Add(const Sample& sample, const TaskResult& result,
                          const TaskDecoder& decoder) {
  OCTAVO_REQUIRE(!sample.file.empty(), "annotations go with image files, and the data holds none");
  has_task_ |= result.boxes || result.mask;
  OCTAVO_REQUIRE(
      has_task_ || !decoder.is_settled(),
      "annotations need a detector or a segmenter, and the model's outputs look like neither");
  if (result.mask)
    return AddMask(sample, *result.mask, decoder.mask_layout().value_or(MaskLayout()).classes());
  // Outputs that are still blank are an empty list.
  AddBoxes(sample, result.boxes.value_or(Detections()));
}

void AnnotationMeter::AddBoxes(const Sample& sample, Detections boxes) {
  const Size size = Decode(ReadFile(sample.file), preprocess_.exif).size();
  const Rect place = PlaceInInput(size, preprocess_);
  const auto restore = [](float& x, int64_t start, int64_t scaled, int64_t length) {
    const double share = (double{x} - static_cast<double>(start)) / static_cast<double>(scaled);
    x = static_cast<float>(std::clamp(share, 0.0, 1.0) * static_cast<double>(length));
  };
  for (Detection& box : boxes) {
    for (float* x : {&box.left, &box.right}) restore(*x, place.left, place.size.width, size.width);
    for (float* y : {&box.top, &box.bottom}) restore(*y, place.top, place.size.height, size.height);
  }
  const Detections truths = annotations_.BoxesOf(sample.file, size);
  for (size_t numbering = 0; numbering < precisions_.size(); ++numbering) {
    Detections named = boxes;
    for (Detection& box : named)
      box.label = CategoryOf(box.label, numbering, annotations_.categories());
    precisions_[numbering].Add(named, truths);
  }
}

void AnnotationMeter::AddMask(const Sample& sample, const ClassMask& mask, int64_t classes) {
  const Image truth = annotations_.MaskOf(sample.file);
  const Size size = truth.size();
  const Size input = ImageOf(sample).value_or(InputImage{.size = size}).size;
  const Rect place = PlaceInInput(size, preprocess_);
  const std::span pixels(truth.row(0), size.height * size.width);
  // A mask of one object is most often saved as black and white.
  const bool is_black_and_white = classes == 2 && std::ranges::count(pixels, 1) == 0;
  const auto share = [](int64_t index, int64_t length, int64_t start, int64_t scaled,
                        int64_t whole) {
    const double centre = (static_cast<double>(index) + 0.5) / static_cast<double>(length);
    return (static_cast<double>(start) + centre * static_cast<double>(scaled)) /
           static_cast<double>(whole);
  };
  for (int64_t y = 0; y < size.height; ++y) {
    const double down = share(y, size.height, place.top, place.size.height, input.height);
    for (int64_t x = 0; x < size.width; ++x) {
      const double across = share(x, size.width, place.left, place.size.width, input.width);
      const uint8_t label = is_black_and_white ? truth.row(y)[x] / 128 : truth.row(y)[x];
      const bool is_cropped = std::min(down, across) < 0 || std::max(down, across) >= 1;
      if (label == kUnlabelledPixel || is_cropped) continue;
      OCTAVO_REQUIRE(label < classes, "the mask of ", Printable(sample.file), " holds the class ",
                     int{label}, ", but the model has only ", classes);
      iou_.Add(mask.At(down, across), label);
    }
  }
}

AnnotationScore AnnotationMeter::Result() const {
  OCTAVO_REQUIRE(has_task_, "the model gave no box or mask for any image");
  AnnotationScore score{.miou = iou_.Result()};
  for (size_t numbering = 0; numbering < precisions_.size(); ++numbering) {
    const std::optional<double> map = precisions_[numbering].Result();
    if (map > score.map) score = {map, precisions_[numbering].Result(1), kNumberings[numbering]};
  }
  OCTAVO_REQUIRE(
      score.map || score.miou,
      "the annotations mark nothing in any image; their files must be named after the images");
  return score;
}

}  // namespace octavo
