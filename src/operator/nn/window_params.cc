#include "operator/nn/window_params.h"

#include <algorithm>

#include "core/check.h"
#include "core/shape.h"
#include "operator/parameters.h"

namespace octavo {

void CheckWindowList(const char* name, const Shape& list, int64_t lowest) {
  for (const int64_t value : list) {
    OCTAVO_REQUIRE(value >= lowest && value <= kMaxWindow, name, " holds ", value,
                   ", which is not between ", lowest, " and ", kMaxWindow);
  }
}

Shape ListOrDefault(const char* name, const Shape& list, const Shape& fallback) {
  if (list.empty()) return fallback;
  OCTAVO_REQUIRE(list.size() == fallback.size(), name, " is ", list, ", but the kernel has ",
                 fallback.size(), " axes");
  return list;
}

void WindowParams::DeclareWindow(Fields& fields) {
  fields.Optional("stride", stride, "The step along each spatial axis. By default 1.");
  fields.Optional("dilate", dilate, "The distance between taps. By default 1.");
  fields.Optional("pad", pad, "Padding at both ends of each spatial axis. By default 0.");
  fields.Optional("pad_end", pad_end, "Padding after the data, where it differs from `pad`.");
  fields.Choice("auto_pad", auto_pad, {"none", "same_upper", "same_lower"},
                "Replaces `pad` by what keeps the size, but for the stride. An odd one goes to the "
                "upper or the lower end.");
  fields.Optional("layout", layout, "NCW, NCHW or NCDHW by default; or NWC, NHWC or NDHWC.");
  fields.Ignored({"workspace", "cudnn_tune", "cudnn_off"});
}

void WindowParams::CheckWindow() const {
  CheckWindowList("kernel", kernel, 1);
  CheckWindowList("stride", stride, 1);
  CheckWindowList("dilate", dilate, 1);
  CheckWindowList("pad", pad, 0);
  CheckWindowList("pad_end", pad_end, 0);
  OCTAVO_REQUIRE(!kernel.empty() && kernel.size() <= 3, "kernel is ", kernel,
                 ", but must have 1 to 3 axes");
  if (layout) {
    const std::string spatial = std::string("DHW").substr(3 - kernel.size());
    OCTAVO_REQUIRE(*layout == "NC" + spatial || *layout == "N" + spatial + "C", "the layout ",
                   Quote(*layout), " does not fit the kernel ", kernel, "; expected NC", spatial,
                   " or N", spatial, "C");
  }
  const Window window = DeclaredWindow(*this, Shape(kernel.size() + 2, kUnknownDim));
  for (int axis = 0; axis < window.rank(); ++axis) {
    OCTAVO_REQUIRE(window.Extent(axis) <= kMaxWindow, "the dilated kernel spans over ", kMaxWindow,
                   " positions");
  }
}

Shape WindowParams::ToChannelsFirst(Shape shape) const {
  if (channels_last() && Rank(shape) > 2) {
    std::rotate(shape.begin() + 1, shape.end() - 1, shape.end());
  }
  return shape;
}

Shape WindowParams::FromChannelsFirst(Shape shape) const {
  if (channels_last() && Rank(shape) > 2) {
    std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  }
  return shape;
}

Window DeclaredWindow(const WindowParams& params, const Shape& data) {
  const int rank = Rank(params.kernel);
  OCTAVO_REQUIRE(Rank(data) == rank + 2, "the kernel ", params.kernel, " needs data of rank ",
                 rank + 2, ", but data has the shape ", data);
  const Shape ordered = params.ToChannelsFirst(data);
  OCTAVO_REQUIRE(Product(ordered, 1, rank + 2) != 0, "data of shape ", data, " is empty");
  // Under `same`, MXNet's Pooling wants three zeros whatever the kernel.
  const Shape pad = params.pad == Shape(params.pad.size(), 0) ? Shape() : params.pad;
  Window window{.input = Shape(ordered.begin() + 2, ordered.end()),
                .output = Shape(rank, kUnknownDim),
                .kernel = params.kernel,
                .stride = ListOrDefault("stride", params.stride, Shape(rank, 1)),
                .dilation = ListOrDefault("dilate", params.dilate, Shape(rank, 1)),
                .pad_begin = ListOrDefault("pad", pad, Shape(rank, 0))};
  window.pad_end = ListOrDefault("pad_end", params.pad_end, window.pad_begin);
  return window;
}

Window SlidingWindow(const WindowParams& params, const Shape& data) {
  Window window = DeclaredWindow(params, data);
  for (int axis = 0; axis < window.rank(); ++axis) {
    const int64_t size = window.input[axis];
    if (size == kUnknownDim) continue;
    const int64_t stride = window.stride[axis];
    const int64_t extent = window.Extent(axis);
    if (params.auto_pad != AutoPad::kNone) {
      const int64_t missing = (CeilDiv(size, stride) - 1) * stride + extent - size;
      SplitPadding(window, axis, std::max<int64_t>(missing, 0), params.auto_pad);
    }
    const int64_t padded = window.pad_begin[axis] + size + window.pad_end[axis];
    window.output[axis] = padded < extent ? 0 : (padded - extent) / stride + 1;
  }
  return window;
}

void RequireOutputs(const Window& window, const Shape& data) {
  OCTAVO_REQUIRE(std::ranges::count(window.output, 0) == 0, "data of shape ", data,
                 " is too small for the kernel ", window.kernel);
}

void SplitPadding(Window& window, int axis, int64_t total, AutoPad auto_pad) {
  window.pad_begin[axis] = auto_pad == AutoPad::kSameLower ? total - total / 2 : total / 2;
  window.pad_end[axis] = total - window.pad_begin[axis];
}

}  // namespace octavo
