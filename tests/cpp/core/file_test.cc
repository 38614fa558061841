#include "core/file.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "core/bytes.h"
#include "support/testing.h"

namespace octavo {
namespace {

int64_t CountFiles(const TemporaryFolder& folder) {
  return std::distance(std::filesystem::directory_iterator(folder.path()), {});
}

TEST(File, NamesWhatCannotBeRead) {
  const TemporaryFolder folder;
  EXPECT_TRUE(FailsWith([&] { ReadFile(folder / "absent"); }, {"absent", "No such file"}));
  EXPECT_TRUE(FailsWith([&] { ReadFile(folder.path()); }, {folder.path(), "folder"}));
  EXPECT_EQ(ReadFile(folder.Write("empty", "")), "");
}

TEST(File, RecognizesFailedDownloads) {
  const auto refusal = [](const std::string& bytes, const std::string& cause) {
    return FailsWith([&] { RefuseFailedDownload(bytes, "a model"); }, {cause, "not a model"});
  };
  EXPECT_TRUE(refusal("", "empty"));
  EXPECT_TRUE(refusal("\n\n<!DOCTYPE html>", "web page"));
  EXPECT_TRUE(refusal("version https://git-lfs.github.com/spec/v1\n", "Git LFS"));
  EXPECT_NO_THROW(RefuseFailedDownload("{\"nodes\": []}", "a model"));
}

TEST(AtomicFile, ShowsNothingBeforeCommit) {
  const TemporaryFolder folder;
  const std::string path = folder.Write("file", "old");
  {
    AtomicFile file(path);
    file.Write("new");
    file.Finish();
  }
  EXPECT_EQ(ReadFile(path), "old");
  EXPECT_EQ(CountFiles(folder), 1);
}

TEST(AtomicFile, KeepsTheOldFileWhenSpaceRunsOut) {
  const TemporaryFolder folder;
  const std::string path = folder.Write("file", "old");
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{100, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const auto result = FailsWith([&] { WriteFile(path, std::string(200, 'x')); }, {path, "write"});
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(result);
  EXPECT_EQ(ReadFile(path), "old");
  EXPECT_EQ(CountFiles(folder), 1);
}

TEST(AtomicFile, KeepsLinksAndPermissions) {
  const TemporaryFolder folder;
  const std::string path = folder.Write("private", "old");
  chmod(path.c_str(), 0600);
  std::filesystem::create_symlink(path, folder / "link");
  WriteFile(folder / "link", "new");
  EXPECT_EQ(ReadFile(path), "new");
  EXPECT_EQ(static_cast<int>(std::filesystem::status(path).permissions()), 0600);
}

TEST(AtomicFile, ClearsWhatDeadWritersLeftButNotALiveOnesFile) {
  const TemporaryFolder folder;
  AtomicFile live(folder / "live");
  live.Write("new");
  live.Finish();
  folder.Write(".octavo-saving-1-0.tmp", "nobody holds its lock");
  folder.Write(".octavo-notes.tmp", "a user's");
  WriteFile(folder / "other", "");
  live.Commit();
  EXPECT_EQ(ReadFile(folder / "live"), "new");
  EXPECT_EQ(CountFiles(folder), 3);
}

TEST(InputFile, TellsARewriteFromAReplacement) {
  const TemporaryFolder folder;
  const std::string path = folder.Write("file", "first");
  const InputFile first(path);
  EXPECT_FALSE(first.WasReplaced());
  WriteFile(path, "second");
  EXPECT_TRUE(first.WasReplaced());
  EXPECT_EQ(first.ReadAll(), "first");

  const InputFile second(path);
  std::filesystem::resize_file(path, 2);
  EXPECT_TRUE(FailsWith([&] { second.ReadAll(); }, {"changed while"}));
}

TEST(ByteReader, ReadsAFileAsItDoesMemory) {
  std::string bytes;
  for (uint32_t i = 0; i < 10'000; ++i) AppendBytes(bytes, i);
  const TemporaryFolder folder;
  const InputFile file(folder.Write("numbers", bytes));
  ByteReader reader(file);
  for (const size_t offset : {0, 4093, 30'000, 1}) {
    for (const size_t count : {0, 5, 4096, 9000}) {
      reader.Seek(offset);
      EXPECT_TRUE(reader.Take(count) == bytes.substr(offset, count));
      reader.Seek(offset);
      std::string copy(count, ' ');
      reader.ReadInto(copy);
      EXPECT_TRUE(copy == bytes.substr(offset, count));
      EXPECT_EQ(reader.offset(), offset + count);
    }
  }
}

TEST(ByteReader, StopsAtTheEnd) {
  ByteReader reader("\x01\x02\x03");
  EXPECT_EQ(reader.Read<uint16_t>(), 0x0201);
  EXPECT_TRUE(FailsWith([&] { reader.Read<uint16_t>(); }, {"cut short"}));
  EXPECT_TRUE(FailsWith([&] { reader.Take(UINT64_MAX); }, {"cut short"}));
  EXPECT_TRUE(FailsWith([&] { reader.ReadTensor(DType::kInt64, {1 << 30, 8}); }, {"cut short"}));
}

}  // namespace
}  // namespace octavo
