#include "formats/mxnet/unequal_padding.h"

#include <algorithm>
#include <array>

#include "core/check.h"
#include "graph/attributes.h"
#include "operator/nn/convolution.h"

namespace octavo {
namespace {

/// A JSON list with the text of each of kPaddingKeys, empty for one that was not set.
constexpr const char* kOwnPaddingKey = "__padding__";
constexpr std::array<const char*, 3> kPaddingKeys = {"pad", "pad_end", "auto_pad"};

}  // namespace

std::optional<FileNode> SpellOutPadding(const Node& node, FileNode& written) {
  Attributes& attributes = written.attributes;
  if (!node.Is("Convolution") ||
      !(attributes.contains("pad_end") || attributes.contains("auto_pad"))) {
    return std::nullopt;
  }
  const auto& params = node.params<ConvolutionParams>();
  const bool depends_on_size = params.auto_pad != AutoPad::kNone &&
                               std::ranges::any_of(params.stride, [](int64_t s) { return s != 1; });
  // MXNet's Pad takes images and volumes alone.
  if (depends_on_size || params.channels_last() || params.kernel.size() < 2) return std::nullopt;
  const Window window = SlidingWindow(params, Shape(2 + params.kernel.size(), 1));

  std::vector<std::string> own;
  for (const char* key : kPaddingKeys) {
    own.push_back(attributes[key]);
    attributes.erase(key);
  }
  attributes[kOwnPaddingKey] = FormatStringList(own);
  Shape widths(4, 0);
  for (int axis = 0; axis < window.rank(); ++axis) {
    widths.insert(widths.end(), {window.pad_begin[axis], window.pad_end[axis]});
  }
  return FileNode{.op = "Pad",
                  .name = node.name() + "_padding",
                  .attributes = {{"mode", "constant"}, {"pad_width", FormatAttribute(widths)}},
                  .inputs = {written.inputs[0]}};
}

void RestorePadding(FileGraph& graph) {
  for (FileNode& node : graph.nodes) {
    const auto annotation = node.attributes.extract(kOwnPaddingKey);
    if (!annotation) continue;
    const std::vector<std::string> own = ParseStringList(annotation.mapped());
    const FileNode& pad = node.inputs.empty() ? node : graph.nodes[node.inputs[0].node];
    OCTAVO_REQUIRE(own.size() == kPaddingKeys.size() && pad.op == "Pad" && pad.inputs.size() == 1,
                   "node ", Quote(node.name), ": ", kOwnPaddingKey, " does not fit its input");
    node.inputs[0] = pad.inputs[0];
    for (size_t i = 0; i < own.size(); ++i) {
      if (!own[i].empty()) node.attributes[kPaddingKeys[i]] = own[i];
    }
  }
}

}  // namespace octavo
