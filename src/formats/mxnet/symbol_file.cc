#include "formats/mxnet/symbol_file.h"

#include <algorithm>
#include <climits>
#include <nlohmann/json.hpp>

#include "core/check.h"
#include "core/file.h"
#include "core/limits.h"

namespace octavo {
namespace {

using Json = nlohmann::json;

constexpr size_t kMaxJsonBytes = size_t{1} << 29;
constexpr int kMaxJsonDepth = 32;

void RequireShallow(std::string_view text) {
  int64_t depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (text[i] == '\\') ++i;
    } else if (text[i] == '[' || text[i] == '{') {
      OCTAVO_REQUIRE(++depth <= kMaxJsonDepth, "the JSON is nested past the limit of ",
                     kMaxJsonDepth, " levels");
    } else if (text[i] == ']' || text[i] == '}') {
      --depth;
    }
  }
}

Json ParseJson(std::string_view text) {
  OCTAVO_REQUIRE(text.size() <= kMaxJsonBytes, "the JSON is past the limit of 512 MiB");
  RequireShallow(text);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    // The library's message starts with a code and may end with a long piece of the file.
    std::string_view cause = error.what();
    cause = cause.substr(cause.find(' ') + 1);
    Fail("the JSON is damaged or cut short: ",
         Printable(cause.substr(0, std::min<size_t>(cause.find("; last read"), 200))));
  }
}

Json::array_t& ListOf(Json& value, std::string_view what) {
  OCTAVO_REQUIRE(value.is_array(), Quote(what), " must be a list");
  return value.get_ref<Json::array_t&>();
}

Json::object_t& ObjectOf(Json& value, std::string_view what) {
  OCTAVO_REQUIRE(value.is_object(), Quote(what), " must be an object");
  return value.get_ref<Json::object_t&>();
}

std::string TakeString(Json& value, std::string_view what) {
  OCTAVO_REQUIRE(value.is_string(), Quote(what), " must be a string");
  return std::move(value.get_ref<std::string&>());
}

std::vector<std::string> TakeStrings(Json& value, std::string_view what) {
  std::vector<std::string> strings;
  for (Json& item : ListOf(value, what)) strings.push_back(TakeString(item, what));
  return strings;
}

int IndexOf(const Json& value, std::string_view what) {
  OCTAVO_REQUIRE(value.is_number_unsigned() && value.get<uint64_t>() <= INT_MAX, Quote(what),
                 " must hold whole numbers from 0 to ", INT_MAX);
  return value.get<int>();
}

Json& Member(Json::object_t& object, const char* key) {
  const auto found = object.find(key);
  OCTAVO_REQUIRE(found != object.end(), "the key '", key, "' is missing");
  return found->second;
}

void RequireKnownKeys(const Json::object_t& object, std::initializer_list<std::string_view> known) {
  for (const auto& [key, value] : object) {
    OCTAVO_REQUIRE(std::ranges::count(known, key) > 0, "unknown key ", Quote(key));
  }
}

std::vector<FileEntry> ReadEntries(Json& list, const char* what, size_t num_nodes) {
  std::vector<FileEntry> entries;
  for (Json& entry : ListOf(list, what)) {
    OCTAVO_REQUIRE(entry.is_array() && (entry.size() == 2 || entry.size() == 3), "each entry of '",
                   what, "' must be [node, output] or [node, output, version]");
    entries.push_back({IndexOf(entry[0], what), IndexOf(entry[1], what)});
    OCTAVO_REQUIRE(static_cast<size_t>(entries.back().node) < num_nodes, "'", what,
                   "' refers to node ", entries.back().node, ", but there are only ", num_nodes);
  }
  return entries;
}

std::vector<int> ReadVariables(Json& list, const char* what, const FileGraph& graph) {
  std::vector<int> ids;
  for (const Json& item : ListOf(list, what)) {
    const int id = ids.emplace_back(IndexOf(item, what));
    OCTAVO_REQUIRE(id < std::ssize(graph.nodes) && graph.nodes[id].is_variable(), "'", what,
                   "' lists node ", id, ", which is no variable");
  }
  return ids;
}

FileGraph ReadGraph(Json::object_t& object);

