// The two products of attention as GluonNLP writes them. Projections are (tokens, batch, heads *
// parts * channels), the parts being those of queries, keys and values that a tensor holds, and
// scores are (batch * heads, queries, keys).

#include <algorithm>
#include <cmath>

#include "core/parallel.h"
#include "graph/properties.h"
#include "graph/registry.h"
#include "kernels/onednn/primitive.h"
#include "operator/nn/families.h"
#include "operator/nn/float_operator.h"
#include "operator/nn/fully_connected.h"
#include "operator/parameters.h"
#include "operator/tensor/creation.h"
#include "operator/tensor/dims.h"

namespace octavo {
namespace {

struct InterleavedParams {
  int64_t heads = 1;

  void Declare(Fields& fields) { fields.Required("heads", heads, "The number of heads."); }
  void Check() const { RequireBetween("heads", heads, 1); }
};

/// Where the queries, keys or values lie.
struct Projection {
  int slot;
  int64_t part;
  int64_t parts;
};

/// A matrix for each head of each sample, in one of a kernel's buffers.
struct HeadMatrices {
  /// (batch * heads, rows, columns), which may be unknown.
  Shape shape;
  Shape strides;
  int slot = 0;
  int64_t offset = 0;

  static HeadMatrices Dense(const Shape& shape, int slot = 0) {
    return {shape, {Times(shape[1], shape[2]), shape[2], 1}, slot};
  }
  /// With tokens as rows.
  static HeadMatrices Interleaved(const Shape& data, int64_t heads, const Projection& projection) {
    RequireRank(data, 3);
    const int64_t channels = DividedExactly(data[2], heads * projection.parts);
    return {{Times(data[1], heads), data[0], channels},
            {projection.parts * channels, Times(data[1], data[2]), 1},
            projection.slot,
            projection.part * channels};
  }
  static HeadMatrices Of(const NodeFacts& facts, const Projection& projection) {
    return Interleaved(facts.shape(projection.slot), facts.params<InterleavedParams>().heads,
                       projection);
  }

  HeadMatrices Transposed() const {
    return {{shape[0], shape[2], shape[1]}, {strides[0], strides[2], strides[1]}, slot, offset};
  }
  dnnl::memory::desc desc() const { return {shape, dnnl::memory::data_type::f32, strides}; }
};

/// output = scale * a * b
struct HeadProduct {
  HeadMatrices a;
  HeadMatrices b;
  HeadMatrices output;
  Shape output_shape;
  float scale = 1;
};

HeadProduct ScoresProduct(const NodeFacts& facts, Projection queries, Projection keys) {
  const HeadMatrices a = HeadMatrices::Of(facts, queries);
  const HeadMatrices b = HeadMatrices::Of(facts, keys).Transposed();
  const Shape scores = {a.shape[0], a.shape[1], b.shape[2]};
  return {a, b, HeadMatrices::Dense(scores), scores,
          1 / std::sqrt(static_cast<float>(std::max<int64_t>(a.shape[2], 1)))};
}

HeadProduct MixingProduct(const NodeFacts& facts, Projection values) {
  RequireRank(facts.shape(1), 3);
  const Shape& data = facts.shape(0);
  const HeadMatrices b = HeadMatrices::Of(facts, values);
  const Shape mixed = {facts.shape(1)[1], data[1], DividedExactly(data[2], values.parts)};
  const int64_t heads = facts.params<InterleavedParams>().heads;
  return {HeadMatrices::Dense(facts.shape(1), 1), b,
          HeadMatrices::Interleaved(mixed, heads, {0, 0, 1}), mixed};
}

class HeadProductKernel final : public Kernel {
 public:
  explicit HeadProductKernel(const HeadProduct& product)
      : product_(product), primitive_(MakePrimitive(product)) {}

  std::string name() const override { return primitive_.name(); }
  size_t scratch_bytes() const override { return primitive_.scratch_bytes(); }
  std::unique_ptr<KernelState> NewState() const override { return primitive_.NewState(); }
  void Run(const KernelArgs& args) const override {
    primitive_.Run({args.in<float>(product_.a.slot) + product_.a.offset,
                    args.in<float>(product_.b.slot) + product_.b.offset, args.outputs[0]},
                   args.scratch, *args.state);
  }

 private:
  static Primitive MakePrimitive(const HeadProduct& product) {
    const dnnl::memory::desc a = product.a.desc();
    const dnnl::memory::desc b = product.b.desc();
    const dnnl::memory::desc c = product.output.desc();
    dnnl::post_ops scale;
    scale.append_eltwise(dnnl::algorithm::eltwise_linear, product.scale, 0);
    dnnl::primitive_attr attr = UserScratchpadAttr();
    if (product.scale != 1) attr.set_post_ops(scale);
    return {dnnl::matmul::primitive_desc(CpuEngine(), a, b, c, attr),
            {{DNNL_ARG_SRC, a}, {DNNL_ARG_WEIGHTS, b}, {DNNL_ARG_DST, c}}};
  }

