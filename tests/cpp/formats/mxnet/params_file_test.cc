#include "formats/mxnet/params_file.h"

#include "core/bytes.h"
#include "core/file.h"
#include "octavo/tensor_files.h"
#include "support/testing.h"

namespace octavo {
namespace {

constexpr uint32_t kV1 = 0xF993FAC8;
constexpr uint32_t kV2 = 0xF993FAC9;

template <class... Fields>
std::string Bytes(Fields... fields) {
  std::string bytes;
  (AppendBytes(bytes, fields), ...);
  return bytes;
}

/// A file with one array, named "w".
std::string FileOf(const std::string& array) {
  return Bytes(0x112L, 0L, 1L) + array + Bytes(1L, 1L, 'w');
}

std::string Written(const TensorMap& params) {
  std::string bytes;
  WriteParams(params, [&](std::string_view piece) { bytes += piece; });
  return bytes;
}

std::string RowSparse(int64_t rows, int64_t row) {
  return FileOf(Bytes(kV2, 1, 2, 1L, 2L, 2, rows, 2L, 1, 0, 0, 6, 1, 1L, 5.0F, 6.0F, row));
}

TEST(ParamsFile, WritesMxnetsBytes) {
  EXPECT_EQ(Written({{"w", Tensor({2}, std::vector<float>{1, 2})}}),
            FileOf(Bytes(kV2, 0, 1, 2L, 1, 0, 0, 1.0F, 2.0F)));
}

TEST(ParamsFile, ReadsEveryGeneration) {
  const std::string on_gpu_3 = Bytes(2, 3, 0, 1.0F, 2.0F);
  for (const std::string& head :
       {Bytes(2, 1, 2), Bytes(kV1, 2, 1L, 2L), Bytes(kV2, 0, 2, 1L, 2L)}) {
    EXPECT_TRUE(SameBits(ParseParams(FileOf(head + on_gpu_3)).at("w"),
                         Tensor({1, 2}, std::vector<float>{1, 2})));
  }
  EXPECT_EQ(ParseParams(FileOf(Bytes(kV2, 0, 0))).at("w").size(), 0);
}

TEST(ParamsFile, MakesSparseArraysDense) {
  EXPECT_EQ(Floats(ParseParams(RowSparse(2, 1)).at("w")), (std::vector<float>{0, 0, 5, 6}));
  EXPECT_TRUE(FailsWith([] { ParseParams(RowSparse(2, 2)); }, {"index 2"}));
  EXPECT_TRUE(FailsWith([] { ParseParams(RowSparse(1L << 31, 0)); }, {"limit"}));
}

TEST(ParamsFile, ReadsNumpyForms) {
  const TemporaryFolder folder;
  const auto read = [&](const TensorMap& members) {
    WriteTensors(folder / "a.npz", members);
    return ParseParams(ReadFile(folder / "a.npz"));
  };
  const Tensor values({2}, std::vector<float>{5, 6});
  const auto ints = [](const Shape& list) { return Tensor({std::ssize(list)}, list); };
  EXPECT_TRUE(SameBits(read({{"arr_0", ints({1})}, {"arr_1", values}}).at("1"), values));
  const TensorMap sparse = read({{"w/data", values},
                                 {"w/indptr", ints({0, 1, 2})},
                                 {"w/indices", ints({1, 0})},
                                 {"w/shape", ints({2, 2})},
                                 {"w/format", ints({0})}});
  ASSERT_EQ(sparse.size(), 1);
  EXPECT_EQ(Floats(sparse.at("w")), (std::vector<float>{0, 5, 6, 0}));
}

TEST(ParamsFile, KeepsEveryTypeAndShape) {
  TensorMap params = {{"scalar", Tensor({}, std::vector{3.0})}, {"empty", {DType::kInt8, {0, 3}}}};
  for (int type = 0; type <= static_cast<int>(DType::kBool); ++type) {
    params[Cat(type)] = RandomFloats({2, 3}, type, 0, 9).As(static_cast<DType>(type));
  }
  const TensorMap read = ParseParams(Written(params));
  for (const auto& [key, tensor] : params) EXPECT_TRUE(SameBits(read.at(key), tensor)) << key;
}

TEST(ParamsFile, RefusesAFileCutAtAnyByte) {
  const std::string whole = RowSparse(2, 1);
  for (size_t size = 1; size < whole.size(); ++size) {
    ASSERT_TRUE(FailsWith([&] { ParseParams(whole.substr(0, size)); }, {"cut short"})) << size;
  }
}

TEST(ParamsFile, BelievesNoHeader) {
  const auto refused = [](const std::string& bytes, const std::string& cause) {
    return FailsWith([&] { ParseParams(bytes); }, {cause});
  };
  EXPECT_TRUE(refused(FileOf(Bytes(kV2, 0, 1, 1L << 40, 1, 0, 0)), "limit"));
  EXPECT_TRUE(refused(FileOf(Bytes(kV2, 0, 1, 1L << 32, 1, 0, 0)), "cut short"));
  EXPECT_TRUE(refused(FileOf(Bytes(kV2, 0, 1, -5L, 1, 0, 0)), "shape"));
  EXPECT_TRUE(refused(FileOf(Bytes(kV2, 0, 1000)), "rank 1000"));
  EXPECT_TRUE(refused(FileOf(Bytes(kV2, 0, 1, 1L, 1, 0, 99)), "type number 99"));
  EXPECT_TRUE(refused(Bytes(0x112L, 0L, 1L << 40), "arrays"));
  EXPECT_TRUE(refused(RowSparse(2, 1) + "more", "4 bytes follow"));
  EXPECT_TRUE(refused("<html>Not found</html>", "web page"));
}

}  // namespace
}  // namespace octavo
