#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "octavo/image_set.h"
#include "octavo/model.h"

namespace octavo {

/// Each that is set replaces one setting of the preprocessing that was saved with a model.
struct PreprocessOverrides {
  /// One sample as the model takes it, with its channels first or last.
  std::optional<Shape> shape;
  std::optional<int> resize;
  std::optional<ResizeMode> resize_mode;
  std::optional<std::vector<float>> mean;
  std::optional<std::vector<float>> std;
  std::optional<bool> bgr;
  std::optional<bool> exif;
  std::optional<Interpolation> interpolation;
  std::optional<int> fill;

  bool operator==(const PreprocessOverrides&) const = default;
};

struct DataOptions {
  /// A model with a fixed batch size gets that, whatever `batch_size` says.
  ReadOptions read;
  PreprocessOverrides preprocess;
  ImageSetOptions images;
  /// Lends its saved preprocessing to a model that has none.
  std::optional<Model> reference;
  /// Reads images with the default settings if nothing gives any, where otherwise it is an error.
  bool default_preprocess = false;
  /// Reads each file whole, as one value of this input, so that its first axis need be no batch.
  /// "" stands for the only input, or for those that the file's arrays are named after.
  std::optional<std::string> whole_input;
};

/// One pass over data, in the types that a model takes. `names` is empty for tensors.
class OCTAVO_API DataSet : public ImageSource {
 public:
  /// What is done to pixels. nullopt for tensors that go in unchanged.
  virtual std::optional<Preprocess> preprocess() const = 0;
  /// How many class folders were numbered by the order of their names, or 0.
  virtual int64_t counted_classes() const = 0;
};

/// Opens any data on disk for a model, one path after another: a .npy, .npz or .safetensors file,
/// or whatever ImageSet takes. uint8 tensors of shape (N, C, H, W) for a float input count as raw
/// pixels, and get the mean and std if the options or the model give any.
OCTAVO_API std::unique_ptr<DataSet> OpenData(const std::vector<std::string>& paths,
                                             const Model& model, const DataOptions& options = {});
/// Treats the pixels among batches from elsewhere in the same way. `batches` must outlive the set.
OCTAVO_API std::unique_ptr<DataSet> OpenData(DataSource& batches, const Model& model,
                                             const DataOptions& options = {});

/// Whether OpenData reads this path as tensors, which it tells by the extension.
OCTAVO_API bool IsTensorFile(const std::string& path);

/// The input with this name, where "" is the only one.
OCTAVO_API ValueSummary FindInput(const std::vector<ValueSummary>& inputs, const std::string& name);
/// The batch size that the model must be fed at, if there is one.
OCTAVO_API std::optional<int64_t> FixedBatchSize(const Model& model);

OCTAVO_API std::optional<Preprocess> SavedPreprocess(const Model& model);
/// Each setting comes from the overrides, or else from what was saved with the model or its
/// reference, the declared input shape, or the default.
OCTAVO_API Preprocess ChoosePreprocess(const Model& model, const DataOptions& options = {});

}  // namespace octavo
