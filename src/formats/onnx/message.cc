#include "formats/onnx/message.h"

#include <algorithm>
#include <array>

namespace octavo::onnx_io {
namespace {

struct TypeCode {
  DType dtype;
  int64_t code;
};

constexpr auto kTypeCodes = std::to_array<TypeCode>({
    {DType::kFloat32, 1},
    {DType::kUInt8, 2},
    {DType::kInt8, 3},
    {DType::kUInt16, 4},
    {DType::kInt16, 5},
    {DType::kInt32, 6},
    {DType::kInt64, 7},
    {DType::kBool, 9},
    {DType::kFloat16, 10},
    {DType::kFloat64, 11},
    {DType::kUInt32, 12},
    {DType::kUInt64, 13},
    {DType::kBFloat16, 16},
});

}  // namespace

int64_t OnnxTypeCode(DType dtype) {
  return std::ranges::find(kTypeCodes, dtype, &TypeCode::dtype)->code;
}

std::optional<DType> FromOnnxTypeCode(int64_t code) {
  const auto* found = std::ranges::find(kTypeCodes, code, &TypeCode::code);
  return found == kTypeCodes.end() ? std::nullopt : std::optional(found->dtype);
}

}  // namespace octavo::onnx_io
