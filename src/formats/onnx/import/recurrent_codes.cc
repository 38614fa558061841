#include "formats/onnx/import/recurrent_codes.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "formats/onnx/structure.h"
#include "kernels/tokens/row_operation.h"

namespace octavo::onnx_io {
namespace {

/// As many as an LSTM can have.
constexpr size_t kOwnRecurrentInputs = 8;

/// The source of each Cast's output, and the codes and scales of each product of such an output.
struct DecodedTensors {
  std::unordered_map<std::string, std::string> casts;
  std::unordered_map<std::string, std::vector<std::string>> products;
};

/// Protobuf's limit on nesting bounds the recursion.
void NoteCodesIn(OnnxGraph& graph, DecodedTensors& found) {
  for (OnnxNode& node : graph.nodes) {
    for (auto& [name, attribute] : node.attributes) {
      auto* inner = std::get_if<std::shared_ptr<const OnnxGraph>>(&attribute);
      if (inner == nullptr) continue;
      auto copy = std::make_shared<OnnxGraph>(**inner);
      NoteCodesIn(*copy, found);
      *inner = std::move(copy);
    }
    if (node.inputs.empty() || node.outputs.empty()) continue;
    if (node.op == "Cast") found.casts[node.outputs[0]] = node.inputs[0];
    if (node.op == "Mul" && node.inputs.size() == 2 && found.casts.contains(node.inputs[0])) {
      found.products[node.outputs[0]] = {found.casts[node.inputs[0]], node.inputs[1]};
    }
    if ((node.op != "LSTM" && node.op != "GRU") || node.inputs.size() < 3 ||
        !found.products.contains(node.inputs[1]) || !found.products.contains(node.inputs[2])) {
      continue;
    }
    node.inputs.resize(kOwnRecurrentInputs);
    for (const int weight : {1, 2}) {
      const std::vector<std::string>& parts = found.products[node.inputs[weight]];
      node.inputs.insert(node.inputs.end(), parts.begin(), parts.end());
    }
  }
}

bool AreRowCodes(const Tensor* codes, const Tensor* scales) {
  return codes != nullptr && scales != nullptr && codes->dtype() == DType::kInt8 &&
         codes->rank() == 3 && codes->size() > 0 &&
         codes->shape()[2] <= kernels::kMostTokenChannels && scales->dtype() == DType::kFloat32 &&
         scales->shape() == Shape{codes->shape()[0], codes->shape()[1], 1} &&
         std::ranges::all_of(scales->values<float>(),
                             [](float scale) { return scale > 0 && std::isnormal(scale * 127); });
}

}  // namespace

void NoteRecurrentCodes(OnnxGraph& graph) {
  DecodedTensors found;
  NoteCodesIn(graph, found);
}

bool TakeRecurrentCodes(NodeImport& in, Values& inputs) {
  const auto noted = [&](size_t i) {
    return in.Has(kOwnRecurrentInputs + i) ? ConstantOf(in.Input(kOwnRecurrentInputs + i))
                                           : nullptr;
  };
  if (!AreRowCodes(noted(0), noted(1)) || !AreRowCodes(noted(2), noted(3)) ||
      (in.Has(3) && ConstantOf(in.Input(3)) == nullptr)) {
    return false;
  }
  for (const size_t weight : {0, 1}) {
    inputs[1 + weight] = in.Input(kOwnRecurrentInputs + 2 * weight);
    const Tensor& scales = *noted(2 * weight + 1);
    for (const float code : {-127.0F, 127.0F}) {
      Tensor ends = scales.Reshaped({scales.size()}).Clone();
      for (float& end : ends.values<float>()) end *= code;
      inputs.push_back(in.Constant(ends));
    }
  }
  return true;
}

}  // namespace octavo::onnx_io
