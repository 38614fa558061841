#include "octavo/regression.h"

#include <cmath>

#include "api/walked_graph.h"
#include "core/text.h"
#include "graph/graph_text.h"
#include "octavo/session.h"

namespace octavo {
namespace {

std::string TextOfGraph(const Graph& graph, const GraphTextOptions& options) {
  std::string text;
  for (const GraphLine& line : GraphLines(graph, options.ignored)) text += line.text + '\n';
  return text;
}

std::string CompareGraphs(const Graph& actual, const Graph& expected,
                          const GraphTextOptions& options) {
  const std::vector<GraphLine> got = GraphLines(actual, options.ignored);
  const std::vector<GraphLine> wanted = GraphLines(expected, options.ignored);
  const auto name = [](const GraphLine& line) {
    return line.node ? "node " + Quote(line.node->name()) : "the end";
  };
  // Each ends in the only line of its kind, so the shorter differs before it runs out.
  for (size_t i = 0; i < got.size(); ++i) {
    if (got[i].text == wanted[i].text) continue;
    return Cat(name(got[i]), " is `", got[i].text, "`, where ", name(wanted[i]),
               " of the expected graph is `", wanted[i].text, '`');
  }
  return "";
}

/// In dB.
double SqnrOfOutput(const Tensor& actual, const Tensor& expected) {
  const Tensor got = actual.As(DType::kFloat64);
  const Tensor wanted = expected.As(DType::kFloat64);
  double signal = 0;
  double noise = 0;
  for (int64_t i = 0; i < got.size(); ++i) {
    const double x = got.values<double>()[i];
    const double y = wanted.values<double>()[i];
    if (std::isfinite(x) && std::isfinite(y)) {
      signal += y * y;
      noise += (x - y) * (x - y);
    } else if (x != y && !(std::isnan(x) && std::isnan(y))) {
      return -INFINITY;
    }
  }
  return noise == 0 ? INFINITY : 10 * std::log10(signal / noise);
}

}  // namespace

std::string GraphText(const Symbol& symbol, const GraphTextOptions& options) {
  return TextOfGraph(pass::ToGraph(symbol), options);
}

std::string GraphText(const Model& model, const GraphTextOptions& options) {
  return TextOfGraph(model.graph(), options);
}

std::string FirstDifference(const Symbol& actual, const Symbol& expected,
                            const GraphTextOptions& options) {
  return CompareGraphs(pass::ToGraph(actual), pass::ToGraph(expected), options);
}

std::string FirstDifference(const Model& actual, const Model& expected,
                            const GraphTextOptions& options) {
  return CompareGraphs(actual.graph(), expected.graph(), options);
}

std::string Disagreement(const Model& actual, const Model& expected, const TensorMap& inputs,
                         double min_sqnr) {
  const std::vector<Tensor> got = Session(actual).Run(inputs);
  const std::vector<Tensor> wanted = Session(expected).Run(inputs);
  if (got.size() != wanted.size()) {
    return Cat("the model has ", got.size(), " outputs, but ", wanted.size(), " are expected");
  }
  for (size_t i = 0; i < got.size(); ++i) {
    const std::string name = "the output " + Quote(actual.graph().outputs()[i].name);
    if (got[i].shape() != wanted[i].shape()) {
      return Cat(name, " has the shape ", got[i].shape(), ", but ", wanted[i].shape(),
                 " is expected");
    }
    if (const double sqnr = SqnrOfOutput(got[i], wanted[i]); !(sqnr >= min_sqnr)) {
      return Cat(name, " has an SQNR of ", std::round(sqnr * 10) / 10, " dB, which is below ",
                 min_sqnr);
    }
  }
  return "";
}

}  // namespace octavo
