#include <algorithm>
#include <charconv>
#include <cmath>

#include "calibration/calibration_data.h"
#include "core/bytes.h"
#include "core/check.h"
#include "core/dtype.h"
#include "core/file.h"
#include "core/hash.h"
#include "core/limits.h"

namespace octavo {
namespace {

constexpr std::string_view kMagic = "OCTAVOCL";
/// Version 2 adds the axis of each value's channels. It is written only if one is not 1.
constexpr uint32_t kFormatVersion = 2;
/// The parts of the fingerprint go among the metadata, where they need no new format version.
constexpr const char* kPartsKey = "octavo.fingerprint";
/// Far above real use, and low enough for sums of counts not to overflow.
constexpr uint64_t kMaxCount = uint64_t{1} << 60;

void AppendSize(std::string& bytes, size_t size) { AppendBytes<uint64_t>(bytes, size); }

void AppendString(std::string& bytes, std::string_view text) {
  AppendSize(bytes, text.size());
  bytes += text;
}

void AppendStatistics(std::string& bytes, const ValueStatistics& statistics) {
  AppendSize(bytes, statistics.channels.size());
  for (const ChannelStatistics& channel : statistics.channels) {
    AppendBytes(bytes, channel.extremes);
    AppendBytes(bytes, channel.sum.bits);
  }
  const Histogram& histogram = statistics.histogram;
  AppendBytes(bytes, histogram.exponent);
  AppendBytes(bytes, histogram.zeros);
  AppendSize(bytes, histogram.bins.size());
  for (const Histogram::Bin& bin : histogram.bins) {
    AppendBytes(bytes, static_cast<int16_t>(bin.index));
    AppendBytes(bytes, bin.count);
  }
}

void AppendSample(std::string& bytes, const Sample& sample) {
  AppendBytes(bytes, sample.label);
  AppendSize(bytes, sample.inputs.size());
  for (const Tensor& input : sample.inputs) {
    AppendString(bytes, ToString(input.dtype()));
    AppendSize(bytes, input.shape().size());
    for (const int64_t dim : input.shape()) AppendBytes(bytes, dim);
    bytes += BytesOf(input);
  }
}

uint64_t ReadCount(ByteReader& reader, const char* what, uint64_t least, uint64_t most) {
  const auto count = reader.Read<uint64_t>();
  OCTAVO_REQUIRE(count >= least && count <= most, "the calibration is damaged: it claims ", count,
                 " ", what);
  return count;
}

std::string ReadString(ByteReader& reader) {
  return std::string(reader.Take(reader.Read<uint64_t>()));
}

Histogram ReadHistogram(ByteReader& reader) {
  Histogram histogram;
  histogram.exponent = reader.Read<int32_t>();
  OCTAVO_REQUIRE(histogram.exponent >= Histogram::kMinExponent &&
                     histogram.exponent <= Histogram::kMaxExponent,
                 "the calibration is damaged: a histogram has bins of width 2^",
                 histogram.exponent);
  histogram.zeros = ReadCount(reader, "zeros", 0, kMaxCount);
  uint64_t room = kMaxCount;
  int32_t previous = -Histogram::kReach - 1;
  for (auto left = ReadCount(reader, "bins", 0, 2 * Histogram::kReach); left > 0; --left) {
    const int32_t index = reader.Read<int16_t>();
    OCTAVO_REQUIRE(index > previous && index < Histogram::kReach,
                   "the calibration is damaged: bin ", index, " is out of place");
    histogram.bins.push_back({index, ReadCount(reader, "values in a bin", 1, room)});
    room -= histogram.bins.back().count;
    previous = index;
  }
  return histogram;
}

ValueStatistics ReadStatistics(ByteReader& reader) {
  ValueStatistics statistics;
  for (auto left = ReadCount(reader, "channels", 1, ValueStatistics::kMaxChannels); left > 0;
       --left) {
    const auto range = reader.Read<Range>();
    OCTAVO_REQUIRE(std::isfinite(range.min) && std::isfinite(range.max) && range.min <= range.max,
                   "the calibration is damaged: it holds the range [", range.min, ", ", range.max,
                   "]");
    statistics.channels.push_back({range, {reader.Read<ExactSum::Bits>()}});
  }
  statistics.histogram = ReadHistogram(reader);
  statistics.count = statistics.histogram.Total() + statistics.histogram.zeros;
  OCTAVO_REQUIRE(statistics.count > 0, "the calibration is damaged: a histogram is empty");
  return statistics;
}

Sample ReadSample(ByteReader& reader) {
  Sample sample{.label = reader.Read<int64_t>()};
  for (auto left = ReadCount(reader, "inputs", 1, kMaxNodeInputs); left > 0; --left) {
    const DType dtype = ParseDType(ReadString(reader));
    Shape shape(ReadCount(reader, "dimensions", 0, kMaxRank));
    for (int64_t& dim : shape) {
      dim = static_cast<int64_t>(ReadCount(reader, "entries on an axis", 0, kMaxElements));
    }
    sample.inputs.push_back(reader.ReadTensor(dtype, shape));
  }
  return sample;
}

FingerprintParts ParseParts(const std::string& text) {
  FingerprintParts parts;
  const char* next = text.data();
  const char* const end = next + text.size();
  for (uint64_t* part : {&parts.interface, &parts.structure, &parts.weights}) {
    const auto [stop, error] = std::from_chars(next, end, *part);
    OCTAVO_REQUIRE(error == std::errc(), "the calibration is damaged: its fingerprint is ",
                   Quote(text));
    next = stop == end ? end : stop + 1;
  }
  return parts;
}

/// What lies between the header and the checksum, and the format version.
std::pair<std::string_view, uint32_t> CheckedBody(std::string_view bytes) {
  RefuseFailedDownload(bytes, "a calibration");
  OCTAVO_REQUIRE(bytes.starts_with(kMagic), "this is not a calibration that Octavo saved");
  ByteReader reader(bytes);
  reader.Take(kMagic.size());
  const auto version = reader.Read<uint32_t>();
  OCTAVO_REQUIRE(version >= 1 && version <= kFormatVersion, "the calibration has format version ",
                 version, ", but this Octavo reads versions 1 to ", kFormatVersion,
                 version > kFormatVersion ? "; it needs a newer Octavo" : "");
  const std::string_view body =
      reader.Take(reader.remaining() - std::min(reader.remaining(), sizeof(uint64_t)));
  OCTAVO_REQUIRE(reader.Read<uint64_t>() == HashText(body),
                 "the calibration is cut short or damaged: its checksum does not match");
  return {body, version};
}

}  // namespace

std::string SerializeCalibration(const CalibrationData& calibration) {
  std::string bytes(kMagic);
  const bool has_axes = std::ranges::any_of(
      calibration.statistics, [](const auto& entry) { return entry.second.axis != 1; });
  AppendBytes<uint32_t>(bytes, has_axes ? 2 : 1);
  const size_t header = bytes.size();

  AppendBytes(bytes, calibration.fingerprint);
  AppendBytes(bytes, calibration.num_samples);
  Metadata metadata = calibration.metadata;
  if (const std::optional<FingerprintParts>& parts = calibration.parts) {
    metadata[kPartsKey] = Cat(parts->interface, ' ', parts->structure, ' ', parts->weights);
  }
  AppendSize(bytes, metadata.size());
  for (const auto& [key, text] : metadata) {
    AppendString(bytes, key);
    AppendString(bytes, text);
  }
  AppendSize(bytes, calibration.statistics.size());
  for (const auto& [name, statistics] : calibration.statistics) {
    AppendString(bytes, name);
    AppendStatistics(bytes, statistics);
    if (has_axes) AppendSize(bytes, statistics.axis);
  }
  AppendBytes(bytes, calibration.kept.max_bytes());
  AppendBytes(bytes, calibration.kept.cutoff());
  AppendSize(bytes, calibration.kept.samples().size());
  for (const Sample& sample : calibration.kept.samples()) AppendSample(bytes, sample);

  AppendBytes(bytes, HashText(std::string_view(bytes).substr(header)));
  return bytes;
}

CalibrationData ParseCalibration(std::string_view bytes) {
  const auto [body, version] = CheckedBody(bytes);
  ByteReader reader(body);
  CalibrationData calibration;
  calibration.fingerprint = reader.Read<uint64_t>();
  calibration.num_samples = static_cast<int64_t>(ReadCount(reader, "samples", 1, kMaxCount));
  for (auto left = ReadCount(reader, "metadata entries", 0, reader.remaining()); left > 0; --left) {
    const std::string key = ReadString(reader);
    calibration.metadata[key] = ReadString(reader);
  }
  if (const auto entry = calibration.metadata.extract(kPartsKey)) {
    calibration.parts = ParseParts(entry.mapped());
  }
  for (auto left = ReadCount(reader, "values", 0, reader.remaining()); left > 0; --left) {
    const std::string name = ReadString(reader);
    calibration.statistics[name] = WithContext(Quote(name), [&] { return ReadStatistics(reader); });
    if (version >= 2) {
      calibration.statistics[name].axis =
          static_cast<int>(ReadCount(reader, "axes before the channels", 0, kMaxRank - 1));
    }
  }
  const auto max_bytes = reader.Read<uint64_t>();
  calibration.kept = SampleReservoir(max_bytes, reader.Read<uint64_t>());
  for (auto left = ReadCount(reader, "kept samples", 1, SampleReservoir::kMaxSamples); left > 0;
       --left) {
    calibration.kept.Add(ReadSample(reader));
  }
  OCTAVO_REQUIRE(reader.remaining() == 0, "the calibration is damaged: ", reader.remaining(),
                 " bytes follow its end");
  return calibration;
}

}  // namespace octavo
