#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/arguments.h"

namespace octavo::cli {

/// What the flags say of how to read the data.
DataOptions ChooseDataOptions(const Arguments& arguments);
Sampling ChooseSampling(const Arguments& arguments);

/// The texts, images or tensors that the command line names.
std::unique_ptr<DataSet> OpenNamedData(const Arguments& arguments, const Model& model,
                                       const DataOptions& options);

/// Says on standard error what --skip-bad left out, and returns the messages.
std::vector<std::string> ReportSkipped(const DataSet& data);

}  // namespace octavo::cli
