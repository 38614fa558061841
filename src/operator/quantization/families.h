#pragma once

namespace octavo {

class Registry;

// Each adds its operators, and the rules by which their reference operators turn into them.
void RegisterConversions(Registry& registry);
void RegisterQuantizedConv(Registry& registry);
void RegisterQuantizedFullyConnected(Registry& registry);
void RegisterTokenLayers(Registry& registry);
void RegisterQuantizedDeconvolution(Registry& registry);
void RegisterQuantizedPooling(Registry& registry);
void RegisterQuantizedBatchNorm(Registry& registry);
void RegisterQuantizedActivations(Registry& registry);
void RegisterQuantizedElemwise(Registry& registry);
void RegisterQuantizedDataMovers(Registry& registry);

}  // namespace octavo
