#include "api/quantizer_options.h"

#include <cmath>
#include <set>

#include "api/builtin_operators.h"
#include "core/check.h"
#include "graph/exclusions.h"
#include "quantizer/exclude_after.h"

namespace octavo {
namespace {

void CheckRanges(const std::map<std::string, Range>& ranges, const Graph& original,
                 const Graph& planned) {
  if (ranges.empty()) return;
  std::set<std::string> names;
  for (const Graph* graph : {&original, &planned}) {
    for (const NodePtr& node : graph->nodes()) {
      for (const Value& value : OutputsOf(node)) names.insert(NameOf(value));
      for (const Origin& origin : node->origins()) names.insert(origin.output);
    }
  }
  for (const auto& [name, range] : ranges) {
    OCTAVO_REQUIRE(names.contains(name), "there is a range for ", Quote(name),
                   ", which is no value of the model",
                   Suggestion(name, std::vector(names.begin(), names.end())));
    OCTAVO_REQUIRE(std::isfinite(range.min) && std::isfinite(range.max) && range.min <= range.max,
                   "the range of ", Quote(name), " cannot run from ", range.min, " to ", range.max);
  }
}

}  // namespace

Quantizer QuantizerFor(const Graph& original, const Graph& planned,
                       const QuantizeOptions& options) {
  const bool is_signed = options.quantized_dtype == QuantizedDType::kInt8;
  Quantizer quantizer{.registry = &Operators(), .dtype = is_signed ? DType::kInt8 : DType::kUInt8};
  PlanOptions& plan = quantizer.plan_options;
  plan.excluded_sym_names = options.excluded_sym_names;
  plan.excluded_op_names = options.excluded_op_names;
  plan.kept_float = NodesAfter(original, planned, options.exclude_after);
  plan.full_range_weights = options.target == Target::kVnni;
  plan.quantizes_all = options.quantize_mode == QuantizeMode::kFull;
  plan.original = &original;
  FindExclusions(planned, Operators(), plan);
  CheckRanges(options.ranges, original, planned);
  for (const auto& [name, range] : options.ranges)
    quantizer.observed[name] = {quantizer.dtype, range};
  return quantizer;
}

}  // namespace octavo
