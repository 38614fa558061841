#include <algorithm>
#include <array>

#include "core/parallel.h"
#include "graph/registry.h"
#include "kernels/integer/integer_product.h"
#include "operator/nn/float_operator.h"
#include "operator/onnx/families.h"
#include "operator/onnx/integer_operands.h"
#include "operator/tensor/dims.h"
#include "operator/tensor/strided.h"

namespace octavo {
namespace {

/// The two sides of MatMulInteger as stacks of matrices.
struct IntegerMatrices {
  Shape a_batch;
  Shape b_batch;
  int64_t rows;
  int64_t depth;
  int64_t columns;
};

IntegerMatrices IntegerMatricesOf(const NodeFacts& facts) {
  Shape a = facts.shape(0);
  Shape b = facts.shape(1);
  if (Rank(a) == 1) a.insert(a.begin(), 1);
  if (Rank(b) == 1) b.push_back(1);
  OCTAVO_REQUIRE(!a.empty() && !b.empty() && Unify({a.back()}, {b.end()[-2]}),
                 "cannot multiply the shapes ", facts.shape(0), " and ", facts.shape(1));
  return {{a.begin(), a.end() - 2}, {b.begin(), b.end() - 2}, a.end()[-2], a.back(), b.back()};
}

void InferMatMulInteger(InferContext& context) {
  const IntegerMatrices matrices = IntegerMatricesOf(context);
  RequireZeroPoints(context, 2, matrices.rows, matrices.a_batch);
  RequireZeroPoints(context, 3, matrices.columns, matrices.b_batch);
  Shape shape = Broadcast(matrices.a_batch, matrices.b_batch);
  if (Rank(context.shape(0)) > 1) shape.push_back(matrices.rows);
  if (Rank(context.shape(1)) > 1) shape.push_back(matrices.columns);
  context.SetShape(0, std::move(shape));
}

class MatMulIntegerKernel final : public Kernel {
 public:
  explicit MatMulIntegerKernel(const PrepareContext& context)
      : matrices_(IntegerMatricesOf(context)),
        left_{{context, 0}, Times(NumElements(matrices_.a_batch), matrices_.rows), matrices_.depth},
        right_(context, 1),
        panels_(CeilDiv(matrices_.columns, kPanelColumns)),
        packed_bytes_(NumElements(matrices_.b_batch) * panels_ * PanelBytes(matrices_.depth)) {
    // Against one matrix, the rows of all others are one.
    if (NumElements(matrices_.b_batch) == 1)
      matrices_ = {{}, {}, left_.count, left_.depth, matrices_.columns};
    batch_ = Broadcast(matrices_.a_batch, matrices_.b_batch);
    a_strides_ = BroadcastStrides(matrices_.a_batch, Layout::kPlain, Rank(batch_));
    b_strides_ = BroadcastStrides(matrices_.b_batch, Layout::kPlain, Rank(batch_));
    if (const Tensor* weights = context.constant(1)) {
      packed_ = context.weights().Get(*weights, Cat("integer panels ", weights->shape()), [&] {
        Tensor packed(DType::kInt8, {packed_bytes_});
        Pack({weights->data(), weights->dtype()}, packed.values<int8_t>().data());
        return packed;
      });
    }
  }

  std::string name() const override { return "highway:matmul_integer"; }
  size_t scratch_bytes() const override { return left_.bytes() + (packed_ ? 0 : packed_bytes_); }

  void Run(const KernelArgs& args) const override {
    left_.Fill(args);
    auto* fresh = reinterpret_cast<int8_t*>(args.scratch + left_.bytes());
    if (!packed_) Pack(right_.Codes(args), fresh);
    const int8_t* packed = packed_ ? static_cast<const int8_t*>(packed_->data()) : fresh;
    const int64_t blocks = CeilDiv(matrices_.rows, kBlockRows);
    const int64_t work = std::min(matrices_.rows, kBlockRows) * (matrices_.depth + 1);
    ParallelFor(NumElements(batch_) * blocks * panels_, GrainFor(work),
                [&](int64_t begin, int64_t end, int /*thread*/) {
                  for (int64_t i = begin; i < end; ++i) {
                    Multiply(args, packed, i / panels_ / blocks, i / panels_ % blocks * kBlockRows,
                             i % panels_);
                  }
                });
  }

 private:
  /// So many rows stay in the cache while the panels go by.
  static constexpr int64_t kBlockRows = 60;

  int64_t ColumnsOf(int64_t panel) const {
    return std::min(kPanelColumns, matrices_.columns - panel * kPanelColumns);
  }

  void Pack(CodeArray codes, int8_t* packed) const {
    const int64_t depth = matrices_.depth;
    const int64_t columns = matrices_.columns;
    for (int64_t i = 0; i < NumElements(matrices_.b_batch) * panels_; ++i) {
      const int64_t first = i / panels_ * depth * columns + i % panels_ * kPanelColumns;
      PackPanel(
          depth, ColumnsOf(i % panels_),
          [=](int64_t k, int64_t column) { return codes[first + k * columns + column]; },
          packed + i * PanelBytes(depth));
    }
  }

  void Multiply(const KernelArgs& args, const int8_t* packed, int64_t matrix, int64_t row,
                int64_t panel) const {
    int64_t a = 0;
    int64_t b = 0;
    for (int64_t axis = Rank(batch_) - 1, rest = matrix; axis >= 0; rest /= batch_[axis--]) {
      a += rest % batch_[axis] * a_strides_[axis];
      b += rest % batch_[axis] * b_strides_[axis];
    }
    const int64_t rows = matrices_.rows;
    const int64_t columns = matrices_.columns;
    const int64_t column = panel * kPanelColumns;
    std::array<int32_t, kPanelColumns> zero_points{};
    for (int64_t i = 0; i < ColumnsOf(panel); ++i) {
      zero_points[i] = right_.ZeroPoint(args, b * columns + column + i);
    }
    MultiplyPanel({.left = left_.Row(args, a * rows + row),
                   .row_sums = left_.Sums(args) + a * rows + row,
                   .rows = std::min(kBlockRows, rows - row),
                   .depth = matrices_.depth,
                   .panel = packed + (b * panels_ + panel) * PanelBytes(matrices_.depth),
                   .zero_points = zero_points.data(),
                   .columns = ColumnsOf(panel),
                   .output = args.out<int32_t>() + (matrix * rows + row) * columns + column,
                   .output_stride = columns});
  }

  IntegerMatrices matrices_;
  WidenedRows left_;
  CodeLines right_;
  int64_t panels_;
  int64_t packed_bytes_;
  Shape batch_;
  /// In matrices.
  Shape a_strides_;
  Shape b_strides_;
  /// Null if the right side comes with each call.
  std::shared_ptr<const Tensor> packed_;
};

}  // namespace

void RegisterMatMulIntegerOperator(Registry& registry) {
  registry.Add({.name = "onnx_MatMulInteger",
                .doc = "matmul(a - a_zero_point, b - b_zero_point), exactly, in int32.\n\n"
                       "Each row of a and each column of b may have its own zero point.",
                .inputs = {{"a"}, {"b"}, {"a_zero_point"}, {"b_zero_point"}},
                .infer_type = InferIntegerProductTypes,
                .infer = InferMatMulInteger,
                .prepare = PrepareIntegerProduct<MatMulIntegerKernel>,
                .multiplies = [](const NodeFacts& facts) {
                  return CountMultiplies(NumElements(facts.output_shape()), facts.shape(0).back());
                }});
}

}  // namespace octavo
