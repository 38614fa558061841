#pragma once

#include <optional>
#include <string>

namespace octavo {

/// The least of this thread's affinity mask, the whole CPUs in the cgroup's quota and
/// OMP_NUM_THREADS, as they are now. At least 1.
int DefaultThreads();

/// In CPUs: the tightest quota, of version 1 or 2, on a process's cgroup and those above it.
std::optional<double> CgroupCpuQuota(const std::string& process_folder = "/proc/self");

}  // namespace octavo
