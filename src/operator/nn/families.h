#pragma once

namespace octavo {

class Registry;

void RegisterActivations(Registry& registry);
void RegisterAttention(Registry& registry);
void RegisterBatchNorm(Registry& registry);
void RegisterBilinearResize(Registry& registry);
void RegisterConvolution(Registry& registry);
void RegisterDeconvolution(Registry& registry);
void RegisterDeformableConvolutions(Registry& registry);
void RegisterDropout(Registry& registry);
void RegisterFullyConnected(Registry& registry);
void RegisterFusedAdd(Registry& registry);
void RegisterInterleavedAttention(Registry& registry);
void RegisterLossHeads(Registry& registry);
void RegisterNormalizations(Registry& registry);
void RegisterPooling(Registry& registry);
void RegisterRmsNorm(Registry& registry);
void RegisterRotaryEmbedding(Registry& registry);
void RegisterSequenceMask(Registry& registry);
void RegisterSoftmax(Registry& registry);
void RegisterUpSampling(Registry& registry);
/// After those, and after the tensor operators.
void DeclareRowForms(Registry& registry);

}  // namespace octavo
