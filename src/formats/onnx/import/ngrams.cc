// TfIdfVectorizer, on integer tokens.

#include <algorithm>

#include "core/shape.h"
#include "formats/onnx/import/formulas.h"

namespace octavo::onnx_io {
namespace {

/// Each length and skip adds nodes of its own.
constexpr int64_t kLongestGram = 32;

/// How often each row of `grams` comes in each row of `tokens`, with its entries `step` apart.
Term CountGrams(const Term& tokens, const Term& grams, int64_t length, int64_t step) {
  std::optional<Term> matches;
  for (int64_t i = 0; i < length; ++i) {
    const int64_t after = (length - 1 - i) * step;
    const OptionalInts end = {std::nullopt, after == 0 ? std::nullopt : std::optional(-after)};
    const Term shifted = tokens.Apply(
        "slice", {},
        {{"begin", FormatAttribute(Shape{0, i * step})}, {"end", FormatAttribute(end)}});
    const Term equal = shifted.Unsqueeze(2).Is("equal", grams.At(1, i).Squeeze(1));
    matches = matches ? *matches * equal : equal;
  }
  return matches->Cast(DType::kFloat32).Reduce("sum", {1});
}

/// The counts of the pool's grams of one length, which lie in `pool`.
Term CountsOfLength(NodeImport& in, const Term& tokens, const Shape& pool, int64_t length) {
  OCTAVO_REQUIRE(std::ssize(pool) % length == 0, "ngram_counts does not fit the pool");
  const Term grams = tokens.List(pool).Reshape({-1, length});
  Term counts = CountGrams(tokens, grams, length, 1);
  for (int64_t skip = 1; length > 1 && skip <= in.Attribute<int64_t>("max_skip_count"); ++skip) {
    counts = counts + CountGrams(tokens, grams, length, skip + 1);
  }
  const bool is_wanted = length >= in.Attribute<int64_t>("min_gram_length") &&
                         length <= in.Attribute<int64_t>("max_gram_length");
  return is_wanted ? counts : counts.Apply("zeros_like");
}

Values TfIdfVectorizer(NodeImport& in) {
  const std::string& mode = in.Attribute<std::string>("mode");
  const Shape& pool = in.Attribute<Shape>("pool_int64s");
  const Shape& columns = in.Attribute<Shape>("ngram_indexes");
  Shape starts = in.Attribute<Shape>("ngram_counts");
  starts.push_back(std::ssize(pool));
  OCTAVO_REQUIRE(mode == "TF" || mode == "IDF" || mode == "TFIDF", "unknown mode ", Quote(mode));
  OCTAVO_REQUIRE(starts.front() == 0 && std::ranges::is_sorted(starts) && !pool.empty() &&
                     !columns.empty() && std::ranges::min(columns) >= 0,
                 "ngram_counts and ngram_indexes do not fit the pool");
  OCTAVO_REQUIRE(std::ssize(starts) <= kLongestGram + 1 &&
                     in.Attribute<int64_t>("max_skip_count") <= kLongestGram,
                 "its grams or skips are past the limit of ", kLongestGram);

  const bool is_one_row = in.RankOf(in.Input(0)) == 1;
  Term tokens = TermOf(in, in.Cast(in.Input(0), DType::kInt64));
  if (is_one_row) tokens = tokens.Unsqueeze(0);
  std::vector<Term> parts;
  for (int64_t length = 1; length < std::ssize(starts); ++length) {
    const Shape grams(pool.begin() + starts[length - 1], pool.begin() + starts[length]);
    if (!grams.empty()) parts.push_back(CountsOfLength(in, tokens, grams, length));
  }
  const Term counts = Concatenated(parts, 1);
  const Term width = tokens.List({std::ranges::max(columns)}) + 1;
  Term result = tokens.Number(0)
                    .ExpandTo(Concatenated({tokens.Extent(0), width}, 0))
                    .Apply("onnx_ScatterElements",
                           {tokens.List(columns).ExpandTo(counts.Dimensions()), counts},
                           {{"axis", "1"}, {"reduction", "add"}});
  if (mode == "IDF") result = result.Is("greater", 0);
  if (mode != "TF" && in.HasAttribute("weights")) {
    const auto& weights = in.Attribute<std::vector<float>>("weights");
    result = result * result.Constant(Tensor({std::ssize(weights)}, weights));
  }
  return {is_one_row ? result.Squeeze(0) : result};
}

}  // namespace

void AddNgramRule(ImportRules& rules) { rules["TfIdfVectorizer"] = TfIdfVectorizer; }

}  // namespace octavo::onnx_io
