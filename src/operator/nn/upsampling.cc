#include <cstring>

#include "core/check.h"
#include "core/limits.h"
#include "core/parallel.h"
#include "core/shape.h"
#include "graph/properties.h"
#include "operator/nn/deconvolution.h"
#include "operator/nn/families.h"
#include "operator/nn/float_operator.h"
#include "operator/nn/resize.h"
#include "operator/parameters.h"

namespace octavo {
namespace {

bool IsBilinear(const UpSamplingParams& params) {
  return params.sample_type == UpSamplingParams::Type::kBilinear;
}

bool Sums(const UpSamplingParams& params) {
  return params.num_args > 1 && params.multi_input_mode == UpSamplingParams::Merge::kSum;
}

DeconvolutionParams AsDeconvolution(const UpSamplingParams& params, int64_t channels) {
  DeconvolutionParams deconvolution;
  deconvolution.kernel = Shape(2, 2 * params.scale - params.scale % 2);
  deconvolution.stride = Shape(2, params.scale);
  deconvolution.pad = Shape(2, params.scale / 2);
  deconvolution.num_filter = channels;
  deconvolution.num_group = channels;
  return deconvolution;
}

std::vector<Slot> UpSamplingSlots(const Node& node) {
  const auto& params = node.params<UpSamplingParams>();
  if (IsBilinear(params)) return {{"data"}, {"weight", SlotKind::kParameter}};
  std::vector<Slot> slots;
  for (int64_t i = 0; i < params.num_args; ++i) slots.push_back({Cat("arg", i)});
  return slots;
}

/// Takes one more input of nearest upsampling into account.
void MergeInput(const UpSamplingParams& params, const Shape& input, Shape& output) {
  RequireImage(input);
  const bool fits =
      Unify({input[0], Sums(params) ? input[1] : kUnknownDim}, {output[0], output[1]}) &&
      (!IsKnown({input[2], input[3], output[2], output[3]}) ||
       (output[2] % input[2] == 0 && output[3] == output[2] / input[2] * input[3]));
  OCTAVO_REQUIRE(fits, "an input of shape ", input, " does not scale up to the first one's output");
  if (!Sums(params))
    output[1] = IsKnown({input[1], output[1]}) ? output[1] + input[1] : kUnknownDim;
}

void InferUpSampling(InferContext& context) {
  const auto& params = context.params<UpSamplingParams>();
  Shape output = context.shape(0);
  RequireImage(output);
  for (const int axis : {2, 3}) {
    if (output[axis] != kUnknownDim) output[axis] *= params.scale;
  }
  if (IsBilinear(params)) {
    context.ExpectShape("weight", Prepend(output[1], 1, AsDeconvolution(params, 1).kernel));
  } else {
    for (int i = 1; i < context.num_inputs(); ++i) MergeInput(params, context.shape(i), output);
  }
  context.SetShape(0, std::move(output));
}

/// Repeats the pixels of one input. A pixel is all its channels, or one in the plain layout.
struct Repeater {
  int64_t rows;
  int64_t width;
  int64_t scale;
  int64_t pixel_bytes;
  int64_t output_pixel_bytes;
  bool accumulates = false;

  void operator()(const std::byte* input, std::byte* output) const {
    const int64_t output_row_bytes = width * scale * output_pixel_bytes;
    const bool owns_rows = !accumulates && pixel_bytes == output_pixel_bytes;
    ParallelFor(rows, GrainFor(output_row_bytes * scale / 16),
                [&](int64_t begin, int64_t end, int) {
                  for (int64_t row = begin * scale; row < end * scale; ++row) {
                    std::byte* target = output + row * output_row_bytes;
                    if (owns_rows && row % scale != 0) {
                      std::memcpy(target, target - output_row_bytes, output_row_bytes);
                    } else {
                      RepeatRow(input + row / scale * width * pixel_bytes, target);
                    }
                  }
                });
  }

