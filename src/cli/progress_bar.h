#pragma once

#include "octavo/progress.h"

namespace octavo::cli {

/// Draws a bar on standard error if that is a terminal, and wipes it when the last copy of the
/// callback goes.
ProgressCallback MakeProgressBar(bool quiet);

}  // namespace octavo::cli
