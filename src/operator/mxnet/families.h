#pragma once

namespace octavo {

class Registry;

void RegisterFusedRnn(Registry& registry);
void RegisterProposal(Registry& registry);
void RegisterSequenceOrder(Registry& registry);

}  // namespace octavo
