#include "imagenet_options.h"

#include <algorithm>
#include <iostream>
#include <map>
#include <sstream>
#include <vector>

namespace example {
namespace {

constexpr const char* kUsage = R"(usage: imagenet_quantization [MODEL] [OPTION VALUE]...
  MODEL, --model    resnet18 (default), resnet50, PREFIX-symbol.json or an ONNX file
  --param-file      its weights; for a ResNet, timm's model.safetensors
  --dataset         an image folder, .lst or .rec to measure on
  --calib-dataset   another to calibrate on; by default 200 images of the first
  --photos          without those, the folder of scikit-image's photos
  --labels          class names, one a line
  --image-shape     C,H,W (3,224,224)
  --rgb-mean        R,G,B (ImageNet's for a ResNet, else 0)
  --rgb-std         R,G,B (ImageNet's for a ResNet, else 1)
  --calib-mode      auto (default), minmax (or naive), entropy, percentile or mse
  --output          the prefix of the INT8 model's files
)";

template <class T>
std::vector<T> ParseList(std::string text) {
  std::ranges::replace(text, ',', ' ');
  std::istringstream stream(text);
  std::vector<T> values;
  for (T value; stream >> value;) values.push_back(value);
  if (!stream.eof()) throw octavo::Error("expected numbers, not '" + text + "'");
  return values;
}

}  // namespace

std::optional<Options> ParseOptions(int count, const char* const* words) {
  Options options;
  std::string shape = "3,224,224";
  std::string mean;
  std::string deviation;
  std::string mode = "auto";
  const std::map<std::string, std::string*> fields = {
      {"--model", &options.model},     {"--param-file", &options.weights},
      {"--dataset", &options.dataset}, {"--calib-dataset", &options.calib_dataset},
      {"--photos", &options.photos},   {"--labels", &options.labels},
      {"--image-shape", &shape},       {"--rgb-mean", &mean},
      {"--rgb-std", &deviation},       {"--calib-mode", &mode},
      {"--output", &options.output}};
  bool understood = true;
  for (int i = 1; i < count && understood; ++i) {
    const std::string word = words[i];
    const size_t equals = word.find('=');
    const auto field = fields.find(word.substr(0, equals));
    if (!word.starts_with('-')) {
      options.model = word;
    } else if (field != fields.end() && (equals != std::string::npos || i + 1 < count)) {
      *field->second = equals != std::string::npos ? word.substr(equals + 1) : words[++i];
    } else {
      understood = false;
    }
  }
  if (options.calib_dataset.empty()) options.calib_dataset = options.dataset;
  if (options.dataset.empty()) options.dataset = options.calib_dataset;
  if (!understood || (options.dataset.empty() && options.photos.empty()) ||
      (options.is_resnet() && options.weights.empty())) {
    std::cerr << kUsage;
    return std::nullopt;
  }

  if (mean.empty()) mean = options.is_resnet() ? "123.675,116.28,103.53" : "0";
  if (deviation.empty()) deviation = options.is_resnet() ? "58.395,57.12,57.375" : "1";
  options.preprocess = {.shape = ParseList<int64_t>(shape),
                        .mean = ParseList<float>(mean),
                        .std = ParseList<float>(deviation)};
  options.calib_mode = octavo::ParseCalibMode(mode);
  return options;
}

}  // namespace example
