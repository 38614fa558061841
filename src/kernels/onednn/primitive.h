#pragma once

#include <initializer_list>
#include <memory>
#include <oneapi/dnnl/dnnl.hpp>
#include <span>
#include <string>
#include <vector>

#include "kernels/kernel.h"
#include "kernels/window.h"

namespace octavo {

/// Also has oneDNN plan this thread's next primitives for AvailableThreads(), so ask anew for each.
const dnnl::engine& CpuEngine();
dnnl::memory::data_type ToOneDnn(DType dtype);
dnnl::memory::desc MemoryDesc(const Shape& shape, DType dtype, Layout layout = Layout::kPlain);
/// Leaves the layout to the primitive, as for weights.
dnnl::memory::desc AnyLayoutDesc(const Shape& shape, DType dtype);

/// oneDNN counts the gaps between taps.
Shape OneDnnDilation(const Window& window);

/// Whether oneDNN refused the primitive or has only its slow reference for it.
bool LacksTunedKernel(const dnnl::primitive_desc_base& desc);

/// What every primitive starts from. oneDNN's own scratchpad silently mixes up concurrent calls.
dnnl::primitive_attr UserScratchpadAttr();

/// A copy of `data` in another format.
Tensor Reorder(const void* data, const dnnl::memory::desc& from, const dnnl::memory::desc& to);
/// Text that tells formats apart, for the WeightCache.
std::string FormatKey(const dnnl::memory::desc& desc);

/// A oneDNN primitive with a fixed list of arguments, which many threads may run at once.
class Primitive {
 public:
  struct Argument {
    /// DNNL_ARG_SRC and the like.
    int id;
    dnnl::memory::desc desc;
  };

  Primitive(const dnnl::primitive_desc_base& desc, std::vector<Argument> arguments);

  /// "onednn:" and the implementation's name.
  const std::string& name() const { return name_; }
  size_t scratch_bytes() const { return scratchpad_.get_size(); }
  std::unique_ptr<KernelState> NewState() const;
  /// Takes a pointer for each argument, in order, and a state from NewState.
  void Run(std::span<const void* const> pointers, std::byte* scratch, KernelState& state) const;
  void Run(std::initializer_list<const void*> pointers, std::byte* scratch,
           KernelState& state) const {
    Run(std::span(pointers.begin(), pointers.size()), scratch, state);
  }

 private:
  dnnl::primitive primitive_;
  std::vector<Argument> arguments_;
  dnnl::memory::desc scratchpad_;
  std::string name_;
  int threads_;
};

}  // namespace octavo
