// Fourier transforms, with the windows and filter banks that go with them.

#include <cmath>
#include <numbers>

#include "core/shape.h"
#include "formats/onnx/import/computed_axes.h"

namespace octavo::onnx_io {
namespace {

Values Dft(NodeImport& in) {
  const auto along = [&](const Term& x, int64_t axis) {
    return x.Apply("onnx_DFT", in.Has(1) ? Values{in.Input(1)} : Values(),
                   {{"axis", FormatAttribute(axis)},
                    {"inverse", FormatAttribute(in.Int("inverse", 0) != 0)},
                    {"onesided", FormatAttribute(in.Int("onesided", 0) != 0)},
                    {"use_length", FormatAttribute(in.Has(1))}});
  };
  if (IsComputed(in, 2)) {
    const auto along_second = [&](const Term& x) { return along(x, 1); };
    return {AlongComputedAxis(in, in.Input(0), in.Input(2), along_second, /*whole=*/1)};
  }
  const Shape axis = in.Has(2) ? ToInts(in.ConstantInput(2, "axis"))
                               : Shape{in.Int("axis", in.opset() < 20 ? 1 : -2)};
  OCTAVO_REQUIRE(axis.size() == 1, "axis must be one number");
  return {along(InputTerm(in, 0), axis[0])};
}

Term LengthInput(NodeImport& in, size_t index) {
  return TermOf(in, in.Cast(in.Input(index), DType::kInt64)).Reshape({1});
}

Values Stft(NodeImport& in) {
  Term signal = InputTerm(in, 0);
  // PyTorch's older exporter leaves out the axis of the parts.
  if (in.RankOf(signal) == 2) signal = signal.Unsqueeze(2);
  OCTAVO_REQUIRE(in.RankOf(signal) == 3, "the signal must be (batch, samples, 1 or 2), not ",
                 in.DeclaredShape(signal));
  const Term samples = ExtentOf(in, signal, 1);
  const Term step = LengthInput(in, 1);
  const Term length =
      in.Has(3) ? LengthInput(in, 3) : (in.Has(2) ? ExtentOf(in, in.Input(2), 0) : samples);
  const Term starts = ((samples - length + step) / step).Count() * step;
  Term frames = signal.Take(1, starts.Unsqueeze(1) + length.Count());
  if (in.Has(2)) frames = frames * InputTerm(in, 2).Unsqueeze(1);
  return {
      frames.Apply("onnx_DFT", {}, {{"onesided", FormatAttribute(in.Int("onesided", 1) != 0)}})};
}

/// The sum of weights[k] * cos(k * phase), in double precision, since the terms cancel at the ends.
Values CosineWindow(NodeImport& in, const std::vector<double>& weights) {
  const Term size = LengthInput(in, 0);
  const Term period = (in.Int("periodic", 1) != 0 ? size : size - 1).Cast(DType::kFloat64);
  const Term phase = size.Count().Cast(DType::kFloat64) * (2 * std::numbers::pi) / period;
  Term window = phase.Apply("cos") * weights[1] + weights[0];
  if (weights.size() > 2) window = window + (phase * 2).Apply("cos") * weights[2];
  return {window.Cast(TypeAttribute(in, "output_datatype", DType::kFloat32))};
}

Values HammingWindow(NodeImport& in) {
  if (in.opset() < 29) return CosineWindow(in, {25.0 / 46, -21.0 / 46});
  return CosineWindow(in, {in.Float("alpha", 0.54F), -in.Float("beta", 0.46F)});
}

/// Triangles whose corners are evenly spaced in mels, and rounded down to bins.
Values MelWeightMatrix(NodeImport& in) {
  const auto number = [&](size_t index) {
    return InputTerm(in, index).Cast(DType::kFloat64).Reshape({1});
  };
  const Term low = (number(3) / 700 + 1).Apply("log");
  const Term high = (number(4) / 700 + 1).Apply("log");
  const Term corners = LengthInput(in, 0) + 2;
  const Term logarithms =
      corners.Count().Cast(DType::kFloat64) * (high - low) / (number(0) + 2) + low;
  const Term hertz = (logarithms.Apply("exp") - 1) * 700;
  const Term places = (hertz * (number(1) + 1) / number(2)).Apply("floor").Cast(DType::kFloat32);
  const Term bins = (LengthInput(in, 1) / 2 + 1).Count().Cast(DType::kFloat32).Unsqueeze(1);
  const Term centre = places.Slice(0, 1, -1);
  const Term distance = bins - centre;
  const Term reach =
      distance.Is("lesser", 0).Where(centre - places.Slice(0, 0, -2), places.Slice(0, 2) - centre);
  // A side of no width reaches the centre alone.
  const Term weights = 1 - distance.Apply("abs") / reach.WithScalar("_maximum_scalar", 1);
  return {in.Cast(weights.Apply("relu"), TypeAttribute(in, "output_datatype", DType::kFloat32))};
}

}  // namespace

void AddSignalRules(ImportRules& rules) {
  rules["DFT"] = Dft;
  rules["STFT"] = Stft;
  rules["HannWindow"] = [](NodeImport& in) { return CosineWindow(in, {0.5, -0.5}); };
  rules["HammingWindow"] = HammingWindow;
  rules["BlackmanWindow"] = [](NodeImport& in) { return CosineWindow(in, {0.42, -0.5, 0.08}); };
  rules["MelWeightMatrix"] = MelWeightMatrix;
}

}  // namespace octavo::onnx_io
