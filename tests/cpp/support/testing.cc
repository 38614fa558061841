#include "support/testing.h"

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <random>

namespace octavo {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

Tensor RandomFloats(const Shape& shape, int seed, float low, float high) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<float> uniform(low, high);
  Tensor tensor(DType::kFloat32, shape);
  for (float& value : tensor.values<float>()) value = uniform(random);
  return tensor;
}

Tensor RandomCodes(DType dtype, const Shape& shape, int seed) {
  std::mt19937 random(seed);
  Tensor tensor(dtype, shape);
  auto* bytes = static_cast<uint8_t*>(tensor.data());
  for (size_t i = 0; i < tensor.size_bytes(); ++i) bytes[i] = static_cast<uint8_t>(random());
  return tensor;
}

std::vector<float> Floats(const Tensor& tensor) {
  const Tensor floats = tensor.As(DType::kFloat32);
  return {floats.values<float>().begin(), floats.values<float>().end()};
}

AssertionResult Near(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (actual.shape() != expected.shape()) {
    return AssertionFailure() << "the shape is " << ToString(actual.shape()) << ", not "
                              << ToString(expected.shape());
  }
  const Tensor wide_actual = actual.As(DType::kFloat64);
  const Tensor wide_expected = expected.As(DType::kFloat64);
  const auto got = wide_actual.values<double>();
  const auto wanted = wide_expected.values<double>();
  for (size_t i = 0; i < got.size(); ++i) {
    if (got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i]))) continue;
    if (!(std::abs(got[i] - wanted[i]) <= tolerance)) {
      return AssertionFailure() << "element " << i << " of " << ToString(actual.shape()) << " is "
                                << got[i] << ", not " << wanted[i] << " +- " << tolerance;
    }
  }
  return AssertionSuccess();
}

AssertionResult NearRelative(const Tensor& actual, const Tensor& expected, double share) {
  float largest = 0;
  for (const float value : Floats(expected)) {
    // An empty window of max pooling holds the lowest float, which is no measure of the rest.
    if (std::abs(value) < std::numeric_limits<float>::max()) {
      largest = std::max(largest, std::abs(value));
    }
  }
  return Near(actual, expected, share * largest);
}

AssertionResult SameBits(const Tensor& actual, const Tensor& expected) {
  if (actual.dtype() != expected.dtype()) {
    return AssertionFailure() << "the type is " << ToString(actual.dtype()) << ", not "
                              << ToString(expected.dtype());
  }
  if (AssertionResult near = Near(actual, expected, 0); !near) return near;
  if (actual.size() == 0 || std::memcmp(actual.data(), expected.data(), actual.size_bytes()) == 0) {
    return AssertionSuccess();
  }
  return AssertionFailure() << "the values are equal but their bits are not";
}

double SqnrDb(const Tensor& actual, const Tensor& expected) {
  EXPECT_EQ(actual.shape(), expected.shape());
  const std::vector<float> got = Floats(actual);
  const std::vector<float> wanted = Floats(expected);
  double signal = 0;
  double noise = 0;
  for (size_t i = 0; i < wanted.size(); ++i) {
    signal += std::pow(double{wanted[i]}, 2);
    noise += std::pow(double{got.at(i)} - wanted[i], 2);
  }
  return 10 * std::log10(signal / noise);
}

AssertionResult FailsWith(const std::function<void()>& work,
                          const std::vector<std::string>& pieces) {
  try {
    work();
  } catch (const Error& error) {
    for (const std::string& piece : pieces) {
      if (std::string(error.what()).find(piece) == std::string::npos) {
        return AssertionFailure() << "\"" << error.what() << "\" lacks \"" << piece << "\"";
      }
    }
    return AssertionSuccess();
  }
  return AssertionFailure() << "there was no error";
}

}  // namespace octavo
