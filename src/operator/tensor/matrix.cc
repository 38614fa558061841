#include "core/dtype.h"
#include "graph/properties.h"
#include "graph/registry.h"
#include "kernels/onednn/primitive.h"
#include "operator/parameters.h"
#include "operator/tensor/converting.h"
#include "operator/tensor/creation.h"
#include "operator/tensor/elementwise.h"
#include "operator/tensor/families.h"
#include "operator/tensor/strided.h"

namespace octavo {
namespace {

/// A stack of matrices, as they enter the product.
struct Matrices {
  Shape batch;
  int64_t rows;
  int64_t columns;
  /// Whether memory holds each matrix column by column.
  bool transposed = false;
};

struct MatrixProduct {
  Matrices a;
  Matrices b;
  /// The output's shape.
  Shape shape;
  float alpha = 1;

  Matrices result() const { return {Broadcast(a.batch, b.batch), a.rows, b.columns}; }
};

Matrices LastTwoAxes(const Shape& shape, bool transposed) {
  OCTAVO_REQUIRE(Rank(shape) >= 2, "the shape ", shape, " holds no matrix");
  Matrices matrices = {Shape(shape.begin(), shape.end() - 2), shape.end()[-2], shape.back(),
                       transposed};
  if (transposed) std::swap(matrices.rows, matrices.columns);
  return matrices;
}

struct DotParams {
  bool transpose_a = false;
  bool transpose_b = false;

  void Declare(Fields& fields) {
    fields.Optional("transpose_a", transpose_a, "Transposes the first input.");
    fields.Optional("transpose_b", transpose_b, "Transposes the second input.");
    fields.Ignored({"forward_stype"});
  }
};

struct GemmParams : DotParams {
  float alpha = 1;
  int64_t axis = -2;

  void Declare(Fields& fields) {
    DotParams::Declare(fields);
    fields.Optional("alpha", alpha, "Multiplies the product.");
    fields.Optional("axis", axis, "The axis of the rows, which must be the last but one.");
  }
};

MatrixProduct DotProduct(const NodeFacts& facts) {
  const auto& params = facts.params<DotParams>();
  // The length of the summed axis, and the other axes.
  const auto cut = [](const Shape& shape, bool first) {
    const int axis = NormalizeAxis(first ? 0 : -1, Rank(shape));
    return std::pair(shape[axis], WithoutAxis(shape, axis));
  };
  auto [a_depth, shape] = cut(facts.shape(0), params.transpose_a);
  const auto [b_depth, b_rest] = cut(facts.shape(1), !params.transpose_b);
  const Matrices a = {{}, NumElements(shape), a_depth, params.transpose_a};
  const Matrices b = {{}, b_depth, NumElements(b_rest), params.transpose_b};
  shape.insert(shape.end(), b_rest.begin(), b_rest.end());
  return {a, b, ScalarAsVector(shape, false)};
}

MatrixProduct BatchProduct(const DotParams& params, const NodeFacts& facts) {
  MatrixProduct product = {LastTwoAxes(facts.shape(0), params.transpose_a),
                           LastTwoAxes(facts.shape(1), params.transpose_b)};
  const std::optional<Shape> batch = Unify(product.a.batch, product.b.batch);
  OCTAVO_REQUIRE(batch, "the shapes ", facts.shape(0), " and ", facts.shape(1),
                 " differ before their last two axes");
  product.shape = *batch;
  product.shape.insert(product.shape.end(), {product.a.rows, product.b.columns});
  return product;
}

MatrixProduct GemmProduct(const NodeFacts& facts) {
  const auto& params = facts.params<GemmParams>();
  const int rank = Rank(facts.shape(0));
  OCTAVO_REQUIRE(NormalizeAxis(params.axis, rank) == rank - 2, "axis must be the last but one");
  MatrixProduct product = BatchProduct(params, facts);
  product.alpha = params.alpha;
  return product;
}

MatrixProduct NumpyProduct(const NodeFacts& facts) {
  const Shape& a = facts.shape(0);
  const Shape& b = facts.shape(1);
  MatrixProduct product = {LastTwoAxes(Rank(a) == 1 ? Shape{1, a[0]} : a, false),
                           LastTwoAxes(Rank(b) == 1 ? Shape{b[0], 1} : b, false)};
  product.shape = product.result().batch;
  if (Rank(a) > 1) product.shape.push_back(product.a.rows);
  if (Rank(b) > 1) product.shape.push_back(product.b.columns);
  return product;
}

/// For inputs that hold their matrices in the last two axes.
std::vector<AxisLink> StackedProductAxes(const NodeFacts& facts, const MatrixProduct& product) {
  const int a_rank = Rank(facts.shape(0));
  const int b_rank = Rank(facts.shape(1));
  if (a_rank < 2 || b_rank < 2) return OuterAxes(facts, -1, b_rank < 2 ? 0 : -2);
  std::vector<AxisLink> links = BroadcastAxes(facts);
  links.end()[-2].input_axes = {a_rank - (product.a.transposed ? 1 : 2)};
  links.end()[-1].input_axes = {std::nullopt, b_rank - (product.b.transposed ? 2 : 1)};
  return links;
}

/// A product with a constant matrix on the right is a layer.
std::optional<LinearForm> ProductForm(const NodeFacts& facts, const DotParams& params) {
  const Tensor* matrix = facts.constant(1);
  if (matrix == nullptr || matrix->rank() != 2 || !IsFloat(matrix->dtype()) || params.transpose_a) {
    return std::nullopt;
  }
  return LinearForm{.in_axis = -1,
                    .out_axis = -1,
                    .outputs = matrix->shape()[params.transpose_b ? 0 : 1],
                    .view = {.inputs_first = !params.transpose_b}};
}

dnnl::memory::desc DescOf(const Matrices& matrices, int batch_rank) {
  Shape dims = matrices.batch;
  dims.insert(dims.begin(), batch_rank - Rank(dims), 1);
  dims.insert(dims.end(), {matrices.rows, matrices.columns});
  std::vector<int> order = MemoryOrder(Rank(dims), Layout::kPlain);
  if (matrices.transposed) std::swap(order[batch_rank], order[batch_rank + 1]);
  return {dims, dnnl::memory::data_type::f32, StridesInOrder(dims, order)};
}

class MatrixKernel : public Kernel {
 public:
  explicit MatrixKernel(const MatrixProduct& product) : primitive_(MakePrimitive(product)) {}

