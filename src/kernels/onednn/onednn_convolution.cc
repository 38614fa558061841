#include "kernels/onednn/onednn_convolution.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <optional>
#include <utility>

#include "core/check.h"
#include "core/dtype.h"
#include "core/range.h"
#include "core/shape.h"
#include "core/weights.h"
#include "kernels/codes/convert.h"
#include "kernels/onednn/arrangement.h"
#include "kernels/onednn/post_ops.h"
#include "kernels/onednn/primitive.h"

namespace octavo {
namespace {

using Options = OneDnnConvolution::Options;

/// An arrangement with the oneDNN implementation that takes it.
struct Candidate {
  Arrangement arrangement;
  dnnl::convolution_forward::primitive_desc desc;
  ChannelArguments channel_arguments;
};

void AppendBounds(const QuantizedConvolution& convolution, dnnl::post_ops& post_ops) {
  constexpr float kLargest = std::numeric_limits<float>::max();
  const OutputFormula& formula = convolution.formula;
  const DType dtype = convolution.output_type;
  const bool raises = formula.low > (Is8Bit(dtype) ? LowestCode(dtype) : -kLargest);
  const bool lowers = formula.high < (Is8Bit(dtype) ? HighestCode(dtype) : kLargest);
  if (raises && !lowers && formula.low == 0) {
    post_ops.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
  } else if (raises || lowers) {
    post_ops.append_eltwise(dnnl::algorithm::eltwise_clip, formula.low, formula.high);
  }
}

ChannelArguments AppendFormula(const QuantizedConvolution& convolution, int64_t outputs,
                               dnnl::post_ops& post_ops) {
  const OutputFormula& formula = convolution.formula;
  const dnnl::memory::desc channels = SlopeDesc(outputs, convolution.window.rank() + 2);
  ChannelArguments arguments = AppendEpilogue(formula.steps, channels, post_ops, [&] {
    if (convolution.output_type == DType::kFloat32)
      return post_ops.append_sum(formula.addend_scale);
    post_ops.append_sum(formula.addend_scale, formula.addend_zero_point,
                        ToOneDnn(convolution.addend_type));
  });
  if (formula.output_multiplier != 1 || formula.output_offset != 0) {
    post_ops.append_eltwise(dnnl::algorithm::eltwise_linear, formula.output_multiplier,
                            formula.output_offset);
  }
  AppendBounds(convolution, post_ops);
  return arguments;
}

/// The weights' shape for oneDNN, which has no group axis for one group.
Shape WeightShape(const Arrangement& arrangement) {
  Shape shape = arrangement.weight_shape();
  if (arrangement.groups() == 1) shape.erase(shape.begin());
  return shape;
}

/// Whether a kernel adds pairs of products in 16 bits. Its name tells, not the CPU: one with VNNI
/// may still be given an older kernel.
bool AddsIn16Bits(std::string_view name) {
  return std::ranges::none_of(std::array{"ref", "vnni", "amx", "avx10", "bf16", "fp16"},
                              [&](const char* mark) { return name.find(mark) != name.npos; });
}

/// The brgemm kernels may lay a row of taps end to end, so that an odd number of input channels
/// has its pairs cross from one tap into the next.
bool MayPairAcrossTaps(std::string_view name, const Arrangement& arrangement) {
  return name.starts_with("brg") && AddsIn16Bits(name) && arrangement.group_inputs() % 2 == 1 &&
         NumElements(arrangement.window().kernel) > 1;
}

/// Finds the first implementation whose name starts with one of `families`.
std::optional<Candidate> Propose(const QuantizedConvolution& convolution,
                                 const ArrangementOptions& options,
                                 const std::vector<std::string_view>& families) {
  Candidate candidate{Arrangement(convolution, options)};
  const Arrangement& arrangement = candidate.arrangement;
  const Window& window = arrangement.window();
  const int64_t inputs = arrangement.groups() * arrangement.group_inputs();
  const int64_t outputs = arrangement.groups() * arrangement.group_outputs();

  dnnl::post_ops post_ops;
  candidate.channel_arguments = AppendFormula(convolution, outputs, post_ops);
  dnnl::primitive_attr attr = UserScratchpadAttr();
  attr.set_post_ops(post_ops);
  attr.set_scales_mask(DNNL_ARG_WEIGHTS, arrangement.groups() == 1 ? 0b1 : 0b11);

  candidate.desc = dnnl::convolution_forward::primitive_desc(
      CpuEngine(), dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct,
      MemoryDesc(Prepend(convolution.batch, inputs, window.input), DType::kUInt8,
                 Layout::kChannelsLast),
      AnyLayoutDesc(WeightShape(arrangement), DType::kInt8), MemoryDesc({outputs}, DType::kFloat32),
      MemoryDesc(Prepend(convolution.batch, outputs, window.output), convolution.output_type,
                 Layout::kChannelsLast),
      window.stride, OneDnnDilation(window), window.pad_begin, window.pad_end, attr,
      /*allow_empty=*/true);
  if (!candidate.desc) return std::nullopt;
  do {
    const std::string_view name = candidate.desc.impl_info_str();
    if (MayPairAcrossTaps(name, arrangement)) continue;
    if (std::ranges::any_of(families, [&](auto family) { return name.starts_with(family); })) {
      return candidate;
    }
  } while (candidate.desc.next_impl());
  return std::nullopt;
}

/// The cheapest arrangement that a JIT kernel takes. oneDNN's GEMM kernels are passed over, because
/// they pair other weights than the pair rule binds.
Candidate Choose(const QuantizedConvolution& convolution, const ArrangementOptions& wanted) {
  const bool grouped = convolution.groups > 1;
  const bool has_multiplier = grouped && convolution.groups == convolution.input_channels &&
                              convolution.groups != convolution.output_channels;
  std::vector<ArrangementOptions> attempts;
  const auto attempt = [&](bool depthwise, int64_t channel_block) {
    ArrangementOptions options = wanted;
    options.depthwise = depthwise;
    options.channel_block = channel_block;
    attempts.push_back(options);
    if (!std::exchange(options.framed, true)) attempts.push_back(options);
  };
  if (has_multiplier && !wanted.split) attempt(true, 1);
  attempt(false, 1);
  if (grouped) {
    for (const int64_t channel_block : {4, 8, 16}) attempt(false, channel_block);
  }
  for (const ArrangementOptions& options : attempts) {
    if (auto candidate = Propose(convolution, options, {"jit", "brg", "brdgmm"})) {
      return *std::move(candidate);
    }
  }
  std::optional<Candidate> reference = Propose(convolution, wanted, {"ref"});
  OCTAVO_REQUIRE(reference, "oneDNN has no INT8 convolution of this shape");
  return *std::move(reference);
}

Tensor ArrangedWeights(const Arrangement& arrangement, const Tensor& weights) {
  if (arrangement.keeps_weights()) return weights.Reshaped(arrangement.weight_shape());
  Tensor arranged = Tensor::Uninitialized(DType::kInt8, arrangement.weight_shape());
  arrangement.ArrangeWeights(weights.values<int8_t>().data(), arranged.values<int8_t>().data());
  return arranged;
}

bool ObeysPairRule(const Arrangement& arrangement, const Tensor& weights) {
  const Tensor arranged = ArrangedWeights(arrangement, weights);
  const int64_t rows = arrangement.groups() * arrangement.group_outputs();
  return ObeysPairRule(arranged.Reshaped({rows, arranged.size() / rows}),
                       {arrangement.group_inputs()});
}

Candidate ChooseExact(const QuantizedConvolution& convolution, const Options& options) {
  const Window& window = convolution.window;
  const Shape none(window.rank(), 0);
  ArrangementOptions wanted;
  // The formula counts padding as the zero point, and oneDNN pads with 0.
  wanted.framed = (window.pad_begin != none || window.pad_end != none) &&
                  (options.run_time_zero_point || convolution.source_zero_point != 0);
  const auto is_exact = [&](const Candidate& candidate) {
    return !AddsIn16Bits(candidate.desc.impl_info_str()) ||
           candidate.arrangement.group_inputs() == 1 ||
           (!options.run_time_weights && ObeysPairRule(candidate.arrangement, convolution.weights));
  };
  if (Candidate plain = Choose(convolution, wanted); is_exact(plain)) return plain;
  if (options.pair_distance > 1) {
    ArrangementOptions reordered = wanted;
    reordered.pair_distance = options.pair_distance;
    if (Candidate paired = Choose(convolution, reordered); is_exact(paired)) return paired;
  }
  wanted.split = true;
  return Choose(convolution, wanted);
}

Primitive MakePrimitive(const Candidate& candidate) {
  const auto& desc = candidate.desc;
  std::vector<Primitive::Argument> arguments = {
      {DNNL_ARG_SRC, desc.src_desc()},
      {DNNL_ARG_WEIGHTS, desc.weights_desc()},
      {DNNL_ARG_DST, desc.dst_desc()},
      {DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS, desc.bias_desc()},
      {DNNL_ARG_BIAS, desc.bias_desc()}};
  const dnnl::memory::desc channels =
      SlopeDesc(desc.bias_desc().get_dims()[0], desc.dst_desc().get_ndims());
  const auto& [slope, factors] = candidate.channel_arguments;
  if (slope != 0) arguments.push_back({slope, channels});
  for (const int id : factors) arguments.push_back({id, channels});
  return {desc, std::move(arguments)};
}

class ArrangedConvolution final : public OneDnnConvolution {
 public:
  ArrangedConvolution(const QuantizedConvolution& convolution, const Options& options,
                      const Candidate& candidate, WeightCache& cache)
      : arrangement_(candidate.arrangement),
        primitive_(MakePrimitive(candidate)),
        addend_type_(convolution.addend_type),
        output_type_(convolution.output_type),
        pixels_(convolution.batch * NumElements(convolution.window.output)),
        output_count_(pixels_ * convolution.output_channels),
        spread_floats_(arrangement_.SpreadOutputs(sizeof(float))),
        spread_output_(arrangement_.SpreadOutputs(SizeOf(output_type_))),
        gather_output_(arrangement_.GatherOutputs(SizeOf(output_type_))),
        scratch_bytes_(primitive_.scratch_bytes()) {
    const dnnl::memory::desc plain = MemoryDesc(WeightShape(arrangement_), DType::kInt8);
    const dnnl::memory::desc packed = candidate.desc.weights_desc();
    if (options.run_time_weights) {
      packer_.emplace(
          dnnl::reorder::primitive_desc(CpuEngine(), plain, CpuEngine(), packed,
                                        UserScratchpadAttr()),
          std::vector<Primitive::Argument>{{DNNL_ARG_SRC, plain}, {DNNL_ARG_DST, packed}});
      scratch_bytes_ = std::max(scratch_bytes_, packer_->scratch_bytes());
      arranged_weights_ = Reserve(plain.get_size());
      packed_weights_ = Reserve(packed.get_size());
    } else {
      weights_ = cache.Get(convolution.weights, arrangement_.WeightKey() + FormatKey(packed), [&] {
        return Reorder(ArrangedWeights(arrangement_, convolution.weights).data(), plain, packed);
      });
    }
    stages_source_ = arrangement_.staged_bytes() > 0;
    staged_source_ = Reserve(arrangement_.staged_bytes());
    if (!arrangement_.keeps_outputs()) {
      wide_output_ = Reserve(pixels_ * spread_output_.result_bytes());
      wide_floats_ = Reserve((3 + kMaxScaleSteps) * spread_floats_.result_bytes());
    }
    CheckFactorCounts(convolution.formula.steps, convolution.output_channels);
    factors_ = ScaleFactors(convolution.formula.steps);
  }

