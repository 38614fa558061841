#pragma once

#include <optional>
#include <string>

#include "core/layout.h"
#include "kernels/window.h"

namespace octavo {

class Fields;

/// Padding that follows from the input size, as ONNX's `auto_pad`.
enum class AutoPad : uint8_t { kNone, kSameUpper, kSameLower };

/// No kernel extent, stride or padding is larger, so that sizes made from them cannot overflow.
inline constexpr int64_t kMaxWindow = 1 << 20;

/// The parameters that convolutions and pooling share. An empty list takes its default.
struct WindowParams {
  Shape kernel;
  Shape stride;
  Shape dilate;
  Shape pad;
  /// Padding after the data, where it differs from `pad`.
  Shape pad_end;
  AutoPad auto_pad = AutoPad::kNone;
  std::optional<std::string> layout;

  /// All but `kernel`, which not every operator requires.
  void DeclareWindow(Fields& fields);
  void CheckWindow() const;

  /// Whether the node's logical shapes, a weight's too, end in the channels, as with "NHWC".
  bool channels_last() const { return layout && layout->ends_with('C'); }
  /// The Layout that puts the channels of the node's data last in memory.
  Layout memory_layout() const { return channels_last() ? Layout::kPlain : Layout::kChannelsLast; }
  /// A shape of the node's in the order (N, C, spatial...), and back.
  Shape ToChannelsFirst(Shape shape) const;
  Shape FromChannelsFirst(Shape shape) const;
};

/// The window with its defaults filled in, before `auto_pad` and with no output size. `data` is in
/// the node's own order.
Window DeclaredWindow(const WindowParams& params, const Shape& data);
/// The same with `auto_pad` applied and with as many outputs as there are whole windows.
Window SlidingWindow(const WindowParams& params, const Shape& data);
/// Throws if no window fits along some axis.
void RequireOutputs(const Window& window, const Shape& data);
/// Shares out the padding of one axis. An odd one goes to the end, except under kSameLower.
void SplitPadding(Window& window, int axis, int64_t total, AutoPad auto_pad);

/// Throws unless every entry of the attribute lies between `lowest` and kMaxWindow.
void CheckWindowList(const char* name, const Shape& list, int64_t lowest);
/// The list, which must be as long as `fallback`, or `fallback` if it is empty.
Shape ListOrDefault(const char* name, const Shape& list, const Shape& fallback);

}  // namespace octavo
