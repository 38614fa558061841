#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "quantizer/recipe.h"

namespace octavo {

/// Shows the values that need a range to the observers of QuantizeOptions::observer.
class UserObservers {
 public:
  /// The arguments must outlive it.
  UserObservers(const Graph& fused, const Quantizer& quantizer, const QuantizeOptions& options)
      : fused_(fused), quantizer_(quantizer), options_(options) {}

  /// In order, on the calling thread. The observers' exceptions pass through unchanged.
  void Observe(std::span<const Sample> samples);
  /// By value name.
  std::map<std::string, Encoding> Encodings() const;

 private:
  void MakeObservers(const Sample& first);

  const Graph& fused_;
  const Quantizer& quantizer_;
  const QuantizeOptions& options_;
  /// Made at the first sample, whose shapes decide which values are rounded.
  std::optional<Executor> executor_;
  std::map<std::string, std::shared_ptr<affine::Observer>> observers_;
};

}  // namespace octavo
