#pragma once

#include "graph/quantize_rule.h"

namespace octavo {

/// Gives the rule of a fully connected layer its alternative with a range for each token.
QuantizeRule WithTokenRule(QuantizeRule rule, const RuleContext& context);

/// The weights of a layer with a range for each token, or of a table.
QuantizedWeights StoredRows(const Node& node);

}  // namespace octavo
