// Einsum, as transposes, sums and matrix products.

#include <algorithm>

#include "core/limits.h"
#include "core/shape.h"
#include "formats/onnx/import/importer.h"
#include "formats/onnx/import/layers.h"

namespace octavo::onnx_io {
namespace {

/// A letter for each axis. The axes of an ellipsis get characters that are no letters, counted
/// from its last, so that they broadcast as NumPy's do.
using Labels = std::string;

struct LabelledValue {
  Value value;
  Labels labels;
};

bool HasLabel(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }

/// Those of `labels` that `others` has, or those that it lacks.
Labels Filtered(Labels labels, const Labels& others, bool present) {
  std::erase_if(labels, [&](char label) { return HasLabel(others, label) != present; });
  return labels;
}

/// How many axes a term names by a letter.
int CountLetters(const std::string& text) {
  return static_cast<int>(text.size()) - (text.find("...") == std::string::npos ? 0 : 3);
}

Labels ParseLabels(std::string text, int ellipsis_rank) {
  const size_t dots = text.find("...");
  if (dots != std::string::npos) text.erase(dots, 3);
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  OCTAVO_REQUIRE(std::ranges::all_of(text, is_letter), "a term may hold letters and one ellipsis");
  static_assert(kMaxRank < 'A');
  for (int i = 1; dots != std::string::npos && i <= ellipsis_rank; ++i) {
    text.insert(dots, 1, static_cast<char>(i));
  }
  return text;
}

struct Equation {
  std::vector<LabelledValue> terms;
  Labels output;
};

Equation ParseEquation(const NodeImport& in, std::string text) {
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  const std::string left = text.substr(0, arrow) + ",";
  const Values& inputs = in.inputs();
  OCTAVO_REQUIRE(std::ranges::count(left, ',') == std::ssize(inputs),
                 "it needs a term for each of ", inputs.size(), " inputs");
  Equation equation;
  Labels all;
  int ellipsis_rank = 0;
  size_t begin = 0;
  for (const Value& input : inputs) {
    const std::string term = left.substr(begin, left.find(',', begin) - begin);
    begin += term.size() + 1;
    const int unnamed = in.RankOf(input) - CountLetters(term);
    equation.terms.push_back({input, ParseLabels(term, unnamed)});
    OCTAVO_REQUIRE(std::ssize(equation.terms.back().labels) == in.RankOf(input), "the term ",
                   Quote(term), " does not fit the shape ", in.DeclaredShape(input));
    ellipsis_rank = std::max(ellipsis_rank, unnamed);
    all += equation.terms.back().labels;
  }
  std::string output = "...";
  for (char label = 'A'; label <= 'z'; ++label) {
    if (std::ranges::count(all, label) == 1) output += label;
  }
  equation.output =
      ParseLabels(arrow == std::string::npos ? output : text.substr(arrow + 2), ellipsis_rank);
  for (const char label : equation.output) {
    OCTAVO_REQUIRE(HasLabel(all, label) && std::ranges::count(equation.output, label) == 1,
                   "the output's letter ", label, " repeats, or is in no term");
  }
  return equation;
}

Value Permuted(NodeImport& in, const Value& x, const Shape& axes) {
  return std::ranges::is_sorted(axes) ? x : in.Transpose(x, axes);
}

/// With its axes in this order, and an axis of length 1 for each label that it lacks.
Value Arranged(NodeImport& in, const LabelledValue& term, const Labels& order) {
  Shape axes;
  for (const char label : Filtered(order, term.labels, true)) {
    axes.push_back(static_cast<int64_t>(term.labels.find(label)));
  }
  Value x = Permuted(in, term.value, axes);
  for (int64_t axis = 0; axis < std::ssize(order); ++axis) {
    if (HasLabel(term.labels, order[axis])) continue;
    x = in.Apply("expand_dims", {x}, {{"axis", FormatAttribute(axis)}});
  }
  return x;
}

/// Makes one axis of `count` neighbours.
Value MergedAxes(NodeImport& in, Value x, size_t first, size_t count) {
  for (size_t i = 1; i < count; ++i) {
    Shape codes(first, 0);
    codes.insert(codes.end(), {-3, -2});
    x = in.Reshape(x, codes);
  }
  return x;
}

/// Takes the diagonal wherever a label repeats.
LabelledValue WithoutRepeats(NodeImport& in, LabelledValue term) {
  for (const char label : Labels(term.labels)) {
    const size_t first = term.labels.find(label);
    const size_t second = term.labels.rfind(label);
    if (first == second) continue;
    const Shape& shape = in.DeclaredShape(term.value);
    OCTAVO_REQUIRE(Unify({shape[first]}, {shape[second]}), "the shape ", shape,
                   " has no diagonal along ", label);
    Shape axes = {static_cast<int64_t>(first), static_cast<int64_t>(second)};
    Labels labels(1, label);
    for (size_t axis = 0; axis < term.labels.size(); ++axis) {
      if (axis == first || axis == second) continue;
      axes.push_back(static_cast<int64_t>(axis));
      labels += term.labels[axis];
    }
    const Value x = Permuted(in, term.value, axes);
    const Value step = in.ApplyScalar("_plus_scalar", in.Extent(x, 0), 1);
    const Value places = in.Apply("broadcast_mul", {in.Indices(x, 0), step});
    term = {in.Apply("take", {MergedAxes(in, x, 0, 2), places}, {{"mode", "raise"}}), labels};
  }
  return term;
}

/// Summed over each label that is not `needed`.
LabelledValue SummedTo(NodeImport& in, const LabelledValue& term, const Labels& needed) {
  Shape axes;
  for (int64_t axis = 0; axis < std::ssize(term.labels); ++axis) {
    if (!HasLabel(needed, term.labels[axis])) axes.push_back(axis);
  }
  if (axes.empty()) return term;
  return {in.Reduce("sum", term.value, axes, false), Filtered(term.labels, needed, true)};
}

/// The labels of `other` that `term` does not merely broadcast along.
Labels SharedLabels(const NodeImport& in, const LabelledValue& term, const LabelledValue& other) {
  Labels shared = Filtered(other.labels, term.labels, true);
  std::erase_if(shared, [&](char label) {
    return in.DeclaredShape(term.value)[term.labels.find(label)] == 1 &&
           in.DeclaredShape(other.value)[other.labels.find(label)] > 1;
  });
  return shared;
}

/// As one fully connected layer. The weights' labels are all summed or their own.
LabelledValue TimesWeights(NodeImport& in, const LabelledValue& data, const LabelledValue& weights,
                           const Labels& summed) {
  const Labels rows = Filtered(data.labels, summed, false);
  const Labels columns = Filtered(weights.labels, summed, false);
  const Value arranged = Arranged(in, weights, summed + columns);
  const Shape sizes(in.ShapeOf(arranged).begin() + std::ssize(summed), in.ShapeOf(arranged).end());
  const Value matrix = in.Reshape(arranged, {-1, NumElements(sizes)});
  const Value product = MatrixProduct(
      in, MergedAxes(in, Arranged(in, data, rows + summed), rows.size(), summed.size()), matrix);
  Shape codes(rows.size(), 0);
  codes.insert(codes.end(), sizes.begin(), sizes.end());
  return {columns.size() == 1 ? product : in.Reshape(product, codes), rows + columns};
}

/// The last label that only one side has gives its rows or columns. The others are batch axes, so
/// no size needs to be known.
LabelledValue TimesMatrices(NodeImport& in, const LabelledValue& a, const LabelledValue& b,
                            const Labels& summed) {
  const auto last_own = [](const LabelledValue& term, const LabelledValue& other) {
    const Labels own = Filtered(term.labels, other.labels, false);
    return own.empty() ? own : own.substr(own.size() - 1);
  };
  const Labels row = last_own(a, b);
  const Labels column = last_own(b, a);
  const Labels batch =
      Filtered(a.labels + Filtered(b.labels, a.labels, false), summed + row + column, false);
  // No term has this label, so it stands for an axis of length 1.
  const auto or_one = [](const Labels& label) { return label.empty() ? "~" : label; };
  const Value left = MergedAxes(in, Arranged(in, a, batch + or_one(row) + summed), batch.size() + 1,
                                summed.size());
  const Value right =
      MergedAxes(in, Arranged(in, b, batch + summed + or_one(column)), batch.size(), summed.size());
  Value product = in.Apply("_npi_matmul", {left, right});
  Shape ones;
  if (row.empty()) ones.push_back(-2);
  if (column.empty()) ones.push_back(-1);
  if (!ones.empty()) {
    product =
        in.Apply("squeeze", {product}, {{"axis", FormatAttribute(ones)}, {"allow_scalar", "True"}});
  }
  return {product, batch + row + column};
}

LabelledValue Contracted(NodeImport& in, const LabelledValue& first, const LabelledValue& second,
                         const Labels& needed) {
  LabelledValue a = SummedTo(in, first, needed + SharedLabels(in, first, second));
  LabelledValue b = SummedTo(in, second, needed + SharedLabels(in, second, a));
  a = SummedTo(in, a, needed + b.labels);
  if (ConstantOf(a.value) != nullptr) std::swap(a, b);
  const Labels shared = Filtered(a.labels, b.labels, true);
  const Labels summed = Filtered(shared, needed, false);
  if (summed.empty() || in.TypeOf(a.value) != DType::kFloat32) {
    const Labels all = a.labels + Filtered(b.labels, a.labels, false);
    const Value product = in.Apply("broadcast_mul", {Arranged(in, a, all), Arranged(in, b, all)});
    return SummedTo(in, {product, all}, needed);
  }
  const Tensor* weights = ConstantOf(b.value);
  const bool is_layer = weights != nullptr && weights->size() > 0 && shared == summed &&
                        b.labels.size() > shared.size();
  return is_layer ? TimesWeights(in, a, b, summed) : TimesMatrices(in, a, b, summed);
}

Values Einsum(NodeImport& in) {
  const std::string text = in.Attribute<std::string>("equation");
  const auto [terms, output] =
      WithContext("the equation " + Quote(text), [&] { return ParseEquation(in, text); });
  // How many of the terms that are still to come have each label.
  std::map<char, int> later;
  for (const LabelledValue& term : terms) {
    for (const char label : term.labels) ++later[label];
  }
  LabelledValue result;
  for (const LabelledValue& term : terms) {
    for (const char label : term.labels) --later[label];
    Labels needed = output;
    for (const auto& [label, count] : later) needed.append(count > 0 ? 1 : 0, label);
    const LabelledValue next = WithoutRepeats(in, term);
    result = result.value.node == nullptr ? SummedTo(in, next, needed)
                                          : Contracted(in, result, next, needed);
  }
  return {Arranged(in, result, output)};
}

}  // namespace

void AddEinsumRule(ImportRules& rules) { rules["Einsum"] = Einsum; }

}  // namespace octavo::onnx_io
