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

Tensor ReadEntry(const Json& entry, ByteReader& data) {
  const Shape offsets = Sizes(entry, "data_offsets");
  OCTAVO_REQUIRE(offsets.size() == 2, "'data_offsets' must hold a start and an end");
  data.Seek(offsets[0]);
  Tensor tensor = data.ReadTensor(TypeOf(entry), Sizes(entry, "shape"));
  OCTAVO_REQUIRE(static_cast<int64_t>(data.offset()) == offsets[1], tensor.dtype(), ' ',
                 tensor.shape(), " does not fill bytes ", offsets[0], " to ", offsets[1]);
  return tensor;
}

}  // namespace

bool IsSafetensors(std::string_view bytes) { return bytes.size() > 8 && bytes[8] == '{'; }

TensorMap ParseSafetensors(std::string_view bytes) {
  ByteReader file(bytes);
  const auto header_size = file.Read<uint64_t>();
  OCTAVO_REQUIRE(header_size <= kMaxJsonBytes, "the header claims ", header_size, " bytes");
  const auto refuse_depth = [](int depth, Json::parse_event_t, Json&) {
    OCTAVO_REQUIRE(depth <= 4, "the header is nested too deeply");
    return true;
  };
  const Json header = Json::parse(file.Take(header_size), refuse_depth, false);
  OCTAVO_REQUIRE(header.is_object(), "the safetensors header is not a JSON object");

  ByteReader data(file.Take(file.remaining()));
  size_t unclaimed = data.remaining();
  TensorMap tensors;
  for (const auto& [name, entry] : header.get_ref<const Json::object_t&>()) {
    if (name == "__metadata__") continue;
    Tensor tensor = WithContext("tensor " + Quote(name), [&] { return ReadEntry(entry, data); });
    OCTAVO_REQUIRE(tensor.size_bytes() <= unclaimed, "the tensors overlap");
    unclaimed -= tensor.size_bytes();
    tensors[name] = std::move(tensor);
  }
  return tensors;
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
