#include "formats/tensor/zip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>

#include "core/bytes.h"

namespace octavo {
namespace {

constexpr std::string_view kMemberMagic = "PK\3\4";
constexpr std::string_view kEntryMagic = "PK\1\2";
constexpr std::string_view kEndMagic = "PK\5\6";
constexpr std::string_view kEnd64Magic = "PK\6\6";
constexpr std::string_view kLocatorMagic = "PK\6\7";
constexpr size_t kLocatorBytes = 20;
constexpr uint16_t kZip64Tag = 1;
constexpr uint16_t kZip64Version = 45;
/// A 32-bit field with this value has its real one in the zip64 record.
constexpr uint32_t kSeeZip64 = 0xFFFFFFFF;
constexpr uint16_t kDeflate = 8;
/// The most that deflate can shrink anything.
constexpr uint64_t kMaxDeflateRatio = 1032;
constexpr size_t kMaxZlibStep = size_t{1} << 30;

uint32_t ExtendChecksum(uint32_t checksum, std::string_view bytes) {
  if (bytes.empty()) return checksum;
  return crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

void Expect(ByteReader& reader, std::string_view magic) {
  OCTAVO_REQUIRE(reader.Take(magic.size()) == magic, "the zip archive is damaged at byte ",
                 reader.offset() - magic.size());
}

/// Leaves `reader` at the directory's first entry and returns how many it has.
uint64_t SeekDirectory(std::string_view archive, ByteReader& reader) {
  const size_t end = archive.rfind(kEndMagic);
  OCTAVO_REQUIRE(end != std::string_view::npos,
                 "the zip archive is cut short: it has no directory");
  reader.Seek(end + 20);
  reader.Take(reader.Read<uint16_t>());  // Comment.
  if (end >= kLocatorBytes && archive.substr(end - kLocatorBytes).starts_with(kLocatorMagic)) {
    reader.Seek(end - kLocatorBytes + 8);
    reader.Seek(reader.Read<uint64_t>());
    Expect(reader, kEnd64Magic);
    reader.Take(28);  // Record size, versions, disks.
    const auto count = reader.Read<uint64_t>();
    reader.Take(8);  // Directory size.
    reader.Seek(reader.Read<uint64_t>());
    return count;
  }
  reader.Seek(end + 10);
  const auto count = reader.Read<uint16_t>();
  reader.Take(4);  // Directory size.
  reader.Seek(reader.Read<uint32_t>());
  return count;
}

/// Replaces those of `fields` that point to the zip64 record among an entry's extras.
void WidenFields(std::string_view extras, std::initializer_list<uint64_t*> fields) {
  for (ByteReader reader(extras); reader.remaining() >= 4;) {
    const auto tag = reader.Read<uint16_t>();
    ByteReader record(reader.Take(reader.Read<uint16_t>()));
    if (tag != kZip64Tag) continue;
    for (uint64_t* field : fields) {
      if (*field == kSeeZip64) *field = record.Read<uint64_t>();
    }
  }
}

std::string_view MemberBytes(std::string_view archive, uint64_t offset, uint64_t size) {
  ByteReader reader(archive);
  reader.Seek(offset);
  Expect(reader, kMemberMagic);
  reader.Take(22);  // What the directory says too.
  const size_t name_size = reader.Read<uint16_t>();
  reader.Take(name_size + reader.Read<uint16_t>());
  return reader.Take(size);
}

ZipMember ReadEntry(std::string_view archive, ByteReader& reader) {
  ZipMember member;
  Expect(reader, kEntryMagic);
  reader.Take(4);  // Versions.
  const bool encrypted = (reader.Read<uint16_t>() & 1) != 0;
  const auto method = reader.Read<uint16_t>();
  reader.Take(4);  // Time and date.
  member.checksum = reader.Read<uint32_t>();
  uint64_t stored_size = reader.Read<uint32_t>();
  member.size = reader.Read<uint32_t>();
  const auto name_size = reader.Read<uint16_t>();
  const auto extras_size = reader.Read<uint16_t>();
  const auto comment_size = reader.Read<uint16_t>();
  reader.Take(8);  // Disk and attributes.
  uint64_t offset = reader.Read<uint32_t>();
  member.name = reader.Take(name_size);
  WidenFields(reader.Take(extras_size), {&member.size, &stored_size, &offset});
  reader.Take(comment_size);

  OCTAVO_REQUIRE(!encrypted, Quote(member.name), " is encrypted");
  OCTAVO_REQUIRE(method == 0 || method == kDeflate, Quote(member.name), " uses zip method ", method,
                 "; only stored and deflated members are read");
  member.deflated = method == kDeflate;
  member.bytes = MemberBytes(archive, offset, stored_size);
  OCTAVO_REQUIRE(
      member.deflated ? member.size / kMaxDeflateRatio <= stored_size : member.size == stored_size,
      Quote(member.name), " claims ", member.size, " bytes, which its ", stored_size,
      " cannot hold");
  return member;
}

void EndInflater(z_stream* stream) {
  inflateEnd(stream);
  delete stream;
}

}  // namespace

bool IsZip(std::string_view bytes) {
  return bytes.starts_with(kMemberMagic) || bytes.starts_with(kEndMagic);
}

std::vector<ZipMember> ListZip(std::string_view archive) {
  std::vector<ZipMember> members;
  ByteReader reader(archive);
  uint64_t stored_bytes = 0;
  for (uint64_t left = SeekDirectory(archive, reader); left > 0; --left) {
    ZipMember member = ReadEntry(archive, reader);
    stored_bytes += member.bytes.size();
    OCTAVO_REQUIRE(stored_bytes <= archive.size(), "the zip archive's members overlap");
    if (!member.name.ends_with('/')) members.push_back(std::move(member));
  }
  return members;
}

ZipMemberReader::ZipMemberReader(ZipMember member)
    : member_(std::move(member)), inflater_(nullptr, EndInflater) {
  if (!member_.deflated) return;
  inflater_.reset(new z_stream{});
  OCTAVO_REQUIRE(inflateInit2(inflater_.get(), -MAX_WBITS) == Z_OK, "out of memory");
}

void ZipMemberReader::Read(std::span<char> destination) {
  OCTAVO_REQUIRE(destination.size() <= remaining(), "the file is cut short");
  if (member_.deflated) {
    Inflate(destination);
  } else {
    member_.bytes.copy(destination.data(), destination.size(), position_);
  }
  position_ += destination.size();
  if (!member_.checksum) return;
  checksum_ = ExtendChecksum(checksum_, {destination.data(), destination.size()});
  OCTAVO_REQUIRE(remaining() > 0 || checksum_ == *member_.checksum,
                 "the data is damaged: its checksum is wrong");
}

void ZipMemberReader::Inflate(std::span<char> destination) {
  z_stream& stream = *inflater_;
  while (!destination.empty()) {
    const std::string_view input = member_.bytes.substr(stream.total_in, kMaxZlibStep);
    const size_t wanted = std::min(destination.size(), kMaxZlibStep);
    stream.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream.avail_in = input.size();
    stream.next_out = reinterpret_cast<Bytef*>(destination.data());
    stream.avail_out = wanted;
    const int status = inflate(&stream, Z_NO_FLUSH);
    destination = destination.subspan(wanted - stream.avail_out);
    OCTAVO_REQUIRE(status == Z_OK || (status == Z_STREAM_END && destination.empty()),
                   "the compressed data is damaged");
  }
}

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
