#include "core/cpu_limits.h"

#include "support/testing.h"

namespace octavo {
namespace {

/// A process's view of its cgroups, in the kernel's formats.
class Cgroups : public ::testing::Test {
 protected:
  void Mount(const std::string& root, const std::string& at, const std::string& type) {
    mounts_ += "36 27 0:32 " + root + " " + folder_ / at + " rw,relatime shared:9 - " + type + "\n";
  }
  std::optional<double> Quota(const std::string& groups) {
    folder_.Write("proc/mountinfo", mounts_);
    folder_.Write("proc/cgroup", groups);
    return CgroupCpuQuota(folder_ / "proc");
  }

  TemporaryFolder folder_;
  std::string mounts_ = "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n";
};

TEST_F(Cgroups, Version2TakesTheTightestAncestor) {
  Mount("/", "unified\\040tree", "cgroup2 cgroup2 rw");
  folder_.Write("unified tree/pods/cpu.max", "800000 100000\n");
  folder_.Write("unified tree/pods/a/cpu.max", "125000 50000\n");
  folder_.Write("unified tree/pods/a/b:c/cpu.max", "max 100000\n");
  folder_.Write("unified tree/pods/a/b:c/d/cpu.max", "50000 100000\n");
  EXPECT_EQ(Quota("0::/pods/a/b:c\n"), 2.5);
  EXPECT_EQ(Quota("0::/pods/a/b:c/d\n"), 0.5);
  EXPECT_EQ(Quota("0::/\n"), std::nullopt);
}

TEST_F(Cgroups, Version2InANamespaceHasItsQuotaAtTheTop) {
  Mount("/", "cgroup", "cgroup2 cgroup rw,nsdelegate");
  folder_.Write("cgroup/cpu.max", "300000 100000\n");
  EXPECT_EQ(Quota("0::/\n"), 3);
  EXPECT_EQ(Quota("0::/../elsewhere\n"), std::nullopt);
}

TEST_F(Cgroups, Version1InAContainerSeesOnlyItsSubtree) {
  Mount("/docker/abc", "cpuset", "cgroup cgroup rw,cpuset");
  Mount("/docker/abc", "cpu,cpuacct", "cgroup cgroup rw,cpu,cpuacct");
  Mount("/", "unified", "cgroup2 cgroup2 rw");
  const std::string groups = "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n0::/\n";
  folder_.Write("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  folder_.Write("cpu,cpuacct/cpu.cfs_quota_us", "150000\n");
  EXPECT_EQ(Quota(groups), 1.5);
  folder_.Write("cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(Quota(groups), std::nullopt);
}

TEST_F(Cgroups, WithoutProcThereIsNoQuota) {
  EXPECT_EQ(CgroupCpuQuota(folder_ / "absent"), std::nullopt);
}

}  // namespace
}  // namespace octavo
