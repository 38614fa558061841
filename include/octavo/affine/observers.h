#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "octavo/affine/observer.h"

// The built-in observers. All but the recorder read any numeric type as float32 and ignore empty
// tensors. A batch that one refuses leaves it as it was.

namespace octavo::affine {

/// Keeps the smallest and largest value. NaN and infinities are errors.
class OCTAVO_API MinMaxObserver : public Observer {
 public:
  explicit MinMaxObserver(const ObserverOptions& options = {})
      : MinMaxObserver(options, std::nullopt, std::nullopt) {}

  void Observe(const Tensor& x) override;
  std::vector<QuantParams> CalculateQParams() const override;
  std::optional<int> axis() const override { return axis_; }
  TensorMap State() const override;
  void LoadState(const TensorMap& state) override;

  /// One for the tensor or for each channel, and none before any data.
  const std::vector<Range>& ranges() const { return ranges_; }

 protected:
  MinMaxObserver(const ObserverOptions& options, std::optional<int> axis,
                 std::optional<float> averaging_constant);

 private:
  std::optional<int> axis_;
  std::optional<float> averaging_constant_;
  std::vector<Range> ranges_;
};

/// The first batch sets each end. A later one moves it `averaging_constant` of the way to its own.
class OCTAVO_API MovingAverageMinMaxObserver : public MinMaxObserver {
 public:
  explicit MovingAverageMinMaxObserver(const ObserverOptions& options = {},
                                       float averaging_constant = 0.01F)
      : MinMaxObserver(options, std::nullopt, averaging_constant) {}
};

class OCTAVO_API PerChannelMinMaxObserver : public MinMaxObserver {
 public:
  explicit PerChannelMinMaxObserver(const ObserverOptions& options = {}, int axis = 0)
      : MinMaxObserver(options, axis, std::nullopt) {}
};

class OCTAVO_API MovingAveragePerChannelMinMaxObserver : public MinMaxObserver {
 public:
  explicit MovingAveragePerChannelMinMaxObserver(const ObserverOptions& options = {}, int axis = 0,
                                                 float averaging_constant = 0.01F)
      : MinMaxObserver(options, axis, averaging_constant) {}
};

/// Keeps a histogram that grows with the data, and clips its tails for as long as that lowers the
/// squared error. NaN is an error; infinities are left out.
class OCTAVO_API HistogramObserver : public Observer {
 public:
  explicit HistogramObserver(const ObserverOptions& options = {}, int bins = 2048);

  void Observe(const Tensor& x) override;
  std::vector<QuantParams> CalculateQParams() const override;
  TensorMap State() const override;
  void LoadState(const TensorMap& state) override;

  /// What the bins span. nullopt before any data.
  const std::optional<Range>& range() const { return range_; }
  const std::vector<double>& histogram() const { return histogram_; }
  /// How many values have been left out.
  int64_t infinities() const { return infinities_; }

 private:
  std::optional<Range> range_;
  std::vector<double> histogram_;
  int64_t infinities_ = 0;
};

/// Keeps a copy of every tensor, for debugging. Asking it for a scale is an error.
class OCTAVO_API RecordingObserver : public Observer {
 public:
  using Observer::Observer;

  void Observe(const Tensor& x) override;
  std::vector<QuantParams> CalculateQParams() const override;
  TensorMap State() const override;
  void LoadState(const TensorMap& state) override;

  const std::vector<Tensor>& tensors() const { return tensors_; }

 private:
  std::vector<Tensor> tensors_;
};

}  // namespace octavo::affine
