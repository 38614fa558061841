#include "formats/onnx/export/window.h"

#include <numeric>

namespace octavo::onnx_io {
namespace {

Shape AxesInOrder(const NodeExport& out) {
  Shape axes(out.RankOf(0));
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

}  // namespace

OnnxAttributes WindowAttributes(Window window, AutoPad auto_pad) {
  // At a stride of 1 the padding is the same for any size, and more runtimes take it spelled out.
  if (auto_pad != AutoPad::kNone && window.stride == Shape(window.rank(), 1)) {
    for (int axis = 0; axis < window.rank(); ++axis) {
      SplitPadding(window, axis, window.Extent(axis) - 1, auto_pad);
    }
    auto_pad = AutoPad::kNone;
  }
  OnnxAttributes attributes = {{"kernel_shape", window.kernel}, {"strides", window.stride}};
  if (window.dilation != Shape(window.rank(), 1)) attributes["dilations"] = window.dilation;
  if (auto_pad == AutoPad::kNone) {
    Shape pads = window.pad_begin;
    pads.insert(pads.end(), window.pad_end.begin(), window.pad_end.end());
    attributes["pads"] = pads;
  } else {
    attributes["auto_pad"] = auto_pad == AutoPad::kSameUpper ? "SAME_UPPER" : "SAME_LOWER";
  }
  return attributes;
}

Name ToChannelsFirst(NodeExport& out, const WindowParams& params, const Name& tensor) {
  return out.Transpose(tensor, params.ToChannelsFirst(AxesInOrder(out)));
}

Name FromChannelsFirst(NodeExport& out, const WindowParams& params, const Name& tensor) {
  return out.Transpose(tensor, params.FromChannelsFirst(AxesInOrder(out)));
}

}  // namespace octavo::onnx_io
