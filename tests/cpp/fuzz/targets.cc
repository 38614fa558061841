#include "fuzz/targets.h"

#include <algorithm>
#include <map>

#include "api/builtin_operators.h"
#include "core/bytes.h"
#include "core/hash.h"
#include "core/parallel.h"
#include "core/shape.h"
#include "data/image/image_index.h"
#include "formats/mxnet/checkpoint.h"
#include "formats/mxnet/import_graph.h"
#include "formats/mxnet/params_file.h"
#include "formats/mxnet/restore_int8.h"
#include "formats/onnx/onnx.h"
#include "formats/tensor/npy.h"
#include "formats/tensor/safetensors.h"
#include "fuzz/nesting.h"
#include "graph/infer.h"
#include "octavo/calibration.h"
#include "octavo/files.h"
#include "octavo/image_set.h"
#include "octavo/quantize.h"
#include "octavo/session.h"
#include "runtime/dynamic/dynamic_plan.h"

namespace octavo {
namespace {

// A valid model may be as large as it likes, so only small ones are run.
constexpr int64_t kMostElements = 1 << 14;
constexpr int64_t kMostMultiplies = 1 << 20;

/// Small whole numbers from `first` on.
Tensor CountingTensor(DType dtype, const Shape& shape, int first) {
  Tensor tensor(DType::kFloat32, shape);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    tensor.values<float>()[i] = static_cast<float>(first + i % 7);
  }
  return tensor.As(dtype);
}

bool IsSmall(const std::optional<Shape>& shape) {
  return !shape || NumElements(*shape) <= kMostElements;
}

Shape ShapeToFeed(const std::optional<Shape>& declared) {
  Shape shape = declared.value_or(Shape{1, 3, 8, 8});
  std::ranges::replace(shape, kUnknownDim, 2);
  return shape;
}

/// Does what a user would: runs the model, quantizes it, and saves it in both formats.
void UseIfSmall(const Model& model) {
  ShapeMap shapes;
  TensorMap inputs;
  for (const ValueSummary& input : model.inputs()) {
    const Shape& shape = shapes[input.name] = ShapeToFeed(input.shape);
    if (!IsSmall(shape)) return;
    inputs[input.name] = CountingTensor(input.dtype, shape, -2);
  }
  int64_t multiplies = 0;
  // A loop, or a shape that the data gives, may take any time and memory, so it is only planned.
  bool may_grow = false;
  const auto is_settled = [](const ValueSummary& value) {
    return value.shape && IsKnown(*value.shape);
  };
  for (const NodeSummary& node : model.Nodes(shapes)) {
    if (!std::ranges::all_of(node.outputs, IsSmall, &ValueSummary::shape)) return;
    if (node.multiplies > kMostMultiplies) return;
    multiplies += node.multiplies;
    may_grow |= node.op == "_loop_end" ||
                (node.op.starts_with("onnx_") && !node.op.starts_with("onnx_Non") &&
                 !std::ranges::all_of(node.outputs, is_settled));
  }
  if (may_grow) {
    std::vector<Tensor> ordered;
    for (const ValueSummary& input : model.inputs()) ordered.push_back(inputs[input.name]);
    PlanDynamicRun(model.graph(), ordered, /*observable=*/false);
    SaveToMemory(model);
    WriteOnnx(model.graph(), Operators());
    return;
  }
  Session(model, {.threads = 1}).Run(inputs);
  if (multiplies > 0 && !model.is_quantized()) {
    const QuantizeOptions options = {.calib_mode = CalibMode::kNone, .threads = 1};
    Session(QuantizeModel(model, options), {.threads = 1}).Run(inputs);
  }
  SaveToMemory(model);
  WriteOnnx(model.graph(), Operators());
}

/// Makes up a value for each variable that follows from those named data*.
TensorMap WeightsFor(const Graph& graph) {
  ShapeMap shapes;
  for (const NodePtr& input : graph.inputs()) {
    if (input->name().starts_with("data")) {
      shapes[input->name()] = ShapeToFeed(DeclaredInfo(*input).shape);
    }
  }
  const GraphFacts facts = Infer(graph, WithShapes(shapes));
  TensorMap weights;
  for (const NodePtr& input : graph.inputs()) {
    const ValueInfo& info = facts[{input}];
    if (shapes.contains(input->name()) || !info.shape || !IsSmall(info.shape)) continue;
    const int first = input->name().find("min") == std::string::npos ? 1 : -7;
    weights[input->name()] = CountingTensor(*info.dtype, ShapeToFeed(info.shape), first);
  }
  return weights;
}

void FuzzSymbol(std::string_view bytes) {
  const Graph graph = ImportGraph(ParseSymbolFile(bytes), Operators());
  Graph bound = RestoreInt8(BindMxnetParameters(graph, WeightsFor(graph)), Operators());
  UseIfSmall(Model(std::make_shared<const Graph>(std::move(bound))));
}

void FuzzOnnx(std::string_view bytes) { UseIfSmall(LoadFromMemory(bytes)); }

void FuzzRecords(std::string_view bytes) {
  for (const std::string_view record : ListImageRecords(bytes)) ReadImageRecord(record);
}

void FuzzCalibration(std::string_view bytes) {
  // With the checksum mended, a change reaches the parser behind it.
  constexpr size_t kHeader = 12;
  std::string mended(bytes);
  if (bytes.size() >= kHeader + sizeof(uint64_t)) {
    mended.resize(bytes.size() - sizeof(uint64_t));
    AppendBytes(mended, HashText(std::string_view(mended).substr(kHeader)));
  }
  const Calibration calibration = CalibrationFromBytes(mended);
  calibration.Merge(calibration).ranges();
}

using Target = void (*)(std::string_view);

const std::map<std::string, Target>& Targets() {
  static const std::map<std::string, Target> targets = {
      {"symbol", FuzzSymbol},
      {"params", [](std::string_view bytes) { ParseParams(bytes); }},
      {"safetensors", [](std::string_view bytes) { ParseSafetensors(bytes); }},
      {"numpy", [](std::string_view bytes) { ParseNumpyFile(bytes); }},
      {"recordio", FuzzRecords},
      {"list", [](std::string_view bytes) { ParseImageList(bytes); }},
      {"image", [](std::string_view bytes) { DecodeImage(bytes, {.shape = {3, 4, 4}}); }},
      {"calibration", FuzzCalibration},
      {"onnx", FuzzOnnx},
      {"nesting", FuzzNesting},
  };
  return targets;
}

}  // namespace

std::vector<std::string> FuzzTargets() {
  std::vector<std::string> names;
  for (const auto& [name, target] : Targets()) names.push_back(name);
  return names;
}

bool RunFuzzTarget(const std::string& name, std::string_view bytes) {
  const ThreadScope one_thread(1);
  try {
    Targets().at(name)(bytes);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace octavo
