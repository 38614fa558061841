#include "operator/quantization/kernels/direct_weights.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/text.h"
#include "core/weights.h"

namespace octavo {
namespace {

/// A step seeks its partner among so many neighbours, which bounds the time that packing takes.
constexpr int64_t kCouplingWindow = 128;
/// Without VNNI a block is at most two vectors of 64 bytes.
constexpr int kMaxStepBytes = 128;

/// What comes first in a block that is packed without VNNI. The quad of each step follows, and
/// then, from the next cache line on, the weights.
struct BlockHeader {
  int32_t steps;
  int32_t coupled_steps;

  int64_t WeightsOffset() const {
    return RoundUp(sizeof(BlockHeader) + steps * sizeof(int32_t), kCacheLine);
  }
};

struct Step {
  int32_t quad;
  /// Which weights of each pair it keeps.
  uint16_t mask;
  /// For each pair, the sum of its positive weights and the magnitude of its negative ones.
  std::array<uint8_t, kMaxStepBytes> loads;
  /// The higher, the harder it is to couple.
  int32_t weight;
};

/// Fills in the loads and the weight, and returns whether the step obeys the pair rule.
bool Measure(const int8_t* weights, int bytes, Step& step) {
  std::array<uint16_t, kMaxStepBytes / 2> pairs = {};
  std::memcpy(pairs.data(), weights, bytes);
  uint16_t excess = 0;
  int32_t weight = 0;
  for (uint16_t& pair : pairs) {
    const auto a = static_cast<int16_t>(static_cast<int16_t>((pair & step.mask) << 8) >> 8);
    const auto b = static_cast<int16_t>(static_cast<int16_t>(pair & step.mask) >> 8);
    const auto positive = static_cast<int16_t>(std::max<int16_t>(a, 0) + std::max<int16_t>(b, 0));
    const auto negative = static_cast<int16_t>(positive - a - b);
    const int16_t load = std::max(positive, negative);
    excess |= load > kPairLimit ? 1 : 0;
    weight += load * load;
    pair = positive | negative << 8;
  }
  std::memcpy(step.loads.data(), pairs.data(), kMaxStepBytes);
  step.weight = weight;
  return excess == 0;
}

bool FitTogether(const Step& a, const Step& b, int bytes) {
  constexpr int kPiece = 32;
  for (int first = 0; first < bytes; first += kPiece) {
    std::array<uint8_t, kPiece> excess;
    for (int i = 0; i < kPiece; ++i) {
      const uint8_t room = kPairLimit - a.loads[first + i];
      excess[i] = std::max(b.loads[first + i], room) - room;
    }
    std::array<uint64_t, kPiece / 8> words;
    std::memcpy(words.data(), excess.data(), kPiece);
    if ((words[0] | words[1] | words[2] | words[3]) != 0) return false;
  }
  return true;
}

/// Gives each step, hardest first, the hardest partner that fits.
void Couple(std::span<const Step> steps, int bytes, std::vector<const Step*>& coupled,
            std::vector<const Step*>& single) {
  std::vector<const Step*> left;
  for (const Step& step : steps) left.push_back(&step);
  std::sort(left.begin(), left.end(), [](const Step* a, const Step* b) {
    return a->weight != b->weight ? a->weight < b->weight : a > b;
  });
  while (!left.empty()) {
    const Step* step = left.back();
    left.pop_back();
    const auto partner = std::find_if(left.rbegin(), left.rend(), [&](const Step* other) {
      return FitTogether(*step, *other, bytes);
    });
    if (partner == left.rend()) {
      single.push_back(step);
    } else {
      coupled.insert(coupled.end(), {step, *partner});
      left.erase(std::next(partner).base());
    }
  }
}

/// Appends one block, given its weights quad by quad.
void AppendBlock(const int8_t* weights, int64_t quads, int bytes, std::vector<int8_t>& packed) {
  std::vector<Step> steps;
  steps.reserve(quads);
  for (int32_t quad = 0; quad < quads; ++quad) {
    const int8_t* from = weights + int64_t{quad} * bytes;
    if (Measure(from, bytes, steps.emplace_back(quad, 0xFFFF))) continue;
    steps.pop_back();
    for (const uint16_t mask : {0x00FF, 0xFF00})
      Measure(from, bytes, steps.emplace_back(quad, mask));
  }
  std::vector<const Step*> order;
  std::vector<const Step*> single;
  const int64_t windows = CeilDiv(std::ssize(steps), kCouplingWindow);
  for (int64_t i = 0; i < windows; ++i) {
    const Interval window = EvenPart(std::ssize(steps), windows, i);
    Couple(std::span(steps).subspan(window.first, window.count), bytes, order, single);
  }
  const BlockHeader header = {static_cast<int32_t>(steps.size()),
                              static_cast<int32_t>(order.size())};
  order.insert(order.end(), single.begin(), single.end());

  const size_t start = packed.size();
  packed.resize(start + header.WeightsOffset() +
                RoundUp(int64_t{header.steps} * bytes, kCacheLine));
  std::memcpy(&packed[start], &header, sizeof header);
  int8_t* quad_to = &packed[start + sizeof header];
  int8_t* weights_to = &packed[start + header.WeightsOffset()];
  for (const Step* step : order) {
    std::memcpy(quad_to, &step->quad, sizeof step->quad);
    std::memcpy(weights_to, weights + int64_t{step->quad} * bytes, bytes);
    if (step->mask != 0xFFFF) {
      for (int i = step->mask == 0x00FF ? 1 : 0; i < bytes; i += 2) weights_to[i] = 0;
    }
    quad_to += sizeof step->quad;
    weights_to += bytes;
  }
}

int64_t SegmentBytes(const Geometry& geometry, bool vnni) {
  // In a row of an odd number of channels, pairs would straddle pixels and so break the pair rule.
  const bool straddles = !vnni && geometry.channels % 2 != 0 && geometry.channels > 1;
  return geometry.channels * (geometry.x.dilation > 1 || straddles ? 1 : geometry.x.kernel);
}

}  // namespace

int64_t DirectWeights::quads() const {
  return geometry_.taps() * geometry_.channels / segment_bytes_ * CeilDiv(segment_bytes_, 4);
}

std::vector<int32_t> DirectWeights::QuadOffsets(int64_t pitch) const {
  std::vector<int32_t> offsets;
  for (int64_t tap = 0; tap < geometry_.taps(); tap += segment_bytes_ / geometry_.channels) {
    const int64_t start = tap / geometry_.x.kernel * geometry_.y.dilation * pitch +
                          tap % geometry_.x.kernel * geometry_.x.dilation * geometry_.channels;
    for (int64_t byte = 0; byte < segment_bytes_; byte += 4) offsets.push_back(start + byte);
  }
  return offsets;
}

/// By block, quad, output channel and byte.
Tensor DirectWeights::GatherQuads(const Tensor& weights, int lanes, int block_vectors) const {
  const int64_t channels = geometry_.channels;
  const int64_t taps = geometry_.taps();
  const int64_t segment_taps = segment_bytes_ / channels;
  const int64_t row_bytes = 4 * quads();
  const int64_t filters = RoundUp(geometry_.filters, lanes);
  Tensor gathered = Tensor::Uninitialized(DType::kInt8, {filters * row_bytes});
  int8_t* to = gathered.values<int8_t>().data();

  // Rows are an odd number of lines apart, so that they do not compete for one set of the cache.
  const int64_t pitch = (CeilDiv(row_bytes, kCacheLine) | 1) * kCacheLine;
  std::vector<int8_t> rows(std::min<int64_t>(filters, lanes * block_vectors) * pitch);
  for (int64_t first = 0; first < filters; first += lanes * block_vectors) {
    const int64_t count = std::min<int64_t>(filters - first, lanes * block_vectors);
    for (int64_t i = 0; i < count; ++i) {
      int8_t* row = &rows[i * pitch];
      if (first + i >= geometry_.filters) {
        std::memset(row, 0, row_bytes);
        continue;
      }
      const int8_t* from = weights.values<int8_t>().data() + (first + i) * channels * taps;
      if (taps == 1) std::memcpy(row, from, channels);
      for (int64_t tap = 0; tap < taps && taps > 1; ++tap) {
        int8_t* tap_to =
            row + tap / segment_taps * RoundUp(segment_bytes_, 4) + tap % segment_taps * channels;
        for (int64_t c = 0; c < channels; ++c) tap_to[c] = from[c * taps + tap];
      }
    }
    for (const int8_t* quad = rows.data(); quad != rows.data() + row_bytes; quad += 4) {
      for (int64_t i = 0; i < count; ++i, to += 4) std::memcpy(to, quad + i * pitch, 4);
    }
  }
  return gathered;
}

DirectWeights::DirectWeights(const KernelRequest& request, const Geometry& geometry)
    : geometry_(geometry), segment_bytes_(SegmentBytes(geometry, request.vectors.vnni)) {
  const VectorKernels& vectors = request.vectors;
  const Tensor& source = request.convolution.weights;
  const int vector_bytes = 4 * vectors.lanes;
  for (int64_t left = CeilDiv(geometry.filters, vectors.lanes); left > 0;
       left -= vectors.direct_vectors) {
    blocks_.push_back({.vectors = static_cast<int>(std::min<int64_t>(left, vectors.direct_vectors)),
                       .steps = quads()});
  }

  const std::string format = Cat("direct ", vectors.target, " ", geometry.channels, " ",
                                 geometry.taps(), " ", segment_bytes_);
  packed_ = request.weights.Get(source, format, [&] {
    Tensor gathered = GatherQuads(source, vectors.lanes, vectors.direct_vectors);
    if (vectors.vnni) return gathered;
    std::vector<int8_t> packed;
    packed.reserve(gathered.size() + gathered.size() / 8);
    const int8_t* from = gathered.values<int8_t>().data();
    for (const Block& block : blocks_) {
      AppendBlock(from, quads(), block.vectors * vector_bytes, packed);
      from += quads() * block.vectors * vector_bytes;
    }
    return Tensor({std::ssize(packed)}, packed);
  });

  const int8_t* next = packed_->values<int8_t>().data();
  for (Block& block : blocks_) {
    if (!vectors.vnni) {
      BlockHeader header;
      std::memcpy(&header, next, sizeof header);
      breaks_pair_rule_ |= header.steps > block.steps && geometry.channels > 1;
      block.steps = header.steps;
      block.coupled_steps = header.coupled_steps;
      block.quads = {reinterpret_cast<const int32_t*>(next + sizeof header),
                     static_cast<size_t>(header.steps)};
      next += header.WeightsOffset();
    }
    block.weights = next;
    next += RoundUp(block.steps * block.vectors * vector_bytes, kCacheLine);
  }
}

}  // namespace octavo
