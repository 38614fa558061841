#include <onnx_schema.pb.h>

#include <climits>

#include "core/check.h"
#include "formats/onnx/message.h"
#include "graph/attributes.h"

namespace octavo::onnx_io {
namespace {

void WriteTensor(const Tensor& tensor, onnx::TensorProto& proto) {
  proto.set_data_type(static_cast<int>(OnnxTypeCode(tensor.dtype())));
  proto.mutable_dims()->Add(tensor.shape().begin(), tensor.shape().end());
  const auto* bytes = static_cast<const char*>(tensor.data());
  proto.mutable_raw_data()->assign(bytes, bytes + tensor.size_bytes());
}

void WriteGraph(const OnnxGraph& graph, const std::string& name, onnx::GraphProto& proto);

void WriteAttribute(const OnnxAttribute& attribute, onnx::AttributeProto& proto) {
  if (const auto* integer = std::get_if<int64_t>(&attribute)) {
    proto.set_type(onnx::AttributeProto::INT);
    proto.set_i(*integer);
  } else if (const auto* real = std::get_if<float>(&attribute)) {
    proto.set_type(onnx::AttributeProto::FLOAT);
    proto.set_f(*real);
  } else if (const auto* text = std::get_if<std::string>(&attribute)) {
    proto.set_type(onnx::AttributeProto::STRING);
    proto.set_s(*text);
  } else if (const auto* tensor = std::get_if<Tensor>(&attribute)) {
    proto.set_type(onnx::AttributeProto::TENSOR);
    WriteTensor(*tensor, *proto.mutable_t());
  } else if (const auto* integers = std::get_if<Shape>(&attribute)) {
    proto.set_type(onnx::AttributeProto::INTS);
    proto.mutable_ints()->Add(integers->begin(), integers->end());
  } else if (const auto* reals = std::get_if<std::vector<float>>(&attribute)) {
    proto.set_type(onnx::AttributeProto::FLOATS);
    proto.mutable_floats()->Add(reals->begin(), reals->end());
  } else if (const auto* graph = std::get_if<std::shared_ptr<const OnnxGraph>>(&attribute)) {
    proto.set_type(onnx::AttributeProto::GRAPH);
    WriteGraph(**graph, proto.name(), *proto.mutable_g());
  } else {
    proto.set_type(onnx::AttributeProto::STRINGS);
    for (const std::string& entry : std::get<std::vector<std::string>>(attribute)) {
      proto.add_strings(entry);
    }
  }
}

void WriteNode(const OnnxNode& node, onnx::GraphProto& graph) {
  if (node.op == "Constant") {
    onnx::TensorProto& initializer = *graph.add_initializer();
    initializer.set_name(node.outputs.front());
    WriteTensor(std::get<Tensor>(node.attributes.at("value")), initializer);
    return;
  }
  onnx::NodeProto& proto = *graph.add_node();
  proto.set_op_type(node.op);
  proto.set_name(node.name);
  for (const std::string& input : node.inputs) proto.add_input(input);
  for (const std::string& output : node.outputs) proto.add_output(output);
  for (const auto& [name, attribute] : node.attributes) {
    onnx::AttributeProto& entry = *proto.add_attribute();
    entry.set_name(name);
    WriteAttribute(attribute, entry);
  }
}

void WritePort(const OnnxPort& port, onnx::ValueInfoProto& proto) {
  proto.set_name(port.name);
  // A subgraph may leave its types to inference.
  if (!port.dtype) return;
  onnx::TypeProto::Tensor& type = *proto.mutable_type()->mutable_tensor_type();
  type.set_elem_type(static_cast<int>(OnnxTypeCode(port.dtype.value())));
  onnx::TensorShapeProto& shape = *type.mutable_shape();
  for (size_t axis = 0; axis < port.shape.value().size(); ++axis) {
    auto& dim = *shape.add_dim();
    if (!port.symbols[axis].empty()) {
      dim.set_dim_param(port.symbols[axis]);
    } else if ((*port.shape)[axis] != kUnknownDim) {
      dim.set_dim_value((*port.shape)[axis]);
    }
  }
}

void WriteGraph(const OnnxGraph& graph, const std::string& name, onnx::GraphProto& proto) {
  proto.set_name(name);
  for (const OnnxNode& node : graph.nodes) WriteNode(node, proto);
  for (const OnnxPort& input : graph.inputs) WritePort(input, *proto.add_input());
  for (const OnnxPort& output : graph.outputs) WritePort(output, *proto.add_output());
}

void WriteMetadata(const std::string& key, const std::string& text, onnx::ModelProto& proto) {
  if (key == kDocStringKey) {
    proto.set_doc_string(text);
  } else if (key == kDomainKey) {
    proto.set_domain(text);
  } else if (key == kModelVersionKey) {
    proto.set_model_version(WithContext(key, [&] { return ParseAttribute<int64_t>(text); }));
  } else {
    onnx::StringStringEntryProto& entry = *proto.add_metadata_props();
    entry.set_key(key);
    entry.set_value(text);
  }
}

}  // namespace

std::string SerializeOnnx(const OnnxModel& model) {
  onnx::ModelProto proto;
  // The oldest version that goes with the opset.
  proto.set_ir_version(model.opset <= 20 ? onnx::IR_VERSION_2023_5_5 : onnx::IR_VERSION_2024_3_25);
  proto.set_producer_name("Octavo");
  proto.add_opset_import()->set_version(model.opset);
  proto.mutable_opset_import(0)->set_domain("");
  for (const auto& [key, text] : model.metadata) WriteMetadata(key, text, proto);

  WriteGraph(model.graph, "main", *proto.mutable_graph());
  OCTAVO_REQUIRE(proto.ByteSizeLong() <= INT_MAX, "an ONNX file cannot be larger than 2 GB");
  return proto.SerializeAsString();
}

}  // namespace octavo::onnx_io
