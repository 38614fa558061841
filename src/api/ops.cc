#include "octavo/ops.h"

#include "core/check.h"
#include "graph/attributes.h"

namespace octavo {
namespace {

/// Leaves empty lists out, so that a saved graph holds only what MXNet knows unless more was asked.
Attributes WithLists(Attributes attributes, const std::map<std::string, Shape>& lists) {
  for (const auto& [key, list] : lists) {
    if (!list.empty()) attributes[key] = FormatAttribute(list);
  }
  return attributes;
}

std::string Pick(size_t index, const std::vector<std::string>& names) {
  OCTAVO_REQUIRE(index < names.size(), "expected one of ", Join(names), ", got number ", index);
  return names[index];
}

}  // namespace

Symbol Convolution(const Symbol& data, const ConvolutionOptions& options) {
  return Call("Convolution", {data, options.weight, options.bias},
              WithLists({{"num_filter", FormatAttribute(options.num_filter)},
                         {"num_group", FormatAttribute(options.num_group)},
                         {"no_bias", FormatAttribute(options.no_bias)}},
                        {{"kernel", options.kernel},
                         {"stride", options.stride},
                         {"dilate", options.dilate},
                         {"pad", options.pad},
                         {"pad_end", options.pad_end}}),
              {options.name});
}

Symbol FullyConnected(const Symbol& data, const FullyConnectedOptions& options) {
  return Call("FullyConnected", {data, options.weight, options.bias},
              {{"num_hidden", FormatAttribute(options.num_hidden)},
               {"no_bias", FormatAttribute(options.no_bias)},
               {"flatten", FormatAttribute(options.flatten)}},
              {options.name});
}

Symbol BatchNorm(const Symbol& data, const BatchNormOptions& options) {
  return Call("BatchNorm",
              {data, options.gamma, options.beta, options.moving_mean, options.moving_var},
              {{"eps", FormatAttribute(options.eps)},
               {"fix_gamma", FormatAttribute(options.fix_gamma)},
               {"axis", FormatAttribute(options.axis)}},
              {options.name});
}

Symbol Pooling(const Symbol& data, const PoolingOptions& options) {
  return Call(
      "Pooling", {data},
      WithLists({{"pool_type", Pick(options.pool_type, {"max", "avg", "sum"})},
                 {"pooling_convention", Pick(options.convention, {"valid", "full"})},
                 {"global_pool", FormatAttribute(options.global_pool)},
                 {"count_include_pad", FormatAttribute(options.count_include_pad)}},
                {{"kernel", options.kernel}, {"stride", options.stride}, {"pad", options.pad}}),
      {options.name});
}

Symbol Activation(const Symbol& data, const ActivationOptions& options) {
  const std::string type =
      Pick(options.act_type, {"relu", "sigmoid", "tanh", "softrelu", "softsign"});
  return Call("Activation", {data}, {{"act_type", type}}, {options.name});
}

Symbol LeakyReLU(const Symbol& data, const LeakyReLUOptions& options) {
  return Call("LeakyReLU", {data, options.gamma},
              {{"act_type", Pick(options.act_type, {"leaky", "prelu", "elu", "selu", "gelu"})},
               {"slope", FormatAttribute(options.slope)}},
              {options.name});
}

Symbol Clip(const Symbol& data, const ClipOptions& options) {
  return Call(
      "clip", {data},
      {{"a_min", FormatAttribute(options.a_min)}, {"a_max", FormatAttribute(options.a_max)}},
      {options.name});
}

Symbol ElemwiseAdd(const Symbol& lhs, const Symbol& rhs, const NameOption& options) {
  return Call("elemwise_add", {lhs, rhs}, {}, {options.name});
}

Symbol operator+(const Symbol& lhs, const Symbol& rhs) { return Call("_plus", {lhs, rhs}); }

Symbol Flatten(const Symbol& data, const NameOption& options) {
  return Call("Flatten", {data}, {}, {options.name});
}

Symbol Dropout(const Symbol& data, const NameOption& options) {
  return Call("Dropout", {data}, {}, {options.name});
}

Symbol SoftmaxOutput(const Symbol& data, const NameOption& options) {
  return Call("SoftmaxOutput", {data}, {}, {options.name});
}

Symbol Concat(const std::vector<Symbol>& inputs, const ConcatOptions& options) {
  return Call("Concat", inputs, {{"dim", FormatAttribute(options.dim)}}, {options.name});
}

Symbol Reshape(const Symbol& data, const ReshapeOptions& options) {
  return Call("Reshape", {data}, {{"shape", FormatAttribute(options.shape)}}, {options.name});
}

Symbol Pad(const Symbol& data, const PadOptions& options) {
  return Call("Pad", {data},
              {{"pad_width", FormatAttribute(options.pad_width)},
               {"mode", Pick(options.mode, {"constant", "edge", "reflect"})},
               {"constant_value", FormatAttribute(options.constant_value)}},
              {options.name});
}

Symbol Softmax(const Symbol& data, const SoftmaxOptions& options) {
  return Call("softmax", {data}, {{"axis", FormatAttribute(options.axis)}}, {options.name});
}

}  // namespace octavo
