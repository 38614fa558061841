#include "api/builtin_operators.h"

#include "core/fork_guard.h"
#include "operator/control/operators.h"
#include "operator/mxnet/operators.h"
#include "operator/nn/operators.h"
#include "operator/onnx/operators.h"
#include "operator/quantization/convert/fake_quantize.h"
#include "operator/quantization/operators.h"
#include "operator/tensor/operators.h"

namespace octavo {

Registry& Operators() {
  const ForkGuard guard;
  static Registry registry = [] {
    Registry builtin;
    RegisterTensorOperators(builtin);
    RegisterNnOperators(builtin);
    RegisterOnnxOperators(builtin);
    RegisterControlOperators(builtin);
    RegisterMxnetOperators(builtin);
    RegisterAffineOperators(builtin);
    // Last, since it gives the others their quantize rules.
    RegisterQuantizationOperators(builtin);
    return builtin;
  }();
  return registry;
}

}  // namespace octavo
