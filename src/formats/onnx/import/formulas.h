#pragma once

// For operators that are read as formulas of others.

#include "formats/onnx/import/importer.h"
#include "operator/term.h"

namespace octavo::onnx_io {

void AddBitRules(ImportRules& rules);
void AddIndexingRules(ImportRules& rules);
void AddLossRules(ImportRules& rules);
void AddNgramRule(ImportRules& rules);
void AddRandomRules(ImportRules& rules);
void AddSamplingRules(ImportRules& rules);
void AddSignalRules(ImportRules& rules);

Term TermOf(NodeImport& in, const Value& value);
inline Term InputTerm(NodeImport& in, size_t index) { return TermOf(in, in.Input(index)); }

/// As NodeImport::Extent, which is a constant if the length holds at any size of the inputs.
inline Term ExtentOf(NodeImport& in, const Value& value, int axis) {
  return TermOf(in, in.Extent(value, axis));
}

/// A list as a tensor of `rank` axes that runs along one of them.
Term AlongAxis(const Term& list, int axis, int rank);

/// The type, as it runs, that an attribute gives by its number.
DType TypeAttribute(const NodeImport& in, const char* name, DType otherwise);

}  // namespace octavo::onnx_io
