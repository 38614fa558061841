#include "kernels/convolution/direct_weights.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/parallel.h"
#include "core/text.h"
#include "core/weights.h"

namespace octavo::kernels {
namespace {

/// A step seeks its partner among so many neighbours, which bounds the time that packing takes.
constexpr int64_t kCouplingWindow = 128;
/// Without VNNI a block is at most two vectors of 64 bytes.
constexpr int kMaxStepBytes = 128;

/// What comes first in a block that is packed without VNNI. The quad of each step follows, and
/// then, from the next cache line on, the weights.
struct BlockHeader {
  int32_t steps;
  int32_t tripled_steps;
  int32_t coupled_steps;

  int64_t WeightsOffset() const {
    return RoundUp(sizeof(BlockHeader) + steps * sizeof(uint16_t), kCacheLine);
  }
  int64_t BlockBytes(int64_t step_bytes) const {
    return WeightsOffset() + RoundUp(steps * step_bytes, kCacheLine);
  }
};

struct Step {
  uint16_t quad;
  /// Which weights of each pair it keeps.
  uint16_t mask;
  /// For each pair, the sum of its positive weights and the magnitude of its negative ones.
  std::array<uint8_t, kMaxStepBytes> loads;
  /// The higher, the harder it is to couple.
  int32_t bulk;
};

/// Fills in the loads and the bulk, and returns whether the step obeys the pair rule.
bool Measure(const int8_t* weights, int bytes, Step& step) {
  std::array<uint16_t, kMaxStepBytes / 2> pairs = {};
  std::memcpy(pairs.data(), weights, bytes);
  uint16_t excess = 0;
  int32_t bulk = 0;
  for (uint16_t& pair : pairs) {
    const auto a = static_cast<int16_t>(static_cast<int16_t>((pair & step.mask) << 8) >> 8);
    const auto b = static_cast<int16_t>(static_cast<int16_t>(pair & step.mask) >> 8);
    const auto positive = static_cast<int16_t>(std::max<int16_t>(a, 0) + std::max<int16_t>(b, 0));
    const auto negative = static_cast<int16_t>(positive - a - b);
    const int16_t load = std::max(positive, negative);
    excess |= load > kPairLimit ? 1 : 0;
    bulk += load * load;
    pair = positive | negative << 8;
  }
  std::memcpy(step.loads.data(), pairs.data(), kMaxStepBytes);
  step.bulk = bulk;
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

/// The steps that are added one by one, two by two and three by three.
using StepsByGroupSize = std::array<std::vector<const Step*>, 3>;

/// Gives each step, hardest first, the hardest partners that fit.
void Couple(std::span<const Step> steps, int bytes, StepsByGroupSize& grouped) {
  std::vector<const Step*> left;
  for (const Step& step : steps) left.push_back(&step);
  std::sort(left.begin(), left.end(), [](const Step* a, const Step* b) {
    return a->bulk != b->bulk ? a->bulk < b->bulk : a > b;
  });
  while (!left.empty()) {
    std::array<const Step*, 3> group = {left.back()};
    left.pop_back();
    Step together = *group[0];
    size_t size = 1;
    // A step that did not fit the first cannot fit two.
    for (int64_t i = std::ssize(left) - 1; i >= 0 && size < group.size(); --i) {
      if (!FitTogether(together, *left[i], bytes)) continue;
      group[size++] = left[i];
      for (int j = 0; j < kMaxStepBytes; ++j) together.loads[j] += left[i]->loads[j];
      left.erase(left.begin() + i);
    }
    grouped[size - 1].insert(grouped[size - 1].end(), group.begin(), group.begin() + size);
  }
}

/// A block without VNNI, given its weights quad by quad.
std::vector<int8_t> OrderSteps(const int8_t* weights, int64_t quads, int bytes) {
  std::vector<Step> steps;
  steps.reserve(quads);
  for (int64_t quad = 0; quad < quads; ++quad) {
    const int8_t* from = weights + quad * bytes;
    if (Measure(from, bytes, steps.emplace_back(quad, 0xFFFF))) continue;
    steps.pop_back();
    for (const uint16_t mask : {0x00FF, 0xFF00})
      Measure(from, bytes, steps.emplace_back(quad, mask));
  }
  StepsByGroupSize grouped;
  const int64_t windows = CeilDiv(std::ssize(steps), kCouplingWindow);
  for (int64_t i = 0; i < windows; ++i) {
    const Interval window = EvenPart(std::ssize(steps), windows, i);
    Couple(std::span(steps).subspan(window.first, window.count), bytes, grouped);
  }
  const BlockHeader header = {static_cast<int32_t>(steps.size()),
                              static_cast<int32_t>(grouped[2].size()),
                              static_cast<int32_t>(grouped[1].size())};
  std::vector<const Step*> order = std::move(grouped[2]);
  for (const int size : {1, 0})
    order.insert(order.end(), grouped[size].begin(), grouped[size].end());

  std::vector<int8_t> packed(header.BlockBytes(bytes));
  std::memcpy(packed.data(), &header, sizeof header);
  int8_t* quad_to = &packed[sizeof header];
  int8_t* weights_to = &packed[header.WeightsOffset()];
  for (const Step* step : order) {
    std::memcpy(quad_to, &step->quad, sizeof step->quad);
    std::memcpy(weights_to, weights + int64_t{step->quad} * bytes, bytes);
    if (step->mask != 0xFFFF) {
      for (int i = step->mask == 0x00FF ? 1 : 0; i < bytes; i += 2) weights_to[i] = 0;
    }
    quad_to += sizeof step->quad;
    weights_to += bytes;
  }
  return packed;
}

int64_t SegmentBytes(const Geometry& geometry, bool vnni) {
  const int64_t depth = geometry.channels / geometry.groups;
  // In a row of an odd number of channels, pairs would straddle pixels and so break the pair rule.
  const bool straddles = !vnni && depth % 2 != 0 && depth > 1;
  const bool has_gaps = geometry.x.dilation > 1 || geometry.groups > 1;
  return depth * (has_gaps || straddles ? 1 : geometry.x.kernel);
}

Geometry OfOneTap(Geometry geometry) {
  geometry.y.kernel = geometry.x.kernel = 1;
  return geometry;
}

}  // namespace

int64_t DirectWeights::quads() const {
  return geometry_.taps() * depth_ / segment_bytes_ * CeilDiv(segment_bytes_, 4);
}

DirectWeights::Offsets DirectWeights::ListOffsets(int64_t pitch) const {
  const Geometry& g = geometry_;
  std::vector<int32_t> of_quads;
  of_quads.reserve(quads());
  for (int64_t tap = 0; tap < g.taps(); tap += segment_bytes_ / depth_) {
    const int64_t start =
        tap / g.x.kernel * g.y.dilation * pitch + tap % g.x.kernel * g.x.dilation * g.channels;
    for (int64_t byte = 0; byte < segment_bytes_; byte += 4) of_quads.push_back(start + byte);
  }
  if (vectors_->vnni && g.groups == 1) return {of_quads, std::vector<int64_t>(blocks_.size())};
  Offsets offsets;
  offsets.bytes.reserve(blocks_.size() * quads());
  for (const Block& block : blocks_) {
    const int64_t group_start = block.filters.first / (g.filters / g.groups) * depth_;
    offsets.starts.push_back(std::ssize(offsets.bytes));
    offsets.bytes.resize(offsets.starts.back() + block.steps);
    int32_t* to = &offsets.bytes[offsets.starts.back()];
    for (int64_t step = 0; step < block.steps; ++step) {
      to[step] = group_start + of_quads[vectors_->vnni ? step : block.quads[step]];
    }
  }
  return offsets;
}

DirectJob DirectWeights::JobFor(int64_t index, const Offsets& offsets, int64_t pixels) const {
  const Block& block = blocks_[index];
  const Block& next = blocks_[index + 1 < std::ssize(blocks_) ? index + 1 : 0];
  // An iteration of the inner loop covers one step, or those that are added together.
  const int64_t together = vectors_->vnni ? 1 : block.tripled_steps > 0 ? 3 : 2;
  const int64_t iteration_bytes = 4 * vectors_->lanes * vectors_->direct_vectors * together;
  const int64_t tiles = CeilDiv(pixels, vectors_->direct_tile_pixels);
  return {.vectors = block.vectors,
          .offsets = &offsets.bytes[offsets.starts[index]],
          .weights = block.weights,
          .steps = block.steps,
          .tripled_steps = block.tripled_steps,
          .coupled_steps = block.coupled_steps,
          .lookahead = {reinterpret_cast<uintptr_t>(next.weights),
                        std::min(CeilDiv(iteration_bytes, tiles), kCacheLine)}};
}

/// By quad, filter and byte. Filters past the block's last are zeros.
void DirectWeights::GatherQuads(const Tensor& weights, const Block& block, int8_t* to) const {
  const int64_t segment_taps = segment_bytes_ / depth_;
  const int64_t row_bytes = 4 * quads();
  const int64_t count = block.vectors * vectors_->lanes;
  // Rows are an odd number of lines apart, so that they do not compete for one set of the cache.
  const int64_t pitch = (CeilDiv(row_bytes, kCacheLine) | 1) * kCacheLine;
  std::vector<int8_t> rows(count * pitch);
  const int64_t depth = depth_;
  const int64_t taps = source_taps_;
  for (int64_t i = 0; i < block.filters.count; ++i) {
    const int8_t* from =
        weights.values<int8_t>().data() + (block.filters.first + i) * depth * taps + first_tap_;
    if (taps == 1) {
      std::memcpy(&rows[i * pitch], from, depth);
      continue;
    }
    for (int64_t tap = 0; tap < geometry_.taps(); ++tap) {
      int8_t* tap_to = &rows[i * pitch + tap / segment_taps * RoundUp(segment_bytes_, 4) +
                             tap % segment_taps * depth];
#pragma GCC unroll 4
      for (int64_t c = 0; c < depth; ++c) tap_to[c] = from[c * taps + tap];
    }
  }
  for (const int8_t *quad = rows.data(), *end = quad + row_bytes; quad != end; quad += 4) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i, to += 4) std::memcpy(to, quad + i * pitch, 4);
  }
}