void ReadNode(Json::object_t& object, size_t num_nodes, FileNode& node) {
  node.name = TakeString(Member(object, "name"), "name");
  node.op = TakeString(Member(object, "op"), "op");
  RequireKnownKeys(object, {"op", "name", "inputs", "param", "attr", "attrs", "subgraphs",
                            "control_deps", "backward_source_id"});
  node.inputs = ReadEntries(Member(object, "inputs"), "inputs", num_nodes);
  for (const char* generation : {"param", "attr", "attrs"}) {
    if (!object.contains(generation)) continue;
    for (auto& [key, value] : ObjectOf(Member(object, generation), generation)) {
      node.attributes[key] = TakeString(value, key);
    }
  }
  if (!object.contains("subgraphs")) return;
  // The limit on nesting bounds this recursion.
  for (Json& subgraph : ListOf(Member(object, "subgraphs"), "subgraphs")) {
    node.subgraphs.push_back(ReadGraph(ObjectOf(subgraph, "subgraphs")));
  }
}

FileGraph ReadGraph(Json::object_t& object) {
  OCTAVO_REQUIRE(object.contains("nodes"), "this JSON has no 'nodes', so it is no MXNet symbol");
  RequireKnownKeys(object, {"nodes", "arg_nodes", "node_row_ptr", "heads", "attrs"});
  Json::array_t& nodes = ListOf(Member(object, "nodes"), "nodes");
  OCTAVO_REQUIRE(std::ssize(nodes) <= kMaxNodes, "the graph is past the limit of ", kMaxNodes,
                 " nodes");
  FileGraph graph;
  for (Json& item : nodes) {
    FileNode& node = graph.nodes.emplace_back();
    try {
      ReadNode(ObjectOf(item, "node"), nodes.size(), node);
    } catch (const Error&) {
      RethrowWithContext(
          Cat("node ", node.name.empty() ? Cat(graph.nodes.size() - 1) : Quote(node.name)));
    }
  }
  ReadVariables(Member(object, "arg_nodes"), "arg_nodes", graph);
  graph.heads = ReadEntries(Member(object, "heads"), "heads", nodes.size());
  return graph;
}

/// The value of a top-level [type, value] pair, or null.
Json* FindGraphAttribute(Json::object_t& top, const char* key) {
  if (!top.contains("attrs")) return nullptr;
  Json::object_t& attributes = ObjectOf(Member(top, "attrs"), "attrs");
  if (!attributes.contains(key)) return nullptr;
  Json::array_t& pair = ListOf(Member(attributes, key), key);
  OCTAVO_REQUIRE(pair.size() == 2, "'", key, "' must be [type, value]");
  return &pair[1];
}

void ReadOctavoAttributes(Json::object_t& top, SymbolFile& file) {
  const auto find = [&](const char* key) { return FindGraphAttribute(top, key); };
  if (Json* text = find("octavo_checksum")) {
    file.checksum = TakeString(*text, "octavo_checksum");
    OCTAVO_REQUIRE(file.checksum.size() == 16 &&
                       file.checksum.find_first_not_of("0123456789abcdef") == std::string::npos,
                   "'octavo_checksum' must be 16 hexadecimal digits");
  }
  if (Json* list = find("octavo_inputs")) {
    file.inputs = ReadVariables(*list, "octavo_inputs", file.graph);
  }
  if (Json* list = find("octavo_outputs")) {
    file.output_names = TakeStrings(*list, "octavo_outputs");
    OCTAVO_REQUIRE(file.output_names.size() == file.graph.heads.size(),
                   "'octavo_outputs' must have a name for each head");
  }
  if (Json* list = find("octavo_metadata")) {
    const std::vector<std::string> texts = TakeStrings(*list, "octavo_metadata");
    OCTAVO_REQUIRE(texts.size() % 2 == 0, "'octavo_metadata' must have a text for each key");
    for (size_t i = 0; i < texts.size(); i += 2) file.metadata[texts[i]] = texts[i + 1];
  }
}

std::string FormatString(const std::string& text) {
  try {
    return Json(text).dump();
  } catch (const Json::exception&) {
    Fail("JSON cannot hold ", Quote(text), ", which is not UTF-8");
  }
}

template <class Items, class Format>
std::string JoinEach(const Items& items, const Format& format, std::string_view separator = ", ") {
  std::vector<std::string> texts;
  for (const auto& item : items) texts.push_back(format(item));
  return Join(texts, separator);
}

