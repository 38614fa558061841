#pragma once

#include <string>
#include <vector>

#include "cli/arguments.h"

namespace octavo::cli {

/// What the flags say of how to read the data.
DataOptions ChooseDataOptions(const Arguments& arguments);

/// Says on standard error what --skip-bad left out, and returns the messages.
std::vector<std::string> ReportSkipped(const DataSet& data);

}  // namespace octavo::cli
