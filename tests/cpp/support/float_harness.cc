#include "support/float_harness.h"

#include "api/builtin_operators.h"
#include "core/text.h"
#include "runtime/executor.h"

namespace octavo {

Outcome RunNode(const std::string& op, const std::vector<Tensor>& inputs,
                const Attributes& attributes, const RunOptions& options) {
  const std::vector<Slot> slots = SlotsOf(Operators().Get(op), attributes);
  TensorMap feeds;
  std::vector<Value> values;
  for (size_t i = 0; i < slots.size(); ++i) {
    const std::string& name = slots[i].name;
    if (slots[i].kind == SlotKind::kLabel) {
      values.push_back(MakeVariable(name));
    } else if (slots[i].kind != SlotKind::kData && options.constant_parameters) {
      values.push_back(MakeConstant(name, inputs.at(i)));
    } else {
      values.push_back(MakeVariable(name, {{"__dtype__", ToString(inputs.at(i).dtype())}}));
      feeds[name] = inputs[i];
    }
  }
  if (options.channels_last && inputs[0].rank() >= 3) {
    const Shape one(inputs[0].rank() - 2, 1);
    values[0] =
        Operators().Apply("Pooling", "lay", {values[0]}, {{"kernel", FormatAttribute(one)}});
  }
  const NodePtr node = Operators().Apply(op, "node", values, attributes).node;
  const Executor executor(Graph(NameOutputs(OutputsOf(node))),
                          {{.threads = options.threads, .kernels = options.kernels}});
  const std::vector<Tensor> ordered = executor.OrderInputs(feeds);
  Outcome outcome{executor.Run(ordered)};
  for (const LayerProfile& layer : executor.RunProfiled(ordered, 1).layers) {
    if (layer.name == "node" && layer.op == node->op()->name) outcome.kernel = layer.kernel;
  }
  return outcome;
}

::testing::AssertionResult Computes(const std::string& op, const std::vector<Tensor>& inputs,
                                    const Attributes& attributes, const Tensor& expected) {
  for (const RunOptions& options :
       {RunOptions{}, RunOptions{.channels_last = true},
        RunOptions{.constant_parameters = false, .kernels = Kernels::kOneDnn},
        RunOptions{.channels_last = true, .kernels = Kernels::kOneDnn}}) {
    const Outcome outcome = RunNode(op, inputs, attributes, options);
    ::testing::AssertionResult result = NearRelative(outcome.outputs[0], expected, 1e-5);
    if (!result) {
      return result << " in " << op << " on " << outcome.kernel << " with data "
                    << ToString(inputs[0].shape()) << " and "
                    << ::testing::PrintToString(attributes);
    }
  }
  return ::testing::AssertionSuccess();
}

std::vector<Tensor> RunGraph(const Graph& graph, const TensorMap& inputs) {
  const Executor executor(graph, {{.threads = 1}});
  return executor.Run(executor.OrderInputs(inputs));
}

Tensor FloatTensor(const Shape& shape, const std::vector<float>& values) { return {shape, values}; }

Tensor Mapped(const Tensor& tensor, const std::function<double(double, int64_t)>& function) {
  std::vector<float> values = Floats(tensor);
  for (int64_t i = 0; i < tensor.size(); ++i)
    values[i] = static_cast<float>(function(values[i], i));
  return {tensor.shape(), values};
}

PlainWindow RandomWindow(Dice& dice, int rank) {
  PlainWindow window;
  for (int axis = 0; axis < rank; ++axis) {
    window.kernel.push_back(dice.OneOf({1, 2, 3, 3, rank == 3 ? 3 : 5}));
    window.stride.push_back(dice.OneOf({1, 1, 2, 3}));
    window.dilate.push_back(dice.OneOf({1, 1, 1, 2}));
    window.pad.push_back(dice.OneOf({0, 0, 1, 1, 2}));
    window.pad_end.push_back(dice.OneOf({0, 0, 1, 1, 2}));
  }
  return window;
}

Shape RandomMap(Dice& dice, int64_t channels, const PlainWindow& window) {
  Shape shape = {dice.Between(1, 2), channels};
  for (size_t axis = 0; axis < window.kernel.size(); ++axis) {
    const int64_t span = (window.kernel[axis] - 1) * window.dilate[axis] + 1;
    const int64_t least = std::max<int64_t>(1, span - window.pad[axis] - window.pad_end[axis]);
    shape.push_back(least + dice.Between(0, window.kernel.size() == 3 ? 4 : 14));
  }
  return shape;
}

Attributes WindowAttributes(const PlainWindow& window, Attributes more) {
  more["kernel"] = FormatAttribute(window.kernel);
  more["stride"] = FormatAttribute(window.stride);
  more["dilate"] = FormatAttribute(window.dilate);
  more["pad"] = FormatAttribute(window.pad);
  more["pad_end"] = FormatAttribute(window.pad_end);
  return more;
}

}  // namespace octavo
