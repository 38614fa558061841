#include "cli/json.h"
#include "cli/model_inputs.h"
#include "cli/paths.h"
#include "cli/python_helpers.h"
#include "cli/terminal.h"
#include "octavo/report.h"

namespace octavo::cli {
namespace {

Model LoadBareGraph(const Arguments& arguments) {
  const Model model(LoadSymbol(arguments.model), {});
  return arguments.load.outputs.empty() ? model : model.WithOutputs(arguments.load.outputs);
}

struct Summary {
  std::vector<ValueSummary> inputs;
  std::vector<ValueSummary> outputs;
  std::vector<NodeSummary> nodes;
  int64_t parameters = 0;
  size_t parameter_bytes = 0;
  int64_t multiplies = 0;
  int64_t int8_multiplies = 0;
};

Summary Summarize(const Model& model, const ShapeMap& shapes) {
  Summary summary{model.inputs(), model.outputs(), model.Nodes(shapes)};
  for (ValueSummary& input : summary.inputs) {
    if (shapes.contains(input.name)) input.shape = shapes.at(input.name);
  }
  std::map<std::string, const ValueSummary*> values;
  for (const NodeSummary& node : summary.nodes) {
    for (const ValueSummary& value : node.outputs) values[value.name] = &value;
    summary.multiplies += node.multiplies;
    summary.int8_multiplies += node.quantized ? node.multiplies : 0;
  }
  for (ValueSummary& output : summary.outputs) {
    if (values.contains(output.name)) output = *values.at(output.name);
  }
  for (const auto& [name, tensor] : model.params()) {
    summary.parameters += tensor.size();
    summary.parameter_bytes += tensor.size_bytes();
  }
  return summary;
}

Json ToJson(const std::vector<ValueSummary>& values) {
  std::vector<Json> list;
  for (const ValueSummary& value : values) {
    Json& json = list.emplace_back(Json{
        {"name", value.name}, {"dtype", ToString(value.dtype)}, {"shape", OrNull(value.shape)}});
    if (!std::ranges::all_of(value.dim_names, &std::string::empty))
      json["dim_names"] = value.dim_names;
    if (value.range) json["range"] = {value.range->min, value.range->max};
    if (value.quant_params) {
      json["scale"] = value.quant_params->scale;
      json["zero_point"] = value.quant_params->zero_point;
    }
  }
  return list;
}

Json ToJson(const NodeSummary& node) {
  return {
      {"name", node.name},
      {"op", node.op},
      {"attributes", node.attributes},
      {"inputs", node.inputs},
      {"outputs", ToJson(node.outputs)},
      {"origins", node.origins},
      {"quantized", node.quantized},
      {"multiplies", node.multiplies},
  };
}

Json ToJson(const Model& model, const Summary& summary) {
  std::vector<Json> nodes;
  for (const NodeSummary& node : summary.nodes) nodes.push_back(ToJson(node));
  Json json = {
      {"inputs", ToJson(summary.inputs)},           {"outputs", ToJson(summary.outputs)},
      {"quantized", model.is_quantized()},          {"parameters", summary.parameters},
      {"parameter_bytes", summary.parameter_bytes}, {"multiplies", summary.multiplies},
      {"int8_multiplies", summary.int8_multiplies}, {"nodes", nodes},
  };
  if (const auto saved = SavedPreprocess(model))
    json["preprocess"] = Json::parse(octavo::ToJson(*saved));
  if (const auto report = ReportOf(model)) json["report"] = Json::parse(octavo::ToJson(*report));
  return json;
}

std::string ShapeText(const ValueSummary& value) {
  if (!value.shape) return "?";
  std::vector<std::string> sizes;
  for (size_t axis = 0; axis < value.shape->size(); ++axis) {
    const int64_t size = (*value.shape)[axis];
    const bool is_named = axis < value.dim_names.size() && !value.dim_names[axis].empty();
    sizes.push_back(size != kUnknownDim ? std::to_string(size)
                    : is_named          ? value.dim_names[axis]
                                        : "?");
  }
  return "(" + Join(sizes) + ")";
}

void PrintNodes(const Summary& summary) {
  std::vector<std::vector<std::string>> rows = {
      {"Node", "Operator", "Type", "Shape", "Multiplies", "Range"}};
  for (const NodeSummary& node : summary.nodes) {
    if (node.outputs.empty()) continue;
    const ValueSummary& value = node.outputs.front();
    std::string range;
    if (value.range)
      range = Format("%.4g", value.range->min) + " to " + Format("%.4g", value.range->max);
    rows.push_back({node.name, node.op, ToString(value.dtype), ShapeText(value),
                    node.multiplies > 0 ? std::to_string(node.multiplies) : "", range});
  }
  PrintTable(rows, "llllrl");
}

void PrintSummary(const Model& model, const Summary& summary) {
  PrintNodes(summary);
  PrintLine();
  std::vector<std::vector<std::string>> rows;
  for (const auto* values : {&summary.inputs, &summary.outputs}) {
    for (const ValueSummary& value : *values) {
      rows.push_back({values == &summary.inputs ? "Input" : "Output", value.name,
                      ToString(value.dtype), ShapeText(value)});
    }
  }
  PrintTable(rows, "llll");
  PrintPreprocess(SavedPreprocess(model));
  PrintLine(Plural(std::ssize(summary.nodes), "node") + ", " +
            Plural(summary.parameters, "parameter") + " (" +
            Megabytes(static_cast<double>(summary.parameter_bytes)) + ")");
  if (summary.multiplies > 0) {
    const auto multiplies = static_cast<double>(summary.multiplies);
    PrintLine(
        Format("%.1f million multiplies, ", multiplies / 1e6) +
        Format("%.1f%% in INT8", 100 * static_cast<double>(summary.int8_multiplies) / multiplies));
  }
}

}  // namespace

int InspectCommand(const Arguments& arguments) {
  if (arguments.dot && arguments.json) throw UsageError("give --dot or --json, not both");
  CheckOutputs(arguments, {});
  const bool bare = LacksWeights(arguments);
  const Model model = bare ? LoadBareGraph(arguments) : LoadModel(arguments.model, arguments.load);
  ShapeMap shapes = ChooseInputShapes(arguments, {model}, false);
  const std::vector<ValueSummary> inputs = model.inputs();
  // The others are weights, whose first axis is no batch.
  for (size_t i = 1; bare && i < inputs.size(); ++i) {
    if (!arguments.input_shapes.contains(inputs[i].name)) shapes.erase(inputs[i].name);
  }
  if (!arguments.report.empty()) {
    const std::optional<Report> report = ReportOf(model);
    if (!report) throw Error(arguments.model + ": only a model that Octavo quantized has a report");
    SaveReport(*report, arguments.report);
  }
  if (arguments.dot) {
    Print(model.ToDot(shapes));
  } else if (arguments.json) {
    PrintJson(ToJson(model, Summarize(model, shapes)));
  } else {
    PrintSummary(model, Summarize(model, shapes));
    if (bare) PrintLine("There are no weights beside the graph, so each counts as an input");
    if (shapes.empty() && !inputs.empty()) {
      PrintLine("--image-shape or --input-shape fills in the shapes");
    }
  }
  return kSuccess;
}

}  // namespace octavo::cli
