#include "formats/tensor/safetensors.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "core/bytes.h"
#include "core/shape.h"

namespace octavo {
namespace {

using Json = nlohmann::json;

/// In the order of DType.
constexpr std::array<std::string_view, 13> kTypeNames = {
    "F32", "F64", "F16", "BF16", "U8", "I8", "U16", "I16", "U32", "I32", "U64", "I64", "BOOL"};
/// The format's own limit.
constexpr uint64_t kMaxJsonBytes = 100'000'000;

const Json& Field(const Json& entry, const char* key) {
  const auto found = entry.find(key);
  OCTAVO_REQUIRE(found != entry.end(), "it has no ", Quote(key));
  return *found;
}

Shape Sizes(const Json& entry, const char* key) {
  const Json& list = Field(entry, key);
  OCTAVO_REQUIRE(list.is_array(), Quote(key), " is not a list");
  Shape sizes;
  for (const Json& size : list) {
    OCTAVO_REQUIRE(size.is_number_unsigned() && size.get<uint64_t>() <= INT64_MAX, Quote(key),
                   " holds something that is not a size");
    sizes.push_back(size.get<int64_t>());
  }
  return sizes;
}

DType TypeOf(const Json& entry) {
  const Json& field = Field(entry, "dtype");
  const std::string name = field.is_string() ? field.get<std::string>() : "";
  const auto* known = std::ranges::find(kTypeNames, name);
  OCTAVO_REQUIRE(known != kTypeNames.end(), "the type ", Quote(name), " is not supported");
  return static_cast<DType>(known - kTypeNames.begin());
}

/// An array, and where it lies in the file.
struct Entry {
  ArrayLayout layout;
  uint64_t begin = 0;
  uint64_t size = 0;
};

Entry ReadEntry(const Json& entry, ByteReader data) {
  const Shape offsets = Sizes(entry, "data_offsets");
  OCTAVO_REQUIRE(offsets.size() == 2, "'data_offsets' must hold a start and an end");
  const ArrayLayout layout{TypeOf(entry), Sizes(entry, "shape")};
  const size_t size = Tensor::View(layout.dtype, layout.shape, nullptr).size_bytes();
  data.Skip(offsets[0]);
  data.Require(size);
  OCTAVO_REQUIRE(offsets[0] + static_cast<int64_t>(size) == offsets[1], layout.dtype, ' ',
                 layout.shape, " does not fill bytes ", offsets[0], " to ", offsets[1]);
  return {layout, data.offset(), size};
}

}  // namespace

bool IsSafetensors(std::string_view bytes) { return bytes.size() > 8 && bytes[8] == '{'; }

ArrayList ListSafetensors(const InputFile& input) {
  ByteReader file(input);
  const auto header_size = file.Read<uint64_t>();
  OCTAVO_REQUIRE(header_size <= kMaxJsonBytes, "the header claims ", header_size, " bytes");
  const auto refuse_depth = [](int depth, Json::parse_event_t, Json&) {
    OCTAVO_REQUIRE(depth <= 4, "the header is nested too deeply");
    return true;
  };
  const Json header = Json::parse(file.Take(header_size), refuse_depth, false);
  OCTAVO_REQUIRE(header.is_object(), "the safetensors header is not a JSON object");

  ByteReader data(input);
  data.Seek(file.offset());
  size_t unclaimed = data.remaining();
  ArrayList arrays;
  for (const auto& [name, fields] : header.get_ref<const Json::object_t&>()) {
    if (name == "__metadata__") continue;
    const std::string context = "tensor " + Quote(name);
    try {
      WithContext(context, [&] { TypeOf(fields); });
    } catch (const Error& error) {
      // It is a fault only in an entry that is read.
      arrays[name] = [error]() -> ArrayReader { throw UnreadType(error.what()); };
      continue;
    }
    const Entry entry = WithContext(context, [&] { return ReadEntry(fields, data); });
    OCTAVO_REQUIRE(entry.size <= unclaimed, "the tensors overlap");
    unclaimed -= entry.size;
    arrays[name] = [&input, entry] {
      return ArrayReader(StreamOf(input, entry.begin, entry.begin + entry.size), entry.layout);
    };
  }
  return arrays;
}

TensorMap ParseSafetensors(std::string_view bytes) {
  return ReadArrays(ListSafetensors(InputFile::Of(bytes)));
}

void WriteSafetensors(AtomicFile& file, const TensorMap& tensors) {
  // Widest first, so that each tensor is aligned for readers that map the file.
  std::vector<const Tensor*> order;
  Json header = Json::object();
  size_t offset = 0;
  for (const size_t width : {8, 4, 2, 1}) {
    for (const auto& [name, tensor] : tensors) {
      if (SizeOf(tensor.dtype()) != width) continue;
      Json& entry = header[name];
      entry["dtype"] = kTypeNames[static_cast<size_t>(tensor.dtype())];
      entry["shape"] = tensor.shape();
      entry["data_offsets"] = {offset, offset + tensor.size_bytes()};
      offset += tensor.size_bytes();
      order.push_back(&tensor);
    }
  }
  std::string text = WithContext("a tensor's name", [&] { return header.dump(); });
  text.resize(RoundUp(text.size(), 8), ' ');
  std::string length;
  AppendBytes<uint64_t>(length, text.size());
  file.Write(length + text);
  for (const Tensor* tensor : order) file.Write(BytesOf(*tensor));
}

}  // namespace octavo
