#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace octavo {

/// For a sample with no label, or one that is no class number, such as a regression's target.
inline constexpr int64_t kNoClass = -1;
int64_t ToClassNumber(double label);

struct EncodedImage {
  std::string bytes;
  int64_t label = kNoClass;
};

/// Where the images of a set are. Safe to use from many threads.
class ImageIndex {
 public:
  virtual ~ImageIndex() = default;

  virtual int64_t size() const = 0;
  virtual bool has_labels() const = 0;
  virtual std::string Name(int64_t index) const = 0;
  /// An Error starts with the image's name.
  virtual EncodedImage Read(int64_t index) const = 0;
};

struct ImageFile {
  std::string path;
  int64_t label = kNoClass;
  bool operator==(const ImageFile&) const = default;
};

struct ImageFolder {
  std::vector<ImageFile> files;
  std::vector<std::string> classes;
};

/// `class_names` is as in ImageSetOptions.
ImageFolder ScanImageFolder(const std::string& path, const std::string& class_names);
/// The paths are as the list gives them, but with forward slashes.
std::vector<ImageFile> ParseImageList(std::string_view bytes);

/// The bytes of each record of a RecordIO file that holds an image, with its framing.
std::vector<std::string_view> ListImageRecords(std::string_view bytes);
EncodedImage ReadImageRecord(std::string_view record);
std::unique_ptr<ImageIndex> IndexRecordFile(const std::string& path);

}  // namespace octavo
