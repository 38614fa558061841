#pragma once

#include <functional>
#include <vector>

#include "graph/registry.h"
#include "operator/term.h"

namespace octavo {

/// A term for each of a node's outputs, from one for each of its inputs.
using Formula = std::function<std::vector<Term>(const Node&, const std::vector<Term>& inputs)>;

/// The `decompose` of an operator that a formula defines.
decltype(Operator::decompose) ByFormula(Formula formula);

/// Registers an operator that has no kernel: folding puts its formula in its place. The formula
/// also gives its types, and its shapes unless it has an `infer`.
void AddComposite(Registry& registry, Operator op, Formula formula);

}  // namespace octavo
