#pragma once

#include <cstddef>
#include <functional>

#include "runtime/executor.h"

namespace octavo {

/// Calls `work` for each index in parallel. Each call has one thread to itself, so no result
/// depends on how many there are. Of several exceptions, the lowest index's reaches the caller.
void ForEachAlone(size_t count, const std::function<void(size_t)>& work);

/// For an Executor that is run inside ForEachAlone.
ExecutorOptions SampleOptions(bool observable = false);

/// A row-major copy that outlives the run.
Tensor PlainCopy(const LiveValue& live);

}  // namespace octavo
