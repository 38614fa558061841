#pragma once

#include <memory>

#include "graph/operator.h"
#include "octavo/custom_operator.h"
#include "operator/quantization/encodings.h"

namespace octavo {

/// Of the nodes of a user's operator, and of its quantized form.
struct CustomParams {
  Parameters own;
  OutputParams output;
};

/// The definition, with the functions that it leaves to follow from its declarations.
OperatorDefinition Completed(OperatorDefinition definition);
/// Enters those declarations in the float operator's record.
void DeclareProperties(const std::shared_ptr<const OperatorDefinition>& definition, Operator& op);

}  // namespace octavo
