#pragma once

#include "formats/onnx/import/importer.h"

namespace octavo::onnx_io {

// An INT8 LSTM or GRU is written as the float one, with each weight a Cast of codes times scales.
// Importing folds those, so they are found beforehand.

/// Gives such nodes the codes and scales of W and of R as further inputs.
void NoteRecurrentCodes(OnnxGraph& graph);

/// If the node has those, puts the codes among `inputs`, and their ranges at the end.
bool TakeRecurrentCodes(NodeImport& in, Values& inputs);

}  // namespace octavo::onnx_io
