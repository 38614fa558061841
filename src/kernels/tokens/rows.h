#pragma once

#include <cstddef>
#include <cstdint>

namespace octavo::kernels {

/// Floats with a row for each token.
template <class Float>
struct RowsOf {
  Float* data = nullptr;
  /// Elements from one row to the next. 0 repeats one row.
  int64_t stride = 0;

  Float* operator[](int64_t row) const { return data + row * stride; }
  RowsOf From(int64_t row, int64_t column = 0) const {
    return {data == nullptr ? nullptr : (*this)[row] + column, stride};
  }
  // NOLINTNEXTLINE(google-explicit-constructor)
  operator RowsOf<const Float>() const { return {data, stride}; }
};
using Rows = RowsOf<float>;
using ConstRows = RowsOf<const float>;

/// The activations that have a vector form.
struct RowActivation {
  enum class Kind : uint8_t { kNone, kRelu, kGelu, kGeluTanh, kSigmoid, kSwish };
  Kind kind = Kind::kNone;
  /// kSwish is x * sigmoid(alpha * x).
  float alpha = 1;
};

enum class RowArithmetic : uint8_t { kAdd, kSubtract, kMultiply, kDivide };

/// x * gain + offset, with an entry for each channel, or x if they are null.
struct ChannelMap {
  const float* gain = nullptr;
  const float* offset = nullptr;
};

/// The uint8 codes of a token, with a range of their own. They follow this in memory.
struct alignas(64) CodeRow {
  /// NaN for a token that is not finite.
  float scale;
  int32_t zero_point;

  /// The codes are padded to whole lines of the cache, which a kernel may overwrite.
  static constexpr int64_t Bytes(int64_t width) { return (width + 63) / 64 * 64 + 64; }
  uint8_t* codes() { return reinterpret_cast<uint8_t*>(this + 1); }
  const uint8_t* codes() const { return reinterpret_cast<const uint8_t*>(this + 1); }
};

struct CodeRows {
  std::byte* data = nullptr;
  int64_t width = 0;

  CodeRow& operator[](int64_t row) const {
    return *reinterpret_cast<CodeRow*>(data + row * CodeRow::Bytes(width));
  }
  CodeRows From(int64_t row) const { return {data + row * CodeRow::Bytes(width), width}; }
};

/// Float products take this many rows at a time.
inline constexpr int kTileRows = 6;

}  // namespace octavo::kernels
