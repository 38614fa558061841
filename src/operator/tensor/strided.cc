#include "operator/tensor/strided.h"

#include <cstring>
#include <numeric>

namespace octavo {

std::vector<int> MemoryOrder(int rank, Layout layout) {
  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  if (layout == Layout::kChannelsLast && rank >= 3) {
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  }
  return order;
}

Shape StridesInOrder(const Shape& shape, const std::vector<int>& order) {
  Shape strides(shape.size());
  int64_t stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    strides[*axis] = stride;
    stride *= shape[*axis];
  }
  return strides;
}

Shape LayoutStrides(const Shape& shape, Layout layout) {
  return StridesInOrder(shape, MemoryOrder(Rank(shape), layout));
}

Shape BroadcastStrides(const Shape& shape, Layout layout, int rank) {
  Shape strides = LayoutStrides(shape, layout);
  for (int axis = 0; axis < Rank(shape); ++axis) {
    if (shape[axis] == 1) strides[axis] = 0;
  }
  strides.insert(strides.begin(), rank - Rank(shape), 0);
  return strides;
}

StridedLoop::StridedLoop(const Shape& shape, const std::vector<Shape>& strides)
    : size_(NumElements(shape)) {
  std::vector<Axis> axes;
  for (int axis = 0; axis < Rank(shape) && size_ > 0; ++axis) {
    if (shape[axis] == 1) continue;
    Axis& added = axes.emplace_back(Axis{.count = shape[axis]});
    for (size_t array = 0; array < strides.size(); ++array) {
      added.strides.at(array) = strides[array][axis];
    }
  }
  std::ranges::sort(axes, {}, [](const Axis& axis) { return axis.strides[0]; });
  const auto continues = [](const Axis& inner, const Axis& outer) {
    return std::ranges::equal(inner.strides, outer.strides, [&](int64_t step, int64_t stride) {
      return step * inner.count == stride;
    });
  };
  for (const Axis& axis : axes) {
    if (!axes_.empty() && continues(axes_.back(), axis)) {
      axes_.back().count *= axis.count;
    } else {
      axes_.push_back(axis);
    }
  }
  if (axes_.empty()) axes_.push_back({.count = 1, .strides = {1, 1, 1, 1}});
}

int64_t StridedLoop::CollapseRuns() {
  const int64_t length = run_length();
  axes_.erase(axes_.begin());
  size_ /= length;
  return length;
}

StridedLoop::Cursor StridedLoop::Seek(int64_t position) const {
  Cursor cursor{};
  for (size_t axis = 0; axis < axes_.size(); ++axis) {
    cursor.index[axis] = position % axes_[axis].count;
    position /= axes_[axis].count;
    for (size_t array = 0; array < cursor.offsets.size(); ++array) {
      cursor.offsets[array] += cursor.index[axis] * axes_[axis].strides[array];
    }
  }
  return cursor;
}

void StridedLoop::NextRun(Cursor& cursor) const {
  const auto move = [&](size_t axis, int64_t distance) {
    cursor.index[axis] += distance;
    for (size_t array = 0; array < cursor.offsets.size(); ++array) {
      cursor.offsets[array] += distance * axes_[axis].strides[array];
    }
  };
  if (cursor.index[0] != 0) move(0, -cursor.index[0]);
  size_t axis = 1;
  for (; cursor.index[axis] + 1 == axes_[axis].count; ++axis) move(axis, -cursor.index[axis]);
  move(axis, 1);
}

StridedCopy::StridedCopy(const Shape& shape, const StridedView& from, const StridedView& to,
                         size_t element_size)
    : loop_(shape, {to.strides, from.strides}),
      from_offset_(from.offset),
      to_offset_(to.offset),
      element_size_(element_size) {
  if (!loop_.is_one_run() && loop_.steps()[0] == 1 && loop_.steps()[1] == 1 &&
      loop_.run_length() * element_size <= 2 * kLargestPiece) {
    short_run_bytes_ = loop_.CollapseRuns() * element_size;
  }
}

