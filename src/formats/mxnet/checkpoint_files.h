#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/file.h"
#include "formats/mxnet/checkpoint.h"

namespace octavo {

/// `path`, or `path`-symbol.json if only that exists.
std::string FindGraphFile(const std::string& path);

/// The `.params` file that goes with a graph by its name, or nullopt if there is none. Several
/// epochs are an error unless one is chosen, or Octavo saved the graph.
std::optional<std::string> FindParamsFile(const std::string& graph_path, std::optional<int> epoch,
                                          const std::string& checksum);
/// Says where FindParamsFile looked, and what else lies there.
std::string DescribeMissingParams(const std::string& graph_path);

/// The file that holds the parameters with this checksum: `params_path`, unless a save has yet to
/// give them that name, or was killed just before.
std::unique_ptr<InputFile> OpenParamsFile(const std::string& params_path,
                                          const std::string& checksum);

/// Writes the graph to `path` if that ends in ".json", else to `path`-symbol.json, and the
/// parameters beside it. Whenever it stops, the two give the old model or the new one. Returns
/// them.
std::vector<std::string> WriteCheckpointFiles(const Checkpoint& checkpoint,
                                              const std::string& path);

}  // namespace octavo
