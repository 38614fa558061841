#include "core/check.h"
#include "io/onnx/onnx.h"

namespace octavo {

// Weak, so that the real definitions replace them.
[[gnu::weak]] Graph ReadOnnx(std::string_view, const std::optional<std::string>&,
                             const std::vector<std::string>&, const Registry&) {
  Fail("this build cannot read ONNX");
}

[[gnu::weak]] std::string WriteOnnx(const Graph&, const Registry&) {
  Fail("this build cannot write ONNX");
}

}  // namespace octavo
