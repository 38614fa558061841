#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace octavo {

struct ClassName {
  /// Such as "n01440764", or empty.
  std::string wordnet_id;
  std::string name;
};

/// By class number. A line holds a name, after its number, its WordNet id, both or neither.
std::vector<ClassName> ParseClassNames(std::string_view bytes);
std::vector<ClassName> ReadClassFile(const std::string& path);

}  // namespace octavo
