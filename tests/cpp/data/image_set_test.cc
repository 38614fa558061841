#include "octavo/image_set.h"

#include <dmlc/memory_io.h>
#include <dmlc/recordio.h>
#include <png.h>

#include <filesystem>

#include "core/bytes.h"
#include "data/image/image_index.h"
#include "octavo/tensor_files.h"
#include "support/testing.h"

// tests/python/cli/test_image_files.py checks decoding and resizing against Pillow.

namespace octavo {
namespace {

using Numbers = std::vector<float>;

const Preprocess kOnePixel{.shape = {1, 1, 1}};

std::string GreyPng(uint8_t level, uint32_t side = 2) {
  png_image image{.version = PNG_IMAGE_VERSION, .width = side, .height = side};
  const std::vector<uint8_t> pixels(side * side, level);
  std::string bytes(1024, '\0');
  size_t size = bytes.size();
  png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels.data(), 0, nullptr);
  return bytes.substr(0, size);
}

std::string Record(const Numbers& labels, uint64_t id, const std::string& image) {
  std::string payload;
  AppendBytes<uint32_t>(payload, labels.size() > 1 ? labels.size() : 0);
  AppendBytes<float>(payload, labels.size() > 1 ? 0 : labels[0]);
  AppendBytes(payload, id);
  AppendBytes<uint64_t>(payload, 0);
  for (size_t i = 0; labels.size() > 1 && i < labels.size(); ++i) AppendBytes(payload, labels[i]);
  std::string framed;
  dmlc::MemoryStringStream stream(&framed);
  dmlc::RecordIOWriter(&stream).WriteRecord(payload + image);
  return framed;
}

struct Contents {
  Numbers levels;
  Numbers labels;
};

Contents ReadAll(const ImageSet& set, const ReadOptions& options = {.threads = 1}) {
  Contents contents;
  const auto source = set.Open(options);
  while (const auto batch = source->Next()) {
    for (const float level : Floats(batch->inputs.at(""))) contents.levels.push_back(level);
    if (!batch->labels) continue;
    for (const float label : Floats(*batch->labels)) contents.labels.push_back(label);
  }
  return contents;
}

TEST(ImageSet, AFlatFolderIgnoresStrayFiles) {
  const TemporaryFolder folder;
  folder.Write("b é.JPEG", GreyPng(2));
  folder.Write("a.png", GreyPng(1));
  folder.Write("more/no_extension", GreyPng(3));
  for (const char* stray : {".DS_Store", "._a.png", "Thumbs.db", "README", "__MACOSX/a.png"}) {
    folder.Write(stray, "stray");
  }
  std::filesystem::create_directory_symlink(folder.path(), folder / "more/loop");
  const ImageSet set(folder.path(), kOnePixel);
  EXPECT_FALSE(set.has_labels());
  EXPECT_EQ(ReadAll(set).levels, (Numbers{1, 2, 3}));
  EXPECT_EQ(ReadAll(set, {.batch_size = 2, .threads = 2}).levels, (Numbers{1, 2, 3}));
}

TEST(ImageSet, ClassFoldersGiveLabels) {
  const TemporaryFolder folder;
  for (const char* name : {"named/dog", "named/n02123045", "numbered/10", "numbered/9"}) {
    folder.Write(Cat(name, "/a.png"), GreyPng(1));
  }
  EXPECT_EQ(ReadAll(ImageSet(folder / "named", kOnePixel)).labels, (Numbers{0, 1}));
  EXPECT_EQ(ReadAll(ImageSet(folder / "numbered", kOnePixel)).labels, (Numbers{10, 9}));
  const ImageSetOptions options{
      .class_names =
          folder.Write("names", "n01440764 tench\nn02123045 cat\nn02084071 Dog, hound\n")};
  EXPECT_EQ(ReadAll(ImageSet(folder / "named", kOnePixel, options)).labels, (Numbers{2, 1}));
  EXPECT_TRUE(
      FailsWith([&] { ImageSet(folder / "numbered", kOnePixel, options); }, {"names", "'10'"}));
}

TEST(ImageSet, ABadImageIsNamedOrCounted) {
  const TemporaryFolder folder;
  folder.Write("images/a.png", GreyPng(1));
  folder.Write("images/b.png", GreyPng(2).substr(0, 50));
  folder.Write("images/d.png", GreyPng(4));
  const std::string list = folder.Write("set.lst", "a.png 5\nb.png 6\nc.png 7\nd.png 8\n");
  EXPECT_TRUE(FailsWith([&] { ReadAll(ImageSet(list, kOnePixel, {.root = folder / "images"})); },
                        {"images/b.png", "cut short"}));

  const auto source = ImageSet(list, kOnePixel, {.root = folder / "images", .skip_bad = true})
                          .Open({.batch_size = 2, .threads = 1});
  EXPECT_EQ(Floats(*source->Next()->labels), (Numbers{5, 8}));
  EXPECT_EQ(source->names(), (std::vector{folder / "images/a.png", folder / "images/d.png"}));
  EXPECT_EQ(source->skipped().size(), 2);
}

TEST(ImageSet, ABatchEndsWhereTheSizeChanges) {
  const TemporaryFolder folder;
  folder.Write("a.png", GreyPng(1, 2));
  folder.Write("b.png", GreyPng(1, 2));
  folder.Write("c.png", GreyPng(1, 5));
  const auto source =
      ImageSet(folder.path(), {.resize_mode = ResizeMode::kNone}).Open({.threads = 1});
  EXPECT_EQ(source->Next()->inputs.at("").shape(), (Shape{2, 3, 2, 2}));
  EXPECT_EQ(source->Next()->inputs.at("").shape(), (Shape{1, 3, 5, 5}));
  EXPECT_FALSE(source->Next());
}

TEST(RecordFile, JoinsPartsAndSkipsRecordsWithoutImages) {
  const TemporaryFolder folder;
  const std::string path = folder.Write(
      "set.rec", Record({1, 3}, 0, "") + Record({7}, dmlc::RecordIOWriter::kMagic, GreyPng(1)) +
                     Record({8, 9}, 2, GreyPng(2)));
  const Contents contents = ReadAll(ImageSet(path, kOnePixel));
  EXPECT_EQ(contents.levels, (Numbers{1, 2}));
  EXPECT_EQ(contents.labels, (Numbers{7, 8}));
}

TEST(RecordFile, ACutFileIsRefused) {
  const std::string record = Record({7}, dmlc::RecordIOWriter::kMagic, GreyPng(1));
  for (size_t size = 0; size < record.size(); ++size) {
    EXPECT_THROW(ListImageRecords(record.substr(0, size)), Error) << size;
  }
  const TemporaryFolder folder;
  folder.Write("set.idx", Cat("0\t0\r\n1\t", record.size(), "\r\n"));
  EXPECT_TRUE(
      FailsWith([&] { ImageSet{folder.Write("set.rec", record)}; }, {"cut short", "set.idx"}));
}

TEST(RecordFile, OneThatIsRewrittenOnceOpenIsAnError) {
  const TemporaryFolder folder;
  const std::string path = folder.Write("set.rec", Record({7}, 0, GreyPng(1)));
  const ImageSet set(path, kOnePixel);
  std::filesystem::resize_file(path, 0);
  EXPECT_TRUE(FailsWith([&] { ReadAll(set); }, {"set.rec", "changed while"}));
}

TEST(RecordFile, MatchesMxnet) {
  OCTAVO_NEED_CORPUS();
  const TensorMap expected = ReadTensors(CorpusPath("mxnet-made/photos-first2.npz"));
  const ImageSet set(CorpusPath("mxnet-made/photos.rec"), {.resize = 256});
  const Batch batch = *set.Open({.batch_size = 2, .threads = 1})->Next();
  EXPECT_EQ(set.size(), 20);
  EXPECT_EQ(Floats(*batch.labels), Floats(expected.at("label")));
  EXPECT_TRUE(SameBits(batch.inputs.at(""), expected.at("data")));
}

}  // namespace
}  // namespace octavo
