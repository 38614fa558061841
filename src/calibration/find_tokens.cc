#include <algorithm>
#include <cmath>
#include <numeric>

#include "calibration/running.h"
#include "calibration/tokens.h"
#include "core/shape.h"

namespace octavo {
namespace {

using MaskKind = PaddingMask::Kind;

/// What a mask that is added to attention scores holds at padded places, and the least that it may.
constexpr double kAddedPadding = -1e4;
constexpr double kWeakestAddedPadding = -100;
/// A hidden token may move the outputs by this share of what a shown one does, since in a
/// quantized model it can still move a range.
constexpr double kMostLeak = 0.03;

std::vector<double> NumbersOf(const Tensor& tensor) {
  const Tensor numbers = tensor.As(DType::kFloat64);
  return {numbers.values<double>().begin(), numbers.values<double>().end()};
}

bool HoldsFloats(const Tensor& tensor) { return tensor.dtype() == DType::kFloat32; }

bool HoldsOnlyMarks(const Tensor& tensor) {
  return std::ranges::all_of(NumbersOf(tensor), [](double value) {
    return value == 0 || value == 1 || value <= kWeakestAddedPadding;
  });
}

/// Ids or vectors, with the tokens on that axis.
bool CouldHoldTokens(const Tensor& input, int axis) {
  return input.rank() > axis && input.rank() <= 3 && input.shape()[axis] > 1 &&
         (axis == 1 || (input.rank() > 1 && input.shape()[1] == 1)) && !HoldsOnlyMarks(input);
}

/// A copy with `edit(value, place)` for each element, where a place has `run` elements in a row.
template <class Edit>
Tensor EditedByPlace(const Tensor& tensor, int64_t length, int64_t run, Edit edit) {
  std::vector<double> numbers = NumbersOf(tensor);
  for (int64_t i = 0; i < tensor.size(); ++i) numbers[i] = edit(numbers[i], i / run % length);
  return Tensor(tensor.shape(), numbers).As(tensor.dtype());
}

/// Tries on one sample whether an input hides tokens from the model.
class MaskProbe {
 public:
  MaskProbe(const Graph& graph, const Sample& sample, const Tokens& tokens)
      : graph_(graph), inputs_(sample.inputs), tokens_(tokens), length_(tokens.Length(sample)) {}

  std::optional<PaddingMask> Find() {
    for (int input = 0; input < std::ssize(inputs_); ++input) {
      if (input == tokens_.input) continue;
      if (const std::optional<PaddingMask> mask = AsMarks(input)) return mask;
      if (IsLength(input)) return PaddingMask{input, MaskKind::kLength};
    }
    return AsPaddingId();
  }

 private:
  using Tensors = std::vector<Tensor>;

  const Tensor& content() const { return inputs_[tokens_.input]; }
  int64_t rows() const { return content().shape()[1 - tokens_.axis]; }

  std::optional<PaddingMask> AsMarks(int input) {
    const Tensor& marks = inputs_[input];
    if (marks.size() != rows() * length_ || std::ranges::count(marks.shape(), length_) == 0 ||
        !HoldsOnlyMarks(marks)) {
      return std::nullopt;
    }
    const auto hides = [&](double real, double padded) {
      const auto hiding = [&](int64_t hidden) {
        return EditedByPlace(marks, length_, 1, [&](double, int64_t place) {
          return place == hidden ? padded : real;
        });
      };
      // Some models take padding only at the end, and a causal one ignores the end in any case.
      return Hides(input, hiding(length_ - 1), hiding(-1), length_ - 1) ||
             Hides(input, hiding(0), hiding(-1), 0);
    };
    if (hides(1, 0)) return PaddingMask{input, MaskKind::kMarksPadding};
    if (hides(0, 1) || (HoldsFloats(marks) && hides(0, kAddedPadding))) {
      return PaddingMask{input, MaskKind::kMarksReal};
    }
    return std::nullopt;
  }

  bool IsLength(int input) {
    const Tensor& counts = inputs_[input];
    if (counts.size() != rows() || rows() == 0) return false;
    const double count = NumbersOf(counts)[0];
    if (count < 0 || count > static_cast<double>(length_) || count != std::floor(count)) {
      return false;
    }
    const auto counting = [&](int64_t real) {
      return EditedByPlace(counts, 1, 1, [&](double, int64_t) { return real; });
    };
    return Hides(input, counting(length_ - 1), counting(length_), length_ - 1);
  }

