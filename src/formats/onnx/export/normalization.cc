// Normalizations and softmax.

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/dtype.h"
#include "core/shape.h"
#include "formats/onnx/export/exporter.h"
#include "operator/nn/batch_norm.h"

namespace octavo::onnx_io {
namespace {

Shape AxesBetween(int64_t begin, int64_t end) {
  Shape axes(std::max<int64_t>(end - begin, 0));
  std::iota(axes.begin(), axes.end(), begin);
  return axes;
}

/// Applies `work` with `axis` of input 0 moved to `place`.
Name WithAxisAt(NodeExport& out, int64_t axis, int64_t place,
                const std::function<Name(const Name&)>& work) {
  Shape axes = AxesBetween(0, out.RankOf(0));
  std::swap(axes[axis], axes[place]);
  return out.Transpose(work(out.Transpose(out.In(), axes)), axes);
}

OnnxAttributes Epsilon(const NodeExport& out) { return {{"epsilon", out.Parameter<float>("eps")}}; }

Name Filled(NodeExport& out, int64_t count, float value) {
  return out.Floats(std::vector(count, value));
}

Names BatchNorm(NodeExport& out) {
  const Name gamma = out.node().params<BatchNormParams>().fix_gamma
                         ? Filled(out, NumElements(out.declared().shape("gamma")), 1)
                         : out.In("gamma");
  const auto normalize = [&](const Name& x) {
    return out.Emit("BatchNormalization",
                    {x, gamma, out.In("beta"), out.In("moving_mean"), out.In("moving_var")},
                    Epsilon(out));
  };
  if (out.RankOf(0) == 1) return {out.Reshape(normalize(out.Reshape(out.In(), {1, -1})), {-1})};
  return {WithAxisAt(out, out.Axis("axis"), 1, normalize)};
}

/// The output, followed by the mean of `x` along an axis and the divisor, if the node gives those.
Names WithStatistics(NodeExport& out, const Name& output, const Name& x, int64_t axis, bool keep) {
  if (out.node().num_outputs() == 1) return {output};
  const auto mean = [&](const Name& terms, bool keeps) {
    return out.Emit("ReduceMean", {terms, out.Ints({axis})}, {{"keepdims", int64_t{keeps}}});
  };
  const Name centred = out.Emit("Sub", {x, mean(x, true)});
  const Name variance = mean(out.Emit("Mul", {centred, centred}), keep);
  return {output, mean(x, keep),
          out.Emit("Sqrt", {out.Emit("Add", {variance, out.Scalar(out.Parameter<float>("eps"))})})};
}

Names LayerNorm(NodeExport& out) {
  const Name output = WithAxisAt(out, out.Axis("axis"), out.RankOf(0) - 1, [&](const Name& x) {
    return out.Emit("LayerNormalization", {x, out.In("gamma"), out.In("beta")}, Epsilon(out));
  });
  return WithStatistics(out, output, out.In(), out.Axis("axis"), /*keep=*/true);
}

/// Written out, since the operator needs opset 23.
Names RmsNorm(NodeExport& out) {
  return {WithAxisAt(out, out.Axis("axis"), out.RankOf(0) - 1, [&](const Name& x) {
    const Name mean = out.Emit("ReduceMean", {out.Emit("Pow", {x, out.Scalar(2)}), out.Ints({-1})});
    const Name size =
        out.Emit("Sqrt", {out.Emit("Add", {mean, out.Scalar(out.Parameter<float>("eps"))})});
    return out.Emit("Mul", {out.Emit("Div", {x, size}), out.In("gamma")});
  })};
}

Name ReshapedLikeInput(NodeExport& out, const Name& tensor) {
  return out.ReshapeToSizes(tensor, out.Dimensions(0, 0, out.RankOf(0)));
}

Names GroupNorm(NodeExport& out) {
  const auto groups = out.Parameter<int64_t>("num_groups");
  const Name grouped = out.Reshape(out.In(), {0, groups, -1});
  const auto outputs = [&](const Name& output) {
    return WithStatistics(out, output, grouped, 2, /*keep=*/false);
  };
  const auto normalize = [&](const Name& gamma, const Name& beta) {
    return ReshapedLikeInput(
        out, out.Emit("InstanceNormalization", {grouped, gamma, beta}, Epsilon(out)));
  };
  if (out.declared().shape("gamma") == Shape{groups})
    return outputs(normalize(out.In("gamma"), out.In("beta")));
  Shape along_channels(out.RankOf(0) - 1, 1);
  along_channels[0] = -1;
  const Name scaled = out.Emit("Mul", {normalize(Filled(out, groups, 1), Filled(out, groups, 0)),
                                       out.Reshape(out.In("gamma"), along_channels)});
  return outputs(out.Emit("Add", {scaled, out.Reshape(out.In("beta"), along_channels)}));
}

Names L2Normalization(NodeExport& out) {
  const std::string mode = out.Text("mode");
  const Shape axes =
      mode == "channel" ? Shape{1} : AxesBetween(mode == "spatial" ? 2 : 1, out.RankOf(0));
  const Name sum = out.Emit("ReduceSumSquare", {out.In(), out.Ints(axes)});
  const Name norm =
      out.Emit("Sqrt", {out.Emit("Add", {sum, out.Scalar(out.Parameter<float>("eps"))})});
  return {out.Emit("Div", {out.In(), norm})};
}

Names Lrn(NodeExport& out) {
  return {out.Emit("LRN", {out.In()},
                   {{"alpha", out.Parameter<float>("alpha")},
                    {"beta", out.Parameter<float>("beta")},
                    {"bias", out.Parameter<float>("knorm")},
                    {"size", out.Parameter<int64_t>("nsize")}})};
}

ExportRule Softmax(const std::string& op, double sign) {
  return [=](NodeExport& out) -> Names {
    const double divisor = sign * out.Parameter<std::optional<double>>("temperature").value_or(1);
    const Name x = divisor == 1 ? out.In() : out.Emit("Div", {out.In(), out.Scalar(divisor)});
    const int64_t axis = out.Axis("axis");
    if (!out.facts().Has("length")) return {out.Emit(op, {x}, {{"axis", axis}})};
    const DType dtype = out.facts().dtype("length");
    const Name whole = IsFloat(dtype) ? out.Emit("Ceil", {out.In("length")}) : out.In("length");
    const Name lengths = out.Cast(whole, dtype, DType::kInt64);
    const Name kept = out.WithinLengths(axis, out.Emit("Unsqueeze", {lengths, out.Ints({axis})}));
    const Name masked =
        out.Emit("Where", {kept, x, out.Scalar(std::numeric_limits<float>::lowest())});
    return {out.Emit("Where", {kept, out.Emit(op, {masked}, {{"axis", axis}}), out.Scalar(0)})};
  };
}

Names SoftmaxAlong(NodeExport& out, int64_t axis) {
  return {out.Emit("Softmax", {out.In()}, {{"axis", axis}})};
}

/// Over all axes after the first as one.
Names SoftmaxOfSamples(NodeExport& out) {
  const Shape& shape = out.facts().shape(0);
  if (Rank(shape) >= 2 && Product(shape, 2, Rank(shape)) == 1) return SoftmaxAlong(out, 1);
  return {ReshapedLikeInput(out, out.Emit("Softmax", {out.Emit("Flatten", {out.In()})}))};
}

}  // namespace

void AddNormalizationRules(ExportRules& rules) {
  rules["BatchNorm"] = BatchNorm;
  rules["InstanceNorm"] = [](NodeExport& out) {
    return Names{out.Emit("InstanceNormalization", out.AllInputs(), Epsilon(out))};
  };
  rules["LayerNorm"] = LayerNorm;
  rules["RMSNorm"] = RmsNorm;
  rules["GroupNorm"] = GroupNorm;
  rules["L2Normalization"] = L2Normalization;
  rules["LRN"] = Lrn;
  rules["softmax"] = Softmax("Softmax", 1);
  rules["softmin"] = Softmax("Softmax", -1);
  rules["log_softmax"] = Softmax("LogSoftmax", 1);
  rules["SoftmaxActivation"] = [](NodeExport& out) {
    return SoftmaxAlong(out, out.Text("mode") == "channel" ? 1 : -1);
  };
  rules["SoftmaxOutput"] = [](NodeExport& out) {
    if (out.Parameter<bool>("multi_output")) return SoftmaxAlong(out, 1);
    return out.Parameter<bool>("preserve_shape") ? SoftmaxAlong(out, -1) : SoftmaxOfSamples(out);
  };
}

}  // namespace octavo::onnx_io
