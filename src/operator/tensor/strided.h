#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "core/parallel.h"
#include "graph/prepare_context.h"
#include "operator/tensor/dims.h"

namespace octavo {

/// The logical axes from the outermost in memory to the innermost.
std::vector<int> MemoryOrder(int rank, Layout layout);
/// The distance in elements between neighbours along each logical axis.
Shape StridesInOrder(const Shape& shape, const std::vector<int>& order);
Shape LayoutStrides(const Shape& shape, Layout layout);
/// The strides that read a value as if it were broadcast to `rank` axes.
Shape BroadcastStrides(const Shape& shape, Layout layout, int rank);

/// Visits each index of a shape in several arrays at once, in the memory order of the first.
class StridedLoop {
 public:
  /// In elements, one for each array.
  using Offsets = std::array<int64_t, 4>;

  StridedLoop(const Shape& shape, const std::vector<Shape>& strides);

  int64_t size() const { return size_; }
  bool is_one_run() const { return axes_.size() == 1; }
  /// From one element of a run to the next.
  const Offsets& steps() const { return axes_[0].strides; }

  /// Makes each run one element, at which the caller does the whole of it. Returns its length.
  int64_t CollapseRuns();
  int64_t run_length() const { return axes_[0].count; }

  /// Calls `visit(offsets, count)` for runs that cover the shape, on several threads.
  template <class Visit>
  void ForEachRun(const Visit& visit, int64_t grain = kElementsPerThread) const {
    ParallelFor(size_, grain, [&](int64_t begin, int64_t end, int /*thread*/) {
      Cursor cursor = Seek(begin);
      while (true) {
        const int64_t count = std::min(end - begin, axes_[0].count - cursor.index[0]);
        visit(cursor.offsets, count);
        begin += count;
        if (begin == end) break;
        NextRun(cursor);
      }
    });
  }

 private:
  struct Axis {
    int64_t count = 1;
    Offsets strides{};
  };
  struct Cursor {
    /// Every axis has at least two elements, so no tensor has more than this many.
    std::array<int64_t, 40> index;
    Offsets offsets;
  };
  Cursor Seek(int64_t position) const;
  void NextRun(Cursor& cursor) const;

  int64_t size_;
  /// Innermost first, with neighbours merged wherever every array allows.
  std::vector<Axis> axes_;
};

/// Where a block of elements lies in a buffer.
struct StridedView {
  Shape strides;
  int64_t offset = 0;
};

/// Copies a block of any element size between two views.
class StridedCopy {
 public:
  StridedCopy(const Shape& shape, const StridedView& from, const StridedView& to,
              size_t element_size);

  void Run(const void* source, void* destination) const;
  /// Whether it copies the first `count` elements to where they were.
  bool IsIdentity(int64_t count) const;

 private:
  static constexpr size_t kLargestPiece = 32;

  template <class T>
  void RunAs(const void* source, void* destination) const;
  template <size_t kPiece>
  void RunShort(const void* source, void* destination) const;

  StridedLoop loop_;
  /// If it is not 0, each element of the loop stands for so many contiguous bytes.
  size_t short_run_bytes_ = 0;
  int64_t from_offset_;
  int64_t to_offset_;
  size_t element_size_;
};

/// How an output reads its input. Each output axis is a nest of loops, outermost first.
struct Walk {
  struct Loop {
    int64_t count;
    /// In the input.
    int64_t stride;
  };
  std::vector<std::vector<Loop>> axes;
  int64_t offset = 0;

  /// One loop for each axis.
  static Walk Over(const Shape& shape, const Shape& strides);
};

/// The strides of input 0 as it lies now.
Shape InputStrides(const PrepareContext& context);
/// Input 0's layout, if output 0 has the axes for it.
Layout KeptLayout(const PrepareContext& context);
/// Has no input converted, for a kernel that follows their strides or needs only their shapes.
void LeaveInputsAsTheyLie(KernelCandidate& candidate, const PrepareContext& context);
/// Makes output 0 by a walk over input 0 as it lies now. A view, if that moves nothing.
KernelCandidate CopyCandidate(const PrepareContext& context, const Walk& walk,
                              Layout output_layout);

/// Calls `visit(std::type_identity<T>{})` with the unsigned integer of this size.
template <class Visit>
void VisitElementSize(size_t size, const Visit& visit) {
  switch (size) {
    case 1:
      return visit(std::type_identity<uint8_t>{});
    case 2:
      return visit(std::type_identity<uint16_t>{});
    case 4:
      return visit(std::type_identity<uint32_t>{});
    default:
      return visit(std::type_identity<uint64_t>{});
  }
}

}  // namespace octavo
