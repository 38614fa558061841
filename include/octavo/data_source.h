#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "octavo/tensor.h"

namespace octavo {

/// Samples along the axis that the model keeps apart: as a rule, the first.
struct Batch {
  /// By input name. The name "" stands for a model's only input.
  TensorMap inputs;
  /// One class index a sample.
  std::optional<Tensor> labels;
};

/// How batches are cut into samples.
struct Sampling {
  /// By input name, or "" for the only input: overrules the inferred axis of its samples. nullopt
  /// gives each sample the whole input. If no input has an axis, each batch is one sample.
  std::map<std::string, std::optional<int>> axes;
  /// No more samples than this are read.
  std::optional<int64_t> limit;
};

/// A stream of batches that is read once, from one thread at a time.
class OCTAVO_API DataSource {
 public:
  virtual ~DataSource() = default;

  /// nullopt at the end. A batch need stay valid only until the next call.
  virtual std::optional<Batch> Next() = 0;
  /// How many samples there are in all, or 0 if that is not known.
  virtual int64_t size() const { return 0; }
  /// What a model calibrated on this data should remember, such as the preprocessing.
  virtual std::map<std::string, std::string> metadata() const { return {}; }
};

}  // namespace octavo
