#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

#include "octavo/tensor.h"

namespace octavo {

/// Uniform float32 values, the same for the same seed.
Tensor RandomFloats(const Shape& shape, int seed, float low = -1, float high = 1);
/// Uniform over the whole of uint8 or int8.
Tensor RandomCodes(DType dtype, const Shape& shape, int seed);
std::vector<float> Floats(const Tensor& tensor);

/// The same shape, and no element further off than `tolerance`. NaN matches only NaN.
::testing::AssertionResult Near(const Tensor& actual, const Tensor& expected, double tolerance);
/// The same, with the tolerance as a share of the largest expected magnitude.
::testing::AssertionResult NearRelative(const Tensor& actual, const Tensor& expected,
                                        double share = 1e-4);
::testing::AssertionResult SameBits(const Tensor& actual, const Tensor& expected);
double SqnrDb(const Tensor& actual, const Tensor& expected);

/// Whether `work` throws an Error whose message holds each of the pieces.
::testing::AssertionResult FailsWith(const std::function<void()>& work,
                                     const std::vector<std::string>& pieces);

/// A file of the checkout.
std::string SourcePath(const std::string& relative);
/// A file under $OCTAVO_CORPUS, or "" if that is not set.
std::string CorpusPath(const std::string& relative = "");

/// A new folder that is removed with all it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }
  /// Writes a file, and any folders above it, and returns its path.
  std::string Write(const std::string& name, const std::string& contents) const;

 private:
  std::string path_;
};

/// An epilogue's text in which each "scale" has these factors.
inline std::string WithFactors(std::string steps, std::span<const float> factors) {
  std::string numbers;
  for (const float factor : factors) numbers += ':' + std::to_string(factor);
  for (size_t at = 0; (at = steps.find("scale", at)) != std::string::npos;)
    steps.insert(at += 5, numbers);
  return steps;
}

}  // namespace octavo

#define OCTAVO_NEED_CORPUS()                              \
  if (::octavo::CorpusPath().empty())                     \
  GTEST_SKIP() << "OCTAVO_CORPUS does not name the real " \
                  "models"
