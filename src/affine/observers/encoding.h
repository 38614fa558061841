#pragma once

#include "core/range.h"
#include "octavo/affine/observer.h"

namespace octavo {

/// What a per-tensor observer has chosen, checked, as an activation's encoding. Narrower limits
/// than the type's set the scale only: codes still saturate at the type's ends.
Encoding ObservedEncoding(const affine::Observer& observer);

}  // namespace octavo