  std::string name() const override {
    return primitive_.name() + (arrangement_.options().split ? "+slow_exact_split" : "");
  }
  size_t scratch_bytes() const override { return scratch_bytes_; }

  std::unique_ptr<KernelState> NewState() const override {
    auto state = std::make_unique<State>();
    state->convolution = primitive_.NewState();
    if (packer_) state->packer = packer_->NewState();
    return state;
  }

  void Run(const Call& call, std::byte* scratch, KernelState& kernel_state) const override {
    auto& state = static_cast<State&>(kernel_state);
    const void* source = call.source;
    if (stages_source_) {
      source = scratch + staged_source_;
      arrangement_.StageSource(call.source, call.source_zero_point,
                               reinterpret_cast<uint8_t*>(scratch + staged_source_));
    }
    const void* weights = weights_ ? weights_->data() : Pack(call.weights, scratch, state);
    if (call.addend != nullptr) PlaceAddend(call);

    std::array<const void*, 6 + kMaxScaleSteps> pointers = {
        source, weights, call.output, call.multiplier, call.bias, call.slopes};
    size_t count = call.slopes != nullptr ? 6 : 5;
    for (const std::vector<float>& factors : factors_) pointers[count++] = factors.data();
    const std::span arguments = std::span(pointers).first(count);
    if (arrangement_.keeps_outputs()) return primitive_.Run(arguments, scratch, *state.convolution);

    std::byte* wide_floats = scratch + wide_floats_;
    for (const void*& per_channel : arguments.subspan(3)) {
      spread_floats_.Apply(std::exchange(per_channel, wide_floats), wide_floats, 1);
      wide_floats += spread_floats_.result_bytes();
    }
    std::byte* wide_output = scratch + wide_output_;
    pointers[2] = wide_output;
    if (call.addend != nullptr) spread_output_.Apply(call.output, wide_output, pixels_);
    primitive_.Run(arguments, scratch, *state.convolution);
    gather_output_.Apply(wide_output, call.output, pixels_);
  }

