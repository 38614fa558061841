#pragma once

#include <string>

#include "graph/operator.h"

namespace octavo {

/// The rule of a node whose input 0 becomes 8-bit data, and whose attributes `target` takes.
QuantizeRule UnaryRule(const RuleContext& context, std::string target,
                       OutputRange output_range = OutputRange::kCalibrated);
/// For a node whose `layout` ends in the channels. Folding leaves few of those.
QuantizeRule ChannelsLastRule();

/// Those of the attributes that are annotations or parameters of `op`.
Attributes DeclaredAttributes(const Operator& op, Attributes attributes);

}  // namespace octavo
