#pragma once

#include <optional>

#include "formats/mxnet/symbol_file.h"
#include "graph/node.h"

namespace octavo {

// MXNet's Convolution pads both ends alike. So a file spells other padding as MXNet would, with a
// Pad node, and keeps the node's own parameters in an annotation.

/// Restates `written`, which describes `node`, if it needs it and the padding does not depend on
/// the data's size. Returns the Pad that must then stand between it and its data.
std::optional<FileNode> SpellOutPadding(const Node& node, FileNode& written);
/// Undoes that. The Pad nodes stay in the list, unread.
void RestorePadding(FileGraph& graph);

}  // namespace octavo
