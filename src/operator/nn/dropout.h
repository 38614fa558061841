#pragma once

#include <cstdint>

namespace octavo {

class Fields;

struct DropoutParams {
  enum class Mode : uint8_t { kTraining, kAlways };

  float p = 0.5F;
  Mode mode = Mode::kTraining;

  void Declare(Fields& fields);
  bool is_identity() const { return mode == Mode::kTraining || p == 0; }
};

}  // namespace octavo
