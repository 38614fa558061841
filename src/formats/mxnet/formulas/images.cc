// The transforms of Gluon's vision pipelines. Images are (height, width, channels), alone or in a
// batch, until `to_tensor` puts their channels first.

#include <array>

#include "core/dtype.h"
#include "core/limits.h"
#include "core/shape.h"
#include "formats/mxnet/formulas/file_call.h"
#include "operator/tensor/dims.h"

namespace octavo::mxnet_io {
namespace {

constexpr int64_t kImageRows = -3;
constexpr int64_t kImageColumns = -2;

/// In the type of the input again. Bytes saturate.
Term AsPixels(const FileCall& call, const Term& real, const char* rounding) {
  const DType dtype = call.TypeOf(call.In());
  if (IsFloat(dtype)) return real;
  const Term whole = real.Apply(rounding);
  return (dtype == DType::kUInt8 ? whole.Apply("clip", {}, {{"a_min", "0"}, {"a_max", "255"}})
                                 : whole)
      .Cast(dtype);
}

Terms Normalize(FileCall& call) {
  const auto by_channel = [&](const char* key, float fallback) {
    const auto numbers = call.Get(key, std::vector{fallback});
    return call.Constant(Tensor({std::ssize(numbers), 1, 1}, numbers));
  };
  return {(call.AsFloat(call.In()) - by_channel("mean", 0)) / by_channel("std", 1)};
}

Terms CropImage(FileCall& call) {
  const auto cut = [&](const Term& x, int64_t axis, const char* first, const char* length) {
    for (const char* key : {first, length})
      RequireBetween(key, call.Get<int64_t>(key), 0, kMaxElements);
    return x.Slice(axis, call.Get<int64_t>(first),
                   call.Get<int64_t>(first) + call.Get<int64_t>(length));
  };
  return {cut(cut(call.In(), kImageRows, "y", "height"), kImageColumns, "x", "width")};
}

/// As OpenCV does it.
Terms ResizeImage(FileCall& call) {
  const auto size = call.Get<Shape>("size");
  OCTAVO_REQUIRE(size.size() == 1 || size.size() == 2, "size needs one or two entries");
  const Term x = call.AsFloat(call.In());
  Term target = x.List({size.back(), size.front()});
  if (call.Get("keep_ratio", false) && size.size() == 1) {
    const Term sides = x.Dimensions().Slice(0, kImageRows, -1);
    target = sides * target / sides.Reduce("min", {0}, true);
  }
  static const std::array<Attributes, 3> kMethods = {
      Attributes{{"mode", "nearest"},
                 {"coordinate_transformation_mode", "asymmetric"},
                 {"nearest_mode", "floor"}},
      Attributes{{"mode", "linear"}}, Attributes{{"mode", "cubic"}}};
  const auto method = call.Get<int64_t>("interp", 1);
  OCTAVO_REQUIRE(method >= 0 && method < std::ssize(kMethods),
                 "interp must be 0, 1 or 2, for nearest, bilinear or bicubic, not ", method);
  Attributes attributes = kMethods[method];
  attributes["axes"] = FormatAttribute(Shape{kImageRows, kImageColumns});
  return {AsPixels(call, x.Apply("onnx_Resize", {target}, attributes), "round")};
}

/// Moves the colours along the principal components of ImageNet's.
Terms AdjustLighting(FileCall& call) {
  constexpr std::array<float, 3> kEigenvalues = {55.46F, 4.794F, 1.148F};
  constexpr std::array<std::array<float, 3>, 3> kEigenvectors = {{{-0.5675F, 0.7192F, 0.4009F},
                                                                  {-0.5808F, -0.0045F, -0.8140F},
                                                                  {-0.5836F, -0.6948F, 0.4203F}}};
  const auto alpha = call.Get<std::vector<float>>("alpha");
  OCTAVO_REQUIRE(alpha.size() == 3, "alpha needs three entries");
  std::vector<float> shifts(3);
  for (size_t colour = 0; colour < 3; ++colour) {
    for (size_t i = 0; i < 3; ++i)
      shifts[colour] += kEigenvalues[i] * kEigenvectors[colour][i] * alpha[i];
  }
  const Term x = call.AsFloat(call.In());
  // A grey image stays as it is.
  const Term channels = x.Indices(-1);
  const Term shift = call.Constant(Tensor({3}, shifts)).Take(0, channels) *
                     x.Extent(-1).Is("greater", 1).Cast(DType::kFloat32);
  return {AsPixels(call, x + shift, "trunc")};
}

}  // namespace

void AddImageFormulas(FileFormulas& formulas) {
  formulas["_image_to_tensor"] = [](FileCall& call) {
    return Terms{MovedAxis(call.AsFloat(call.In()), -1, kImageRows) / 255};
  };
  formulas["_image_normalize"] = Normalize;
  formulas["_image_crop"] = CropImage;
  formulas["_image_resize"] = ResizeImage;
  formulas["_image_adjust_lighting"] = AdjustLighting;
  for (const int64_t axis : {kImageRows, kImageColumns}) {
    formulas[axis == kImageRows ? "_image_flip_top_bottom" : "_image_flip_left_right"] =
        [axis](FileCall& call) {
          return Terms{call.In().Apply("reverse", {}, {{"axis", Cat(axis)}})};
        };
  }
}

}  // namespace octavo::mxnet_io
