#pragma once

#include <memory>
#include <string>
#include <vector>

#include "graph/operator.h"

namespace octavo {

/// Operators by name and alias. They keep their addresses for as long as the registry lives.
class Registry {
 public:
  Registry();
  ~Registry();
  Registry(const Registry&) = delete;
  Registry& operator=(const Registry&) = delete;

  /// A name or alias that is taken is an error.
  void Add(Operator op);
  /// Lets a quantized operator's file say how its float twin turns into it.
  void SetQuantizeRule(const std::string& name, QuantizeFunction rule);

  /// Null if there is none.
  const Operator* Find(const std::string& name) const;
  /// An unknown name is an error that suggests the nearest.
  const Operator& Get(const std::string& name) const;
  std::vector<const Operator*> List() const;

  /// Shorthand for MakeNode. Returns the node's first output.
  Value Apply(const std::string& op, std::string node_name, std::vector<Value> inputs,
              Attributes attributes = {}) const;

 private:
  struct Table;
  std::unique_ptr<Table> table_;
};

}  // namespace octavo
