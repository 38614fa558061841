#include "affine/observers/state.h"

#include <cmath>
#include <cstdint>

#include "core/check.h"

namespace octavo::affine {
namespace {

constexpr int64_t kStateVersion = 1;

}  // namespace

TensorMap NewState(std::string_view kind) {
  return {{"version", ScalarOf(kStateVersion)},
          {"kind", Tensor({std::ssize(kind)}, std::vector<uint8_t>(kind.begin(), kind.end()))}};
}

StateReader::StateReader(const TensorMap& state, std::string_view kind) : state_(state) {
  const auto version = Scalar<int64_t>("version");
  OCTAVO_REQUIRE(version == kStateVersion, "the state has format version ", version,
                 ", and this Octavo reads version ", kStateVersion);
  const auto letters = Get("kind", DType::kUInt8, 1).values<uint8_t>();
  const std::string saved_kind(letters.begin(), letters.end());
  OCTAVO_REQUIRE(saved_kind == kind, "the state belongs to a ", Quote(saved_kind), ", not a ",
                 Quote(kind));
}

const Tensor& StateReader::Get(const std::string& name) const {
  const auto entry = state_.find(name);
  OCTAVO_REQUIRE(entry != state_.end(), "the state has no ", Quote(name));
  return entry->second;
}

const Tensor& StateReader::Get(const std::string& name, DType dtype, int rank) const {
  const Tensor& tensor = Get(name);
  OCTAVO_REQUIRE(tensor.dtype() == dtype && tensor.rank() == rank, "the state's ", Quote(name),
                 " should be ", dtype, " of rank ", rank, ", but is ", tensor.dtype(), " ",
                 tensor.shape());
  return tensor;
}

void CheckSavedRange(Range range) {
  OCTAVO_REQUIRE(std::isfinite(range.min) && std::isfinite(range.max) && range.min <= range.max,
                 "the state's range [", range.min, ", ", range.max, "] is not finite and in order");
}

}  // namespace octavo::affine
