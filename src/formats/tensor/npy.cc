#include "formats/tensor/npy.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "core/bytes.h"
#include "core/shape.h"
#include "formats/tensor/zip_reader.h"
#include "formats/tensor/zip_writer.h"

namespace octavo {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr uint32_t kMaxHeaderBytes = 1 << 16;
constexpr size_t kHeaderAlignment = 64;

constexpr std::array<std::pair<std::string_view, DType>, 12> kTypeCodes{{
    {"f4", DType::kFloat32},
    {"f8", DType::kFloat64},
    {"f2", DType::kFloat16},
    {"u1", DType::kUInt8},
    {"i1", DType::kInt8},
    {"u2", DType::kUInt16},
    {"i2", DType::kInt16},
    {"u4", DType::kUInt32},
    {"i4", DType::kInt32},
    {"u8", DType::kUInt64},
    {"i8", DType::kInt64},
    {"b1", DType::kBool},
}};

/// What follows `key` and its colon in the header, a Python dictionary.
std::string_view FindField(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  OCTAVO_REQUIRE(colon != std::string_view::npos, "the array's header has no ", Quote(key));
  return Trim(header.substr(colon + 1));
}

int64_t ParseSize(std::string_view text) {
  if (text.ends_with('L')) text.remove_suffix(1);  // Python 2.
  int64_t size = -1;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), size);
  OCTAVO_REQUIRE(error == std::errc() && end == text.end() && size >= 0, Quote(text),
                 " in the array's header is not a size");
  return size;
}

Shape ParseShape(std::string_view field) {
  const size_t close = field.find(')');
  OCTAVO_REQUIRE(field.starts_with('(') && close != std::string_view::npos,
                 "the array's shape is not a tuple");
  Shape shape;
  for (field = Trim(field.substr(1, close - 1)); !field.empty();) {
    const size_t comma = std::min(field.find(','), field.size());
    shape.push_back(ParseSize(Trim(field.substr(0, comma))));
    field = Trim(field.substr(std::min(comma + 1, field.size())));
  }
  return shape;
}

void SetType(std::string_view descriptor, ArrayLayout& layout) {
  layout.big_endian = descriptor.starts_with('>');
  const std::string_view code = descriptor.substr(descriptor.find_first_of("<>|=") == 0 ? 1 : 0);
  if (code.starts_with('S') && !layout.fortran_order) {
    layout.dtype = DType::kUInt8;
    layout.shape.push_back(ParseSize(code.substr(1)));
    return;
  }
  if (code.starts_with('O')) {
    throw UnreadType("the array holds pickled Python objects; save arrays of one shape and type");
  }
  const auto* known =
      std::ranges::find(kTypeCodes, code, [](const auto& entry) { return entry.first; });
  if (known == kTypeCodes.end()) {
    throw UnreadType(
        Cat("the array has the type ", Quote(descriptor), "; expected floats, integers or bools"));
  }
  layout.dtype = known->second;
}

/// Byte strings become uint8 with one more axis.
ArrayReader OpenNpy(std::unique_ptr<ByteStream> stream) {
  const auto take = [&](size_t count) {
    std::string bytes(count, '\0');
    stream->Read(bytes);
    return bytes;
  };
  OCTAVO_REQUIRE(take(kMagic.size()) == kMagic, "this is not a NumPy array");
  const int version = static_cast<uint8_t>(take(2)[0]);
  OCTAVO_REQUIRE(version >= 1 && version <= 3, "version ", version, " of .npy is not known");
  const std::string length = version == 1 ? take(2) + std::string(2, '\0') : take(4);
  const auto size = ByteReader(length).Read<uint32_t>();
  OCTAVO_REQUIRE(size <= kMaxHeaderBytes, "the array's header claims ", size, " bytes");
  const std::string header = take(size);

  ArrayLayout layout;
  layout.shape = ParseShape(FindField(header, "shape"));
  const std::string_view order = FindField(header, "fortran_order");
  OCTAVO_REQUIRE(order.starts_with("True") || order.starts_with("False"),
                 "the array's fortran_order is neither True nor False");
  layout.fortran_order = order.starts_with("True") && layout.shape.size() > 1;
  const std::string_view type = FindField(header, "descr");
  OCTAVO_REQUIRE(type.starts_with('\'') || type.starts_with('"'),
                 "the array holds records, not numbers");
  SetType(type.substr(1, type.find(type[0], 1) - 1), layout);
  return {std::move(stream), std::move(layout)};
}

Tensor InNumpyType(const Tensor& tensor) {
  return tensor.dtype() == DType::kBFloat16 ? tensor.As(DType::kFloat32) : tensor;
}

std::string FormatHeader(const Tensor& tensor) {
  const auto* code =
      std::ranges::find(kTypeCodes, tensor.dtype(), [](const auto& entry) { return entry.second; });
  std::string text = Cat("{'descr': '", SizeOf(tensor.dtype()) == 1 ? '|' : '<', code->first,
                         "', 'fortran_order': False, 'shape': (");
  for (const int64_t dim : tensor.shape()) text += Cat(dim, ',');
  text += ")}";
  std::string header = Cat(kMagic, '\1', '\0');
  const size_t start = header.size() + sizeof(uint16_t);
  text.resize(RoundUp(start + text.size() + 1, kHeaderAlignment) - start, ' ');
  text.back() = '\n';
  AppendBytes<uint16_t>(header, text.size());
  return header + text;
}

}  // namespace

bool IsNumpyFile(std::string_view bytes) { return bytes.starts_with(kMagic) || IsZip(bytes); }

ArrayList ListNumpyArrays(const InputFile& file) {
  const std::string head = file.Head();
  RefuseFailedDownload(head, "a NumPy file");
  OCTAVO_REQUIRE(IsNumpyFile(head), "this is not a .npy or .npz file");
  if (!IsZip(head)) return {{"", [&file] { return OpenNpy(StreamOf(file, 0, file.size())); }}};
  const auto archive = std::make_shared<const ZipReader>(file);
  ArrayList arrays;
  for (const ZipReader::Member& member : archive->members()) {
    OCTAVO_REQUIRE(!member.name.ends_with(".pkl"),
                   "this is a PyTorch pickle; export the model to ONNX, or tensors to safetensors");
    const std::string name =
        member.name.ends_with(".npy") ? member.name.substr(0, member.name.size() - 4) : member.name;
    const auto open = [archive, member] { return OpenNpy(archive->Open(member)); };
    OCTAVO_REQUIRE(arrays.emplace(name, open).second, "two arrays are named ", Quote(name));
  }
  return arrays;
}

TensorMap ParseNumpyFile(std::string_view bytes) {
  return ReadArrays(ListNumpyArrays(InputFile::Of(bytes)));
}

void WriteNpy(AtomicFile& file, const Tensor& tensor) {
  const Tensor array = InNumpyType(tensor);
  file.Write(FormatHeader(array));
  file.Write(BytesOf(array));
}

void WriteNpz(AtomicFile& file, const TensorMap& tensors) {
  ZipWriter archive(file);
  for (const auto& [name, tensor] : tensors) {
    const Tensor array = InNumpyType(tensor);
    archive.Add(name + ".npy", FormatHeader(array), BytesOf(array));
  }
  archive.Finish();
}

}  // namespace octavo