  HeadProduct product_;
  Primitive primitive_;
};

/// Makes the plain nodes that stand for one node.
class PlainSteps {
 public:
  PlainSteps(const Node& node, const Registry& registry) : node_(node), registry_(registry) {}

  Value Apply(const char* op, std::vector<Value> inputs, Attributes attributes = {}) {
    NodeSpec spec = {.op = &registry_.Get(op),
                     .name = Cat(node_.name(), "_part", count_++),
                     .attributes = std::move(attributes),
                     .inputs = std::move(inputs),
                     .origins = node_.origins()};
    for (Origin& origin : spec.origins) origin.output.clear();
    return {MakeNode(std::move(spec))};
  }
  Value Reshape(const Value& x, const Shape& codes) {
    return Apply("Reshape", {x}, {{"shape", FormatAttribute(codes)}});
  }
  Value Transpose(const Value& x, const Shape& axes) {
    return Apply("transpose", {x}, {{"axes", FormatAttribute(axes)}});
  }
  /// Divides `x` by the square root of the length of the last axis of `sized`.
  Value OverRootOfWidth(const Value& x, const Value& sized) {
    const Value width = Apply("slice_axis", {Apply("shape_array", {sized})},
                              {{"axis", "0"}, {"begin", "-1"}, {"end", "None"}});
    return Apply("broadcast_div",
                 {x, Apply("sqrt", {Apply("Cast", {width}, {{"dtype", "float32"}})})});
  }
  /// As (tokens, batch, heads, channels).
  Value Heads(const std::vector<Value>& inputs, const Projection& projection) {
    // Copying "the rest" of the axes, of which there are none, makes any other rank an error.
    const Value by_head = Reshape(inputs[projection.slot], {0, 0, -4, heads(), -1, -2});
    const Value split = Reshape(by_head, {0, 0, 0, -4, projection.parts, -1, -2});
    const Value part = Apply("slice_axis", {split},
                             {{"axis", "3"},
                              {"begin", FormatAttribute(projection.part)},
                              {"end", FormatAttribute(projection.part + 1)}});
    return Apply("squeeze", {part}, {{"axis", "3"}});
  }
  int64_t heads() const { return node_.params<InterleavedParams>().heads; }

  /// Gives the last step the names of the node.
  std::vector<Value> Finish(const Value& last) const {
    NodeSpec spec = last.node->spec();
    spec.name = node_.name();
    spec.output_names = node_.spec().output_names;
    spec.origins = node_.origins();
    return OutputsOf(MakeNode(std::move(spec)));
  }

