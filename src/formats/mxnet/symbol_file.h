#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "octavo/symbol.h"

namespace octavo {

/// The version of what Octavo adds to MXNet's container. A newer file is refused.
inline constexpr int64_t kCheckpointFormat = 1;

// Annotations that hold what a node's name and operator do not tell, as JSON lists of strings.
inline constexpr const char* kOriginsKey = "__origins__";
inline constexpr const char* kOutputNamesKey = "__output_names__";
/// Marks a parameter of rank 0, which is stored with the shape (1) so that MXNet can read it.
inline constexpr const char* kScalarKey = "__scalar__";

/// One output of the node at a place in the file's list.
struct FileEntry {
  int node = 0;
  int output = 0;
};

struct FileGraph;

struct FileNode {
  /// "null" for a variable.
  std::string op;
  std::string name;
  Attributes attributes;
  std::vector<FileEntry> inputs;
  std::vector<FileGraph> subgraphs;

  bool is_variable() const { return op == "null"; }
};

/// Every entry names a node of the list, but the nodes may come in any order and form cycles.
struct FileGraph {
  std::vector<FileNode> nodes;
  std::vector<FileEntry> heads;
};

/// The contents of a `-symbol.json`, whichever generation wrote it.
struct SymbolFile {
  FileGraph graph;
  /// 10000 * major + 100 * minor + patch
  int64_t mxnet_version = 800;

  // The rest is in Octavo's files alone.
  std::optional<int64_t> format;
  /// Of the parameters that were saved with the graph. Empty for a bare symbol.
  std::string checksum;
  /// The nodes of the variables to feed, in order.
  std::vector<int> inputs;
  /// One for each head.
  std::vector<std::string> output_names;
  std::map<std::string, std::string> metadata;
};

/// Whether `bytes` start as a JSON object does.
bool LooksLikeJson(std::string_view bytes);
SymbolFile ParseSymbolFile(std::string_view json);
/// Leaves out subgraphs.
std::string FormatSymbolFile(const SymbolFile& file);

std::vector<std::string> ParseStringList(std::string_view json);
std::string FormatStringList(const std::vector<std::string>& strings);

}  // namespace octavo
