#include "passes/linear_map.h"

#include <algorithm>
#include <cmath>

#include "core/limits.h"
#include "core/shape.h"
#include "operator/tensor/elementwise.h"

namespace octavo {
namespace {

bool FitsFloat32(const LinearMap& map) {
  return std::ranges::all_of(map.channels, [](const ChannelScaleShift& channel) {
    constexpr double kLargest = 1e30;
    return std::abs(channel.scale) < kLargest && std::abs(channel.shift) < kLargest;
  });
}

/// What a node does to x, given its constant and whether that comes first.
std::optional<ChannelScaleShift> Arithmetic(const Node& node, double constant,
                                            bool constant_first) {
  if (IsAnyOf(node, {"_plus_scalar", "broadcast_add"})) return {{1, constant}};
  if (IsAnyOf(node, {"_mul_scalar", "broadcast_mul"})) return {{constant, 0}};
  if (IsAnyOf(node, {"_minus_scalar", "_rminus_scalar", "broadcast_sub"})) {
    return constant_first ? ChannelScaleShift{-1, constant} : ChannelScaleShift{1, -constant};
  }
  if (constant_first || constant == 0) return std::nullopt;
  return {{1 / constant, 0}};
}

std::optional<LinearMap> ScalarMap(const Node& node) {
  const std::optional<ChannelScaleShift> channel =
      Arithmetic(node, node.params<ScalarParams>().scalar, node.Is("_rminus_scalar"));
  if (!channel) return std::nullopt;
  return LinearMap{.source = node.inputs()[0], .channels = {*channel}};
}

std::optional<LinearMap> BroadcastMap(Pass& pass, const Node& node) {
  const int constant_slot = node.inputs()[0].node->is_constant() ? 0 : 1;
  const Tensor* constant = FloatConstant(node.inputs()[constant_slot]);
  if (constant == nullptr || constant->size() == 0) return std::nullopt;
  LinearMap map{.source = node.inputs()[1 - constant_slot], .channels = {}};
  const Shape data = pass.InfoOf(map.source).shape.value_or(Shape());
  if (constant->rank() > Rank(data)) return std::nullopt;
  if (constant->size() > 1) {
    const auto dim = std::ranges::find(constant->shape(), constant->size());
    if (dim == constant->shape().end()) return std::nullopt;
    map.axis = Rank(data) - static_cast<int>(constant->shape().end() - dim);
    if (map.axis == 0 || data[map.axis] != constant->size()) return std::nullopt;
  }
  for (const float value : constant->values<float>()) {
    const std::optional<ChannelScaleShift> channel = Arithmetic(node, value, constant_slot == 0);
    if (!channel) return std::nullopt;
    map.channels.push_back(*channel);
  }
  return map;
}

std::optional<LinearMap> BatchNormMap(Pass& pass, const Node& node) {
  const auto& params = node.params<BatchNormParams>();
  if (node.num_outputs() > 1 || !params.epilogue.empty()) return std::nullopt;
  std::vector<std::span<const float>> values;
  for (const char* slot : {"gamma", "beta", "moving_mean", "moving_var"}) {
    const Tensor* constant = FloatConstant(node.input(slot));
    if (constant == nullptr || constant->rank() != 1) return std::nullopt;
    values.push_back(constant->values<float>());
    if (values.back().empty() || values.back().size() != values[0].size()) return std::nullopt;
  }
  LinearMap map{.source = node.inputs()[0], .channels = {}};
  const int64_t axis = params.axis + (params.axis < 0 ? pass.RankOf(map.source).value_or(0) : 0);
  if (axis < 0 || axis >= kMaxRank) return std::nullopt;
  map.axis = static_cast<int>(axis);
  for (size_t c = 0; c < values[0].size(); ++c) {
    map.channels.push_back(
        BatchNormChannel(params, values[0][c], values[1][c], values[2][c], values[3][c]));
  }
  return map;
}

}  // namespace

bool LinearMap::has_shift() const {
  return std::ranges::any_of(channels, [](const ChannelScaleShift& c) { return c.shift != 0; });
}

bool LinearMap::FitsAxis(int other_axis, int64_t count) const {
  return is_uniform() || (axis == other_axis && std::ssize(channels) == count);
}

std::optional<LinearMap> LinearMap::Then(const LinearMap& next) const {
  if (!is_uniform() && !next.FitsAxis(axis, std::ssize(channels))) return std::nullopt;
  LinearMap both = is_uniform() ? next : *this;
  both.source = source;
  for (int64_t c = 0; c < std::ssize(both.channels); ++c) {
    both.channels[c] = {next[c].scale * (*this)[c].scale,
                        next[c].scale * (*this)[c].shift + next[c].shift};
  }
  return FitsFloat32(both) ? std::optional(both) : std::nullopt;
}

std::optional<LinearMap> LinearMapOf(Pass& pass, const NodePtr& node) {
  std::optional<LinearMap> map;
  if (node->Is("BatchNorm")) {
    map = BatchNormMap(pass, *node);
  } else if (IsAnyOf(*node, {"broadcast_add", "broadcast_sub", "broadcast_mul", "broadcast_div"})) {
    map = BroadcastMap(pass, *node);
  } else if (IsAnyOf(*node, {"_plus_scalar", "_minus_scalar", "_rminus_scalar", "_mul_scalar",
                             "_div_scalar"})) {
    map = ScalarMap(*node);
  }
  return map && FitsFloat32(*map) && pass.IsFloat32(map->source) ? map : std::nullopt;
}

}  // namespace octavo
