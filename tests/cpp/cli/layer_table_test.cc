#include "cli/layer_table.h"

#include <gtest/gtest.h>

namespace octavo::cli {
namespace {

using Lines = std::vector<std::string>;

LayerProfile Layer(const std::string& name, bool quantized, double milliseconds,
                   const std::string& kernel = "jit:avx2") {
  return {.name = name,
          .kernel = kernel,
          .origins = {name},
          .quantized = quantized,
          .multiplies = 1,
          .seconds = milliseconds / 1e3};
}

/// As --json lists them, having checked that the text ends with the same.
Lines WarningsOf(const Profile& profile, const Profile* baseline = nullptr) {
  const LayerTable table(profile, baseline, {1, 1});
  Json json;
  table.AddTo(json);
  const Lines warnings = json.at("warnings");
  std::string expected;
  for (const std::string& warning : warnings) expected += "Warning: " + warning + "\n";
  testing::internal::CaptureStdout();
  table.Print();
  const std::string text = testing::internal::GetCapturedStdout();
  EXPECT_EQ(text.substr(std::min(text.find("Warning"), text.size())), expected);
  return warnings;
}

TEST(BenchWarnings, NameOneDnnsReferenceKernels) {
  for (const std::string kernel : {"onednn:ref:any", "onednn:ref_int8:any", "gemm:ref"}) {
    EXPECT_EQ(WarningsOf({{Layer("fast", true, 1), Layer("conv", true, 1, kernel)}}),
              Lines{"conv runs oneDNN's unoptimized reference kernel " + kernel});
  }
  EXPECT_EQ(WarningsOf({{Layer("pad", false, 1, "reflect_prefetch")}}), Lines{});
}

TEST(BenchWarnings, NameAnInt8LayerThatIsSlowerThanInFloat) {
  const Profile in_float{{Layer("conv", false, 2)}};
  EXPECT_EQ(WarningsOf({{Layer("conv", true, 3)}}, &in_float),
            Lines{"conv is slower than in float: 3.000 ms against 2.000"});
  EXPECT_EQ(WarningsOf({{Layer("conv", true, 1)}}, &in_float), Lines{});
  EXPECT_EQ(WarningsOf({{Layer("conv", false, 3)}}, &in_float), Lines{});
  EXPECT_EQ(WarningsOf({{Layer("conv", true, 3)}}), Lines{});
}

TEST(BenchWarnings, TakeNoNoiseForSlowness) {
  const Profile in_float{{Layer("large", false, 2), Layer("tiny", false, 0.001)}};
  EXPECT_EQ(WarningsOf({{Layer("large", true, 2.08), Layer("tiny", true, 0.002)}}, &in_float),
            Lines{});
}

TEST(BenchWarnings, SetAFusedLayerAgainstAllThatItStandsFor) {
  const Profile in_float{{Layer("conv", false, 2), Layer("relu", false, 2)}};
  LayerProfile fused = Layer("conv", true, 3);
  fused.origins.emplace_back("relu");
  EXPECT_EQ(WarningsOf({{fused}}, &in_float), Lines{});
}

}  // namespace
}  // namespace octavo::cli
