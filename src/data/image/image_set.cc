#include "octavo/image_set.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <deque>

#include "core/bytes.h"
#include "core/file.h"
#include "core/parallel.h"
#include "data/image/image.h"
#include "data/image/image_index.h"
#include "data/image/preprocess.h"
#include "data/sample_order.h"
#include "formats/tensor/npy.h"

namespace octavo {
namespace {

class FileIndex : public ImageIndex {
 public:
  explicit FileIndex(std::vector<ImageFile> files)
      : files_(std::move(files)),
        has_labels_(std::ranges::count(files_, kNoClass, &ImageFile::label) < size()) {}

  int64_t size() const final { return std::ssize(files_); }
  bool has_labels() const override { return has_labels_; }
  std::string Name(int64_t index) const override { return files_[index].path; }
  EncodedImage Read(int64_t index) const override {
    const auto& [path, label] = files_[index];
    const bool accented = std::ranges::any_of(path, [](uint8_t byte) { return byte >= 0x80; });
    OCTAVO_REQUIRE(!accented || access(path.c_str(), F_OK) == 0, path,
                   ": no such file; if it seems to be there, its accents are composed differently, "
                   "as by macOS");
    return {ReadFile(path), label};
  }

 private:
  std::vector<ImageFile> files_;
  bool has_labels_;
};

std::vector<ImageFile> ListFiles(const std::string& path, const std::string& root) {
  const InputFile file(path);
  const std::string head = WithContext(path, [&] { return file.Head(); });
  if (HasImageExtension(path) || IsImageFile(head)) return {{path}};
  std::vector<ImageFile> files = WithContext(path, [&] {
    OCTAVO_REQUIRE(!IsNumpyFile(head),
                   "expected images, not tensors or an archive that is still packed");
    return ParseImageList(file.ReadAll());
  });
  const std::string folder = root.empty() ? path.substr(0, path.rfind('/') + 1)
                                          : Cat(root, root.ends_with('/') ? "" : "/");
  for (ImageFile& image : files) {
    if (!image.path.starts_with('/')) image.path.insert(0, folder);
  }
  return files;
}

struct Sample {
  std::string name;
  int64_t label = kNoClass;
  Tensor pixels;
  /// Empty unless the image could not be read.
  std::string error;
};

class ImageStream : public ImageSource {
 public:
  ImageStream(std::shared_ptr<const ImageIndex> index, Preprocess preprocess, bool skip_bad,
              const ReadOptions& options)
      : index_(std::move(index)),
        preprocess_(std::move(preprocess)),
        skip_bad_(skip_bad),
        options_(options),
        order_(ChooseSamples(index_->size(), options)) {}

  std::optional<Batch> Next() override {
    std::vector<Sample> samples;
    while (std::ssize(samples) < options_.batch_size && (!decoded_.empty() || DecodeMore())) {
      Sample& sample = decoded_.front();
      if (!sample.error.empty()) {
        if (!skip_bad_) throw Error(sample.error);
        skipped_.push_back(sample.error);
      } else if (samples.empty() || sample.pixels.shape() == samples[0].pixels.shape()) {
        samples.push_back(std::move(sample));
      } else {
        break;
      }
      decoded_.pop_front();
    }
    names_.clear();
    if (samples.empty()) return std::nullopt;
    for (const Sample& sample : samples) names_.push_back(sample.name);
    return Stack(samples);
  }

  int64_t size() const override { return std::ssize(order_); }
  std::map<std::string, std::string> metadata() const override {
    return {{kPreprocessKey, ToJson(preprocess_)}};
  }
  const std::vector<std::string>& names() const override { return names_; }
  const std::vector<std::string>& skipped() const override { return skipped_; }

 private:
  Sample Load(int64_t index) const {
    Sample sample{.name = index_->Name(index)};
    try {
      const EncodedImage image = index_->Read(index);
      sample.label = image.label;
      sample.pixels =
          WithContext(sample.name, [&] { return DecodeImage(image.bytes, preprocess_); });
    } catch (const Error& error) {
      sample.error = error.what();
    }
    return sample;
  }

  /// False at the end.
  bool DecodeMore() {
    const ThreadScope scope(options_.threads);
    const int64_t threads = AvailableThreads();
    // Images at their own sizes can be huge, and seldom share a batch.
    const int64_t wanted = preprocess_.resize_mode == ResizeMode::kNone
                               ? threads
                               : std::max(options_.batch_size, threads);
    const int64_t count = std::min(wanted, size() - started_);
    decoded_.resize(count);
    // Files differ too much in cost for equal shares.
    std::atomic<int64_t> next = 0;
    ParallelFor(count, 1, [&](int64_t, int64_t, int) {
      for (int64_t i = next++; i < count; i = next++) decoded_[i] = Load(order_[started_ + i]);
    });
    started_ += count;
    return count > 0;
  }

  Batch Stack(const std::vector<Sample>& samples) const {
    Shape shape = samples[0].pixels.shape();
    shape[0] = std::ssize(samples);
    Tensor pixels = Tensor::Uninitialized(DType::kFloat32, shape);
    auto* destination = static_cast<char*>(pixels.data());
    std::vector<int64_t> labels;
    for (const Sample& sample : samples) {
      destination += BytesOf(sample.pixels).copy(destination, sample.pixels.size_bytes());
      labels.push_back(sample.label);
    }
    Batch batch{.inputs = {{"", pixels}}};
    if (index_->has_labels()) batch.labels = Tensor({shape[0]}, labels);
    return batch;
  }

  std::shared_ptr<const ImageIndex> index_;
  Preprocess preprocess_;
  bool skip_bad_;
  ReadOptions options_;
  std::vector<int64_t> order_;
  int64_t started_ = 0;
  std::deque<Sample> decoded_;
  std::vector<std::string> names_;
  std::vector<std::string> skipped_;
};

}  // namespace

ImageSet::ImageSet(const std::string& path, Preprocess preprocess, const ImageSetOptions& options)
    : preprocess_(std::move(preprocess)), skip_bad_(options.skip_bad) {
  CheckPreprocess(preprocess_);
  if (IsFolder(path)) {
    ImageFolder folder = ScanImageFolder(path, options.class_names);
    classes_ = std::move(folder.classes);
    index_ = std::make_shared<FileIndex>(std::move(folder.files));
  } else if (Extension(path) == ".rec") {
    index_ = IndexRecordFile(path);
  } else {
    index_ = std::make_shared<FileIndex>(ListFiles(path, options.root));
  }
}

int64_t ImageSet::size() const { return index_->size(); }

bool ImageSet::has_labels() const { return index_->has_labels(); }

std::unique_ptr<ImageSource> ImageSet::Open(const ReadOptions& options) const {
  return std::make_unique<ImageStream>(index_, preprocess_, skip_bad_, options);
}

}  // namespace octavo
