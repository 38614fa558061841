#include "passes/pixel_input.h"

#include "core/check.h"
#include "core/parallel.h"
#include "core/shape.h"
#include "graph/infer.h"
#include "graph/operator.h"
#include "graph/properties.h"
#include "graph/rewrite.h"
#include "operator/parameters.h"

namespace octavo {
namespace {

constexpr int64_t kLevels = 256;
constexpr int64_t kPixelsPerThread = 8192;

struct LookUpParams {
  bool bgr = false;
  bool channels_last = false;

  void Declare(Fields& fields) {
    fields.Optional("bgr", bgr, "Reverses the channels.");
    fields.Optional("channels_last", channels_last, "Gives (N, H, W, C) in place of (N, C, H, W).");
  }
};

/// The table has a row for each channel of the pixels, of which there are 1 or 3.
template <class T>
void LookUp(const KernelArgs& args, int64_t pixels, int64_t channels, bool bgr) {
  ParallelFor(pixels, kPixelsPerThread, [=](int64_t begin, int64_t end, int /*thread*/) {
    const uint8_t* from = args.in<uint8_t>(0) + begin * channels;
    const T* table = args.in<T>(1);
    T* to = args.out<T>() + begin * channels;
    if (channels == 1) {
      for (int64_t i = 0; i < end - begin; ++i) to[i] = table[from[i]];
      return;
    }
    const int64_t red = bgr ? 2 : 0;
    for (int64_t i = begin; i < end; ++i, from += 3, to += 3) {
      to[red] = table[from[0]];
      to[1] = table[kLevels + from[1]];
      to[2 - red] = table[2 * kLevels + from[2]];
    }
  });
}

void InferLookUp(InferContext& context) {
  const Shape& shape = context.shape(0);
  const int64_t channels = context.shape(1)[0];
  OCTAVO_REQUIRE(Rank(shape) == 4 && (shape[3] == channels || shape[3] == kUnknownDim),
                 "pixels must have the shape (N, H, W, ", channels, "), not ", shape);
  context.SetShape(0, context.params<LookUpParams>().channels_last
                          ? Shape{shape[0], shape[1], shape[2], channels}
                          : Shape{shape[0], channels, shape[1], shape[2]});
}

std::vector<KernelCandidate> PrepareLookUp(const PrepareContext& context) {
  const auto& params = context.params<LookUpParams>();
  const auto look_up = context.dtype(1) == DType::kFloat32 ? LookUp<float> : LookUp<uint8_t>;
  KernelCandidate candidate = FunctionCandidate(
      "plain:pixels",
      [=, pixels = Product(context.shape(0), 0, 3), channels = context.shape(0)[3],
       bgr = params.bgr](const KernelArgs& args) { look_up(args, pixels, channels, bgr); });
  candidate.output_layouts = {params.channels_last ? Layout::kPlain : Layout::kChannelsLast};
  return {candidate};
}

const Operator& LookUpOperator() {
  static const Operator op = {
      .name = "(pixels)",
      .parameters = ParametersOf<LookUpParams>(),
      .inputs = {{"pixels"}, {"table", SlotKind::kParameter}},
      .infer_type = [](InferContext& context) { context.SetType(0, context.dtype(1)); },
      .infer = InferLookUp,
      .prepare = PrepareLookUp,
      .axes = FirstAxisOnly};
  return op;
}

Tensor FloatTable(const Preprocess& preprocess) {
  Tensor table(DType::kFloat32, {preprocess.shape[0], kLevels});
  for (int64_t i = 0; i < table.size(); ++i) {
    const float mean = preprocess.mean[i / kLevels % preprocess.mean.size()];
    const float deviation = preprocess.std[i / kLevels % preprocess.std.size()];
    table.values<float>()[i] = (static_cast<float>(i % kLevels) - mean) / deviation;
  }
  return table;
}

}  // namespace

Graph TakePixels(const Graph& graph, const Preprocess& preprocess) {
  OCTAVO_REQUIRE(graph.inputs().size() == 1, "pixels can feed only a model with one input, not ",
                 graph.inputs().size());
  const Value input = {graph.inputs()[0]};
  const GraphFacts facts = Infer(graph);
  OCTAVO_REQUIRE(facts[input].dtype == DType::kFloat32,
                 "pixels can feed only a float32 input, and ", Quote(NameOf(input)), " is ",
                 *facts[input].dtype);
  const Value pixels = MakeVariable(NameOf(input), {{"__dtype__", FormatAttribute(DType::kUInt8)}});
  const auto look_up = [&](const std::string& name, const Tensor& table) {
    return Value{
        MakeNode({.op = &LookUpOperator(),
                  .name = name,
                  .attributes = {{"bgr", FormatAttribute(preprocess.bgr)},
                                 {"channels_last", FormatAttribute(preprocess.channels_last)}},
                  .inputs = {pixels, MakeConstant(name + "_table", table)}})};
  };
  const Tensor floats = FloatTable(preprocess);
  return Rewrite(graph, [&](const NodePtr& node, const Rewriter& /*rewriter*/) {
    if (node == input.node) return std::vector{look_up(node->name() + "_pixels", floats)};
    if (!node->Is("quantize_v2") || node->inputs()[0] != input || !facts[{node, 1}].constant) {
      return std::vector<Value>();
    }
    // Codes pass through the node unchanged, and it gives them their range.
    NodeSpec spec = node->spec();
    spec.inputs = {look_up(node->name() + "_pixels", EvaluateNode(*node, {floats})[0])};
    return OutputsOf(MakeNode(std::move(spec)));
  });
}

}  // namespace octavo
