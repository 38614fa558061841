#include <algorithm>
#include <cmath>

#include "core/check.h"
#include "core/limits.h"
#include "core/shape.h"
#include "graph/properties.h"
#include "kernels/float/bilinear.h"
#include "operator/nn/families.h"
#include "operator/nn/float_operator.h"
#include "operator/nn/resize.h"
#include "operator/nn/window_params.h"
#include "operator/parameters.h"

namespace octavo {
namespace {

using Mode = BilinearResizeParams::Mode;

int64_t Scaled(int64_t size, float scale) {
  const float scaled = static_cast<float>(size) * scale;
  OCTAVO_REQUIRE(scaled >= 0 && scaled <= kMaxElements, "cannot scale ", size, " by ", scale);
  return static_cast<int64_t>(scaled);
}

int64_t OutputSize(Mode mode, int64_t size, int64_t wanted, std::optional<float> scale) {
  if (mode == Mode::kLike || (mode == Mode::kSize && !scale)) return wanted;
  if (size == kUnknownDim) return kUnknownDim;
  const int64_t odd = size % 2;
  switch (mode) {
    case Mode::kOddScale:
      return Scaled(size - odd, *scale) + odd;
    case Mode::kToEvenDown:
      return size - odd;
    case Mode::kToEvenUp:
      return size + odd;
    case Mode::kToOddDown:
      return size - 1 + odd;
    case Mode::kToOddUp:
      return size + 1 - odd;
    default:
      return Scaled(size, *scale);
  }
}

void InferBilinearResize(InferContext& context) {
  const auto& params = context.params<BilinearResizeParams>();
  const Shape& data = context.shape("data");
  const Shape wanted =
      context.Has("like") ? context.shape("like") : Shape{1, 1, params.height, params.width};
  RequireImage(data);
  RequireImage(wanted);
  context.SetShape(
      0, {data[0], data[1], OutputSize(params.mode, data[2], wanted[2], params.scale_height),
          OutputSize(params.mode, data[3], wanted[3], params.scale_width)});
}

std::vector<Neighbours> FindNeighbours(int64_t size, int64_t outputs, bool align_corners) {
  const int64_t trim = align_corners ? 1 : 0;
  const float step =
      outputs > 1 ? static_cast<float>(size - trim) / static_cast<float>(outputs - trim) : 0;
  std::vector<Neighbours> neighbours;
  for (int64_t i = 0; i < outputs; ++i) {
    const auto index = static_cast<float>(i);
    const float position =
        align_corners ? step * index : std::max(step * (index + 0.5F) - 0.5F, 0.0F);
    const int64_t first = std::min(static_cast<int64_t>(position), size - 1);
    neighbours.push_back(
        {first, std::min(first + 1, size - 1), position - static_cast<float>(first)});
  }
  return neighbours;
}

std::vector<KernelCandidate> PrepareBilinearResize(const PrepareContext& context) {
  const bool align_corners = context.params<BilinearResizeParams>().align_corners;
  const Shape& data = context.shape("data");
  const Shape& output = context.output_shape();
  KernelCandidate candidate = BilinearCandidate(data, ResizingLayout(context),
                                                FindNeighbours(data[2], output[2], align_corners),
                                                FindNeighbours(data[3], output[3], align_corners));
  if (context.Has("like")) candidate.input_layouts.push_back(context.layout("like"));
  return {candidate};
}

}  // namespace

Layout ResizingLayout(const PrepareContext& context) {
  // So few channels fill no vector.
  constexpr int64_t kLeastChannels = 4;
  const bool grows = NumElements(context.output_shape()) > NumElements(context.shape(0));
  const bool wants_plain = context.is_result() || context.shape(0)[1] < kLeastChannels;
  return grows && wants_plain ? Layout::kPlain : context.layout(0);
}

void BilinearResizeParams::Declare(Fields& fields) {
  fields.Optional("height", height, "The output height.");
  fields.Optional("width", width, "The output width.");
  fields.Optional("scale_height", scale_height, "Multiplies the height, and replaces `height`.");
  fields.Optional("scale_width", scale_width, "Multiplies the width, and replaces `width`.");
  fields.Choice(
      "mode", mode,
      {"size", "odd_scale", "like", "to_even_down", "to_even_up", "to_odd_down", "to_odd_up"},
      "`odd_scale` turns an odd size x into (x - 1) * scale + 1, `like` takes the size of a second "
      "input, and the last four change the size by at most 1.");
  fields.Optional("align_corners", align_corners,
                  "Aligns the centres of the corner pixels; else their outer edges.");
}

void BilinearResizeParams::Check() const {
  CheckWindowList("(height, width)", {height, width}, 1);
  OCTAVO_REQUIRE(mode != Mode::kOddScale || (scale_height && scale_width),
                 "mode 'odd_scale' needs scale_height and scale_width");
}

void RegisterBilinearResize(Registry& registry) {
  AddFloatOperator(registry,
                   {.name = "_contrib_BilinearResize2D",
                    .doc = "output = data, interpolated linearly along the height and the width",
                    .parameters = ParametersOf<BilinearResizeParams>(),
                    .inputs = {{"data"}, {"like"}},
                    .has_input =
                        [](const Node& node, const std::string& slot) {
                          return slot == "data" ||
                                 node.params<BilinearResizeParams>().mode == Mode::kLike;
                        },
                    .infer = InferBilinearResize,
                    .prepare = PrepareBilinearResize,
                    .axes =
                        [](const NodeFacts& facts) {
                          return WithOtherInputs(PassingScale(LeadingAxes(facts, 2)), facts);
                        }});
}

}  // namespace octavo
