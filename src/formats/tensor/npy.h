#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "core/file.h"
#include "formats/tensor/zip.h"
#include "octavo/tensor.h"

namespace octavo {

/// Whether `bytes` start as a .npy or .npz file does.
bool IsNumpyFile(std::string_view bytes);
/// The .npy contents of each array. The one array of a .npy file has the name "".
std::map<std::string, ZipMember> ListArrays(std::string_view bytes);
TensorMap ParseNumpyFile(std::string_view bytes);

void WriteNpy(AtomicFile& file, const Tensor& tensor);
void WriteNpz(AtomicFile& file, const TensorMap& tensors);

/// Reads one array, whole or a few rows at a time, as row-major and little-endian. Byte strings
/// become uint8 with one more axis.
class NpyReader {
 public:
  explicit NpyReader(ZipMember member);

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }

  Tensor ReadAll();
  /// The next entries of the first axis. An array in Fortran order is first read whole.
  Tensor ReadRows(int64_t count);

 private:
  void ReadHeader();
  void SetType(std::string_view descriptor);
  Tensor ReadValues(Shape shape);

  ZipMemberReader stream_;
  DType dtype_ = DType::kFloat32;
  Shape shape_;
  bool big_endian_ = false;
  bool fortran_order_ = false;
  std::optional<Tensor> whole_;
  int64_t next_row_ = 0;
};

}  // namespace octavo
