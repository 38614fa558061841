#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/image/image.h"
#include "evaluation/tasks/boxes.h"

namespace octavo {

/// What people have marked in a set of images. An image is found by its file's name, without its
/// folder or extension and in any letter case. An Error starts with the path of the file at fault.
class Annotations {
 public:
  /// A COCO JSON file, or a folder of YOLO text files or PNG masks.
  explicit Annotations(std::string path);

  /// In the pixels of an image of this size. A YOLO image without a file shows nothing.
  Detections BoxesOf(const std::string& image, Size size) const;
  /// One channel of class numbers.
  Image MaskOf(const std::string& image) const;
  /// The labels that boxes may have, in rising order. Empty if they count from 0.
  const std::vector<int64_t>& categories() const { return categories_; }

 private:
  void ReadCoco();
  std::optional<std::string> FileOf(const std::string& image, const std::string& extension) const;

  std::string path_;
  bool is_coco_ = false;
  std::vector<int64_t> categories_;
  /// By the image's key. nullopt where several images share it.
  std::map<std::string, std::optional<Detections>> coco_boxes_;
  /// By key and extension.
  std::multimap<std::string, std::string> files_;
};

}  // namespace octavo