  std::string name() const override { return primitive_.name(); }
  size_t scratch_bytes() const override { return primitive_.scratch_bytes(); }
  std::unique_ptr<KernelState> NewState() const override { return primitive_.NewState(); }
  void Run(const KernelArgs& args) const override {
    primitive_.Run({args.inputs[0], args.inputs[1], args.outputs[0]}, args.scratch, *args.state);
  }

 private:
  static Primitive MakePrimitive(const MatrixProduct& product) {
    const Matrices result = product.result();
    const int batch_rank = Rank(result.batch);
    OCTAVO_REQUIRE(batch_rank + 2 <= DNNL_MAX_NDIMS, "a matrix product may have up to ",
                   DNNL_MAX_NDIMS, " axes");
    const dnnl::memory::desc a = DescOf(product.a, batch_rank);
    const dnnl::memory::desc b = DescOf(product.b, batch_rank);
    const dnnl::memory::desc c = DescOf(result, batch_rank);
    dnnl::primitive_attr attr = UserScratchpadAttr();
    if (product.alpha != 1) {
      dnnl::post_ops scale;
      scale.append_eltwise(dnnl::algorithm::eltwise_linear, product.alpha, 0);
      attr.set_post_ops(scale);
    }
    return {dnnl::matmul::primitive_desc(CpuEngine(), a, b, c, attr),
            {{DNNL_ARG_SRC, a}, {DNNL_ARG_WEIGHTS, b}, {DNNL_ARG_DST, c}}};
  }

