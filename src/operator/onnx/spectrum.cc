#include <algorithm>

#include "core/dtype.h"
#include "core/parallel.h"
#include "graph/properties.h"
#include "graph/registry.h"
#include "kernels/float/fourier.h"
#include "operator/onnx/families.h"
#include "operator/parameters.h"
#include "operator/tensor/dims.h"

namespace octavo {
namespace {

/// Its tables take up to 200 bytes a point.
constexpr int64_t kLongestTransform = 1 << 24;

struct DftParams {
  int64_t axis = -2;
  bool inverse = false;
  bool onesided = false;
  bool use_length = false;

  void Declare(Fields& fields) {
    fields.Optional("axis", axis, "The axis of the signal.");
    fields.Optional("inverse", inverse, "Goes from the spectrum to the signal.");
    fields.Optional("onesided", onesided, "The signal is real, and the spectrum its first half.");
    fields.Optional("use_length", use_length,
                    "Adds the input `length`, to which the signal is cut or padded.");
  }
  bool reads_half() const { return inverse && onesided; }
};

int SignalAxis(const NodeFacts& facts) {
  const Shape& shape = facts.shape(0);
  const int axis = NormalizeAxis(facts.params<DftParams>().axis, Rank(shape));
  OCTAVO_REQUIRE(axis < Rank(shape) - 1 && shape.back() != 0 && shape.back() <= 2, "the shape ",
                 shape, " must end in 1 or 2, after the axis of the signal");
  return axis;
}

int64_t TransformLength(const NodeFacts& facts) {
  const auto& params = facts.params<DftParams>();
  int64_t length = facts.shape(0)[SignalAxis(facts)];
  if (params.use_length) {
    OCTAVO_REQUIRE(!IsFloat(facts.dtype(1)) && Unify({NumElements(facts.shape(1))}, {1}),
                   "length must be one integer");
    if (facts.constant(1) == nullptr) return kUnknownDim;
    length = facts.constant(1)->As(DType::kInt64).values<int64_t>()[0];
  } else if (length == kUnknownDim) {
    return length;
  } else if (params.reads_half()) {
    length = 2 * (length - 1);
  }
  RequireBetween("the transform's length", length, 1, kLongestTransform);
  return length;
}

void InferDft(InferContext& context) {
  const auto& params = context.params<DftParams>();
  const int64_t length = TransformLength(context);
  const bool writes_half = params.onesided && !params.inverse && length != kUnknownDim;
  Shape shape = context.shape(0);
  shape[SignalAxis(context)] = writes_half ? length / 2 + 1 : length;
  shape.back() = params.reads_half() ? 1 : 2;
  context.SetShape(0, std::move(shape));
}

/// The lines of a tensor along the signal's axis. A point is one real number or a pair.
struct SignalLines {
  SignalLines(const Shape& shape, int axis)
      : points(shape[axis]),
        parts(shape.back()),
        inner(Product(shape, axis + 1, Rank(shape) - 1)) {}

  int64_t Start(int64_t line) const {
    return (line / inner * points * inner + line % inner) * parts;
  }
  int64_t step() const { return inner * parts; }

  int64_t points;
  int64_t parts;
  int64_t inner;
};

std::vector<KernelCandidate> PrepareDft(const PrepareContext& context) {
  using Complex = FourierTransform::Complex;
  const auto& params = context.params<DftParams>();
  const int64_t length = TransformLength(context);
  const auto transform = std::make_shared<const FourierTransform>(length);
  const SignalLines in(context.shape(0), SignalAxis(context));
  const SignalLines out(context.output_shape(), SignalAxis(context));
  const int64_t lines = NumElements(context.output_shape()) / (out.points * out.parts);
  const int64_t size = transform->buffer_size();
  // The inverse is the transform of the conjugate, conjugated and scaled.
  const double sign = params.inverse ? -1 : 1;
  const double scale = params.inverse ? 1 / static_cast<double>(length) : 1;
  const int64_t read = std::min(in.points, params.reads_half() ? length / 2 + 1 : length);

  const auto run = [=](const KernelArgs& args) {
    ParallelFor(lines, GrainFor(32 * size), [&](int64_t begin, int64_t end, int thread) {
      const std::span buffer(reinterpret_cast<Complex*>(args.scratch) + thread * size, size);
      for (int64_t line = begin; line < end; ++line) {
        std::fill_n(buffer.begin(), length, 0);
        for (int64_t i = 0; i < read; ++i) {
          const float* x = args.in<float>(0) + in.Start(line) + i * in.step();
          buffer[i] = {x[0], in.parts == 2 ? sign * x[1] : 0};
          if (params.reads_half() && i > 0) buffer[length - i] = std::conj(buffer[i]);
        }
        transform->Run(buffer);
        float* y = args.out<float>() + out.Start(line);
        for (int64_t i = 0; i < out.points; ++i) {
          y[i * out.step()] = static_cast<float>(scale * buffer[i].real());
          if (out.parts == 2) {
            y[i * out.step() + 1] = static_cast<float>(sign * scale * buffer[i].imag());
          }
        }
      }
    });
  };
  const int64_t threads = std::min<int64_t>(lines, AvailableThreads());
  return {FunctionCandidate("plain:dft", run, threads * size * sizeof(Complex))};
}

}  // namespace

void RegisterSpectrumOperator(Registry& registry) {
  registry.Add(
      {.name = "onnx_DFT",
       .doc = "The discrete Fourier transform along an axis. The last axis holds a real number, or "
              "a real and an imaginary part.",
       .parameters = ParametersOf<DftParams>(),
       .inputs = {{"data"}, {"length"}},
       .has_input =
           [](const Node& node, const std::string& slot) {
             return slot == "data" || node.params<DftParams>().use_length;
           },
       .infer_type = [](InferContext& context) { context.ExpectType(0, DType::kFloat32); },
       .infer = InferDft,
       .prepare = PrepareDft,
       .axes =
           [](const NodeFacts& facts) {
             return PassingScale(AxesBeside(facts, {SignalAxis(facts), -1}));
           }});
}

}  // namespace octavo