 private:
  const Node& node_;
  const Registry& registry_;
  int count_ = 0;
};

Value PlainScores(PlainSteps& steps, const std::vector<Value>& inputs, Projection queries,
                  Projection keys) {
  const Value a = steps.Transpose(steps.Heads(inputs, queries), {1, 2, 0, 3});
  const Value b = steps.Transpose(steps.Heads(inputs, keys), {1, 2, 3, 0});
  const Value products = steps.Apply("_npi_matmul", {a, b});
  const Node& layer = *inputs[queries.slot].node;
  if (!layer.Is("FullyConnected")) {
    return steps.Reshape(steps.OverRootOfWidth(products, a), {-3, 0, 0});
  }
  const int64_t channels =
      layer.params<FullyConnectedParams>().num_hidden / steps.heads() / queries.parts;
  const std::string scale = FormatAttribute(1 / std::sqrt(static_cast<float>(channels)));
  return steps.Reshape(steps.Apply("_mul_scalar", {products}, {{"scalar", scale}}), {-3, 0, 0});
}

Value PlainMixing(PlainSteps& steps, const std::vector<Value>& inputs, Projection values) {
  const Value weights = steps.Reshape(inputs[1], {-4, -1, steps.heads(), 0, 0});
  const Value mixed = steps.Apply(
      "_npi_matmul", {weights, steps.Transpose(steps.Heads(inputs, values), {1, 2, 0, 3})});
  return steps.Reshape(steps.Transpose(mixed, {2, 0, 1, 3}), {0, 0, -1});
}

void AddHeadProduct(Registry& registry, Operator op,
                    const std::function<HeadProduct(const NodeFacts&)>& product_of,
                    const std::function<Value(PlainSteps&, const std::vector<Value>&)>& plain) {
  op.parameters = ParametersOf<InterleavedParams>();
  op.infer = [=](InferContext& context) {
    const HeadProduct product = product_of(context);
    const Shape& a = product.a.shape;
    const Shape& b = product.b.shape;
    OCTAVO_REQUIRE(Unify({a[0], a[2]}, {b[0], b[1]}), "cannot multiply heads of the shapes ", a,
                   " and ", b);
    context.SetShape(0, product.output_shape);
  };
  op.prepare = [=](const PrepareContext& context) -> std::vector<KernelCandidate> {
    const HeadProduct product = product_of(context);
    if (product.a.shape[2] == 0) return {FillCandidate(context, Tensor(DType::kFloat32, {}))};
    return {{.uses_onednn = true, .build = [=](const Placement&) {
               return std::make_unique<HeadProductKernel>(product);
             }}};
  };
  op.multiplies = [=](const NodeFacts& facts) {
    return CountMultiplies(NumElements(facts.output_shape()), product_of(facts).a.shape[2]);
  };
  op.decompose = [=](const Node& node, const std::vector<Value>& inputs, const Registry& all) {
    PlainSteps steps(node, all);
    return steps.Finish(plain(steps, inputs));
  };
  AddFloatOperator(registry, std::move(op));
}

/// The link of the samples, which the scores hold merged with the heads.
Ask<std::vector<AxisLink>> MergedSamples(const AxisLink& link) {
  return [=](const NodeFacts& facts) {
    return facts.shape(0)[1] == kUnknownDim ? std::vector<AxisLink>() : std::vector{link};
  };
}

void AddScores(Registry& registry, Operator op, Projection queries, Projection keys) {
  op.doc =
      "queries * transpose(keys) / sqrt(channels), as (batch * heads, queries, keys).\n\n" + op.doc;
  op.axes = MergedSamples({0, 0, std::vector<std::optional<int>>(op.inputs.size(), 1)});
  AddHeadProduct(
      registry, std::move(op),
      [=](const NodeFacts& facts) { return ScoresProduct(facts, queries, keys); },
      [=](PlainSteps& steps, const std::vector<Value>& inputs) {
        return PlainScores(steps, inputs, queries, keys);
      });
}

void AddMixing(Registry& registry, Operator op, Projection values) {
  op.doc = "attention * values, as (queries, batch, heads * channels).\n\n" + op.doc +
           " The attention is (batch * heads, queries, keys).";
  op.axes = MergedSamples({0, 1, {1, 0}});
  AddHeadProduct(
      registry, std::move(op), [=](const NodeFacts& facts) { return MixingProduct(facts, values); },
      [=](PlainSteps& steps, const std::vector<Value>& inputs) {
        return PlainMixing(steps, inputs, values);
      });
}

std::vector<KernelCandidate> PrepareDivSqrtDim(const PrepareContext& context) {
  const auto run = [root = std::sqrt(static_cast<float>(context.shape(0).back())),
                    count = NumElements(context.shape(0))](const KernelArgs& args) {
    ParallelFor(count, kElementsPerThread, [&](int64_t begin, int64_t end, int /*thread*/) {
      const float* input = args.in<float>(0);
      float* output = args.out<float>();
#pragma omp simd
      for (int64_t i = begin; i < end; ++i) output[i] = input[i] / root;
    });
  };
  return {FunctionCandidate("plain:div_sqrt_dim", run)};
}

}  // namespace

void RegisterInterleavedAttention(Registry& registry) {
  const char* three = "queries_keys_values is (tokens, batch, heads * 3 * channels).";
  const char* two = "keys_values is (tokens, batch, heads * 2 * channels).";
  AddScores(registry,
            {.name = "_contrib_interleaved_matmul_selfatt_qk",
             .doc = three,
             .inputs = {{"queries_keys_values"}}},
            {0, 0, 3}, {0, 1, 3});
  AddMixing(registry,
            {.name = "_contrib_interleaved_matmul_selfatt_valatt",
             .doc = three,
             .inputs = {{"queries_keys_values"}, {"attention"}}},
            {0, 2, 3});
  AddScores(registry,
            {.name = "_contrib_interleaved_matmul_encdec_qk",
             .doc = two,
             .inputs = {{"queries"}, {"keys_values"}}},
            {0, 0, 1}, {1, 0, 2});
  AddMixing(registry,
            {.name = "_contrib_interleaved_matmul_encdec_valatt",
             .doc = two,
             .inputs = {{"keys_values"}, {"attention"}}},
            {0, 1, 2});
  AddFloatOperator(
      registry,
      {.name = "_contrib_div_sqrt_dim",
       .doc = "output = data / sqrt(the length of the last axis)",
       .infer =
           [](InferContext& context) {
             NormalizeAxis(-1, Rank(context.shape(0)));
             InferLikeData(context);
           },
       .prepare = PrepareDivSqrtDim,
       .axes = [](const NodeFacts& facts) { return PassingScale(AxesBeside(facts, {-1})); },
       .decompose =
           [](const Node& node, const std::vector<Value>& inputs, const Registry& all) {
             PlainSteps steps(node, all);
             return steps.Finish(steps.OverRootOfWidth(inputs[0], inputs[0]));
           }});
}

}  // namespace octavo
