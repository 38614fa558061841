#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/layout.h"
#include "octavo/tensor.h"

namespace octavo {

/// What a kernel keeps for one concurrent caller, such as oneDNN's memory objects.
class KernelState {
 public:
  virtual ~KernelState() = default;
};

/// An input that a kernel asks for channels last, and its scratch, are followed by at least this
/// many bytes that may be read, but not written.
inline constexpr size_t kBufferSlack = 64;

struct KernelArgs {
  /// By slot position, in the layouts that the candidate declared.
  std::span<const void* const> inputs;
  std::span<void* const> outputs;
  /// scratch_bytes() of memory for this call alone, aligned to 64 bytes.
  std::byte* scratch = nullptr;
  KernelState* state = nullptr;
  /// If given, the runtime answers for NaNs in input 0: the kernel goes on, and may set this.
  bool* saw_nan = nullptr;

  template <class T>
  const T* in(int index) const {
    return static_cast<const T*>(inputs[index]);
  }
  template <class T>
  T* out(int index = 0) const {
    return static_cast<T*>(outputs[index]);
  }
};

/// One node, compiled for fixed shapes. Many threads may Run it at once, each with its own
/// arguments. Run allocates nothing. A node whose outputs are all empty is never prepared or run.
class Kernel {
 public:
  virtual ~Kernel() = default;
  /// As the profile shows it: "onednn:<implementation>", "highway:<kernel>" or "plain:<kernel>".
  virtual std::string name() const = 0;
  virtual void Run(const KernelArgs& args) const = 0;
  virtual size_t scratch_bytes() const { return 0; }
  virtual std::unique_ptr<KernelState> NewState() const { return nullptr; }
};

/// Where the runtime has put output 0.
struct Placement {
  /// Elements from one pixel to the next. 0 means dense, and is all that most kernels get.
  int64_t pixel_stride = 0;
};

/// One way to run a node. Nothing is packed or compiled unless the runtime takes the candidate.
struct KernelCandidate {
  /// Those left out are plain. The runtime converts inputs that lie otherwise.
  std::vector<Layout> input_layouts;
  std::vector<Layout> output_layouts;
  bool uses_onednn = false;
  /// Output 0 may get this input's buffer, if nothing reads it later. The kernel must work either
  /// way.
  int in_place_input = -1;
  /// Output 0 is input 0's bytes as they lie, and any others are constants. There is no kernel.
  bool is_view = false;
  /// The kernel sets KernelArgs::saw_nan if input 0 holds a NaN, which spares the runtime a scan.
  bool reports_nans = false;
  /// The kernel honours Placement::pixel_stride, so it can write into a slice of a wider value.
  bool writes_strided = false;
  /// Output 0 is the first so many inputs, channels last, side by side and unchanged. The runtime
  /// may have their producers write there and skip the kernel.
  int joined_inputs = 0;
  /// Called at most once, while the context of `prepare` lives.
  std::function<std::unique_ptr<Kernel>(const Placement&)> build;
};

/// Packed weights, shared by the Programs of a Session for as long as a kernel holds them.
class WeightCache {
 public:
  WeightCache();
  ~WeightCache();
  WeightCache(const WeightCache&) = delete;
  WeightCache& operator=(const WeightCache&) = delete;

  /// `format` must tell apart any two results of `pack` for one source.
  std::shared_ptr<const Tensor> Get(const Tensor& source, const std::string& format,
                                    const std::function<Tensor()>& pack);
  size_t size_bytes() const;

 private:
  struct Entries;
  std::unique_ptr<Entries> entries_;
};

/// A candidate of `run`, with plain layouts until the caller sets others.
KernelCandidate FunctionCandidate(std::string name, std::function<void(const KernelArgs&)> run,
                                  size_t scratch_bytes = 0);
/// A candidate to pass input 0 on, in `layout`, at no cost.
KernelCandidate ViewCandidate(Layout layout = Layout::kPlain);

}  // namespace octavo
