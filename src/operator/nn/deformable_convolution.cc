// Convolutions whose taps each move by a predicted offset.

#include "operator/nn/deformable_convolution.h"

#include <algorithm>
#include <cmath>

#include "core/parallel.h"
#include "graph/properties.h"
#include "kernels/onednn/matrix_product.h"
#include "operator/composite.h"
#include "operator/nn/families.h"
#include "operator/nn/float_operator.h"
#include "operator/parameters.h"
#include "operator/tensor/dims.h"

namespace octavo {
namespace {

constexpr const char* kModulatedName = "_contrib_ModulatedDeformableConvolution";

void InferDeformable(InferContext& context) {
  const auto& params = context.params<DeformableParams>();
  InferConvolution(params, context);
  ChannelsPerGroup(context.shape(0)[1], params.num_deformable_group);
  Shape shape = context.output_shape();
  shape[1] = Times(params.num_deformable_group, NumElements(params.kernel));
  if (context.Has("mask")) context.ExpectShape("mask", shape);
  shape[1] *= 2;
  context.ExpectShape("offset", shape);
}

/// Gathers what each tap sees, for a run of outputs, and multiplies that by the weights.
class DeformableKernel final : public Kernel {
 public:
  explicit DeformableKernel(const PrepareContext& context)
      : params_(context.params<DeformableParams>()),
        data_(context.shape(0)),
        window_(ConvolutionWindow(params_, data_)),
        taps_(NumElements(window_.kernel)),
        outputs_(NumElements(window_.output)) {}

  std::string name() const override { return "plain:deformable_convolution"; }
  size_t scratch_bytes() const override { return kRun * data_[1] * taps_ * sizeof(float); }

  void Run(const KernelArgs& args) const override {
    auto* rows = reinterpret_cast<float*>(args.scratch);
    const int64_t filters = params_.num_filter / params_.num_group;
    const int64_t depth = data_[1] / params_.num_group * taps_;
    for (int64_t image = 0; image < data_[0]; ++image) {
      float* output = args.out<float>() + image * params_.num_filter * outputs_;
      for (int64_t filter = 0; filter < params_.num_filter; ++filter) {
        std::fill_n(output + filter * outputs_, outputs_,
                    params_.no_bias ? 0 : args.in<float>(4)[filter]);
      }
      for (int64_t first = 0; first < outputs_ && depth > 0; first += kRun) {
        const int64_t count = std::min(kRun, outputs_ - first);
        ParallelFor(count, GrainFor(8 * data_[1] * taps_), [&](int64_t begin, int64_t end, int) {
          for (int64_t i = begin; i < end; ++i) {
            GatherRow(args, image, first + i, rows + i * data_[1] * taps_);
          }
        });
        for (int64_t group = 0; group < params_.num_group; ++group) {
          AddMatrixProduct(filters, count, depth, 1,
                           {args.in<float>(3) + group * filters * depth, depth},
                           {rows + group * depth, data_[1] * taps_, /*transposed=*/true},
                           output + group * filters * outputs_ + first, outputs_);
        }
      }
    }
  }

 private:
  static constexpr int64_t kRun = 256;

  /// A row is (channels, taps), and the data lies channels last.
  void GatherRow(const KernelArgs& args, int64_t image, int64_t output, float* row) const {
    const int64_t groups = params_.num_deformable_group;
    const int64_t channels = data_[1] / groups;
    std::fill_n(row, data_[1] * taps_, 0.0F);
    for (int64_t group = 0; group < groups; ++group) {
      const float* pixels = args.in<float>(0) + image * Product(data_, 1, 4) + group * channels;
      for (int64_t tap = 0; tap < taps_; ++tap) {
        const int64_t plane = (image * groups + group) * taps_ + tap;
        const float* offset = args.in<float>(1) + 2 * plane * outputs_ + output;
        const auto place = [&](int axis, int64_t step, int64_t index) {
          return static_cast<float>(step * window_.stride[axis] - window_.pad_begin[axis] +
                                    index * window_.dilation[axis]) +
                 offset[axis * outputs_];
        };
        AddBilinear(pixels, place(0, output / window_.output[1], tap / window_.kernel[1]),
                    place(1, output % window_.output[1], tap % window_.kernel[1]),
                    args.in<float>(2)[plane * outputs_ + output], channels,
                    row + group * channels * taps_ + tap);
      }
    }
  }

