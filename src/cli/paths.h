#pragma once

#include <string>
#include <vector>

#include "cli/arguments.h"

namespace octavo::cli {

/// In lower case and with its dot.
std::string Extension(const std::string& path);
bool Exists(const std::string& path);

/// The path of -o, which this command needs.
const std::string& RequireOutput(const Arguments& arguments);
/// The files that Save writes for `path`.
std::vector<std::string> ModelFiles(const std::string& path);
/// Whether MODEL is a checkpoint's graph with no .params file given or beside it.
bool LacksWeights(const Arguments& arguments);

/// Throws if one of `outputs`, or the report, cannot be written or is a file that the command
/// reads. Call it before any long work.
void CheckOutputs(const Arguments& arguments, std::vector<std::string> outputs);

/// Prints "Wrote A and B (1.2 MB)".
void PrintWritten(const std::vector<std::string>& files);

}  // namespace octavo::cli
