#include "data/tensor_adapter.h"

#include "core/check.h"

namespace octavo {

std::optional<Preprocess> SavedPreprocess(const Model& model, const DataOptions& options) {
  const std::optional<Preprocess> own = SavedPreprocess(model);
  return own || !options.reference ? own : SavedPreprocess(*options.reference);
}

TensorAdapter::TensorAdapter(const Model& model, const DataOptions& options)
    : is_asked_for_(options.preprocess.mean || options.preprocess.std) {
  if (is_asked_for_ || SavedPreprocess(model, options)) {
    preprocess_ = ChoosePreprocess(model, options);
  }
}

Tensor TensorAdapter::Adapt(const Tensor& tensor, DType wanted) {
  if (!preprocess_) return tensor;
  const Preprocess& preprocess = *preprocess_;
  const Shape& shape = tensor.shape();
  const int axis = preprocess.channels_last ? 3 : 1;
  const bool pixels = tensor.dtype() == DType::kUInt8 && wanted == DType::kFloat32 &&
                      tensor.rank() == 4 && (shape[axis] == 1 || shape[axis] == 3);
  OCTAVO_REQUIRE(pixels || !is_asked_for_,
                 "--rgb-mean and --rgb-std apply to images and to uint8 (N, C, H, W), but this is ",
                 tensor.dtype(), ' ', shape, "; preprocess it yourself and leave them out");
  if (!pixels) return tensor;
  OCTAVO_REQUIRE(!preprocess.mean.empty() && !preprocess.std.empty(), "the mean or std is empty");

  Tensor result = tensor.As(wanted);
  const int64_t channels = shape[axis];
  const int64_t run = preprocess.channels_last ? 1 : shape[2] * shape[3];
  const std::span<float> values = result.values<float>();
  for (int64_t start = 0; start < result.size(); start += run) {
    const int64_t channel = start / run % channels;
    const int64_t colour = preprocess.bgr ? channels - 1 - channel : channel;
    const float mean = preprocess.mean[colour % preprocess.mean.size()];
    const float deviation = preprocess.std[colour % preprocess.std.size()];
    for (float& value : values.subspan(start, run)) value = (value - mean) / deviation;
  }
  applied_ = preprocess;
  applied_->shape = preprocess.channels_last ? Shape{channels, shape[1], shape[2]}
                                             : Shape{channels, shape[2], shape[3]};
  return result;
}

}  // namespace octavo
