#pragma once

namespace octavo {

/// While it lives, this thread and the parallel loops that it starts round to nearest, trap on
/// nothing and treat denormal numbers as zero, which some CPUs are a hundred times slower on. The
/// thread then gets back its own mode and status flags.
class FloatModeScope {
 public:
  FloatModeScope();
  ~FloatModeScope();
  FloatModeScope(const FloatModeScope&) = delete;
  FloatModeScope& operator=(const FloatModeScope&) = delete;

 private:
  unsigned previous_;
};

}  // namespace octavo
