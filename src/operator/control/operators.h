#pragma once

namespace octavo {

class Registry;

void RegisterControlOperators(Registry& registry);

}  // namespace octavo
