#include "operator/nn/operators.h"

#include "operator/nn/families.h"

namespace octavo {

void RegisterNnOperators(Registry& registry) {
  RegisterActivations(registry);
  RegisterAttention(registry);
  RegisterBatchNorm(registry);
  RegisterBilinearResize(registry);
  RegisterConvolution(registry);
  RegisterDeconvolution(registry);
  RegisterDeformableConvolutions(registry);
  RegisterDropout(registry);
  RegisterFullyConnected(registry);
  RegisterFusedAdd(registry);
  RegisterInterleavedAttention(registry);
  RegisterLossHeads(registry);
  RegisterNormalizations(registry);
  RegisterPooling(registry);
  RegisterRmsNorm(registry);
  RegisterRotaryEmbedding(registry);
  RegisterSequenceMask(registry);
  RegisterSoftmax(registry);
  RegisterUpSampling(registry);
  DeclareRowForms(registry);
}

}  // namespace octavo
