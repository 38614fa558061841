// The main job: build or load an ImageNet classifier, calibrate it on photos, save it in INT8, load
// that again, and set it beside the float model. `./run example` fetches what it needs.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <numeric>

#include "imagenet_options.h"
#include "octavo/files.h"
#include "octavo/session.h"
#include "octavo/tensor_files.h"
#include "resnet.h"

namespace {

using namespace octavo;
using example::Options;

/// scikit-image's photos. The first is its cat.
constexpr std::array kPhotos = {"chelsea.png",   "coffee.png", "motorcycle_left.png", "rocket.jpg",
                                "astronaut.png", "camera.png", "coins.png",           "grass.png"};
constexpr int kPhotosShown = 4;

/// A data source of one's own: the four corners of each photo, at each zoom.
class CornerCrops : public DataSource {
 public:
  CornerCrops(const Options& options, std::vector<double> zooms)
      : options_(options), zooms_(std::move(zooms)) {}

  std::optional<Batch> Next() override {
    if (next_ == kPhotos.size() * zooms_.size()) return std::nullopt;
    const Shape& shape = options_.preprocess.shape;
    Preprocess whole = options_.preprocess;
    whole.resize_mode = ResizeMode::kNone;
    whole.resize = static_cast<int>(zooms_[next_ / kPhotos.size()] *
                                    static_cast<double>(std::ranges::max(shape)));
    const Tensor photo =
        ReadImage(options_.photos + "/" + kPhotos[next_++ % kPhotos.size()], whole);

    const int64_t height = photo.shape()[2];
    const int64_t width = photo.shape()[3];
    Tensor crops(DType::kFloat32, {4, shape[0], shape[1], shape[2]});
    auto to = crops.values<float>().begin();
    for (int corner = 0; corner < 4; ++corner) {
      const int64_t offset =
          corner / 2 * (height - shape[1]) * width + corner % 2 * (width - shape[2]);
      for (int64_t row = 0; row < shape[0] * shape[1]; ++row) {
        const int64_t start = (row / shape[1] * height + row % shape[1]) * width + offset;
        to = std::copy_n(photo.values<float>().begin() + start, shape[2], to);
      }
    }
    return Batch{.inputs = {{"", crops}}};
  }

  std::map<std::string, std::string> metadata() const override {
    return {{kPreprocessKey, ToJson(options_.preprocess)}};
  }

 private:
  const Options& options_;
  std::vector<double> zooms_;
  size_t next_ = 0;
};

Model MakeModel(const Options& options) {
  if (!options.is_resnet()) return Load(options.model, {.params = options.weights});
  return {example::ResNet(options.model == "resnet18" ? 18 : 50), ReadTensors(options.weights)};
}

std::unique_ptr<DataSource> OpenCalibrationData(const Options& options) {
  if (options.calib_dataset.empty())
    return std::make_unique<CornerCrops>(options, std::vector{1.1, 1.6});
  return ImageSet(options.calib_dataset, options.preprocess)
      .Open({.shuffle_seed = 0, .limit = 200});
}

std::unique_ptr<DataSource> OpenTestData(const Options& options) {
  if (options.dataset.empty()) return std::make_unique<CornerCrops>(options, std::vector{1.3});
  return ImageSet(options.dataset, options.preprocess).Open();
}

std::vector<std::string> TopClasses(const Session& session, const Tensor& image,
                                    const std::vector<std::string>& names) {
  const Tensor output = session.Run(image)[0];
  const auto scores = output.values<float>();
  std::vector<size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t index) { return scores[index]; });
  order.resize(std::min<size_t>(order.size(), 3));
  std::vector<std::string> top;
  for (const size_t index : order) {
    const std::string name =
        names.size() == scores.size() ? names[index] : "class " + std::to_string(index);
    top.push_back(name.substr(0, name.find(',')));
  }
  return top;
}

void PrintTopClasses(const Options& options, const Session& fp32, const Session& int8) {
  const auto names =
      options.labels.empty() ? std::vector<std::string>{} : ReadClassNames(options.labels);
  for (int i = 0; i < kPhotosShown; ++i) {
    const bool own = !options.dataset.empty();
    const ImageSet set(own ? options.dataset : options.photos + "/" + kPhotos[i],
                       options.preprocess);
    const auto source = set.Open({.skip = own ? i : 0, .limit = 1});
    const std::optional<Batch> batch = source->Next();
    if (!batch) return;
    const std::vector<std::string> left = TopClasses(fp32, batch->inputs.at(""), names);
    const std::vector<std::string> right = TopClasses(int8, batch->inputs.at(""), names);
    const std::string file = std::filesystem::path(source->names()[0]).filename();
    for (size_t rank = 0; rank < left.size(); ++rank) {
      std::printf("%-22s %-26s %s\n", rank == 0 ? file.c_str() : "", left[rank].c_str(),
                  right[rank].c_str());
    }
  }
}

void PrintSizes(const Model& fp32, const std::vector<std::string>& int8_files) {
  const CheckpointBytes checkpoint = SaveToMemory(fp32);
  uintmax_t int8_bytes = 0;
  for (const std::string& file : int8_files) int8_bytes += std::filesystem::file_size(file);
  std::printf("%-22s %-26.1f %.1f\n", "File size, MB",
              static_cast<double>(checkpoint.graph.size() + checkpoint.params.size()) / 1e6,
              static_cast<double>(int8_bytes) / 1e6);
}

/// The two take turns, so that a busy spell of the machine falls on both.
void PrintTimes(const Shape& shape, const Session& fp32, const Session& int8) {
  const Tensor image(DType::kFloat32, {1, shape[0], shape[1], shape[2]});
  std::array<std::array<double, 21>, 2> times{};
  for (size_t run = 0; run < 2 * times[0].size(); ++run) {
    const auto start = std::chrono::steady_clock::now();
    (run % 2 == 0 ? fp32 : int8).Run(image);
    times[run % 2][run / 2] =
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  for (auto& runs : times) std::ranges::sort(runs);
  const size_t middle = times[0].size() / 2;
  std::printf("%-22s %-26.2f %.2f (%.2fx as fast; threads: %d)\n", "Time an image, ms",
              times[0][middle], times[1][middle], times[0][middle] / times[1][middle],
              int8.threads());
}

void Run(const Options& options) {
  const Model model = MakeModel(options);
  std::fprintf(stderr, "Quantizing %s...\n", options.model.c_str());
  const Model quantized =
      QuantizeModel(model, *OpenCalibrationData(options), {.calib_mode = options.calib_mode});
  const std::vector<std::string> files = Save(quantized, options.output);
  const Model reloaded = Load(files.front());

  const Session fp32(model);
  const Session int8(reloaded);
  std::printf("%-22s %-26s %s\n", "", "float32", "INT8");
  PrintTopClasses(options, fp32, int8);
  PrintSizes(model, files);
  PrintTimes(options.preprocess.shape, fp32, int8);
  const Evaluation evaluation =
      EvaluateModel(reloaded, *OpenTestData(options), {.reference = model});
  std::printf("\n%s\nThe INT8 model is %s\n", ToText(evaluation).c_str(), files.front().c_str());
}

}  // namespace

int main(int count, char** words) try {
  const std::optional<Options> options = example::ParseOptions(count, words);
  if (!options) return 2;
  Run(*options);
} catch (const std::exception& error) {
  std::fprintf(stderr, "imagenet_quantization: %s\n", error.what());
  return 1;
}
