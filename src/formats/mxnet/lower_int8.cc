#include "formats/mxnet/lower_int8.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "core/check.h"
#include "core/dtype.h"
#include "graph/attributes.h"
#include "graph/graph.h"

namespace octavo {
namespace {

constexpr std::string_view kContrib = "_contrib_";

enum class Kind : uint8_t {
  kQuantize,
  kConvertCodes,
  kCompute,
  kFusedConv,
  kFusedDense,
  kFusedAttention
};

struct Int8Operator {
  std::string_view name;
  Kind kind;
  /// Of kCompute and kFusedAttention.
  const char* reference_op = nullptr;
  bool has_weights = false;
};

constexpr std::array<Int8Operator, 22> kOperators = {{
    {"_contrib_quantize", Kind::kQuantize},
    {"_contrib_quantize_v2", Kind::kQuantize},
    {"_contrib_quantize_asym", Kind::kQuantize},
    {"_contrib_requantize", Kind::kConvertCodes},
    {"_contrib_dequantize", Kind::kConvertCodes},
    {"_contrib_quantized_act", Kind::kCompute, "Activation"},
    {"_contrib_quantized_batch_norm", Kind::kCompute, "BatchNorm"},
    {"_contrib_quantized_concat", Kind::kCompute, "Concat"},
    {"_contrib_quantized_elemwise_add", Kind::kCompute, "elemwise_add"},
    {"_contrib_quantized_elemwise_mul", Kind::kCompute, "elemwise_mul"},
    {"_contrib_quantized_flatten", Kind::kCompute, "Flatten"},
    {"_contrib_quantized_pooling", Kind::kCompute, "Pooling"},
    {"_contrib_quantized_conv", Kind::kCompute, "Convolution", true},
    {"_contrib_quantized_embedding", Kind::kCompute, "Embedding", true},
    {"_contrib_quantized_fully_connected", Kind::kCompute, "FullyConnected", true},
    {"_contrib_quantized_rnn", Kind::kCompute, "RNN", true},
    {"_sg_mkldnn_selfatt_qk", Kind::kFusedAttention, "_contrib_interleaved_matmul_selfatt_qk",
     true},
    {"_sg_mkldnn_selfatt_valatt", Kind::kFusedAttention,
     "_contrib_interleaved_matmul_selfatt_valatt", true},
    {"_sg_mkldnn_conv", Kind::kFusedConv, nullptr, true},
    {"_sg_onednn_conv", Kind::kFusedConv, nullptr, true},
    {"_sg_mkldnn_fully_connected", Kind::kFusedDense, nullptr, true},
    {"_sg_onednn_fully_connected", Kind::kFusedDense, nullptr, true},
}};

const Int8Operator* FindOperator(const std::string& name) {
  const auto found = std::ranges::find(kOperators, name, &Int8Operator::name);
  return found == kOperators.end() ? nullptr : &*found;
}

/// The inputs of a node: some tensors, then a (min, max) pair for each that is quantized.
class Operands {
 public:
  Operands(const std::vector<Value>& inputs, size_t tensors, const Registry& registry)
      : inputs_(inputs), registry_(registry) {
    OCTAVO_REQUIRE(tensors > 0 && tensors <= inputs.size() && (inputs.size() - tensors) % 2 == 0,
                   "it has the wrong number of inputs, ", inputs.size());
    real_.assign(inputs.begin(), inputs.begin() + tensors);
    for (const Value& tensor : real_) {
      OCTAVO_REQUIRE(tensor.node != nullptr, "it reads a range where data is expected");
    }
  }

  size_t num_ranges() const { return (inputs_.size() - real_.size()) / 2; }
  const std::vector<Value>& real() const { return real_; }

  /// Codes that come from a variable need reading back. Any others are float by now.
  void Dequantize(size_t tensor, size_t range, bool is_parameter) {
    if (range >= num_ranges() || tensor >= real_.size()) return;
    const Value& min = inputs_[real_.size() + 2 * range];
    const Value& max = inputs_[real_.size() + 2 * range + 1];
    Value& codes = real_[tensor];
    if (!codes.node->is_variable() || min.node == nullptr || max.node == nullptr) return;
    if (is_parameter) {
      Attributes attributes = codes.node->attributes();
      attributes["__dtype__"] = FormatAttribute(TypeFlag(DType::kInt8));
      codes = MakeVariable(codes.node->name(), attributes);
    }
    codes = registry_.Apply("dequantize", NameOf(codes) + "_dequantize", {codes, min, max});
  }