Tensor DirectWeights::Pack(const Tensor& weights) const {
  const VectorKernels& vectors = *vectors_;
  const int64_t filter_bytes = 4 * quads();
  const int64_t block_filters = vectors.direct_vectors * vectors.lanes;
  const int64_t grain = CeilDiv(kPackedBytesPerThread, block_filters * filter_bytes);
  std::vector<int64_t> starts = {0};
  const BlockHeader plain = {static_cast<int32_t>(quads())};
  for (const Block& block : blocks_) {
    const int64_t step_bytes = 4 * block.vectors * vectors.lanes;
    starts.push_back(starts.back() + (vectors.vnni ? RoundUp(quads() * step_bytes, kCacheLine)
                                                   : plain.BlockBytes(step_bytes)));
  }
  Tensor packed = Tensor::Uninitialized(DType::kInt8, {starts.back()});
  const auto place_of = [&](size_t block) {
    return packed.values<int8_t>().subspan(starts[block], starts[block + 1] - starts[block]);
  };
  if (vectors.vnni) {
    ParallelFor(std::ssize(blocks_), grain, [&](int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t block = begin; block < end; ++block) {
        GatherQuads(weights, blocks_[block], place_of(block).data());
      }
    });
    return packed;
  }

  // A block goes straight to its place, unless weights that break the pair rule make it longer.
  std::vector<std::vector<int8_t>> longer(blocks_.size());
  ParallelFor(std::ssize(blocks_), grain, [&](int64_t begin, int64_t end, int /*thread*/) {
    std::vector<int8_t> gathered(block_filters * filter_bytes);
    for (int64_t block = begin; block < end; ++block) {
      GatherQuads(weights, blocks_[block], gathered.data());
      std::vector<int8_t> part =
          OrderSteps(gathered.data(), quads(), 4 * blocks_[block].vectors * vectors.lanes);
      if (part.size() == place_of(block).size()) {
        std::ranges::copy(part, place_of(block).begin());
      } else {
        longer[block] = std::move(part);
      }
    }
  });
  if (std::ranges::all_of(longer, [](const auto& part) { return part.empty(); })) return packed;
  std::vector<int8_t> joined;
  for (size_t block = 0; block < longer.size(); ++block) {
    const std::span<int8_t> part = longer[block].empty() ? place_of(block) : longer[block];
    joined.insert(joined.end(), part.begin(), part.end());
  }
  return {{std::ssize(joined)}, joined};
}

