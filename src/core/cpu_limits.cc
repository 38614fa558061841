#include "core/cpu_limits.h"

#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "core/parallel.h"

namespace octavo {
namespace {

int CpusInAffinityMask() {
  // The kernel refuses a mask that is smaller than its own, which has at most 8192 bits.
  cpu_set_t mask[8192 / CPU_SETSIZE];
  return sched_getaffinity(0, sizeof(mask), mask) == 0 ? CPU_COUNT_S(sizeof(mask), mask) : 1;
}

bool ListsCpu(const std::string& controllers) {
  return ("," + controllers + ",").find(",cpu,") != std::string::npos;
}

/// The process's group in the hierarchy that has the cpu controller, or in the unified one.
std::optional<std::string> CgroupOf(const std::string& process_folder, bool unified) {
  std::ifstream lines(process_folder + "/cgroup");
  std::string id;
  std::string controllers;
  std::string group;
  while (std::getline(lines, id, ':') && std::getline(lines, controllers, ':') &&
         std::getline(lines, group)) {
    if (unified ? controllers.empty() : ListsCpu(controllers)) return group;
  }
  return std::nullopt;
}

/// mountinfo writes spaces and backslashes as three octal digits after a backslash.
std::string UnescapeMountPath(std::string path) {
  for (size_t at = 0; (at = path.find('\\', at)) != std::string::npos; ++at) {
    const auto code = std::strtol(path.substr(at + 1, 3).c_str(), nullptr, 8);
    path.replace(at, 4, 1, static_cast<char>(code));
  }
  return path;
}

std::optional<double> QuotaIn(const std::filesystem::path& folder, bool unified) {
  // No limit reads "max" in version 2, and -1 in version 1.
  int64_t quota = 0;
  int64_t period = 0;
  if (unified) {
    std::ifstream(folder / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<double>(quota) / static_cast<double>(period);
}

}  // namespace

std::optional<double> CgroupCpuQuota(const std::string& process_folder) {
  std::optional<double> least;
  std::ifstream mounts(process_folder + "/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    const size_t separator = line.find(" - cgroup");
    if (separator == std::string::npos) continue;
    std::string unused;
    std::string root;
    std::string mount_point;
    std::string type;
    std::string options;
    std::istringstream(line) >> unused >> unused >> unused >> root >> mount_point;
    std::istringstream(line.substr(separator)) >> unused >> type >> unused >> options;
    const bool unified = type == "cgroup2";
    if (!unified && !ListsCpu(options)) continue;
    const std::optional<std::string> group = CgroupOf(process_folder, unified);
    if (!group) continue;

    // A container sees only a subtree, which starts at `root`.
    std::filesystem::path folder = UnescapeMountPath(mount_point);
    const auto below = std::filesystem::path(*group).lexically_relative(UnescapeMountPath(root));
    for (auto part = below.begin(); part == below.end() || *part != ".."; folder /= *part++) {
      const std::optional<double> quota = QuotaIn(folder, unified);
      if (quota && (!least || *quota < *least)) least = quota;
      if (part == below.end()) break;
    }
  }
  return least;
}

int DefaultThreads() {
  double threads = std::min(CpusInAffinityMask(), kMostThreads);
  // Rounded down: threads that outrun the quota are all stopped for the rest of its period.
  threads = std::min(threads, CgroupCpuQuota().value_or(threads));
  if (const char* text = std::getenv("OMP_NUM_THREADS")) {
    // Of a list such as "4,2", the first entry is for the outermost level.
    const auto asked = static_cast<double>(std::strtol(text, nullptr, 10));
    if (asked > 0) threads = std::min(threads, asked);
  }
  return std::max(static_cast<int>(threads), 1);
}

}  // namespace octavo
