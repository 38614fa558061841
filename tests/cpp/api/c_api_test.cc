#include "octavo/c_api.h"

#include <fstream>
#include <iterator>

#include "octavo/octavo.h"
#include "octavo/op.h"
#include "support/models.h"
#include "support/testing.h"

namespace octavo {
namespace {

#define ASSERT_OK(call) ASSERT_EQ(call, OCTAVO_OK) << octavo_last_error()

octavo_tensor Describe(const Tensor& tensor, const char* name = nullptr) {
  return {name, OCTAVO_FLOAT32, tensor.rank(), tensor.shape().data(),
          const_cast<void*>(tensor.data())};
}

class CApi : public ::testing::Test {
 protected:
  void SetUp() override {
    const Symbol data =
        Variable("data", {.shape = Shape{-1, 4, 8, 8}, .dim_names = {"batch", "", "", ""}});
    const Symbol conv = op::Convolution(data, {.kernel = {3, 3}, .num_filter = 8, .name = "conv"});
    expected_ = RandomModel(op::FullyConnected(op::relu(conv), {.num_hidden = 5, .name = "fc"}),
                            {{"data", {1, 4, 8, 8}}});
    Save(*expected_, path_);
    ASSERT_OK(octavo_model_load(path_.c_str(), &model_));
  }
  void TearDown() override {
    octavo_session_free(session_);
    octavo_model_free(model_);
  }
  static bool Says(const char* piece) {
    return std::string(octavo_last_error()).find(piece) != std::string::npos;
  }

