#include "formats/mxnet/params_file.h"

#include "core/bytes.h"
#include "core/dtype.h"
#include "core/limits.h"
#include "core/shape.h"
#include "formats/mxnet/sparse.h"
#include "formats/tensor/npy.h"

namespace octavo {
namespace {

constexpr uint64_t kListMagic = 0x112;
constexpr uint32_t kArrayV1 = 0xF993FAC8;
constexpr uint32_t kArrayV2 = 0xF993FAC9;
/// V2 under NumPy's shape rules, where rank 0 is a scalar.
constexpr uint32_t kArrayV3 = 0xF993FACA;
constexpr int32_t kCpu = 1;

enum Storage : int32_t { kDense, kRowSparse, kCompressedRows };

template <class Dim>
Shape ReadDims(ByteReader& reader, int64_t rank) {
  OCTAVO_REQUIRE(rank >= 0 && rank <= kMaxRank, "rank ", rank, " is not from 0 to ", kMaxRank);
  Shape shape(rank);
  for (int64_t& dim : shape) dim = reader.Read<Dim>();
  return shape;
}

Shape ReadShape(ByteReader& reader) { return ReadDims<int64_t>(reader, reader.Read<int32_t>()); }
DType ReadType(ByteReader& reader) { return FromTypeFlag(reader.Read<int32_t>()); }
void SkipDevice(ByteReader& reader) { reader.Take(2 * sizeof(int32_t)); }

Tensor ReadValues(ByteReader& reader, const Shape& shape) {
  SkipDevice(reader);
  return reader.ReadTensor(ReadType(reader), shape);
}

Tensor ReadSparse(ByteReader& reader, int32_t storage, Densifier& densifier) {
  OCTAVO_REQUIRE(storage == kRowSparse || storage == kCompressedRows, "unknown storage type ",
                 storage);
  const Shape stored = ReadShape(reader);
  const Shape shape = ReadShape(reader);
  if (shape.empty()) return {};
  SkipDevice(reader);
  const DType dtype = ReadType(reader);
  std::vector<std::pair<DType, Shape>> index_forms(storage == kRowSparse ? 1 : 2);
  for (auto& [index_type, index_shape] : index_forms) {
    index_type = ReadType(reader);
    index_shape = ReadShape(reader);
  }
  const Tensor values = reader.ReadTensor(dtype, stored);
  std::vector<Tensor> indices;
  for (const auto& [index_type, index_shape] : index_forms) {
    indices.push_back(reader.ReadTensor(index_type, index_shape));
  }
  return storage == kRowSparse
             ? densifier.FromRows(shape, values, indices[0])
             : densifier.FromCompressedRows(shape, values, indices[0], indices[1]);
}

Tensor ReadArray(ByteReader& reader, Densifier& densifier) {
  const auto form = reader.Read<uint32_t>();
  if (form == kArrayV2 || form == kArrayV3) {
    const auto storage = reader.Read<int32_t>();
    if (storage != kDense && storage != -1) return ReadSparse(reader, storage, densifier);
  }
  const bool is_oldest = form < kArrayV1 || form > kArrayV3;
  const int64_t rank = is_oldest ? int64_t{form} : int64_t{reader.Read<int32_t>()};
  // An array that was never given a shape ends here.
  if (rank == (form == kArrayV3 ? -1 : 0)) return {};
  return ReadValues(reader,
                    is_oldest ? ReadDims<uint32_t>(reader, rank) : ReadDims<int64_t>(reader, rank));
}

TensorMap ParseArrayList(const InputFile& file) {
  ByteReader reader(file);
  reader.Take(2 * sizeof(uint64_t));
  const auto count = reader.Read<uint64_t>();
  OCTAVO_REQUIRE(count <= kMaxNodes, "it claims ", count, " arrays, past the limit of ", kMaxNodes);
  Densifier densifier;
  std::vector<Tensor> arrays;
  while (arrays.size() < count) {
    arrays.push_back(WithContext(Cat("array ", arrays.size() + 1, " of ", count),
                                 [&] { return ReadArray(reader, densifier); }));
  }
  const auto names = reader.Read<uint64_t>();
  OCTAVO_REQUIRE(names == count || names == 0, "it has ", count, " arrays but ", names, " names");
  TensorMap params;
  for (size_t i = 0; i < count; ++i) {
    const std::string key = names == 0 ? Cat(i) : std::string(reader.Take(reader.Read<uint64_t>()));
    OCTAVO_REQUIRE(params.emplace(key, std::move(arrays[i])).second, "it has two arrays named ",
                   Quote(key));
  }
  OCTAVO_REQUIRE(reader.remaining() == 0, "the file is damaged: ", reader.remaining(),
                 " bytes follow its end");
  return params;
}

/// MXNet 2 writes a CSR array as five members of an npz.
void JoinSparseMembers(TensorMap& members) {
  constexpr std::string_view kMark = "/indptr";
  std::vector<std::string> keys;
  for (const auto& [key, tensor] : members) {
    if (key.ends_with(kMark)) keys.push_back(key.substr(0, key.size() - kMark.size()));
  }
  Densifier densifier;
  for (const std::string& key : keys) {
    const auto take = [&](std::string_view part) {
      auto member = members.extract(Cat(key, part));
      OCTAVO_REQUIRE(!member.empty(), "the sparse array ", Quote(key), " lacks ", part);
      return member.mapped();
    };
    const Tensor dims = take("/shape").As(DType::kInt64);
    const Tensor values = take("/data");
    const Tensor starts = take(kMark);
    const Tensor columns = take("/indices");
    take("/format");
    members[key] = WithContext(Quote(key), [&] {
      const auto shape = dims.values<int64_t>();
      return densifier.FromCompressedRows({shape.begin(), shape.end()}, values, starts, columns);
    });
  }
}

TensorMap ParseNumpyParams(const InputFile& file) {
  TensorMap members = ReadArrays(ListNumpyArrays(file));
  JoinSparseMembers(members);
  if (members.size() == 1 && members.contains("")) return {{"0", members.at("")}};
  TensorMap list;
  while (members.contains(Cat("arr_", list.size()))) {
    list.emplace(Cat(list.size()), members.at(Cat("arr_", list.size())));
  }
  return list.size() == members.size() ? list : members;
}

}  // namespace

bool IsParamsFile(std::string_view bytes) {
  return bytes.size() >= sizeof(kListMagic) && ByteReader(bytes).Read<uint64_t>() == kListMagic;
}

TensorMap ReadParams(const InputFile& file) {
  const std::string head = file.Head();
  if (IsParamsFile(head)) return ParseArrayList(file);
  if (IsNumpyFile(head)) return ParseNumpyParams(file);
  RefuseFailedDownload(head, "a .params file");
  Fail("this is no .params file, or it is cut short: it does not start as one");
}

void WriteParams(const TensorMap& params, const std::function<void(std::string_view)>& write) {
  std::string fields;
  for (const uint64_t field : {kListMagic, uint64_t{0}, params.size()}) AppendBytes(fields, field);
  for (const auto& [key, tensor] : params) {
    AppendBytes(fields, tensor.rank() == 0 ? kArrayV3 : kArrayV2);
    AppendBytes(fields, kDense);
    AppendBytes<int32_t>(fields, tensor.rank());
    for (const int64_t dim : tensor.shape()) AppendBytes(fields, dim);
    for (const int32_t field : {kCpu, 0, TypeFlag(tensor.dtype())}) AppendBytes(fields, field);
    write(fields);
    write(BytesOf(tensor));
    fields.clear();
  }
  AppendBytes<uint64_t>(fields, params.size());
  for (const auto& [key, tensor] : params) {
    AppendBytes<uint64_t>(fields, key.size());
    fields += key;
  }
  write(fields);
}

}  // namespace octavo