  Primitive primitive_;
};

/// Exact, and wrapping round like other integer arithmetic.
KernelCandidate IntegerProductCandidate(const PrepareContext& context,
                                        const MatrixProduct& product) {
  OCTAVO_REQUIRE(product.alpha == 1, "integers take no alpha");
  const Matrices result = product.result();
  Shape shape = result.batch;
  shape.insert(shape.end(), {result.rows, result.columns});
  // Each side's strides in the output's axes, and its step along the summed one.
  const auto walk = [&](const Matrices& matrices, int summed) {
    Shape strides = BroadcastStrides(matrices.batch, Layout::kPlain, Rank(result.batch));
    for (int64_t& stride : strides) stride *= matrices.rows * matrices.columns;
    strides.push_back(matrices.transposed ? 1 : matrices.columns);
    strides.push_back(matrices.transposed ? matrices.rows : 1);
    const int64_t step = std::exchange(strides.end()[summed], 0);
    return std::pair(strides, step);
  };
  const auto [a_strides, a_step] = walk(product.a, -1);
  const auto [b_strides, b_step] = walk(product.b, -2);
  const auto run = [=, loop = StridedLoop(shape, {Strides(shape), a_strides, b_strides}),
                    depth = product.a.columns](const KernelArgs& args) {
    loop.ForEachRun([&](const StridedLoop::Offsets& offsets, int64_t count) {
      for (int64_t i = 0; i < count; ++i) {
        const uint64_t* a = args.in<uint64_t>(0) + offsets[1] + i * loop.steps()[1];
        const uint64_t* b = args.in<uint64_t>(1) + offsets[2] + i * loop.steps()[2];
        uint64_t& sum = args.out<uint64_t>()[offsets[0] + i] = 0;
        for (int64_t k = 0; k < depth; ++k) sum += a[k * a_step] * b[k * b_step];
      }
    });
  };
  return ConvertingCandidate("plain:integer_product", context,
                             {{DType::kUInt64, DType::kUInt64}, {DType::kUInt64}}, run);
}

void AddProduct(Registry& registry, Operator op, MatrixProduct (*product_of)(const NodeFacts&)) {
  op.infer_type = [](InferContext& context) {
    if (IsFloat(context.dtype(0))) context.ExpectType(0, DType::kFloat32);
    InferSameType(context);
  };
  op.infer = [=](InferContext& context) {
    const MatrixProduct product = product_of(context);
    OCTAVO_REQUIRE(Unify({product.a.columns}, {product.b.rows}), "cannot multiply the shapes ",
                   context.shape(0), " and ", context.shape(1));
    context.SetShape(0, product.shape);
  };
  op.prepare = [=](const PrepareContext& context) -> std::vector<KernelCandidate> {
    const MatrixProduct product = product_of(context);
    if (product.a.columns == 0) return {FillCandidate(context, Tensor(DType::kFloat32, {}))};
    if (!IsFloat(context.dtype(0))) return {IntegerProductCandidate(context, product)};
    return {{.uses_onednn = true,
             .build = [=](const Placement&) { return std::make_unique<MatrixKernel>(product); }}};
  };
  op.multiplies = [=](const NodeFacts& facts) {
    int64_t count = 0;
    const bool overflows = __builtin_mul_overflow(NumElements(facts.output_shape()),
                                                  product_of(facts).a.columns, &count);
    return overflows ? 0 : count;
  };
  if (!op.axes) {
    op.axes = [=](const NodeFacts& facts) { return StackedProductAxes(facts, product_of(facts)); };
  }
  registry.Add(std::move(op));
}

}  // namespace

void RegisterMatrixOperators(Registry& registry) {
  AddProduct(
      registry,
      {.name = "dot",
       .doc = "The sum of products over the last axis of lhs and the first of rhs.",
       .parameters = ParametersOf<DotParams>(),
       .inputs = {{"lhs"}, {"rhs"}},
       .axes =
           [](const NodeFacts& facts) {
             const auto& params = facts.params<DotParams>();
             return OuterAxes(facts, params.transpose_a ? 0 : -1, params.transpose_b ? -1 : 0);
           },
       .linear =
           [](const NodeFacts& facts) { return ProductForm(facts, facts.params<DotParams>()); }},
      DotProduct);
  AddProduct(registry,
             {.name = "batch_dot",
              .doc = "The product of each pair of matrices, which lie in the last two axes.",
              .parameters = ParametersOf<DotParams>(),
              .inputs = {{"lhs"}, {"rhs"}}},
             [](const NodeFacts& facts) { return BatchProduct(facts.params<DotParams>(), facts); });
  AddProduct(registry,
             {.name = "_linalg_gemm2",
              .aliases = {"linalg_gemm2"},
              .doc = "alpha * A * B for each pair of matrices, which lie in the last two axes.",
              .parameters = ParametersOf<GemmParams>(),
              .inputs = {{"A"}, {"B"}}},
             GemmProduct);
  AddProduct(registry,
             {.name = "_npi_matmul",
              .doc = "The matrix product, as NumPy's matmul.",
              .inputs = {{"a"}, {"b"}},
              .linear = [](const NodeFacts& facts) { return ProductForm(facts, {}); }},
             NumpyProduct);
}

}  // namespace octavo
