#include "cli/advice.h"
#include "cli/json.h"
#include "cli/model_inputs.h"
#include "cli/paths.h"
#include "cli/python_helpers.h"

namespace octavo::cli {

int ConvertCommand(const Arguments& arguments) {
  CheckOutputs(arguments, ModelFiles(RequireOutput(arguments)));
  const Model model = WithImageFlags(LoadModel(arguments.model, arguments.load), arguments.image);
  const std::vector<std::string> files =
      Save(model, arguments.output, DeclaredShapes(arguments, model));
  WarnOfVnni(model, files);
  if (arguments.json) {
    PrintJson({{"files", files}});
  } else if (!arguments.quiet) {
    PrintWritten(files);
  }
  return kSuccess;
}

}  // namespace octavo::cli
