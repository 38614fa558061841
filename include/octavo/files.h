#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "octavo/model.h"
#include "octavo/symbol.h"

namespace octavo {

struct LoadOptions {
  /// A checkpoint's weights. By default the one PREFIX-NNNN.params beside PREFIX-symbol.json.
  std::string params;
  /// Chooses among several PREFIX-NNNN.params.
  std::optional<int> epoch;
  /// Cuts the model at these values before its operators are checked.
  std::vector<std::string> outputs;
};

/// Reads an MXNet or Octavo checkpoint, given its JSON file, or an ONNX file.
OCTAVO_API Model Load(const std::string& path, const LoadOptions& options = {});
/// The same from the files' contents. `params` is empty for ONNX.
OCTAVO_API Model LoadFromMemory(std::string_view graph, std::string_view params = {});
OCTAVO_API Symbol LoadSymbol(const std::string& path);

/// Writes PREFIX-symbol.json and PREFIX-0000.params, or ONNX if `path` ends in ".onnx", whole or
/// not at all. Returns the files written.
OCTAVO_API std::vector<std::string> Save(const Model& model, const std::string& path);
/// The same for an ONNX file that declares these shapes for its inputs. -1 leaves a size open.
OCTAVO_API std::vector<std::string> Save(const Model& model, const std::string& path,
                                         const ShapeMap& input_shapes);

/// The contents of a checkpoint's two files.
struct CheckpointBytes {
  std::string graph;
  std::string params;
};
OCTAVO_API CheckpointBytes SaveToMemory(const Model& model);

OCTAVO_API std::string ToJson(const Symbol& symbol);
OCTAVO_API Symbol SymbolFromJson(std::string_view json);

}  // namespace octavo
