#include "formats/onnx/import/window.h"

namespace octavo::onnx_io {

WindowParams ReadWindow(const NodeImport& in, const Shape& kernel) {
  const auto list = [&](const char* name, size_t size, int64_t otherwise) {
    const Shape given = in.Ints(name);
    OCTAVO_REQUIRE(given.empty() || given.size() == size, "the attribute '", name, "' has ",
                   given.size(), " entries, not ", size);
    return given.empty() ? Shape(size, otherwise) : given;
  };
  const size_t rank = kernel.size();
  WindowParams window{.kernel = kernel,
                      .stride = list("strides", rank, 1),
                      .dilate = list("dilations", rank, 1),
                      .pad = Shape(rank, 0),
                      .pad_end = Shape(rank, 0)};
  const std::string auto_pad = in.Text("auto_pad", "NOTSET");
  if (auto_pad == "SAME_UPPER" || auto_pad == "SAME_LOWER") {
    window.auto_pad = auto_pad == "SAME_UPPER" ? AutoPad::kSameUpper : AutoPad::kSameLower;
  } else if (auto_pad != "VALID") {
    OCTAVO_REQUIRE(auto_pad == "NOTSET" || auto_pad.empty(), "unknown auto_pad ", Quote(auto_pad));
    const Shape pads = list("pads", 2 * rank, 0);
    window.pad.assign(pads.begin(), pads.begin() + std::ssize(kernel));
    window.pad_end.assign(pads.begin() + std::ssize(kernel), pads.end());
  }
  window.CheckWindow();
  return window;
}

Attributes WindowAttributes(const WindowParams& window) {
  Attributes attributes = {{"kernel", FormatAttribute(window.kernel)},
                           {"stride", FormatAttribute(window.stride)},
                           {"pad", FormatAttribute(window.pad)}};
  if (window.dilate != Shape(window.dilate.size(), 1))
    attributes["dilate"] = FormatAttribute(window.dilate);
  if (window.pad_end != window.pad) attributes["pad_end"] = FormatAttribute(window.pad_end);
  if (window.auto_pad != AutoPad::kNone) {
    attributes["auto_pad"] = window.auto_pad == AutoPad::kSameUpper ? "same_upper" : "same_lower";
  }
  return attributes;
}

}  // namespace octavo::onnx_io
