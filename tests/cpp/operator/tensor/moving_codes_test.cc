#include "octavo/quantize.h"
#include "octavo/session.h"
#include "support/testing.h"

namespace octavo {
namespace {

Symbol Pointwise(const Symbol& data, const std::string& name) {
  return Call("Convolution", {data}, {{"kernel", "(1, 1)"}, {"num_filter", "8"}, {"no_bias", "1"}},
              {.name = name});
}

TEST(MovingCodes, AChainOfDataMoversStaysInInt8) {
  Symbol x = Pointwise(Variable("data"), "first");
  x = Call("Reshape", {x}, {{"shape", "(0, -4, 2, -1, -2)"}});
  x = Call("Reshape", {Call("SwapAxis", {x}, {{"dim1", "1"}, {"dim2", "2"}})},
           {{"shape", "(0, -3, -2)"}});
  x = Call("SliceChannel", {x}, {{"num_outputs", "2"}})[1];
  x = Call("Pad", {x}, {{"mode", "reflect"}, {"pad_width", "(0, 0, 0, 0, 1, 1, 1, 1)"}});
  x = Call("tile", {Call("depth_to_space", {x}, {{"block_size", "2"}})}, {{"reps", "(8, 1, 1)"}});
  x = Call("Crop", {Call("reverse", {x}, {{"axis", "3"}})}, {{"h_w", "(5, 7)"}});
  const Model model(Pointwise(x, "last"), {{"first_weight", RandomFloats({8, 4, 1, 1}, 1)},
                                           {"last_weight", RandomFloats({8, 8, 1, 1}, 2, 0, 1)}});
  const Tensor data = RandomFloats({4, 4, 6, 6}, 3);
  const Model int8 = QuantizeModel(model, data, {.calib_mode = CalibMode::kNaive, .threads = 1});

  for (const NodeSummary& node : int8.Nodes({{"data", data.shape()}})) {
    EXPECT_TRUE(node.outputs[0].dtype == DType::kUInt8 || node.origins[0] == "last") << node.name;
  }
  // Four roundings, of about 40 dB each.
  EXPECT_GT(SqnrDb(Session(int8, {.threads = 1}).Run(data)[0],
                   Session(model, {.threads = 1}).Run(data)[0]),
            38);
}

}  // namespace
}  // namespace octavo
