#include "core/spill.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <cstdlib>
#include <filesystem>

#include "core/descriptor.h"

namespace octavo {

std::optional<Tensor> Spill(const Tensor& tensor) {
  const size_t size = tensor.size_bytes();
  if (size == 0) return tensor;
  std::error_code error;
  std::string path = (std::filesystem::temp_directory_path(error) / "octavo-XXXXXX").string();
  if (error) return std::nullopt;
  const Descriptor file(mkostemp(path.data(), O_CLOEXEC));
  if (!file.is_open()) return std::nullopt;
  unlink(path.c_str());
  if (!file.WriteAll({static_cast<const char*>(tensor.data()), size})) return std::nullopt;
  void* mapped = mmap(nullptr, size, PROT_READ, MAP_SHARED, file.number(), 0);
  if (mapped == MAP_FAILED) return std::nullopt;
  const std::shared_ptr<void> owner(mapped, [size](void* start) { munmap(start, size); });
  return Tensor::View(tensor.dtype(), tensor.shape(), mapped, owner);
}

void ReleaseSpilled(const Tensor& spilled) {
  if (spilled.size() == 0) return;
  madvise(const_cast<void*>(spilled.data()), spilled.size_bytes(), MADV_DONTNEED);
}

}  // namespace octavo
