#include "cli/flag_parser.h"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "cli/arguments.h"

namespace octavo::cli {
namespace {

void AddFlag(CLI::App& command, const std::string& group, const Flag& flag) {
  const auto take = [&flag](const std::string& value) {
    try {
      flag.take(value);
    } catch (const Error& error) {
      throw UsageError(flag.names.substr(flag.names.rfind(',') + 1) + ": " + error.what());
    }
  };
  const auto take_all = [take](const CLI::results_t& values) {
    for (const std::string& value : values) take(value);
    return true;
  };
  CLI::Option* option = nullptr;
  if (flag.kind == Flag::kSwitch) {
    option = command.add_flag_callback(flag.names, [take] { take(""); }, flag.help);
  } else {
    option = command.add_option(flag.names, take_all, flag.help);
    option->option_text(flag.names.starts_with('-') ? flag.value : " ");
  }
  if (flag.kind == Flag::kRepeated || flag.kind == Flag::kList) {
    option->expected(1, -1)->take_all()->allow_extra_args(!flag.names.starts_with('-'));
  }
  if (flag.kind == Flag::kList) option->delimiter(',')->allow_extra_args();
  option->group(flag.help.empty() ? "" : group);
}

std::string ListNames(const std::vector<Command>& commands) {
  std::string names;
  for (const Command& command : commands) names += (names.empty() ? "" : ", ") + command.name;
  return names;
}

}  // namespace

const Command* ParseFlags(const std::vector<Command>& commands, int count,
                          const char* const* words) {
  CLI::App app("Turns a float32 network into an INT8 one, and runs it on the CPU.", "octavo");
  app.set_version_flag("--version", "octavo " OCTAVO_VERSION);
  app.footer("Exit status: 0, 1 for bad input or a missed limit, 2 for bad usage.");
  app.require_subcommand(1);
  app.get_formatter()->column_width(32);
  app.get_formatter()->enable_footer_formatting(false);
  for (const Command& command : commands) {
    CLI::App& subcommand = *app.add_subcommand(command.name, command.summary);
    subcommand.footer("Example:\n  octavo " + command.name + " " + command.example);
    for (const FlagGroup& group : command.groups) {
      for (const Flag& flag : group.flags) AddFlag(subcommand, group.title, flag);
    }
  }
  try {
    app.parse(count, words);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return nullptr;
  } catch (const CLI::ParseError& error) {
    if (app.get_subcommands().empty()) {
      throw UsageError("expected a command: " + ListNames(commands) + "; see octavo --help");
    }
    throw UsageError(std::string(error.what()) + "; see octavo " +
                     app.get_subcommands().front()->get_name() + " --help");
  }
  return &*std::ranges::find(commands, app.get_subcommands().front()->get_name(), &Command::name);
}

}  // namespace octavo::cli
