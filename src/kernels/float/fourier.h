#pragma once

#include <complex>
#include <cstdint>
#include <span>
#include <vector>

namespace octavo {

/// The discrete Fourier transform of one length, in n log n steps.
class FourierTransform {
 public:
  using Complex = std::complex<double>;

  explicit FourierTransform(int64_t length);

  /// How many elements Run needs.
  int64_t buffer_size() const { return std::ssize(reversed_); }
  /// Transforms the start of the buffer in place: X[k] = sum of x[n] * exp(-2 pi i k n / length).
  void Run(std::span<Complex> buffer) const;

 private:
  void RunPowerOfTwo(std::span<Complex> values) const;

  std::vector<int64_t> reversed_;
  std::vector<Complex> twiddles_;
  /// Bluestein's algorithm turns any other length into a convolution with this chirp.
  std::vector<Complex> chirp_;
  std::vector<Complex> filter_;
};

}  // namespace octavo
