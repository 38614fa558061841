#include "graph/registry.h"

#include <dmlc/registry.h>

#include <mutex>
#include <shared_mutex>

#include "core/check.h"
#include "core/fork_guard.h"

namespace dmlc {
DMLC_REGISTRY_ENABLE(octavo::Operator);
}  // namespace dmlc

namespace octavo {
namespace {

using Table = dmlc::Registry<Operator>;

/// dmlc guards its writers against each other, but not its readers.
std::shared_mutex table_mutex;

}  // namespace

void Registry::Add(Operator op) {
  const ForkSafeLock lock(table_mutex);
  std::vector<std::string> names = op.aliases;
  names.push_back(op.name);
  for (const std::string& name : names) {
    // dmlc would merge the two silently.
    OCTAVO_REQUIRE(Table::Find(name) == nullptr, "an operator named ", Quote(name),
                   " is already registered");
  }
  Operator& entry = Table::Get()->__REGISTER__(op.name);
  entry = std::move(op);
  for (const std::string& alias : entry.aliases) Table::Get()->AddAlias(entry.name, alias);
}

void Registry::SetQuantizeRule(const std::string& name, QuantizeFunction rule) {
  const std::string& canonical = Get(name).name;
  const ForkSafeLock lock(table_mutex);
  Table::Get()->__REGISTER_OR_GET__(canonical).quantize = std::move(rule);
}

void Registry::SetRowForm(const std::string& name, Ask<std::optional<RowForm>> rows) {
  const std::string& canonical = Get(name).name;
  const ForkSafeLock lock(table_mutex);
  Table::Get()->__REGISTER_OR_GET__(canonical).rows = std::move(rows);
}

const Operator* Registry::Find(const std::string& name) const {
  const ForkGuard guard;
  const std::shared_lock lock(table_mutex);
  return Table::Find(name);
}

const Operator& Registry::Get(const std::string& name) const {
  const ForkGuard guard;
  const std::shared_lock lock(table_mutex);
  const Operator* op = Table::Find(name);
  OCTAVO_REQUIRE(op != nullptr, "unknown operator ", Quote(name),
                 Suggestion(name, Table::ListAllNames()));
  return *op;
}

std::vector<const Operator*> Registry::List() const {
  const ForkGuard guard;
  const std::shared_lock lock(table_mutex);
  return Table::List();
}

Value Registry::Apply(const std::string& op, std::string node_name, std::vector<Value> inputs,
                      Attributes attributes) const {
  NodeSpec spec{&Get(op), std::move(node_name), std::move(attributes), std::move(inputs)};
  for (const ParameterInfo& parameter : spec.op->parameters.fields) {
    if (spec.op->variadic_inputs && parameter.name == "num_args") {
      spec.attributes.emplace("num_args", std::to_string(spec.inputs.size()));
    }
  }
  return {MakeNode(std::move(spec))};
}

}  // namespace octavo
