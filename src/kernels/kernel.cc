#include "kernels/kernel.h"

#include <map>
#include <mutex>
#include <tuple>

#include "core/fork_guard.h"

namespace octavo {
namespace {

class FunctionKernel final : public Kernel {
 public:
  FunctionKernel(std::string name, std::function<void(const KernelArgs&)> run, size_t scratch_bytes)
      : name_(std::move(name)), run_(std::move(run)), scratch_bytes_(scratch_bytes) {}

  std::string name() const override { return name_; }
  void Run(const KernelArgs& args) const override { run_(args); }
  size_t scratch_bytes() const override { return scratch_bytes_; }

 private:
  std::string name_;
  std::function<void(const KernelArgs&)> run_;
  size_t scratch_bytes_;
};

}  // namespace

struct PackedWeights {
  /// Held so that no other tensor can take its address while the entry is found by it.
  Tensor source;
  Tensor packed;
};

struct WeightCache::Entries {
  using Key = std::tuple<const void*, Shape, std::string>;
  /// Recursive, since packing may start from another packed form.
  std::recursive_mutex mutex;
  std::map<Key, std::weak_ptr<const PackedWeights>> table;
  size_t size_after_sweep = 0;
};

WeightCache::WeightCache() : entries_(std::make_unique<Entries>()) {}
WeightCache::~WeightCache() = default;

std::shared_ptr<const Tensor> WeightCache::Get(const Tensor& source, const std::string& format,
                                               const std::function<Tensor()>& pack) {
  const ForkSafeLock lock(entries_->mutex);
  auto& table = entries_->table;
  if (table.size() > 2 * entries_->size_after_sweep) {
    std::erase_if(table, [](const auto& entry) { return entry.second.expired(); });
    entries_->size_after_sweep = table.size();
  }
  const Entries::Key key{source.data(), source.shape(), format};
  std::shared_ptr<const PackedWeights> weights = table[key].lock();
  if (!weights) {
    weights = std::make_shared<const PackedWeights>(PackedWeights{source, pack()});
    table[key] = weights;
  }
  return {weights, &weights->packed};
}

size_t WeightCache::size_bytes() const {
  const ForkSafeLock lock(entries_->mutex);
  size_t bytes = 0;
  for (const auto& [key, entry] : entries_->table) {
    if (const auto weights = entry.lock()) bytes += weights->packed.size_bytes();
  }
  return bytes;
}

KernelCandidate FunctionCandidate(std::string name, std::function<void(const KernelArgs&)> run,
                                  size_t scratch_bytes) {
  return {.build = [name = std::move(name), run = std::move(run), scratch_bytes](const Placement&) {
    return std::make_unique<FunctionKernel>(name, run, scratch_bytes);
  }};
}

KernelCandidate ViewCandidate(Layout layout) {
  return {.input_layouts = {layout}, .output_layouts = {layout}, .is_view = true};
}

}  // namespace octavo
