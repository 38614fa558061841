#include "operator/tensor/converting.h"

#include <algorithm>

#include "core/dtype.h"
#include "core/parallel.h"
#include "operator/tensor/dims.h"

namespace octavo {
namespace {

/// A converted copy of one input or output.
struct Staged {
  int index;
  DType real;
  DType seen;
  int64_t count;
  size_t offset;
};

}  // namespace

KernelCandidate ConvertingCandidate(std::string name, const NodeFacts& facts,
                                    const KernelTypes& types, RunFunction run,
                                    size_t scratch_bytes) {
  const auto reserve = [&](size_t bytes) {
    const size_t offset = RoundUp(scratch_bytes, 64);
    scratch_bytes = offset + bytes;
    return offset;
  };
  const auto stage = [&](const std::vector<DType>& seen, const auto& info_of) {
    std::vector<Staged> staged;
    for (int i = 0; i < std::ssize(seen); ++i) {
      const ValueInfo& info = info_of(i);
      if (info.dtype == seen[i]) continue;
      const int64_t count = NumElements(*info.shape);
      staged.push_back({i, *info.dtype, seen[i], count, reserve(count * SizeOf(seen[i]))});
    }
    return staged;
  };
  const std::vector<Staged> inputs = stage(types.inputs, [&](int i) { return facts.input(i); });
  const std::vector<Staged> outputs = stage(types.outputs, [&](int i) { return facts.output(i); });
  if (inputs.empty() && outputs.empty()) {
    return FunctionCandidate(std::move(name), std::move(run), scratch_bytes);
  }

  const size_t input_table = reserve(facts.num_inputs() * sizeof(void*));
  const size_t output_table = reserve(facts.num_outputs() * sizeof(void*));
  const auto converting = [=, run = std::move(run)](const KernelArgs& args) {
    const std::span in(reinterpret_cast<const void**>(args.scratch + input_table),
                       args.inputs.size());
    const std::span out(reinterpret_cast<void**>(args.scratch + output_table), args.outputs.size());
    std::ranges::copy(args.inputs, in.begin());
    std::ranges::copy(args.outputs, out.begin());
    for (const Staged& input : inputs) {
      ConvertInParallel(in[input.index], input.real, args.scratch + input.offset, input.seen,
                        input.count);
      in[input.index] = args.scratch + input.offset;
    }
    for (const Staged& output : outputs) out[output.index] = args.scratch + output.offset;
    run({.inputs = in, .outputs = out, .scratch = args.scratch});
    for (const Staged& output : outputs) {
      ConvertInParallel(out[output.index], output.seen, args.outputs[output.index], output.real,
                        output.count);
    }
  };
  return FunctionCandidate(std::move(name), converting, scratch_bytes);
}

void ConvertInParallel(const void* source, DType from, void* destination, DType to, int64_t count) {
  ParallelFor(count, kElementsPerThread, [=](int64_t begin, int64_t end, int /*thread*/) {
    ConvertElements(static_cast<const std::byte*>(source) + begin * SizeOf(from), from,
                    static_cast<std::byte*>(destination) + begin * SizeOf(to), to, end - begin);
  });
}

DType ComputeType(DType dtype) {
  OCTAVO_REQUIRE(dtype != DType::kUInt64, "cannot compute in ", dtype);
  if (dtype == DType::kFloat64) return dtype;
  return IsFloat(dtype) ? DType::kFloat32 : DType::kInt64;
}

}  // namespace octavo
