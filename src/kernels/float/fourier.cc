#include "kernels/float/fourier.h"

#include <algorithm>
#include <bit>
#include <numbers>

namespace octavo {
namespace {

/// std::complex's own product calls the library, to recover infinities.
FourierTransform::Complex Rotated(FourierTransform::Complex a, FourierTransform::Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

FourierTransform::Complex RootOfUnity(int64_t step, int64_t steps) {
  return std::polar(1.0,
                    -2 * std::numbers::pi * static_cast<double>(step) / static_cast<double>(steps));
}

}  // namespace

FourierTransform::FourierTransform(int64_t length) {
  const bool is_direct = std::has_single_bit(static_cast<uint64_t>(length));
  const auto size = static_cast<int64_t>(std::bit_ceil<uint64_t>(is_direct ? length : 2 * length));
  reversed_.resize(size);
  for (int64_t i = 1; i < size; ++i) reversed_[i] = reversed_[i / 2] / 2 + i % 2 * (size / 2);
  for (int64_t i = 0; i < size / 2; ++i) twiddles_.push_back(RootOfUnity(i, size));
  if (is_direct) return;

  filter_.resize(size);
  for (int64_t i = 0, square = 0; i < length; square = (square + 2 * i++ + 1) % (2 * length)) {
    chirp_.push_back(RootOfUnity(square, 2 * length));
    filter_[i] = filter_[(size - i) % size] = std::conj(chirp_[i]) / static_cast<double>(size);
  }
  RunPowerOfTwo(filter_);
}

void FourierTransform::Run(std::span<Complex> buffer) const {
  if (chirp_.empty()) return RunPowerOfTwo(buffer);
  for (size_t i = 0; i < buffer.size(); ++i) {
    buffer[i] = i < chirp_.size() ? Rotated(buffer[i], chirp_[i]) : 0;
  }
  RunPowerOfTwo(buffer);
  // Conjugating on both sides inverts the transform.
  for (size_t i = 0; i < buffer.size(); ++i) buffer[i] = std::conj(Rotated(buffer[i], filter_[i]));
  RunPowerOfTwo(buffer);
  for (size_t i = 0; i < chirp_.size(); ++i) buffer[i] = Rotated(std::conj(buffer[i]), chirp_[i]);
}

void FourierTransform::RunPowerOfTwo(std::span<Complex> values) const {
  const int64_t size = buffer_size();
  for (int64_t i = 0; i < size; ++i) {
    if (i < reversed_[i]) std::swap(values[i], values[reversed_[i]]);
  }
  for (int64_t half = 1; half < size; half *= 2) {
    const int64_t step = size / (2 * half);
    for (int64_t start = 0; start < size; start += 2 * half) {
      for (int64_t i = 0; i < half; ++i) {
        const Complex odd = Rotated(values[start + half + i], twiddles_[i * step]);
        values[start + half + i] = values[start + i] - odd;
        values[start + i] += odd;
      }
    }
  }
}

}  // namespace octavo
