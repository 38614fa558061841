#include "graph/quantize_rule.h"

namespace octavo {

QuantizeRule MoveDataRule(const RuleContext& /*context*/) {
  return {.roles = {InputRole::kActivation},
          .output_range = OutputRange::kInherited,
          .moves_data = true};
}

}  // namespace octavo
