#pragma once

#include <string>
#include <vector>

#include "octavo/files.h"

namespace octavo::cli {

/// Runs a module of the Python package, which writes a file of tensors to its standard output. An
/// entry "error" becomes an Error. `extra` is what pip must have installed for the `task`.
TensorMap AskPython(const std::string& module, const std::vector<std::string>& arguments,
                    const std::string& task, const std::string& extra);
/// An entry that holds text.
std::string TextOf(const Tensor& bytes);

bool IsHubName(const std::string& path);
/// Load, which also takes hf://OWNER/NAME[/FILE][@REVISION].
Model LoadModel(const std::string& path, const LoadOptions& options);

}  // namespace octavo::cli