/// A call for each pixel would cost more than its few channels do. Two pieces cover them.
template <size_t kPiece>
void StridedCopy::RunShort(const void* source, void* destination) const {
  if constexpr (kPiece > 1) {
    if (short_run_bytes_ < kPiece) return RunShort<kPiece / 2>(source, destination);
  }
  const auto size = static_cast<int64_t>(element_size_);
  const auto copy = [=, this, to_step = loop_.steps()[0] * size,
                     from_step = loop_.steps()[1] * size, last = short_run_bytes_ - kPiece](
                        const StridedLoop::Offsets& offsets, int64_t count) {
    auto* to = static_cast<std::byte*>(destination) + (to_offset_ + offsets[0]) * size;
    const auto* from = static_cast<const std::byte*>(source) + (from_offset_ + offsets[1]) * size;
    for (int64_t i = 0; i < count; ++i) {
      std::memcpy(to + i * to_step, from + i * from_step, kPiece);
      std::memcpy(to + i * to_step + last, from + i * from_step + last, kPiece);
    }
  };
  loop_.ForEachRun(copy, kElementsPerThread / 8);
}

template <class T>
void StridedCopy::RunAs(const void* source, void* destination) const {
  const int64_t to_step = loop_.steps()[0];
  const int64_t from_step = loop_.steps()[1];
  loop_.ForEachRun([&](const StridedLoop::Offsets& offsets, int64_t count) {
    T* to = static_cast<T*>(destination) + (to_offset_ + offsets[0]);
    const T* from = static_cast<const T*>(source) + (from_offset_ + offsets[1]);
    if (to_step == 1 && from_step == 1) {
      std::memcpy(to, from, count * sizeof(T));
    } else {
      for (int64_t i = 0; i < count; ++i) to[i * to_step] = from[i * from_step];
    }
  });
}

void StridedCopy::Run(const void* source, void* destination) const {
  if (short_run_bytes_ > 0) return RunShort<kLargestPiece>(source, destination);
  VisitElementSize(element_size_,
                   [&]<class T>(std::type_identity<T>) { RunAs<T>(source, destination); });
}

bool StridedCopy::IsIdentity(int64_t count) const {
  return short_run_bytes_ == 0 && loop_.size() == count && loop_.is_one_run() &&
         loop_.steps()[0] == 1 && loop_.steps()[1] == 1 && from_offset_ == 0 && to_offset_ == 0;
}

Walk Walk::Over(const Shape& shape, const Shape& strides) {
  Walk walk;
  for (int axis = 0; axis < Rank(shape); ++axis) {
    walk.axes.push_back({{shape[axis], strides[axis]}});
  }
  return walk;
}

Shape InputStrides(const PrepareContext& context) {
  return LayoutStrides(context.shape(0), context.layout(0));
}

Layout KeptLayout(const PrepareContext& context) {
  return Rank(context.output_shape()) >= 3 ? context.layout(0) : Layout::kPlain;
}

void LeaveInputsAsTheyLie(KernelCandidate& candidate, const PrepareContext& context) {
  candidate.input_layouts.clear();
  for (int i = 0; i < context.num_inputs(); ++i)
    candidate.input_layouts.push_back(context.layout(i));
}

KernelCandidate CopyCandidate(const PrepareContext& context, const Walk& walk,
                              Layout output_layout) {
  const Shape output_strides = LayoutStrides(context.output_shape(), output_layout);
  Shape counts;
  StridedView from{.offset = walk.offset};
  StridedView to;
  for (size_t axis = 0; axis < walk.axes.size(); ++axis) {
    int64_t stride = output_strides[axis];
    for (auto loop = walk.axes[axis].rbegin(); loop != walk.axes[axis].rend(); ++loop) {
      counts.push_back(loop->count);
      from.strides.push_back(loop->stride);
      to.strides.push_back(stride);
      stride *= loop->count;
    }
  }
  const StridedCopy copy(counts, from, to, SizeOf(context.dtype(0)));
  KernelCandidate candidate = copy.IsIdentity(NumElements(context.shape(0)))
                                  ? ViewCandidate()
                                  : FunctionCandidate("plain:copy", [copy](const KernelArgs& args) {
                                      copy.Run(args.inputs[0], args.outputs[0]);
                                    });
  LeaveInputsAsTheyLie(candidate, context);
  candidate.output_layouts = {output_layout};
  return candidate;
}

}  // namespace octavo
