// The core of a service: two classifiers, shared by several threads that own their buffers.
//
//   serve MODEL MODEL

#include <algorithm>
#include <future>
#include <iostream>
#include <random>
#include <vector>

#include "octavo/files.h"
#include "octavo/image_set.h"
#include "octavo/session.h"

namespace {

using namespace octavo;

constexpr int kWorkers = 4;
constexpr int kRequestsPerWorker = 8;

/// Safe to call from any number of threads, with no lock.
class Classifier {
 public:
  // With requests side by side, one thread for each gives the most throughput.
  explicit Classifier(const Model& model)
      : session_(model, {.threads = 1}),
        input_(model.inputs().at(0).name),
        output_(model.outputs().at(0).name) {
    const auto saved = model.metadata().find(kPreprocessKey);
    const Shape image =
        (saved == model.metadata().end() ? Preprocess{} : PreprocessFromJson(saved->second)).shape;
    shape_ = {1, image[0], image[1], image[2]};
    // Compiles now, so that the first request does not wait for it.
    session_.WarmUp({{input_, shape_}});
  }

  size_t image_size() const { return shape_[1] * shape_[2] * shape_[3]; }

  /// `image` is read where it lies.
  int64_t Classify(const float* image) const {
    const TensorMap outputs =
        session_.RunNamed({{input_, Tensor::View(DType::kFloat32, shape_, image)}});
    const auto scores = outputs.at(output_).values<float>();
    return std::ranges::max_element(scores) - scores.begin();
  }

 private:
  Session session_;
  std::string input_;
  std::string output_;
  Shape shape_;
};

/// Stands in for a thread that takes requests from the network. Returns its answers.
std::string Work(const std::vector<Classifier>& classifiers, int worker) {
  std::mt19937 generator(worker);
  std::normal_distribution<float> pixel;
  std::vector<float> buffer;
  std::string answers;
  for (int request = 0; request < kRequestsPerWorker; ++request) {
    const Classifier& classifier = classifiers[request % classifiers.size()];
    buffer.resize(classifier.image_size());
    for (float& value : buffer) value = pixel(generator);
    answers += " " + std::to_string(classifier.Classify(buffer.data()));
  }
  return answers;
}

}  // namespace

int main(int count, char** words) try {
  if (count != 3) {
    std::cerr << "usage: serve MODEL MODEL\n";
    return 2;
  }
  const std::vector<Classifier> classifiers = {Classifier(Load(words[1])),
                                               Classifier(Load(words[2]))};
  std::vector<std::future<std::string>> workers;
  for (int worker = 0; worker < kWorkers; ++worker) {
    workers.push_back(std::async(std::launch::async, Work, std::cref(classifiers), worker));
  }
  for (int worker = 0; worker < kWorkers; ++worker) {
    std::cout << "worker " << worker << " answered" << workers[worker].get() << '\n';
  }
} catch (const Error& error) {
  std::cerr << "serve: " << error.what() << '\n';
  return 1;
}
