#pragma once

#include "data/image/image.h"
#include "octavo/image_set.h"

namespace octavo {

/// Throws for settings that no image could satisfy.
void CheckPreprocess(const Preprocess& preprocess);

/// Where a whole image of this size comes to lie in the tensor. A crop leaves part of it outside.
Rect PlaceInInput(Size size, const Preprocess& preprocess);

}  // namespace octavo
