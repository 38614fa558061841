#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace octavo::cli {

struct Arguments;

struct Flag {
  enum Kind : uint8_t {
    kSwitch,
    kOnce,
    /// May be given again.
    kRepeated,
    /// Also takes several values, parted by commas or spaces.
    kList,
  };

  /// "-o,--output", or a word in capitals for a positional argument.
  std::string names;
  /// What the help calls the value.
  std::string value;
  /// Empty hides the flag.
  std::string help;
  /// Called for each value. An Error becomes a UsageError that names the flag.
  std::function<void(const std::string&)> take;
  Kind kind = kOnce;
};

struct FlagGroup {
  std::string title;
  std::vector<Flag> flags;
};

struct Command {
  std::string name;
  int (*run)(const Arguments&);
  std::string summary;
  std::string example;
  std::vector<FlagGroup> groups;
};

/// The command that was given, or null if this printed the help or the version.
const Command* ParseFlags(const std::vector<Command>& commands, int count,
                          const char* const* words);

}  // namespace octavo::cli
