#pragma once

namespace octavo {

class Registry;

/// Registers every family in this folder: what ONNX means and MXNet has no operator for.
void RegisterOnnxOperators(Registry& registry);

}  // namespace octavo
