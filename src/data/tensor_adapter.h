#pragma once

#include <optional>

#include "octavo/data_set.h"

namespace octavo {

/// What was saved with the model, or else with its reference.
std::optional<Preprocess> SavedPreprocess(const Model& model, const DataOptions& options);

/// Normalizes uint8 pixels for a float input, if the options or the model give a mean or std.
class TensorAdapter {
 public:
  TensorAdapter(const Model& model, const DataOptions& options);

  /// Any other tensor comes back as it is.
  Tensor Adapt(const Tensor& tensor, DType wanted);
  /// What was done to pixels, once there have been any.
  const std::optional<Preprocess>& applied() const { return applied_; }

 private:
  bool is_asked_for_;
  std::optional<Preprocess> preprocess_;
  std::optional<Preprocess> applied_;
};

}  // namespace octavo
