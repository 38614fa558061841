#include "octavo/tensor_files.h"

#include "core/bytes.h"
#include "formats/tensor/npy.h"
#include "formats/tensor/safetensors.h"
#include "support/testing.h"

// tests/python/cli/test_run_command.py checks these formats against NumPy itself.

namespace octavo {
namespace {

std::string Npy(const std::string& type, const std::string& shape, const std::string& data = "") {
  const std::string header =
      Cat("{'descr': ", type, ", 'fortran_order': False, 'shape': ", shape, "}");
  std::string bytes = Cat("\x93NUMPY", '\1', '\0');
  AppendBytes<uint16_t>(bytes, header.size());
  return bytes + header + data;
}

std::string Safetensors(const std::string& header, const std::string& data) {
  std::string bytes;
  AppendBytes<uint64_t>(bytes, header.size());
  return bytes + header + data;
}

std::vector<float> ReadAll(DataSource& source) {
  std::vector<float> values;
  while (const auto batch = source.Next()) {
    for (const float value : Floats(batch->inputs.at(""))) values.push_back(value);
  }
  return values;
}

TEST(TensorFiles, EveryTypeReadsBack) {
  const TemporaryFolder folder;
  TensorMap tensors = {{"scalar", RandomFloats({}, 1)}, {"a/empty é", RandomFloats({2, 0}, 1)}};
  for (int type = 0; type <= static_cast<int>(DType::kBool); ++type) {
    tensors[Cat(type)] = RandomFloats({2, 3}, type, 0, 100).As(static_cast<DType>(type));
  }
  for (const std::string name : {"all.npz", "all.safetensors"}) {
    WriteTensors(folder / name, tensors);
    const TensorMap read = ReadTensors(folder / name);
    ASSERT_EQ(read.size(), tensors.size());
    for (const auto& [key, tensor] : tensors) {
      const bool widened = name == "all.npz" && tensor.dtype() == DType::kBFloat16;
      EXPECT_TRUE(SameBits(read.at(key), widened ? tensor.As(DType::kFloat32) : tensor)) << key;
    }
  }
}

TEST(TensorFiles, AFileCutAtAnyByteIsRefused) {
  const TemporaryFolder folder;
  for (const std::string name : {"a.npy", "a.npz", "a.safetensors"}) {
    WriteTensors(folder / name, {{"x", RandomFloats({3}, 1)}});
    const std::string whole = ReadFile(folder / name);
    for (size_t size = 0; size < whole.size(); ++size) {
      const std::string path = folder.Write("cut", whole.substr(0, size));
      ASSERT_TRUE(FailsWith([&] { ReadTensors(path); }, {path})) << name << " at " << size;
    }
  }
}

TEST(TensorFiles, AChangedByteInAnArchiveNeverChangesTheValues) {
  const TemporaryFolder folder;
  const Tensor tensor = RandomFloats({3}, 1);
  WriteTensors(folder / "a.npz", {{"x", tensor}});
  const std::string whole = ReadFile(folder / "a.npz");
  int refused = 0;
  for (size_t at = 0; at < whole.size(); ++at) {
    std::string bytes = whole;
    bytes[at] ^= 0x40;
    try {
      EXPECT_TRUE(SameBits(ParseNumpyFile(bytes).begin()->second, tensor)) << at;
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 128);
}

TEST(TensorFiles, HeadersAreNotBelieved) {
  const auto npy = [](const std::string& bytes, const std::string& cause) {
    return FailsWith([&] { ParseNumpyFile(bytes); }, {cause});
  };
  EXPECT_TRUE(npy(Npy("'<f4'", "(1099511627776,)"), "limit"));
  EXPECT_TRUE(npy(Npy("'<f8'", "(4294967296,)"), "cut short"));
  EXPECT_TRUE(npy(Npy("'<f4'", "(-1,)"), "not a size"));
  EXPECT_TRUE(npy(Npy("'|O'", "(1,)"), "pickled"));
  EXPECT_TRUE(npy(Npy("'<c8'", "(1,)"), "'<c8'"));
  EXPECT_TRUE(npy(Npy("[('a', '<f4')]", "(1,)"), "records"));

  const auto safetensors = [](const std::string& header, const std::string& cause) {
    return FailsWith([&] { ParseSafetensors(Safetensors(header, "1234")); }, {cause});
  };
  const std::string entry = R"({"dtype": "F32", "shape": [1], "data_offsets": [0, 4]})";
  EXPECT_TRUE(safetensors(Cat(R"({"a": )", entry, R"(, "b": )", entry, "}"), "overlap"));
  EXPECT_TRUE(
      safetensors(R"({"a": {"dtype": "U8", "shape": [1], "data_offsets": [0, 4]}})", "fill"));
  EXPECT_TRUE(safetensors(R"({"a": )" + std::string(100'000, '['), "nested"));
}

TEST(TensorFiles, ReadsPython2Headers) {
  const Tensor tensor = ParseNumpyFile(Npy("'>i2'", "(1L, 2L)", "\1\2\3\4")).at("");
  EXPECT_TRUE(SameBits(tensor, Tensor({1, 2}, std::vector<int16_t>{0x0102, 0x0304})));
}

TEST(TensorSet, ChoosesSamples) {
  const TemporaryFolder folder;
  const std::string path = folder / "set.npz";
  const Tensor numbers({7}, std::vector<float>{0, 1, 2, 3, 4, 5, 6});
  WriteTensors(path, {{"images", numbers.Reshaped({7, 1})}, {"labels", numbers}});
  using Values = std::vector<float>;
  EXPECT_EQ(ReadAll(*OpenTensors(path, {"data"}, {.batch_size = 3})), Floats(numbers));
  EXPECT_EQ(ReadAll(*OpenTensors(path, {}, {.skip = 1, .limit = 5, .shard = 1, .shards = 2})),
            (Values{2, 4}));

  const Batch drawn = *OpenTensors(path, {}, {.shuffle_seed = 1, .limit = 4})->Next();
  EXPECT_NE(Floats(drawn.inputs.at("")), (Values{0, 1, 2, 3}));
  EXPECT_EQ(Floats(drawn.inputs.at("")), Floats(*drawn.labels));
  EXPECT_EQ(drawn.labels->dtype(), DType::kInt64);
}

TEST(TensorSet, SaysWhatDoesNotFit) {
  const TemporaryFolder folder;
  const std::string path = folder / "set.npz";
  WriteTensors(path, {{"a", RandomFloats({3, 2}, 1)}, {"b", RandomFloats({4, 2}, 1)}});
  EXPECT_TRUE(FailsWith([&] { OpenTensors(path, {"data"}); }, {path, "'data'", "'a', 'b'"}));
  EXPECT_TRUE(FailsWith([&] { OpenTensors(path, {"a", "b"}); }, {"'b' has 4", "'a' has 3"}));
  EXPECT_EQ(OpenTensors(path, {"b"})->size(), 4);
}

}  // namespace
}  // namespace octavo
