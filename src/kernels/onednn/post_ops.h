#pragma once

#include <functional>
#include <oneapi/dnnl/dnnl.hpp>

#include "kernels/epilogue.h"

namespace octavo {

struct Eltwise {
  dnnl::algorithm algorithm;
  float alpha = 0;
  float beta = 0;
};

/// For any step but kAdd and kPrelu.
Eltwise ToEltwise(const EpilogueStep& step);

/// Appends the steps to `post_ops`, the add through `append_add`, which chooses between a sum and a
/// binary post-op. Returns the argument id of the slope, or 0 if no step reads one.
int AppendEpilogue(const Epilogue& epilogue, dnnl::post_ops& post_ops,
                   const std::function<void()>& append_add);
/// Describes that argument, for a destination of this rank with the channels on axis 1.
dnnl::memory::desc SlopeDesc(int64_t channels, int rank);

}  // namespace octavo
