#include "kernels/onednn/primitive.h"

#include <oneapi/dnnl/dnnl_threadpool.hpp>

#include "core/check.h"
#include "core/parallel.h"
#include "core/shape.h"
#include "kernels/onednn/onednn_threads.h"

namespace octavo {
namespace {

/// Made once for each caller, so that a run only swaps pointers.
struct PrimitiveState final : KernelState {
  OneDnnThreads threads;
  dnnl::stream stream = dnnl::threadpool_interop::make_stream(CpuEngine(), &threads);
  std::vector<dnnl::memory> memories;
  std::vector<dnnl_exec_arg_t> arguments;

  explicit PrimitiveState(int planned_threads) : threads(planned_threads) {}

  void Add(int id, const dnnl::memory::desc& desc) {
    memories.emplace_back(desc, CpuEngine(), static_cast<void*>(DNNL_MEMORY_NONE));
    arguments.push_back({id, memories.back().get()});
  }
};

}  // namespace

const dnnl::engine& CpuEngine() {
  // Never destroyed: a Session in a static may outlive it.
  static const auto* const engine = new dnnl::engine(dnnl::engine::kind::cpu, 0);
  dnnl_threadpool_interop_set_max_concurrency(AvailableThreads());
  return *engine;
}

dnnl::memory::data_type ToOneDnn(DType dtype) {
  switch (dtype) {
    case DType::kFloat32:
      return dnnl::memory::data_type::f32;
    case DType::kUInt8:
      return dnnl::memory::data_type::u8;
    case DType::kInt8:
      return dnnl::memory::data_type::s8;
    case DType::kInt32:
      return dnnl::memory::data_type::s32;
    default:
      Fail("oneDNN cannot compute in ", dtype);
  }
}

dnnl::memory::desc MemoryDesc(const Shape& shape, DType dtype, Layout layout) {
  using Tag = dnnl::memory::format_tag;
  if (shape.empty()) return {{1}, ToOneDnn(dtype), Tag::a};
  if (layout == Layout::kPlain || Rank(shape) < 3) return {shape, ToOneDnn(dtype), Strides(shape)};
  OCTAVO_REQUIRE(Rank(shape) <= 5, "oneDNN has no channels-last layout of rank ", shape.size());
  const Tag tags[] = {Tag::nwc, Tag::nhwc, Tag::ndhwc};
  return {shape, ToOneDnn(dtype), tags[Rank(shape) - 3]};
}

dnnl::memory::desc AnyLayoutDesc(const Shape& shape, DType dtype) {
  return {shape, ToOneDnn(dtype), dnnl::memory::format_tag::any};
}

Shape OneDnnDilation(const Window& window) {
  Shape gaps = window.dilation;
  for (int64_t& gap : gaps) --gap;
  return gaps;
}

bool LacksTunedKernel(const dnnl::primitive_desc_base& desc) {
  return !desc || std::string_view(desc.impl_info_str()).find("ref") != std::string_view::npos;
}

dnnl::primitive_attr UserScratchpadAttr() {
  dnnl::primitive_attr attr;
  attr.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attr;
}

Tensor Reorder(const void* data, const dnnl::memory::desc& from, const dnnl::memory::desc& to) {
  Tensor result = Tensor::Uninitialized(DType::kUInt8, {static_cast<int64_t>(to.get_size())});
  dnnl::memory source(from, CpuEngine(), const_cast<void*>(data));
  dnnl::memory destination(to, CpuEngine(), result.data());
  OneDnnThreads threads(AvailableThreads());
  dnnl::stream stream = dnnl::threadpool_interop::make_stream(CpuEngine(), &threads);
  dnnl::reorder(source, destination).execute(stream, source, destination);
  stream.wait();
  return result;
}

std::string FormatKey(const dnnl::memory::desc& desc) {
  // The size tells of compensation terms behind the weights.
  return Cat(static_cast<int>(desc.get_data_type()), desc.get_padded_dims(), desc.get_strides(),
             desc.get_inner_blks(), desc.get_inner_idxs(), desc.get_size());
}

Primitive::Primitive(const dnnl::primitive_desc_base& desc, std::vector<Argument> arguments)
    : primitive_(desc.get()),
      arguments_(std::move(arguments)),
      scratchpad_(desc.scratchpad_desc()),
      name_(Cat("onednn:", desc.impl_info_str())),
      threads_(AvailableThreads()) {}

std::unique_ptr<KernelState> Primitive::NewState() const {
  auto state = std::make_unique<PrimitiveState>(threads_);
  for (const Argument& argument : arguments_) state->Add(argument.id, argument.desc);
  if (scratch_bytes() > 0) state->Add(DNNL_ARG_SCRATCHPAD, scratchpad_);
  return state;
}

void Primitive::Run(std::span<const void* const> pointers, std::byte* scratch,
                    KernelState& state) const {
  auto& bound = static_cast<PrimitiveState&>(state);
  for (size_t i = 0; i < bound.memories.size(); ++i) {
    bound.memories[i].set_data_handle(i < pointers.size() ? const_cast<void*>(pointers[i])
                                                          : scratch);
  }
  dnnl::error::wrap_c_api(
      dnnl_primitive_execute(primitive_.get(), bound.stream.get(),
                             static_cast<int>(bound.arguments.size()), bound.arguments.data()),
      "oneDNN could not run a primitive");
  bound.stream.wait();
}

}  // namespace octavo
