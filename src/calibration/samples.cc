#include "calibration/samples.h"

#include <algorithm>

#include "core/hash.h"
#include "core/spill.h"
#include "core/text.h"

namespace octavo {
namespace {

constexpr size_t kMostSamplesWithSpilled = 128;
constexpr uint64_t kMostBytesWithSpilled = uint64_t{2} << 30;

bool SpillInputs(Sample& sample) {
  if (!sample.spilled.empty()) return true;
  for (Tensor& input : sample.inputs) {
    const std::optional<Tensor> spilled = Spill(input);
    if (!spilled) return false;
    input = *spilled;
  }
  sample.spilled = sample.inputs;
  return true;
}

}  // namespace

void Sample::Release() const { std::ranges::for_each(spilled, ReleaseSpilled); }

uint64_t Sample::Hash() const {
  uint64_t hash = 0;
  for (const Tensor& input : inputs) {
    hash = HashText(Cat(input.dtype(), input.shape()), hash);
    hash = HashBytes(input.data(), input.size_bytes(), hash);
  }
  return hash;
}

size_t Sample::size_bytes() const {
  size_t bytes = 0;
  for (const Tensor& input : inputs) bytes += input.size_bytes();
  return bytes;
}

std::string Sample::Place() const {
  return batch < 0 ? "a calibration sample" : Cat("batch ", batch, ", sample ", row);
}

ShapeMap InputShapes(const Graph& graph, const Sample& sample) {
  ShapeMap shapes;
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    shapes[graph.inputs()[i]->name()] = sample.inputs[i].shape();
  }
  return shapes;
}

void SampleReservoir::Add(Sample sample) {
  const uint64_t hash = sample.Hash();
  sample.batch = sample.row = -1;
  sample.file.clear();
  Insert(std::move(sample), hash);
  Trim();
}

void SampleReservoir::Merge(const SampleReservoir& other) {
  max_bytes_ = std::min(max_bytes_, other.max_bytes_);
  cutoff_ = std::min(cutoff_, other.cutoff_);
  for (size_t i = 0; i < other.samples_.size(); ++i) Insert(other.samples_[i], other.hashes_[i]);
  Trim();
}

void SampleReservoir::Insert(Sample sample, uint64_t hash) {
  const auto place = std::lower_bound(hashes_.begin(), hashes_.end(), hash);
  const auto slot = samples_.begin() + (place - hashes_.begin());
  if (place != hashes_.end() && *place == hash) {
    slot->label = std::max(slot->label, sample.label);
    return;
  }
  samples_.insert(slot, std::move(sample));
  hashes_.insert(place, hash);
}

void SampleReservoir::Trim() {
  uint64_t bytes = 0;
  for (size_t i = 0; i < samples_.size(); ++i) {
    bytes += samples_[i].size_bytes();
    const auto fits = [&] {
      return bytes <= max_bytes_ || (spills_ && i < kMostSamplesWithSpilled &&
                                     bytes <= kMostBytesWithSpilled && SpillInputs(samples_[i]));
    };
    if (i > 0 && (i == kMaxSamples || hashes_[i] >= cutoff_ || !fits())) {
      cutoff_ = std::min(cutoff_, hashes_[i]);
      samples_.resize(i);
      hashes_.resize(i);
    }
  }
}

}  // namespace octavo
