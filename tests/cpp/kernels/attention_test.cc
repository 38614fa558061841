#include "kernels/tokens/attention.h"

#include <algorithm>
#include <cmath>

#include "cases.h"
#include "core/parallel.h"
#include "support/testing.h"

namespace octavo::kernels {
namespace {

/// Attention over whole sequences, as (batch, tokens, channels).
struct AttentionProblem {
  AttentionHeads heads;
  Tensor query;
  Tensor key;
  Tensor value;
  std::vector<Tensor> terms;

  AttentionProblem(const AttentionHeads& sizes, int64_t batch, int64_t queries, int64_t keys)
      : heads(sizes),
        query(RandomFloats({batch, queries, sizes.heads * sizes.key_size}, 1)),
        key(RandomFloats({batch, keys, sizes.key_heads * sizes.key_size}, 2)),
        value(RandomFloats({batch, keys, sizes.key_heads * sizes.value_size}, 3)) {}

  int64_t batch() const { return query.shape()[0]; }
  int64_t queries() const { return query.shape()[1]; }
  int64_t keys() const { return key.shape()[1]; }
  Tensor Zeros() const {
    return {DType::kFloat32, {batch(), queries(), heads.heads * heads.value_size}};
  }

  Tensor Run() const {
    std::vector<AttendedSequence> sequences;
    for (int64_t i = 0; i < batch(); ++i)
      sequences.push_back({i, {i * queries(), queries()}, {i * keys(), keys()}});
    std::vector<ScoreTerm> added;
    for (const Tensor& term : terms) added.emplace_back(term.values<float>().data(), term.shape());
    const auto rows = [](const Tensor& x) {
      return ConstRows{x.values<float>().data(), x.shape()[2]};
    };
    const size_t bytes = AttentionScratchBytes(BestRowKernels(), heads, keys());
    Tensor scratch(DType::kUInt8, {static_cast<int64_t>(bytes) * AvailableThreads()});
    std::ranges::fill(scratch.values<uint8_t>(), 0xFF);
    Tensor y = Zeros();
    RunAttention(BestRowKernels(),
                 {heads, rows(query), rows(key), rows(value), added, sequences,
                  Rows{y.values<float>().data(), y.shape()[2]}},
                 static_cast<std::byte*>(scratch.data()), bytes);
    return y;
  }

  static double At(const Tensor& x, std::initializer_list<int64_t> index) {
    int64_t place = 0;
    const int64_t* size = x.shape().data();
    for (const int64_t i : index) {
      place = place * *size + i % *size;
      ++size;
    }
    return static_cast<const float*>(x.data())[place];
  }

  /// A query that sees only -inf gives zeros.
  std::vector<double> Weights(int64_t sequence, int64_t head, int64_t from) const {
    const int64_t shared = head / (heads.heads / heads.key_heads);
    std::vector<double> weights;
    for (int64_t to = 0; to < keys(); ++to) {
      double score = 0;
      for (int64_t i = 0; i < heads.key_size; ++i) {
        score += heads.scale * At(query, {sequence, from, head * heads.key_size + i}) *
                 At(key, {sequence, to, shared * heads.key_size + i});
      }
      for (const Tensor& term : terms) score += At(term, {sequence, head, from, to});
      weights.push_back(score);
    }
    const double highest = std::ranges::max(weights);
    double sum = 0;
    for (double& weight : weights)
      sum += weight = std::isinf(highest) ? 0 : std::exp(weight - highest);
    for (double& weight : weights) weight /= std::max(sum, 1.0);
    return weights;
  }

