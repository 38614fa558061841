#include "mutators.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <optional>
#include <span>
#include <vector>

#include "octavo/symbol.h"

namespace octavo {
namespace {

template <class List>
const auto& Pick(const List& list, std::minstd_rand& random) {
  return list[random() % list.size()];
}

/// A small integer, or one beside a power of two at which some product or type overflows.
int64_t EdgeInteger(std::minstd_rand& random) {
  if (random() % 2 == 0) return static_cast<int64_t>(random() % 12) - 3;
  constexpr std::array kBits = {8, 16, 24, 30, 31, 32, 33, 62, 63, 63};
  const uint64_t edge = (uint64_t{1} << Pick(kBits, random)) - random() % 2;
  return static_cast<int64_t>(random() % 4 == 0 ? -edge : edge);
}

float EdgeFloat(std::minstd_rand& random) {
  constexpr std::array kEdges = {0.0F, 0.5F, 1e-40F, 1e-9F, 3e9F, 1e19F, 3e38F, INFINITY, NAN};
  return Pick(kEdges, random) * (random() % 3 == 0 ? -1.0F : 1.0F);
}

using Words = std::vector<std::string>;

/// Lists of words that can stand in for each other.
std::vector<Words> Alternatives() {
  std::vector<Words> lists = {{}, {"True", "False"}, {"float32", "int8", "uint8", "int64", "bool"}};
  for (const OperatorInfo& op : ListOperators()) {
    lists[0].push_back(op.name);
    for (const ParameterInfo& parameter : op.parameters) {
      if (!parameter.choices.empty()) lists.push_back(parameter.choices);
    }
  }
  return lists;
}

std::optional<std::string> OtherWord(std::string_view word, std::minstd_rand& random) {
  static const std::vector<Words> alternatives = Alternatives();
  std::vector<const Words*> fitting;
  for (const Words& list : alternatives) {
    if (std::ranges::find(list, word) != list.end()) fitting.push_back(&list);
  }
  if (fitting.empty()) return std::nullopt;
  return Pick(*Pick(fitting, random), random);
}

std::string OtherNumber(std::string_view number, std::minstd_rand& random) {
  if (random() % 8 == 0) return std::string(number) + "," + std::string(number);
  if (random() % 12 == 0) return "";
  const bool is_float = number.find('.') != std::string_view::npos;
  return is_float ? std::to_string(EdgeFloat(random)) : std::to_string(EdgeInteger(random));
}

enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

struct Field {
  uint64_t key = 0;
  uint64_t number = 0;
  std::string bytes;

  uint64_t type() const { return key & 7; }
};

std::optional<uint64_t> TakeVarint(std::string_view& rest) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !rest.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(rest[0]);
    rest.remove_prefix(1);
    value |= static_cast<uint64_t>(byte & 0x7F) << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

void AppendVarint(std::string& bytes, uint64_t value) {
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  bytes += static_cast<char>(value);
}

/// Empty if the bytes are no message.
std::vector<Field> SplitFields(std::string_view rest) {
  std::vector<Field> fields;
  while (!rest.empty()) {
    Field& field = fields.emplace_back(TakeVarint(rest).value_or(0));
    std::optional<uint64_t> number;
    if (field.type() == kVarint || field.type() == kBytes) number = TakeVarint(rest);
    if (field.type() == kFixed32) number = 4;
    if (field.type() == kFixed64) number = 8;
    if (field.key < 8 || !number) return {};
    field.number = *number;
    if (field.type() == kVarint) continue;
    if (*number > rest.size()) return {};
    field.bytes = rest.substr(0, *number);
    rest.remove_prefix(*number);
  }
  return fields;
}

std::string JoinFields(const std::vector<Field>& fields) {
  std::string bytes;
  for (const Field& field : fields) {
    AppendVarint(bytes, field.key);
    if (field.type() == kVarint) AppendVarint(bytes, field.number);
    if (field.type() == kBytes) AppendVarint(bytes, field.bytes.size());
    bytes += field.bytes;
  }
  return bytes;
}

template <class T>
void Overwrite(std::string& elements, T value, std::minstd_rand& random) {
  if (elements.empty() || elements.size() % sizeof(T) != 0) return;
  std::memcpy(&elements[random() % (elements.size() / sizeof(T)) * sizeof(T)], &value, sizeof(T));
}

bool IsName(std::string_view bytes) {
  return std::ranges::all_of(bytes, [](char letter) { return letter >= ' '; });
}

/// Gives each number an equal chance, and a name none: another name only breaks an edge.
void ListValues(std::string_view message, std::vector<size_t>& path,
                std::vector<std::vector<size_t>>& paths) {
  const std::vector<Field> fields = SplitFields(message);
  if (fields.empty()) paths.push_back(path);
  for (size_t i = 0; i < fields.size(); ++i) {
    path.push_back(i);
    if (fields[i].type() != kBytes) {
      paths.push_back(path);
    } else if (!IsName(fields[i].bytes) && path.size() < 16) {
      ListValues(fields[i].bytes, path, paths);
    }
    path.pop_back();
  }
}

std::string MutateAt(std::string_view message, std::span<const size_t> path,
                     std::minstd_rand& random) {
  if (path.empty()) return std::string(message);
  std::vector<Field> fields = SplitFields(message);
  Field& field = fields[path[0]];
  if (random() % 16 == 0) {
    const auto any = fields.begin() + static_cast<ptrdiff_t>(random() % fields.size());
    random() % 2 == 0 ? fields.erase(any) : fields.insert(any, Field(*any));
  } else if (path.size() > 1) {
    field.bytes = MutateAt(field.bytes, path.subspan(1), random);
  } else if (field.type() == kVarint) {
    field.number = EdgeInteger(random);
  } else if (field.bytes.size() % 8 == 0 && random() % 4 != 0) {
    Overwrite(field.bytes, EdgeInteger(random), random);
  } else {
    Overwrite(field.bytes, EdgeFloat(random), random);
  }
  return JoinFields(fields);
}

}  // namespace

std::string MutateSymbol(std::string_view json, std::minstd_rand& random) {
  constexpr std::string_view kDelimiters = "\"{}[](),: \n";
  std::vector<std::string_view> tokens;
  bool quoted = false;
  for (size_t begin = 0, end = 0; begin < json.size(); begin = end + 1) {
    end = std::min(json.find_first_of(kDelimiters, begin), json.size());
    // Numbers outside strings are edges, which are checked in one place.
    if (end > begin && (quoted || random() % 16 == 0)) {
      tokens.push_back(json.substr(begin, end - begin));
    }
    if (end < json.size() && json[end] == '"') quoted = !quoted;
  }
  std::ranges::shuffle(tokens, random);
  for (const std::string_view token : tokens) {
    const bool is_number = token == "None" || token[0] == '-' || std::isdigit(token[0]) != 0;
    if (const auto other = is_number ? OtherNumber(token, random) : OtherWord(token, random)) {
      return std::string(json).replace(token.begin() - json.begin(), token.size(), *other);
    }
  }
  return std::string(json);
}

std::string MutateMessage(std::string_view message, std::minstd_rand& random) {
  std::vector<size_t> path;
  std::vector<std::vector<size_t>> paths;
  ListValues(message, path, paths);
  return paths.empty() ? std::string(message) : MutateAt(message, Pick(paths, random), random);
}

}  // namespace octavo
