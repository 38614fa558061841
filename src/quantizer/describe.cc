#include "quantizer/describe.h"

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "evaluation/scoring.h"
#include "graph/infer.h"
#include "graph/operator.h"
#include "passes/tokens/token_readers.h"
#include "quantizer/layer_errors.h"
#include "quantizer/sample_trace.h"
#include "report/wording.h"

namespace octavo {
namespace {

constexpr int64_t kHistogramBins = 64;
/// Past this many nodes, histograms would make up most of a model's file.
constexpr size_t kMostNodesWithHistograms = 10'000;

std::vector<int64_t> Coarsened(const Histogram& histogram, Range over) {
  std::vector<int64_t> counts(kHistogramBins);
  const double width = static_cast<double>(over.max) - over.min;
  for (const Histogram::Bin& bin : histogram.bins) {
    const double share = width > 0 ? ((bin.index + 0.5) * histogram.width() - over.min) / width : 0;
    const double index = std::clamp<double>(share * kHistogramBins, 0, kHistogramBins - 1);
    counts[static_cast<size_t>(index)] += static_cast<int64_t>(bin.count);
  }
  return counts;
}

/// What follows from the shapes alone, or computes indices from indices.
bool IsShapeArithmetic(const NodePtr& node, const GraphFacts& facts) {
  const auto is_index = [&](const Value& value) { return facts[value].dtype == DType::kInt64; };
  const bool gives_sizes =
      is_index({node}) && (ReadsOnlyShape(*node) || std::ranges::all_of(node->inputs(), is_index));
  return gives_sizes || facts[{node}].constant;
}

LayerReport DescribeLayer(const Int8Model& model, const LayerPlan& layer, const GraphFacts& facts,
                          const Statistics& statistics) {
  const Node& node = *layer.node;
  const std::optional<Encoding> encoding = model.EncodingOf({layer.node});
  LayerReport report{.name = node.name(),
                     .op = node.is_variable() ? kInputOp : node.op()->name,
                     .quantized = layer.quantized() || node.is_variable(),
                     .dtype = *facts[{layer.node}].dtype,
                     .multiplies = facts.Multiplies(node)};
  for (const Origin& origin : node.origins()) report.origins.push_back(origin.name);
  if (!report.quantized)
    report.reason = IsShapeArithmetic(layer.node, facts) ? kShapeArithmetic : layer.rule.reason;
  if (report.quantized && !layer.writes_float) {
    report.dtype = encoding ? encoding->dtype : model.choices.dtype;
  }
  if (encoding) report.range = encoding->range;
  if (const auto seen = statistics.find(node.output_name(0)); seen != statistics.end()) {
    report.observed = seen->second.Extremes();
    if (encoding) report.clipped_share = ClippedShare(seen->second.histogram, encoding->range);
    if (model.plan.layers.size() <= kMostNodesWithHistograms) {
      report.histogram = Coarsened(seen->second.histogram, report.observed);
    }
  }
  return report;
}

double Int8Share(const std::vector<LayerReport>& layers) {
  double all = 0;
  double int8 = 0;
  for (const LayerReport& layer : layers) {
    all += static_cast<double>(layer.multiplies);
    if (layer.quantized) int8 += static_cast<double>(layer.multiplies);
  }
  return all > 0 ? int8 / all : 0;
}

/// While shapes are open there are no multiplies to count, so the layers that have them are.
double Int8ShareOfLayers(const QuantizePlan& plan) {
  double all = 0;
  double int8 = 0;
  for (const LayerPlan& layer : plan.layers) {
    if (layer.node->op() == nullptr || !layer.node->op()->multiplies) continue;
    ++all;
    int8 += layer.quantized();
  }
  return all > 0 ? int8 / all : 0;
}

}  // namespace

void DescribeModel(const Int8Model& model, const Statistics& statistics,
                   std::span<const Sample> samples, Report& report) {
  const Graph& graph = *model.plan.graph;
  const GraphFacts facts = FactsOfFirstSample(graph, samples);
  const std::vector<LayerError> errors = samples.empty()
                                             ? std::vector<LayerError>(graph.nodes().size())
                                             : MeasureLayerErrors(model, samples);
  for (const NodePtr& input : graph.inputs()) {
    if (model.plan.GroupOf({input}) < 0) continue;
    report.layers.push_back(DescribeLayer(model, model.plan.LayerOf(*input), facts, statistics));
  }
  for (size_t id = 0; id < errors.size(); ++id) {
    if (graph.nodes()[id]->op() == nullptr) continue;
    LayerReport& layer =
        report.layers.emplace_back(DescribeLayer(model, model.plan.layers[id], facts, statistics));
    layer.own_sqnr_db = errors[id].own_sqnr_db;
    layer.output_sqnr_db = errors[id].output_sqnr_db;
  }
  report.int8_share = Int8Share(report.layers);
  if (report.int8_share == 0) report.int8_share = Int8ShareOfLayers(model.plan);
}

}  // namespace octavo
