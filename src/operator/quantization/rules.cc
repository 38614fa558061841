#include "operator/quantization/rules.h"

#include <algorithm>
#include <utility>

#include "graph/attributes.h"

namespace octavo {

QuantizeRule UnaryRule(const RuleContext& context, std::string target, OutputRange output_range) {
  return {.target = std::move(target),
          .attributes = context.node().attributes(),
          .roles = {InputRole::kActivation},
          .output_range = output_range};
}

QuantizeRule ChannelsLastRule() {
  return QuantizeRule::StayFloat("its `layout` has the channels last");
}

Attributes DeclaredAttributes(const Operator& op, Attributes attributes) {
  std::erase_if(attributes, [&](const auto& attribute) {
    return !IsAnnotation(attribute.first) &&
           std::ranges::count(op.parameters.fields, attribute.first, &ParameterInfo::name) == 0;
  });
  return attributes;
}

}  // namespace octavo
