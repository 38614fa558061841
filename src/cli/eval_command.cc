#include <chrono>

#include "cli/advice.h"
#include "cli/data_flags.h"
#include "cli/json.h"
#include "cli/model_inputs.h"
#include "cli/progress_bar.h"
#include "cli/python_helpers.h"
#include "cli/terminal.h"
#include "cli/text_data.h"

namespace octavo::cli {
namespace {

/// Folders that are numbered by their order only match a model that knows just those classes.
void WarnOfMissingClasses(const Arguments& arguments, const std::vector<Model>& models,
                          int64_t folders) {
  if (folders == 0) return;
  const std::string output = models.front().outputs().front().name;
  for (const NodeSummary& node :
       models.front().Nodes(ChooseInputShapes(arguments, models, false))) {
    for (const ValueSummary& value : node.outputs) {
      if (value.name != output || !value.shape || value.shape->size() < 2) continue;
      const int64_t classes = (*value.shape)[1];
      if (classes == kUnknownDim || classes == folders) continue;
      Complain("warning: the model has " + std::to_string(classes) + " classes and the data has " +
               Plural(folders, "class folder") + ", numbered in the order of their names; " +
               "--labels FILE numbers them as the model does");
    }
  }
}

}  // namespace

int EvalCommand(const Arguments& arguments) {
  if (arguments.data.empty()) throw UsageError("--dataset is missing");
  const Budget& budget = arguments.budget;
  if (budget != Budget() && arguments.other_model.empty())
    throw UsageError("a limit needs --reference");

  std::vector<Model> models = {LoadModel(arguments.model, arguments.load)};
  DataOptions options = ChooseDataOptions(arguments);
  if (!arguments.other_model.empty()) {
    options.reference =
        models.emplace_back(LoadModel(arguments.other_model, {.params = arguments.other_params,
                                                              .outputs = arguments.load.outputs}));
  }
  const auto start = std::chrono::steady_clock::now();
  const std::unique_ptr<DataSet> data = OpenNamedData(arguments, models.front(), options);
  const Evaluation evaluation =
      EvaluateModel(models.front(), *data,
                    {options.reference, arguments.session.threads, MakeProgressBar(arguments.quiet),
                     ChooseSampling(arguments), arguments.annotations});
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  std::vector<std::string> missed = MissedLimits(evaluation, budget);
  for (std::string& limit : missed) limit = WithFlagNames(limit);
  const std::vector<std::string> skipped = ReportSkipped(*data);

  if (arguments.json) {
    Json json = Json::parse(ToJson(evaluation));
    json.update({{"seconds", elapsed.count()}, {"missed_limits", missed}, {"skipped", skipped}});
    PrintJson(json);
  } else {
    PrintPreprocess(data->preprocess());
    Print(ToText(evaluation));
    PrintLine(Format("%.1f samples a second, reading included",
                     static_cast<double>(evaluation.samples) / elapsed.count()));
  }
  if (evaluation.accuracy) WarnOfMissingClasses(arguments, models, data->counted_classes());
  const auto* texts = dynamic_cast<const TextData*>(data.get());
  if (evaluation.accuracy && texts != nullptr) texts->WarnOfGuessedClasses();
  for (const std::string& limit : missed) Complain(limit);
  return missed.empty() ? kSuccess : kBadInput;
}

}  // namespace octavo::cli
