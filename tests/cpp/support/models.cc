#include "support/models.h"

#include <algorithm>
#include <cmath>

#include "core/shape.h"
#include "support/testing.h"

namespace octavo {

TensorMap RandomParameters(const Symbol& symbol, const ShapeMap& inputs, int seed) {
  const Inferred<Shape> inferred = symbol.InferShape(inputs);
  TensorMap params;
  const auto fill = [&](const std::vector<std::string>& names,
                        const std::vector<std::optional<Shape>>& shapes) {
    for (size_t i = 0; i < names.size(); ++i) {
      const std::string& name = names[i];
      if (inputs.contains(name) || name.ends_with("label")) continue;
      const Shape& shape = shapes[i].value();
      const bool positive = name.ends_with("var") || name.ends_with("gamma");
      const float limit = Rank(shape) > 1
                              ? std::sqrt(4.0F / static_cast<float>(Product(shape, 1, Rank(shape))))
                              : 0.2F;
      params[name] = positive ? RandomFloats(shape, ++seed, 0.5F, 1.5F)
                              : RandomFloats(shape, ++seed, -limit, limit);
    }
  };
  fill(symbol.ListArguments(), inferred.arguments);
  fill(symbol.ListAuxiliaryStates(), inferred.auxiliary_states);
  return params;
}

std::vector<std::string> OperatorsOf(const Model& model) {
  std::vector<std::string> ops;
  for (const NodeSummary& node : model.Nodes()) ops.push_back(node.op);
  return ops;
}

NodeSummary NodeFor(const Model& model, const std::string& original_name) {
  const std::vector<NodeSummary> nodes = model.Nodes();
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (std::ranges::count(node->origins, original_name) > 0) return *node;
  }
  throw Error("no node stands for " + original_name);
}

}  // namespace octavo
