#include <dmlc/memory_io.h>
#include <dmlc/recordio.h>
#include <unistd.h>

#include "core/bytes.h"
#include "core/file.h"
#include "core/shape.h"
#include "data/image/image_index.h"
#include "data/text_lines.h"

namespace octavo {
namespace {

using Framing = dmlc::RecordIOWriter;

enum Part : uint32_t { kWhole, kFirst, kMiddle, kLast };

/// The count of labels, one label, and two ids.
constexpr uint64_t kHeaderBytes = 24;
/// The system maps pages around each one read, so even a scan of headers adds up.
constexpr size_t kScanBytesBetweenReleases = 16 << 20;

/// Steps over one record and says whether it holds an image. dmlc's reader would allocate whatever
/// a length claims, so the framing is checked here before it sees any.
bool SkipRecord(ByteReader& reader) {
  uint64_t size = 0;
  uint64_t label_count = 0;
  for (bool first = true;; first = false) {
    const size_t start = reader.offset();
    OCTAVO_REQUIRE(reader.Read<uint32_t>() == Framing::kMagic, "no record starts at byte ", start);
    const auto word = reader.Read<uint32_t>();
    const uint32_t part = Framing::DecodeFlag(word);
    const uint32_t length = Framing::DecodeLength(word);
    const bool last = part == kWhole || part == kLast;
    OCTAVO_REQUIRE(part <= kLast && first == (part <= kFirst),
                   "the parts of a record are out of order at byte ", start);
    ByteReader payload(reader.Take(RoundUp(length, 4)));
    if (first && length >= 4) label_count = payload.Read<uint32_t>();
    size += length + (last ? 0 : sizeof(Framing::kMagic));
    // InsightFace's sets describe themselves in records of labels alone.
    if (last) return size != kHeaderBytes + label_count * sizeof(float);
  }
}

std::vector<std::string_view> ListRecords(std::string_view bytes, const MappedFile* file) {
  RefuseFailedDownload(bytes, "a RecordIO file");
  OCTAVO_REQUIRE(ByteReader(bytes).Read<uint32_t>() == Framing::kMagic,
                 "this is not a RecordIO file");
  std::vector<std::string_view> records;
  size_t released = 0;
  for (ByteReader reader(bytes); reader.remaining() > 0;) {
    const size_t start = reader.offset();
    if (SkipRecord(reader)) records.push_back(bytes.substr(start, reader.offset() - start));
    if (file == nullptr || start - released < kScanBytesBetweenReleases) continue;
    file->ReleasePages();
    released = start;
  }
  OCTAVO_REQUIRE(!records.empty(), "no record holds an image");
  return records;
}

/// A file cut between two records looks whole. Only its .idx can tell.
void CheckAgainstIdx(const std::string& path, size_t size) {
  const std::string idx = path.substr(0, path.size() - Extension(path).size()) + ".idx";
  if (access(idx.c_str(), R_OK) != 0) return;
  const MappedFile file(idx);
  for (const std::string& line : WithContext(idx, [&] { return SplitLines(file.bytes()); })) {
    const std::string_view row = Trim(line);
    const std::string_view offset = row.substr(row.find_last_of(" \t,;") + 1);
    OCTAVO_REQUIRE(ParseDecimal(offset).value_or(0) < static_cast<double>(size),
                   "the file is cut short: it has ", size, " bytes, but ", idx,
                   " lists a record at byte ", offset);
  }
}

class RecordIndex : public ImageIndex {
 public:
  explicit RecordIndex(const std::string& path) : path_(path), file_(path) {
    WithContext(path, [&] {
      records_ = ListRecords(file_.bytes(), &file_);
      CheckAgainstIdx(path, file_.bytes().size());
    });
  }

  int64_t size() const override { return std::ssize(records_); }
  bool has_labels() const override { return true; }
  std::string Name(int64_t index) const override { return Cat(path_, " record ", index); }

  EncodedImage Read(int64_t index) const override {
    EncodedImage image = WithContext(Name(index), [&] { return ReadImageRecord(records_[index]); });
    if (index % 64 == 0) file_.ReleasePages();
    return image;
  }

 private:
  std::string path_;
  MappedFile file_;
  std::vector<std::string_view> records_;
};

}  // namespace

std::vector<std::string_view> ListImageRecords(std::string_view bytes) {
  return ListRecords(bytes, nullptr);
}

EncodedImage ReadImageRecord(std::string_view record) {
  dmlc::MemoryFixedSizeStream stream(const_cast<char*>(&record.front()), record.size());
  std::string payload;
  dmlc::RecordIOReader(&stream).NextRecord(&payload);
  ByteReader reader(payload);
  const uint64_t label_count = reader.Read<uint32_t>();
  auto label = reader.Read<float>();
  reader.Seek(kHeaderBytes);
  if (label_count > 0) label = reader.Read<float>();
  reader.Seek(kHeaderBytes + label_count * sizeof(float));
  return {std::string(reader.Take(reader.remaining())), ToClassNumber(label)};
}

std::unique_ptr<ImageIndex> IndexRecordFile(const std::string& path) {
  return std::make_unique<RecordIndex>(path);
}

}  // namespace octavo
