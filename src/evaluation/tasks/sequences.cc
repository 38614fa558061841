#include "evaluation/tasks/sequences.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace octavo {
namespace {

std::vector<int64_t> TopClassOfEachStep(const Tensor& output) {
  std::vector<int64_t> tops;
  for (int64_t at = 0; at < output.size(); at += output.shape().back()) {
    const std::span scores = output.values<float>().subspan(at, output.shape().back());
    tops.push_back(std::ranges::max_element(scores) - scores.begin());
  }
  return tops;
}

}  // namespace

std::optional<int64_t> FindBlank(const Tensor& output) {
  constexpr int64_t kFewest = 8;
  const Shape& shape = output.shape();
  if (output.rank() != 3 || std::min(shape[0], shape[1]) != 1 || shape[0] * shape[1] < kFewest ||
      shape[2] < kFewest) {
    return std::nullopt;
  }
  const std::vector<int64_t> tops = TopClassOfEachStep(output);
  const int64_t last = shape[2] - 1;
  const int64_t blank = std::ranges::count(tops, 0) >= std::ranges::count(tops, last) ? 0 : last;
  return 4 * std::ranges::count(tops, blank) >= std::ssize(tops) ? std::optional(blank)
                                                                 : std::nullopt;
}

std::vector<int64_t> DecodeSymbols(const Tensor& output, int64_t blank) {
  std::vector<int64_t> symbols = TopClassOfEachStep(output);
  symbols.erase(std::ranges::unique(symbols).begin(), symbols.end());
  std::erase(symbols, blank);
  return symbols;
}

int64_t EditDistance(std::span<const int64_t> a, std::span<const int64_t> b) {
  std::vector<int64_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const int64_t symbol : a) {
    int64_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const int64_t least =
          std::min({diagonal + (symbol != b[j - 1] ? 1 : 0), row[j] + 1, row[j - 1] + 1});
      diagonal = std::exchange(row[j], least);
    }
  }
  return row.back();
}

}  // namespace octavo
