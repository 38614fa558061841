#pragma once

#include "formats/mxnet/symbol_file.h"
#include "graph/registry.h"

namespace octavo {

/// Restates a file that MXNet wrote, of any version, in today's terms and Octavo's operator names.
/// Half and double precision become float32. Unknown operators are left for the importer to list.
void UpgradeMxnetFile(SymbolFile& file, const Registry& registry);

}  // namespace octavo
