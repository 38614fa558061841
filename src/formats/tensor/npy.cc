#include "formats/tensor/npy.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "core/bytes.h"
#include "core/shape.h"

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

Tensor ReverseAxes(const Tensor& source) {
  const Shape shape(source.shape().rbegin(), source.shape().rend());
  Shape strides = Strides(source.shape());
  std::ranges::reverse(strides);
  Tensor result = Tensor::Uninitialized(source.dtype(), shape);
  const size_t width = SizeOf(source.dtype());
  Shape index(shape.size(), 0);
  int64_t from = 0;
  for (int64_t to = 0; to < result.size(); ++to) {
    BytesOf(source).copy(static_cast<char*>(result.data()) + to * width, width, from * width);
    for (int axis = Rank(shape) - 1; axis >= 0; --axis) {
      from += strides[axis];
      if (++index[axis] < shape[axis]) break;
      from -= strides[axis] * std::exchange(index[axis], 0);
    }
  }
  return result;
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

std::map<std::string, ZipMember> ListArrays(std::string_view bytes) {
  RefuseFailedDownload(bytes, "a NumPy file");
  OCTAVO_REQUIRE(IsNumpyFile(bytes), "this is not a .npy or .npz file");
  if (!IsZip(bytes)) return {{"", {.bytes = bytes, .size = bytes.size()}}};
  std::map<std::string, ZipMember> arrays;
  for (const ZipMember& member : ListZip(bytes)) {
    OCTAVO_REQUIRE(!member.name.ends_with(".pkl"),
                   "this is a PyTorch pickle; export the model to ONNX, or tensors to safetensors");
    const std::string name =
        member.name.ends_with(".npy") ? member.name.substr(0, member.name.size() - 4) : member.name;
    OCTAVO_REQUIRE(arrays.emplace(name, member).second, "two arrays are named ", Quote(name));
  }
  return arrays;
}

TensorMap ParseNumpyFile(std::string_view bytes) {
  TensorMap tensors;
  for (const auto& [name, member] : ListArrays(bytes)) {
    const auto read = [&] { return NpyReader(member).ReadAll(); };
    tensors[name] = name.empty() ? read() : WithContext("array " + Quote(name), read);
  }
  return tensors;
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

NpyReader::NpyReader(ZipMember member) : stream_(std::move(member)) {
  ReadHeader();
  const size_t bytes = Tensor::View(dtype_, shape_, nullptr).size_bytes();
  OCTAVO_REQUIRE(bytes == stream_.remaining(), bytes > stream_.remaining() ? "cut short: " : "",
                 dtype_, ' ', shape_, " takes ", bytes, " bytes, but ", stream_.remaining(),
                 " follow the header");
}

void NpyReader::ReadHeader() {
  const auto take = [&](size_t count) {
    std::string bytes(count, '\0');
    stream_.Read(bytes);
    return bytes;
  };
  OCTAVO_REQUIRE(take(kMagic.size()) == kMagic, "this is not a NumPy array");
  const int version = static_cast<uint8_t>(take(2)[0]);
  OCTAVO_REQUIRE(version >= 1 && version <= 3, "version ", version, " of .npy is not known");
  const std::string length = version == 1 ? take(2) + std::string(2, '\0') : take(4);
  const auto size = ByteReader(length).Read<uint32_t>();
  OCTAVO_REQUIRE(size <= kMaxHeaderBytes, "the array's header claims ", size, " bytes");
  const std::string header = take(size);

  shape_ = ParseShape(FindField(header, "shape"));
  const std::string_view order = FindField(header, "fortran_order");
  OCTAVO_REQUIRE(order.starts_with("True") || order.starts_with("False"),
                 "the array's fortran_order is neither True nor False");
  fortran_order_ = order.starts_with("True") && shape_.size() > 1;
  const std::string_view type = FindField(header, "descr");
  OCTAVO_REQUIRE(type.starts_with('\'') || type.starts_with('"'),
                 "the array holds records, not numbers");
  SetType(type.substr(1, type.find(type[0], 1) - 1));
}

void NpyReader::SetType(std::string_view descriptor) {
  big_endian_ = descriptor.starts_with('>');
  const std::string_view code = descriptor.substr(descriptor.find_first_of("<>|=") == 0 ? 1 : 0);
  if (code.starts_with('S') && !fortran_order_) {
    dtype_ = DType::kUInt8;
    shape_.push_back(ParseSize(code.substr(1)));
    return;
  }
  OCTAVO_REQUIRE(!code.starts_with('O'),
                 "the array holds pickled Python objects; save arrays of one shape and type");
  const auto* known =
      std::ranges::find(kTypeCodes, code, [](const auto& entry) { return entry.first; });
  OCTAVO_REQUIRE(known != kTypeCodes.end(), "the array has the type ", Quote(descriptor),
                 "; expected floats, integers or bools");
  dtype_ = known->second;
}

Tensor NpyReader::ReadValues(Shape shape) {
  Tensor tensor = Tensor::Uninitialized(dtype_, std::move(shape));
  const std::span bytes(static_cast<char*>(tensor.data()), tensor.size_bytes());
  stream_.Read(bytes);
  if (big_endian_) {
    const size_t width = SizeOf(dtype_);
    for (size_t at = 0; at < bytes.size(); at += width) {
      std::ranges::reverse(bytes.subspan(at, width));
    }
  }
  NormalizeBools(tensor);
  return tensor;
}

Tensor NpyReader::ReadAll() {
  if (!fortran_order_) return ReadValues(shape_);
  return ReverseAxes(ReadValues(Shape(shape_.rbegin(), shape_.rend())));
}

Tensor NpyReader::ReadRows(int64_t count) {
  next_row_ += count;
  if (fortran_order_) {
    if (!whole_) whole_ = ReadAll();
    return whole_->Slice(next_row_ - count, next_row_);
  }
  Shape shape = shape_;
  shape.at(0) = count;
  return ReadValues(std::move(shape));
}

}  // namespace octavo
