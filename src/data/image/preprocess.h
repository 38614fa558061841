#pragma once

#include "octavo/image_set.h"

namespace octavo {

/// Throws for settings that no image could satisfy.
void CheckPreprocess(const Preprocess& preprocess);

}  // namespace octavo
