#pragma once

#include <string>
#include <vector>

#include "graph/operator.h"

namespace octavo {

/// Operators by name and alias, which keep their addresses. The table behind it is dmlc's, so
/// there is one for the whole process.
class Registry {
 public:
  /// A name or alias that is taken is an error.
  void Add(Operator op);
  /// Lets a quantized operator's file say how its reference operator turns into it.
  void SetQuantizeRule(const std::string& name, QuantizeFunction rule);
  /// Lets one file hold the row forms of operators that know nothing of tokens.
  void SetRowForm(const std::string& name, Ask<std::optional<RowForm>> rows);

  /// Null if there is none.
  const Operator* Find(const std::string& name) const;
  /// An unknown name is an error that suggests the nearest.
  const Operator& Get(const std::string& name) const;
  std::vector<const Operator*> List() const;

  /// Shorthand for MakeNode. Returns the node's first output.
  Value Apply(const std::string& op, std::string node_name, std::vector<Value> inputs,
              Attributes attributes = {}) const;
};

}  // namespace octavo
