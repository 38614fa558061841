#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace octavo {

std::vector<std::string> FuzzTargets();

/// Gives `bytes` to the parser of that name. Returns whether it took them. Anything but success or
/// an Error is a fault.
bool RunFuzzTarget(const std::string& name, std::string_view bytes);

}  // namespace octavo