std::string FormatIds(const std::vector<int>& ids) {
  return Cat('[', JoinEach(ids, [](int id) { return Cat(id); }), ']');
}

std::string FormatEntries(const std::vector<FileEntry>& entries) {
  const auto format = [](FileEntry entry) {
    return Cat('[', entry.node, ", ", entry.output, ", 0]");
  };
  return Cat('[', JoinEach(entries, format), ']');
}

std::string FormatNode(const FileNode& node) {
  std::string text =
      Cat(R"({"op": )", FormatString(node.op), R"(, "name": )", FormatString(node.name));
  const auto format = [](const auto& attribute) {
    return Cat(FormatString(attribute.first), ": ", FormatString(attribute.second));
  };
  if (!node.attributes.empty())
    text += Cat(R"(, "attrs": {)", JoinEach(node.attributes, format), '}');
  return Cat(text, R"(, "inputs": )", FormatEntries(node.inputs), '}');
}

std::string FormatGraphAttributes(const SymbolFile& file) {
  std::vector<std::string> lines;
  const auto add = [&](const char* key, const char* type, const std::string& value) {
    lines.push_back(Cat('"', key, R"(": [")", type, R"(", )", value, ']'));
  };
  add("mxnet_version", "int", Cat(file.mxnet_version));
  if (file.format) add("octavo_format", "int", Cat(*file.format));
  if (!file.checksum.empty()) add("octavo_checksum", "str", FormatString(file.checksum));
  if (!file.inputs.empty()) add("octavo_inputs", "list_int", FormatIds(file.inputs));
  if (!file.output_names.empty()) {
    add("octavo_outputs", "list_str", FormatStringList(file.output_names));
  }
  std::vector<std::string> texts;
  for (const auto& [key, text] : file.metadata) texts.insert(texts.end(), {key, text});
  if (!texts.empty()) add("octavo_metadata", "list_str", FormatStringList(texts));
  return Join(lines, ",\n    ");
}

}  // namespace

bool LooksLikeJson(std::string_view bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  return Trim(bytes).starts_with('{');
}

SymbolFile ParseSymbolFile(std::string_view json) {
  RefuseFailedDownload(json, "a symbol's JSON");
  OCTAVO_REQUIRE(!json.starts_with("\xFF\xFE") && !json.starts_with("\xFE\xFF"),
                 "the text is UTF-16; save it as UTF-8");
  Json document = ParseJson(json);
  OCTAVO_REQUIRE(document.is_object(), "this JSON is no object, so it is no MXNet symbol");
  Json::object_t& top = ObjectOf(document, "");

  SymbolFile file;
  // First, since a newer format may differ in anything else.
  if (const Json* format = FindGraphAttribute(top, "octavo_format")) {
    file.format = IndexOf(*format, "octavo_format");
    OCTAVO_REQUIRE(*file.format <= kCheckpointFormat, "it has format version ", *file.format,
                   ", from a newer Octavo; this one reads up to version ", kCheckpointFormat);
  }
  if (const Json* version = FindGraphAttribute(top, "mxnet_version")) {
    file.mxnet_version = IndexOf(*version, "mxnet_version");
  }
  file.graph = ReadGraph(top);
  if (file.format) ReadOctavoAttributes(top, file);
  return file;
}

std::string FormatSymbolFile(const SymbolFile& file) {
  std::vector<int> variables;
  for (int id = 0; id < std::ssize(file.graph.nodes); ++id) {
    if (file.graph.nodes[id].is_variable()) variables.push_back(id);
  }
  return Cat("{\n  \"nodes\": [\n    ", JoinEach(file.graph.nodes, FormatNode, ",\n    "),
             "\n  ],\n  \"arg_nodes\": ", FormatIds(variables),
             ",\n  \"heads\": ", FormatEntries(file.graph.heads), ",\n  \"attrs\": {\n    ",
             FormatGraphAttributes(file), "\n  }\n}\n");
}

std::vector<std::string> ParseStringList(std::string_view json) {
  Json list = ParseJson(json);
  return TakeStrings(list, json);
}

std::string FormatStringList(const std::vector<std::string>& strings) {
  return Cat('[', JoinEach(strings, FormatString), ']');
}

}  // namespace octavo
