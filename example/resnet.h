#pragma once

#include "octavo/symbol.h"

namespace example {

/// ResNet-18 or ResNet-50, from the input "data" to 1,000 logits. Its weights have the names that
/// timm and torchvision give them.
octavo::Symbol ResNet(int depth);

}  // namespace example
