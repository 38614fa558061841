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
    const size_t end = reader.offset() + RoundUp(length, 4);
    reader.Require(end - reader.offset());
    if (first && length >= 4) label_count = reader.Read<uint32_t>();
    reader.Seek(end);
    size += length + (last ? 0 : sizeof(Framing::kMagic));
    // InsightFace's sets describe themselves in records of labels alone.
    if (last) return size != kHeaderBytes + label_count * sizeof(float);
  }
}

/// Where a record lies, with its framing.
struct RecordPlace {
  uint64_t offset = 0;
  uint64_t size = 0;
};

std::vector<RecordPlace> ListRecords(const InputFile& file) {
  RefuseFailedDownload(file.Head(), "a RecordIO file");
  OCTAVO_REQUIRE(ByteReader(file).Read<uint32_t>() == Framing::kMagic,
                 "this is not a RecordIO file");
  std::vector<RecordPlace> records;
  for (ByteReader reader(file); reader.remaining() > 0;) {
    const size_t start = reader.offset();
    if (SkipRecord(reader)) records.push_back({start, reader.offset() - start});
  }
  OCTAVO_REQUIRE(!records.empty(), "no record holds an image");
  return records;
}

/// A file cut between two records looks whole. Only its .idx can tell.
void CheckAgainstIdx(const std::string& path, size_t size) {
  const std::string idx = path.substr(0, path.size() - Extension(path).size()) + ".idx";
  if (access(idx.c_str(), R_OK) != 0) return;
  const std::string text = ReadFile(idx);
  for (const std::string& line : WithContext(idx, [&] { return SplitLines(text); })) {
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
      records_ = ListRecords(file_);
      CheckAgainstIdx(path, file_.size());
    });
  }

  int64_t size() const override { return std::ssize(records_); }
  bool has_labels() const override { return true; }
  std::string Name(int64_t index) const override { return Cat(path_, " record ", index); }

  EncodedImage Read(int64_t index) const override {
    return WithContext(Name(index), [&] {
      std::string record(records_[index].size, '\0');
      file_.Read(records_[index].offset, record);
      return ReadImageRecord(record);
    });
  }

 private:
  std::string path_;
  InputFile file_;
  std::vector<RecordPlace> records_;
};

}  // namespace

std::vector<std::string_view> ListImageRecords(std::string_view bytes) {
  std::vector<std::string_view> records;
  for (const auto& [offset, size] : ListRecords(InputFile::Of(bytes))) {
    records.push_back(bytes.substr(offset, size));
  }
  return records;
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
