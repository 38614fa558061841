#include <algorithm>
#include <cmath>

#include "core/parallel.h"
#include "graph/registry.h"
#include "kernels/codes/convert.h"
#include "kernels/integer/integer_product.h"
#include "operator/onnx/families.h"
#include "operator/tensor/dims.h"

namespace octavo {
namespace {

void InferDynamicQuantizeTypes(InferContext& context) {
  context.ExpectType(0, DType::kFloat32);
  context.SetType(0, DType::kUInt8);
  context.SetType(2, DType::kUInt8);
}

void InferDynamicQuantize(InferContext& context) {
  context.SetShape(0, context.shape(0));
  context.SetShape(1, {});
  context.SetShape(2, {});
}

std::vector<KernelCandidate> PrepareDynamicQuantize(const PrepareContext& context) {
  const auto run = [count = NumElements(context.shape(0))](const KernelArgs& args) {
    const Range extremes = FindExtremes(args.in<float>(0), count);
    const float low = std::min(extremes.min, 0.0F);
    const float step = (std::max(extremes.max, 0.0F) - low) / 255;
    const float scale = step > 0 ? step : 1;
    const auto zero_point = static_cast<uint8_t>(std::nearbyint(std::min(-low / scale, 255.0F)));
    *args.out<float>(1) = scale;
    *args.out<uint8_t>(2) = zero_point;
    ParallelFor(count, kElementsPerThread, [&](int64_t begin, int64_t end, int /*thread*/) {
      QuantizeByDivision(args.in<float>(0) + begin, args.out<uint8_t>() + begin, end - begin,
                         {scale, zero_point});
    });
  };
  return {FunctionCandidate("highway:dynamic_quantize", run)};
}

}  // namespace

void RegisterDynamicQuantizeOperator(Registry& registry) {
  registry.Add(
      {.name = "onnx_DynamicQuantizeLinear",
       .doc = "output = round(data / scale) + zero_point, in uint8.\n\n"
              "The 255 steps span 0 and all of the data.",
       .outputs =
           [](const Node&) { return std::vector<std::string>{"output", "scale", "zero_point"}; },
       .infer_type = InferDynamicQuantizeTypes,
       .infer = InferDynamicQuantize,
       .prepare = PrepareDynamicQuantize});
}

}  // namespace octavo
