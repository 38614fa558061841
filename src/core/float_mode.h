#pragma once

namespace octavo {

/// While it lives, this thread and its OpenMP team round to nearest, trap on nothing and treat
/// denormal numbers as zero, which some CPUs are a hundred times slower on. Each thread then gets
/// back its own mode and status flags.
class FloatModeScope {
 public:
  FloatModeScope();
  ~FloatModeScope();
  FloatModeScope(const FloatModeScope&) = delete;
  FloatModeScope& operator=(const FloatModeScope&) = delete;
};

}  // namespace octavo
