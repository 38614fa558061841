#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "octavo/symbol.h"
#include "octavo/tensor.h"

namespace octavo {

/// A node's parameters, with the defaults filled in. A name that was not declared is an error.
class OCTAVO_API Parameters {
 public:
  explicit Parameters(Attributes values) : values_(std::move(values)) {}

  const std::string& Text(const std::string& name) const;
  int64_t Int(const std::string& name) const;
  float Float(const std::string& name) const;
  bool Bool(const std::string& name) const;
  std::vector<int64_t> Ints(const std::string& name) const;
  std::vector<float> Floats(const std::string& name) const;

 private:
  Attributes values_;
};

/// uint8 or int8 codes, and what they mean.
struct QuantizedTensor {
  Tensor codes;
  QuantParams params;
};

/// An axis of the output along which slices do not affect each other, and are computed alike.
struct IndependentAxis {
  int axis = 0;
  /// For each input, the axis that is cut with it. Empty for one that every slice reads whole.
  std::vector<std::optional<int>> input_axes;
  /// Multiplying a slice of those inputs by s > 0 multiplies the output's slice by s.
  bool passes_scale = false;
};

/// An operator from float32 inputs to one float32 output. Its functions may be called from many
/// threads at once, get row-major tensors that are valid only during the call, and may throw.
struct OperatorDefinition {
  std::string name;
  std::string doc;
  std::vector<std::string> inputs = {"data"};
  /// Of the types "int", "float", "bool", "str", "ints" and "floats".
  std::vector<ParameterInfo> parameters;

  /// A dimension may be kUnknownDim. Left empty, the output has the first input's shape.
  std::function<Shape(const Parameters&, const std::vector<Shape>& inputs)> infer_shape;
  /// May be left out if `scalar_function` or `decompose` is given.
  std::function<void(const Parameters&, const std::vector<Tensor>& inputs, Tensor& output)> run;
  /// Optional. With it, the operator stays in INT8 next to INT8 layers, as `quantized_<name>`, and
  /// its output is calibrated. Where the output is float32 or has no calibrated range, `run` is
  /// called on the dequantized inputs instead.
  std::function<void(const Parameters&, const std::vector<QuantizedTensor>& inputs,
                     QuantizedTensor& output)>
      run_quantized;

  // What Octavo may assume. Each is optional.

  /// With it, a batch runs in slices, and a scale for each channel can pass through.
  std::function<std::vector<IndependentAxis>(const Parameters&, const std::vector<Shape>& inputs)>
      axes;
  /// For an operator of one input: what it does to each element. That gives it its axes, and an
  /// INT8 form that works through a table.
  std::function<std::function<float(float)>(const Parameters&)> scalar_function;
  /// The same result from other operators, which then stand for it in folding, fusion, the accuracy
  /// steps and ONNX. It gives the shapes too, those of weights among them.
  std::function<Symbol(const Parameters&, const std::vector<Symbol>& inputs)> decompose;
};

/// Makes the operator known to Call and Load for the rest of the process. A name that is taken is
/// an error.
OCTAVO_API void RegisterOperator(const OperatorDefinition& definition);

}  // namespace octavo
