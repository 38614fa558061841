#include "operator/nn/operators.h"

#include "operator/nn/families.h"

namespace octavo {

void RegisterNnOperators(Registry& registry) {
  RegisterActivations(registry);
  RegisterBatchNorm(registry);
  RegisterBilinearResize(registry);
  RegisterConvolution(registry);
  RegisterDeconvolution(registry);
  RegisterDropout(registry);
  RegisterFullyConnected(registry);
  RegisterFusedAdd(registry);
  RegisterLossHeads(registry);
  RegisterNormalizations(registry);
  RegisterPooling(registry);
  RegisterSoftmax(registry);
  RegisterUpSampling(registry);
}

}  // namespace octavo
