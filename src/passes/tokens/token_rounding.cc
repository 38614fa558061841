#include "passes/tokens/token_rounding.h"

#include "graph/attributes.h"
#include "operator/nn/fully_connected.h"

namespace octavo {

RoundedTokens RoundTokens(const Registry& registry, const std::string& name, const Value& rows) {
  // A row of zeros would have none.
  constexpr float kSmallestStep = 0x1p-60F;
  const auto apply = [&](const char* op, const std::string& part, std::vector<Value> inputs,
                         Attributes attributes = {}) {
    return registry.Apply(op, name + "_token_" + part, std::move(inputs), std::move(attributes));
  };
  const auto with_scalar = [&](const char* op, const char* part, const Value& x, float scalar) {
    return apply(op, part, {x}, {{"scalar", FormatAttribute(scalar)}});
  };
  const Attributes along_rows = {{"axis", "-1"}, {"keepdims", "True"}};
  const Value low =
      with_scalar("_minimum_scalar", "low", apply("min", "min", {rows}, along_rows), 0);
  const Value high =
      with_scalar("_maximum_scalar", "high", apply("max", "max", {rows}, along_rows), 0);
  const Value step =
      with_scalar("_div_scalar", "step", apply("broadcast_sub", "span", {high, low}), 255);
  const Value scale = with_scalar("_maximum_scalar", "scale", step, kSmallestStep);
  const auto steps_in = [&](const std::string& part, const Value& x) {
    return apply("round_half_even", part, {apply("broadcast_div", part + "_real", {x, scale})});
  };
  const Value zero_point = steps_in("zero_point", apply("negative", "depth", {low}));
  const Value shifted = apply("broadcast_add", "shifted", {steps_in("steps", rows), zero_point});
  return {apply("clip", "codes", {shifted}, {{"a_min", "0"}, {"a_max", "255"}}), scale, zero_point};
}

Value TokenRowsOf(const Registry& registry, const Node& layer, const Value& data) {
  return layer.params<FullyConnectedParams>().flatten
             ? registry.Apply("Flatten", layer.name() + "_rows", {data})
             : data;
}

}  // namespace octavo
