#include <onnx_schema.pb.h>

#include <climits>
#include <cstring>
#include <set>

#include "core/check.h"
#include "core/limits.h"
#include "core/shape.h"
#include "formats/onnx/external_data.h"
#include "formats/onnx/message.h"

namespace octavo::onnx_io {
namespace {

using Folder = std::optional<std::string>;

/// Once dense. A few bytes of the file could otherwise ask for all the memory.
constexpr size_t kMostSparseBytes = size_t{1} << 30;

bool IsDefaultDomain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

template <class Message>
std::string QualifiedName(const Message& message, const std::string& type) {
  return Cat(IsDefaultDomain(message.domain()) ? "" : message.domain() + ".", type,
             message.overload().empty() ? "" : ":" + message.overload());
}

template <class Field>
auto ToVector(const Field& field) {
  return std::vector<typename Field::value_type>(field.begin(), field.end());
}

template <class Entries>
std::map<std::string, std::string> ToMap(const Entries& entries) {
  std::map<std::string, std::string> map;
  for (const auto& entry : entries) map[entry.key()] = entry.value();
  return map;
}

/// Narrow types are stored in the low bytes of a wider field.
template <class Field>
Tensor FromField(const Field& field, DType dtype, const Shape& shape) {
  OCTAVO_REQUIRE(field.size() == NumElements(shape), "it has ", field.size(),
                 " values, but the shape ", shape);
  Tensor tensor = Tensor::Uninitialized(dtype, shape);
  const size_t size = SizeOf(dtype);
  for (int i = 0; i < field.size(); ++i) {
    std::memcpy(static_cast<char*>(tensor.data()) + i * size, field.data() + i, size);
  }
  return tensor;
}

Tensor ReadElements(const onnx::TensorProto& proto, DType dtype, const Folder& folder) {
  const Shape shape = ToVector(proto.dims());
  OCTAVO_REQUIRE(Rank(shape) <= kMaxRank && IsKnown(shape), "its dimensions are not valid");
  if (proto.data_location() == onnx::TensorProto::EXTERNAL) {
    return ReadExternalData(ToMap(proto.external_data()), folder, dtype, shape);
  }
  if (const std::string& raw = proto.raw_data(); !raw.empty()) {
    const Tensor view = Tensor::View(dtype, shape, raw.data());
    OCTAVO_REQUIRE(raw.size() == view.size_bytes(), "it has ", raw.size(), " bytes, but ", dtype,
                   " ", shape, " needs ", view.size_bytes());
    return view.Clone();
  }
  switch (dtype) {
    case DType::kFloat32:
      return FromField(proto.float_data(), dtype, shape);
    case DType::kFloat64:
      return FromField(proto.double_data(), dtype, shape);
    case DType::kInt64:
      return FromField(proto.int64_data(), dtype, shape);
    case DType::kUInt32:
    case DType::kUInt64:
      return FromField(proto.uint64_data(), dtype, shape);
    default:
      return FromField(proto.int32_data(), dtype, shape);
  }
}

Tensor ReadTensor(const onnx::TensorProto& proto, const Folder& folder) {
  const std::optional<DType> dtype = FromOnnxTypeCode(proto.data_type());
  OCTAVO_REQUIRE(dtype, "its element type ",
                 onnx::TensorProto::DataType_IsValid(proto.data_type())
                     ? onnx::TensorProto::DataType_Name(proto.data_type())
                     : Cat(proto.data_type()),
                 " is not supported");
  if (*dtype != DType::kBool) return ReadElements(proto, *dtype, folder);
  // A file may hold any byte in a bool.
  return ReadElements(proto, DType::kUInt8, folder).As(DType::kBool);
}

/// An index is a place in the flattened tensor, or a row with one for each axis.
Tensor ReadTensor(const onnx::SparseTensorProto& proto, const Folder& folder) {
  const Shape shape = ToVector(proto.dims());
  OCTAVO_REQUIRE(Rank(shape) <= kMaxRank && IsKnown(shape), "its dimensions are not valid");
  const Tensor values = ReadTensor(proto.values(), folder);
  const size_t size = SizeOf(values.dtype());
  OCTAVO_REQUIRE(NumElements(shape) * size <= kMostSparseBytes, "a sparse tensor of the shape ",
                 shape, " is past the limit of ", kMostSparseBytes, " bytes");
  Tensor dense(values.dtype(), shape);
  if (values.size() == 0) return dense;
  const Tensor indices = ReadTensor(proto.indices(), folder);
  const Shape dims = indices.rank() == 1 ? Shape{dense.size()} : shape;
  OCTAVO_REQUIRE(indices.size() == values.size() * Rank(dims), "it has ", values.size(),
                 " values, but indices of the shape ", indices.shape());
  auto index = indices.values<int64_t>().begin();
  for (int64_t i = 0; i < values.size(); ++i) {
    int64_t place = 0;
    for (const int64_t dim : dims) {
      OCTAVO_REQUIRE(*index >= 0 && *index < dim, "the index ", *index, " lies outside ", shape);
      place = place * dim + *index++;
    }
    std::memcpy(static_cast<char*>(dense.data()) + place * size,
                static_cast<const char*>(values.data()) + i * size, size);
  }
  return dense;
}

template <class Proto>
OnnxAttribute ReadTensorLeniently(const Proto& proto, const Folder& folder) {
  try {
    return ReadTensor(proto, folder);
  } catch (const std::exception& error) {
    return Unreadable{error.what()};
  }
}

OnnxGraph ReadGraph(onnx::GraphProto& proto, const Folder& folder);

OnnxAttribute ReadAttribute(onnx::AttributeProto& proto, const Folder& folder) {
  if (!proto.ref_attr_name().empty()) return AttributeReference{proto.ref_attr_name()};
  switch (proto.type()) {
    case onnx::AttributeProto::INT:
      return proto.i();
    case onnx::AttributeProto::FLOAT:
      return proto.f();
    case onnx::AttributeProto::STRING:
      return proto.s();
    case onnx::AttributeProto::TENSOR:
      return ReadTensorLeniently(proto.t(), folder);
    case onnx::AttributeProto::SPARSE_TENSOR:
      return ReadTensorLeniently(proto.sparse_tensor(), folder);
    case onnx::AttributeProto::INTS:
      return ToVector(proto.ints());
    case onnx::AttributeProto::FLOATS:
      return ToVector(proto.floats());
    case onnx::AttributeProto::STRINGS:
      return ToVector(proto.strings());
    case onnx::AttributeProto::GRAPH:
      // Protobuf has bounded the nesting.
      return std::make_shared<const OnnxGraph>(ReadGraph(*proto.mutable_g(), folder));
    default:
      return Unreadable{Cat("attributes of type ",
                            onnx::AttributeProto::AttributeType_Name(proto.type()),
                            " are not supported")};
  }
}

template <class Field>
OnnxAttributes ReadAttributes(Field& field, const Folder& folder) {
  OnnxAttributes attributes;
  for (onnx::AttributeProto& proto : field) attributes[proto.name()] = ReadAttribute(proto, folder);
  return attributes;
}

OnnxNode ReadNode(onnx::NodeProto& proto, const Folder& folder) {
  return {QualifiedName(proto, proto.op_type()), proto.name(), ToVector(proto.input()),
          ToVector(proto.output()), ReadAttributes(*proto.mutable_attribute(), folder)};
}

OnnxPort ReadPort(const onnx::ValueInfoProto& proto) {
  const onnx::TypeProto::Tensor& type = proto.type().tensor_type();
  OnnxPort port{.name = proto.name(), .dtype = FromOnnxTypeCode(type.elem_type())};
  if (!type.has_shape()) return port;
  port.shape.emplace();
  for (const auto& dim : type.shape().dim()) {
    // Exporters also write 0 and -1 for an open dimension.
    port.shape->push_back(dim.dim_value() > 0 ? dim.dim_value() : kUnknownDim);
    port.symbols.push_back(dim.dim_param());
  }
  return port;
}

OnnxGraph ReadGraph(onnx::GraphProto& proto, const Folder& folder) {
  OCTAVO_REQUIRE(proto.node_size() <= kMaxNodes - proto.initializer_size(),
                 "the graph is past the limit of ", kMaxNodes, " nodes");
  OnnxGraph graph;
  std::set<std::string> initialized;
  const auto add_constant = [&](const std::string& name, OnnxAttribute value) {
    initialized.insert(name);
    graph.nodes.push_back({"Constant", name, {}, {name}, {{"value", std::move(value)}}});
  };
  for (onnx::TensorProto& tensor : *proto.mutable_initializer()) {
    add_constant(tensor.name(), ReadTensorLeniently(tensor, folder));
    // So that the weights are not held twice over.
    std::string().swap(*tensor.mutable_raw_data());
  }
  for (const onnx::SparseTensorProto& sparse : proto.sparse_initializer()) {
    add_constant(sparse.values().name(), ReadTensorLeniently(sparse, folder));
  }
  for (onnx::NodeProto& node : *proto.mutable_node()) graph.nodes.push_back(ReadNode(node, folder));
  for (const onnx::ValueInfoProto& input : proto.input()) {
    if (!initialized.contains(input.name())) graph.inputs.push_back(ReadPort(input));
  }
  for (const onnx::ValueInfoProto& output : proto.output()) {
    graph.outputs.push_back(ReadPort(output));
  }
  for (const onnx::ValueInfoProto& noted : proto.value_info()) {
    if (OnnxPort port = ReadPort(noted); port.shape) graph.noted_shapes[port.name] = *port.shape;
  }
  return graph;
}

OnnxFunction ReadFunction(onnx::FunctionProto& proto, const Folder& folder) {
  OnnxFunction function{.defaults = ReadAttributes(*proto.mutable_attribute_proto(), folder)};
  OnnxGraph& body = function.body;
  for (onnx::NodeProto& node : *proto.mutable_node()) body.nodes.push_back(ReadNode(node, folder));
  for (const std::string& name : proto.input()) body.inputs.push_back({.name = name});
  for (const std::string& name : proto.output()) body.outputs.push_back({.name = name});
  return function;
}

}  // namespace

OnnxModel ParseOnnx(std::string_view bytes, const Folder& folder) {
  OCTAVO_REQUIRE(bytes.size() <= INT_MAX, "an ONNX file cannot be larger than 2 GB");
  onnx::ModelProto proto;
  OCTAVO_REQUIRE(
      proto.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())),
      "not an ONNX model, or one that is damaged, cut short, or has over 30 nested subgraphs");
  OCTAVO_REQUIRE(proto.has_graph(), "not an ONNX model, or one that is cut short: it has no graph");

  OnnxModel model{.graph = ReadGraph(*proto.mutable_graph(), folder),
                  .metadata = ToMap(proto.metadata_props())};
  for (const onnx::OperatorSetIdProto& opset : proto.opset_import()) {
    if (IsDefaultDomain(opset.domain())) model.opset = opset.version();
  }
  for (onnx::FunctionProto& function : *proto.mutable_functions()) {
    model.functions[QualifiedName(function, function.name())] = ReadFunction(function, folder);
  }
  if (!proto.doc_string().empty()) model.metadata[kDocStringKey] = proto.doc_string();
  if (!proto.domain().empty()) model.metadata[kDomainKey] = proto.domain();
  if (proto.model_version() != 0) model.metadata[kModelVersionKey] = Cat(proto.model_version());
  return model;
}

}  // namespace octavo::onnx_io