 private:
  struct State : KernelState {
    std::unique_ptr<KernelState> convolution;
    std::unique_ptr<KernelState> packer;
  };

  /// An offset into scratch, which starts with oneDNN's scratchpad.
  size_t Reserve(size_t bytes) {
    const size_t offset = RoundUp(static_cast<int64_t>(scratch_bytes_), 64);
    scratch_bytes_ = offset + bytes;
    return offset;
  }

  const void* Pack(const int8_t* weights, std::byte* scratch, State& state) const {
    auto* arranged = reinterpret_cast<int8_t*>(scratch + arranged_weights_);
    arrangement_.ArrangeWeights(weights, arranged);
    packer_->Run({arranged, scratch + packed_weights_}, scratch, *state.packer);
    return scratch + packed_weights_;
  }

  /// The sum post-op reads the addend from the output's buffer.
  void PlaceAddend(const Call& call) const {
    if (output_type_ == DType::kFloat32) {
      DequantizeValues(call.addend, static_cast<float*>(call.output), output_count_, addend_type_,
                       call.addend_params);
    } else if (call.addend != call.output) {
      std::memcpy(call.output, call.addend, output_count_);
    }
  }

  Arrangement arrangement_;
  Primitive primitive_;
  /// Exactly one of these two is set.
  std::shared_ptr<const Tensor> weights_;
  std::optional<Primitive> packer_;
  DType addend_type_;
  DType output_type_;
  int64_t pixels_;
  int64_t output_count_;
  ChannelShuffle spread_floats_;
  ChannelShuffle spread_output_;
  ChannelShuffle gather_output_;
  std::vector<std::vector<float>> factors_;
  bool stages_source_ = false;

  size_t scratch_bytes_;
  size_t arranged_weights_ = 0;
  size_t packed_weights_ = 0;
  size_t staged_source_ = 0;
  size_t wide_output_ = 0;
  size_t wide_floats_ = 0;
};

}  // namespace

std::unique_ptr<const OneDnnConvolution> OneDnnConvolution::Create(
    const QuantizedConvolution& convolution, const Options& options, WeightCache& cache) {
  return std::make_unique<ArrangedConvolution>(convolution, options,
                                               ChooseExact(convolution, options), cache);
}

}  // namespace octavo
