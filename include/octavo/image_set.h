#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "octavo/data_source.h"
#include "octavo/read_options.h"
#include "octavo/tensor.h"

namespace octavo {

class ImageIndex;

/// How an image of any size comes to a model's height and width.
enum class ResizeMode : uint8_t {
  /// Scales it, keeping its proportions, then takes the centre.
  kCrop,
  /// Scales each side on its own.
  kStretch,
  /// Scales it to fit inside, keeping its proportions, and centres it on the `fill`.
  kLetterbox,
  /// Leaves each image at its own size.
  kNone,
};

/// "crop", "stretch", "letterbox" or "none".
OCTAVO_API std::string ToString(ResizeMode mode);
OCTAVO_API ResizeMode ParseResizeMode(std::string_view name);

/// Antialiased, as Pillow's filters of these names are.
enum class Interpolation : uint8_t { kBilinear, kBicubic };

/// Turns an image file into a float32 tensor: decode, turn upright, resize, then (pixel - mean) /
/// std with pixels from 0 to 255. Alpha is dropped.
struct Preprocess {
  /// (channels, height, width). 1 channel is grey and 3 are colour. kNone uses only the channels.
  Shape shape{3, 224, 224};
  /// For kCrop, the length that the shorter side is scaled to; 0 scales the image just to cover
  /// `shape`. For kNone the same, but 0 does not scale.
  int resize = 0;
  ResizeMode resize_mode = ResizeMode::kCrop;
  /// One value, or one for each channel in the order red, green, blue, even with `bgr`.
  std::vector<float> mean{0};
  std::vector<float> std{1};
  /// Puts blue first.
  bool bgr = false;
  /// Gives (height, width, channels).
  bool channels_last = false;
  /// Applies the rotation that a camera recorded.
  bool exif = true;
  Interpolation interpolation = Interpolation::kBilinear;
  /// The grey level, from 0 to 255, round a letterbox. YOLO uses 114.
  int fill = 0;

  bool operator==(const Preprocess&) const = default;
};

/// A model calibrated on an ImageSet has the Preprocess in its metadata, as JSON under this key.
inline constexpr const char* kPreprocessKey = "octavo.preprocess";
OCTAVO_API std::string ToJson(const Preprocess& preprocess);
OCTAVO_API Preprocess PreprocessFromJson(std::string_view json);
/// One line for people.
OCTAVO_API std::string ToString(const Preprocess& preprocess);
/// Advice, if the mean and std look as if they were meant for pixels from 0 to 1.
OCTAVO_API std::optional<std::string> ScaleWarning(const Preprocess& preprocess);

/// A JPEG, PNG, WebP, BMP, TIFF or GIF file as a batch of one.
OCTAVO_API Tensor ReadImage(const std::string& path, const Preprocess& preprocess);
/// The same from the file's contents.
OCTAVO_API Tensor DecodeImage(std::string_view bytes, const Preprocess& preprocess);
/// The same from uint8 pixels of shape (height, width) or (height, width, channels): grey, or red,
/// green and blue, and perhaps alpha.
OCTAVO_API Tensor PreprocessPixels(const Tensor& pixels, const Preprocess& preprocess);

/// One class name a line. A leading WordNet id such as "n01440764" is dropped.
OCTAVO_API std::vector<std::string> ReadClassNames(const std::string& path);

struct ImageSetOptions {
  /// The folder that a list's paths start from. By default the list's own.
  std::string root;
  /// A file of class names that gives each class folder the number of its line. Without one,
  /// folders named by numbers have those, and others count from 0 in the order of their names.
  std::string class_names;
  /// Leaves out an image that cannot be read, where otherwise it is an error.
  bool skip_bad = false;
};

/// One pass over an ImageSet. A batch ends early where the image size changes.
class OCTAVO_API ImageSource : public DataSource {
 public:
  /// The file or record of each sample of the last batch.
  virtual const std::vector<std::string>& names() const = 0;
  /// A message for each image that `skip_bad` has left out so far.
  virtual const std::vector<std::string>& skipped() const = 0;
};

/// Images on disk. Immutable, cheap to copy, and readable any number of times.
class OCTAVO_API ImageSet {
 public:
  /// `path` is a folder of images, a folder with a folder for each class, a list (.lst, .txt, .csv,
  /// .tsv), a RecordIO file (.rec) or one image.
  explicit ImageSet(const std::string& path, Preprocess preprocess = {},
                    const ImageSetOptions& options = {});

  int64_t size() const;
  bool has_labels() const;
  /// The names of the class folders, sorted. Empty for other kinds of set.
  const std::vector<std::string>& classes() const { return classes_; }
  const Preprocess& preprocess() const { return preprocess_; }

  /// Decodes each batch in parallel. The source may outlive the set.
  std::unique_ptr<ImageSource> Open(const ReadOptions& options = {}) const;

 private:
  Preprocess preprocess_;
  bool skip_bad_;
  std::vector<std::string> classes_;
  std::shared_ptr<const ImageIndex> index_;
};

}  // namespace octavo
