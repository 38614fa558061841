#include "formats/tensor/zip_writer.h"

#include <zlib.h>

#include "core/bytes.h"

namespace octavo {
namespace {

constexpr std::string_view kMemberMagic = "PK\3\4";
constexpr std::string_view kEntryMagic = "PK\1\2";
constexpr std::string_view kEndMagic = "PK\5\6";
constexpr std::string_view kEnd64Magic = "PK\6\6";
constexpr std::string_view kLocatorMagic = "PK\6\7";
constexpr uint16_t kZip64Tag = 1;
constexpr uint16_t kZip64Version = 45;
/// A 32-bit field with this value has its real one in the zip64 record.
constexpr uint32_t kSeeZip64 = 0xFFFFFFFF;

uint32_t ExtendChecksum(uint32_t checksum, std::string_view bytes) {
  if (bytes.empty()) return checksum;
  return crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace

void ZipWriter::Add(const std::string& name, std::string_view head, std::string_view body) {
  OCTAVO_REQUIRE(name.size() <= UINT16_MAX, "the name ", Quote(name), " is too long");
  const uint64_t size = head.size() + body.size();
  std::string shared;
  AppendBytes(shared, kZip64Version);
  AppendBytes<uint16_t>(shared, 1 << 11);     // Names are UTF-8.
  AppendBytes<uint16_t>(shared, 0);           // Stored.
  AppendBytes<uint32_t>(shared, 0x00210000);  // 1980-01-01, so that equal data gives equal files.
  AppendBytes(shared, ExtendChecksum(ExtendChecksum(0, head), body));
  AppendBytes(shared, kSeeZip64);
  AppendBytes(shared, kSeeZip64);
  AppendBytes<uint16_t>(shared, name.size());
  const auto zip64_record = [](std::initializer_list<uint64_t> fields) {
    std::string record;
    AppendBytes(record, kZip64Tag);
    AppendBytes<uint16_t>(record, 8 * fields.size());
    for (const uint64_t field : fields) AppendBytes(record, field);
    return record;
  };

  const std::string entry_extras = zip64_record({size, size, offset_});
  directory_ += kEntryMagic;
  AppendBytes(directory_, kZip64Version);
  directory_ += shared;
  AppendBytes<uint16_t>(directory_, entry_extras.size());
  directory_.append(10, '\0');  // Comment size, disk, attributes.
  AppendBytes(directory_, kSeeZip64);
  directory_ += name + entry_extras;

  const std::string extras = zip64_record({size, size});
  std::string header = Cat(kMemberMagic, shared);
  AppendBytes<uint16_t>(header, extras.size());
  header += name + extras;
  file_.Write(Cat(header, head));
  file_.Write(body);
  offset_ += header.size() + size;
  ++count_;
}

void ZipWriter::Finish() {
  std::string end;
  // NumPy knows an empty archive only by the plain record.
  if (count_ > 0) {
    end += kEnd64Magic;
    AppendBytes<uint64_t>(end, 44);  // The size of the rest of this record.
    AppendBytes(end, kZip64Version);
    AppendBytes(end, kZip64Version);
    end.append(8, '\0');  // Disks.
    for (const uint64_t field : {count_, count_, directory_.size(), offset_}) {
      AppendBytes(end, field);
    }
    end += kLocatorMagic;
    AppendBytes<uint32_t>(end, 0);  // Disk.
    AppendBytes<uint64_t>(end, offset_ + directory_.size());
    AppendBytes<uint32_t>(end, 1);  // Disks in all.
  }
  end += kEndMagic;
  end.append(4, '\0');                         // Disks.
  end.append(12, count_ > 0 ? '\xFF' : '\0');  // Counts, size and offset: see above.
  end.append(2, '\0');                         // Comment size.
  file_.Write(directory_ + end);
}

}  // namespace octavo
