#pragma once

#include "runtime/schedule.h"

namespace octavo {

/// Has producers write straight into a concatenation, where all of them can, and lets kernels
/// overwrite inputs that nothing reads later.
void ShareBuffers(Schedule& schedule);

}  // namespace octavo
