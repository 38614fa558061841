#include <algorithm>
#include <cmath>
#include <limits>

#include "core/check.h"
#include "core/dtype.h"
#include "core/limits.h"
#include "core/shape.h"
#include "graph/properties.h"
#include "kernels/float/pointwise.h"
#include "kernels/float/short_softmax.h"
#include "operator/nn/families.h"
#include "operator/nn/float_operator.h"
#include "operator/nn/onednn_kernels.h"
#include "operator/parameters.h"

namespace octavo {
namespace {

struct SoftmaxParams {
  int64_t axis = -1;
  std::optional<double> temperature;
  std::optional<bool> use_length;

  void Declare(Fields& fields) {
    fields.Optional("axis", axis, "The axis along which the outputs sum to 1.");
    fields.Optional("temperature", temperature, "Divides the data first.");
    fields.Optional("use_length", use_length,
                    "Adds the input `length`: entries from there on are left out and give 0.");
    fields.Ignored({"dtype"});
  }
  void Check() const { OCTAVO_REQUIRE(temperature != 0.0, "temperature must not be 0"); }
};

struct SoftmaxActivationParams {
  enum class Mode : uint8_t { kInstance, kChannel };
  Mode mode = Mode::kInstance;

  void Declare(Fields& fields) {
    fields.Choice("mode", mode, {"instance", "channel"}, "Over the last axis, or over axis 1.");
  }
};

struct SoftmaxOutputParams {
  bool multi_output = false;
  bool preserve_shape = false;

  void Declare(Fields& fields) {
    fields.Optional("multi_output", multi_output, "Works over axis 1.");
    fields.Optional("preserve_shape", preserve_shape, "Works over the last axis.");
    fields.Ignored(
        {"grad_scale", "ignore_label", "use_ignore", "normalization", "out_grad", "smooth_alpha"});
  }
};

struct SoftmaxWork {
  AxisView view;
  bool logarithm = false;
  /// Multiplies the data first.
  float factor = 1;
  /// The type of input 1, if that holds lengths.
  std::optional<DType> length_type;
};

class SoftmaxKernel : public Kernel {
 public:
  explicit SoftmaxKernel(const SoftmaxWork& work) : work_(work), primitive_(MakePrimitive(work)) {}

  std::string name() const override { return primitive_.name(); }
  size_t scratch_bytes() const override { return primitive_.scratch_bytes(); }
  std::unique_ptr<KernelState> NewState() const override { return primitive_.NewState(); }

  void Run(const KernelArgs& args) const override {
    const float* input = args.in<float>(0);
    if (work_.factor != 1 || work_.length_type) {
      const float no_shift = 0;
      RunPointwise({.input = input,
                    .output = args.out<float>(),
                    .inner = work_.view.outer * work_.view.size * work_.view.inner,
                    .scale = &work_.factor,
                    .shift = &no_shift});
      input = args.out<float>();
    }
    if (work_.length_type) FillPastLengths(args, std::numeric_limits<float>::lowest());
    primitive_.Run({input, args.outputs[0]}, args.scratch, *args.state);
    if (work_.length_type) FillPastLengths(args, 0);
  }

 private:
  static Primitive MakePrimitive(const SoftmaxWork& work) {
    Shape shape = {work.view.outer, work.view.size};
    if (work.view.inner > 1) shape.push_back(work.view.inner);
    const dnnl::memory::desc data = MemoryDesc(shape, DType::kFloat32);
    const dnnl::softmax_forward::primitive_desc desc(
        CpuEngine(), dnnl::prop_kind::forward_inference,
        work.logarithm ? dnnl::algorithm::softmax_log : dnnl::algorithm::softmax_accurate, data,
        data, /*axis=*/1, UserScratchpadAttr());
    return {desc, {{DNNL_ARG_SRC, data}, {DNNL_ARG_DST, data}}};
  }

