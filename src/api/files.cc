#include "octavo/files.h"

#include <climits>

#include "api/builtin_operators.h"
#include "core/check.h"
#include "core/file.h"
#include "formats/mxnet/checkpoint_files.h"
#include "formats/mxnet/import_graph.h"
#include "formats/mxnet/params_file.h"
#include "formats/mxnet/restore_int8.h"
#include "formats/onnx/onnx.h"
#include "graph/infer.h"
#include "report/json.h"

namespace octavo {
namespace {

Model ToModel(Graph graph) { return Model(std::make_shared<const Graph>(std::move(graph))); }

Symbol ToSymbol(const Graph& graph) {
  std::vector<Value> values;
  for (const GraphOutput& output : graph.outputs()) values.push_back(output.value);
  return Symbol(std::move(values));
}

Graph CutAt(Graph graph, const std::vector<std::string>& outputs) {
  if (outputs.empty()) return graph;
  return ToModel(std::move(graph)).WithOutputs(outputs).graph();
}

/// The report's pictures show the user's data, which must not travel with the model.
Graph GraphToSave(const Model& model) {
  Metadata metadata = model.metadata();
  metadata.erase(kPicturesKey);
  return model.graph().WithMetadata(std::move(metadata));
}

/// A graph that Octavo saved, whose parameters are its constants exactly as they were.
Model FromOwnCheckpoint(SymbolFile file, const TensorMap& params,
                        const std::vector<std::string>& outputs) {
  OCTAVO_REQUIRE(Checksum(params) == file.checksum,
                 "the parameters are damaged, or were not saved with this graph: the checksum "
                 "differs");
  const size_t num_inputs = file.inputs.size();
  Graph graph = ImportGraph(std::move(file), Operators(), {outputs, &params});
  OCTAVO_REQUIRE(graph.inputs().size() == num_inputs, "the parameter ",
                 Quote(graph.inputs().back()->name()), " has no value");
  Infer(graph);
  return ToModel(CutAt(std::move(graph), outputs));
}

Model FromCheckpoint(SymbolFile file, const TensorMap& params,
                     const std::vector<std::string>& outputs) {
  if (!file.checksum.empty()) return FromOwnCheckpoint(std::move(file), params, outputs);
  const Graph graph = CutAt(ImportGraph(std::move(file), Operators(), {outputs}), outputs);
  return ToModel(RestoreInt8(BindMxnetParameters(graph, params), Operators()));
}

/// The other files of a model go with its graph only for as long as that is in place.
void RequireInPlace(const InputFile& graph, const std::string& path) {
  OCTAVO_REQUIRE(!graph.WasReplaced(), path, ": the model was saved again while it was being read");
}

Model LoadCheckpoint(const std::string& path, const InputFile& graph, std::string_view json,
                     const LoadOptions& options) {
  OCTAVO_REQUIRE(options.params.empty() || !options.epoch, path,
                 ": give either the parameters' file or an epoch, not both");
  SymbolFile file = WithContext(path, [&] { return ParseSymbolFile(json); });
  const std::optional<std::string> params_path =
      options.params.empty() ? FindParamsFile(path, options.epoch, file.checksum) : options.params;
  if (params_path) {
    const std::unique_ptr<InputFile> weights = OpenParamsFile(*params_path, file.checksum);
    RequireInPlace(graph, path);
    const TensorMap params = WithContext(*params_path, [&] { return ReadParams(*weights); });
    return WithContext(Cat(path, " with ", *params_path),
                       [&] { return FromCheckpoint(std::move(file), params, options.outputs); });
  }
  return WithContext(path, [&] {
    const bool has_weights = file.checksum.empty()
                                 ? NeedsWeights(ImportGraph(file, Operators(), {options.outputs}))
                                 : file.checksum != Checksum({});
    OCTAVO_REQUIRE(!has_weights, DescribeMissingParams(path));
    return FromCheckpoint(std::move(file), {}, options.outputs);
  });
}

void RefuseWeights(std::string_view start) {
  OCTAVO_REQUIRE(!IsParamsFile(start),
                 "this holds a checkpoint's weights; give its graph, PREFIX-symbol.json");
}

/// By content first, so that a file's name need follow no pattern.
bool IsCheckpointGraph(std::string_view bytes, const std::string& path) {
  RefuseWeights(bytes);
  return LooksLikeJson(bytes) || Extension(path) == ".json";
}

std::string ReadGraph(const InputFile& file) {
  RefuseWeights(file.Head());
  OCTAVO_REQUIRE(file.size() <= INT_MAX, "a model's graph or ONNX file cannot be larger than 2 GB");
  return file.ReadAll();
}

Model LoadOpened(const std::string& path, const InputFile& file, const LoadOptions& options) {
  const std::string bytes = WithContext(path, [&] { return ReadGraph(file); });
  if (IsCheckpointGraph(bytes, path)) return LoadCheckpoint(path, file, bytes, options);
  return WithContext(path, [&] {
    OCTAVO_REQUIRE(options.params.empty() && !options.epoch,
                   "only a checkpoint's JSON goes with a parameters' file or an epoch");
    return ToModel(ReadOnnx(bytes, FolderOf(path), options.outputs, Operators()));
  });
}

}  // namespace

Model Load(const std::string& path, const LoadOptions& options) {
  // Each further attempt means that a whole save ended during the one before.
  constexpr int kMostAttempts = 1000;
  const std::string found = FindGraphFile(path);
  for (int attempt = 1;; ++attempt) {
    const InputFile file(found);
    try {
      return LoadOpened(found, file, options);
    } catch (const Error&) {
      if (attempt == kMostAttempts || !file.WasReplaced()) throw;
    }
  }
}

Model LoadFromMemory(std::string_view graph, std::string_view params) {
  if (!IsCheckpointGraph(graph, "") && params.empty()) {
    return ToModel(ReadOnnx(graph, std::nullopt, {}, Operators()));
  }
  SymbolFile file = ParseSymbolFile(graph);
  return FromCheckpoint(std::move(file), params.empty() ? TensorMap() : ParseParams(params), {});
}

Symbol LoadSymbol(const std::string& path) {
  const std::string found = FindGraphFile(path);
  const InputFile file(found);
  const std::string bytes = WithContext(found, [&] { return ReadGraph(file); });
  if (!IsCheckpointGraph(bytes, found)) return Load(found).symbol();
  return WithContext(found, [&] { return SymbolFromJson(bytes); });
}

std::vector<std::string> Save(const Model& model, const std::string& path) {
  return Save(model, path, {});
}

std::vector<std::string> Save(const Model& model, const std::string& path,
                              const ShapeMap& input_shapes) {
  if (Extension(path) == ".onnx") {
    WriteFile(path, WithContext(path, [&] {
                return WriteOnnx(GraphToSave(model), Operators(), input_shapes);
              }));
    return {path};
  }
  OCTAVO_REQUIRE(input_shapes.empty(), path,
                 ": only an ONNX file declares the shapes of its inputs");
  return WriteCheckpointFiles(WithContext(path, [&] { return MakeCheckpoint(GraphToSave(model)); }),
                              path);
}

CheckpointBytes SaveToMemory(const Model& model) {
  Checkpoint checkpoint = MakeCheckpoint(GraphToSave(model));
  CheckpointBytes bytes = {.graph = std::move(checkpoint.json)};
  WriteParams(checkpoint.params, [&](std::string_view piece) { bytes.params += piece; });
  return bytes;
}

std::string ToJson(const Symbol& symbol) { return SymbolJson(Graph(NameOutputs(symbol.values()))); }

Symbol SymbolFromJson(std::string_view json) {
  return ToSymbol(ImportGraph(ParseSymbolFile(json), Operators()));
}

}  // namespace octavo