  void AddBilinear(const float* pixels, float y, float x, float mask, int64_t channels,
                   float* sums) const {
    if (!(y > -1 && y < data_[2] && x > -1 && x < data_[3])) return;
    const auto top = static_cast<int64_t>(std::floor(y));
    const auto left = static_cast<int64_t>(std::floor(x));
    for (int64_t i = std::max<int64_t>(top, 0); i < std::min(top + 2, data_[2]); ++i) {
      for (int64_t j = std::max<int64_t>(left, 0); j < std::min(left + 2, data_[3]); ++j) {
        const float weight = mask * (1 - std::abs(y - i)) * (1 - std::abs(x - j));
        const float* pixel = pixels + (i * data_[3] + j) * data_[1];
        for (int64_t c = 0; c < channels; ++c) sums[c * taps_] += weight * pixel[c];
      }
    }
  }

  DeformableParams params_;
  Shape data_;
  Window window_;
  int64_t taps_;
  int64_t outputs_;
};

/// The first form sees nothing before the first pixel's centre, and the last pixel whole for one
/// pixel past its centre. Offsets and a mask can say the same.
std::vector<Term> AsModulated(const Node& node, const std::vector<Term>& inputs) {
  const auto& params = node.params<DeformableParams>();
  const Window window = DeclaredWindow(params, Shape(4, kUnknownDim));
  const int64_t taps = NumElements(params.kernel);
  RequireBetween("the kernel's size", taps, 1, kMaxWindow);
  // As (images, groups, taps, y or x, height, width).
  const Term offsets =
      inputs[1].Reshape({0, -4, -1, 2 * taps, 0, 0}).Reshape({0, 0, -4, -1, 2, 0, 0});
  std::vector<Term> moved;
  std::vector<Term> inside;
  for (const int axis : {0, 1}) {
    Shape starts;
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t index = axis == 0 ? tap / params.kernel[1] : tap % params.kernel[1];
      starts.push_back(index * window.dilation[axis] - window.pad_begin[axis]);
    }
    const Term steps = inputs[1].Indices(2 + axis) * static_cast<double>(window.stride[axis]);
    const Term base =
        (offsets.List(starts).Reshape({-1, 1, 1, 1}) + (axis == 0 ? steps.Unsqueeze(1) : steps))
            .Cast(DType::kFloat32);
    const Term place = base + offsets.At(3, axis);
    const Term length = inputs[0].Extent(2 + axis).Cast(DType::kFloat32);
    moved.push_back(place.Apply("broadcast_minimum", {length - 1}) - base);
    inside.push_back(place.Is("greater_equal", 0) * place.Is("lesser", length));
  }
  std::vector<Value> operands = {Concatenated(moved, 3).Apply("reshape_like", {inputs[1]}),
                                 (inside[0] * inside[1]).Squeeze(3).Reshape({0, -3, 0, 0})};
  operands.insert(operands.end(), inputs.begin() + 2, inputs.end());
  return {inputs[0].Apply(kModulatedName, operands, node.attributes())};
}

}  // namespace

void DeformableParams::Declare(Fields& fields) {
  ConvolutionParams::Declare(fields);
  fields.Optional("num_deformable_group", num_deformable_group,
                  "How many groups of channels have offsets of their own.");
  fields.Ignored({"im2col_step"});
}

void DeformableParams::Check() const {
  ConvolutionParams::Check();
  RequireBetween("num_deformable_group", num_deformable_group, 1);
  OCTAVO_REQUIRE(
      kernel.size() == 2 && !channels_last() && epilogue.empty() && auto_pad == AutoPad::kNone,
      "it takes a kernel of two axes on NCHW data, with no epilogue or auto_pad");
}

void RegisterDeformableConvolutions(Registry& registry) {
  Operator op = {
      .name = kModulatedName,
      .doc =
          "A convolution in which each tap moves by a (y, x) of offset, and counts as much as "
          "mask says. Outside the data lie zeros.",
      .parameters = ParametersOf<DeformableParams>(),
      .inputs = {{"data"},
                 {"offset"},
                 {"mask"},
                 {"weight", SlotKind::kParameter},
                 {"bias", SlotKind::kParameter}},
      .has_input =
          [](const Node& node, const std::string& slot) {
            return slot != "bias" || !node.params<DeformableParams>().no_bias;
          },
      .infer = InferDeformable,
      .prepare = [](const PrepareContext& context) -> std::vector<KernelCandidate> {
        return {{.input_layouts = {Layout::kChannelsLast}, .build = [&context](const Placement&) {
                   return std::make_unique<DeformableKernel>(context);
                 }}};
      },
      .multiplies = ConvolutionMultiplies,
      .axes =
          [](const NodeFacts& facts) {
            return std::vector<AxisLink>{
                {0, 0, std::vector<std::optional<int>>(facts.Has("mask") ? 3 : 2, 0)}};
          }};
  AddFloatOperator(registry, op);

  op.name = "_contrib_DeformableConvolution";
  op.doc = "A convolution in which each tap moves by a (y, x) of offset.";
  op.inputs.erase(op.inputs.begin() + 2);
  AddComposite(registry, std::move(op), AsModulated);
}

}  // namespace octavo
