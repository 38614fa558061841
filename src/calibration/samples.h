#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace octavo {

/// What one run of a model takes.
struct Sample {
  static constexpr int64_t kNoLabel = -1;

  /// In the order of the graph's inputs, each with its batch axis.
  std::vector<Tensor> inputs;
  int64_t label = kNoLabel;
  /// Where it was in its data source, counted from 0. -1 once that is forgotten.
  int64_t batch = -1;
  int64_t row = -1;
  /// Its image file, if that is known.
  std::string file;
  /// The inputs that were put in temporary files. They are listed apart, since a copy of the sample
  /// may be given other inputs.
  std::vector<Tensor> spilled;

  /// Frees the memory that reading spilled inputs took.
  void Release() const;
  /// Of the inputs' types, shapes and contents.
  uint64_t Hash() const;
  size_t size_bytes() const;
  /// "batch 2, sample 0", for messages.
  std::string Place() const;
};

ShapeMap InputShapes(const Graph& graph, const Sample& sample);

/// The distinct samples of lowest hash that fit a cap: a random choice that does not depend on the
/// order in which they came.
class SampleReservoir {
 public:
  static constexpr size_t kMaxSamples = 256;
  static constexpr uint64_t kNoCutoff = std::numeric_limits<uint64_t>::max();

  explicit SampleReservoir(uint64_t max_bytes = 0, uint64_t cutoff = kNoCutoff)
      : max_bytes_(max_bytes), cutoff_(cutoff) {}

  /// Lets samples past the cap lie in temporary files, up to 128 samples and 2 GB in all.
  void AllowSpilling() { spills_ = true; }
  void Add(Sample sample);
  /// The smaller cap holds.
  void Merge(const SampleReservoir& other);

  /// By rising hash. The first stays even if it is over the cap.
  const std::vector<Sample>& samples() const { return samples_; }
  uint64_t max_bytes() const { return max_bytes_; }
  /// The lowest hash that was turned away. It keeps out a small sample that comes late, which would
  /// otherwise fill room that an earlier one of lower hash could not use.
  uint64_t cutoff() const { return cutoff_; }

 private:
  void Insert(Sample sample, uint64_t hash);
  void Trim();

  uint64_t max_bytes_;
  uint64_t cutoff_;
  bool spills_ = false;
  std::vector<Sample> samples_;
  std::vector<uint64_t> hashes_;
};

}  // namespace octavo
