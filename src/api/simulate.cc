#include "octavo/simulate.h"

#include <memory>

#include "api/builtin_operators.h"
#include "core/check.h"
#include "passes/simulate.h"

namespace octavo {

Model SimulateQuantized(const Model& model) {
  OCTAVO_REQUIRE(model.is_quantized(), "only a quantized model can be simulated");
  return Model(std::make_shared<const Graph>(Simulate(model.graph(), Operators())));
}

}  // namespace octavo
