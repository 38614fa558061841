#include "operator/quantization/harness.h"

#include <algorithm>

#include "core/text.h"
#include "graph/attributes.h"

namespace octavo {

std::string ToString(const Mode& mode) {
  return Cat(mode.kernels == Kernels::kOneDnn ? "oneDNN" : "fastest",
             mode.run_time_ranges ? ", run-time ranges" : "",
             mode.run_time_parameters ? ", run-time parameters" : "");
}

::testing::AssertionResult Outcome::Holds(const Tensor& reals) const {
  const DType dtype = output.data.dtype();
  if (dtype == DType::kFloat32) return NearRelative(output.data, reals, 1e-5) << " from " << kernel;
  const double slack = dtype == DType::kInt32 ? 0.5 : 0.01;
  return reference::Encodes(output.data, output.grid(), reals, slack) << " from " << kernel;
}

NodeUnderTest& NodeUnderTest::Data(const Codes& codes) {
  return Data(codes.data).Ranges({codes.range.min}, {codes.range.max});
}

NodeUnderTest& NodeUnderTest::Data(const Tensor& values) {
  inputs_.push_back({values, true});
  return *this;
}

NodeUnderTest& NodeUnderTest::Parameter(const Tensor& values) {
  inputs_.push_back({values, false});
  return *this;
}

NodeUnderTest& NodeUnderTest::Ranges(const std::vector<float>& min, const std::vector<float>& max) {
  for (const auto& end : {min, max}) ranges_.emplace_back(Shape{std::ssize(end)}, end);
  return *this;
}

NodeUnderTest NodeUnderTest::With(const Attributes& attributes) const {
  NodeUnderTest node = *this;
  for (const auto& [key, text] : attributes) node.attributes_[key] = text;
  return node;
}

Outcome NodeUnderTest::Run(const Mode& mode) const {
  std::vector<Symbol> symbols;
  TensorMap fed;
  TensorMap constants;
  const auto add = [&](const Tensor& value, bool is_fed) {
    const std::string name = Cat("input", symbols.size());
    symbols.push_back(Variable(name, {.shape = value.shape(), .dtype = value.dtype()}));
    (is_fed ? fed : constants)[name] = value;
  };
  for (const Input& input : inputs_) add(input.value, input.is_data || mode.run_time_parameters);
  for (const Tensor& end : ranges_) add(end, mode.run_time_ranges || mode.run_time_parameters);

  const Session session(Model(Call(op_, symbols, attributes_, {.name = "node"}), constants),
                        {.threads = mode.threads, .kernels = mode.kernels});
  const std::vector<Tensor> outputs = session.Run(fed);
  Outcome outcome{{outputs[0]}};
  if (outputs.size() == 3) outcome.output.range = {Floats(outputs[1])[0], Floats(outputs[2])[0]};
  for (const LayerProfile& layer : session.RunProfiled(fed, 1).layers) {
    if (layer.name == "node") outcome.kernel = layer.kernel;
  }
  return outcome;
}

Attributes Calibrated(DType dtype, Range range) {
  return {{"out_type", ToString(dtype)},
          {"min_calib_range", FormatAttribute(range.min)},
          {"max_calib_range", FormatAttribute(range.max)}};
}

Range RangeOf(const Tensor& values, double share) {
  const auto [low, high] = std::ranges::minmax(Floats(values));
  return {static_cast<float>(low * share), static_cast<float>(high * share)};
}

Tensor Relu(const Tensor& values) {
  return reference::Map(values, [](double x, int64_t) { return std::max(x, 0.0); });
}

}  // namespace octavo
