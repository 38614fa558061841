#include "calibration/tokens.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/shape.h"
#include "graph/axis_roles.h"

namespace octavo {
namespace {

/// nullopt if the model takes no other length.
std::optional<GraphFacts> FactsAtLength(const Graph& graph, const Tokens& tokens,
                                        const Sample& sample, int64_t length) {
  ShapeMap shapes = InputShapes(graph, sample);
  for (auto& [name, shape] : shapes) {
    const auto first = shape.begin() + std::min(tokens.axis, Rank(shape));
    const auto axis = std::find(first, shape.end(), tokens.Length(sample));
    if (axis != shape.end()) *axis = length;
  }
  try {
    return Infer(graph, WithShapes(shapes));
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Where the length is fixed, any axis that is as long counts, unless it holds the channels.
std::vector<int> AxesOfLength(const Shape& shape, int64_t length, const AxisRoles& roles) {
  std::vector<int> axes;
  for (int axis = 0; axis < Rank(shape); ++axis) {
    const bool holds_channels = axis == roles.channel && Rank(shape) <= 3;
    if (shape[axis] == length && Rank(shape) > 1 && !holds_channels) axes.push_back(axis);
  }
  return axes;
}

}  // namespace

std::vector<int64_t> Tokens::RealPlaces(const Sample& sample) const {
  const int64_t length = Length(sample);
  const Tensor marks = mask ? sample.inputs[mask->input].As(DType::kFloat64) : Tensor();
  const auto is_real = [&](int64_t place) {
    if (marks.size() == 0) return true;
    // A model with a fixed batch size gets several copies of the row.
    const std::span<const double> row = marks.values<double>();
    if (mask->kind == PaddingMask::Kind::kLength) return static_cast<double>(place) < row[0];
    if (place >= marks.size()) return true;
    return (row[place] == mask->mark) == (mask->kind == PaddingMask::Kind::kMarksReal);
  };
  std::vector<int64_t> places;
  for (int64_t place = 0; place < length; ++place) {
    if (is_real(place)) places.push_back(place);
  }
  return places;
}

std::vector<std::vector<int>> TokenAxes(const Graph& graph, const Tokens& tokens,
                                        const Sample& sample) {
  const int64_t length = tokens.Length(sample);
  const GraphFacts facts = Infer(graph, WithShapes(InputShapes(graph, sample)));
  // An axis can have this length by chance, but then it does not follow it to another.
  int64_t other_length = length + 1;
  std::optional<GraphFacts> other = FactsAtLength(graph, tokens, sample, other_length);
  if (!other && length > 2) other = FactsAtLength(graph, tokens, sample, other_length = length - 1);

  const std::vector<AxisRoles> roles =
      other ? std::vector<AxisRoles>() : FindAxisRoles(graph, facts);
  std::vector<std::vector<int>> axes(graph.num_values());
  for (const NodePtr& node : graph.nodes()) {
    for (const Value& value : OutputsOf(node)) {
      const Shape shape = facts[value].shape.value_or(Shape());
      std::vector<int>& found = axes[graph.IdOf(value)];
      if (!other) {
        if (!node->is_constant()) found = AxesOfLength(shape, length, roles[graph.IdOf(value)]);
        continue;
      }
      const Shape changed = (*other)[value].shape.value_or(Shape());
      for (int axis = 0; axis < std::min(Rank(shape), Rank(changed)); ++axis) {
        if (shape[axis] == length && changed[axis] == other_length) found.push_back(axis);
      }
    }
  }
  return axes;
}

Tensor KeepPlaces(Tensor tensor, std::span<const int> axes, std::span<const int64_t> places) {
  for (const int axis : axes) {
    Shape shape = tensor.shape();
    if (axis >= tensor.rank() || shape[axis] <= (places.empty() ? 0 : places.back())) continue;
    const int64_t length = std::exchange(shape[axis], std::ssize(places));
    if (length == shape[axis]) continue;
    Tensor kept = Tensor::Uninitialized(tensor.dtype(), shape);
    const size_t run = Product(shape, axis + 1, Rank(shape)) * SizeOf(tensor.dtype());
    const auto* from = static_cast<const char*>(tensor.data());
    auto* to = static_cast<char*>(kept.data());
    for (int64_t left = kept.size() > 0 ? Product(shape, 0, axis) : 0; left > 0; --left) {
      for (const int64_t place : places) {
        std::memcpy(to, from + place * run, run);
        to += run;
      }
      from += length * run;
    }
    tensor = std::move(kept);
  }
  return tensor;
}

}  // namespace octavo