 private:
  const std::vector<Value>& inputs_;
  const Registry& registry_;
  std::vector<Value> real_;
};

bool IsSet(const FileNode& node, const char* key) {
  const auto found = node.attributes.find(key);
  return found != node.attributes.end() && ParseAttribute<bool>(found->second);
}

/// The variables inside stand for the node's first inputs, in post-order.
Value Inline(const FileNode& node, Kind kind, const std::vector<Value>& inputs,
             const Value& subgraph, const Registry& registry) {
  OCTAVO_REQUIRE(subgraph.node != nullptr, "it needs one subgraph with one output");
  const std::vector<NodePtr> inner = PostOrder({&subgraph, 1});
  Operands operands(inputs, std::ranges::count_if(inner, &Node::is_variable), registry);
  operands.Dequantize(0, 0, false);
  // With one range for a whole weight tensor, the file holds weights and bias as int8.
  if (kind == Kind::kFusedDense && operands.num_ranges() > (IsSet(node, "with_sum") ? 2U : 1U)) {
    for (const size_t parameter : {1, 2}) operands.Dequantize(parameter, parameter, true);
  }

  std::unordered_map<NodePtr, Value> outer;
  auto next_input = operands.real().begin();
  for (const NodePtr& original : inner) {
    if (original->is_variable()) {
      outer[original] = *next_input++;
      continue;
    }
    NodeSpec spec = original->spec();
    for (Value& input : spec.inputs) {
      const Value& mapped = outer.at(input.node);
      input = {mapped.node, mapped.index + input.index};
    }
    if (IsSet(node, "quantized")) spec.attributes[kInt8Key] = "1";
    outer[original] = {MakeNode(std::move(spec))};
  }
  return outer.at(subgraph.node);
}

Value ReferenceOperator(const FileNode& node, const Int8Operator& op,
                        const std::vector<Value>& inputs, const Registry& registry) {
  const std::string reference = op.reference_op;
  const bool is_embedding = reference == "Embedding";
  // A recurrent layer's last two inputs are the scale and shift of its data.
  const bool has_one_range = is_embedding || reference == "BatchNorm" || reference == "RNN";
  Operands operands(inputs, has_one_range ? inputs.size() - 2 : inputs.size() / 3, registry);
  for (size_t range = 0; range < operands.num_ranges(); ++range) {
    const size_t tensor = is_embedding ? 1 : range;
    operands.Dequantize(tensor, range, op.has_weights && tensor > 0);
  }
  Attributes attributes = node.attributes;
  for (const char* key :
       {"min_calib_range", "max_calib_range", "enable_float_output", "quantized"}) {
    attributes.erase(key);
  }
  attributes[kInt8Key] = "1";
  constexpr std::string_view kPrefix = "quantized_";
  const std::string name =
      node.name.starts_with(kPrefix) ? node.name.substr(kPrefix.size()) : node.name + "_float";
  return registry.Apply(reference, name, operands.real(), attributes);
}

Value AttentionProduct(const FileNode& node, const Int8Operator& op,
                       const std::vector<Value>& inputs, const Registry& registry) {
  Operands operands(inputs, IsSet(node, "quantized") ? inputs.size() / 3 : inputs.size(), registry);
  for (size_t i = 0; i < operands.num_ranges(); ++i) operands.Dequantize(i, i, false);
  return registry.Apply(op.reference_op, node.name + "_float", operands.real(),
                        {{"heads", AttributeOr<std::string>(node.attributes, "heads", "")}});
}

Value RealValue(const FileNode& node, const Int8Operator& op, const std::vector<Value>& inputs,
                const Value& subgraph, const Registry& registry) {
  if (op.kind == Kind::kCompute) return ReferenceOperator(node, op, inputs, registry);
  if (op.kind == Kind::kFusedAttention) return AttentionProduct(node, op, inputs, registry);
  if (op.kind == Kind::kFusedConv || op.kind == Kind::kFusedDense) {
    return Inline(node, op.kind, inputs, subgraph, registry);
  }
  Operands operands(inputs, 1, registry);
  if (op.kind == Kind::kConvertCodes) operands.Dequantize(0, 0, false);
  return operands.real()[0];
}

std::vector<float> CalibratedRange(const FileNode& node) {
  std::vector<float> range;
  for (const char* key : {"min_calib_range", "max_calib_range"}) {
    const auto text = node.attributes.find(key);
    if (text == node.attributes.end() || text->second == "None") return {};
    range.push_back(ParseAttribute<float>(text->second));
  }
  return range;
}

}  // namespace

void RenameLoneInt8Operators(FileGraph& graph) {
  const bool has_layers = std::ranges::any_of(graph.nodes, [](const FileNode& node) {
    const Int8Operator* op = FindOperator(node.op);
    return op != nullptr && op->has_weights;
  });
  if (has_layers) return;
  for (FileNode& node : graph.nodes) {
    if (!NeedsLowering(node.op)) continue;
    node.op.erase(0, kContrib.size());
    if (node.op != "quantize_v2" && node.op != "requantize") continue;
    std::string& type = node.attributes.try_emplace("out_type", "int8").first->second;
    const std::vector<float> range = CalibratedRange(node);
    if (type == "auto") type = !range.empty() && range[0] >= 0 ? "uint8" : "int8";
  }
}

bool NeedsLowering(const std::string& op) { return FindOperator(op) != nullptr; }

bool WritesFileRange(const std::string& op) {
  return NeedsLowering(op) && op != "_contrib_quantized_rnn";
}

std::vector<Value> Lower(const FileNode& node, const std::vector<Value>& inputs,
                         const Value& subgraph, const Registry& registry) {
  const Int8Operator& op = *FindOperator(node.op);
  const Value real = RealValue(node, op, inputs, subgraph, registry);
  Attributes attributes;
  if (node.op.starts_with(kContrib) || IsSet(node, "quantized")) {
    attributes[kInt8RangeKey] = FormatAttribute(CalibratedRange(node));
  }
  std::vector<Value> outputs = WritesFileRange(node.op) ? std::vector{real} : OutputsOf(real.node);
  outputs[0] = registry.Apply("_copy", node.name, {real}, attributes);
  return outputs;
}

}  // namespace octavo
