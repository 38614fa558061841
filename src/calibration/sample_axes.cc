#include "calibration/sample_axes.h"

#include <algorithm>
#include <cmath>

#include "calibration/running.h"
#include "core/check.h"
#include "graph/axis_roles.h"
#include "graph/control_flow.h"
#include "graph/passes.h"

namespace octavo {
namespace {

/// Of the outputs' power. Other kernels for another batch size differ by far less.
constexpr double kMostChangeOfIndependentRows = 1e-6;

std::string KeyOf(const std::string& input, const TensorMap& batch) {
  return batch.contains("") ? "" : input;
}

/// By the batch's keys. Throws if the model cannot take the batch.
std::map<std::string, int> InferredSampleAxes(const Graph& graph, const TensorMap& batch) {
  ShapeMap shapes;
  for (const NodePtr& input : graph.inputs()) {
    const auto given = batch.find(KeyOf(input->name(), batch));
    OCTAVO_REQUIRE(given != batch.end(), "the input ", Quote(input->name()), " is missing");
    shapes[input->name()] = given->second.shape();
  }
  std::map<std::string, int> axes;
  for (const auto& [name, axis] : SampleAxesOfInputs(graph, shapes))
    axes[KeyOf(name, batch)] = axis;
  return axes;
}

std::string KeyOfStated(const Graph& graph, const TensorMap& batch, const std::string& name) {
  std::vector<std::string> names;
  for (const NodePtr& input : graph.inputs()) {
    if (input->name() == name || (name.empty() && graph.inputs().size() == 1))
      return KeyOf(input->name(), batch);
    names.push_back(input->name());
  }
  OCTAVO_REQUIRE(!name.empty(), "sample_axes must name its inputs, which are ",
                 Printable(Join(names)));
  Fail("sample_axes names ", Quote(name), ", which is no input of the model",
       Suggestion(name, names));
}

/// By output: the elements that runs on these spans of rows give, in rising order, so that it does
/// not matter along which axis an output has them.
std::vector<std::vector<float>> SortedOutputs(const Executor& executor, const TensorMap& batched,
                                              TensorMap feed, const Shape& bounds) {
  std::vector<std::vector<float>> all(executor.graph().outputs().size());
  for (size_t run = 0; run + 1 < bounds.size(); ++run) {
    for (const auto& [name, input] : batched)
      feed[name] = input.Slice(bounds[run], bounds[run + 1]);
    const std::vector<Tensor> outputs = executor.Run(executor.OrderInputs(feed));
    for (size_t i = 0; i < all.size(); ++i) {
      const Tensor real = outputs[i].As(DType::kFloat32);
      for (const float x : real.values<float>()) all[i].push_back(std::isfinite(x) ? x : 0);
    }
  }
  for (std::vector<float>& values : all) std::ranges::sort(values);
  return all;
}

/// An output that depends on no row comes twice from the runs apart.
bool HoldSameNumbers(const std::vector<float>& together, const std::vector<float>& apart) {
  const size_t repeats = apart.size() == together.size() ? 1 : 2;
  if (apart.size() != repeats * together.size()) return false;
  double power = 0;
  double change = 0;
  for (size_t i = 0; i < apart.size(); ++i) {
    power += std::pow(apart[i], 2);
    change += std::pow(double{apart[i]} - together[i / repeats], 2);
  }
  return change <= kMostChangeOfIndependentRows * power;
}

}  // namespace

std::map<std::string, int> StatedSampleAxes(const Graph& graph, const TensorMap& batch,
                                            const Sampling& sampling) {
  const std::map<std::string, int> inferred = InferredSampleAxes(graph, batch);
  std::map<std::string, int> axes;
  TensorMap unnamed = batch;
  std::optional<int64_t> count;
  for (const auto& [name, stated] : sampling.axes) {
    const std::string key = KeyOfStated(graph, batch, name);
    unnamed.erase(key);
    if (!stated) continue;
    const Tensor& input = batch.at(key);
    OCTAVO_REQUIRE(*stated >= -input.rank() && *stated < input.rank(), "sample_axes gives axis ",
                   *stated, " for ", name.empty() ? "the input" : Quote(name),
                   ", which has the shape ", input.shape());
    const int axis = axes[key] = (*stated + input.rank()) % input.rank();
    OCTAVO_REQUIRE(count.value_or(input.shape()[axis]) == input.shape()[axis], "by sample_axes, ",
                   Quote(name), " has ", input.shape()[axis], " samples, but another input has ",
                   count.value_or(0));
    count = input.shape()[axis];
  }
  for (const auto& [key, input] : unnamed) {
    const int axis = inferred.contains(key) ? inferred.at(key) : 0;
    if (count && axis < input.rank() && input.shape()[axis] == *count) axes[key] = axis;
  }
  return axes;
}

bool RowsAffectEachOther(const Graph& graph, const TensorMap& batched, const TensorMap& shared) {
  // A range that is found in the run, or a selection, would look like that too.
  if (IsQuantized(graph) || HasDynamicNodes(graph)) return false;
  try {
    TensorMap batch = shared;
    batch.insert(batched.begin(), batched.end());
    const std::map<std::string, int> axes = InferredSampleAxes(graph, batch);
    const auto is_on_first_axis = [&](const auto& entry) {
      return axes.contains(entry.first) && axes.at(entry.first) == 0;
    };
    if (std::ranges::all_of(batched, is_on_first_axis)) return false;
    const Executor executor(graph, SampleOptions());
    return !std::ranges::equal(SortedOutputs(executor, batched, shared, {0, 2}),
                               SortedOutputs(executor, batched, shared, {0, 1, 2}),
                               HoldSameNumbers);
  } catch (const Error&) {
    return false;  // The model insists on its sizes, and FindSampleSize goes by those.
  }
}

}  // namespace octavo
