#include "octavo/symbol.h"

#include <algorithm>
#include <mutex>

#include "api/builtin_operators.h"
#include "core/check.h"
#include "core/fork_guard.h"

namespace octavo {
namespace {

struct Scope {
  std::string prefix;
  std::map<std::string, int> counts;

  std::string Next(const std::string& stem) { return Cat(prefix, stem, counts[stem]++); }
};

thread_local std::vector<Scope> scopes;

std::string AutomaticName(std::string_view op) {
  constexpr std::string_view kContrib = "_contrib_";
  const std::string stem = ToLower(op.substr(op.starts_with(kContrib) ? kContrib.size() : 0));
  if (!scopes.empty()) return scopes.back().Next(stem);
  static std::mutex mutex;
  static Scope process;
  const ForkSafeLock lock(mutex);
  return process.Next(stem);
}

/// A value for each slot, with new variables for those that the call left out.
std::vector<Value> FillSlots(const std::vector<Slot>& slots, const std::string& node_name,
                             std::vector<Symbol> inputs,
                             const std::map<std::string, Symbol>& named) {
  std::vector<std::string> names;
  for (const Slot& slot : slots) names.push_back(slot.name);
  while (inputs.size() > slots.size() && inputs.back().size() == 0) inputs.pop_back();
  OCTAVO_REQUIRE(inputs.size() <= slots.size(), "expected ", slots.size(), " inputs (", Join(names),
                 "), got ", inputs.size());
  inputs.resize(slots.size());
  for (const auto& [name, symbol] : named) {
    if (symbol.size() == 0) continue;
    const size_t slot = std::ranges::find(names, name) - names.begin();
    OCTAVO_REQUIRE(slot < slots.size(), "it has no input ", Quote(name), "; it takes ",
                   Join(names));
    OCTAVO_REQUIRE(inputs[slot].size() == 0, "the input ", Quote(name), " is given twice");
    inputs[slot] = symbol;
  }
  std::vector<Value> values;
  for (size_t slot = 0; slot < slots.size(); ++slot) {
    const Symbol& input = inputs[slot];
    OCTAVO_REQUIRE(input.size() <= 1, "the input '", names[slot], "' is a symbol with ",
                   input.size(), " outputs; pick one by index");
    values.push_back(input.size() == 1 ? input.values()[0]
                                       : MakeVariable(Cat(node_name, '_', names[slot])));
  }
  return values;
}

/// Adds the annotations that the inputs of a call ask for.
void EnableGivenInputs(NodeSpec& spec, const std::vector<Symbol>& inputs,
                       const std::map<std::string, Symbol>& named) {
  for (const Slot& slot : spec.op->inputs) {
    if (slot.enabled_by.empty()) continue;
    const bool has_more =
        inputs.size() > SlotsOf(*spec.op, spec.attributes).size() && inputs.back().size() > 0;
    if (has_more || (named.contains(slot.name) && named.at(slot.name).size() > 0)) {
      spec.attributes[slot.enabled_by] = "True";
    }
  }
}

bool IsDataOrItsRange(const Operator& op, const Slot& slot) {
  return std::ranges::any_of(op.inputs,
                             [&](const Slot& data) {
                               return data.kind == SlotKind::kData &&
                                      (data.name == slot.name || data.name == slot.range_of);
                             }) ||
         (slot.kind == SlotKind::kRange && slot.range_of.empty());
}

}  // namespace

NameScope::NameScope(std::string prefix) { scopes.push_back({std::move(prefix)}); }
NameScope::~NameScope() { scopes.pop_back(); }

Symbol Call(const std::string& op, const std::vector<Symbol>& inputs, const Attributes& attributes,
            const CallOptions& options) {
  NodeSpec spec{.op = &Operators().Get(op),
                .name = options.name.empty() ? AutomaticName(op) : options.name,
                .attributes = attributes};
  if (spec.op->variadic_inputs &&
      std::ranges::count(spec.op->parameters.fields, "num_args", &ParameterInfo::name) > 0) {
    // A quantized operator takes a range with each of its arguments.
    const size_t count = inputs.size() + options.inputs.size();
    spec.attributes.emplace("num_args",
                            std::to_string(spec.op->reference_op.empty() ? count : count / 3));
  }
  spec.inputs = WithContext(Cat("node ", Quote(spec.name), " (", spec.op->name, ")"), [&] {
    EnableGivenInputs(spec, inputs, options.inputs);
    return FillSlots(SlotsOf(*spec.op, spec.attributes), spec.name, inputs, options.inputs);
  });
  return Symbol(OutputsOf(MakeNode(std::move(spec))));
}

std::vector<OperatorInfo> ListOperators() {
  std::vector<OperatorInfo> infos;
  for (const Operator* op : Operators().List()) {
    OperatorInfo info{.name = op->name,
                      .aliases = op->aliases,
                      .doc = op->doc,
                      .variadic = static_cast<bool>(op->variadic_inputs),
                      .parameters = op->parameters.fields,
                      .has_int8_form = static_cast<bool>(op->quantize)};
    if (!info.variadic) {
      for (const Slot& slot : op->inputs) {
        info.inputs.push_back(slot.name);
        if (!IsDataOrItsRange(*op, slot)) info.weights.push_back(slot.name);
      }
    }
    infos.push_back(std::move(info));
  }
  std::ranges::sort(infos, {}, &OperatorInfo::name);
  return infos;
}

}  // namespace octavo
