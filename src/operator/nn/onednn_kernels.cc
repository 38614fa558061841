#include "operator/nn/onednn_kernels.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "core/shape.h"
#include "kernels/onednn/post_ops.h"

namespace octavo {
namespace {

constexpr int64_t kScratchAlignment = 64;

class UnaryPrimitiveKernel : public Kernel {
 public:
  explicit UnaryPrimitiveKernel(const dnnl::primitive_desc_base& desc)
      : primitive_(desc, {{DNNL_ARG_SRC, desc.src_desc(0)}, {DNNL_ARG_DST, desc.dst_desc(0)}}) {}

  std::string name() const override { return primitive_.name(); }
  size_t scratch_bytes() const override { return primitive_.scratch_bytes(); }
  std::unique_ptr<KernelState> NewState() const override { return primitive_.NewState(); }
  void Run(const KernelArgs& args) const override {
    primitive_.Run({args.inputs[0], args.outputs[0]}, args.scratch, *args.state);
  }

 private:
  Primitive primitive_;
};

/// An add that comes first accumulates into the destination. oneDNN's SSE4.1 depthwise kernel
/// crashes on such a sum unless every pixel is aligned to four floats.
bool AddsBySum(const OneDnnLayer& layer) {
  return !layer.epilogue.empty() && layer.epilogue.front().kind == StepKind::kAdd &&
         layer.destination.get_dims()[1] % 4 == 0;
}

/// The layer's post-ops, and the node's inputs that they and the bias read.
struct LayerInputs {
  dnnl::memory::desc bias;
  dnnl::post_ops post_ops;
  std::vector<Primitive::Argument> arguments;
  std::vector<int> slots;

  LayerInputs(const Node& node, const OneDnnLayer& layer) {
    const auto read = [&](const char* slot, int id, const dnnl::memory::desc& desc) {
      arguments.push_back({id, desc});
      slots.push_back(node.SlotIndex(slot));
    };
    const Shape output = layer.destination.get_dims();
    if (node.FindSlot("bias") >= 0) {
      bias = MemoryDesc({output[1]}, DType::kFloat32);
      read("bias", DNNL_ARG_BIAS, bias);
    }
    const dnnl::memory::desc channels = SlopeDesc(output[1], Rank(output));
    const ChannelArguments ids = AppendEpilogue(layer.epilogue, channels, post_ops, [&] {
      if (AddsBySum(layer)) return post_ops.append_sum();
      read("addend", DNNL_ARG_ATTR_MULTIPLE_POST_OP(post_ops.len()) | DNNL_ARG_SRC_1,
           layer.destination);
      post_ops.append_binary(dnnl::algorithm::binary_add, layer.destination);
    });
    if (ids.slope != 0) read("slope", ids.slope, channels);
    for (const int id : ids.factors) arguments.push_back({id, channels});
  }
};

class LayerKernel : public Kernel {
 public:
  LayerKernel(const PrepareContext& context, const OneDnnLayer& layer)
      : summand_slot_(AddsBySum(layer) ? context.node().SlotIndex("addend") : -1),
        output_bytes_(layer.destination.get_size()) {
    const dnnl::primitive_desc desc = layer.Describe(context);
    const dnnl::memory::desc packed = desc.weights_desc(0);
    LayerInputs inputs(context.node(), layer);
    further_slots_ = inputs.slots;
    factors_ = ScaleFactors(layer.epilogue);
    inputs.arguments.insert(inputs.arguments.begin(), {{DNNL_ARG_SRC, desc.src_desc(0)},
                                                       {DNNL_ARG_WEIGHTS, packed},
                                                       {DNNL_ARG_DST, layer.destination}});
    layer_.emplace(desc, std::move(inputs.arguments));

    if (const Tensor* weights = context.constant("weight")) {
      const std::string format = FormatKey(layer.weights) + " to " + FormatKey(packed);
      packed_weights_ = context.weights().Get(
          *weights, format, [&] { return Reorder(weights->data(), layer.weights, packed); });
    } else {
      packer_.emplace(
          dnnl::reorder::primitive_desc(CpuEngine(), layer.weights, CpuEngine(), packed,
                                        UserScratchpadAttr()),
          std::vector<Primitive::Argument>{{DNNL_ARG_FROM, layer.weights}, {DNNL_ARG_TO, packed}});
      packed_bytes_ = RoundUp(static_cast<int64_t>(packed.get_size()), kScratchAlignment);
    }
  }

  std::string name() const override { return layer_->name(); }

  size_t scratch_bytes() const override {
    return packed_bytes_ +
           std::max(layer_->scratch_bytes(), packer_ ? packer_->scratch_bytes() : 0);
  }