  Tensor Expected() const {
    Tensor y = Zeros();
    float* entry = y.values<float>().data();
    for (int64_t row = 0; row < batch() * queries(); ++row) {
      for (int64_t head = 0; head < heads.heads; ++head) {
        const std::vector<double> weights = Weights(row / queries(), head, row % queries());
        const int64_t first = head / (heads.heads / heads.key_heads) * heads.value_size;
        for (int64_t i = 0; i < heads.value_size; ++i) {
          double sum = 0;
          for (int64_t to = 0; to < keys(); ++to)
            sum += weights[to] * At(value, {row / queries(), to, first + i});
          *entry++ = static_cast<float>(sum);
        }
      }
    }
    return y;
  }
};

/// It hides about a third of its entries.
Tensor RandomMask(const Shape& shape, int seed) {
  Tensor mask = RandomFloats(shape, seed);
  for (float& entry : mask.values<float>()) entry = entry < -0.3F ? -INFINITY : 0;
  return mask;
}

OCTAVO_TEST_ON_EVERY_TARGET(Attention);

TEST_P(Attention, MatchesTheFormulaWithAnyHeadsMasksAndBiases) {
  for (int seed = 0; seed < 30; ++seed) {
    const int64_t key_heads = Between(1, 2);
    const auto size = [&] { return seed % 5 == 0 ? 32 : Between(1, 40); };
    AttentionProblem problem({key_heads * Between(1, 2), key_heads, size(), size(), 0.7F},
                             Between(1, 2), Between(1, 28), Between(1, 40));
    const auto broadcast = [&] {
      Shape shape = {problem.batch(), problem.heads.heads, problem.queries(), problem.keys()};
      for (int64_t& length : shape) length = Between(0, 2) == 0 ? 1 : length;
      return shape;
    };
    if (seed % 3 > 0) problem.terms.push_back(RandomMask(broadcast(), seed));
    if (seed % 2 > 0) problem.terms.push_back(RandomFloats(broadcast(), seed, -3, 3));
    const ThreadScope team(static_cast<int>(Between(1, 2)));
    ASSERT_TRUE(Near(problem.Run(), problem.Expected(), 1e-5)) << seed;
  }
}

TEST_P(Attention, ProductsOfWordsStayFarAboveTheNoiseOfInt8) {
  for (int seed = 0; seed < 12; ++seed) {
    const auto size = [&] { return seed % 4 == 0 ? 32 : Between(1, 40); };
    AttentionProblem problem({2, 1, size(), size(), 0.7F, /*may_round=*/true}, 1, Between(1, 28),
                             Between(80, 120));
    if (seed % 2 > 0) problem.terms.push_back(RandomMask({1, 1, 1, problem.keys()}, seed));
    const double closeness = SqnrDb(problem.Run(), problem.Expected());
    EXPECT_GT(closeness, 68.5) << seed;
    // Floats would be closer still.
    EXPECT_LT(closeness, 100) << seed;
  }
}

TEST_P(Attention, NoSumOfWordsOverflows) {
  // Equal rows reach the bounds of both products, and so does a single loud channel.
  for (const int64_t size : {1, 64}) {
    for (const int64_t keys : {49, 2048}) {
      AttentionProblem problem({1, 1, size, size, 0.01F, /*may_round=*/true}, 1, 2, keys);
      for (Tensor* x : {&problem.query, &problem.key, &problem.value})
        std::ranges::fill(x->values<float>(), -3);
      std::fill_n(problem.key.values<float>().begin(), size, -2);
      EXPECT_TRUE(NearRelative(problem.Run(), problem.Expected(), 1e-3)) << size << " " << keys;
    }
  }
}

TEST_P(Attention, NanReachesWhatItWouldInFloat) {
  for (Tensor AttentionProblem::* part :
       {&AttentionProblem::query, &AttentionProblem::key, &AttentionProblem::value}) {
    AttentionProblem problem({2, 2, 8, 8, 1}, 1, 3, 60);
    (problem.*part).values<float>()[19] = NAN;
    const Tensor in_float = problem.Run();
    problem.heads.may_round = true;
    EXPECT_TRUE(std::isnan(in_float.values<float>()[19]));
    EXPECT_TRUE(Near(problem.Run(), in_float, 1e-3));
  }
}

TEST_P(Attention, HiddenKeysChangeNoBitWhereverTheyLie) {
  const AttentionProblem alone({2, 2, 16, 16, 0.25F}, 1, 5, 19);
  for (const float hiding : {-1e4F, std::numeric_limits<float>::lowest(), -INFINITY}) {
    for (const int64_t left : {0, 3, 22}) {
      AttentionProblem padded(alone.heads, 1, 5, 41);
      std::ranges::copy(alone.key.values<float>(), &padded.key.values<float>()[32 * left]);
      std::ranges::copy(alone.value.values<float>(), &padded.value.values<float>()[32 * left]);
      std::vector<float> mask(41, hiding);
      std::fill_n(&mask[left], 19, 0);
      padded.terms.emplace_back(Shape{1, 1, 1, 41}, mask);
      EXPECT_TRUE(SameBits(padded.Run(), alone.Run())) << hiding << " " << left;
    }
  }
}

TEST_P(Attention, AFiniteMaskOnEveryKeyHidesNone) {
  AttentionProblem problem({1, 1, 8, 8, 1}, 1, 3, 9);
  problem.terms.emplace_back(Shape{1, 1, 1, 9}, std::vector(9, -1e4F));
  // Scores near -1e4 are floats that lie 1e-3 apart.
  EXPECT_TRUE(Near(problem.Run(), problem.Expected(), 1e-3));
}

TEST_P(Attention, ScratchGrowsLinearlyWithTheLength) {
  const AttentionHeads heads = {12, 12, 64, 64};
  EXPECT_LE(AttentionScratchBytes(BestRowKernels(), heads, 10240),
            10 * AttentionScratchBytes(BestRowKernels(), heads, 1024));
}

}  // namespace
}  // namespace octavo::kernels