  void FillPastLengths(const KernelArgs& args, float value) const {
    const auto [outer, size, inner] = work_.view;
    VisitType(*work_.length_type, [&]<class T>(std::type_identity<T>) {
      for (int64_t row = 0; row < outer * inner; ++row) {
        const auto length = static_cast<double>(args.in<T>(1)[row]);
        float* entries = args.out<float>() + row / inner * size * inner + row % inner;
        for (int64_t i = size - 1; i >= 0 && static_cast<double>(i) >= length; --i) {
          entries[i * inner] = value;
        }
      }
    });
  }

  SoftmaxWork work_;
  Primitive primitive_;
};

KernelCandidate ShortSoftmaxCandidate(const PrepareContext& context, AxisView view, Layout layout) {
  const bool swapped = layout == Layout::kChannelsLast;
  if (swapped) view = ViewAlong(context.shape(0), 1);
  const ShortSoftmax softmax = {view.outer, view.size, view.inner, swapped,
                                swapped && !context.is_result()};
  KernelCandidate candidate = FunctionCandidate(
      "highway:short_softmax",
      [softmax](const KernelArgs& args) { softmax.Run(args.in<float>(0), args.out<float>()); });
  candidate.input_layouts = {layout};
  candidate.output_layouts = {softmax.output_is_swapped ? Layout::kChannelsLast : Layout::kPlain};
  return candidate;
}

/// Over one axis, or over all after the first together.
std::vector<KernelCandidate> SoftmaxCandidates(const PrepareContext& context,
                                               std::optional<int64_t> axis, SoftmaxWork work = {}) {
  const Shape& shape = context.shape(0);
  Layout layout = context.layout(0);
  if (axis) {
    const int index = NormalizeAxis(*axis, Rank(shape));
    if (index != 1) layout = Layout::kPlain;
    work.view = ViewAlong(shape, index, layout);
  } else {
    work.view = {shape[0], Product(shape, 1, Rank(shape))};
  }
  const KernelCandidate onednn =
      InLayout({.uses_onednn = true,
                .build = [work](const Placement&) -> std::unique_ptr<Kernel> {
                  return std::make_unique<SoftmaxKernel>(work);
                }},
               layout);
  const bool is_plain = axis && !work.logarithm && work.factor == 1 && !work.length_type;
  if (!is_plain || work.view.size > kLongestShortSoftmax) return {onednn};
  return {ShortSoftmaxCandidate(context, work.view, layout), onednn};
}

Shape WithoutAxis(Shape shape, int64_t axis) {
  shape.erase(shape.begin() + NormalizeAxis(axis, Rank(shape)));
  return shape;
}

/// As SoftmaxCandidates takes the axis.
std::vector<AxisLink> SoftmaxAxes(const NodeFacts& facts, std::optional<int64_t> axis) {
  if (!axis) return FirstAxisOnly(facts);
  std::vector<AxisLink> links = AxesBeside(facts, {*axis});
  for (int row_axis = 0; facts.Has("length") && row_axis < std::ssize(links); ++row_axis) {
    links[row_axis].input_axes.emplace_back(row_axis);
  }
  return links;
}

std::optional<Head> ClassesAlong(std::optional<int64_t> axis) {
  return Head{.class_axis = axis ? static_cast<int>(std::clamp<int64_t>(*axis, -kMaxRank, kMaxRank))
                                 : Head::kAllButFirst};
}

Operator SoftmaxOperator(std::string name, std::string doc, bool logarithm, double sign) {
  return {
      .name = std::move(name),
      .doc = std::move(doc),
      .parameters = ParametersOf<SoftmaxParams>(),
      .inputs = {{"data"}, {"length"}},
      .has_input =
          [](const Node& node, const std::string& slot) {
            return slot == "data" || node.params<SoftmaxParams>().use_length.value_or(false);
          },
      .infer =
          [](InferContext& context) {
            const Shape rows = WithoutAxis(context.shape(0), context.params<SoftmaxParams>().axis);
            if (context.Has("length")) context.ExpectShape("length", rows);
            InferLikeData(context);
          },
      .prepare =
          [=](const PrepareContext& context) {
            const auto& params = context.params<SoftmaxParams>();
            SoftmaxWork work{.logarithm = logarithm,
                             .factor = static_cast<float>(sign / params.temperature.value_or(1))};
            if (context.Has("length")) work.length_type = context.dtype("length");
            return SoftmaxCandidates(context, params.axis, work);
          },
      .axes =
          [](const NodeFacts& facts) {
            return SoftmaxAxes(facts, facts.params<SoftmaxParams>().axis);
          },
      .head =
          [sign](const NodeFacts& facts) {
            return sign > 0 ? ClassesAlong(facts.params<SoftmaxParams>().axis) : std::nullopt;
          },
      .shape_rule = ShapeRule::kLikeData};
}

int64_t AxisOf(const SoftmaxActivationParams& params) {
  return params.mode == SoftmaxActivationParams::Mode::kChannel ? 1 : -1;
}

std::optional<int64_t> AxisOf(const SoftmaxOutputParams& params) {
  if (params.multi_output) return 1;
  if (params.preserve_shape) return -1;
  return std::nullopt;
}

void InferSoftmaxOutput(InferContext& context) {
  const Shape data = context.shape(0);
  Shape label = WithoutAxis(data, AxisOf(context.params<SoftmaxOutputParams>()).value_or(-1));
  if (context.params<SoftmaxOutputParams>().multi_output)
    label = {data[0], Product(data, 2, Rank(data))};
  // A label may also have the shape of the data, or be flattened.
  if (!context.input("label").shape) context.ExpectShape("label", label.empty() ? Shape{1} : label);
  context.SetShape(0, data);
}

}  // namespace

void RegisterSoftmax(Registry& registry) {
  AddFloatOperator(registry, SoftmaxOperator("softmax", "output = exp(data) / sum(exp(data), axis)",
                                             /*logarithm=*/false, 1));
  AddFloatOperator(registry,
                   SoftmaxOperator("log_softmax", "output = data - log(sum(exp(data), axis))",
                                   /*logarithm=*/true, 1));
  AddFloatOperator(registry,
                   SoftmaxOperator("softmin", "output = softmax(-data)", /*logarithm=*/false, -1));
  AddFloatOperator(
      registry, {.name = "SoftmaxActivation",
                 .doc = "output = softmax(data)\n\nThe mode chooses the axis.",
                 .parameters = ParametersOf<SoftmaxActivationParams>(),
                 .infer =
                     [](InferContext& context) {
                       NormalizeAxis(AxisOf(context.params<SoftmaxActivationParams>()),
                                     Rank(context.shape(0)));
                       InferLikeData(context);
                     },
                 .prepare =
                     [](const PrepareContext& context) {
                       return SoftmaxCandidates(context,
                                                AxisOf(context.params<SoftmaxActivationParams>()));
                     },
                 .axes =
                     [](const NodeFacts& facts) {
                       return SoftmaxAxes(facts, AxisOf(facts.params<SoftmaxActivationParams>()));
                     },
                 .head =
                     [](const NodeFacts& facts) {
                       return ClassesAlong(AxisOf(facts.params<SoftmaxActivationParams>()));
                     },
                 .shape_rule = ShapeRule::kLikeData});
  AddFloatOperator(registry,
                   {.name = "SoftmaxOutput",
                    .aliases = {"Softmax"},
                    .doc = "output = softmax(data)\n\nBy default over all axes after the first "
                           "together. The label is for training, and needs no value.",
                    .parameters = ParametersOf<SoftmaxOutputParams>(),
                    .inputs = {{"data"}, {"label", SlotKind::kLabel}},
                    .infer = InferSoftmaxOutput,
                    .prepare =
                        [](const PrepareContext& context) {
                          return SoftmaxCandidates(context,
                                                   AxisOf(context.params<SoftmaxOutputParams>()));
                        },
                    .axes =
                        [](const NodeFacts& facts) {
                          return SoftmaxAxes(facts, AxisOf(facts.params<SoftmaxOutputParams>()));
                        },
                    .head =
                        [](const NodeFacts& facts) {
                          return ClassesAlong(AxisOf(facts.params<SoftmaxOutputParams>()));
                        },
                    .shape_rule = ShapeRule::kLikeData});
}

}  // namespace octavo