  std::unique_ptr<KernelState> NewState() const override {
    auto state = std::make_unique<State>();
    state->layer = layer_->NewState();
    if (packer_) state->packer = packer_->NewState();
    return state;
  }

  void Run(const KernelArgs& args) const override {
    auto& state = static_cast<State&>(*args.state);
    std::byte* scratch = args.scratch + packed_bytes_;
    if (packer_) packer_->Run({args.inputs[1], args.scratch}, scratch, *state.packer);
    if (summand_slot_ >= 0 && args.inputs[summand_slot_] != args.outputs[0]) {
      std::memcpy(args.outputs[0], args.inputs[summand_slot_], output_bytes_);
    }
    std::array<const void*, 6 + kMaxScaleSteps> pointers = {
        args.inputs[0], packer_ ? args.scratch : packed_weights_->data(), args.outputs[0]};
    size_t count = 3;
    for (const int slot : further_slots_) pointers[count++] = args.inputs[slot];
    for (const std::vector<float>& factors : factors_) pointers[count++] = factors.data();
    layer_->Run(std::span(pointers.data(), count), scratch, *state.layer);
  }

 private:
  struct State : KernelState {
    std::unique_ptr<KernelState> layer;
    std::unique_ptr<KernelState> packer;
  };

  int summand_slot_;
  size_t output_bytes_;
  std::vector<int> further_slots_;
  /// Their arguments come last.
  std::vector<std::vector<float>> factors_;
  std::optional<Primitive> layer_;
  std::shared_ptr<const Tensor> packed_weights_;
  /// For weights that are not constant. It writes the start of the scratch memory.
  std::optional<Primitive> packer_;
  size_t packed_bytes_ = 0;
};

}  // namespace

dnnl::memory::desc MapDesc(const WindowParams& params, const Shape& shape) {
  return MemoryDesc(params.ToChannelsFirst(shape), DType::kFloat32, Layout::kChannelsLast);
}

dnnl::memory::desc FiltersDesc(const WindowParams& params, const Shape& weight, int64_t groups,
                               FirstAxis first) {
  Shape dims = params.ToChannelsFirst(weight);
  Shape strides = params.ToChannelsFirst(Strides(weight));
  dims[0] /= groups;
  const int64_t group_stride = dims[0] * strides[0];
  if (first == FirstAxis::kInputs) {
    std::swap(dims[0], dims[1]);
    std::swap(strides[0], strides[1]);
  }
  if (groups > 1) {
    dims.insert(dims.begin(), groups);
    strides.insert(strides.begin(), group_stride);
  }
  return {dims, dnnl::memory::data_type::f32, strides};
}

KernelCandidate UnaryPrimitiveCandidate(const dnnl::primitive_desc_base& desc, Layout layout) {
  return {.input_layouts = {layout},
          .output_layouts = {layout},
          .uses_onednn = true,
          .build = [desc](const Placement&) -> std::unique_ptr<Kernel> {
            return std::make_unique<UnaryPrimitiveKernel>(desc);
          }};
}

dnnl::primitive_desc OneDnnLayer::Describe(const NodeFacts& facts) const {
  const LayerInputs inputs(facts.node(), *this);
  dnnl::primitive_attr attributes = UserScratchpadAttr();
  attributes.set_post_ops(inputs.post_ops);
  return describe(AnyLayoutDesc(weights.get_dims(), DType::kFloat32), inputs.bias, attributes);
}

bool OneDnnLayer::IsSlow(const NodeFacts& facts) const {
  // Describing a layer takes long enough to show in a first call.
  const dnnl::cpu_isa isa = dnnl::get_effective_cpu_isa();
  const bool is_old = isa == dnnl::cpu_isa::sse41 || isa == dnnl::cpu_isa::avx;
  return is_old && LacksTunedKernel(Describe(facts));
}

KernelCandidate OneDnnLayerCandidate(const PrepareContext& context, OneDnnLayer layer) {
  const Node& node = context.node();
  KernelCandidate candidate{.input_layouts = std::vector(node.inputs().size(), Layout::kPlain),
                            .output_layouts = {layer.layout},
                            .uses_onednn = true};
  candidate.input_layouts[0] = layer.layout;
  if (const int addend = node.FindSlot("addend"); addend >= 0) {
    candidate.input_layouts[addend] = layer.layout;
    if (AddsBySum(layer)) candidate.in_place_input = addend;
  }
  candidate.build = [&context,
                     layer = std::move(layer)](const Placement&) -> std::unique_ptr<Kernel> {
    return std::make_unique<LayerKernel>(context, layer);
  };
  return candidate;
}

}  // namespace octavo