  void RepeatRow(const std::byte* input, std::byte* output) const {
    for (int64_t x = 0; x < width; ++x, input += pixel_bytes) {
      for (int64_t copy = 0; copy < scale; ++copy, output += output_pixel_bytes) {
        if (!accumulates) {
          std::memcpy(output, input, pixel_bytes);
          continue;
        }
        for (size_t c = 0; c < pixel_bytes / sizeof(float); ++c) {
          reinterpret_cast<float*>(output)[c] += reinterpret_cast<const float*>(input)[c];
        }
      }
    }
  }
};

KernelCandidate NearestCandidate(const PrepareContext& context) {
  const bool sums = Sums(context.params<UpSamplingParams>());
  const Layout layout = context.num_inputs() == 1 ? context.layout(0) : Layout::kChannelsLast;
  const bool plain = layout == Layout::kPlain;
  const Shape& output = context.output_shape();
  const auto element = static_cast<int64_t>(SizeOf(context.output_dtype()));
  std::vector<Repeater> repeaters;
  for (int i = 0; i < context.num_inputs(); ++i) {
    const Shape& input = context.shape(i);
    repeaters.push_back({.rows = input[0] * input[2] * (plain ? input[1] : 1),
                         .width = input[3],
                         .scale = output[2] / input[2],
                         .pixel_bytes = element * (plain ? 1 : input[1]),
                         .output_pixel_bytes = element * (plain ? 1 : output[1]),
                         .accumulates = sums && i > 0});
  }
  KernelCandidate candidate =
      FunctionCandidate("plain:upsampling", [repeaters, sums](const KernelArgs& args) {
        std::byte* output = args.out<std::byte>();
        for (size_t i = 0; i < repeaters.size(); ++i) {
          if (repeaters[i].pixel_bytes > 0)
            repeaters[i](args.in<std::byte>(static_cast<int>(i)), output);
          if (!sums) output += repeaters[i].pixel_bytes;
        }
      });
  candidate.input_layouts.assign(context.num_inputs(), layout);
  candidate.output_layouts = {layout};
  return candidate;
}

std::vector<KernelCandidate> PrepareUpSampling(const PrepareContext& context) {
  const auto& params = context.params<UpSamplingParams>();
  OCTAVO_REQUIRE(context.dtype(0) == DType::kFloat32 || !(IsBilinear(params) || Sums(params)),
                 "computes in float32, but the data is ", context.dtype(0));
  if (!IsBilinear(params)) return {NearestCandidate(context)};
  return PrepareDeconvolution(AsDeconvolution(params, context.shape(0)[1]), context);
}

}  // namespace

void UpSamplingParams::Declare(Fields& fields) {
  fields.Required("scale", scale, "Multiplies the height and the width.");
  fields.Choice("sample_type", sample_type, {"nearest", "bilinear"}, "The method.",
                /*required=*/true);
  fields.Optional("num_filter", num_filter, "The number of channels. It may be left out.");
  fields.Choice("multi_input_mode", multi_input_mode, {"concat", "sum"},
                "How `nearest` merges several inputs.");
  fields.Optional("num_args", num_args, "The number of inputs, for `nearest`.");
  fields.Ignored({"workspace"});
}

void UpSamplingParams::Check() const {
  CheckWindowList("scale", {scale}, 1);
  OCTAVO_REQUIRE(num_args >= 1 && num_args <= kMaxNodeInputs, "num_args is ", num_args,
                 ", which is not between 1 and ", kMaxNodeInputs);
}

void RegisterUpSampling(Registry& registry) {
  registry.Add(
      {.name = "UpSampling",
       .doc = "output[n, c, y, x] = data[n, c, y / scale, x / scale]\n\nThat is `nearest`. Further "
              "inputs are scaled up to the same size and merged. `bilinear` is a Deconvolution of "
              "each channel alone with the input `weight`, a kernel of 2 * scale - scale % 2 and a "
              "padding of scale / 2.",
       .parameters = ParametersOf<UpSamplingParams>(),
       .variadic_inputs = UpSamplingSlots,
       .infer_type =
           [](InferContext& context) {
             for (int i = 1; i < context.num_inputs(); ++i) context.ExpectType(i, context.dtype(0));
             context.SetType(0, context.dtype(0));
           },
       .infer = InferUpSampling,
       .prepare = PrepareUpSampling,
       .quantize =
           [](const RuleContext& context) {
             if (context.num_inputs() == 1) return MoveDataRule(context);
             return QuantizeRule::StayFloat(
                 "only nearest upsampling of one input has an INT8 form");
           },
       .axes =
           [](const NodeFacts& facts) {
             return facts.num_inputs() == 1 ? PassingScale(LeadingAxes(facts, 2))
                                            : WithOtherInputs(FirstAxisOnly(facts), facts);
           },
       .movement =
           [](const NodeFacts& facts) {
             return facts.num_inputs() == 1 ? Movement::kSelect : Movement::kNone;
           }});
}

}  // namespace octavo
