#include "api/dimension_names.h"

#include <algorithm>
#include <array>

#include "core/check.h"
#include "core/shape.h"
#include "formats/onnx/symbols.h"

namespace octavo {
namespace {

/// Multiples of the usual total stride, within the usual limits on a length, whose ratios and
/// differences tell every name and pair of names apart.
constexpr std::array<std::array<int64_t, 2>, 6> kTrialSizes = {
    {{32, 64}, {64, 160}, {96, 160}, {160, 288}, {224, 384}, {352, 544}}};

}  // namespace

std::vector<std::string> DeclaredNames(const Graph& graph, const std::string& name,
                                       const Value& value, const std::optional<Shape>& shape) {
  if (!shape) return {};
  onnx_io::OnnxPort port{.name = name, .shape = shape};
  Metadata own;
  if (const auto text = value.node->attributes().find(kDimensionNamesKey);
      text != value.node->attributes().end()) {
    own[onnx_io::SymbolsKey(name)] = text->second;
  }
  onnx_io::RestoreSymbols(port, own.empty() ? graph.metadata() : own);
  for (int axis = 0; axis < Rank(*shape); ++axis) {
    if ((*shape)[axis] != kUnknownDim) port.symbols[axis].clear();
  }
  return port.symbols;
}

DimensionNames::DimensionNames(const Graph& graph, const GraphFacts& facts, const InfoMap& known)
    : facts_(facts) {
  std::array<InfoMap, 2> sized = {known, known};
  for (const NodePtr& input : graph.inputs()) {
    const std::optional<Shape>& shape = facts[{input}].shape;
    const std::vector<std::string> names = DeclaredNames(graph, input->name(), {input}, shape);
    for (InfoMap& infos : sized) infos[input->name()].shape = shape;
    for (size_t axis = 0; axis < names.size(); ++axis) {
      const size_t index = std::ranges::find(names_, names[axis]) - names_.begin();
      if (names[axis].empty() || index == kTrialSizes.size()) continue;
      if (index == names_.size()) names_.push_back(names[axis]);
      for (const int trial : {0, 1}) {
        (*sized[trial][input->name()].shape)[axis] = kTrialSizes[index][trial];
      }
    }
  }
  if (names_.empty()) return;
  try {
    for (const InfoMap& infos : sized) trials_.push_back(Infer(graph, infos));
  } catch (const Error&) {
    trials_.clear();
  }
}

std::string DimensionNames::Explain(int64_t first, int64_t second) const {
  if (first <= 0 || second <= 0) return "";
  if (first == second) return Cat(first);
  const auto as_multiple = [&](const std::string& name, int64_t low, int64_t high) -> std::string {
    if (first * high != second * low) return "";
    if (first % low == 0) return first == low ? name : Cat(first / low, '*', name);
    return low % first == 0 ? Cat(name, '/', low / first) : "";
  };
  std::string text;
  for (size_t i = 0; i < names_.size() && text.empty(); ++i) {
    const auto [low, high] = kTrialSizes[i];
    text = as_multiple(names_[i], low, high);
    if (text.empty() && first - low == second - high) {
      text = Cat(names_[i], first > low ? "+" : "", first - low);
    }
  }
  for (size_t i = 0; i < names_.size(); ++i) {
    for (size_t j = i + 1; j < names_.size() && text.empty(); ++j) {
      text = as_multiple(Cat(names_[i], '*', names_[j]), kTrialSizes[i][0] * kTrialSizes[j][0],
                         kTrialSizes[i][1] * kTrialSizes[j][1]);
    }
  }
  return text;
}

std::vector<std::string> DimensionNames::Of(const Value& value) const {
  const std::optional<Shape>& shape = facts_[value].shape;
  std::vector<std::string> names(shape ? shape->size() : 0);
  if (trials_.empty()) return names;
  const Shape first = trials_[0][value].shape.value_or(Shape());
  const Shape second = trials_[1][value].shape.value_or(Shape());
  if (first.size() != second.size()) return names;
  names.resize(shape ? names.size() : first.size());
  for (size_t axis = 0; axis < names.size() && names.size() == first.size(); ++axis) {
    if (!shape || (*shape)[axis] == kUnknownDim) names[axis] = Explain(first[axis], second[axis]);
  }
  return names;
}

}  // namespace octavo
