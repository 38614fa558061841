#include <filesystem>

#include "core/file.h"
#include "fuzz/targets.h"
#include "octavo/calibration.h"
#include "octavo/files.h"
#include "support/testing.h"

namespace octavo {
namespace {

TEST(Fuzz, EveryFindIsNowTakenOrRefused) {
  int finds = 0;
  for (const auto& entry :
       std::filesystem::directory_iterator(SourcePath("tests/data/fuzz_finds"))) {
    const std::string name = entry.path().filename();
    const std::string bytes = ReadFile(entry.path());
    EXPECT_NO_THROW(RunFuzzTarget(name.substr(0, name.find('-')), bytes)) << name;
    ++finds;
  }
  EXPECT_GT(finds, 0);
}

TEST(Fuzz, TargetsReachTheirParsers) {
  for (const std::string& name : FuzzTargets()) {
    EXPECT_FALSE(RunFuzzTarget(name, "<!DOCTYPE html><html>Not found</html>")) << name;
  }
  const Model model = Load(SourcePath("tests/data/format1/float-symbol.json"));
  EXPECT_TRUE(RunFuzzTarget("params", SaveToMemory(model).params));
  const Model identity(Call("relu", {Variable("x")}), {});
  EXPECT_TRUE(RunFuzzTarget("symbol", ToJson(identity.symbol())));
  EXPECT_TRUE(RunFuzzTarget("calibration", Calibrate(identity, RandomFloats({2, 3}, 1)).ToBytes()));
}

}  // namespace
}  // namespace octavo
