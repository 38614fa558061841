#pragma once

#include <string>

#include "graph/properties.h"
#include "kernels/epilogue.h"

namespace octavo {

class Fields;

struct FullyConnectedParams {
  int64_t num_hidden = 0;
  bool no_bias = false;
  bool flatten = true;
  Epilogue epilogue;

  void Declare(Fields& fields);
  void Check() const;
};

/// The shapes of the slots data, weight, bias, addend and slope, and of output 0.
void InferFullyConnected(const FullyConnectedParams& params, InferContext& context);
int64_t FullyConnectedMultiplies(const NodeFacts& facts);
LinearForm FullyConnectedForm(const FullyConnectedParams& params, const Node& node);

}  // namespace octavo
