// The files in tests/data/format1 stand for those that users have. Never write them again.
// They hold the network of make_mxnet_int8.py, so MXNet's float result is their reference.

#include "octavo/files.h"
#include "octavo/session.h"
#include "octavo/tensor_files.h"
#include "support/testing.h"

namespace octavo {
namespace {

class Format1 : public testing::Test {
 protected:
  static Model Saved(const std::string& name) {
    return Load(SourcePath("tests/data/format1/" + name));
  }
  Tensor Run(const Model& model) const {
    return Session(model, {.threads = 1}).Run(recorded_.at("data"))[0];
  }

  const TensorMap recorded_ = ReadTensors(SourcePath("tests/data/mxnet_int8/expected.npz"));
};

TEST_F(Format1, FloatStillLoads) {
  EXPECT_TRUE(NearRelative(Run(Saved("float")), recorded_.at("output")));
}

TEST_F(Format1, Int8StillLoads) {
  const Model model = Saved("int8");
  EXPECT_TRUE(model.is_quantized());
  // Its own report gave 50.7 dB. Losing one bit costs 6.
  EXPECT_GT(SqnrDb(Run(model), recorded_.at("output")), 52);
}

TEST_F(Format1, Int8KeepsOriginalNames) {
  for (const char* name : {"bn_output", "block_relu", "pool_output"}) {
    const Tensor tapped = Run(Load(SourcePath("tests/data/format1/int8"), {.outputs = {name}}));
    EXPECT_GT(SqnrDb(tapped, Run(Saved("float").WithOutputs({name}))), 45) << name;
  }
}

}  // namespace
}  // namespace octavo
