#pragma once

#include "formats/mxnet/symbol_file.h"

namespace octavo {

/// MXNet writes the first state of a recurrent cell as `_zeros` with 0 for the batch, and infers
/// that from the readers. Each such length becomes 1, broadcast to that of the first value that it
/// must agree with.
void SizeOpenFills(FileGraph& graph);

}  // namespace octavo
