#include "core/dtype.h"

#include <array>
#include <bit>

namespace octavo {
namespace {

struct TypeFacts {
  std::string_view name;
  size_t size;
  int flag;
};

// In the order of DType.
constexpr std::array<TypeFacts, 13> kTypes = {{
    {"float32", 4, 0},
    {"float64", 8, 1},
    {"float16", 2, 2},
    {"bfloat16", 2, 12},
    {"uint8", 1, 3},
    {"int8", 1, 5},
    {"uint16", 2, 9},
    {"int16", 2, 8},
    {"uint32", 4, 10},
    {"int32", 4, 4},
    {"uint64", 8, 11},
    {"int64", 8, 6},
    {"bool", 1, 7},
}};

const TypeFacts& FactsOf(DType dtype) { return kTypes.at(static_cast<size_t>(dtype)); }

}  // namespace

size_t SizeOf(DType dtype) { return FactsOf(dtype).size; }
std::string ToString(DType dtype) { return std::string(FactsOf(dtype).name); }
int TypeFlag(DType dtype) { return FactsOf(dtype).flag; }

DType ParseDType(std::string_view name) {
  for (size_t i = 0; i < kTypes.size(); ++i) {
    if (kTypes[i].name == name) return static_cast<DType>(i);
  }
  Fail("unknown type ", Quote(name));
}

DType FromTypeFlag(int64_t flag) {
  for (size_t i = 0; i < kTypes.size(); ++i) {
    if (kTypes[i].flag == flag) return static_cast<DType>(i);
  }
  Fail("unknown type number ", flag);
}

float HalfToFloat(uint16_t bits) { return static_cast<float>(std::bit_cast<_Float16>(bits)); }
uint16_t FloatToHalf(float value) { return std::bit_cast<uint16_t>(static_cast<_Float16>(value)); }

}  // namespace octavo