  const TemporaryFolder folder_;
  const std::string path_ = folder_ / "net.onnx";
  const Tensor batch_ = RandomFloats({16, 4, 8, 8}, 1);
  const octavo_tensor input_ = Describe(batch_);
  std::optional<Model> expected_;
  octavo_model* model_ = nullptr;
  octavo_session* session_ = nullptr;
};

TEST_F(CApi, ListsAndRunsAModelFromMemory) {
  std::ifstream file(path_, std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  octavo_model_free(model_);
  ASSERT_OK(octavo_model_load_from_memory(bytes.data(), bytes.size(), nullptr, 0, &model_));
  ASSERT_EQ(octavo_model_num_inputs(model_), 1);
  ASSERT_EQ(octavo_model_num_outputs(model_), 1);
  octavo_tensor tensor;
  ASSERT_OK(octavo_model_input(model_, 0, &tensor));
  EXPECT_STREQ(tensor.name, "data");
  EXPECT_EQ(Shape(tensor.shape, tensor.shape + tensor.rank), (Shape{-1, 4, 8, 8}));

  ASSERT_OK(octavo_session_create(model_, 1, &session_));
  octavo_model_free(std::exchange(model_, nullptr));
  octavo_outputs* outputs = nullptr;
  ASSERT_OK(octavo_session_run(session_, &input_, 1, &outputs));
  ASSERT_OK(octavo_outputs_get(outputs, 0, &tensor));
  const Tensor actual =
      Tensor::View(DType::kFloat32, Shape(tensor.shape, tensor.shape + tensor.rank), tensor.data);
  EXPECT_TRUE(NearRelative(actual, Session(*expected_).Run(batch_)[0]));
  EXPECT_EQ(octavo_outputs_get(outputs, 1, &tensor), OCTAVO_INVALID_ARGUMENT);
  octavo_outputs_free(outputs);
}

TEST_F(CApi, CalibratesQuantizesAndSaves) {
  octavo_calibration* calibration = nullptr;
  ASSERT_OK(octavo_calibrate(model_, &input_, 1, &calibration));
  ASSERT_OK(octavo_calibrate(model_, &input_, 1, &calibration));
  ASSERT_OK(octavo_calibration_save(calibration, (folder_ / "net.calib").c_str()));
  octavo_calibration_free(calibration);
  ASSERT_OK(octavo_calibration_load((folder_ / "net.calib").c_str(), &calibration));

  octavo_options* options = nullptr;
  ASSERT_OK(octavo_options_create(&options));
  ASSERT_OK(octavo_options_set(options, "calib_mode", "naive"));
  ASSERT_OK(octavo_options_set(options, "excluded_sym_names", "fc*"));
  EXPECT_NE(octavo_options_set(options, "threads", "many"), OCTAVO_OK);
  EXPECT_EQ(octavo_options_set(options, "colour", "red"), OCTAVO_INVALID_ARGUMENT);
  EXPECT_TRUE(Says("colour"));
  octavo_model* int8 = nullptr;
  ASSERT_OK(octavo_quantize(model_, calibration, options, &int8));
  ASSERT_OK(octavo_model_save(int8, (folder_ / "int8-symbol.json").c_str()));
  EXPECT_NE(std::string(octavo_model_report(int8)).find("SQNR"), std::string::npos);
  octavo_model_free(int8);
  octavo_options_free(options);
  octavo_calibration_free(calibration);

  const Model saved = Load(folder_ / "int8-symbol.json");
  EXPECT_NE(GraphText(saved).find("quantized_conv"), std::string::npos);
  EXPECT_NE(GraphText(saved).find("FullyConnected"), std::string::npos);
  EXPECT_EQ(Disagreement(saved, *expected_, {{"data", batch_}}, 30), "");
}

TEST_F(CApi, WritesIntoTheCallersBuffers) {
  ASSERT_OK(octavo_session_create(model_, 1, &session_));
  const Tensor first(DType::kFloat32, {16, 5});
  const Tensor second(DType::kFloat32, {16, 5});
  const Tensor other_batch = RandomFloats(batch_.shape(), 2);
  for (const auto& [from, into] : {std::pair(batch_, first), std::pair(other_batch, second)}) {
    const octavo_tensor input = Describe(from, "data");
    const octavo_tensor output = Describe(into);
    ASSERT_OK(octavo_session_run_into(session_, &input, 1, &output, 1));
  }
  EXPECT_TRUE(NearRelative(first, Session(*expected_).Run(batch_)[0]));
  EXPECT_TRUE(NearRelative(second, Session(*expected_).Run(other_batch)[0]));

  const Tensor small(DType::kFloat32, {15, 5});
  const octavo_tensor output = Describe(small);
  EXPECT_EQ(octavo_session_run_into(session_, &input_, 1, &output, 1), OCTAVO_ERROR);
  EXPECT_TRUE(Says("(16, 5)")) << octavo_last_error();
}

TEST_F(CApi, TurnsEveryMistakeIntoAStatus) {
  octavo_model* untouched = nullptr;
  EXPECT_EQ(octavo_model_load("missing.onnx", &untouched), OCTAVO_ERROR);
  EXPECT_TRUE(Says("missing.onnx"));
  EXPECT_EQ(octavo_model_load_from_memory("junk", 4, nullptr, 0, &untouched), OCTAVO_ERROR);
  EXPECT_EQ(octavo_model_load(nullptr, &untouched), OCTAVO_INVALID_ARGUMENT);
  EXPECT_EQ(untouched, nullptr);
  EXPECT_EQ(octavo_session_create(nullptr, 1, &session_), OCTAVO_INVALID_ARGUMENT);

  ASSERT_OK(octavo_session_create(model_, 1, &session_));
  const int64_t negative[] = {-1, 4, 8, 8};
  std::vector<octavo_tensor> wrong(6, input_);
  wrong[0].dtype = 99;
  wrong[1].data = nullptr;
  wrong[2].shape = nullptr;
  wrong[3].shape = negative;
  wrong[4].name = "pixels";
  wrong[5].rank = 2;
  octavo_outputs* outputs = nullptr;
  for (const octavo_tensor& input : wrong) {
    EXPECT_NE(octavo_session_run(session_, &input, 1, &outputs), OCTAVO_OK);
  }
  EXPECT_NE(octavo_session_run(session_, nullptr, 0, &outputs), OCTAVO_OK);
  EXPECT_EQ(outputs, nullptr);
}

}  // namespace
}  // namespace octavo
