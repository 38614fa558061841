#include <filesystem>
#include <random>

#include "core/file.h"
#include "fuzz/nesting.h"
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

TEST(Fuzz, NestedBranchesAndLoopsFollowTheirScripts) {
  std::minstd_rand random(1);
  for (size_t length = 0; length < 200; ++length) {
    std::string script(length % 25, ' ');
    for (char& letter : script) letter = kNestingLetters[random() % kNestingLetters.size()];
    EXPECT_NO_THROW(FuzzNesting(script)) << script;
  }
  EXPECT_NO_THROW(FuzzNesting(std::string(15, '?') + std::string(15, '@') + "+"));
  EXPECT_TRUE(FailsWith([] { FuzzNesting(std::string(40, '?')); }, {"nested"}));
}

}  // namespace
}  // namespace octavo