DirectWeights::DirectWeights(const Tensor& source, const Geometry& geometry,
                             const VectorKernels& vectors, WeightCache& cache,
                             std::optional<int64_t> tap)
    : vectors_(&vectors),
      geometry_(tap ? OfOneTap(geometry) : geometry),
      first_tap_(tap.value_or(0)),
      source_taps_(geometry.taps()),
      depth_(geometry.channels / geometry.groups),
      segment_bytes_(SegmentBytes(geometry_, vectors.vnni)) {
  const int vector_bytes = 4 * vectors.lanes;
  const int64_t width = geometry.filters / geometry.groups;
  for (int64_t first = 0; first < geometry.filters; first += blocks_.back().filters.count) {
    const int64_t count =
        std::min<int64_t>(width - first % width, vectors.direct_vectors * vectors.lanes);
    blocks_.push_back({.filters = {first, count},
                       .vectors = static_cast<int>(CeilDiv(count, vectors.lanes)),
                       .steps = quads()});
  }

  const std::string format = Cat("direct ", vectors.target, " ", depth_, " ", width, " ",
                                 source_taps_, " ", tap.value_or(-1), " ", segment_bytes_);
  packed_ = cache.Get(source, format, [&] { return Pack(source); });

  const int8_t* next = packed_->values<int8_t>().data();
  for (Block& block : blocks_) {
    if (!vectors.vnni) {
      BlockHeader header;
      std::memcpy(&header, next, sizeof header);
      breaks_pair_rule_ |= header.steps > block.steps && depth_ > 1;
      block.steps = header.steps;
      block.tripled_steps = header.tripled_steps;
      block.coupled_steps = header.coupled_steps;
      block.quads = {reinterpret_cast<const uint16_t*>(next + sizeof header),
                     static_cast<size_t>(header.steps)};
      next += header.WeightsOffset();
    }
    block.weights = next;
    next += RoundUp(block.steps * block.vectors * vector_bytes, kCacheLine);
  }
}

}  // namespace octavo::kernels
