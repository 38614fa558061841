#pragma once

#include <cstdint>

namespace octavo {

class Fields;

struct RmsNormParams {
  int64_t axis = -1;
  float eps = 1e-5F;

  void Declare(Fields& fields);
};

}  // namespace octavo
