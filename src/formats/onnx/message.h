#pragma once

// An ONNX file as plain structs, so that only message_reader.cc and message_writer.cc need
// protobuf.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "octavo/tensor.h"

namespace octavo::onnx_io {

struct OnnxGraph;

/// What could not be read. It is an error only if the outputs turn out to need it.
struct Unreadable {
  std::string reason;
};

/// Inside a function: stands for the caller's attribute of this name.
struct AttributeReference {
  std::string name;
};

using OnnxAttribute = std::variant<int64_t, float, std::string, Tensor, Shape, std::vector<float>,
                                   std::vector<std::string>, std::shared_ptr<const OnnxGraph>,
                                   AttributeReference, Unreadable>;
using OnnxAttributes = std::map<std::string, OnnxAttribute>;

struct OnnxNode {
  /// Outside the default domain, "domain.Type".
  std::string op;
  std::string name;
  /// An empty name leaves an optional one out.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  OnnxAttributes attributes;
};

/// An input or output of a graph.
struct OnnxPort {
  std::string name;
  /// nullopt for what is no tensor of a type that Octavo has.
  std::optional<DType> dtype;
  std::optional<Shape> shape;
  /// For each dimension, its symbol or nothing.
  std::vector<std::string> symbols;
};

struct OnnxGraph {
  /// Initializers are here too, as Constant nodes with the attribute "value".
  std::vector<OnnxNode> nodes;
  /// Those without an initializer.
  std::vector<OnnxPort> inputs;
  std::vector<OnnxPort> outputs;
  /// What the file says of the tensors in between.
  std::map<std::string, Shape> noted_shapes;
};

struct OnnxFunction {
  /// Its ports have names only.
  OnnxGraph body;
  OnnxAttributes defaults;
};

struct OnnxModel {
  /// Of the default domain.
  int64_t opset = 0;
  OnnxGraph graph;
  /// By the `op` of the nodes that call them.
  std::map<std::string, OnnxFunction> functions;
  /// With the model's own descriptive fields under the keys below.
  std::map<std::string, std::string> metadata;
};

inline constexpr const char* kDocStringKey = "onnx.doc_string";
inline constexpr const char* kDomainKey = "onnx.domain";
inline constexpr const char* kModelVersionKey = "onnx.model_version";

/// External data comes from `folder` and below.
OnnxModel ParseOnnx(std::string_view bytes, const std::optional<std::string>& folder);
std::string SerializeOnnx(const OnnxModel& model);

/// TensorProto.DataType
int64_t OnnxTypeCode(DType dtype);
std::optional<DType> FromOnnxTypeCode(int64_t code);

}  // namespace octavo::onnx_io
