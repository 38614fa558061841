#include "octavo/tensor_files.h"

#include "core/check.h"
#include "core/file.h"
#include "formats/mxnet/params_file.h"
#include "formats/tensor/npy.h"
#include "formats/tensor/safetensors.h"

namespace octavo {

TensorMap ReadTensors(const std::string& path) {
  const InputFile file(path);
  return WithContext(path, [&] {
    const std::string head = file.Head();
    if (IsNumpyFile(head)) return ReadArrays(ListNumpyArrays(file));
    if (IsParamsFile(head)) return ReadParams(file);
    RefuseFailedDownload(head, "a file of tensors");
    OCTAVO_REQUIRE(IsSafetensors(head), "this is not a .npy, .npz, safetensors or .params file");
    return ReadArrays(ListSafetensors(file));
  });
}

void WriteTensors(const std::string& path, const TensorMap& tensors) {
  const std::string extension = Extension(path);
  AtomicFile file(path);
  if (extension == ".npz") {
    WriteNpz(file, tensors);
  } else if (extension == ".safetensors") {
    WriteSafetensors(file, tensors);
  } else {
    OCTAVO_REQUIRE(extension == ".npy", path, ": the name must end in .npy, .npz or .safetensors");
    OCTAVO_REQUIRE(tensors.size() == 1, path, ": a .npy file holds one tensor, not ",
                   tensors.size(), "; use .npz");
    WriteNpy(file, tensors.begin()->second);
  }
  file.Commit();
}

}  // namespace octavo
