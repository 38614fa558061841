#include "fuzz/targets.h"

#include <algorithm>
#include <map>

#include "core/hash.h"
#include "core/parallel.h"
#include "core/shape.h"
#include "io/bytes.h"
#include "io/image/image_index.h"
#include "io/mxnet/params_file.h"
#include "io/npy.h"
#include "io/safetensors.h"
#include "octavo/calibration.h"
#include "octavo/files.h"
#include "octavo/image_set.h"
#include "octavo/session.h"

namespace octavo {
namespace {

// A valid model may be as large as it likes, so only small ones are run.
constexpr int64_t kMostElements = 1 << 14;
constexpr int64_t kMostMultiplies = 1 << 20;

void RunIfSmall(const Model& model) {
  ShapeMap shapes;
  for (const ValueSummary& input : model.inputs()) {
    Shape& shape = shapes[input.name] = input.shape.value_or(Shape{1, 2, 4, 4});
    std::ranges::replace(shape, kUnknownDim, 2);
    if (NumElements(shape) > kMostElements) return;
  }
  for (const NodeSummary& node : model.Nodes(shapes)) {
    if (node.multiplies > kMostMultiplies) return;
    for (const ValueSummary& value : node.outputs) {
      if (value.shape && NumElements(*value.shape) > kMostElements) return;
    }
  }
  TensorMap inputs;
  for (const auto& [name, shape] : shapes) {
    Tensor& input = inputs[name] = Tensor(DType::kFloat32, shape);
    for (int64_t i = 0; i < input.size(); ++i)
      input.values<float>()[i] = static_cast<float>(i % 7 - 2);
  }
  Session(model, {.threads = 1}).Run(inputs);
}

void FuzzSymbol(std::string_view bytes) { RunIfSmall(Model(SymbolFromJson(bytes), {})); }
void FuzzOnnx(std::string_view bytes) { RunIfSmall(LoadFromMemory(bytes)); }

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
