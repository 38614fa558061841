#include "formats/tensor/zip_reader.h"

#include <zip.h>

#include <algorithm>
#include <exception>

#include "core/check.h"

namespace octavo {

/// libzip's handle, and the source through which it reads an InputFile.
struct ZipReader::Archive {
  explicit Archive(const InputFile& input) : file(input) { zip_error_init(&source_error); }
  ~Archive() {
    if (handle != nullptr) zip_discard(handle);
    zip_error_fini(&source_error);
  }
  Archive(const Archive&) = delete;
  Archive& operator=(const Archive&) = delete;

  zip_int64_t Serve(void* data, zip_uint64_t length, zip_source_cmd_t command) {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_STAT: {
        auto* const status = static_cast<zip_stat_t*>(data);
        status->size = file.size();
        status->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
      }
      case ZIP_SOURCE_OPEN:
        return position = 0;
      case ZIP_SOURCE_READ:
        length = std::min(length, file.size() - position);
        file.Read(position, {static_cast<char*>(data), length});
        position += static_cast<zip_int64_t>(length);
        return static_cast<zip_int64_t>(length);
      case ZIP_SOURCE_SEEK: {
        const zip_int64_t wanted =
            zip_source_seek_compute_offset(position, file.size(), data, length, &source_error);
        if (wanted < 0) return -1;
        position = wanted;
        return 0;
      }
      case ZIP_SOURCE_TELL:
        return position;
      case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&source_error, data, length);
      default:
        return 0;
    }
  }

  /// No exception may pass through libzip.
  static zip_int64_t Callback(void* state, void* data, zip_uint64_t length,
                              zip_source_cmd_t command) {
    Archive& archive = *static_cast<Archive*>(state);
    try {
      return archive.Serve(data, length, command);
    } catch (const std::exception&) {
      archive.read_failure = std::current_exception();
      zip_error_set(&archive.source_error, ZIP_ER_READ, EIO);
      return -1;
    }
  }

  [[noreturn]] void FailWith(zip_error_t* error) const {
    if (read_failure) std::rethrow_exception(read_failure);
    OCTAVO_REQUIRE(zip_error_code_zip(error) != ZIP_ER_CRC,
                   "the data is damaged: its checksum is wrong");
    Fail("the zip archive is cut short or damaged: ", zip_error_strerror(error));
  }

  const InputFile& file;
  zip_int64_t position = 0;
  zip_error_t source_error;
  std::exception_ptr read_failure;
  zip_t* handle = nullptr;
};

class ZipReader::MemberStream : public ByteStream {
 public:
  MemberStream(std::shared_ptr<const Archive> archive, const Member& member)
      : archive_(std::move(archive)),
        remaining_(member.size),
        handle_(zip_fopen_index(archive_->handle, member.index, 0), zip_fclose) {
    if (!handle_) archive_->FailWith(zip_get_error(archive_->handle));
  }

  uint64_t remaining() const override { return remaining_; }

  void Read(std::span<char> destination) override {
    OCTAVO_REQUIRE(destination.size() <= remaining_, "the file is cut short");
    remaining_ -= destination.size();
    while (!destination.empty()) {
      const size_t count = ReadSome(destination);
      OCTAVO_REQUIRE(count > 0, "the compressed data is damaged");
      destination = destination.subspan(count);
    }
    // libzip compares the checksum when it is asked for more than there is.
    char extra = 0;
    OCTAVO_REQUIRE(remaining_ > 0 || ReadSome({&extra, 1}) == 0, "the compressed data is damaged");
  }

 private:
  size_t ReadSome(std::span<char> destination) {
    const zip_int64_t count = zip_fread(handle_.get(), destination.data(), destination.size());
    if (count < 0) archive_->FailWith(zip_file_get_error(handle_.get()));
    return count;
  }

  std::shared_ptr<const Archive> archive_;
  uint64_t remaining_;
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> handle_;
};

bool IsZip(std::string_view bytes) {
  return bytes.starts_with("PK\3\4") || bytes.starts_with("PK\5\6");
}

ZipReader::ZipReader(const InputFile& file) : archive_(std::make_shared<Archive>(file)) {
  // The most that deflate can shrink anything.
  constexpr uint64_t kMaxDeflateRatio = 1032;
  zip_error_t error;
  zip_error_init(&error);
  const std::unique_ptr<zip_error_t, void (*)(zip_error_t*)> frees_text(&error, zip_error_fini);
  zip_source_t* const source =
      zip_source_function_create(Archive::Callback, archive_.get(), &error);
  if (source != nullptr) archive_->handle = zip_open_from_source(source, ZIP_RDONLY, &error);
  if (archive_->handle == nullptr) {
    zip_source_free(source);
    archive_->FailWith(&error);
  }

  uint64_t unclaimed = file.size();
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive_->handle, 0); ++index) {
    zip_stat_t entry;
    if (zip_stat_index(archive_->handle, index, ZIP_FL_ENC_RAW, &entry) != 0) {
      archive_->FailWith(zip_get_error(archive_->handle));
    }
    const std::string name = entry.name;
    const bool deflated = entry.comp_method == ZIP_CM_DEFLATE;
    OCTAVO_REQUIRE(entry.encryption_method == ZIP_EM_NONE, Quote(name), " is encrypted");
    OCTAVO_REQUIRE(deflated || entry.comp_method == ZIP_CM_STORE, Quote(name), " uses zip method ",
                   entry.comp_method, "; only stored and deflated members are read");
    OCTAVO_REQUIRE(
        deflated ? entry.size / kMaxDeflateRatio <= entry.comp_size : entry.size == entry.comp_size,
        Quote(name), " claims ", entry.size, " bytes, which its ", entry.comp_size, " cannot hold");
    OCTAVO_REQUIRE(entry.comp_size <= unclaimed, "the zip archive's members overlap");
    unclaimed -= entry.comp_size;
    if (!name.ends_with('/')) members_.push_back({name, entry.index, entry.size});
  }
}

std::unique_ptr<ByteStream> ZipReader::Open(const Member& member) const {
  return std::make_unique<MemberStream>(archive_, member);
}

}  // namespace octavo
