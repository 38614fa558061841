#include "formats/onnx/external_data.h"

#include <filesystem>

#include "core/bytes.h"
#include "core/file.h"
#include "core/shape.h"
#include "graph/attributes.h"

namespace octavo::onnx_io {
namespace {

namespace fs = std::filesystem;

fs::path Locate(const std::string& folder, const std::string& location) {
  const fs::path relative = fs::path(location).lexically_normal();
  OCTAVO_REQUIRE(relative.is_relative() && (relative.empty() || *relative.begin() != ".."),
                 "the external data ", Quote(location), " lies outside the model's folder");
  std::error_code error;
  fs::path file = fs::canonical(fs::path(folder.empty() ? "." : folder) / relative, error);
  OCTAVO_REQUIRE(!error, "cannot open the external data ", Quote(location), ": ", error.message());
  OCTAVO_REQUIRE(fs::is_regular_file(file), "the external data ", Quote(location), " is no file");
  return file;
}

}  // namespace

Tensor ReadExternalData(const std::map<std::string, std::string>& entries,
                        const std::optional<std::string>& folder, DType dtype, const Shape& shape) {
  OCTAVO_REQUIRE(entries.contains("location"), "its external data has no location");
  const std::string& location = entries.at("location");
  OCTAVO_REQUIRE(folder, "its data is in the file ", Quote(location),
                 ", so the model must be loaded from a path");
  const auto number = [&](const std::string& key, int64_t otherwise) {
    return entries.contains(key) ? ParseAttribute<int64_t>(entries.at(key)) : otherwise;
  };
  const int64_t needed = NumElements(shape) * static_cast<int64_t>(SizeOf(dtype));
  const int64_t offset = number("offset", 0);
  const int64_t length = number("length", needed);
  OCTAVO_REQUIRE(length == needed, "its external data has ", length, " bytes, but ", dtype, " ",
                 shape, " needs ", needed);

  const InputFile file(Locate(*folder, location).string());
  const auto size = static_cast<int64_t>(file.size());
  OCTAVO_REQUIRE(offset >= 0 && offset <= size - length, "the external data ", Quote(location),
                 " has ", size, " bytes, too few for ", length, " at offset ", offset);
  ByteReader reader(file);
  reader.Seek(offset);
  return WithContext("the external data " + Quote(location),
                     [&] { return reader.ReadTensor(dtype, shape); });
}

}  // namespace octavo::onnx_io
