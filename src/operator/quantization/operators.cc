#include "operator/quantization/operators.h"

#include "operator/quantization/families.h"
#include "operator/quantization/linear/quantized_recurrent.h"

namespace octavo {

void RegisterQuantizationOperators(Registry& registry) {
  RegisterConversions(registry);
  RegisterQuantizedConv(registry);
  RegisterQuantizedFullyConnected(registry);
  RegisterTokenLayers(registry);
  RegisterQuantizedRecurrent(registry);
  RegisterQuantizedDeconvolution(registry);
  RegisterQuantizedPooling(registry);
  RegisterQuantizedBatchNorm(registry);
  RegisterQuantizedActivations(registry);
  RegisterQuantizedElemwise(registry);
  RegisterQuantizedDataMovers(registry);
}

}  // namespace octavo
