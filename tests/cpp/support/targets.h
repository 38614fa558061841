#pragma once

#include <functional>

namespace octavo {

/// Runs `test` once for each instruction set that both the build and the CPU have.
void ForEachTarget(const std::function<void()>& test);

}  // namespace octavo