  /// For a model that makes its mask from the ids: ending on the padding's id is as good as
  /// ending a token sooner.
  std::optional<PaddingMask> AsPaddingId() {
    if (HoldsFloats(content()) || content().rank() != 2 || length_ < 3) return std::nullopt;
    const int64_t last = length_ - 1;
    Tensors shorter;
    for (const Tensor& input : inputs_) shorter.push_back(Without(input, last));
    const Tensors expected = Run(shorter, -1);
    if (expected.empty()) return std::nullopt;
    const std::vector<double> ids = NumbersOf(content());
    const auto change_from = [&](double id) {
      Tensors inputs = inputs_;
      inputs[tokens_.input] = WithToken(last, [&](double) { return id; });
      return Distance(Run(inputs, last), expected);
    };
    const std::vector<double> candidates = {0, 1, ids.back()};
    std::vector<double> changes(candidates.size());
    std::ranges::transform(candidates, changes.begin(), change_from);
    const auto [least, most] = std::ranges::minmax_element(changes);
    // A causal model gives rounding errors alone, whatever the last id.
    const bool heeds_last = *most > 1e-4 * Distance(expected, {});
    if (!heeds_last || !(*least < kMostLeak * *most)) return std::nullopt;
    return PaddingMask{tokens_.input, MaskKind::kMarksPadding, candidates[least - changes.begin()]};
  }

  bool Hides(int input, const Tensor& hiding, const Tensor& showing, int64_t place) {
    const auto effect_under = [&](const Tensor& mask) {
      Tensors inputs = inputs_;
      inputs[input] = mask;
      const Tensors before = Run(inputs, place);
      inputs[tokens_.input] = WithToken(place, [&](double value) {
        return HoldsFloats(content()) ? 1 - 2 * value : static_cast<double>(value == 0);
      });
      return Distance(Run(inputs, place), before);
    };
    return effect_under(hiding) < kMostLeak * effect_under(showing);
  }

  template <class Edit>
  Tensor WithToken(int64_t at, Edit edit) const {
    const int64_t run = Product(content().shape(), tokens_.axis + 1, content().rank());
    return EditedByPlace(content(), length_, run, [&](double value, int64_t place) {
      return place == at ? edit(value) : value;
    });
  }

  /// Drops the place from every axis that may be one of tokens.
  Tensor Without(const Tensor& tensor, int64_t place) const {
    if (place < 0) return tensor;
    std::vector<int> axes;
    for (int axis = 0; axis < tensor.rank(); ++axis) {
      if (tensor.shape()[axis] == length_) axes.push_back(axis);
    }
    std::vector<int64_t> others(length_);
    std::iota(others.begin(), others.end(), 0);
    std::erase(others, place);
    return KeepPlaces(tensor, axes, others);
  }

  /// The outputs at the other places, or none if the model refuses these inputs.
  Tensors Run(const Tensors& inputs, int64_t place) {
    if (!executor_) executor_.emplace(graph_, SampleOptions());
    TensorMap named;
    for (size_t i = 0; i < inputs.size(); ++i) named[graph_.inputs()[i]->name()] = inputs[i];
    Tensors outputs;
    try {
      ForEachAlone(1, [&](size_t) { outputs = executor_->Run(executor_->OrderInputs(named)); });
    } catch (const Error&) {
      return {};
    }
    for (Tensor& output : outputs) output = Without(output, place);
    return outputs;
  }

  /// Over the outputs of like shape. NaN if `a` is missing, and its norm if `b` is.
  static double Distance(const Tensors& a, const Tensors& b) {
    double sum = a.empty() ? NAN : 0;
    for (size_t i = 0; i < a.size(); ++i) {
      if (!b.empty() && a[i].shape() != b[i].shape()) continue;
      const std::vector<double> from = NumbersOf(a[i]);
      const std::vector<double> to = b.empty() ? std::vector<double>(from.size()) : NumbersOf(b[i]);
      for (size_t j = 0; j < from.size(); ++j) {
        const double gap = from[j] - to[j];
        if (std::isfinite(gap)) sum += gap * gap;
      }
    }
    return std::sqrt(sum);
  }

  const Graph& graph_;
  const Tensors& inputs_;
  const Tokens tokens_;
  const int64_t length_;
  /// Most models have no input that could be a mask, and never need it.
  std::optional<Executor> executor_;
};

}  // namespace

bool CanShowTokens(const Sample& sample) {
  return std::ranges::any_of(sample.inputs, [](const Tensor& input) {
    return input.rank() > 3 || CouldHoldTokens(input, 1) || CouldHoldTokens(input, 0);
  });
}

std::optional<Tokens> FindTokens(const Graph& graph, std::span<const Sample> samples) {
  // The longest has the most to show, and is the likeliest to end in padding.
  const Sample* chosen = nullptr;
  for (const Sample& sample : samples) {
    if (chosen != nullptr && sample.size_bytes() <= chosen->size_bytes()) continue;
    if (CanShowTokens(sample)) chosen = &sample;
  }
  if (chosen == nullptr) return std::nullopt;
  std::optional<Tokens> unmasked;
  for (int input = 0; input < std::ssize(chosen->inputs); ++input) {
    const Tensor& content = chosen->inputs[input];
    for (const int axis : {1, 0}) {
      if (!CouldHoldTokens(content, axis)) continue;
      Tokens tokens{input, axis};
      tokens.mask = MaskProbe(graph, *chosen, tokens).Find();
      if (tokens.mask) return tokens;
      const bool holds_ids = content.dtype() == DType::kInt64 || content.dtype() == DType::kInt32;
      if (!unmasked && holds_ids && content.rank() == 2) unmasked = tokens;
    }
  }
  return unmasked;
}

}  // namespace octavo
